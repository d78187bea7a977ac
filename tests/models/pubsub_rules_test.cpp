// Defaults and limits that Google documents, or that its client libraries' source shows.

#include <gtest/gtest.h>

#include "tests/support/brokers.hpp"

namespace latecomer::testing {
namespace {

using Numbers = std::vector<double>;

/// `ideal`, with the service's limits and a backlog.
Scenario backlog_of(int count, const char* delivery, const Overrides& overrides) {
  return Scenario::load("ideal", {{"topic.region", "us-central1"},
                                  {"publisher.rate", 0},
                                  {"publisher.backlog", count},
                                  {"subscription.delivery", delivery},
                                  {"consumer.concurrency", "unlimited"}})
      .with(overrides);
}

double num_in_first_response(const Scenario& scenario) {
  const Numbers starts = traced(scenario.with({{"consumer.poll_interval", "1s"}}), "received");
  return static_cast<double>(std::count(starts.begin(), starts.end(), 0));
}

/// The number of messages in each publish request, of 250 that are published within 0.25 ms.
Numbers batch_sizes(const char* client, const char* size) {
  const Numbers stored =
      traced(Scenario::load(
                 "ideal",
                 {{"messages", 250}, {"publisher.rate", 1e6}, {"publisher.client", client}, {"publisher.size", size}}),
             "published");
  Numbers sizes;
  for (std::size_t row = 0; row < stored.size(); ++row) {
    if (row == 0 || stored[row] != stored[row - 1]) sizes.push_back(0);
    ++sizes.back();
  }
  return sizes;
}

TEST(PubSubRules, BatchesAreThoseOfTheLibraries) {
  EXPECT_EQ(batch_sizes("python", "100B"), (Numbers{99, 99, 52}));
  EXPECT_EQ(batch_sizes("node", "100B"), (Numbers{100, 100, 50}));
  EXPECT_EQ(batch_sizes("java", "500B"), Numbers(250, 1));
  EXPECT_EQ(batch_sizes("java", "499B"), Numbers(125, 2));
}

TEST(PubSubRules, PythonsFirstRetryWaitsFiftyMillisecondsOnAverageAndWaitedAHundredIn2020) {
  const auto mean_wait = [](const char* client) {
    const Row row =
        figures_of("messages = 20_000\npublisher = { error_probability = 0.5, retry.max = 1, batch.max_messages = 1 }",
                   {{"publisher.client", client}});
    // A third of those that are stored have been retried.
    return 3 * row["latency_mean_ms"];
  };
  EXPECT_NEAR(mean_wait("python"), 50, 3);
  EXPECT_NEAR(mean_wait("python-2020"), 100, 6);
}

TEST(PubSubRules, APublishersTimeoutGrowsUntilASlowReplyFits) {
  const auto repeats = [](const char* client) {
    return figures_of("messages = 1\npublisher.latency = '4s'", {{"publisher.client", client}})["duplicates"];
  };
  // The reply takes 8 s. Java waits 5 s and then 20; Python waited 5, 6.5 and 8.45.
  EXPECT_EQ(repeats("java"), 1);
  EXPECT_EQ(repeats("python-2020"), 2);
  EXPECT_EQ(repeats("python"), 0);
}

TEST(PubSubRules, APullReturnsAThousandMessagesOrTenMegabytesAtMost) {
  EXPECT_EQ(num_in_first_response(backlog_of(3000, "pull", {{"consumer.max_messages", 2000}})), 1000);
  const Scenario large = backlog_of(100, "pull", {{"publisher.size", "400kB"}});
  EXPECT_EQ(num_in_first_response(large), 25);
  EXPECT_EQ(num_in_first_response(large.with({{"topic.region", ""}})), 100);
}

TEST(PubSubRules, AStreamCarriesTenMegabytesASecond) {
  const Scenario gigabyte = backlog_of(10'000, "streaming-pull", {{"publisher.size", "100kB"}});
  EXPECT_NEAR(figures_of(gigabyte)["last_ack_s"], 100, 2.5);
  EXPECT_NEAR(figures_of(gigabyte.with({{"consumer.instances", 2}}))["last_ack_s"], 50, 2.5);
  EXPECT_NEAR(figures_of(gigabyte.with({{"consumer.client", "node"}}))["last_ack_s"], 20, 2.5);
  EXPECT_EQ(figures_of(gigabyte.with({{"topic.region", ""}}))["last_ack_s"], 0);
}

TEST(PubSubRules, WhatACrashLeavesOfALeaseFollowsTheLibrarysRenewals) {
  const auto redelivered_after = [](const char* client) {
    const Scenario crash = backlog_of(1, "streaming-pull",
                                      {{"subscription.exactly_once", true},
                                       {"consumer.client", client},
                                       {"consumer.service_time", "10m"},
                                       {"fault.at", "100s"},
                                       {"fault.duration", "0s"}});
    return traced(crash, "received")[1] - 100;
  };
  // Of 60 s: Python renews after a uniform 0 to 54 s, so a renewal is on average 18 s old; Java renews every 55 s.
  EXPECT_NEAR(redelivered_after("python"), 60 - 18, 1e-9);
  EXPECT_NEAR(redelivered_after("java"), 60 - 55 / 2.0, 1e-9);
}

TEST(PubSubRules, ExactlyOnceBringsAnAckDeadlineOfAMinute) {
  const auto deadline = [](const Overrides& overrides) {
    return Scenario::load("pubsub-pull", overrides).sections(Kind::subscription)[0].number("ack_deadline");
  };
  EXPECT_EQ(deadline({{"subscription.exactly_once", false}}), 10);
  EXPECT_EQ(deadline({{"subscription.exactly_once", true}}), 60);
  EXPECT_EQ(deadline({{"subscription.ack_deadline", "20s"}, {"subscription.exactly_once", true}}), 20);
}

constexpr const char* one_streamed_key = R"(
publisher.rate = "50/s"
subscription = { delivery = "streaming-pull", ordering = true, latency = "2ms" }
consumer = { client = "java", service_time = "1ms" }
)";

TEST(PubSubRules, AStreamedKeyWaitsForItsCallbacksAndNotForItsAcks) {
  EXPECT_NEAR(figures_of(one_streamed_key)["latency_mean_ms"], 2, 1e-9);
  EXPECT_GT(figures_of(one_streamed_key, {{"subscription.exactly_once", true}})["latency_mean_ms"], 40);
  const Row crowded = figures_of(one_streamed_key, {{"consumer.service_time", "30ms"}, {"consumer.instances", 3}});
  EXPECT_NEAR(crowded["throughput"], 1 / 0.030, 0.2);
}

TEST(PubSubRules, ALostAckBringsBackAllThatItsKeyHasStreamedSince) {
  const Row row = figures_of(one_streamed_key, {{"duration", "2h"}, {"subscription.lost_ack_probability", 1e-4}});
  ASSERT_GT(row["duplicates_lost_ack"], 10);
  // The lease lasts 10 s, in which 500 more are published.
  EXPECT_NEAR(row["duplicates_ordering"] / row["duplicates_lost_ack"], 500, 50);
  EXPECT_EQ(row["key_reordered_pct"], 0);
  EXPECT_EQ(row["acked"], row["published"]);
}

TEST(PubSubRules, UnaryPullExtendsLeasesOnlyIfAskedTo) {
  const Scenario slow = Scenario::load("pubsub-pull", {{"messages", 1}, {"consumer.service_time", "15s"}});
  EXPECT_EQ(figures_of(slow)["duplicates"], 1);
  EXPECT_EQ(figures_of(slow.with({{"consumer.lease.max", "10m"}}))["duplicates"], 0);
  EXPECT_EQ(figures_of(slow.with({{"consumer.platform", "dataflow"}}))["duplicates"], 0);
}

TEST(PubSubRules, ARetryPolicyThatNamesOnlyItsMaximumStartsAtTenSeconds) {
  const Scenario poisoned = backlog_of(1, "push",
                                       {{"consumer.poison_share", 1},
                                        {"subscription.dead_letter.max_attempts", 5},
                                        {"subscription.retry.max_backoff", "30s"}});
  EXPECT_EQ(traced(poisoned, "received"), (Numbers{0, 10, 30, 60, 90}));
  EXPECT_EQ(traced(poisoned.with({{"subscription.retry.min_backoff", "0s"}}), "received"), Numbers(5, 0));
}

TEST(PubSubRules, AnEventFunctionRetriesAfterTenSecondsAndThenTwiceAsLong) {
  const Table trace = trace_of(scenario_of(R"(
messages = 1
subscription.dead_letter.max_attempts = 4
consumer = { platform = "cloud-functions", instances = 1, ack = "after", poison_share = 1 }
)"));
  EXPECT_EQ(trace.find("received")->numbers, (Numbers{0, 10, 30, 70}));
}

TEST(PubSubRules, AnEventFunctionGetsAThousandEventsOrTenMegabytesASecond) {
  const Scenario flood = scenario_of(R"(
publisher = { rate = 0, backlog = 11_000 }
consumer = { platform = "cloud-functions", instances = 100, service_time = "1ms" }
)");
  // The first second's allowance is there from the start.
  EXPECT_NEAR(figures_of(flood)["last_ack_s"], 10, 0.01);
  EXPECT_NEAR(figures_of(flood.with({{"publisher.size", "100kB"}}))["last_ack_s"], 109, 0.1);
  EXPECT_LT(figures_of(flood.with({{"consumer.trigger", "http"}}))["last_ack_s"], 0.2);
  const Row expiring = figures_of(flood.with({{"subscription.retention", "5s"}}));
  EXPECT_NEAR(expiring["acked"], 6000, 2);
  EXPECT_EQ(expiring["acked"] + expiring["lost_retention"], 11'000);
  EXPECT_EQ(figures_of(flood.with({{"subscription.ordering", true}, {"publisher.keys", 500}}))["acked"], 11'000);
}

TEST(PubSubRules, ResultsSayWhatAPlatformWouldNotAllowOrPromise) {
  const auto caveats = [](const char* preset, const Overrides& overrides) {
    return caveats_of(result_of(Scenario::load(preset, overrides)));
  };
  EXPECT_TRUE(mentions(caveats("pubsub-push", {{"consumer.platform", "cloud-functions"}, {"consumer.timeout", "10m"}}),
                       "allows 540 s"));
  EXPECT_TRUE(mentions(caveats("pubsub-push", {{"consumer.platform", "cloud-run"}, {"consumer.concurrency", 1001}}),
                       "allows 1,000"));
  EXPECT_FALSE(mentions(caveats("pubsub-push", {{"consumer.platform", "cloud-run"}}), "allows"));
  EXPECT_TRUE(
      mentions(caveats("pubsub-streaming-pull", {{"consumer.platform", "dataflow"}, {"subscription.ordering", true}}),
               "best case"));
}

}  // namespace
}  // namespace latecomer::testing
