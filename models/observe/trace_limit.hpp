#pragma once

#include <cstddef>

#include "models/scenario/scenario.hpp"

namespace latecomer {

inline constexpr std::size_t max_trace_rows = 20'000'000;

/// Refuses, before the run, a scenario that publishes more messages than a trace has rows.
void require_traceable(const Scenario& scenario);

}  // namespace latecomer
