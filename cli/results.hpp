#pragma once

#include "cli/options.hpp"
#include "models/study/sweep.hpp"

namespace latecomer {

/// The figures go to standard output, and the caveats to standard error. JSON also holds what reproduces them.
void print_result(const Host& host, const FormatOptions& output, const SweepPlan& plan, const SweepResult& result);

}  // namespace latecomer
