#pragma once

#include "sim/base/time.hpp"

namespace latecomer {

/// The first tick after `now` of a clock that ticked at `origin`; `now` itself if the clock never pauses. Heartbeats,
/// commits and idle polls are found this way when they matter, and so need no events while they do not.
constexpr Time next_tick(Time origin, Time interval, Time now) {
  return interval == 0 ? now : later(now, interval - (now - origin) % interval);
}

}  // namespace latecomer
