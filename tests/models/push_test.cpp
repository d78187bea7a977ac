#include <gtest/gtest.h>

#include <algorithm>

#include "models/deployment.hpp"
#include "models/subscription/subscription.hpp"
#include "tests/support/scenarios.hpp"

namespace latecomer::testing {
namespace {

/// The gaps of over 100 ms between handler starts, rising.
std::vector<double> pauses_of(const Scenario& scenario) {
  const std::vector<double> starts = trace_of(scenario).find("received")->numbers;
  std::vector<double> pauses;
  for (std::size_t row = 1; row < starts.size(); ++row) {
    if (starts[row] - starts[row - 1] > 0.1) pauses.push_back(starts[row] - starts[row - 1]);
  }
  std::sort(pauses.begin(), pauses.end());
  return pauses;
}

/// Notes when requests are turned away, and the window as each arrives. No request may wait.
class Doorman final : public Observer {
 public:
  explicit Doorman(Subscription& subscription) : subscription_(subscription) { subscription.ledger().watch(*this); }

  void observe(const Sighting& sighting) override {
    if (sighting.stage == Stage::start) rejections.pop_back();
    if (sighting.stage != Stage::arrival) return;
    rejections.push_back(subscription_.run().now());
    if (subscription_.dispatcher().window() > 0) windows.push_back(subscription_.dispatcher().window());
  }

  std::vector<Time> rejections;
  std::vector<double> windows;

 private:
  Subscription& subscription_;
};

TEST(Push, AHandlerSlowerThanTheDeadlineOverlapsItselfAndIsNeverAcked) {
  const Scenario slow =
      Scenario::load("pubsub-push", {{"consumer.service_time", "25s"}, {"messages", 1}, {"drain_limit", "1h"}});
  const RunResult result = result_of(slow, {"trace"});
  const Row& row = result.rows[0].figures;
  EXPECT_EQ(row["acked"], 0);
  EXPECT_GE(row["overlapping"], 3);
  EXPECT_EQ(row["duplicates"], row["duplicates_deadline"]);
  const std::vector<double>& starts = result.details.at("trace").find("received")->numbers;
  EXPECT_NEAR(starts[1] - starts[0], 10, 0.5);
  EXPECT_NEAR(starts.back() - starts[starts.size() - 2], 10 + 45, 15);
  EXPECT_TRUE(mentions(caveats_of(result), "subscription.ack_deadline"));

  const Row patient = result_of(slow.with({{"subscription.ack_deadline", "30s"}, {"messages", 100}})).rows[0].figures;
  EXPECT_EQ(patient["duplicates"], 0);
  EXPECT_EQ(patient["acked"], 100);
}

TEST(Push, TheWindowNeverSettlesAgainstAnEndpointThatRejects) {
  const Row row = figures_of_preset("push-to-a-full-endpoint");
  EXPECT_LE(row["throughput"], 10);
  EXPECT_GT(row["throughput"], 2);
  EXPECT_EQ(row["duplicates_deadline"], 0);
  // Rejections go on at the same pace however long the backlog lasts.
  const Row longer = figures_of_preset("push-to-a-full-endpoint", {{"publisher.backlog", 10'000}});
  EXPECT_NEAR(longer["rejected"] / row["rejected"], 2, 0.2);
  const Row dead_lettering = figures_of_preset(
      "push-to-a-full-endpoint", {{"subscription.dead_letter.max_attempts", 5}, {"subscription.requeue", "front"}});
  EXPECT_GT(dead_lettering["dead_lettered"], 0);
  EXPECT_EQ(dead_lettering["delivered"] + dead_lettering["dead_lettered"], dead_lettering["published"]);
}

TEST(Push, RejectionsComeInBurstsAsTheWindowKeepsOutgrowingTheEndpoint) {
  const Scenario scenario = Scenario::load("push-to-a-full-endpoint").for_replication(1, 0);
  const RunOptions options{.seed = 1};
  Slicing slicing(scenario, no_id);
  Deployment deployment(scenario, options, slicing);
  Doorman doorman(*deployment.subscriptions()[0]);
  deployment.run().execute();
  const std::vector<Time>& times = doorman.rejections;
  ASSERT_EQ(times.size(), deployment.report().rows[0].figures["rejected"]);

  // If they were independent, this share of them would follow another within 10 ms.
  const auto count = static_cast<double>(times.size());
  const double by_chance = count * 0.01 / to_seconds(times.back() - times.front());
  double num_close = 0;
  for (std::size_t index = 1; index < times.size(); ++index)
    num_close += times[index] - times[index - 1] < 10 * millisecond ? 1 : 0;
  EXPECT_GT(num_close / count, 10 * by_chance);

  // Even near the end, it still swings, and is still wider than the endpoint's 5 slots.
  const auto [least, most] = std::minmax_element(doorman.windows.end() - 200, doorman.windows.end() - 100);
  EXPECT_LT(*least, *most);
  EXPECT_GT(*most, 5);
}

TEST(Push, BackoffPausesTheSubscriptionAsDocumented) {
  const Scenario nacking =
      Scenario::load("pubsub-push", {{"publisher.rate", 5}, {"duration", "30min"}, {"drain_limit", "0s"}});
  const std::vector<double> some =
      pauses_of(nacking.with({{"consumer.nack_probability", 0.2}, {"publisher.backlog", 5000}, {"duration", "5min"}}));
  EXPECT_NEAR(some[some.size() / 2], 0.5, 0.15);
  const std::vector<double> all = pauses_of(nacking.with({{"consumer.nack_probability", 1}}));
  EXPECT_NEAR(all[all.size() / 2], 45, 15);
}

TEST(Push, TheAdviceBlamesASlowTailAndItsPausesAndNotCapacity) {
  const Scenario slow_tail = scenario_of(R"(
extends = "pubsub-push"
publisher.rate = 3
consumer.service_time = { dist = "lognormal", p50 = "3s", p99 = "25s" }
)");
  EXPECT_TRUE(mentions(caveats_of(result_of(slow_tail)), "even while handlers are free"));
  EXPECT_FALSE(mentions(caveats_of(result_of(Scenario::load("pubsub-push"))), "even while handlers are free"));
  int num_blamed = 0;
  for (int seed = 1; seed <= 30; ++seed) {
    const std::string caveats =
        caveats_of(result_of(slow_tail.with({{"subscription.ack_deadline", "51s"}, {"seed", seed}})));
    EXPECT_FALSE(mentions(caveats, "add capacity")) << seed;
    num_blamed += mentions(caveats, "the handler alone") ? 1 : 0;
  }
  EXPECT_GT(num_blamed, 0);
}

TEST(Push, TheWindowDoublesEachRoundTrip) {
  const Table trace = trace_of(scenario_of(R"(
publisher = { rate = 0, backlog = 100 }
subscription.window = { initial = 3, max = 20 }
consumer = { concurrency = "unlimited", service_time = "1s" }
)"));
  const std::vector<double>& starts = trace.find("received")->numbers;
  for (const auto& [second, count] : {std::pair{0, 3}, {1, 6}, {2, 12}, {3, 20}, {4, 20}}) {
    EXPECT_EQ(std::count(starts.begin(), starts.end(), second), count);
  }
}

TEST(Push, ASlowEndpointsWindowStopsAtTheLinearThreshold) {
  const std::string backlog = R"(
publisher = { rate = 0, backlog = 20000 }
subscription.window = { initial = 3, linear_above = 100 }
consumer.concurrency = "unlimited"
)";
  EXPECT_NEAR(figures_of(backlog, {{"consumer.service_time", "2s"}})["throughput"] * 2, 100, 3);
  EXPECT_GT(figures_of(backlog, {{"consumer.service_time", "0.5s"}})["throughput"] * 0.5, 150);
}

TEST(Push, EachOrderingKeyCarriesOneMessagePerRoundTrip) {
  for (const int keys : {1, 4, 25}) {
    const Row row = figures_of(R"(
messages = 5000
publisher.rate = 10000
subscription = { ordering = true, latency = "20ms" }
consumer = { concurrency = "unlimited", service_time = "60ms" }
)",
                               {{"publisher.keys", keys}});
    EXPECT_NEAR(row["throughput"], 10 * keys, 0.01 * keys);
  }
}

TEST(Push, SpontaneousDuplicatesComeAtTheirRate) {
  const Row row = figures_of("messages = 100000\nsubscription = { duplicate_probability = 0.01, duplicate_burst = 5 }");
  EXPECT_NEAR(row["duplicates_spontaneous"], 1000, 250);
  EXPECT_EQ(row["acked"], 100'000);
}

}  // namespace
}  // namespace latecomer::testing
