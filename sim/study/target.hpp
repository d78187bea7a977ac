#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace latecomer {

/// A bound on the mean of a figure.
struct Target {
  std::string figure;
  double bound = 0;
  bool is_upper = true;
  bool is_strict = false;

  /// How far `value` lies on the wrong side; negative on the right side.
  double excess(double value) const { return is_upper ? value - bound : bound - value; }
  bool holds(double value) const { return is_strict ? excess(value) < 0 : excess(value) <= 0; }
  /// What `parse_targets` reads back as this target.
  std::string written() const;
};

/// Reads "reordered_pct <= 1", or several such joined by "and" or by commas. A bound may carry a unit that suits the
/// figure's name, as in "latency_p99_ms < 1.5s".
std::vector<Target> parse_targets(std::string_view typed);

/// A number in the unit that ends the figure's name.
double parse_figure_value(std::string_view figure, std::string_view typed);

}  // namespace latecomer
