#pragma once

#include <vector>

#include "models/study/sweep.hpp"

namespace latecomer {

/// Adds a point to `plan` for each variant that a request to compare gives, and writes them out again in `request`.
void plan_variants(const Node& given, SweepPlan& plan, Node& request);

/// Differences between scenarios that carry different loads say little about anything else.
void note_other_loads(const SweepPlan& plan, std::vector<Caveat>& caveats);

}  // namespace latecomer
