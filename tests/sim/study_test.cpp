#include <gtest/gtest.h>

#include <cmath>
#include <set>

#include "sim/base/error.hpp"
#include "sim/study/designs.hpp"
#include "sim/study/search.hpp"

namespace latecomer {
namespace {

using Response = std::function<std::vector<double>(const std::vector<double>&)>;

/// From 1 to about 1,100, in steps of 0.25%.
Ladder fine_ladder(std::size_t start, bool is_open) {
  Ladder ladder{{}, start, true, is_open};
  for (int rung = 0; rung <= 2800; ++rung) ladder.positions.push_back(rung * 0.0025);
  return ladder;
}

double value_at(std::size_t rung) { return std::exp(static_cast<double>(rung) * 0.0025); }

/// Each replication scales the response by its own factor, the same for every candidate.
Search search_of(std::vector<Ladder> ladders, std::string_view targets, const Response& response, double noise = 0,
                 std::uint64_t seed = 1) {
  Search search{std::move(ladders), parse_targets(targets), 20, {}};
  search.measure = [=](const std::vector<Candidate>& candidates, int replications) {
    std::vector<std::vector<Estimate>> all;
    for (const Candidate& candidate : candidates) {
      std::vector<double> point;
      for (const std::size_t rung : candidate) point.push_back(value_at(rung));
      all.emplace_back();
      for (const double mean : response(point)) {
        Stream stream = Stream(seed).branch("noise");
        std::vector<double> values(static_cast<std::size_t>(replications));
        for (double& value : values) value = mean * (1 + noise * (stream.uniform() - 0.5));
        all.back().push_back(estimate(values));
      }
    }
    return all;
  };
  return search;
}

std::vector<double> itself(const std::vector<double>& point) { return {point[0], point[0]}; }

TEST(Targets, ReadUnitsAndSeveralAtOnce) {
  const std::vector<Target> targets =
      parse_targets("latency_p99_ms < 1.5s and reordered_pct≤1%, throughput >= 600/min");
  ASSERT_EQ(targets.size(), 3U);
  EXPECT_EQ(targets[0].written(), "latency_p99_ms < 1500");
  EXPECT_EQ(targets[1].written(), "reordered_pct <= 1");
  EXPECT_EQ(targets[2].written(), "throughput >= 10");
  EXPECT_FALSE(targets[0].holds(1500));
  EXPECT_TRUE(targets[1].holds(1));
  EXPECT_EQ(parse_targets("duplicates == 0")[0].written(), "duplicates <= 0");
}

TEST(Targets, RefuseWhatIsAmbiguous) {
  for (const char* typed :
       {"", "reordered_pct", "<= 1", "reordered_pct <= 1,5", "duplicates <= 1%", "lost = 3", "lost => 1", "lost != 0",
        "1 < lost < 2", "lost <= nan", "lost <= unlimited", "lost < 1s"}) {
    EXPECT_THROW(parse_targets(typed), InputError) << typed;
  }
}

TEST(Designs, PutOnePointInEachSlice) {
  for (const auto make : {sobol_design, latin_hypercube}) {
    const Design design = make(5, 64, Stream(7));
    for (std::size_t dimension = 0; dimension < 5; ++dimension) {
      std::set<int> slices;
      for (const std::vector<double>& point : design) slices.insert(static_cast<int>(point[dimension] * 64));
      EXPECT_EQ(slices.size(), 64U);
    }
    EXPECT_NE(design, make(5, 64, Stream(8)));
  }
}

TEST(Boundary, IsFoundFromEitherSideWithOrWithoutARange) {
  for (const std::size_t start : {0, 700, 2800}) {
    for (const bool is_open : {false, true}) {
      const Finding highest = find_boundary(search_of({fine_ladder(start, is_open)}, "y <= 40", itself));
      EXPECT_TRUE(highest.is_highest);
      EXPECT_NEAR(value_at(highest.answer[0]), 39.85, 0.15);
      const Finding lowest = find_boundary(search_of({fine_ladder(start, is_open)}, "y >= 40", itself));
      EXPECT_FALSE(lowest.is_highest);
      EXPECT_NEAR(value_at(lowest.answer[0]), 40.15, 0.15);
      EXPECT_TRUE(lowest.turning_targets.empty() && lowest.also_changes_at.empty());
    }
  }
}

TEST(Boundary, HasAnIntervalThatHoldsTheTruthNineteenTimesInTwenty) {
  int num_covered = 0;
  for (std::uint64_t seed = 0; seed < 300; ++seed) {
    const Finding found = find_boundary(search_of({fine_ladder(900, true)}, "y <= 40", itself, 0.8, seed));
    ASSERT_TRUE(found.safe_rung && found.hopeful_rung);
    num_covered += value_at(*found.safe_rung) <= 40 && 40 <= value_at(*found.hopeful_rung) ? 1 : 0;
  }
  EXPECT_NEAR(num_covered, 285, 12);  // Three standard deviations.
}

TEST(Boundary, SaysWhenNothingOrEverythingMeets) {
  EXPECT_EQ(find_boundary(search_of({fine_ladder(900, true)}, "y < 0.5", itself)).status, Finding::Status::never_met);
  const Finding always = find_boundary(search_of({fine_ladder(900, false)}, "y < 5000", itself));
  EXPECT_EQ(always.status, Finding::Status::always_met);
  EXPECT_EQ(always.answer[0], 2800U);
}

TEST(Boundary, NoticesAResponseThatTurns) {
  const auto valley = [](const std::vector<double>& point) { return std::vector{point[0] + 900 / point[0]}; };
  const Finding found = find_boundary(search_of({fine_ladder(2800, false)}, "y <= 100", valley, 0.1));
  EXPECT_NEAR(value_at(found.answer[0]), 90, 3);
  EXPECT_EQ(found.turning_targets.size(), 1U);
  EXPECT_FALSE(found.also_changes_at.empty());
}

TEST(Boundary, FindsANarrowWindowBetweenTwoTargets) {
  const Finding found = find_boundary(search_of({fine_ladder(0, false)}, "y >= 50 and y <= 55", itself));
  EXPECT_NEAR(value_at(found.answer[0]), 50.2, 0.2);
}

TEST(Boundary, LooksRightUpToWhereRunsFail) {
  const auto fragile = [](const std::vector<double>& point) {
    return std::vector{point[0] > 60 ? undefined : point[0]};
  };
  EXPECT_NEAR(value_at(find_boundary(search_of({fine_ladder(0, true)}, "y >= 55", fragile)).answer[0]), 55.2, 0.2);
}

TEST(Best, FollowsACurvedConstraintToItsCheapestPoint) {
  // Minimising 4a + b with ab >= 900 gives a = 15, b = 60 and a cost of 120.
  const auto response = [](const std::vector<double>& at) { return std::vector{at[0] * at[1], 4 * at[0] + at[1]}; };
  for (const bool is_open : {false, true}) {
    const Finding found =
        find_best(search_of({fine_ladder(0, is_open), fine_ladder(0, is_open)}, "y >= 900", response));
    EXPECT_EQ(found.status, Finding::Status::found);
    EXPECT_NEAR(found.trial.figures.back().mean, 121, 1);
  }
}

TEST(Estimates, OfAPairCancelSharedNoise) {
  const Estimate difference = paired_difference({1, 10, 100, undefined}, {3, 12, 102, 5});
  EXPECT_EQ(difference.count, 3U);
  EXPECT_EQ(difference.mean, 2);
  EXPECT_EQ(difference.margin(), 0);
}

}  // namespace
}  // namespace latecomer
