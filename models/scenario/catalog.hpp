#pragma once

#include <array>
#include <deque>
#include <memory>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "models/scenario/setting.hpp"

namespace latecomer {

class Catalog;
class Deployment;
class Part;
class Scenario;
class Section;
class Subscription;
struct PublishRules;

/// A broker is a composition of the shared mechanisms.
struct Broker {
  std::string name;
  std::string preset;  ///< Its values replace the inherited ones when a user switches to this broker.
  /// How a client with these settings publishes to this topic.
  void (*adapt_publishing)(PublishRules& rules, const Section& publisher, const Section& topic,
                           const Scenario& scenario);
  /// Gives a subscription its rules, store and dispatcher.
  void (*compose)(Subscription& subscription);
};

/// Declares settings of one kind that apply under the same conditions.
class Declarations {
 public:
  Declarations(Catalog& catalog, Kind kind) : catalog_(&catalog), kind_(kind) {}

  Declarations for_brokers(std::vector<std::string> brokers) const;
  /// For settings that have effect only if the section's `selector` is, or lists, one of `selected`.
  Declarations when(std::string selector, std::vector<std::string> selected) const;
  /// `fallback` is the value in `ideal`: off, or the documented value of a mechanism that something else turns on.
  Setting& add(std::string name, Type type, Node fallback, Basis basis, std::string help) const;

 private:
  Catalog* catalog_;
  Kind kind_;
  std::vector<std::string> brokers_;
  std::string selector_;
  std::vector<std::string> selected_;
};

/// Everything that a scenario can be made of. It is built once, and never changes after that.
///
/// A source file adds to it by defining `void register_NAME(Catalog& catalog)`; the build finds these functions.
class Catalog {
 public:
  using Check = void (*)(const Scenario&);
  /// Returns null if the scenario does not use the part.
  using PartFactory = std::unique_ptr<Part> (*)(Deployment&);

  static const Catalog& get();

  Declarations declare(Kind kind) { return {*this, kind}; }
  /// Changes a setting that another file declares, once all are declared: to add a choice to it, say.
  void amend(Kind kind, std::string name, void (*change)(Setting&));
  void add_broker(Broker broker) { brokers_.push_back(std::move(broker)); }
  /// A check refuses settings that cannot go together, through `Section::reject`.
  void add_check(Check check) { checks_.push_back(check); }
  void add_part(PartFactory factory) { parts_.push_back(factory); }

  const std::deque<Setting>& settings(Kind kind) const { return settings_[std::to_underlying(kind)]; }
  /// The setting's place in `settings(kind)`, or -1.
  int index_of(Kind kind, std::string_view name) const;
  const Broker& broker(std::string_view name) const;
  const std::vector<Check>& checks() const { return checks_; }
  const std::vector<PartFactory>& parts() const { return parts_; }

 private:
  friend class Declarations;
  struct Amendment {
    Kind kind;
    std::string name;
    void (*change)(Setting&);
  };

  Catalog();

  std::array<std::deque<Setting>, num_kinds> settings_;
  std::array<std::unordered_map<std::string_view, int>, num_kinds> indexes_;
  std::vector<Amendment> amendments_;
  std::vector<Broker> brokers_;
  std::vector<Check> checks_;
  std::vector<PartFactory> parts_;
};

}  // namespace latecomer
