// How scalers read their metrics: at intervals, late, and as trailing means.
#pragma once

#include <functional>

#include "models/consumer/gauge.hpp"
#include "sim/base/containers.hpp"
#include "sim/engine/scheduler.hpp"

namespace latecomer {

/// Calls a function at `offset` past each multiple of an interval, from when it is woken until that returns false.
class Ticker {
 public:
  Ticker(Scheduler& scheduler, Time interval, Time offset, std::function<bool()> tick);
  Ticker(const Ticker&) = delete;
  Ticker& operator=(const Ticker&) = delete;

  void wake() {
    if (!is_awake_) schedule();
  }

 private:
  void schedule();
  void on_tick();

  Scheduler& scheduler_;
  Time interval_;
  Time offset_;
  bool is_awake_ = false;
  Action action_;
  std::function<bool()> tick_;
};

/// A value as it was read a fixed time ago; zero before the first reading is that old.
class Delayed {
 public:
  explicit Delayed(Time delay) : delay_(delay) {}

  void record(Time now, double value) { readings_.push({now, value}); }
  double value(Time now);
  /// Whether `value` has caught up with the last reading.
  bool is_current() const { return readings_.empty(); }
  Time delay() const { return delay_; }

 private:
  Time delay_;
  double value_ = 0;
  Ring<std::pair<Time, double>> readings_;
};

/// How fast a running total has grown over a trailing period. Update it at every tick at which the total may have
/// grown.
class Trailing {
 public:
  explicit Trailing(Time period) : earlier_(period) {}

  double rate(Time now, double total);
  /// For a gauge, that is its mean level.
  double mean(Time now, const Gauge& gauge) { return rate(now, gauge.area_until(now)); }

 private:
  Delayed earlier_;
};

}  // namespace latecomer
