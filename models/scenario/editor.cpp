#include "models/scenario/editor.hpp"

#include <algorithm>

#include "models/scenario/catalog.hpp"
#include "sim/base/error.hpp"
#include "sim/random/families.hpp"

namespace latecomer {
namespace {

constexpr std::string_view variation_prefix = "variation.";

/// The setting that a column of the fitted sample is about.
std::string_view subject_of(std::string_view path) { return varied_path(path).empty() ? path : varied_path(path); }

/// Whether `path` is `prefix` or lies under it.
bool is_under(std::string_view path, std::string_view prefix) {
  return path.starts_with(prefix) && (path.size() == prefix.size() || path[prefix.size()] == '.');
}

/// The range of a sorted sample whose subjects begin with `prefix`.
template <class Sample>
auto starting_with(Sample& sample, std::string_view prefix) {
  const auto first = std::partition_point(sample.begin(), sample.end(),
                                          [&](const auto& each) { return subject_of(each.path) < prefix; });
  return std::pair(first, std::partition_point(first, sample.end(), [&](const auto& each) {
                     return subject_of(each.path).starts_with(prefix);
                   }));
}

}  // namespace

std::shared_ptr<const Value> at_layer(const std::shared_ptr<const Value>& value, int layer) {
  if (!value) return nullptr;
  auto moved = std::make_shared<Value>(*value);
  moved->layer = layer;
  return moved;
}

std::string_view varied_path(std::string_view path) {
  return path.starts_with(variation_prefix) ? path.substr(variation_prefix.size()) : std::string_view();
}

std::optional<Kind> kind_named(std::string_view word) {
  for (std::size_t kind = 1; kind < num_kinds; ++kind) {
    if (name_of(static_cast<Kind>(kind)) == word) return static_cast<Kind>(kind);
  }
  return std::nullopt;
}

std::string Source::origin(const Node& node) const { return file.empty() ? "" : text("{}:{}", file, node.line); }

Basis Source::basis_of(const Node& node) const {
  const auto line = static_cast<std::size_t>(node.line);
  return line < line_bases.size() ? line_bases[line] : basis;
}

void ScenarioEditor::begin_layer() {
  switch_broker();
  ++scenario_.num_layers_;
}

void ScenarioEditor::apply(const Overrides& overrides, Basis basis) {
  begin_layer();
  for (const Override& override : overrides) write(override.path, override.value, {"", basis, {}});
}

Section& ScenarioEditor::section_at(const Address& address) {
  return scenario_.sections_[static_cast<std::size_t>(address.kind)][address.section];
}

bool ScenarioEditor::is_group(const std::string& path) const {
  const std::size_t dot = path.find('.');
  const auto place = scenario_.places_.find(std::string_view(path).substr(0, dot));
  const bool in_section = place != scenario_.places_.end();
  if (in_section && dot == std::string::npos) return true;
  const Kind kind = in_section ? place->second.kind : Kind::run;
  const std::string name = in_section ? path.substr(dot + 1) : path;
  const std::deque<Setting>& settings = Catalog::get().settings(kind);
  return Catalog::get().index_of(kind, name) < 0 &&
         std::ranges::any_of(settings, [&](const Setting& each) { return is_under(each.name, name); });
}

void ScenarioEditor::add_section_named_by(std::string_view path) {
  const auto kind = kind_named(path.substr(0, path.find('.')));
  if (kind && scenario_.sections(*kind).empty()) replace_sections(*kind, {name_of(*kind)});
}

void ScenarioEditor::write(const std::string& path, const Node& value, const Source& source) {
  if (is_under(path, "variation")) return write_variation(path, value, source);
  add_section_named_by(path);
  const bool is_table = value.is(Node::Type::table);
  const auto write_items = [&] {
    for (const Node& item : value.items) write(path + "." + item.key, item, source);
  };
  if (is_table && is_group(path)) return write_items();
  if (const auto place = scenario_.places_.find(path.substr(0, path.find('.'))); place != scenario_.places_.end()) {
    Section& section = section_at({place->second.kind, place->second.index, nullptr, ""});
    if (is_table && path == section.path("unused")) return write_unused(section, value, source);
    if (value.is(Node::Type::list) && path == section.path("set_in_order"))
      return restore_order(section, value, source);
  }

  const std::string origin = source.origin(value);
  const Address address = located(origin, "", [&] { return scenario_.address(path); });
  if (is_table && address.setting->is_distribution() && address.parameter.empty() && value.find("dist") == nullptr) {
    // Without `dist`, a table changes parameters. The centre goes first, since a spread is relative to it.
    for (const char* centre : {"median", "p50"}) {
      if (value.find(centre) != nullptr) write(path + "." + centre, value[centre], source);
    }
    return write_items();
  }
  const Basis basis = value.text == "REQUIRED" ? Basis::blank : source.basis_of(value);
  if (address.kind == Kind::topic && address.setting->name == "broker" && basis == Basis::given) {
    const auto& current = section_at(address).written_[section_at(address).index_of("broker")];
    if (!broker_before_switch_) broker_before_switch_ = current ? *current : address.setting->fallback;
    switch_layer_ = scenario_.num_layers_;
  }
  located(origin, path, [&] { store(address, value, origin, basis); });
  pin(address);
}

void ScenarioEditor::write_variation(const std::string& path, const Node& value, const Source& source) {
  if (value.is(Node::Type::table)) {
    for (const Node& item : value.items) write_variation(path + "." + item.key, item, source);
    return;
  }
  const double sigma = located(source.origin(value), path, [&] {
    scenario_.address(varied_path(path));
    const double number = parse_quantity(value, Unit::none);
    if (number < 0 || number > 3) refuse("expected the standard deviation of a logarithm, from 0 to 3");
    return number;
  });
  std::erase_if(scenario_.sampled_, [&](const Scenario::Sampled& sampled) { return sampled.path == path; });
  scenario_.variation_[std::string(varied_path(path))] = sigma;
}

void ScenarioEditor::write_unused(Section& section, const Node& values, const Source& source) {
  const auto before = section.written_;
  write(section.name(), values, source);
  for (std::size_t index = 0; index < before.size(); ++index) {
    auto& slot = section.written_[index];
    if (before[index]) {
      slot = before[index];
    } else if (slot && !slot->is_inherited()) {
      // Even if an editor has dropped its tag.
      auto inherited = std::make_shared<Value>(*slot);
      inherited->basis = Basis::example;
      slot = std::move(inherited);
    }
  }
}

void ScenarioEditor::restore_order(Section& section, const Node& names, const Source& source) {
  const int last = scenario_.num_layers_ += static_cast<int>(names.items.size());
  for (auto& slot : section.written_) slot = at_layer(slot, last);
  int layer = last - static_cast<int>(names.items.size());
  for (const Node& name : names.items) {
    const Address address =
        located(source.origin(names), "", [&] { return scenario_.address(section.path(name.text)); });
    auto& slot = section.written_[section.index_of(address.setting->name)];
    slot = at_layer(slot, layer++);
  }
}

void ScenarioEditor::store(const Address& address, const Node& node, const std::string& origin, Basis basis) {
  Section& section = section_at(address);
  const std::size_t index = section.index_of(address.setting->name);
  auto value = std::make_shared<Value>();
  value->written = node;
  if (!address.parameter.empty()) {
    const Value& before = section.written_[index] ? *section.written_[index] : section.value_at(index);
    const Node& whole = before.basis == Basis::blank ? address.setting->fallback.written : before.written;
    value->written = set_parameter(whole, address.parameter, node, address.setting->unit());
    if (!whole.is(Node::Type::table) && value->written.is(Node::Type::table) &&
        parse_quantity(whole, address.setting->unit()) == 0) {
      refuse("a spread needs a centre: set {}.median first", section.path(address.setting->name));
    }
  }
  value->basis = basis;
  value->origin = origin;
  value->layer = scenario_.num_layers_;
  section.written_[index] = std::move(value);

  const std::string& name = address.setting->name;
  if (address.kind == Kind::run && (name == "duration" || name == "messages")) {
    auto& other = section.written_[section.index_of(name == "duration" ? "messages" : "duration")];
    if (other && other->layer == scenario_.num_layers_ && !origin.empty())
      refuse("give duration or messages, not both");
    other.reset();
  }
}

void ScenarioEditor::redraw(const Override& drawn) {
  const Address address = scenario_.address(drawn.path);
  const Value& before = scenario_.value(address);
  if (section_at(address).broker_has(*address.setting)) store(address, drawn.value, before.origin, before.basis);
}

void ScenarioEditor::forget_paths(const std::string& prefix, const std::function<bool(std::string_view)>& matches) {
  const auto goes = [&](std::string_view path) { return is_under(path, prefix) && (!matches || matches(path)); };
  const auto [first, last] = starting_with(scenario_.sampled_, prefix);
  scenario_.sampled_.erase(std::remove_if(first, last, [&](const auto& each) { return goes(subject_of(each.path)); }),
                           last);
  auto& variation = scenario_.variation_;
  for (auto each = variation.lower_bound(prefix); each != variation.end() && each->first.starts_with(prefix);)
    each = goes(each->first) ? variation.erase(each) : std::next(each);
}

void ScenarioEditor::sort_sampled() {
  std::stable_sort(scenario_.sampled_.begin(), scenario_.sampled_.end(),
                   [](const auto& a, const auto& b) { return subject_of(a.path) < subject_of(b.path); });
}

void ScenarioEditor::pin(const Address& address) {
  if (!scenario_.varies()) return;
  const Section& section = section_at(address);
  const std::string whole = section.path(address.setting->name);
  const Node& written = section.written_[section.index_of(address.setting->name)]->written;
  forget_paths(whole, [&](std::string_view path) {
    if (address.parameter.empty() || path == whole) return true;
    // A parameter also goes when another has taken its place, as p99 does sigma's.
    const std::string_view parameter = path.substr(whole.size() + 1);
    return parameter == address.parameter || written.find(parameter.substr(0, parameter.find('.'))) == nullptr;
  });
}

void ScenarioEditor::replace_sections(Kind kind, const std::vector<std::string>& names) {
  std::vector<Section>& sections = scenario_.sections_[static_cast<std::size_t>(kind)];
  const std::vector<Section> before = std::move(sections);
  sections.clear();
  Section inherited = before.empty() || kind == Kind::fault ? Section(kind, "") : before[0];
  for (auto& value : inherited.written_) {
    if (value && !value->is_inherited()) value.reset();
  }
  std::map<std::string_view, const Section*> namesakes;
  for (const Section& section : before) {
    namesakes.emplace(section.name(), &section);
    scenario_.places_.erase(section.name());
  }

  const auto sampled = scenario_.sampled_;
  const auto variation = scenario_.variation_;
  for (auto each = namesakes.rbegin(); each != namesakes.rend(); ++each) forget_paths(each->second->name());
  for (const std::string& name : names) {
    if (!scenario_.places_.emplace(name, Scenario::Place{kind, sections.size()}).second) {
      refuse("two components are called \"{}\"; give each its own name", name);
    }
    const Section& model = namesakes.contains(name) ? *namesakes[name] : inherited;
    sections.push_back(model);
    sections.back().name_ = name;
    const auto renamed = [&](const std::string& path) {
      return std::string(path).replace(path.size() - subject_of(path).size(), model.name().size(), name);
    };
    const std::string prefix = model.name() + ".";
    for (auto [each, last] = starting_with(sampled, prefix); each != last; ++each)
      scenario_.sampled_.push_back({renamed(each->path), each->column});
    for (auto each = variation.lower_bound(prefix); each != variation.end() && each->first.starts_with(prefix); ++each)
      scenario_.variation_.emplace(renamed(each->first), each->second);
  }
  sort_sampled();
}

void ScenarioEditor::set_fit(const Node& fit) {
  if (!fit.is(Node::Type::table)) refuse("fit must be a table");
  scenario_.sampled_.clear();
  for (const Node& path : fit["settings"].items) {
    scenario_.address(subject_of(path.text));
    scenario_.sampled_.push_back({path.text, scenario_.sampled_.size()});
  }
  for (const Node& set : fit["sample"].items) {
    if (set.items.size() != scenario_.sampled_.size() ||
        !std::ranges::all_of(set.items, [](const Node& item) { return item.is_number(); })) {
      refuse("each row of fit.sample needs one number for each of fit.settings");
    }
  }
  sort_sampled();
  scenario_.fit_ = std::make_shared<Node>(fit);
}

}  // namespace latecomer
