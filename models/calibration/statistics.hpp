#pragma once

#include <array>
#include <string_view>

#include "models/logs/log.hpp"

namespace latecomer {

/// A figure that a calibration compares between real and simulated runs.
struct Statistic {
  enum class Scale : std::uint8_t { share, rate, milliseconds };

  std::string_view name;
  Scale scale;
  double slack;        ///< See `FitTarget::slack`. Low for what users ask about, high for finer structure.
  bool tracks_spread;  ///< Whether its spread between runs is fitted too.
};

inline constexpr std::size_t num_statistics = 21;
extern const std::array<Statistic, num_statistics> statistics;
/// One run's value of each statistic; NaN where it has none.
using Measured = std::array<double, num_statistics>;
std::size_t statistic_named(std::string_view name);

/// What a real run recorded, so that its simulation is measured in the same way.
struct View {
  bool has_log = false;         ///< A row for each delivery. Without one, only counts are compared.
  bool broker_clock = false;    ///< Send times are the broker's stamps.
  bool orders_by_time = false;  ///< There are no sequence numbers.
  bool has_history = false;
  Time tick = 1;          ///< The resolution of its clocks.
  std::int64_t skip = 0;  ///< Messages simulated first and not measured, for a window from the middle of a log.

  static View of(const Observation& observation);
};

Measured measure_observed(const Observation& observation);
/// Simulates one run, and measures its first consumer.
Measured measure_simulated(const Scenario& scenario, RunOptions options, const View& view);

}  // namespace latecomer
