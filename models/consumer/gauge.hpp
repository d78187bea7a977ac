#pragma once

#include "sim/base/time.hpp"

namespace latecomer {

/// A level that changes in steps, and its integral over time.
class Gauge {
 public:
  double level() const { return level_; }
  /// In level-seconds. `time` is not before the last change.
  double area_until(Time time) const { return area_ + level_ * to_seconds(time - changed_); }
  void add(double change, Time now) {
    area_ = area_until(now);
    changed_ = now;
    level_ += change;
  }

 private:
  double level_ = 0;
  double area_ = 0;
  Time changed_ = 0;
};

}  // namespace latecomer
