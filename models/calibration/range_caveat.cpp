#include <algorithm>

#include "models/deployment.hpp"
#include "models/scenario/catalog.hpp"
#include "models/study/run_length.hpp"

namespace latecomer {
namespace {

/// Rates this close to those of the data count as covered.
constexpr double rate_margin = 1.25;
constexpr std::size_t max_named = 4;

/// The settings in effect whose values a preset assumes, as a sentence; empty if there are none.
std::string assumptions_of(const Scenario& scenario) {
  std::vector<std::string> paths;
  for (const Kind kind : {Kind::subscription, Kind::topic, Kind::publisher, Kind::consumer}) {
    const Section& section = scenario.sections(kind)[0];
    const std::size_t first = paths.size();
    for (const Setting& setting : Catalog::get().settings(kind)) {
      const Value& value = section.value(setting.name);
      if (value.basis == Basis::assumed && &value != &setting.fallback && section.uses(setting)) {
        paths.push_back(section.path(setting.name));
      }
    }
    std::sort(paths.begin() + static_cast<std::ptrdiff_t>(first), paths.end());
  }
  if (paths.empty()) return "";
  const std::size_t num_unnamed = paths.size() - std::min(paths.size(), max_named);
  paths.resize(paths.size() - num_unnamed);
  return text(" It rests on assumed values of {}{}.", joined(paths),
              num_unnamed > 0 ? text(" and {} more (see explain)", num_unnamed) : "");
}

/// How the scenario leaves the range, or empty.
std::string departure_from(const Node& range, const Scenario& scenario) {
  const double rate = peak_rate(scenario);
  const std::vector<Node>& rates = range["rate"].items;
  if (rates.size() == 2 && (rate * rate_margin < rates[0].real || rate > rates[1].real * rate_margin)) {
    const std::string lowest = describe_quantity(rates[0].real, Unit::rate);
    const std::string highest = describe_quantity(rates[1].real, Unit::rate);
    return lowest == highest ? "a rate of " + lowest : text("rates of {} to {}", lowest, highest);
  }
  const std::string& delivery = range["delivery"].text;
  for (const Section& subscription : scenario.sections(Kind::subscription)) {
    if (!delivery.empty() && subscription.text("delivery") != delivery) return delivery + " delivery";
  }
  return "";
}

std::unique_ptr<Part> note_range(Deployment& deployment) {
  if (!deployment.slicing().is_first()) return nullptr;
  const Scenario& scenario = deployment.scenario();
  if (const Node* range = scenario.fit_record().find("range")) {
    if (const std::string covered = departure_from(*range, scenario); !covered.empty()) {
      deployment.run().caveat("calibration", text("This goes outside the calibrated range, which covers {}.{}", covered,
                                                  assumptions_of(scenario)));
    }
  } else if (const std::string assumptions = assumptions_of(scenario); !assumptions.empty()) {
    deployment.run().caveat("calibration", "This scenario is not calibrated against measurements." + assumptions);
  }
  return nullptr;
}

}  // namespace

void register_range_caveat(Catalog& catalog) { catalog.add_part(note_range); }

}  // namespace latecomer
