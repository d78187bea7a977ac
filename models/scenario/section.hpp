#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "models/scenario/setting.hpp"

namespace latecomer {

/// The settings of one component. Components read theirs by name, once, when they are built.
class Section {
 public:
  Section(Kind kind, std::string name);

  Kind kind() const { return kind_; }
  const std::string& name() const { return name_; }
  /// The broker of the topic that it is connected to; empty for a kind that has none.
  const std::string& broker() const { return broker_; }
  /// The place, among the sections of its kind, of the topic of a publisher or subscription, or of the subscription
  /// of a consumer.
  std::size_t parent() const { return parent_; }

  const Value& value(std::string_view setting) const { return value_at(index_of(setting)); }
  bool flag(std::string_view setting) const { return number(setting) != 0; }
  double number(std::string_view setting) const { return value(setting).number; }
  /// "unlimited" is the largest number that fits.
  std::uint32_t count(std::string_view setting) const;
  Time time(std::string_view setting) const { return from_seconds(number(setting)); }
  const Distribution& distribution(std::string_view setting) const { return value(setting).distribution; }
  const std::string& text(std::string_view setting) const { return value(setting).written.text; }
  /// Whether a choice is, or a list of choices holds, `choice`.
  bool has_choice(std::string_view setting, std::string_view choice) const;
  /// What a custom setting's parser returned.
  template <class Parsed>
  const Parsed& custom(std::string_view setting) const {
    return *static_cast<const Parsed*>(value(setting).custom.get());
  }

  /// Whether a file, a preset or an override names the setting.
  bool is_written(std::string_view setting) const { return written_[index_of(setting)] != nullptr; }
  /// Whether the broker has the setting, and the section's choices give it effect.
  bool uses(const Setting& setting) const;
  /// A setting that the user wrote but that has no effect, or null.
  const Setting* idle_setting() const;
  std::string path(std::string_view setting) const;
  /// Refuses the scenario, naming the setting and where it was written.
  [[noreturn]] void reject(std::string_view setting, std::string_view reason) const;

 private:
  friend class Scenario;
  friend class ScenarioEditor;

  std::size_t index_of(std::string_view setting) const;
  const Value& value_at(std::size_t index) const;
  bool broker_has(const Setting& setting) const;

  Kind kind_;
  std::string name_;
  std::string broker_;
  std::size_t parent_ = 0;
  // By the setting's place in the catalog; null where its fallback holds.
  std::vector<std::shared_ptr<const Value>> written_;
  std::vector<std::shared_ptr<const Value>> effective_;  ///< With what choices imply, without what the broker lacks.
};

}  // namespace latecomer
