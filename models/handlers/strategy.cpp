#include "models/handlers/strategy.hpp"

#include <algorithm>
#include <map>

#include "models/scenario/scenario.hpp"
#include "sim/base/text.hpp"

namespace latecomer {
namespace {

using Role = Strategy::Role;

/// Part of the catalog: filled while that is built, and never changed after.
std::map<std::string, Strategy>& known_strategies() {
  static std::map<std::string, Strategy> strategies;
  return strategies;
}

std::vector<std::string> strategy_names() {
  std::vector<std::string> names;
  for (const auto& [name, strategy] : known_strategies()) names.push_back(name);
  return names;
}

void check_chain(const Section& consumer) {
  if (consumer.has_choice("handlers", "none") && consumer.value("handlers").written.items.size() > 1)
    consumer.reject("handlers", "none switches handlers off, so it cannot be listed with others");
  const std::vector<const Strategy*> chain = strategies_of(consumer);
  for (std::size_t place = 0; place < chain.size(); ++place) {
    const Strategy& strategy = *chain[place];
    if (std::count(chain.begin(), chain.end(), &strategy) > 1 && strategy.role != Role::keeps_state)
      consumer.reject("handlers", text("{} is listed twice", strategy.name));
    if (strategy.role == Role::admits && place > 0)
      consumer.reject("handlers", text("{} acts before the work starts, so it must come first", strategy.name));
    if (strategy.role == Role::keeps_state && place + 1 < chain.size()) {
      consumer.reject("handlers", text("{} keeps the state and passes nothing on, so {} cannot follow it. A list is "
                                       "one chain; to compare handlers, vary this setting",
                                       strategy.name, chain[place + 1]->name));
    }
    if (strategy.check != nullptr) strategy.check(consumer);
  }
}

void check_same_handlers(const Section& first, const Section& other) {
  if (strategies_of(first).empty() && strategies_of(other).empty()) return;
  for (const Setting& setting : Catalog::get().settings(Kind::consumer)) {
    if (!is_handler_setting(setting) || !first.uses(setting)) continue;
    const bool is_same = setting.type == Type::choices  ? strategies_of(first) == strategies_of(other)
                         : setting.type == Type::choice ? first.text(setting.name) == other.text(setting.name)
                                                        : first.number(setting.name) == other.number(setting.name);
    if (is_same) continue;
    other.reject(setting.name, text("consumers of one subscription share their state, so this must be the same as {}",
                                    first.path(setting.name)));
  }
}

void check_handlers(const Scenario& scenario) {
  std::vector<const Section*> first_readers(scenario.sections(Kind::subscription).size());
  for (const Section& consumer : scenario.sections(Kind::consumer)) {
    check_chain(consumer);
    const Section*& first = first_readers[consumer.parent()];
    if (first != nullptr) check_same_handlers(*first, consumer);
    if (first == nullptr) first = &consumer;
  }
}

}  // namespace

Declarations add_strategy(Catalog& catalog, Strategy strategy) {
  const std::string name = strategy.name;
  known_strategies().emplace(name, std::move(strategy));
  return catalog.declare(Kind::consumer).when("handlers", {name});
}

std::vector<const Strategy*> strategies_of(const Section& consumer) {
  std::vector<const Strategy*> chain;
  for (const Node& name : consumer.value("handlers").written.items) {
    if (name.text != "none") chain.push_back(&known_strategies().at(name.text));
  }
  if (!chain.empty() && chain.back()->role != Role::keeps_state) chain.push_back(&known_strategies().at("apply"));
  return chain;
}

bool is_handler_setting(const Setting& setting) {
  return setting.kind == Kind::consumer && (setting.name == "handlers" || setting.selector == "handlers");
}

void register_handlers(Catalog& catalog) {
  const Declarations consumer = catalog.declare(Kind::consumer);
  consumer
      .add("handlers", Type::choices, "none", Basis::off,
           "What the consumer does with each message: one strategy, or a chain of them in order.")
      .one_of({"none"});
  consumer
      .add("updates", Type::choice, "overwrite", Basis::example,
           "What a message does to its key's state. An overwrite minds what comes last, an increment minds repeats "
           "and losses, and an append minds those and all order.")
      .one_of({"overwrite", "increment", "append"});
  consumer
      .add("replayed_step_time", Type::duration, "0s", Basis::off,
           "How long a handler takes to replay one step. The key's updates wait for it.")
      .range(0, 60);

  catalog.amend(Kind::consumer, "handlers", [](Setting& setting) { setting.one_of(strategy_names()); });
  for (const char* shared : {"updates", "replayed_step_time"}) {
    catalog.amend(Kind::consumer, shared, [](Setting& setting) {
      setting.selector = "handlers";
      setting.selected = strategy_names();
    });
  }
  catalog.add_check(check_handlers);
}

}  // namespace latecomer
