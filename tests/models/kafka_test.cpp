#include <gtest/gtest.h>

#include <algorithm>
#include <map>

#include "models/publish/partitioner.hpp"
#include "tests/support/brokers.hpp"

namespace latecomer::testing {
namespace {

using Numbers = std::vector<double>;

/// Ten messages a second on each of four partitions, key n on partition n, with handlers that take 10 ms.
Scenario four_partitions(const Overrides& overrides) {
  return ideal_on("kafka", {{"topic.partitions", 4},
                            {"publisher.keys", 4},
                            {"publisher.partitioner", "modulo"},
                            {"publisher.rate", 40},
                            {"consumer.service_time", "10ms"}})
      .with(overrides);
}

/// The longest time that each key's messages waited.
Numbers longest_waits(const Scenario& scenario) {
  const Table trace = trace_of(scenario);
  Numbers waits(4);
  for (std::size_t row = 0; row < trace.num_rows(); ++row) {
    double& wait = waits[static_cast<std::size_t>(trace.number("key", row))];
    wait = std::max(wait, trace.number("received", row) - trace.number("sent", row));
  }
  return waits;
}

TEST(Kafka, HashesKeysAsTheJavaClientDoes) {
  EXPECT_EQ(static_cast<std::int32_t>(murmur2("21")), -973932308);
  EXPECT_EQ(static_cast<std::int32_t>(murmur2("foobar")), -790332482);
  EXPECT_EQ(static_cast<std::int32_t>(murmur2("abc")), 479470107);
  EXPECT_EQ(make_partitioner("murmur2", 1000, 0, Stream(1))({.key = 21}), (-973932308 & 0x7FFFFFFF) % 1000U);
  // CRC-32's published check value is that of "123456789".
  EXPECT_EQ(make_partitioner("crc32", 1000, 0, Stream(1))({.key = 123456789}), 0xCBF43926 % 1000);
}

TEST(Kafka, StickyPartitionerMovesOnAfterABatchOfBytes) {
  Partitioner partition_of = make_partitioner("sticky", 1000, 500, Stream(1));
  std::vector<Id> partitions;
  for (Id key = 0; key < 10; ++key) partitions.push_back(partition_of({.key = key, .size = 100}));
  EXPECT_EQ(std::count(partitions.begin(), partitions.begin() + 5, partitions[0]), 5);
  EXPECT_EQ(std::count(partitions.begin(), partitions.end(), partitions[5]), 5);
}

TEST(Kafka, PartitionersThatIgnoreKeysReorderThem) {
  EXPECT_GT(figures_of_preset("kafka",
                              {{"publisher.rate", 300}, {"publisher.partitioner", "round-robin"}})["key_reordered_pct"],
            0);
}

TEST(Kafka, ProducerRetriesReorderOnlyWithoutIdempotenceAndWithSeveralInFlight) {
  for (const bool idempotent : {false, true}) {
    for (const int in_flight : {1, 5}) {
      const Row row = figures_of_preset(
          "kafka-producer-retries", {{"publisher.idempotence", idempotent}, {"publisher.max_in_flight", in_flight}});
      EXPECT_EQ(row["key_reordered_pct"] > 0, !idempotent && in_flight > 1);
      EXPECT_EQ(row["duplicates_publish_retry"] > 0, !idempotent);
      EXPECT_EQ(row["acked"], row["published"]);
    }
  }
}

TEST(Kafka, WithoutRetriesFailedBatchesAreLostAndOrderIsKept) {
  for (const Override& override : Overrides{{"publisher.retry.max", 0}, {"publisher.acks", "none"}}) {
    const Row row = figures_of_preset("kafka-producer-retries", {override});
    EXPECT_NEAR(row["lost_publish"] / row["published"], 0.02, 0.006);
    EXPECT_EQ(row["key_reordered_pct"], 0);
    EXPECT_EQ(row["duplicates"], 0);
  }
}

TEST(Kafka, AConflictTurnsIdempotenceOffUnlessItWasAskedFor) {
  const Overrides conflict{{"publisher.max_in_flight", 6}, {"publisher.lost_reply_probability", 0.1}};
  EXPECT_GT(figures_of_preset("kafka", conflict)["duplicates"], 0);
  EXPECT_TRUE(mentions(refusal_of("extends = 'kafka'\npublisher.idempotence = true", conflict), "max_in_flight"));
}

TEST(Kafka, RangesGoToTheFirstMembersAndSpareMembersIdle) {
  EXPECT_EQ(traced(four_partitions({{"messages", 4}, {"consumer.instances", 3}}), "instance"), (Numbers{0, 0, 1, 2}));
  EXPECT_EQ(traced(four_partitions({{"messages", 4}, {"consumer.instances", 9}}), "instance"), (Numbers{0, 1, 2, 3}));
  const Row row = figures_of(four_partitions(
      {{"publisher.rate", 0}, {"publisher.backlog", 400}, {"consumer.instances", 9}, {"consumer.concurrency", 5}}));
  EXPECT_DOUBLE_EQ(row["throughput"], 400);
}

TEST(Kafka, APollUsesUpOnePartitionsFetchBeforeTheNext) {
  const Scenario backlog = four_partitions({{"publisher.rate", 0}, {"publisher.backlog", 12}});
  EXPECT_EQ(traced(backlog, "key"), (Numbers{0, 0, 0, 1, 1, 1, 2, 2, 2, 3, 3, 3}));
  EXPECT_EQ(traced(backlog.with({{"consumer.fetch.max_bytes", "200B"}}), "key"),
            (Numbers{0, 0, 1, 1, 2, 2, 3, 3, 0, 1, 2, 3}));
}

TEST(Kafka, AClientThatFetchesAheadKeepsTheOrderOfArrival) {
  const Scenario overloaded = four_partitions({{"duration", "5s"}, {"consumer.service_time", "50ms"}});
  EXPECT_EQ(figures_of(overloaded.with({{"consumer.library", "librdkafka"}}))["reordered_pct"], 0);
  EXPECT_GT(figures_of(overloaded.with({{"consumer.library", "java"}}))["reordered_pct"], 30);
}

TEST(Kafka, ARebalanceRepeatsWhatWasProcessedButNotCommittedOnThePartitionsThatMove) {
  // With no commit before the join, each partition has had 100 messages by then.
  const Scenario joined = four_partitions({{"duration", "20s"},
                                           {"consumer.commit.interval", "3000d"},
                                           {"consumer.commit.on_revoke", false},
                                           {"fault.kind", "join"},
                                           {"fault.at", "9.99s"}});
  const std::map<std::string, double> num_moved{{"eager", 4}, {"cooperative", 2}, {"incremental", 2}};
  for (const auto& [protocol, count] : num_moved) {
    const Scenario scenario =
        joined.with({{"subscription.rebalance", protocol}, {"subscription.heartbeat_interval", "0s"}});
    EXPECT_EQ(figures_of(scenario)["duplicates_rebalance"], 100 * count) << protocol;
    EXPECT_EQ(figures_of(scenario)["key_reordered_pct"], 0);
    EXPECT_EQ(figures_of(scenario.with({{"consumer.commit.on_revoke", true}}))["duplicates"], 0);
  }
}

TEST(Kafka, ConsumersAddedOneByOneCauseDuplicatesButKeepOrder) {
  const RunResult eager = result_of(Scenario::load("kafka-scale-out"));
  const Row cooperative = figures_of_preset("kafka-scale-out", {{"subscription.rebalance", "cooperative"}});
  EXPECT_GT(cooperative["duplicates"], 0);
  EXPECT_GT(eager.rows[0].figures["duplicates_rebalance"], cooperative["duplicates"]);
  EXPECT_EQ(eager.rows[0].figures["key_reordered_pct"], 0);
  EXPECT_TRUE(mentions(caveats_of(eager), "consumer.commit.on_revoke"));
}

TEST(Kafka, ACrashIsNoticedASessionAfterTheLastHeartbeatAndReplaysFromTheCommit) {
  const Scenario crash = four_partitions({{"duration", "80s"},
                                          {"consumer.instances", 2},
                                          {"consumer.commit.interval", "5s"},
                                          {"subscription.session_timeout", "45s"},
                                          {"subscription.heartbeat_interval", "3s"},
                                          {"fault.pick", "oldest"},
                                          {"fault.duration", "unlimited"}});
  double duplicates = 0;
  constexpr int num_seeds = 40;
  for (int seed = 1; seed <= num_seeds; ++seed) {
    const Row row = figures_of(crash.with({{"seed", seed}}));
    EXPECT_LE(row["duplicates_crash"], 101);
    EXPECT_EQ(row["acked"], row["published"]);
    duplicates += row["duplicates_crash"] / num_seeds;
  }
  // Half a commit interval of 20 messages a second, within four standard errors.
  EXPECT_NEAR(duplicates, 50, 19);
  EXPECT_GT(longest_waits(crash)[0], 42);
  EXPECT_LT(longest_waits(crash.with({{"consumer.commit.interval", "0s"}}))[0], 48.2);
}

TEST(Kafka, TheSlowestPollSetsTheLengthOfAnEagerPauseButNotOfACooperativeOne) {
  const Scenario stuck = scenario_of(R"(
    duration = "30s"
    topic = { broker = "kafka", partitions = 4 }
    publisher = { keys = 4, partitioner = "modulo", rate = 40 }
    consumer = { instances = 2, service_time = "10ms" }
    [[fault]]
    kind = "slow"
    at = "9s"
    duration = "60ms"
    slowdown = 500
    instances = 1
    pick = "oldest"
    [[fault]]
    kind = "join"
    at = "10s")");
  EXPECT_NEAR(longest_waits(stuck)[2], 4, 0.2);
  EXPECT_LT(longest_waits(stuck.with({{"subscription.rebalance", "cooperative"}}))[2], 0.1);
}

TEST(Kafka, AMemberThatPollsTooLateIsEvictedAndWorksOnAlongsideItsSuccessor) {
  const Scenario slow = ideal_on("kafka", {{"publisher.rate", 0},
                                           {"publisher.backlog", 20},
                                           {"consumer.instances", 2},
                                           {"consumer.service_time", "1s"},
                                           {"consumer.max_poll_records", 10},
                                           {"consumer.max_poll_interval", "5.5s"},
                                           {"drain_limit", "60s"}});
  const RunResult result = result_of(slow);
  EXPECT_EQ(result.rows[0].figures["delivered"], 10);
  EXPECT_GT(result.rows[0].figures["duplicates_deadline"], 50);
  EXPECT_TRUE(mentions(caveats_of(result), "consumer.max_poll_interval"));
  const Row mended = figures_of(slow.with({{"consumer.max_poll_records", 5}}));
  EXPECT_EQ(mended["acked"], 20);
  EXPECT_EQ(mended["duplicates"], 0);
}

TEST(Kafka, ACommitByTimerLosesTheRecordInHandAtACrash) {
  const Scenario crash = ideal_on(
      "kafka",
      {{"messages", 2}, {"consumer.service_time", "20s"}, {"consumer.commit.interval", "5s"}, {"fault.kind", "crash"}});
  EXPECT_EQ(figures_of(crash)["acked"], 2);
  EXPECT_EQ(figures_of(crash.with({{"consumer.library", "librdkafka"}}))["lost_dropped"], 1);
}

TEST(Kafka, AFailedRecordIsRetriedInPlaceUntilItIsDeadLettered) {
  const Scenario poisoned = ideal_on("kafka", {{"messages", 2},
                                               {"consumer.poison_share", 1},
                                               {"subscription.retry.min_backoff", "1s"},
                                               {"subscription.dead_letter.max_attempts", 3}});
  EXPECT_EQ(traced(poisoned, "sequence"), (Numbers{1, 1, 1, 2, 2, 2}));
  EXPECT_EQ(traced(poisoned, "received"), (Numbers{0, 1, 3, 3, 4, 6}));
  EXPECT_EQ(figures_of(poisoned)["dead_lettered"], 2);
}

TEST(Kafka, ALateGroupWaitsForItsFirstRebalanceAndMissesWhatHasExpired) {
  const Scenario late = Scenario::load("kafka", {{"consumer.starts_at", "20s"}, {"publisher.arrivals", "periodic"}});
  EXPECT_NEAR(traced(late, "received")[0], 23, 0.01);
  EXPECT_NEAR(figures_of(late.with({{"subscription.retention", "10s"}}))["lost_retention"], 130, 2);
}

}  // namespace
}  // namespace latecomer::testing
