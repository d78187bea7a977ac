#include <gtest/gtest.h>

#include "tests/support/brokers.hpp"

namespace latecomer::testing {
namespace {

using Numbers = std::vector<double>;

Scenario backlog_of(int count, const Overrides& overrides) {
  return ideal_on("rabbitmq", {{"publisher.rate", 0}, {"publisher.backlog", count}, {"consumer.service_time", "1s"}})
      .with(overrides);
}

TEST(RabbitMq, ACrashPutsAMessageBehindALaterOneUnlessOneConsumerIsActive) {
  const Scenario crash = Scenario::load("rabbitmq-competing-consumers");
  EXPECT_EQ(traced(crash, "sequence"), (Numbers{1, 2, 1, 3}));
  EXPECT_GT(figures_of(crash)["reordered_pct"], 0);
  const Scenario single = crash.with({{"subscription.single_active_consumer", true}});
  EXPECT_EQ(traced(single, "sequence"), (Numbers{1, 1, 2, 3}));
  EXPECT_EQ(traced(single, "instance"), (Numbers{0, 1, 1, 1}));
  EXPECT_EQ(figures_of(single)["reordered_pct"], 0);
}

TEST(RabbitMq, DealsRoundRobinWhetherOrNotAConsumerIsBusy) {
  EXPECT_EQ(traced(ideal_on("rabbitmq", {{"messages", 7}, {"consumer.instances", 3}}), "instance"),
            (Numbers{0, 1, 2, 0, 1, 2, 0}));
}

TEST(RabbitMq, PrefetchedMessagesAreOvertakenWithoutAnyFailure) {
  const auto reordered = [](int prefetch) {
    return figures_of(scenario_of(R"(
      topic.broker = "rabbitmq"
      publisher = { rate = 300, arrivals = "poisson" }
      consumer = { instances = 4, service_time = { dist = "exponential", mean = "10ms" } })",
                                  {{"consumer.prefetch", prefetch}}))["reordered_pct"];
  };
  EXPECT_EQ(reordered(1), 0);
  EXPECT_GT(reordered(2), 10);
  EXPECT_GT(reordered(10), reordered(2));
}

TEST(RabbitMq, ANackReordersEvenOneConsumerUnlessPrefetchIsOne) {
  const Scenario failing = backlog_of(200, {{"consumer.nack_probability", 0.2}, {"observe_at", "finish"}});
  EXPECT_EQ(figures_of(failing.with({{"consumer.prefetch", 1}}))["reordered_pct"], 0);
  EXPECT_GT(figures_of(failing.with({{"consumer.prefetch", 2}}))["reordered_pct"], 10);
}

TEST(RabbitMq, AQuorumQueueServesReturnsFirstOnlyWithADeliveryLimit) {
  const Scenario quorum =
      backlog_of(2, {{"subscription.queue_type", "quorum"}, {"consumer.prefetch", 1}, {"consumer.poison_share", 1}});
  Numbers expected(21, 1);
  expected.resize(42, 2);
  EXPECT_EQ(traced(quorum, "sequence"), expected);
  EXPECT_EQ(
      traced(quorum.with(
                 {{"subscription.dead_letter.max_attempts", "unlimited"}, {"duration", "3.5s"}, {"drain_limit", "0s"}}),
             "sequence"),
      (Numbers{1, 2, 1, 2}));
}

TEST(RabbitMq, ADelayedRetryGrowsLinearly) {
  const Scenario poisoned = backlog_of(1, {{"subscription.queue_type", "quorum"},
                                           {"subscription.dead_letter.max_attempts", 6},
                                           {"subscription.retry.min_backoff", "10s"},
                                           {"subscription.retry.max_backoff", "35s"},
                                           {"consumer.service_time", "0s"},
                                           {"consumer.poison_share", 1}});
  EXPECT_EQ(traced(poisoned, "received"), (Numbers{0, 10, 30, 60, 95, 130}));
}

TEST(RabbitMq, AClosedChannelReturnsEverythingInOrderOnceItIsNoticed) {
  const Scenario crash = backlog_of(5, {{"consumer.prefetch", 3}, {"fault.at", "1.5s"}, {"fault.duration", "1s"}});
  EXPECT_EQ(traced(crash, "sequence"), (Numbers{1, 2, 2, 3, 4, 5}));
  EXPECT_EQ(figures_of(crash)["duplicates_crash"], 1);
  const Scenario silent = crash.with({{"subscription.crash_detection", "60s"}});
  EXPECT_EQ(traced(silent, "sequence"), (Numbers{1, 2, 5, 2, 3, 4}));
  EXPECT_EQ(traced(silent, "received")[3], 61.5);
  EXPECT_EQ(figures_of(crash.with({{"consumer.auto_ack", true}}))["lost_dropped"], 4);
}

TEST(RabbitMq, TheConsumerTimeoutRequeuesAllThatAChannelHolds) {
  const Scenario hoarding = backlog_of(5, {{"subscription.consumer_timeout", "3.6s"}});
  EXPECT_EQ(traced(hoarding, "sequence"), (Numbers{1, 2, 3, 4, 4, 5}));
  EXPECT_TRUE(mentions(caveats_of(result_of(hoarding)), "subscription.consumer_timeout"));
  EXPECT_EQ(figures_of(hoarding.with({{"consumer.prefetch", 3}}))["duplicates"], 0);
}

TEST(RabbitMq, ALowerPriorityIsServedOnlyWhileTheHigherIsFull) {
  const auto spare_runs = [](const char* service_time) {
    return result_of(scenario_of(R"(
      topic.broker = "rabbitmq"
      [[consumer]]
      name = "spare"
      [[consumer]]
      name = "main"
      priority = 5
      prefetch = 1)",
                                 {{"main.service_time", service_time}}))
        .rows[0]
        .figures["handler_runs"];
  };
  EXPECT_EQ(spare_runs("50ms"), 0);
  EXPECT_EQ(spare_runs("150ms"), 300);
}

}  // namespace
}  // namespace latecomer::testing
