#include "sim/metrics/rfc4737.hpp"

#include <iterator>
#include <utility>

namespace latecomer {
namespace {

template <class Entries>
auto first_above(Entries& entries, std::int64_t sequence) {
  return std::partition_point(entries.begin(), entries.end(),
                              [&](const auto& entry) { return entry.sequence <= sequence; });
}

}  // namespace

void BytesAbove::add(std::int64_t sequence, std::int64_t size, std::int64_t floor) {
  runs_.push_back({{sequence, size, size}});
  while (runs_.size() > 1 && runs_[runs_.size() - 2].size() < 2 * runs_.back().size()) {
    std::vector<Entry>& older = runs_[runs_.size() - 2];
    std::vector<Entry>& newer = runs_.back();
    std::vector<Entry> merged;
    merged.reserve(older.size() + newer.size());
    std::merge(first_above(older, floor), older.end(), newer.begin(), newer.end(), std::back_inserter(merged),
               [](const Entry& left, const Entry& right) { return left.sequence < right.sequence; });
    std::int64_t total = 0;
    for (Entry& entry : merged) entry.total = total += entry.size;
    older = std::move(merged);
    runs_.pop_back();
  }
}

std::int64_t BytesAbove::above(std::int64_t sequence) const {
  std::int64_t sum = 0;
  for (const std::vector<Entry>& run : runs_) {
    if (run.back().sequence <= sequence) continue;
    const auto first = first_above(run, sequence);
    sum += run.back().total - first->total + first->size;
  }
  return sum;
}

Rfc4737::Verdict Rfc4737::add(std::int64_t sequence, Time time, std::int64_t size) {
  const Seen seen{sequence, free_runs_.packets++, time, false};
  Verdict verdict{.next_expected = next_expected_};
  while (!minima_.empty() && minima_.back().sequence > sequence) minima_.pop_back();
  verdict.n_reordering = seen.index - 1 - (minima_.empty() ? last_closed_minimum_ : minima_.back().index);
  minima_.push_back(seen);
  n_reorderings_.add(verdict.n_reordering);

  if (sequence >= next_expected_) {
    if (sequence > next_expected_) {
      jumps_.add(sequence - next_expected_);
      jumpers_.push_back(seen);
    }
    next_expected_ = sequence + 1;
    ++free_runs_.in_order;
    ++free_runs_.current;
  } else {
    Seen& overtaker = *first_above(jumpers_, sequence);
    overtaker.is_pointed_at = true;
    extents_.add(verdict.extent = seen.index - overtaker.index);
    late_times_.add(verdict.late_time = time - overtaker.time);
    byte_offsets_.add(verdict.byte_offset = bytes_.above(sequence));
    const std::int64_t length = std::exchange(free_runs_.current, 0);
    run_lengths_.add(length);
    free_runs_.sum_of_squares += static_cast<double>(length) * static_cast<double>(length);
    ++free_runs_.closed;
  }
  if (size > 0 && !jumpers_.empty()) bytes_.add(sequence, size, floor_);
  return verdict;
}

void Rfc4737::close_below(std::int64_t floor) {
  floor_ = floor;
  for (; !minima_.empty() && minima_.front().sequence < floor; minima_.pop_front())
    last_closed_minimum_ = minima_.front().index;
  for (; !jumpers_.empty() && jumpers_.front().sequence <= floor; jumpers_.pop_front()) {
    const Seen& jumper = jumpers_.front();
    if (!jumper.is_pointed_at) continue;
    if (num_discontinuities_++ > 0) {
      gaps_.add(jumper.index - last_discontinuity_.index);
      gap_times_.add(jumper.time - last_discontinuity_.time);
    }
    last_discontinuity_ = jumper;
  }
  if (jumpers_.empty()) bytes_.clear();
}

void Rfc4737::report(Row& row, bool has_times, bool has_sizes) const {
  const double nanoseconds_per_ms = has_times ? 1e6 : undefined;
  row.add("extent_mean", extents_.mean());
  row.add("extent_max", extents_.max());
  row.add("late_time_mean_ms", late_times_.mean() / nanoseconds_per_ms);
  row.add("late_time_max_ms", late_times_.max() / nanoseconds_per_ms);
  row.add("byte_offset_mean", has_sizes ? byte_offsets_.mean() : undefined);
  row.add("byte_offset_max", has_sizes ? byte_offsets_.max() : undefined);
  const auto degree = [&](double n) {
    std::int64_t count = 0;
    for (const Histogram::Bin& bin : n_reorderings_.histogram().bins()) count += bin.value >= n ? bin.count : 0;
    return percent(count, free_runs_.packets);
  };
  row.add("n_reordered_1_pct", degree(1));
  row.add("n_reordered_2_pct", degree(2));
  row.add("n_reordered_3_pct", degree(3));
  row.add("n_reordering_max", n_reorderings_.max());
  row.add("sequence_discontinuities", jumps_.histogram().count());
  row.add("reordering_discontinuities", num_discontinuities_);
  row.add("reordering_gap_mean", gaps_.mean());
  row.add("reordering_gap_mean_ms", gap_times_.mean() / nanoseconds_per_ms);
  const auto in_order = static_cast<double>(free_runs_.in_order);
  const double mean_run = free_runs_.closed == 0 ? undefined : in_order / static_cast<double>(free_runs_.closed);
  row.add("free_run_mean", mean_run);
  row.add("free_run_variation", free_runs_.sum_of_squares / in_order / mean_run);
}

}  // namespace latecomer
