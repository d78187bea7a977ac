#include "models/scenario/scenario.hpp"

#include <algorithm>
#include <cmath>

#include "models/scenario/catalog.hpp"
#include "models/scenario/editor.hpp"
#include "sim/base/error.hpp"
#include "sim/base/portable_math.hpp"
#include "sim/random/families.hpp"

namespace latecomer {
namespace {

[[noreturn]] void refuse_unknown(const Scenario& scenario, std::string_view path, const Section* within) {
  std::vector<std::string> known;
  for (std::size_t kind = 0; kind < num_kinds; ++kind) {
    const std::vector<Section>& sections = scenario.sections(static_cast<Kind>(kind));
    for (std::size_t index = 0; index < std::min<std::size_t>(sections.size(), 20); ++index) {
      for (const Setting& setting : Catalog::get().settings(static_cast<Kind>(kind))) {
        // The right setting under the wrong heading is nearer than any spelling.
        if (path.substr(within != nullptr ? within->name().size() + 1 : 0) == setting.name) {
          refuse("unknown setting {}; did you mean {}?", path, sections[index].path(setting.name));
        }
        known.push_back(sections[index].path(setting.name));
      }
    }
  }
  if (within != nullptr) {
    for (const Setting& setting : Catalog::get().settings(within->kind())) known.push_back(within->path(setting.name));
  }
  refuse("unknown setting {}; did you mean {}?", path.substr(0, 200), nearest(path, known));
}

}  // namespace

Scenario::Scenario() : fit_(std::make_shared<Node>(Node::table())) {
  sections_[0].emplace_back(Kind::run, "");
  for (const Kind kind : {Kind::publisher, Kind::topic, Kind::subscription, Kind::consumer}) {
    sections_[static_cast<std::size_t>(kind)].emplace_back(kind, name_of(kind));
    places_.emplace(name_of(kind), Place{kind, 0});
  }
}

Scenario Scenario::with(const Overrides& overrides, Basis basis) const {
  ScenarioEditor editor(*this);
  editor.apply(overrides, basis);
  return editor.finish();
}

Scenario Scenario::with_fit(const Node& fit) const {
  ScenarioEditor editor(*this);
  editor.set_fit(fit);
  return editor.finish();
}

Scenario Scenario::for_replication(std::uint64_t seed, std::uint64_t replication) const {
  const Stream draws = Stream(seed).branch(replication).branch("scenario");
  std::map<std::string, double> variation = variation_;
  std::map<std::string, double> numbers;
  if (const std::vector<Node>& sample = (*fit_)["sample"].items; !sample.empty()) {
    const Node& set = sample[draws.branch("sample").below(static_cast<std::uint32_t>(sample.size()))];
    for (const Sampled& sampled : sampled_) {
      const std::string_view varied = varied_path(sampled.path);
      (varied.empty() ? numbers[sampled.path] : variation[std::string(varied)]) = set.items[sampled.column].real;
    }
  }
  for (const auto& [path, sigma] : variation) {
    double& varied = numbers.try_emplace(path, number(path)).first->second;
    varied *= portable::exp(sigma * portable::normal_quantile(draws.branch(path).uniform()));
    const Setting& setting = *address(path).setting;
    if (setting.is_quantity() && std::isfinite(varied)) varied = std::clamp(varied, setting.min, setting.max);
  }
  ScenarioEditor editor(*this);
  for (const auto& [path, drawn] : numbers) editor.redraw(numeric(path, drawn));
  return editor.finish_drawn();
}

std::size_t Scenario::follow(const Section& from, std::string_view setting, Kind kind) const {
  const std::string& wanted = from.text(setting);
  if (wanted.empty() && sections(kind).size() == 1) return 0;
  const auto found = places_.find(wanted.empty() ? name_of(kind) : wanted);
  if (found != places_.end() && found->second.kind == kind) return found->second.index;
  std::vector<std::string> names;
  for (const Section& section : sections(kind)) names.push_back(section.name());
  if (wanted.empty())
    from.reject(setting, text("say which {} this is for, such as \"{}\"", name_of(kind), nearest("", names)));
  from.reject(setting, text("no {} is called \"{}\"{}", name_of(kind), wanted,
                            names.empty() ? "" : text("; did you mean \"{}\"?", nearest(wanted, names))));
}

Address Scenario::address(std::string_view path) const {
  const std::size_t dot = path.find('.');
  const auto found = dot == std::string_view::npos ? places_.end() : places_.find(path.substr(0, dot));
  const bool in_section = found != places_.end();
  const Place place = in_section ? found->second : Place{Kind::run, 0};
  const std::string_view rest = in_section ? path.substr(dot + 1) : path;
  for (std::size_t end = rest.size(); end != std::string_view::npos && end > 0; end = rest.rfind('.', end - 1)) {
    const int index = Catalog::get().index_of(place.kind, rest.substr(0, end));
    if (index < 0) continue;
    const Setting& setting = Catalog::get().settings(place.kind)[static_cast<std::size_t>(index)];
    if (end == rest.size()) return {place.kind, place.index, &setting, ""};
    if (setting.is_distribution() && end + 1 < rest.size()) {
      return {place.kind, place.index, &setting, std::string(rest.substr(end + 1))};
    }
  }
  refuse_unknown(*this, path, in_section ? &sections(place.kind)[place.index] : nullptr);
}

const Value& Scenario::value(const Address& address) const {
  return sections(address.kind)[address.section].value(address.setting->name);
}

Unit Scenario::unit(std::string_view path) const {
  if (!varied_path(path).empty()) return Unit::none;
  const Address found = address(path);
  return parameter_unit(found.parameter, found.setting->unit());
}

double Scenario::number(std::string_view path) const {
  if (const std::string_view varied = varied_path(path); !varied.empty()) {
    const auto found = variation_.find(std::string(varied));
    return found == variation_.end() ? 0 : found->second;
  }
  const Address found = address(path);
  const Value& held = value(found);
  if (held.basis == Basis::blank) return undefined;
  if (found.setting->is_quantity()) return held.number;
  if (!found.setting->is_distribution()) return undefined;
  if (!found.parameter.empty()) return get_parameter(held.written, found.parameter, found.setting->unit());
  return held.written.is(Node::Type::table) ? undefined : parse_quantity(held.written, found.setting->unit());
}

Node Scenario::written(std::string_view path) const {
  if (!varied_path(path).empty() || !address(path).parameter.empty()) return to_quantity(number(path), unit(path));
  const Value& held = value(address(path));
  return held.basis == Basis::blank ? "REQUIRED" : held.written;
}

Override Scenario::numeric(const std::string& path, double number) const {
  const bool is_count = varied_path(path).empty() && address(path).setting->type == Type::count;
  return {path, to_quantity(is_count ? std::round(number) : number, unit(path))};
}

Node Scenario::fit() const {
  Node fit = *fit_;
  if (fit.find("settings") == nullptr) return fit;
  std::vector<Sampled> columns = sampled_;
  std::stable_sort(columns.begin(), columns.end(), [](const auto& a, const auto& b) { return a.column < b.column; });
  Node paths = Node::list();
  for (const Sampled& sampled : columns) paths.items.emplace_back(sampled.path);
  fit.set("settings", paths);
  if (sampled_.empty()) fit.erase("sample");
  if (Node* sample = fit.find("sample")) {
    for (Node& set : sample->items) {
      std::vector<Node> kept;
      for (const Sampled& sampled : columns) kept.push_back(set.items[sampled.column]);
      set.items = std::move(kept);
    }
  }
  return fit;
}

void Scenario::require_complete() const {
  std::string blanks;
  for (const std::vector<Section>& sections : sections_) {
    for (const Section& section : sections) {
      for (std::size_t index = 0; index < section.effective_.size(); ++index) {
        const Value* value = section.effective_[index].get();
        if (value == nullptr || value->basis != Basis::blank) continue;
        const Setting& setting = Catalog::get().settings(section.kind())[index];
        blanks += text("\n  {}: {}: {}", value->origin, section.path(setting.name), setting.help);
      }
    }
  }
  if (blanks.empty()) return;
  refuse("only you know these values; replace each \"REQUIRED\" in the file, or use --set PATH=VALUE:{}", blanks);
}

}  // namespace latecomer
