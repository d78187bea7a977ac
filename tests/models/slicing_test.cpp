#include "models/slicing.hpp"

#include <gtest/gtest.h>

#include <cmath>

#include "sim/base/text.hpp"
#include "tests/support/random_scenario.hpp"
#include "tests/support/scenarios.hpp"

namespace latecomer::testing {
namespace {

RunResult in_slices_of(Id size, const Scenario& scenario, const std::vector<std::string>& details = {}) {
  return simulate(scenario, {.seed = scenario.seed(), .details = details, .slice_size = size});
}

void expect_same_rows(const RunResult& sliced, const RunResult& whole, const std::vector<std::string>& except = {}) {
  ASSERT_EQ(sliced.rows.size(), whole.rows.size());
  for (std::size_t index = 0; index < whole.rows.size(); ++index) {
    const Row& row = sliced.rows[index].figures;
    EXPECT_EQ(sliced.rows[index].consumer, whole.rows[index].consumer);
    EXPECT_EQ(row.cells().size(), whole.rows[index].figures.cells().size());
    for (const Row::Cell& cell : whole.rows[index].figures.cells()) {
      if (contains(except, cell.name) || (std::isnan(cell.value) && std::isnan(row[cell.name]))) continue;
      EXPECT_NEAR(row[cell.name], cell.value, 1e-9 * std::abs(cell.value)) << cell.name << " of row " << index;
    }
  }
}

const char* const fan_out = R"(
extends = "pubsub-push"
duration = "20s"
publisher = [{ name = "shop", topic = "orders", rate = 20, size = "400kB" }, { name = "logger", topic = "unread" }]
topic = [{ name = "orders", latency_per_subscription = "1ms" }, { name = "next" }, { name = "unread" }, { name = "dead" }]
subscription = [
  { name = "many", topic = "orders", count = 9, dead_letter = { topic = "dead", max_attempts = 5 } },
  { name = "stage", topic = "orders" },
  { name = "last", topic = "next" },
]
consumer = [
  { name = "reader", subscription = "many", poison_share = 0.01 },
  { name = "relay", subscription = "stage", publish_to = "next" },
  { name = "sink", subscription = "last" },
]
)";

TEST(Slices, GiveTheFiguresBillAndQuotasOfTheWhole) {
  const Scenario scenario = scenario_of(fan_out);
  const RunResult whole = in_slices_of(no_id, scenario, {"trace"});
  const RunResult sliced = in_slices_of(1, scenario, {"trace"});
  EXPECT_GT(sliced.num_events, whole.num_events);
  expect_same_rows(sliced, whole);
  EXPECT_EQ(sliced.details.at("trace").num_rows(), whole.details.at("trace").num_rows());
  ASSERT_TRUE(mentions(caveats_of(whole), "Push delivery reaches"));
  for (const Caveat& caveat : whole.caveats) {
    if (caveat.topic.starts_with("quota")) {
      EXPECT_TRUE(mentions(caveats_of(sliced), caveat.text)) << caveat.text;
    }
  }
}

TEST(Slices, DoNotRepeatABusyTopicForTheSubscriptionsOfAQuietOne) {
  const Scenario scenario = scenario_of(R"(
    duration = "10s"
    publisher = [{ name = "much", topic = "busy", rate = 1000 }, { name = "little", topic = "quiet", rate = 1 }]
    topic = [{ name = "busy" }, { name = "quiet" }]
    subscription = [{ name = "one", topic = "busy" }, { name = "many", topic = "quiet", count = 1000 }]
    consumer = [{ name = "a", subscription = "one" }, { name = "b", subscription = "many" }]
  )");
  EXPECT_LT(result_of(scenario).num_events, in_slices_of(no_id, scenario).num_events * 5 / 4);
}

TEST(Slices, LeaveTheMessagesOfRandomScenariosAsTheyWere) {
  // Instances are counted until the last subscription of the slice is done.
  const std::vector<std::string> by_end = {"instances_mean", "instances_max"};
  int num_sliced = 0;
  for (std::uint64_t seed = 0; seed < 150; ++seed) {
    Scenario scenario = random_scenario(seed);
    scenario = scenario.with({{scenario.sections(Kind::subscription)[0].path("count"), 6}});
    try {
      const RunResult whole = in_slices_of(no_id, scenario);
      if (mentions(caveats_of(whole), "cut short")) continue;
      const RunResult sliced = in_slices_of(1, scenario);
      num_sliced += sliced.num_events != whole.num_events ? 1 : 0;
      expect_same_rows(sliced, whole, by_end);
    } catch (const std::exception& error) {
      EXPECT_TRUE(mentions(error.what(), "no simulated time")) << error.what();
    }
    ASSERT_FALSE(HasFailure()) << "scenario " << seed << ":\n" << scenario.to_toml();
  }
  EXPECT_GT(num_sliced, 40);
}

}  // namespace
}  // namespace latecomer::testing
