#include <gtest/gtest.h>

#include <algorithm>

#include "models/publish/partitioner.hpp"
#include "tests/support/brokers.hpp"

namespace latecomer::testing {
namespace {

using Numbers = std::vector<double>;

/// One batch of eight records, of which only the third always fails.
Scenario batch_with_poison(const Overrides& overrides) {
  const Scenario scenario = ideal_on("kinesis", {{"publisher.rate", 0},
                                                 {"publisher.backlog", 8},
                                                 {"consumer.service_time", "1s"},
                                                 {"consumer.poison_share", 0.125},
                                                 {"subscription.dead_letter.max_attempts", 2}});
  for (int seed = 1;; ++seed) {
    const Scenario candidate = scenario.with({{"seed", seed}});
    if (traced(candidate, "sequence") == Numbers{1, 2, 3, 3, 4, 5, 6, 7, 8}) return candidate.with(overrides);
  }
}

TEST(Kinesis, ARecordThatAlwaysFailsBlocksItsShardWhileTheOthersFlow) {
  const Scenario poisoned = Scenario::load("kinesis-poison-record");
  const Table trace = trace_of(poisoned);
  Partitioner shard_of = make_partitioner("murmur2", 16, 0, Stream(0));
  const auto shard = [&](const Table& table, std::size_t row) {
    return shard_of({.key = static_cast<Id>(table.number("key", row))});
  };
  Numbers blocked_after(16, unlimited);
  for (std::size_t row = 0; row < trace.num_rows(); ++row) {
    if (trace.find("result")->texts[row] == "failed") blocked_after[shard(trace, row)] = trace.number("sequence", row);
  }
  const auto num_flowing = std::count(blocked_after.begin(), blocked_after.end(), unlimited);
  EXPECT_TRUE(num_flowing > 0 && num_flowing < 16);

  const Table healthy = trace_of(poisoned.with({{"consumer.poison_share", 0}}));
  double num_reachable = 0;
  for (std::size_t row = 0; row < healthy.num_rows(); ++row) {
    num_reachable += healthy.number("sequence", row) <= blocked_after[shard(healthy, row)] ? 1 : 0;
  }
  EXPECT_EQ(figures_of(poisoned)["delivered"], num_reachable);
  EXPECT_GT(figures_of(poisoned)["pending"], 0);
  EXPECT_EQ(figures_of(poisoned.with({{"subscription.dead_letter.max_attempts", 3}}))["pending"], 0);
}

TEST(Kinesis, AWholeBatchIsRetriedAndThenDropped) {
  const Scenario whole = batch_with_poison({{"consumer.batch_response", "whole"}});
  EXPECT_EQ(traced(whole, "sequence"), (Numbers{1, 2, 3, 1, 2, 3}));
  EXPECT_EQ(figures_of(whole)["dead_lettered"], 8);
}

TEST(Kinesis, APartialResponseRestartsAtTheFailure) {
  const Scenario partial = batch_with_poison({{"consumer.batch_response", "partial"}});
  EXPECT_EQ(traced(partial, "sequence"), (Numbers{1, 2, 3, 3}));
  EXPECT_EQ(figures_of(partial)["dead_lettered"], 6);
}

TEST(Kinesis, AFunctionThatCrashesReportsNothing) {
  const Scenario crash = batch_with_poison({{"consumer.poison_share", 0}, {"fault.at", "2.5s"}});
  EXPECT_EQ(figures_of(crash)["duplicates_crash"], 1);
  EXPECT_EQ(figures_of(crash.with({{"consumer.batch_response", "partial"}}))["duplicates_crash"], 3);
}

TEST(Kinesis, BisectingNarrowsTheLossToOneRecord) {
  const Scenario bisected = batch_with_poison({{"consumer.batch_response", "whole"}, {"consumer.bisect", true}});
  EXPECT_EQ(traced(bisected, "sequence"), (Numbers{1, 2, 3, 1, 2, 3, 1, 2, 3, 3, 3, 4, 5, 6, 7, 8}));
  EXPECT_EQ(figures_of(bisected)["dead_lettered"], 1);
}

TEST(Kinesis, RetriesEndWhenRecordsAreTooOldOrExpire) {
  const Scenario endless = batch_with_poison({{"subscription.dead_letter.max_attempts", "unlimited"}});
  EXPECT_EQ(figures_of(endless.with({{"subscription.max_record_age", "60s"}}))["dead_lettered"], 6);
  EXPECT_EQ(figures_of(endless.with({{"subscription.retention", "100s"}}))["lost_retention"], 6);
}

TEST(Kinesis, ParallelizationMultipliesThroughputAndKeepsKeysInOrder) {
  const Scenario backlog = ideal_on("kinesis", {{"publisher.rate", 0},
                                                {"publisher.backlog", 10'000},
                                                {"publisher.keys", 2000},
                                                {"consumer.concurrency", 100},
                                                {"consumer.service_time", "10ms"}});
  EXPECT_DOUBLE_EQ(figures_of(backlog)["throughput"], 100);
  const Row parallel = figures_of(backlog.with({{"consumer.parallelization", 5}}));
  EXPECT_NEAR(parallel["throughput"], 475, 25);
  EXPECT_GT(parallel["reordered_pct"], 0);
  EXPECT_EQ(parallel["key_reordered_pct"], 0);
}

TEST(Kinesis, AnIdleShardIsPolledOnceASecond) {
  const Row row = figures_of_preset("kinesis", {{"publisher.rate", 0.05}, {"duration", "12h"}});
  EXPECT_NEAR(row["latency_mean_ms"], 500 + 34, 25);
}

TEST(Kinesis, ABatchWaitsForItsSizeOrItsWindow) {
  const Numbers starts =
      traced(ideal_on("kinesis", {{"messages", 12}, {"consumer.max_messages", 10}, {"consumer.batch_window", "5s"}}),
             "received");
  EXPECT_EQ(starts.front(), 0.9);
  EXPECT_EQ(starts.back(), 6);
}

TEST(Kinesis, ARecordThatIsSentAgainFallsBehindUnlessEachHasItsOwnRequest) {
  const Scenario failing =
      Scenario::load("kinesis", {{"publisher.rate", 60}, {"publisher.keys", 2}, {"publisher.error_probability", 0.02}});
  EXPECT_GT(figures_of(failing)["key_reordered_pct"], 0);
  EXPECT_EQ(figures_of(failing)["duplicates"], 0);
  EXPECT_EQ(figures_of(failing.with({{"publisher.batch.max_messages", 1}}))["key_reordered_pct"], 0);
  EXPECT_GT(figures_of(failing.with({{"publisher.lost_reply_probability", 0.02}}))["duplicates_publish_retry"], 0);
}

TEST(Kinesis, AShardTakesNoMoreThanItsQuota) {
  const Scenario flood = ideal_on("kinesis", {{"duration", "20s"},
                                              {"publisher.rate", 2000},
                                              {"publisher.retry.max", 0},
                                              {"topic.shard_records", "1000/s"},
                                              {"topic.shard_bytes", "1MB"}});
  // The first second's allowance is there from the start.
  EXPECT_NEAR(figures_of(flood)["acked"], 21'000, 2);
  EXPECT_NEAR(figures_of(flood.with({{"publisher.size", "10kB"}}))["acked"], 2100, 2);
}

TEST(Kinesis, AShardGivesTwoMebibytesASecondToAllWhoPollIt) {
  const Scenario gibibyte = Scenario::load("kinesis", {{"publisher.rate", 0},
                                                       {"publisher.backlog", 8192},
                                                       {"publisher.size", "128KiB"},
                                                       {"topic.partitions", 1},
                                                       {"consumer.service_time", "0s"}});
  EXPECT_NEAR(figures_of(gibibyte)["last_ack_s"], 512, 6);
  const Scenario shared = gibibyte.with({{"subscription.count", 2}});
  EXPECT_NEAR(figures_of(shared)["last_ack_s"], 1024, 12);
  EXPECT_NEAR(figures_of(shared.with({{"subscription.read_interval", "0s"}}))["last_ack_s"], 512, 6);
}

TEST(Kinesis, FiveReadersReadABusyShardOnceASecondEach) {
  const Scenario busy = ideal_on("kinesis", {{"publisher.rate", 100}, {"subscription.read_interval", "200ms"}});
  EXPECT_NEAR(figures_of(busy)["latency_mean_ms"], 100, 10);
  EXPECT_NEAR(figures_of(busy.with({{"subscription.count", 5}}))["latency_mean_ms"], 500, 10);
}

TEST(Kinesis, TheTimeoutCoversAWholeBatch) {
  const Scenario slow =
      batch_with_poison({{"consumer.poison_share", 0}, {"consumer.timeout", "2.5s"}, {"consumer.on_timeout", "stop"}});
  EXPECT_EQ(figures_of(slow)["timed_out"], 0);
  const Scenario invoked = slow.with({{"consumer.batch_response", "whole"}});
  EXPECT_EQ(traced(invoked, "sequence"), (Numbers{1, 2, 3, 1, 2, 3}));
  EXPECT_EQ(figures_of(invoked.with({{"consumer.bisect", true}}))["acked"], 8);
}

}  // namespace
}  // namespace latecomer::testing
