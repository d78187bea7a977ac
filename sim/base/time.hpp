#pragma once

#include <cstdint>
#include <limits>

namespace latecomer {

/// An instant or a duration, in nanoseconds.
using Time = std::int64_t;

inline constexpr Time microsecond = 1'000;
inline constexpr Time millisecond = 1'000 * microsecond;
inline constexpr Time second = 1'000 * millisecond;
inline constexpr Time minute = 60 * second;
inline constexpr Time hour = 60 * minute;
inline constexpr Time day = 24 * hour;
inline constexpr Time never = std::numeric_limits<Time>::max();

inline constexpr double unlimited = std::numeric_limits<double>::infinity();
inline constexpr double undefined = std::numeric_limits<double>::quiet_NaN();

/// Adds a non-negative delay, saturating at `never`.
constexpr Time later(Time time, Time delay) {
  Time sum = 0;
  return __builtin_add_overflow(time, delay, &sum) ? never : sum;
}

/// Rounds non-negative nanoseconds, saturating at `never`.
constexpr Time to_time(double nanoseconds) {
  const double rounded_up = nanoseconds + 0.5;
  return rounded_up < 9.2e18 ? static_cast<Time>(rounded_up) : never;
}

constexpr Time from_seconds(double seconds) { return to_time(seconds * 1e9); }
constexpr double to_seconds(Time time) { return time == never ? unlimited : static_cast<double>(time) / 1e9; }
constexpr double to_milliseconds(Time time) { return time == never ? unlimited : static_cast<double>(time) / 1e6; }

}  // namespace latecomer
