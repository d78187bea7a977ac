#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "models/scenario/scenario.hpp"
#include "sim/base/error.hpp"

namespace latecomer {

/// A copy as if written in another layer; null for null.
std::shared_ptr<const Value> at_layer(const std::shared_ptr<const Value>& value, int layer);
/// For "variation.PATH", PATH; otherwise empty.
std::string_view varied_path(std::string_view path);
/// The kind of section that a word such as "consumer" names.
std::optional<Kind> kind_named(std::string_view word);

/// Runs `step`, and puts the origin and the path before the message of any refusal.
template <class Step>
auto located(const std::string& origin, std::string_view path, Step step) {
  try {
    return step();
  } catch (const InputError& error) {
    refuse("{}{}{}{}{}", origin, origin.empty() ? "" : ": ", path, path.empty() ? "" : ": ", error.what());
  }
}

/// Where values are being read from.
struct Source {
  std::string file;
  Basis basis = Basis::given;     ///< Of a line with no tag.
  std::vector<Basis> line_bases;  ///< By line number, from tags such as `# [fitted]`.

  std::string origin(const Node& node) const;
  Basis basis_of(const Node& node) const;
};

/// The only way a scenario changes: layers of values are written over each other, then parsed and checked once.
class ScenarioEditor {
 public:
  ScenarioEditor() = default;
  explicit ScenarioEditor(Scenario scenario) : scenario_(std::move(scenario)) {}

  void begin_layer();
  void note_file(std::string path) { scenario_.files_.push_back(std::move(path)); }
  /// A layer of its own.
  void apply(const Overrides& overrides, Basis basis);
  /// Writes a setting, a parameter of one, or a table of either.
  void write(const std::string& path, const Node& value, const Source& source);
  /// Replaces every section of a kind. Each keeps the values of its namesake, or else starts from the inherited ones.
  void replace_sections(Kind kind, const std::vector<std::string>& names);
  void set_fit(const Node& fit);
  /// Writes a replication's draw, which keeps its basis.
  void redraw(const Override& drawn);

  Scenario finish();
  /// The scenario of one replication, which varies no further.
  Scenario finish_drawn();

 private:
  Section& section_at(const Address& address);
  bool is_group(const std::string& path) const;
  void add_section_named_by(std::string_view path);
  void write_variation(const std::string& path, const Node& value, const Source& source);
  /// The two keys of a saved section that `Scenario::to_toml` adds for values that have no effect.
  void write_unused(Section& section, const Node& values, const Source& source);
  void restore_order(Section& section, const Node& names, const Source& source);
  void store(const Address& address, const Node& node, const std::string& origin, Basis basis);
  void pin(const Address& address);
  /// Takes the paths under `prefix` out of the fitted sample and the variation between runs: all, or those that match.
  void forget_paths(const std::string& prefix, const std::function<bool(std::string_view)>& matches = nullptr);
  /// The sample is kept in the order of its subjects, since thousands of components may each have columns.
  void sort_sampled();
  /// If the latest layer named another broker, replaces what was inherited about the old one.
  void switch_broker();
  void parse_values(Section& section);
  void connect();
  static void settle_effective_values(Section& section);

  Scenario scenario_;
  std::optional<Value> broker_before_switch_;
  int switch_layer_ = 0;
  /// By setting and text. Components that write the same distribution share its table.
  std::map<std::pair<const Setting*, std::string>, std::shared_ptr<const Value>> parsed_delays_;
};

}  // namespace latecomer
