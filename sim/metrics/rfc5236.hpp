#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <queue>
#include <set>
#include <vector>

#include "sim/base/table.hpp"

namespace latecomer {

/// How many arrivals had each value.
using Frequencies = std::map<std::int64_t, std::int64_t>;

/// RFC 5236's reorder density, by its stay-back method, for first copies with distinct numbers that start at 0.
class ReorderDensity {
 public:
  explicit ReorderDensity(std::int64_t threshold) : threshold_(threshold) {}

  void add(std::int64_t sequence);
  /// No number below `floor` will come any more, so arrivals that waited to learn that are counted.
  void close_below(std::int64_t floor);

  /// Of displacements: negative is early.
  const Frequencies& frequencies() const { return frequencies_; }
  void report(Row& row) const;

  /// Told each arrival's number and receive index as it is counted. May be empty.
  std::function<void(std::int64_t sequence, std::int64_t receive_index)> on_counted;

 private:
  void count_oldest();

  std::int64_t threshold_;
  std::int64_t next_index_ = 0;
  std::int64_t num_arrivals_ = 0;
  std::deque<std::int64_t> window_;
  std::set<std::int64_t> unassigned_;  ///< Numbers that have come, and have not yet served as a receive index.
  Frequencies frequencies_;
};

/// RFC 5236's reorder buffer-occupancy density. An arrival that overflows the buffer is stored if it is still early,
/// as section 3.8 says and the pseudo-code omits.
class BufferDensity {
 public:
  explicit BufferDensity(std::int64_t threshold) : threshold_(threshold) {}

  /// Returns the occupancy afterwards, or -1 if the number had been given up.
  std::int64_t add(std::int64_t sequence);

  std::int64_t expected() const { return expected_; }
  const Frequencies& frequencies() const { return frequencies_; }
  void report(Row& row) const;

 private:
  std::int64_t threshold_;
  std::int64_t expected_ = 0;
  std::int64_t num_given_up_ = 0;
  std::priority_queue<std::int64_t, std::vector<std::int64_t>, std::greater<>> buffer_;
  Frequencies frequencies_;
};

}  // namespace latecomer
