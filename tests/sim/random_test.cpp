#include <gtest/gtest.h>

#include <algorithm>
#include <boost/random/exponential_distribution.hpp>
#include <boost/random/gamma_distribution.hpp>
#include <boost/random/lognormal_distribution.hpp>
#include <boost/random/mersenne_twister.hpp>
#include <boost/random/normal_distribution.hpp>
#include <boost/random/uniform_real_distribution.hpp>
#include <boost/random/weibull_distribution.hpp>
#include <cmath>

#include "sim/base/error.hpp"
#include "sim/base/portable_math.hpp"
#include "sim/random/families.hpp"

namespace latecomer {
namespace {

Distribution delay(const char* written) { return parse_distribution(parse_value(written), Unit::duration); }

TEST(Stream, IsSplitMix64) {
  // The published first outputs for seed 1234567.
  Stream stream(1234567);
  EXPECT_EQ(stream.at(2), 9817491932198370423U);
  EXPECT_EQ(stream(), 6457827717110365317U);
  EXPECT_EQ(stream(), 3203168211198807973U);
}

TEST(Stream, BranchesAreUncorrelated) {
  Stream first = Stream(1).branch(0).branch("consumer");
  Stream next = Stream(1).branch(1).branch("consumer");
  double sum = 0;
  const int count = 100'000;
  for (int index = 0; index < count; ++index) sum += 12 * (first.uniform() - 0.5) * (next.uniform() - 0.5);
  EXPECT_NEAR(sum / count, 0, 4 / std::sqrt(count));
}

/// Two samples of 20,000 from one distribution differ by more than 0.0223 once in 10,000 times.
template <class Reference>
void expect_like(const char* written, Reference reference) {
  const std::size_t count = 20'000;
  Sampler sampler(delay(written), Stream(7));
  boost::random::mt19937_64 engine(7);
  std::vector<std::pair<double, int>> steps;
  for (std::size_t index = 0; index < count; ++index) {
    steps.emplace_back(to_milliseconds(sampler.delay()), 1);
    steps.emplace_back(reference(engine), -1);
  }
  std::sort(steps.begin(), steps.end());
  int lead = 0;
  int largest = 0;
  for (const auto& step : steps) largest = std::max(largest, std::abs(lead += step.second));
  EXPECT_LT(largest, 0.0223 * count) << written;
}

TEST(Distribution, SamplesAsBoostRandomDoes) {
  namespace random = boost::random;
  expect_like(R"({dist="exponential", mean="8ms"})", random::exponential_distribution<>(1.0 / 8));
  expect_like(R"({dist="lognormal", median="8ms", sigma=0.6})", random::lognormal_distribution<>(std::log(8), 0.6));
  expect_like(R"({dist="uniform", min="2ms", max="5ms"})", random::uniform_real_distribution<>(2, 5));
  expect_like(R"({dist="normal", mean="20ms", sd="3ms"})", random::normal_distribution<>(20, 3));
  expect_like(R"({dist="gamma", shape=2.5, scale="3ms"})", random::gamma_distribution<>(2.5, 3));
  expect_like(R"({dist="weibull", shape=0.7, scale="3ms"})", random::weibull_distribution<>(0.7, 3));
  expect_like(R"({dist="pareto", shape=1.5, scale="3ms"})",
              [](auto& engine) { return 3 * std::exp(random::exponential_distribution<>(1.5)(engine)); });
}

TEST(Distribution, KeepsTheFarTail) {
  const Distribution pareto = delay(R"({dist="pareto", shape=2, scale="1ms"})");
  // With its lowest bit set, a draw is in the upper tail, at a probability of bits / 2^65.
  for (int bits = 63; bits > 24; --bits) {
    const double fraction = 1.37;
    const auto draw = static_cast<std::uint64_t>(std::ldexp(fraction, bits)) | 1;
    EXPECT_NEAR(pareto.value(draw) / (1e6 / std::sqrt(std::ldexp(fraction, bits - 65))), 1, 2e-4) << bits;
  }
}

TEST(Distribution, MeetsItsPercentiles) {
  const Distribution two = delay(R"({dist="lognormal", p50="8ms", p99="60ms"})");
  EXPECT_NEAR(two.quantile(0.5), 8e6, 10);
  EXPECT_NEAR(two.quantile(0.99), 60e6, 100);
  const Distribution many = delay(R"({dist="percentiles", p50="8ms", p90="9ms", p999="2s"})");
  EXPECT_NEAR(many.quantile(0.9), 9e6, 100);
  EXPECT_NEAR(many.quantile(0.999), 2e9, 1e4);
  EXPECT_NEAR(delay(R"({dist="lognormal", mean="8ms", sigma=1})").mean(), 8e6, 8e3);
}

TEST(Distribution, MixesPartsAndSamples) {
  for (const char* written :
       {R"({dist="mixture", parts=[{weight=3, value="1ms"}, {weight=1, dist="exponential", mean="5ms"}]})",
        R"({dist="samples", values=["1ms", "1ms", "4ms"]})"}) {
    Sampler sampler(delay(written), Stream(1));
    double sum = 0;
    for (int index = 0; index < 100'000; ++index) sum += to_milliseconds(sampler.delay());
    EXPECT_NEAR(sum / 100'000, 2, 0.04) << written;
    EXPECT_NEAR(sampler.distribution().mean(), 2e6, 1e3) << written;
  }
}

TEST(Distribution, RefusesWhatMakesNoSense) {
  for (const char* written : {R"({dist="lognormal", median="8ms"})", R"({dist="lognormal", p50="8ms", p99="1ms"})",
                              R"({dist="uniform", min="2ms", max="1ms"})", R"({dist="pareto", shape=1, mean="1ms"})",
                              R"({dist="exponential", mean=8})", R"({dist="exponential", mean="8ms", sigma=1})",
                              R"({dist="samples", values=[]})", R"({dist="cauchy"})", "-1ms", "unlimited"}) {
    EXPECT_THROW(delay(written), InputError) << written;
  }
}

TEST(Sampler, GivesTheSameValuesAsSingleDraws) {
  const Distribution distribution = delay(R"({dist="exponential", mean="8ms"})");
  Sampler sampler(distribution, Stream(3));
  Stream stream(3);
  for (int index = 0; index < 100'000; ++index) ASSERT_EQ(sampler.delay(), to_time(distribution.value(stream())));
}

TEST(PortableMath, AgreesWithTheStandardLibrary) {
  Stream random(1);
  for (int index = 0; index < 10'000; ++index) {
    const double x = (random.uniform() - 0.5) * 1000;
    ASSERT_NEAR(portable::exp(x) / std::exp(x), 1, 1e-15);
    ASSERT_NEAR(portable::log(std::exp(x)), x, 1e-15 * (1 + std::abs(x)));
  }
}

}  // namespace
}  // namespace latecomer
