#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "sim/base/error.hpp"
#include "sim/base/quantity.hpp"
#include "sim/metrics/order.hpp"
#include "sim/metrics/tally.hpp"
#include "sim/random/stream.hpp"

namespace latecomer {
namespace {

TEST(Quantity, ReadsWhatPeopleType) {
  for (const char* typed :
       {"90s", "90 s", "90S", "1m30s", "1m 30s", "1.5min", "90000ms", "90_000 MS", " 9e1 seconds "}) {
    EXPECT_EQ(parse_quantity(typed, Unit::duration), 90) << typed;
  }
  for (const char* typed : {"50", "50/s", "50 / sec", "3000/min", "5/100ms", "50 msg/s", "50 per second", "50Hz"}) {
    EXPECT_EQ(parse_quantity(typed, Unit::rate), 50) << typed;
  }
  EXPECT_EQ(parse_quantity("1 kB", Unit::bytes), 1000);
  EXPECT_EQ(parse_quantity("1KiB", Unit::bytes), 1024);
  EXPECT_EQ(parse_quantity("5%", Unit::none), 0.05);
}

TEST(Quantity, RefusesWhatIsAmbiguous) {
  for (const char* typed : {"10", "", "ms", "1,5s", "1m30", "10 parsecs", "nans", "infs", "1s-1s"}) {
    EXPECT_THROW(parse_quantity(typed, Unit::duration), InputError) << typed;
  }
  EXPECT_THROW(parse_quantity(10, Unit::duration), InputError);
  EXPECT_THROW(parse_quantity("1,000/s", Unit::rate), InputError);
  EXPECT_THROW(parse_quantity("5/0s", Unit::rate), InputError);
  EXPECT_THROW(parse_quantity(undefined, Unit::none), InputError);
}

TEST(Quantity, SurvivesBeingWritten) {
  Stream random(1);
  for (int index = 0; index < 2000; ++index) {
    const double value = std::exp(30 * random.uniform() - 20);
    for (const Unit unit : {Unit::none, Unit::duration, Unit::rate, Unit::bytes}) {
      ASSERT_EQ(parse_quantity(to_quantity(value, unit), unit), value);
    }
  }
}

TEST(Table, KeepsUsersTextAsText) {
  Table table;
  table.add_row();
  table.set("name", "=SUM(A1),\"x\"");
  table.set("value", -1.5);
  table.add_row();
  table.set("late", 3e6);
  EXPECT_EQ(to_csv(table), "name,value,late\n\"'=SUM(A1),\"\"x\"\"\",-1.5,\n,,3000000\n");
}

TEST(Histogram, QuantilesAreWithinHalfAPercent) {
  Stream random(1);
  Histogram histogram;
  std::vector<std::int64_t> values;
  for (int index = 0; index < 10'000; ++index) {
    values.push_back(static_cast<std::int64_t>(std::exp(43 * random.uniform())) - 1);
    histogram.add(values.back());
  }
  std::sort(values.begin(), values.end());
  for (std::size_t rank = 1; rank <= values.size(); rank += 99) {
    const auto exact = static_cast<double>(values[rank - 1]);
    ASSERT_NEAR(histogram.quantile(static_cast<double>(rank) / 10'000), exact, exact < 256 ? 0 : exact * 0.005);
  }
  EXPECT_TRUE(std::isnan(Histogram().quantile(0.5)));
}

TEST(Tally, MarksASwapWithThreeOsAndADuplicateWithAShift) {
  Tally tally;
  tally.keep_history();
  for (const int counter : {1, 2, 4, 3, 5, 6, 6, 7, 8}) tally.add(counter);
  EXPECT_EQ(tally.history(), "..OOO.OII");
}

TEST(OrderMetrics, SeparatesKeysAndSources) {
  OrderMetrics order;
  for (const Arrival arrival : {Arrival{0, 0, 0, 0}, {3, 30, 1, 0}, {1, 10, 0, 1}, {2, 20, 1, 1}, {3, 30, 0, 0}})
    order.add(arrival);
  EXPECT_EQ(order.reordered(), 2);
  EXPECT_EQ(order.key_reordered(), 1);
  EXPECT_EQ(order.source_reordered(), 0);
  EXPECT_EQ(order.watermark().quantile(1), 20);
  EXPECT_EQ(order.lateness().quantile(0.8), 1);
}

TEST(KeyMap, KeepsEveryValueAsItTurnsFromSparseToDense) {
  for (const Id num_keys : {3U, 20'000U, 4'000'000'000U}) {
    Stream random(num_keys);
    KeyMap<int> counts(7);
    std::map<Id, int> expected;
    for (int step = 0; step < 5000; ++step) {
      const Id key = random.below(random.below(2) == 0 ? num_keys : std::min(num_keys, 100U));
      ASSERT_EQ(counts[key]++, expected.try_emplace(key, 7).first->second++);
    }
    std::map<Id, int> seen;
    counts.for_each([&](Id key, int count) {
      if (count != 7) seen.emplace(key, count);
    });
    EXPECT_EQ(seen, expected);
  }
}

}  // namespace
}  // namespace latecomer
