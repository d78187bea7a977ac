#include <gtest/gtest.h>

#include "tests/support/brokers.hpp"

namespace latecomer::testing {
namespace {

using Numbers = std::vector<double>;

Scenario backlog_on(const char* broker, int count, const Overrides& overrides) {
  return ideal_on(broker, {{"publisher.rate", 0},
                           {"publisher.backlog", count},
                           {"consumer.service_time", "1s"},
                           {"subscription.visibility_timeout", "30s"}})
      .with(overrides);
}

/// Lambda's batch of five, in which the handler fails once, on the third.
Scenario batch_with_a_failure(const char* broker, const char* response) {
  const Scenario scenario = backlog_on(broker, 5, {{"consumer.nack_probability", 0.15}});
  for (int seed = 1;; ++seed) {
    const Scenario candidate = scenario.with({{"seed", seed}});
    const Table trace = trace_of(candidate.with(
        {{"publisher.backlog", 10}, {"subscription.dead_letter.max_attempts", 1}, {"consumer.max_messages", 1}}));
    std::vector<std::string> wanted(10, "done");
    wanted[2] = "failed";
    if (trace.find("result")->texts == wanted) return candidate.with({{"consumer.batch_response", response}});
  }
}

// Narayan et al. measured 0 to 4% while one receiver kept up, and about 70% behind a backlog of 100.
TEST(Sqs, OneReceiverSeesLittleReorderingUntilMessagesBackUp) {
  const Scenario receiver = Scenario::load(
      "sqs", {{"consumer.instances", 1}, {"consumer.service_time", "0s"}, {"publisher.arrivals", "periodic"}});
  for (const double gap : {0.032, 0.107}) {
    const Row row = figures_of(receiver.with({{"publisher.rate", 1 / gap}}));
    EXPECT_LE(row["reordered_pct"], 4);
    EXPECT_NEAR(row["latency_p50_ms"], 12.5, 1.5);
  }
  double reordered = 0;
  for (int seed = 1; seed <= 20; ++seed) {
    reordered +=
        figures_of(receiver.with({{"messages", 100}, {"consumer.starts_at", "20s"}, {"seed", seed}}))["reordered_pct"];
  }
  EXPECT_NEAR(reordered / 20, 70, 4);
}

TEST(Sqs, AFailedMessageStaysHiddenUntilItsVisibilityEndsOrItIsReleased) {
  const Scenario poisoned =
      backlog_on("sqs", 1, {{"consumer.poison_share", 1}, {"subscription.dead_letter.max_attempts", 3}});
  EXPECT_EQ(traced(poisoned, "received"), (Numbers{0, 30, 60}));
  EXPECT_EQ(figures_of(poisoned)["dead_lettered"], 1);
  EXPECT_EQ(figures_of(poisoned)["duplicates_nack"], 2);
  EXPECT_EQ(traced(poisoned.with({{"consumer.on_failure", "release"}}), "received"), (Numbers{0, 1, 2}));
}

TEST(Sqs, AHandlerThatOutlastsTheVisibilityTimeoutIsJoinedByAnother) {
  const RunResult result =
      result_of(backlog_on("sqs", 1, {{"consumer.service_time", "70s"}, {"consumer.instances", 5}}));
  EXPECT_EQ(result.rows[0].figures["overlapping"], 2);
  EXPECT_EQ(result.rows[0].figures["acked"], 1);
  EXPECT_TRUE(mentions(caveats_of(result), "the handler alone outlasting subscription.visibility_timeout"));
}

TEST(Sqs, MessagesThatWaitInALongBatchComeBackAndTheAdviceSaysSo) {
  const RunResult result =
      result_of(backlog_on("sqs", 10, {{"consumer.service_time", "4s"}, {"consumer.instances", 2}}));
  EXPECT_EQ(result.rows[0].figures["duplicates_deadline"], 3);
  EXPECT_TRUE(mentions(caveats_of(result), "lower consumer.max_messages"));
}

TEST(Sqs, ReceivesStopAtTheInFlightLimit) {
  EXPECT_EQ(traced(backlog_on("sqs", 5, {{"subscription.max_in_flight", 2}, {"consumer.concurrency", 9}}), "received"),
            (Numbers{0, 0, 1, 1, 2}));
}

TEST(Sqs, CallsHoldAtMostTenMessages) {
  EXPECT_TRUE(mentions(refusal_of("extends = 'sqs'\nconsumer.max_messages = 11"), "consumer.max_messages"));
  EXPECT_TRUE(mentions(refusal_of("extends = 'sqs'\npublisher.batch.max_messages = 11"), "batch.max_messages"));
  EXPECT_EQ(refusal_of("extends = 'sqs'\nconsumer = { max_messages = 11, batch_response = 'whole' }"), "");
}

TEST(SqsFifo, SingleReceivesStopAtOneInFlightForEachGroup) {
  for (const int groups : {1, 3, 7}) {
    const Row row = figures_of_preset(
        "sqs-fifo",
        {{"duration", "20s"}, {"drain_limit", "0s"}, {"publisher.keys", groups}, {"consumer.service_time", "1h"}});
    EXPECT_EQ(row["delivered"], groups);
  }
}

TEST(SqsFifo, AReceiveTakesAllThatItCanFromOneGroupFirst) {
  EXPECT_EQ(traced(backlog_on("sqs-fifo", 6, {{"publisher.keys", 2}}), "sequence"), (Numbers{1, 3, 5, 2, 4, 6}));
}

TEST(SqsFifo, OneGroupsBacklogHidesTheOthersBeyondTheLookAhead) {
  // Ten messages of one group take a second each. One of a second group comes at 0.5 s.
  const auto others_start = [](const Node& look_ahead) {
    const Table trace = trace_of(scenario_of(R"(
topic.broker = "sqs-fifo"
publisher = { arrivals = "replay", replay = { times = [0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0.5], keys = [0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1] } }
consumer = { concurrency = 5, max_messages = 1, service_time = "1s" }
)",
                                             {{"subscription.look_ahead", look_ahead}}));
    std::size_t row = 0;
    while (trace.number("key", row) == 0) ++row;
    return trace.number("received", row);
  };
  EXPECT_EQ(others_start("unlimited"), 0.5);
  EXPECT_EQ(others_start(4), 7);
  EXPECT_EQ(Scenario::load("sqs-fifo").sections(Kind::subscription)[0].number("look_ahead"), 120'000);
}

TEST(SqsFifo, RepeatedSendsAreDroppedOnlyWithinTheWindow) {
  const Scenario retrying = Scenario::load("sqs-fifo", {{"publisher.lost_reply_probability", 0.1}});
  EXPECT_EQ(figures_of(retrying)["duplicates"], 0);
  EXPECT_GT(figures_of(retrying.with({{"publisher.retry.delay", "20min"},
                                      {"publisher.retry.max_delay", "20min"}}))["duplicates_publish_retry"],
            0);
}

TEST(SqsFifo, ThreeHundredCallsASecondCarryThreeThousandMessagesInBatches) {
  for (const int batch : {1, 10}) {
    const Row row = figures_of(
        backlog_on("sqs-fifo", 9000 * batch,
                   {{"topic.call_limit", "300/s"}, {"consumer.service_time", "0s"}, {"consumer.max_messages", batch}}));
    EXPECT_NEAR(row["throughput"], 300 * batch, 12 * batch);
  }
  const Row sends = figures_of(ideal_on("sqs-fifo", {{"topic.call_limit", "300/s"}, {"publisher.rate", 600}}));
  EXPECT_NEAR(sends["throughput"], 300, 5);
}

TEST(LambdaOnSqs, AFailureBringsBackTheWholeBatchUnlessItIsReported) {
  const Scenario whole = batch_with_a_failure("sqs", "whole");
  EXPECT_EQ(traced(whole, "sequence").size(), 8U);
  EXPECT_EQ(figures_of(whole)["duplicates_ordering"], 2);
  EXPECT_TRUE(mentions(caveats_of(result_of(whole)), "consumer.batch_response"));
  EXPECT_EQ(traced(batch_with_a_failure("sqs", "partial"), "sequence"), (Numbers{1, 2, 3, 4, 5, 3}));
  EXPECT_EQ(traced(batch_with_a_failure("sqs-fifo", "partial"), "sequence"), (Numbers{1, 2, 3, 3, 4, 5}));
  EXPECT_EQ(traced(batch_with_a_failure("sqs-fifo", "whole"), "sequence"), (Numbers{1, 2, 3, 1, 2, 3, 4, 5}));
}

TEST(LambdaOnSqs, ACrashBringsBackEvenWhatTheBatchHadFinished) {
  const Scenario crash = backlog_on("sqs", 5, {{"fault.at", "2.5s"}});
  EXPECT_EQ(figures_of(crash)["duplicates_crash"], 1);
  EXPECT_EQ(figures_of(crash.with({{"consumer.batch_response", "partial"}}))["duplicates_crash"], 3);
}

TEST(LambdaOnSqs, ABatchWaitsForItsSizeOrItsWindow) {
  const Scenario gathering =
      ideal_on("sqs", {{"messages", 12}, {"consumer.batch_response", "whole"}, {"consumer.batch_window", "5s"}});
  const Numbers starts = traced(gathering.with({{"consumer.max_messages", 10}}), "received");
  EXPECT_EQ(starts.front(), 0.9);
  EXPECT_EQ(starts.back(), 6);
}

TEST(LambdaOnSqs, ABatchReappearsTogetherAndSoSharesTheFateOfItsPoison) {
  const Scenario batch = backlog_on(
      "sqs", 10,
      {{"consumer.instances", 5}, {"consumer.poison_share", 0.2}, {"subscription.dead_letter.max_attempts", 3}});
  const double num_poisoned = figures_of(batch)["dead_lettered"];
  ASSERT_TRUE(num_poisoned > 0 && num_poisoned < 10);
  EXPECT_EQ(figures_of(batch.with({{"consumer.batch_response", "whole"}}))["dead_lettered"], 10);
}

TEST(LambdaOnSqs, ABatchHoldsSixMebibytesAtMost) {
  const Scenario large = backlog_on(
      "sqs", 10, {{"publisher.size", "1MiB"}, {"consumer.batch_response", "whole"}, {"consumer.instances", 2}});
  EXPECT_EQ(figures_of(large)["last_ack_s"], 6);
}

TEST(LambdaOnSqs, TheTimeoutCoversAWholeBatch) {
  const Scenario slow = backlog_on(
      "sqs", 5,
      {{"consumer.timeout", "2.5s"}, {"consumer.on_timeout", "stop"}, {"subscription.dead_letter.max_attempts", 2}});
  EXPECT_EQ(figures_of(slow)["timed_out"], 0);
  const Scenario invoked = slow.with({{"consumer.batch_response", "partial"}});
  EXPECT_EQ(traced(invoked, "received"), (Numbers{0, 1, 2, 30, 31, 32}));
  EXPECT_EQ(figures_of(invoked)["dead_lettered"], 5);
  EXPECT_TRUE(
      mentions(caveats_of(result_of(invoked.with({{"consumer.timeout", "0.5s"}}))), "lower consumer.max_messages"));
  EXPECT_EQ(figures_of(invoked.with({{"consumer.max_messages", 2}}))["timed_out"], 0);
}

TEST(Sqs, ASendHoldsOneMebibyteAtMost) {
  const Scenario batching =
      ideal_on("sqs", {{"messages", 10}, {"publisher.batch.max_messages", 10}, {"publisher.batch.max_delay", "5s"}});
  EXPECT_EQ(traced(batching, "received").front(), 0.9);
  EXPECT_EQ(traced(batching.with({{"publisher.size", "256KiB"}}), "received").front(), 0.3);
}

}  // namespace
}  // namespace latecomer::testing
