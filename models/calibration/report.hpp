#pragma once

#include "models/calibration/calibrate.hpp"

namespace latecomer {

/// Adds a condition's rows. `trials` are the results of `run_trials` under its setups.
void add_comparison(Table& table, const Condition& condition, const std::vector<Numbers>& trials, std::string_view use);
Table tabulate_parameters(const std::vector<Parameter>& parameters, const Posterior& posterior);
/// A few lines on whether to trust the fit, from its tables.
std::string judge(const Calibration& calibration);

}  // namespace latecomer
