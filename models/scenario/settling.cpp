// The second half of an edit: what the written values come to, given the broker and the choices.
#include <algorithm>
#include <cmath>
#include <utility>

#include "models/scenario/catalog.hpp"
#include "models/scenario/editor.hpp"

namespace latecomer {
namespace {

bool describes_the_service(const std::shared_ptr<const Value>& value) {
  return value && value->is_inherited() && value->basis != Basis::example;
}

std::string parse_broker(const Setting& setting, Value value) {
  if (value.basis == Basis::blank) value = setting.fallback;
  located(value.origin, "topic.broker", [&] { setting.parse(value); });
  return value.written.text;
}

}  // namespace

void ScenarioEditor::switch_broker() {
  if (!broker_before_switch_) return;
  const std::vector<Section>& topics = scenario_.sections(Kind::topic);
  const std::size_t place = topics[0].index_of("broker");
  const Setting& setting = Catalog::get().settings(Kind::topic)[place];
  const auto broker_of = [&](const Section& topic) {
    return parse_broker(setting, topic.written_[place] ? *topic.written_[place] : setting.fallback);
  };
  const std::string from = parse_broker(setting, *std::exchange(broker_before_switch_, std::nullopt));
  const std::string to = broker_of(topics[0]);
  const auto is_outdated = [&](const auto& value) {
    return describes_the_service(value) && value->layer < switch_layer_;
  };
  const auto describes = [&](const Section& section) { return std::ranges::any_of(section.written_, is_outdated); };
  // An ideal broker stays ideal, and with several brokers the user says what each is like.
  if (from == to || !(describes(topics[0]) || describes(scenario_.sections(Kind::subscription)[0]))) return;
  if (std::ranges::any_of(topics, [&](const Section& topic) { return broker_of(topic) != to; })) return;

  const Scenario old_preset = Scenario::load(Catalog::get().broker(from).preset);
  const Scenario new_preset = Scenario::load(Catalog::get().broker(to).preset);
  for (const Kind kind : {Kind::publisher, Kind::topic, Kind::subscription, Kind::consumer}) {
    const bool is_broker_side = kind == Kind::topic || kind == Kind::subscription;
    for (Section& section : scenario_.sections_[std::to_underlying(kind)]) {
      for (std::size_t index = 0; index < section.written_.size(); ++index) {
        auto& value = section.written_[index];
        const auto& replacement = new_preset.sections(kind)[0].written_[index];
        const bool was_the_brokers = is_broker_side || old_preset.sections(kind)[0].written_[index];
        if (value && !(is_outdated(value) && (was_the_brokers || replacement))) continue;
        // Beneath every layer of this scenario, however many files it came through.
        value = describes_the_service(replacement) ? at_layer(replacement, replacement->layer - new_preset.num_layers_)
                                                   : nullptr;
        const std::string path = section.path(Catalog::get().settings(kind)[index].name);
        forget_paths(path);
      }
    }
  }
  Node fit = scenario_.fit();
  fit.erase("range");
  set_fit(fit);
}

void ScenarioEditor::parse_values(Section& section) {
  for (std::size_t index = 0; index < section.written_.size(); ++index) {
    auto& slot = section.written_[index];
    if (!slot || slot->parsed) continue;
    const Setting& setting = Catalog::get().settings(section.kind())[index];
    auto value = std::make_shared<Value>(*slot);
    if (value->basis == Basis::blank) value->written = setting.fallback.written;
    const bool is_shareable = setting.type == Type::delay && scenario_.sections(section.kind()).size() > 1;
    std::shared_ptr<const Value> unshared;
    auto& known = is_shareable ? parsed_delays_[{&setting, to_toml(value->written)}] : unshared;
    if (known) {
      value->distribution = known->distribution;
      value->number = known->number;
      value->written = known->written;
      value->parsed = true;
    } else {
      located(value->origin, section.path(setting.name), [&] { setting.parse(*value); });
    }
    known = slot = std::move(value);
  }
  section.effective_ = section.written_;
}

void ScenarioEditor::connect() {
  auto& sections = scenario_.sections_;
  for (Section& topic : sections[std::to_underlying(Kind::topic)]) topic.broker_ = topic.text("broker");
  for (const Kind kind : {Kind::publisher, Kind::subscription, Kind::consumer}) {
    const Kind parent = kind == Kind::consumer ? Kind::subscription : Kind::topic;
    for (Section& section : sections[std::to_underlying(kind)]) {
      section.parent_ = scenario_.follow(section, name_of(parent), parent);
      section.broker_ = scenario_.sections(parent)[section.parent_].broker_;
    }
  }
}

void ScenarioEditor::settle_effective_values(Section& section) {
  const std::deque<Setting>& settings = Catalog::get().settings(section.kind());
  section.effective_ = section.written_;
  for (std::size_t index = 0; index < settings.size(); ++index) {
    if (!section.written_[index] || section.broker_has(settings[index])) continue;
    if (!section.written_[index]->is_inherited()) {
      section.reject(settings[index].name,
                     text("{} has no such setting; it is for {}", section.broker(), joined(settings[index].brokers)));
    }
    section.effective_[index].reset();
  }
  for (std::size_t index = 0; index < settings.size(); ++index) {
    const std::shared_ptr<const Value> chosen = section.effective_[index];
    for (const Setting::Profile& profile : settings[index].profiles) {
      // A flag's profile holds while the flag is on.
      const bool is_flag = settings[index].type == Type::flag;
      if (!chosen || (is_flag ? chosen->number == 0 : chosen->written.text != profile.choice)) continue;
      for (const auto& [name, node] : profile.defaults) {
        const std::size_t target = section.index_of(name);
        const auto& written = section.written_[target];
        if (!section.broker_has(settings[target])) continue;
        if (written && (!written->is_inherited() || written->layer >= chosen->layer)) continue;
        auto value = std::make_shared<Value>();
        value->written = node;
        value->basis = profile.basis;
        value->origin = text("{} = {}", section.path(settings[index].name), profile.choice);
        value->layer = chosen->layer;
        settings[target].parse(*value);
        section.effective_[target] = std::move(value);
      }
    }
  }
}

Scenario ScenarioEditor::finish() {
  switch_broker();
  for (std::vector<Section>& sections : scenario_.sections_) {
    for (Section& section : sections) parse_values(section);
  }
  connect();
  for (std::vector<Section>& sections : scenario_.sections_) {
    std::ranges::for_each(sections, settle_effective_values);
  }
  for (const auto& [path, sigma] : scenario_.variation_) {
    if (std::isnan(scenario_.number(path))) refuse("variation.{}: only a number can vary between runs", path);
  }
  for (const Catalog::Check check : Catalog::get().checks()) check(scenario_);
  return std::move(scenario_);
}

Scenario ScenarioEditor::finish_drawn() {
  scenario_.sampled_.clear();
  scenario_.variation_.clear();
  return finish();
}

}  // namespace latecomer
