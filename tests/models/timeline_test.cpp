#include <gtest/gtest.h>

#include <cmath>

#include "tests/support/scenarios.hpp"

namespace latecomer::testing {
namespace {

TEST(Timeline, FollowsAnOutage) {
  const Table timeline = result_of(scenario_of(R"(
duration = "1000s"
publisher.rate = "100/s"
consumer.instances = 2
subscription.window = { initial = 7, max = 7 }
fault = { kind = "outage", at = "100.005s", duration = "600s" }
)"),
                                   {"timeline"})
                             .details.at("timeline");
  for (std::size_t row = 0; row < timeline.num_rows(); ++row) {
    const double time = timeline.number("time_s", row);
    const bool is_out = time > 100.005 && time < 700.005;
    EXPECT_EQ(timeline.number("instances", row), is_out ? 0 : 2);
    EXPECT_NEAR(timeline.number("backlog", row), is_out ? (time - 100) * 100 : 0, 1e-6);
    EXPECT_NEAR(timeline.number("oldest_unacked_s", row), is_out ? time - 100.01 : 0, 1e-6);
    EXPECT_NEAR(timeline.number("published_per_s", row), 100, 0.5);
    EXPECT_EQ(timeline.number("window", row), 7);
  }
  EXPECT_EQ(timeline.number("time_s", timeline.num_rows() - 1), 1000);
}

TEST(Timeline, TheOldestOfALargeBacklogIsRightToAThousandth) {
  const Table timeline =
      result_of(scenario_of("duration = '1000s'\npublisher.rate = '100/s'\nconsumer.service_time = '20ms'"),
                {"timeline"})
          .details.at("timeline");
  for (std::size_t row = 0; row + 1 < timeline.num_rows(); ++row) {
    // Half as many leave as come.
    const double age = timeline.number("time_s", row) / 2;
    EXPECT_NEAR(timeline.number("oldest_unacked_s", row), age, age / 1000 + 0.02);
  }
}

TEST(Timeline, ItsRatesAddUpToTheFigures) {
  const RunResult result = result_of(Scenario::load("cloud-run-spike", {{"fault.at", "100s"}}), {"timeline"});
  const Table& timeline = result.details.at("timeline");
  for (const std::string figure : {"published", "acked", "duplicates", "rejected"}) {
    double total = 0;
    for (std::size_t row = 0; row < timeline.num_rows(); ++row) {
      const double step = timeline.number("time_s", row) - (row == 0 ? 0 : timeline.number("time_s", row - 1));
      total += timeline.number(figure + "_per_s", row) * step;
    }
    EXPECT_GT(total, 0) << figure;
    EXPECT_NEAR(total, result.rows[0].figures[figure], 1e-6) << figure;
  }
}

TEST(Timeline, HasABoundedNumberOfRowsForAnyLengthOfRun) {
  for (const auto& [duration, rate] : {std::pair{"2s", "10000/s"}, {"1h", "5/s"}, {"3000d", "5/d"}}) {
    const RunResult result =
        result_of(scenario_of("", {{"duration", duration}, {"publisher.rate", rate}}), {"timeline"});
    EXPECT_GE(result.details.at("timeline").num_rows(), 250) << duration;
    EXPECT_LE(result.details.at("timeline").num_rows(), 500) << duration;
  }
}

}  // namespace
}  // namespace latecomer::testing
