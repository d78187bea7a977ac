#include "models/study/variants.hpp"

#include "models/scenario/catalog.hpp"

namespace latecomer {
namespace {

/// A preset with no rate of its own describes a service, so it is compared under the baseline's load and handlers.
Scenario with_workload(const Scenario& preset, const Scenario& baseline) {
  const Section& publisher = preset.sections(Kind::publisher)[0];
  if (publisher.is_written("rate") && publisher.value("rate").is_inherited()) return preset;
  Overrides workload;
  for (const Kind kind : {Kind::run, Kind::publisher, Kind::consumer}) {
    if (baseline.sections(kind).size() != 1 || preset.sections(kind).size() != 1) continue;
    const Section& to = preset.sections(kind)[0];
    for (const Setting& setting : Catalog::get().settings(kind)) {
      const Value& value = baseline.sections(kind)[0].value(setting.name);
      const bool is_measured = value.basis == Basis::fitted && setting.name != "latency";
      const bool applies = setting.brokers.empty() || contains(setting.brokers, to.broker());
      if ((!value.is_inherited() || is_measured) && applies && setting.type != Type::text)
        workload.push_back({to.path(setting.name), value.written});
    }
  }
  return preset.with(workload);
}

}  // namespace

void plan_variants(const Node& given, SweepPlan& plan, Node& request) {
  if (given["variants"].items.empty()) refuse("a comparison needs at least one variant");
  Node written = Node::list();
  plan.variants = {"baseline"};
  for (const Node& variant : given["variants"].items) {
    const std::string& name = variant["name"].text;
    if (contains(plan.variants, name)) refuse("two variants are called \"{}\"; give each its own name", name);
    const std::size_t point = plan.points.size();
    Node& copy = written.items.emplace_back(Node::table().set("name", name));
    if (const Node* other = variant.find("scenario")) {
      // Pairing needs the same random numbers, whatever seed the other file names.
      const Overrides seed{{"seed", static_cast<std::int64_t>(plan.scenario.seed())}};
      const bool is_preset = variant["is_preset"].integer != 0;
      const std::string document =
          is_preset ? with_workload(Scenario::parse(other->text, name), plan.scenario).to_toml() : other->text;
      plan.others.emplace(point, Scenario::parse(document, name, seed));
      copy.set("scenario", document);
    }
    plan.variants.push_back(name);
    plan.points.push_back(normalized(plan.base_of(point), variant["settings"]));
    copy.set("settings", to_node(plan.points.back()));
  }
  request.set("variants", std::move(written));
}

void note_other_loads(const SweepPlan& plan, std::vector<Caveat>& caveats) {
  const auto load_of = [](const Scenario& each) { return describe_quantity(peak_rate(each), Unit::rate); };
  for (const auto& [point, other] : plan.others) {
    if (load_of(other) == load_of(plan.scenario)) continue;
    caveats.insert(caveats.begin(), {text("load {}", point),
                                     text("{} publishes up to {} and the baseline up to {}, which may explain any "
                                          "difference.",
                                          plan.variants[point], load_of(other), load_of(plan.scenario))});
  }
}

}  // namespace latecomer
