#include <gtest/gtest.h>

#include <cmath>

#include "tests/support/scenarios.hpp"

namespace latecomer::testing {
namespace {

// Each tolerance is at least four standard deviations of a run of this length.
const std::string queue = R"(
messages = 2_000_000
publisher = { rate = "70/s", arrivals = "poisson" }
consumer.service_time = { dist = "exponential", mean = "10ms" }
)";

TEST(Theory, MM1Wait) { EXPECT_NEAR(figures_of(queue)["latency_mean_ms"] / (10 * 0.7 / 0.3), 1, 0.03); }

TEST(Theory, MM1WaitQuantile) {
  const double expected_ms = 1000 * std::log(0.7 / 0.01) / 30;
  EXPECT_NEAR(figures_of(queue)["latency_p99_ms"] / expected_ms, 1, 0.05);
}

TEST(Theory, MMcWaitByErlangC) {
  const int servers = 6;
  const double load = 4.5;
  double blocking = 1;
  for (int count = 1; count <= servers; ++count) blocking = load * blocking / (count + load * blocking);
  const double waiting = blocking / (1 - load / servers * (1 - blocking));
  const Row row = figures_of(queue, {{"publisher.rate", 450}, {"consumer.instances", 2}, {"consumer.concurrency", 3}});
  EXPECT_NEAR(row["latency_mean_ms"] / (waiting * 10 / (servers - load)), 1, 0.04);
}

TEST(Theory, MG1WaitByPollaczekKhinchine) {
  const std::pair<const char*, double> services_and_second_moments[] = {
      {"10ms", 100},
      {R"({ dist = "uniform", min = "0ms", max = "20ms" })", 400.0 / 3},
      {R"({ dist = "gamma", mean = "10ms", shape = 4 })", 125},
      {R"({ dist = "lognormal", mean = "10ms", sigma = 0.8 })", 100 * std::exp(0.64)},
  };
  for (const auto& [service, second_moment] : services_and_second_moments) {
    const Row row = figures_of(queue, {{"consumer.service_time", parse_value(service)}});
    EXPECT_NEAR(row["latency_mean_ms"] / (0.07 * second_moment / (2 * 0.3)), 1, 0.03) << service;
  }
}

/// A message delayed by x is in order if the kth after it is delayed by more than x - k·gap, for every k.
double exact_reordered_pct(double gap_in_means) {
  const double step = 1e-3;
  double in_order = 0;
  for (int index = 0; index < 40'000; ++index) {
    const double delay = (index + 0.5) * step;
    double exponent = delay;
    for (int k = 1; k * gap_in_means < delay; ++k) exponent += delay - k * gap_in_means;
    in_order += std::exp(-exponent) * step;
  }
  return 100 * (1 - in_order);
}

TEST(Theory, ReorderedShareOfPeriodicSendingWithExponentialDelay) {
  for (const double rate : {20, 50, 100, 1000}) {
    const Row row = figures_of(R"(
messages = 1_000_000
topic.latency = { dist = "exponential", mean = "10ms" }
)",
                               {{"publisher.rate", rate}});
    EXPECT_NEAR(row["reordered_pct"], exact_reordered_pct(100 / rate), 0.15) << rate;
  }
}

}  // namespace
}  // namespace latecomer::testing
