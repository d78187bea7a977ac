#pragma once

#include <string>
#include <vector>

#include "tests/support/scenarios.hpp"

namespace latecomer::testing {

/// `ideal` with only the broker changed, and then the overrides.
inline Scenario ideal_on(const char* broker, const Overrides& overrides) {
  return Scenario::load("ideal", {{"topic.broker", broker}}).with(overrides);
}

inline Row figures_of(const Scenario& scenario) { return result_of(scenario).rows[0].figures; }

/// One column of the trace, in the order in which handlers started.
inline std::vector<double> traced(const Scenario& scenario, const char* column) {
  return trace_of(scenario).find(column)->numbers;
}

}  // namespace latecomer::testing
