#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string>
#include <utility>

#include "sim/base/table.hpp"

namespace latecomer {

/// The 2020 experiment's count of deliveries, duplicates included. Counters start at 1. A delivery is out of order
/// (`O`) if its counter does not follow the last one; else out of index (`I`) if it differs from the number of
/// deliveries so far; else in place (`.`). The steps are separate so that a racy observer can interleave them.
class Tally {
 public:
  void keep_history() { keeps_history_ = true; }

  /// All the steps, undisturbed.
  void add(std::int64_t counter) {
    max_ = std::max(max_, counter);
    count_lateness(max_ - counter);
    const std::int64_t total = increment_total();
    mark(counter, swap_last(counter), total);
  }

  std::int64_t swap_max(std::int64_t counter) { return std::exchange(max_, counter); }
  void count_lateness(std::int64_t lateness) { ++late_[static_cast<std::size_t>(std::min<std::int64_t>(lateness, 3))]; }
  std::int64_t increment_total() { return ++total_; }
  std::int64_t swap_last(std::int64_t counter) { return std::exchange(last_, counter); }
  void mark(std::int64_t counter, std::int64_t last, std::int64_t total) {
    const auto out_of_order = static_cast<std::int64_t>(counter - 1 != last);
    const auto out_of_index = static_cast<std::int64_t>(counter != total) & ~out_of_order;
    out_of_order_ += out_of_order;
    out_of_index_ += out_of_index;
    if (keeps_history_) history_ += ".OI"[out_of_order + 2 * out_of_index];
  }

  const std::string& history() const { return history_; }

  void report(Row& row) const {
    row.add("out_of_order_pct", percent(out_of_order_, total_));
    row.add("out_of_index_pct", percent(out_of_index_, total_));
    row.add("late_1_pct", percent(late_[1], total_));
    row.add("late_2_pct", percent(late_[2], total_));
    row.add("late_3plus_pct", percent(late_[3], total_));
  }

 private:
  std::int64_t max_ = 0;
  std::int64_t last_ = 0;
  std::int64_t total_ = 0;
  std::int64_t out_of_order_ = 0;
  std::int64_t out_of_index_ = 0;
  std::array<std::int64_t, 4> late_{};
  bool keeps_history_ = false;
  std::string history_;
};

}  // namespace latecomer
