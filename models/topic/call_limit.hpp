#pragma once

#include <algorithm>

#include "sim/base/time.hpp"

namespace latecomer {

// A rate limit that allows bursts of one second's worth. Its state is the time up to which the allowance is spent.

/// The earliest time at which a call that costs `cost` of the allowance fits.
constexpr Time earliest_call(Time spent_until, Time cost, Time time) {
  return std::max(time, spent_until - std::max(second - cost, Time{0}));
}

/// Spends the allowance for a call made at `time`, and returns when the call is let through.
constexpr Time admit_call(Time& spent_until, Time cost, Time time) {
  const Time admitted = earliest_call(spent_until, cost, time);
  spent_until = later(std::max(spent_until, time), cost);
  return admitted;
}

}  // namespace latecomer
