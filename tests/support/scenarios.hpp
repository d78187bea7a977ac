#pragma once

#include <string>

#include "models/simulate.hpp"

namespace latecomer::testing {

/// A scenario that extends `ideal`, unless the document says otherwise.
Scenario scenario_of(const std::string& document, const Overrides& overrides = {});
RunResult result_of(const Scenario& scenario, const std::vector<std::string>& details = {});
/// The first consumer's figures.
Row figures_of(const std::string& document, const Overrides& overrides = {});
Row figures_of_preset(const std::string& preset, const Overrides& overrides = {});
Table trace_of(const Scenario& scenario);
/// The message with which the scenario is refused, when loaded or run; empty if it is not.
std::string refusal_of(const std::string& document, const Overrides& overrides = {});
/// All the caveats, joined.
std::string caveats_of(const RunResult& result);
bool mentions(const std::string& words, const std::string& part);

}  // namespace latecomer::testing
