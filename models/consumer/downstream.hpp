#pragma once

#include "models/scenario/scenario.hpp"

namespace latecomer {

/// If no consumer names a downstream service, they all call the only one.
bool all_call_downstream(const Scenario& scenario);

}  // namespace latecomer
