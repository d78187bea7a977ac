#pragma once

#include <vector>

#include "models/scenario/section.hpp"

namespace latecomer {

/// A publisher's rate over time: its schedule, spike and daily pattern, as straight pieces that are walked in order.
class RateCurve {
 public:
  struct Step {
    Time at;
    double rate;
    bool ramp;
  };

  /// `scale` multiplies every rate.
  RateCurve(const Section& publisher, double scale);

  /// When the expected number of messages reaches `count`, which must not fall between calls. `never` if it does not.
  Time time_of(double count) {
    while (count >= end_count_ && end_ != never) [[unlikely]]
      next_piece();
    const double remaining = count - start_count_;
    return slope_ == 0 ? later(start_, to_time(remaining * period_)) : time_on_slope(remaining);
  }
  /// The first time from `time` on at which the rate is not zero, and the gap between messages then.
  std::pair<Time, Time> next_gap(Time time);

  static double peak_rate(const Section& publisher);

 private:
  void next_piece();
  /// The rate at `time` in the piece that begins at `piece`.
  double rate_at(Time time, Time piece) const;
  Time time_on_slope(double count) const;

  Time start_ = 0;
  Time end_ = 0;
  double start_count_ = 0;
  double end_count_ = 0;
  double rate_ = 0;
  double period_ = 0;  ///< In nanoseconds.
  double slope_ = 0;
  double scale_;
  const Section* publisher_;
};

}  // namespace latecomer
