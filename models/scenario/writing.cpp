#include <algorithm>
#include <numeric>
#include <set>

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

std::string line_for(const std::string& name, const Value& value) {
  const bool is_tagged = value.basis != Basis::given && value.basis != Basis::blank;
  return text("{} = {}{}\n", name, written_form(value), is_tagged ? text("  # [{}]", name_of(value.basis)) : "");
}

using Values = std::vector<std::shared_ptr<const Value>>;

/// A choice replaces only the inherited values that were set before it, and a file is read as one layer. So this names
/// the choices, and the values before the last of them that a choice could replace, earliest first.
std::string order_line(Kind kind, const Values& written) {
  const std::deque<Setting>& settings = Catalog::get().settings(kind);
  std::set<std::string_view> replaceable;
  for (const Setting& setting : settings) {
    for (const Setting::Profile& profile : setting.profiles) {
      for (const auto& [name, value] : profile.defaults) replaceable.insert(name);
    }
  }
  struct Entry {
    int layer;
    bool is_value;  ///< Within a layer a value beats a choice, as if it came after it.
    std::string name;

    auto operator<=>(const Entry&) const = default;
  };
  std::vector<Entry> entries;
  for (std::size_t index = 0; index < written.size(); ++index) {
    const Setting& setting = settings[index];
    if (!written[index]) continue;
    if (!setting.profiles.empty() || (written[index]->is_inherited() && replaceable.contains(setting.name)))
      entries.push_back({written[index]->layer, setting.profiles.empty(), setting.name});
  }
  std::sort(entries.begin(), entries.end());
  while (!entries.empty() && entries.back().is_value) entries.pop_back();
  std::vector<std::string> names;
  for (const Entry& entry : entries) names.push_back(entry.name);
  return names.empty() ? "" : text("set_in_order = {}\n", to_toml(Node::list(names)));
}

std::string fit_lines(const Node& fit) {
  std::string lines;
  for (const Node& item : fit.items) {
    std::string value = to_toml(item);
    if (item.is(Node::Type::list) && value.size() > 100) {
      value = "[\n";
      for (const Node& element : item.items) value += "  " + to_toml(element) + ",\n";
      value += ']';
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
      // What a choice implies is left to that choice, so that it goes when the choice is changed. What it replaced, or
      // the broker lacks, then comes back.
      std::string unused;
      for (const std::size_t index : order) {
        const auto& value = section.written_[index];
        if (!value) continue;
        const std::string line = line_for(Catalog::get().settings(kind)[index].name, *value);
        value == section.effective_[index] ? document += line : unused += "unused." + line;
      }
      if (!unused.empty()) document += unused + order_line(kind, section.written_);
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
