#pragma once

#include <optional>
#include <string>
#include <vector>

#include "models/scenario/scenario.hpp"
#include "sim/study/designs.hpp"

namespace latecomer {

/// A range of a numeric setting, in seconds, per second or bytes.
struct Span {
  double low = 0;
  double high = 0;
  int count = 0;  ///< Of points in a grid; 0 if none was given.
  bool is_log = false;
  Unit unit = Unit::none;
  bool is_whole = false;

  /// The number at a share of the way from `low` to `high`.
  double at(double share) const;
};

/// What a study may give one setting: a list of values, or a range.
struct Axis {
  std::string path;
  std::vector<Node> values;
  std::optional<Span> span{};

  /// One spelling for each meaning, which `read_axis` reads back.
  Node written() const;
};

/// From a list, a table with `low` and `high`, or text: "1,10,50", "1..100", "1..100:5" or "1..1000:7:log".
Axis read_axis(const Scenario& scenario, const std::string& path, const Node& given);
/// From a table of such by path.
std::vector<Axis> read_axes(const Scenario& scenario, const Node& given);

/// From the scenario's value divided by `factor` to it times `factor`, as far as the setting allows.
Span span_around(const Scenario& scenario, const std::string& path, double factor);

/// Every combination, with the last axis changing fastest.
std::vector<Overrides> grid(const std::vector<Axis>& axes);
/// The points of a design. The values of a list are equally likely.
std::vector<Overrides> place(const std::vector<Axis>& axes, const Design& design);

/// One spelling for each value, however it was typed. What makes no sense is left for `Scenario::with` to refuse.
Overrides normalized(const Scenario& scenario, const Node& settings);
Node to_node(const Overrides& overrides);

/// A value as short text: a list of choices is joined by "+".
std::string label_of(const Node& value);
/// With its unit, and with enough digits to tell it from its neighbours.
std::string describe_setting(double number, Unit unit);

/// Splits at the commas that are outside brackets and quotes.
std::vector<std::string> split_list(std::string_view typed);
double round_to_digits(double number, int digits);
/// Whether a path holds a whole number.
bool is_count(const Scenario& scenario, std::string_view path);

}  // namespace latecomer
