#include <gtest/gtest.h>

#include <algorithm>
#include <map>

#include "tests/support/scenarios.hpp"

namespace latecomer::testing {
namespace {

std::vector<double> column_of(const std::string& document, const char* name) {
  return trace_of(scenario_of(document)).find(name)->numbers;
}

TEST(Publisher, PeriodicTimesComeFromTheIndex) {
  const std::vector<double> sent = column_of("messages = 3001\npublisher.rate = 3", "sent");
  EXPECT_EQ(sent[0], 0);
  EXPECT_EQ(sent[3000], 1000);
}

TEST(Publisher, PublishesTheAreaUnderItsRateCurve) {
  const auto published = [](const std::string& settings) {
    return figures_of("duration = '100s'\n" + settings)["published"];
  };
  EXPECT_EQ(published("publisher.schedule = [{ at = '50s', rate = 0 }, { at = '90s', rate = 100 }]"), 1500);
  EXPECT_EQ(published("publisher.schedule = [{ at = '100s', rate = 30, ramp = true }]"), 2000);
  EXPECT_EQ(published("load_factor = 2\npublisher.spike = { at = '10s', duration = '10s', factor = 11 }"), 4000);
  EXPECT_NEAR(published("publisher = { arrivals = 'bursty', rate = 1000 }"), 100'000, 4000);
  EXPECT_NEAR(published("publisher = { arrivals = 'sleep-loop', count = 2, loop_overhead = '50ms' }"), 800, 2);
}

TEST(Publisher, ADailyPatternKeepsItsMeanAndPeaksOnTime) {
  const std::vector<double> sent =
      column_of("duration = '1d'\npublisher = { rate = 0.1, daily = { amplitude = 0.5, peak = '6h' } }", "sent");
  const auto in_hour_around = [&](double hour) {
    return static_cast<double>(
        std::ranges::count_if(sent, [&](double time) { return std::abs(time / 3600 - hour) < 0.5; }));
  };
  EXPECT_NEAR(static_cast<double>(sent.size()), 8640, 2);
  EXPECT_NEAR(in_hour_around(6), 540, 3);
  EXPECT_NEAR(in_hour_around(18), 180, 3);
}

TEST(Publisher, SkewedKeysFollowZipfAndTiedKeysHaveOneSource) {
  const Table trace =
      trace_of(scenario_of("messages = 25000\npublisher = { keys = 4, key_skew = 1, count = 3, key_affinity = true }"));
  const std::vector<double>& keys = trace.find("key")->numbers;
  EXPECT_NEAR(static_cast<double>(std::count(keys.begin(), keys.end(), 0)), 12'000, 400);
  std::map<double, double> source_of;
  for (std::size_t row = 0; row < keys.size(); ++row) {
    ASSERT_EQ(source_of.emplace(keys[row], trace.number("source", row)).first->second, trace.number("source", row));
  }
}

TEST(Publisher, ReplaysALog) {
  const std::string replay =
      "load_factor = 2\npublisher = { arrivals = 'replay', replay = { times = [0, 1, 5.0], keys = [7, 0, 7] } }";
  EXPECT_EQ(column_of(replay, "sent"), (std::vector{0.0, 0.5, 2.5}));
  EXPECT_EQ(column_of(replay, "key"), (std::vector<double>{7, 0, 7}));
}

TEST(PublishClient, ThePythonClientSendsBatchesOf99) {
  std::map<double, int> sizes;
  for (const double time : column_of("messages = 250\npublisher = { rate = 1e5, client = 'python-2020' }", "published"))
    ++sizes[time];
  std::vector<int> counts;
  for (const auto& [time, size] : sizes) counts.push_back(size);
  EXPECT_EQ(counts, (std::vector{99, 99, 52}));
}

TEST(PublishClient, BatchesOvertakeEachOtherWhole) {
  const Row row = figures_of(R"(
messages = 100000
[publisher]
rate = 1000
batch = { max_messages = 10, max_delay = "1s" }
latency = { dist = "exponential", mean = "10ms" }
)");
  const Row singly =
      figures_of("messages = 100000\npublisher = { rate = 100, latency = { dist = 'exponential', mean = '10ms' } }");
  EXPECT_NEAR(row["reordered_pct"], singly["reordered_pct"], 1.5);
}

TEST(PublishClient, ARetryOfAStoredBatchDuplicatesIt) {
  const Row row = figures_of("messages = 20000\npublisher = { lost_reply_probability = 0.2, latency = '1ms' }");
  EXPECT_NEAR(row["duplicates_publish_retry"] / 20'000, 0.25, 0.02);
  EXPECT_EQ(row["duplicates"], row["duplicates_publish_retry"]);
  EXPECT_EQ(row["acked"], 20'000);
  const Row timing_out = figures_of("messages = 10\npublisher = { latency = '3s', timeout = '5s', retry.max = 2 }");
  EXPECT_EQ(timing_out["duplicates_publish_retry"], 20);
}

TEST(PublishClient, ABatchThatIsNeverStoredIsLost) {
  const Row row = figures_of("messages = 20000\npublisher = { error_probability = 0.5, retry.max = 1 }");
  EXPECT_NEAR(row["lost_publish"] / 20'000, 0.25, 0.02);
  EXPECT_EQ(row["acked"] + row["lost"], 20'000);
}

TEST(Transit, SharedDelayAddsLatencyAndNoReordering) {
  const Row row =
      figures_of("duration = '2h'\ntopic.shared_delay = { dist = 'lognormal', p50 = '50ms', p99 = '600ms' }");
  EXPECT_EQ(row["reordered_pct"], 0);
  EXPECT_NEAR(row["latency_p50_ms"], 50, 10);
}

TEST(Transit, DelayGrowsWithSizeAndFanOut) {
  const Row row = figures_of(R"(
publisher.size = "2kB"
topic = { latency_per_kb = "3ms", latency_per_subscription = "1ms" }
subscription.count = 5
)");
  EXPECT_EQ(row["latency_mean_ms"], 10);
}

TEST(Transit, MoreLoadBringsMoreForwardersAndSoReordering) {
  const std::string forwarders =
      "duration = '300s'\ntopic.forwarders = { capacity = '100/s', latency = { dist = 'exponential', mean = '50ms' } }";
  EXPECT_EQ(figures_of(forwarders, {{"publisher.rate", 90}})["reordered_pct"], 0);
  EXPECT_GT(figures_of(forwarders, {{"publisher.rate", 500}})["reordered_pct"], 20);
}

TEST(Forwarders, ReorderAMinuteAsTheyDoALongRunIfTheyBeginWarm) {
  const auto mean_share = [](const char* duration, bool is_warm, int num_runs) {
    const Scenario scenario = scenario_of(R"(
      publisher = { rate = "10/s", arrivals = "periodic" }
      topic.forwarders = { min = 6, state_lifetime = "120s", load_time = "260ms" }
    )",
                                          {{"duration", duration}, {"topic.forwarders.warm", is_warm}});
    double sum = 0;
    for (int run = 0; run < num_runs; ++run)
      sum += simulate(scenario, {.replication = static_cast<std::uint64_t>(run)}).rows[0].figures["reordered_pct"];
    return sum / num_runs;
  };
  const double long_run = mean_share("10h", false, 1);
  EXPECT_NEAR(mean_share("1min", true, 300), long_run, 0.1 * long_run);
  EXPECT_GT(mean_share("1min", false, 300), 1.15 * long_run);
}

}  // namespace
}  // namespace latecomer::testing
