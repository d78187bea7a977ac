#include "sim/metrics/rfc5236.hpp"

#include <algorithm>
#include <cstdlib>

#include "sim/base/time.hpp"

namespace latecomer {
namespace {

struct Totals {
  std::int64_t count = 0, negative = 0, positive = 0;
  double mean_magnitude = undefined, max_magnitude = undefined;
};

Totals totals_of(const Frequencies& frequencies) {
  Totals totals;
  if (frequencies.empty()) return totals;
  double sum = 0;
  for (const auto& [value, count] : frequencies) {
    totals.count += count;
    totals.negative += value < 0 ? count : 0;
    totals.positive += value > 0 ? count : 0;
    sum += static_cast<double>(std::abs(value)) * static_cast<double>(count);
  }
  totals.mean_magnitude = sum / static_cast<double>(totals.count);
  totals.max_magnitude = static_cast<double>(std::max(-frequencies.begin()->first, frequencies.rbegin()->first));
  return totals;
}

}  // namespace

void ReorderDensity::add(std::int64_t sequence) {
  ++num_arrivals_;
  if (sequence < next_index_) return;
  window_.push_back(sequence);
  unassigned_.insert(unassigned_.end(), sequence);
  if (std::ssize(window_) > threshold_) count_oldest();
}

void ReorderDensity::close_below(std::int64_t floor) {
  while (!window_.empty() && *unassigned_.begin() < floor) count_oldest();
}

void ReorderDensity::count_oldest() {
  // Numbers that are not in sight by now are lost, so the index passes over them.
  next_index_ = *unassigned_.begin();
  const std::int64_t sequence = window_.front();
  window_.pop_front();
  const std::int64_t displacement = next_index_ - sequence;
  if (std::abs(displacement) > threshold_) {
    unassigned_.erase(sequence);
    return;
  }
  ++frequencies_[displacement];
  if (on_counted) on_counted(sequence, next_index_);
  unassigned_.erase(unassigned_.begin());
  ++next_index_;
}

void ReorderDensity::report(Row& row) const {
  const Totals totals = totals_of(frequencies_);
  row.add("displaced_early_pct", percent(totals.negative, totals.count));
  row.add("displaced_late_pct", percent(totals.positive, totals.count));
  row.add("displacement_mean", totals.mean_magnitude);
  row.add("displacement_max", totals.max_magnitude);
  row.add("displacement_discarded", num_arrivals_ - totals.count);
}

std::int64_t BufferDensity::add(std::int64_t sequence) {
  if (sequence < expected_) {
    ++num_given_up_;
    return -1;
  }
  buffer_.push(sequence);
  if (std::ssize(buffer_) > threshold_) expected_ = buffer_.top();
  for (; !buffer_.empty() && buffer_.top() == expected_; ++expected_) buffer_.pop();
  ++frequencies_[std::ssize(buffer_)];
  return std::ssize(buffer_);
}

void BufferDensity::report(Row& row) const {
  const Totals totals = totals_of(frequencies_);
  row.add("occupancy_mean", totals.mean_magnitude);
  row.add("occupancy_max", totals.max_magnitude);
  row.add("occupancy_discarded", num_given_up_);
}

}  // namespace latecomer
