#include <set>

#include "models/study/study.hpp"

namespace latecomer {
namespace {

Overrides choices_in(const Scenario& scenario, const Overrides& point) {
  Overrides choices;
  for (const Override& each : point) {
    try {
      if (each.value.is(Node::Type::text) && scenario.address(each.path).setting->type == Type::choice)
        choices.push_back(each);
    } catch (const InputError&) {  // NOLINT(bugprone-empty-catch)
      // Not a setting of this scenario, so not one of its choices.
    }
  }
  return choices;
}

}  // namespace

const Scenario& SweepPlan::base_of(std::size_t point) const {
  if (const auto other = others.find(point); other != others.end()) return other->second;
  if (starts.empty()) return scenario;
  const auto start = starts.find(to_toml(to_node(choices_in(scenario, points[point]))));
  return start == starts.end() ? scenario : start->second;
}

void settle_starts(const Node& given, const std::vector<Overrides>& points, SweepPlan& plan, Node& request) {
  Node starts = given["starts"];
  for (const Node& start : starts.items) plan.starts.emplace(start.key, Scenario::parse(start.text, "scenario"));
  if (plan.starts.empty()) {
    starts = Node::table();
    std::optional<Scenario> saved;
    std::set<std::string> seen;
    for (const Overrides& point : points) {
      const Overrides choices = choices_in(plan.scenario, point);
      if (choices.empty() || !seen.insert(to_toml(to_node(choices))).second) continue;
      if (!saved) saved = Scenario::parse(plan.scenario.to_toml(), "scenario");
      const auto resolve = [&](const Scenario& base) {
        try {
          return base.with(choices).to_toml();
        } catch (const InputError&) {
          return std::string();
        }
      };
      if (const std::string meant = resolve(plan.scenario); !meant.empty() && meant != resolve(*saved))
        starts.set(to_toml(to_node(choices)), meant);
    }
  }
  if (!starts.items.empty()) request.set("starts", std::move(starts));
}

}  // namespace latecomer
