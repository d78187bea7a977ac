#pragma once

#include <string>
#include <vector>

#include "models/calibration/conditions.hpp"
#include "sim/fit/smoother.hpp"
#include "sim/study/parallel.hpp"

namespace latecomer {

/// A batch of work: each set of values for `paths` is simulated under each setup. It is plain data, so that it can be
/// sent to other machines, whole or a few sets at a time.
struct CalibrationTrials {
  Scenario scenario;
  std::vector<std::string> paths;
  std::vector<Setup> setups;
  std::vector<Numbers> sets;
  std::uint64_t first_draw = 0;  ///< Set `i` uses the random numbers named `first_draw + i`.

  Node to_node() const;
  static CalibrationTrials from_node(const Node& node);
};

/// For each set, each setup's `Measured` in a row. A set that the scenario refuses gives NaN.
std::vector<Numbers> run_trials(const CalibrationTrials& trials, const Execution& execution);

Node to_node(const std::vector<Numbers>& rows);
std::vector<Numbers> to_rows(const Node& node);

/// For each set, the named columns of the first consumer's row. A set's values choose its replication, so the same set
/// always gives the same answer and different sets have independent noise.
std::vector<Numbers> simulate_sets(const Scenario& scenario, const std::vector<std::string>& paths,
                                   const std::vector<Numbers>& sets, const std::vector<std::string>& columns,
                                   const Execution& execution);

}  // namespace latecomer
