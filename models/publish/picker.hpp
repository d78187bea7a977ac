#pragma once

#include <algorithm>
#include <vector>

#include "sim/base/containers.hpp"
#include "sim/random/stream.hpp"

namespace latecomer {

/// Chooses one of several keys, sources or tenants: in turn, evenly at random, or by Zipf's law.
class Picker {
 public:
  /// With a skew s above 0, the share of the nth is in proportion to 1 / n^s.
  Picker(Id count, bool in_turn, double skew, Stream stream);

  Id count() const { return count_; }
  double largest_share() const { return cumulative_shares_.empty() ? 1.0 / count_ : cumulative_shares_[0]; }

  Id operator()() {
    if (count_ == 1) return 0;
    if (in_turn_) return last_ = last_ + 1 == count_ ? 0 : last_ + 1;
    if (cumulative_shares_.empty()) return stream_.below(count_);
    const auto chosen = std::upper_bound(cumulative_shares_.begin(), cumulative_shares_.end(), stream_.uniform());
    return static_cast<Id>(chosen - cumulative_shares_.begin());
  }

 private:
  Id count_;
  Id last_;
  bool in_turn_;
  Stream stream_;
  std::vector<double> cumulative_shares_;
};

}  // namespace latecomer
