#include "tests/support/scenarios.hpp"

#include "sim/base/error.hpp"

namespace latecomer::testing {

Scenario scenario_of(const std::string& document, const Overrides& overrides) {
  // On the same line, so that line numbers in messages stay as they are when the document begins with a newline.
  const std::string parent = mentions(document, "extends") ? ""
                             : document.starts_with('\n')  ? "extends = 'ideal'"
                                                           : "extends = 'ideal'\n";
  return Scenario::parse(parent + document, "test.toml", overrides);
}

RunResult result_of(const Scenario& scenario, const std::vector<std::string>& details) {
  return simulate(scenario, {.seed = scenario.seed(), .details = details});
}

Row figures_of(const std::string& document, const Overrides& overrides) {
  return result_of(scenario_of(document, overrides)).rows[0].figures;
}

Row figures_of_preset(const std::string& preset, const Overrides& overrides) {
  return result_of(Scenario::load(preset, overrides)).rows[0].figures;
}

Table trace_of(const Scenario& scenario) { return result_of(scenario, {"trace"}).details.at("trace"); }

std::string refusal_of(const std::string& document, const Overrides& overrides) {
  try {
    figures_of(document, overrides);
  } catch (const InputError& error) {
    return error.what();
  }
  return "";
}

std::string caveats_of(const RunResult& result) {
  std::string all;
  for (const Caveat& caveat : result.caveats) all += caveat.text + "\n";
  return all;
}

bool mentions(const std::string& words, const std::string& part) { return words.contains(part); }

}  // namespace latecomer::testing
