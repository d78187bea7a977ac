#include "sim/metrics/rfc.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <filesystem>
#include <random>

#include "sim/base/files.hpp"
#include "sim/base/text.hpp"

namespace latecomer {
namespace {

using Numbers = std::vector<std::int64_t>;
using Results = std::map<std::string, Numbers>;
constexpr std::int64_t null = -never;

/// Lists as they are, and tables as key, value, key, value by rising key.
Numbers flattened(const Node& node) {
  if (node.items.empty() && !node.is(Node::Type::list))
    return {node.is_number() ? std::llround(node.real * 1000) : null};
  Numbers numbers;
  std::vector<Node> items = node.items;
  const bool is_table = node.is(Node::Type::table);
  if (is_table)
    std::sort(items.begin(), items.end(), [](auto& a, auto& b) { return std::stoi(a.key) < std::stoi(b.key); });
  for (const Node& item : items) {
    if (is_table) numbers.push_back(std::stoi(item.key) * 1000);
    for (const std::int64_t number : flattened(item)) numbers.push_back(number);
  }
  return numbers;
}

/// Follows an example through the accumulators, and keeps what they say under the names of the examples' file.
class Walk {
 public:
  explicit Walk(const Node& example) : example_(example) {
    for (const Node& item : example["arrivals"].items) arrivals_.push_back(item.integer);
    walk_4737();
    walk_displacements();
    walk_buffer();
  }

  Numbers result(const std::string& name, const Node& expected) {
    if (!name.ends_with("_by_seq")) return results_[name];
    Numbers pairs = flattened(expected);
    for (std::size_t index = 0; index < pairs.size(); index += 2)
      pairs[index + 1] = results_[name.substr(0, name.size() - 7)].at(place_of(pairs[index] / 1000));
    return pairs;
  }

 private:
  template <class Number>
  void add(const std::string& name, Number value) {
    const auto real = static_cast<double>(value);
    results_[name].push_back(real == static_cast<double>(null) ? null : std::llround(real * 1000));
  }
  std::size_t place_of(std::int64_t number) const {
    return static_cast<std::size_t>(std::find(arrivals_.begin(), arrivals_.end(), number) - arrivals_.begin());
  }
  std::int64_t threshold(const char* name) const { return example_[name].is_number() ? example_[name].integer : never; }
  void add_density(const std::string& counts, const std::string& shares, const Frequencies& frequencies) {
    double total = 0;
    for (const auto& [value, count] : frequencies) total += static_cast<double>(count);
    for (const auto& [value, count] : frequencies) {
      for (const std::string& name : {counts, shares}) add(name, value);
      add(counts, count);
      add(shares, static_cast<double>(count) / total);
    }
  }

  void walk_4737() {
    Rfc4737 metrics;
    std::set<std::size_t> discontinuities;
    std::map<std::int64_t, int> extents;
    for (std::size_t place = 0; place < arrivals_.size(); ++place) {
      if (place_of(arrivals_[place]) != place) continue;
      const std::vector<Node>& times = example_["dst_time_ms"].items;
      const std::int64_t run = metrics.free_runs().current;
      const auto verdict = metrics.add(arrivals_[place] - 1, times.empty() ? 0 : times[place].integer, 100);
      const bool is_late = verdict.extent > 0;
      add("next_exp", verdict.next_expected + 1);
      add("extent", is_late ? verdict.extent : null);
      add("late_time_ms", is_late ? verdict.late_time : null);
      add("byte_offset", is_late ? verdict.byte_offset : null);
      add("n_max", verdict.n_reordering);
      add("run_counter", metrics.free_runs().current);
      if (!is_late) continue;
      add("reordered_seqs", arrivals_[place]);
      add("closed_runs", run);
      discontinuities.insert(place - static_cast<std::size_t>(verdict.extent));
      ++extents[verdict.extent];
    }
    const auto sum_of_gaps = [&] {
      std::int64_t sum = 0;
      for (const Histogram::Bin& bin : metrics.gaps().histogram().bins()) sum += std::llround(bin.value) * bin.count;
      return sum;
    };
    results_["gap"].resize(arrivals_.size());
    for (const std::size_t place : discontinuities) {
      add("discontinuity_indexes", place + 1);
      add("discontinuity_seqs", arrivals_[place]);
      const std::int64_t before = sum_of_gaps();
      metrics.close_below(arrivals_[place] - 1);
      results_["gap"][place] = 1000 * (sum_of_gaps() - before);
    }
    for (int extent = 1; extent <= 7; ++extent) {
      for (const int number : {extent, extents[extent]}) add("extent_histogram", number);
    }
    const Rfc4737::FreeRuns& runs = metrics.free_runs();
    for (const char* name : {"p", "received_count"}) add(name, runs.packets);
    for (const char* name : {"x", "reordered_count"}) add(name, runs.closed);
    add("a", runs.in_order);
    add("q", runs.sum_of_squares);
    std::sort(results_["reordered_seqs"].begin(), results_["reordered_seqs"].end());
    if (runs.closed == 0) return;
    Row row;
    metrics.report(row, true, true);
    add("mean_run", row["free_run_mean"]);
    add("run_variation", std::round(row["free_run_variation"] * 100) / 100);
    add("q_over_a", std::round(row["free_run_variation"] * row["free_run_mean"] * 100) / 100);
  }

  void walk_displacements() {
    ReorderDensity density(threshold("DT"));
    std::map<std::int64_t, std::pair<std::int64_t, std::int64_t>> counted;
    density.on_counted = [&](std::int64_t sequence, std::int64_t index) {
      counted[sequence + 1] = {index + 1, density.frequencies().at(index - sequence)};
    };
    for (std::size_t place = 0; place < arrivals_.size(); ++place) {
      if (place_of(arrivals_[place]) == place) density.add(arrivals_[place] - 1);
    }
    density.close_below(never);
    for (std::size_t place = 0; place < arrivals_.size(); ++place) {
      const std::int64_t number = arrivals_[place];
      if (!counted.contains(number)) add("rd_discarded_seqs", number);
      const bool counts = place_of(number) == place && counted.contains(number);
      add("receive_index", counts ? counted[number].first : null);
      add("displacement", counts ? counted[number].first - number : null);
      add("FD_running", counts ? counted[number].second : null);
    }
    for (const auto& [number, outcome] : counted) {
      if (outcome.first == number) continue;
      for (const char* name : {"out_of_order_seqs", "reorder_set"}) add(name, number);
      add("reorder_set", outcome.first - number);
    }
    add_density("FD", "RD", density.frequencies());
  }

  void walk_buffer() {
    BufferDensity density(threshold("BT"));
    for (std::size_t place = 0; place < arrivals_.size(); ++place) {
      const bool is_first = place_of(arrivals_[place]) == place;
      add("expected", is_first ? density.expected() + 1 : null);
      const std::int64_t occupancy = is_first ? density.add(arrivals_[place] - 1) : -1;
      add("occupancy", occupancy < 0 ? null : occupancy);
      add("FB_running", occupancy < 0 ? null : density.frequencies().at(occupancy));
    }
    add_density("FB", "RBD", density.frequencies());
  }

  const Node& example_;
  Numbers arrivals_;
  Results results_;  ///< In thousandths.
};

TEST(Rfc, EveryWorkedExampleHolds) {
  const std::string path = std::filesystem::path(LATECOMER_TEST_DATA) / "rfc-examples.json";
  const Node examples = parse_json(read_file(path, 1 << 20), path);
  ASSERT_EQ(examples.items.size(), 31);
  for (const Node& example : examples.items) {
    Walk walk(example);
    for (const Node& expected : example["expect"].items) {
      // Latency and loss are not these accumulators' work; tests/python/test_logs_rfc.py checks them.
      if (expected.key == "delay_ms" || expected.key == "lost_seqs") continue;
      EXPECT_EQ(walk.result(expected.key, expected), flattened(expected)) << example["id"].text << " " << expected.key;
    }
  }
}

/// Numbers with holes, each delayed at random.
Numbers jittered(std::uint64_t seed) {
  std::mt19937_64 random(seed);
  std::vector<std::pair<std::uint64_t, std::int64_t>> timed;
  for (std::int64_t number = 0; number < 300; ++number) {
    if (random() % 20 != 0)
      timed.emplace_back(static_cast<std::uint64_t>(number) + random() % (1 + seed * seed), number);
  }
  std::sort(timed.begin(), timed.end());
  Numbers numbers;
  for (const auto& [time, number] : timed) numbers.push_back(number);
  return numbers;
}

TEST(Rfc, VerdictsFollowTheDefinitionsWhileOldNumbersAreDropped) {
  for (std::uint64_t seed = 0; seed < 25; ++seed) {
    const Numbers numbers = jittered(seed);
    Rfc4737 metrics;
    for (auto now = numbers.begin(); now != numbers.end(); ++now) {
      metrics.close_below(*std::min_element(now, numbers.end()));
      const auto verdict = metrics.add(*now, 0, *now % 7);
      auto run = now;
      while (run != numbers.begin() && *(run - 1) > *now) --run;
      std::int64_t bytes = 0;
      for (auto earlier = numbers.begin(); earlier != now; ++earlier) bytes += *earlier > *now ? *earlier % 7 : 0;
      ASSERT_EQ(verdict.extent, now - std::find_if(numbers.begin(), now, [&](auto other) { return other > *now; }));
      ASSERT_EQ(verdict.n_reordering, now - run);
      ASSERT_EQ(verdict.byte_offset, bytes);
    }
  }
}

TEST(Rfc, ClosingNumbersEarlyChangesNoDensity) {
  for (std::uint64_t seed = 0; seed < 25; ++seed) {
    const Numbers numbers = jittered(seed);
    const auto densities = [&](bool closes_early) {
      RfcMetrics metrics({{"rfc4737", "rfc5236"}, seed % 2 == 0 ? never : 9, 12});
      for (auto now = numbers.begin(); now != numbers.end(); ++now) {
        if (closes_early) metrics.close_below(*std::min_element(now, numbers.end()));
        metrics.add(*now, now - numbers.begin(), 10);
      }
      metrics.finish();
      Table table;
      metrics.append_densities(table, "");
      return to_csv(table);
    };
    EXPECT_EQ(densities(true), densities(false)) << seed;
  }
}

}  // namespace
}  // namespace latecomer
