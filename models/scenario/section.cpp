#include "models/scenario/section.hpp"

#include <algorithm>

#include "models/scenario/catalog.hpp"
#include "sim/base/error.hpp"

namespace latecomer {

Section::Section(Kind kind, std::string name)
    : kind_(kind), name_(std::move(name)), written_(Catalog::get().settings(kind).size()), effective_(written_) {}

std::size_t Section::index_of(std::string_view setting) const {
  const int index = Catalog::get().index_of(kind_, setting);
  if (index < 0) throw std::logic_error(path(setting) + " is not declared");
  return static_cast<std::size_t>(index);
}

const Value& Section::value_at(std::size_t index) const {
  return effective_[index] ? *effective_[index] : Catalog::get().settings(kind_)[index].fallback;
}

std::uint32_t Section::count(std::string_view setting) const {
  return static_cast<std::uint32_t>(std::min(number(setting), 4294967295.0));
}

bool Section::has_choice(std::string_view setting, std::string_view choice) const {
  const Node& chosen = value(setting).written;
  const auto matches = [&](const Node& node) { return node.text == choice; };
  return matches(chosen) || std::ranges::any_of(chosen.items, matches);
}

bool Section::broker_has(const Setting& setting) const {
  return setting.brokers.empty() || broker_.empty() || contains(setting.brokers, broker_);
}

bool Section::uses(const Setting& setting) const {
  const auto is_chosen = [&](const std::string& choice) { return has_choice(setting.selector, choice); };
  return broker_has(setting) && (setting.selector.empty() || std::ranges::any_of(setting.selected, is_chosen));
}

const Setting* Section::idle_setting() const {
  const std::deque<Setting>& settings = Catalog::get().settings(kind_);
  for (std::size_t index = 0; index < effective_.size(); ++index) {
    if (effective_[index] && !effective_[index]->is_inherited() && !uses(settings[index])) return &settings[index];
  }
  return nullptr;
}

std::string Section::path(std::string_view setting) const {
  return kind_ == Kind::run ? std::string(setting) : latecomer::text("{}.{}", name_, setting);
}

void Section::reject(std::string_view setting, std::string_view reason) const {
  const std::size_t index = index_of(setting);
  const std::string& origin = (written_[index] ? *written_[index] : value_at(index)).origin;
  refuse("{}{}{}: {}", origin, origin.empty() ? "" : ": ", path(setting), reason);
}

}  // namespace latecomer
