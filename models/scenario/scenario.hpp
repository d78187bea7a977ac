#pragma once

#include <array>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "models/scenario/section.hpp"
#include "sim/base/table.hpp"

namespace latecomer {

struct Override {
  std::string path;
  Node value;
};
using Overrides = std::vector<Override>;

/// What a path such as "consumer.service_time.median" refers to.
struct Address {
  Kind kind;
  std::size_t section;
  const Setting* setting;
  std::string parameter;  ///< Of a distribution; empty for the whole setting.
};

/// A validated description of a deployment and its load. Immutable, and safe to share between threads.
class Scenario {
 public:
  /// The version of the file format that this release writes.
  static constexpr int format = 1;

  /// From a preset's name or a file's path.
  static Scenario load(const std::string& source, const Overrides& overrides = {});
  /// From TOML text; `origin` names it in errors.
  static Scenario parse(std::string_view document, const std::string& origin, const Overrides& overrides = {});

  /// A copy with settings changed. Each is pinned: it no longer follows the fitted sample or varies between runs.
  Scenario with(const Overrides& overrides, Basis basis = Basis::given) const;
  /// A copy with another `[fit]` table.
  Scenario with_fit(const Node& fit) const;

  /// Whether `for_replication` changes anything.
  bool varies() const { return !sampled_.empty() || !variation_.empty(); }
  /// The settings of one run: a set from the fitted sample, then the variation between runs.
  Scenario for_replication(std::uint64_t seed, std::uint64_t replication) const;

  const Section& run() const { return sections(Kind::run)[0]; }
  const std::vector<Section>& sections(Kind kind) const { return sections_[std::to_underlying(kind)]; }
  /// The place of the section that `from`'s `setting` names. If that is empty, of the only one of its kind.
  std::size_t follow(const Section& from, std::string_view setting, Kind kind) const;
  std::uint64_t seed() const { return static_cast<std::uint64_t>(run().number("seed")); }

  /// Refuses an unknown path, naming the nearest.
  Address address(std::string_view path) const;
  const Value& value(const Address& address) const;
  /// The value at a path, as `with` would take it.
  Node written(std::string_view path) const;
  /// The number at a path, in seconds, per second or bytes. A constant delay is a number; NaN for anything else.
  double number(std::string_view path) const;
  /// The override that sets the path to such a number; a count is rounded.
  Override numeric(const std::string& path, double number) const;
  Unit unit(std::string_view path) const;

  /// The `[fit]` table: `settings`, `sample` (a row for each set) and the record of the calibration.
  Node fit() const;
  /// The same as written, pinned columns included. It costs no copy.
  const Node& fit_record() const { return *fit_; }
  /// For each path, the standard deviation of its logarithm between runs. Its own path is "variation." + path.
  const std::map<std::string, double>& variation() const { return variation_; }
  /// The files that it was read from.
  const std::vector<std::string>& files() const { return files_; }
  /// Refuses a scenario in which a "REQUIRED" is still to be filled in.
  void require_complete() const;

  /// A self-contained file that loads as this scenario.
  std::string to_toml() const;
  /// A row for each setting that has effect: setting, value, basis, origin, meaning.
  Table explain() const;

 private:
  friend class ScenarioEditor;
  struct Place {
    Kind kind;
    std::size_t index;
  };
  struct Sampled {
    std::string path;
    std::size_t column;
  };

  Scenario();

  std::array<std::vector<Section>, num_kinds> sections_;
  std::map<std::string, Place, std::less<>> places_;
  std::shared_ptr<const Node> fit_;
  std::vector<Sampled> sampled_;  ///< The columns of the fit that are not pinned.
  std::map<std::string, double> variation_;
  std::vector<std::string> files_;
  int num_layers_ = 0;
};

}  // namespace latecomer
