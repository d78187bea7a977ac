#pragma once

#include <algorithm>
#include <cstdint>
#include <deque>
#include <vector>

#include "sim/base/table.hpp"
#include "sim/base/time.hpp"
#include "sim/metrics/histogram.hpp"

namespace latecomer {

/// The distribution of a non-negative figure, with its exact mean and maximum.
class Spread {
 public:
  void add(std::int64_t value) {
    sum_ += static_cast<double>(value);
    max_ = std::max(max_, value);
    histogram_.add(value);
  }
  double mean() const { return max_ < 0 ? undefined : sum_ / static_cast<double>(histogram_.count()); }
  double max() const { return max_ < 0 ? undefined : static_cast<double>(max_); }
  const Histogram& histogram() const { return histogram_; }

 private:
  double sum_ = 0;
  std::int64_t max_ = -1;
  Histogram histogram_;
};

/// Sums the sizes of the packets above a number. Sorted runs that merge as they grow keep that logarithmic, however
/// far apart the numbers are.
class BytesAbove {
 public:
  /// Packets below `floor` will never be asked about again.
  void add(std::int64_t sequence, std::int64_t size, std::int64_t floor);
  std::int64_t above(std::int64_t sequence) const;
  void clear() { runs_.clear(); }

 private:
  struct Entry {
    std::int64_t sequence;
    std::int64_t size;
    std::int64_t total;  ///< Of the run, up to and including this.
  };
  std::vector<std::vector<Entry>> runs_;
};

/// The metrics of RFC 4737, for first copies with distinct numbers that start at 0.
class Rfc4737 {
 public:
  /// What the RFC says of one arrival. Extent and offsets are 0 for one that is in order.
  struct Verdict {
    std::int64_t next_expected = 0;  ///< Before it came.
    std::int64_t extent = 0;
    Time late_time = 0;
    std::int64_t byte_offset = 0;
    std::int64_t n_reordering = 0;  ///< The largest n for which it is n-reordered.
  };
  /// The counters of section 4.6.
  struct FreeRuns {
    std::int64_t packets = 0;
    std::int64_t in_order = 0;
    std::int64_t closed = 0;
    std::int64_t current = 0;
    double sum_of_squares = 0;
  };

  Verdict add(std::int64_t sequence, Time time, std::int64_t size);
  /// No number below `floor` will come any more, so what only such a number could refer to is dropped.
  void close_below(std::int64_t floor);

  const FreeRuns& free_runs() const { return free_runs_; }
  const Spread& extents() const { return extents_; }
  const Spread& late_times() const { return late_times_; }
  const Spread& byte_offsets() const { return byte_offsets_; }
  const Spread& n_reorderings() const { return n_reorderings_; }
  const Spread& run_lengths() const { return run_lengths_; }
  /// The sizes of sequence discontinuities.
  const Spread& jumps() const { return jumps_; }
  /// A gap is counted once the numbers before its end are closed.
  const Spread& gaps() const { return gaps_; }
  const Spread& gap_times() const { return gap_times_; }

  void report(Row& row, bool has_times, bool has_sizes) const;

 private:
  struct Seen {
    std::int64_t sequence;
    std::int64_t index;
    Time time;
    bool is_pointed_at;  ///< By a late packet, which makes it a reordering discontinuity.
  };

  std::int64_t next_expected_ = 0;
  std::int64_t floor_ = 0;
  std::deque<Seen> jumpers_;  ///< Arrivals that skipped numbers; only these can be the first to overtake one.
  std::deque<Seen> minima_;   ///< Arrivals that no smaller number has followed.
  std::int64_t last_closed_minimum_ = -1;
  Seen last_discontinuity_{};
  std::int64_t num_discontinuities_ = 0;
  BytesAbove bytes_;
  FreeRuns free_runs_;
  Spread extents_, late_times_, byte_offsets_, n_reorderings_, run_lengths_, jumps_, gaps_, gap_times_;
};

}  // namespace latecomer
