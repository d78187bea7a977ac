#include <algorithm>
#include <numeric>

#include "models/scenario/catalog.hpp"
#include "models/scenario/scenario.hpp"
#include "sim/base/text.hpp"

namespace latecomer {
namespace {

/// Places in the catalog, by name: files then read the same whatever order the settings were declared in.
std::vector<std::size_t> alphabetical(Kind kind) {
  const std::deque<Setting>& settings = Catalog::get().settings(kind);
  std::vector<std::size_t> order(settings.size());
  std::iota(order.begin(), order.end(), 0);
  std::sort(order.begin(), order.end(), [&](auto a, auto b) { return settings[a].name < settings[b].name; });
  return order;
}

std::string written_form(const Value& value) {
  return value.basis == Basis::blank ? "\"REQUIRED\"" : to_toml(value.written);
}

std::string fit_lines(const Node& fit) {
  std::string lines;
  for (const Node& item : fit.items) {
    std::string value = to_toml(item);
    if (item.is(Node::Type::list) && value.size() > 100) {
      value = "[\n";
      for (const Node& element : item.items) value += "  " + to_toml(element) + ",\n";
      value += "]";
    }
    lines += text("{} = {}\n", to_toml_key(item.key), value);
  }
  return lines;
}

}  // namespace

std::string Scenario::to_toml() const {
  std::string document = text("format = {}\nextends = \"ideal\"\n", format);
  for (const std::vector<Section>& sections : sections_) {
    if (sections.empty()) continue;
    const Kind kind = sections[0].kind();
    const std::vector<std::size_t> order = alphabetical(kind);
    for (const Section& section : sections) {
      if (sections.size() > 1 || section.name() != name_of(kind)) {
        document += text("\n[[{}]]\nname = {}\n", name_of(kind), latecomer::to_toml(section.name()));
      } else if (kind != Kind::run) {
        document += text("\n[{}]\n", name_of(kind));
      }
      for (const std::size_t index : order) {
        const Value* value = section.effective_[index].get();
        // What a choice implies is left to that choice, so that it goes when the choice is changed.
        if (value == nullptr || value != section.written_[index].get()) continue;
        const bool is_tagged = value->basis != Basis::given && value->basis != Basis::blank;
        document += text("{} = {}{}\n", Catalog::get().settings(kind)[index].name, written_form(*value),
                         is_tagged ? text("  # [{}]", name_of(value->basis)) : "");
      }
    }
  }
  if (!variation_.empty()) document += "\n[variation]\n";
  for (const auto& [path, sigma] : variation_) document += text("{} = {}\n", to_toml_key(path), sigma);
  if (const Node table = fit(); !table.items.empty()) document += "\n[fit]\n" + fit_lines(table);
  return document;
}

Table Scenario::explain() const {
  Table table;
  const auto add = [&](const std::string& path, const std::string& value, const std::string& basis,
                       const std::string& origin, const std::string& meaning) {
    table.add_row();
    table.set("setting", path);
    table.set("value", value);
    table.set("basis", basis);
    table.set("origin", origin);
    table.set("meaning", meaning);
  };
  for (std::size_t kind = 0; kind < num_kinds; ++kind) {
    const std::vector<std::size_t> order = alphabetical(static_cast<Kind>(kind));
    for (const Section& section : sections_[kind]) {
      for (const std::size_t index : order) {
        const Setting& setting = Catalog::get().settings(section.kind())[index];
        const Value& value = section.value_at(index);
        const bool is_replaced =
            kind == 0 && setting.name == (section.is_written("messages") ? "duration" : "messages");
        if (!section.uses(setting) || is_replaced) continue;
        const bool is_text = value.written.is(Node::Type::text) && value.basis != Basis::blank;
        add(section.path(setting.name), is_text ? value.written.text : written_form(value), name_of(value.basis),
            value.origin, setting.help);
      }
    }
  }
  for (const auto& [path, sigma] : variation_) {
    add("variation." + path, text("{}", sigma), fit_->find("sample") != nullptr ? "fitted" : "given", "",
        "Standard deviation of the setting's logarithm between runs.");
  }
  return table;
}

}  // namespace latecomer
