#pragma once

#include <string>
#include <vector>

#include "models/calibration/conditions.hpp"
#include "sim/fit/smoother.hpp"

namespace latecomer {

/// A setting to fit. `bounds` is none, or a list of quantities: low and high, or low, likely and high.
struct Wanted {
  std::string path;
  Node bounds{};
};

/// What a calibration fits, and the scenario made ready for it: each fitted distribution has its final form.
struct Unknowns {
  Scenario scenario;
  std::vector<Parameter> parameters;

  std::vector<std::string> paths() const;
};

/// With nothing wanted, it chooses those that the scenario lists, and those that a log's times determine.
Unknowns choose_unknowns(const Scenario& scenario, const Evidence& evidence, const std::vector<Wanted>& wanted);

/// A copy with fitted values. Their variation between runs stays.
Scenario with_fitted(const Scenario& scenario, const std::vector<std::string>& paths, const Numbers& values);

/// A `[fit]` table's `settings` and `sample` for these sets. Other settings that the scenario samples keep their
/// uncertainty: set `i` is joined by row `first_row + i` of its sample.
Node sample_table(const Scenario& scenario, const std::vector<std::string>& paths, const std::vector<Numbers>& sets,
                  std::uint64_t first_row);

}  // namespace latecomer
