#pragma once

#include <vector>

#include "models/logs/log.hpp"

namespace latecomer {

/// A stretch of a log, by send time.
struct Window {
  Time from;
  Time until;
};

/// The send times of first copies, rising.
std::vector<Time> sorted_send_times(const Log& log);

/// Windows of steady rate, in up to four groups by rate, the slowest first. Together they hold at most about
/// `max_messages`. A short log of one rate is one window.
std::vector<std::vector<Window>> split_by_rate(const std::vector<Time>& times, std::size_t max_messages);

/// The settings of a publisher, by name, whose gaps are like those of these stretches of send times.
Overrides describe_arrivals(const std::vector<std::vector<Time>>& stretches, Time tick);

/// The most handlers that a log shows running at once.
std::int64_t peak_concurrency(const Log& log);

}  // namespace latecomer
