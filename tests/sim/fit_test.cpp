#include <gtest/gtest.h>

#include <cmath>

#include "sim/base/error.hpp"
#include "sim/base/portable_math.hpp"
#include "sim/fit/smoother.hpp"
#include "sim/random/stream.hpp"
#include "sim/study/estimate.hpp"

namespace latecomer {
namespace {

/// Adds normal noise to a function of the parameters.
EvaluateSets noisy(const std::function<Numbers(const Numbers&)>& function, double noise, std::uint64_t seed = 0) {
  return [=](const std::vector<Numbers>& sets, std::uint64_t first_draw, int /*coarseness*/) {
    std::vector<Numbers> results;
    for (const Numbers& set : sets) {
      Stream draws = Stream(seed).branch(first_draw++);
      results.push_back(function(set));
      for (double& value : results.back()) value += noise * portable::normal_quantile(draws.uniform());
    }
    return results;
  };
}

Estimate spread_of(const std::vector<Numbers>& sample, std::size_t parameter) {
  Numbers values;
  for (const Numbers& set : sample) values.push_back(set[parameter]);
  return estimate(values);
}

Numbers four_times(const Numbers& set) { return {set[0], set[0], set[0], set[0]}; }

TEST(Fit, GivesTheTextbookPosteriorOfAMean) {
  const Posterior fit = fit_ensemble({{"mean", 0, 100}, {"idle", 1, 10}}, {{39}, {41}, {40.5}, {39.5}},
                                     noisy(four_times, 1), {1000, 8}, 1);
  EXPECT_NEAR(spread_of(fit.sample, 0).mean, 40, 0.1);
  EXPECT_NEAR(spread_of(fit.sample, 0).deviation, 1 / std::sqrt(4), 0.05);
  EXPECT_LT(fit.remaining_spread[0], 0.1);
  EXPECT_NEAR(fit.remaining_spread[1], 1, 0.05);
  EXPECT_EQ(fit.discrepancy, 0);
}

TEST(Fit, WidensWhenTargetsDisagree) {
  const Posterior fit = fit_ensemble({{"mean", 0, 100}}, {{37}, {43}, {38}, {42}}, noisy(four_times, 0.1), {}, 1);
  EXPECT_GT(fit.discrepancy, 1);
  EXPECT_GT(spread_of(fit.sample, 0).deviation, 0.5);
}

TEST(Fit, SetsAsideATargetThatNoParameterMoves) {
  const auto function = [](const Numbers& set) { return Numbers{set[0], 0}; };
  const Posterior fit = fit_ensemble({{"mean", 0, 100}}, {{40}, {50}}, noisy(function, 0.5), {}, 1);
  EXPECT_NEAR(spread_of(fit.sample, 0).deviation, 0.5, 0.15);
}

TEST(Fit, LeavesOutEachGroup) {
  const auto twice = [](const Numbers& set) { return Numbers{set[0], set[0]}; };
  const Posterior fit = fit_ensemble({{"mean", 0, 100}}, {{49, 0, 1, 0}, {51, 0, 1, 1}}, noisy(twice, 1), {}, 1);
  EXPECT_NEAR(spread_of(fit.without_group[0], 0).mean, 51, 0.4);
  EXPECT_NEAR(spread_of(fit.without_group[1], 0).mean, 49, 0.4);
}

TEST(Fit, IntervalsCoverTheTruthOfACurvedModel) {
  const auto decay = [](const Numbers& set) {
    Numbers values;
    for (const double time : {0.0, 0.5, 1.0, 2.0, 4.0, 8.0})
      values.push_back(set[0] * std::exp(-set[1] * time) + set[2]);
    return values;
  };
  const Numbers truth{5, 0.7, 2};
  int num_covered = 0;
  for (std::uint64_t seed = 0; seed < 100; ++seed) {
    const Numbers observed = noisy(decay, 0.1, 1000 + seed)({truth}, 0, 1)[0];
    std::vector<FitTarget> targets;
    for (const double value : observed) targets.push_back({value});
    const Posterior fit =
        fit_ensemble({{"a", 1, 20}, {"k", 0.1, 3}, {"c", 0.3, 10}}, targets, noisy(decay, 0.1, seed), {}, seed);
    for (std::size_t index = 0; index < truth.size(); ++index) {
      const Estimate spread = spread_of(fit.sample, index);
      num_covered += spread.band_low <= truth[index] && truth[index] <= spread.band_high ? 1 : 0;
    }
  }
  EXPECT_GE(num_covered, 3 * 82);
  EXPECT_LE(num_covered, 3 * 97);
}

TEST(Fit, SurvivesFailedMembersAndRefusesWhenAllFail) {
  const auto fails_high = [](const Numbers& set) { return Numbers{set[0] > 60 ? undefined : set[0]}; };
  EXPECT_NEAR(fit_ensemble({{"mean", 0, 100}}, {{40}}, noisy(fails_high, 1), {}, 1).centre[0], 40, 0.5);
  EXPECT_THROW(fit_ensemble({{"mean", 70, 100}}, {{40}}, noisy(fails_high, 1), {}, 1), InputError);
}

}  // namespace
}  // namespace latecomer
