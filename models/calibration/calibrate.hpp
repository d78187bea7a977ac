#pragma once

#include <functional>
#include <string>
#include <vector>

#include "models/calibration/trials.hpp"
#include "models/calibration/unknowns.hpp"

namespace latecomer {

struct CalibrationPlan {
  Scenario scenario;
  std::vector<Observation> observations{};
  std::vector<std::string> files{};  ///< Recorded in the result.
  std::vector<Wanted> wanted{};      ///< Empty chooses.
  Node rules = Node::table();        ///< See `gather_evidence`. They add to the scenario's `fit.when`.
  std::vector<std::string> held_out{};
  /// "quick" repeats the fit's last step without each condition, "refit" repeats the whole fit, and "none" does
  /// neither.
  std::string leave_one_out = "quick";
  Effort effort{};
  /// Runs a batch elsewhere, giving what `run_trials` would. If empty, batches run here.
  std::function<std::vector<Numbers>(const CalibrationTrials&)> run_elsewhere{};
};

struct Calibration {
  Scenario scenario;
  /// A row for each condition and statistic: observed against predicted. `use` is "fitted" or "held out".
  Table comparison{};
  /// The same, each condition predicted by a fit that did not see it.
  Table left_out{};
  /// A row for each fitted setting: its estimate, 90% interval, bounds and `status`.
  Table parameters{};
  std::string verdict{};
  std::vector<Caveat> caveats{};
};

Calibration calibrate(const CalibrationPlan& plan, const Execution& execution);

/// The report, for people.
std::string describe(const Calibration& calibration);

}  // namespace latecomer
