#include <gtest/gtest.h>

#include "tests/support/scenarios.hpp"

namespace latecomer::testing {
namespace {

TEST(Subscription, MissesWhatWasPublishedBeforeItUnlessTheTopicRetainsIt) {
  EXPECT_EQ(figures_of("subscription.created_at = '20s'")["lost_unsubscribed"], 200);
  const Row replayed = figures_of("subscription.created_at = '20s'\ntopic.retention = '15s'");
  EXPECT_EQ(replayed["lost"], 50);
  EXPECT_EQ(replayed["acked"], 550);
}

TEST(Subscription, LosesMessagesOnlyInAnOutageLongerThanItsRetention) {
  for (const char* preset : {"pubsub-push", "pubsub-streaming-pull"}) {
    const auto with_outage = [&](const char* length) {
      return figures_of_preset(preset, {{"duration", "10d"},
                                        {"publisher.rate", "10/h"},
                                        {"publisher.arrivals", "periodic"},
                                        {"fault.kind", "outage"},
                                        {"fault.at", "1d"},
                                        {"fault.duration", length}});
    };
    EXPECT_EQ(with_outage("6d")["lost"], 0) << preset;
    const Row longer = with_outage("8d");
    EXPECT_NEAR(longer["lost_retention"], 240, 2) << preset;
    EXPECT_EQ(longer["acked"] + longer["lost"], 2400) << preset;
  }
}

TEST(Subscription, FiltersItsShare) {
  const Row row = figures_of("messages = 10000\nsubscription.filter_share = 0.3");
  EXPECT_NEAR(row["filtered"], 7000, 200);
  EXPECT_EQ(row["filtered"] + row["acked"], 10'000);
}

TEST(Subscription, BacksOffExponentiallyThenDeadLetters) {
  const RunResult result = result_of(scenario_of(R"(
messages = 1
topic = [{ name = "topic" }, { name = "dead" }]
consumer = [{ name = "worker", subscription = "work", nack_probability = 1 }, { name = "auditor", subscription = "audit" }]
[[subscription]]
name = "work"
retry = { min_backoff = "10s", max_backoff = "50s" }
dead_letter = { max_attempts = 5, topic = "dead" }
[[subscription]]
name = "audit"
topic = "dead"
)"),
                                     {"trace"});
  EXPECT_EQ(result.details.at("trace").find("received")->numbers, (std::vector<double>{0, 10, 30, 70, 120, 120}));
  EXPECT_EQ(result.rows[0].figures["dead_lettered"], 1);
  EXPECT_EQ(result.rows[1].figures["acked"], 1);
  EXPECT_EQ(result.rows[1].figures["end_to_end_latency_mean_ms"], 120'000);
}

TEST(Subscription, ALostAckBringsTheMessageBackAtItsDeadline) {
  const Row row = figures_of("messages = 10000\nsubscription = { lost_ack_probability = 0.2, ack_deadline = '10s' }");
  EXPECT_NEAR(row["duplicates_lost_ack"], 2500, 250);
  EXPECT_EQ(row["acked"], 10'000);
}

TEST(Chain, ARunThatAClaimTurnsAwayPublishesNothing) {
  const RunResult result = result_of(scenario_of(R"(
publisher.topic = "first"
topic = [{ name = "first" }, { name = "second" }]
subscription = [{ name = "in", topic = "first", duplicate_probability = 0.3 }, { name = "out", topic = "second" }]
consumer = [{ name = "a", subscription = "in", publish_to = "second", handlers = "claim" }, { name = "b", subscription = "out" }]
)"));
  EXPECT_GT(result.rows[0].figures["duplicates"], 100);
  EXPECT_EQ(result.rows[1].figures["published"], 600);
}

TEST(Ledger, TakesOrderWhereAsked) {
  const std::string parallel = "consumer = { concurrency = 100, service_time = { dist = 'exponential', mean = '1s' } }";
  EXPECT_EQ(figures_of(parallel)["reordered_pct"], 0);
  EXPECT_GT(figures_of(parallel, {{"observe_at", "finish"}})["reordered_pct"], 50);
}

TEST(Ledger, LeavesTheWarmUpOutOfLatency) {
  const std::string late = "consumer.starts_at = '10s'";
  EXPECT_GT(figures_of(late)["latency_mean_ms"], 500);
  EXPECT_EQ(figures_of(late, {{"warm_up", "10s"}})["latency_mean_ms"], 0);
}

TEST(Run, SaysWhenTheBacklogIsGrowing) {
  const std::string queue = "duration = '300s'\npublisher.arrivals = 'poisson'\n";
  EXPECT_TRUE(mentions(caveats_of(result_of(scenario_of(queue + "consumer.service_time = '125ms'"))), "still growing"));
  EXPECT_FALSE(mentions(caveats_of(result_of(scenario_of(queue + "consumer.service_time = '90ms'"))), "still growing"));
}

TEST(Run, EndsWhatCanNeverFinishWithADiagnosis) {
  const std::pair<const char*, const char*> endless[] = {
      {"consumer = { nack_probability = 1, service_time = '1ms' }", "stopped making progress"},
      {"messages = 3\nconsumer = { publish_to = 'topic', service_time = '1ms' }", "cycle"},
      {"messages = 1e9\nmemory_limit = '10MB'\nconsumer.service_time = '1h'", "memory_limit"},
      {"consumer.instances = 0", "nothing was left"},
      {"drain_limit = '1s'\nconsumer.service_time = '1s'", "drain_limit"},
  };
  for (const auto& [document, diagnosis] : endless) {
    const RunResult result = result_of(scenario_of(document));
    EXPECT_TRUE(mentions(caveats_of(result), diagnosis)) << caveats_of(result);
    EXPECT_GT(result.rows[0].figures["pending"], 0) << document;
  }
}

TEST(Run, RefusesALoopThatTakesNoTime) {
  EXPECT_TRUE(mentions(refusal_of("consumer.nack_probability = 1"), "no simulated time"));
  EXPECT_TRUE(mentions(refusal_of("consumer.publish_to = 'topic'"), "no simulated time"));
}

}  // namespace
}  // namespace latecomer::testing
