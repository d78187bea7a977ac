#include "models/study/unknown.hpp"

#include <algorithm>
#include <cmath>

#include "models/scenario/editor.hpp"
#include "sim/base/portable_math.hpp"

namespace latecomer {
namespace {

constexpr double rung_distance = 0.0025;
constexpr double least_rungs = 200;
constexpr double linear_length = 4;
constexpr double far = 1e6;
/// Counts, rates and the like make a run slower as they grow, so an open search goes less far up them.
constexpr double costly_reach = 4096;
/// Below this, even the longest run that a study chooses holds too few messages to judge.
constexpr double slowest_rate = 0.001;

double typical_value(const Setting* setting, Unit unit) {
  if (setting != nullptr && setting->plausible_min > 0 && std::isfinite(setting->plausible_max))
    return round_to_digits(std::sqrt(setting->plausible_min * setting->plausible_max), 1);
  if (setting != nullptr && setting->type == Type::count) return 1;
  return unit == Unit::bytes ? 1000 : unit == Unit::rate ? 100 : 0.1;
}

Span open_span(const Scenario& scenario, const std::string& path, double& start) {
  const Setting* setting = varied_path(path).empty() ? scenario.address(path).setting : nullptr;
  const Unit unit = scenario.unit(path);
  if (setting != nullptr && !setting->is_quantity() && !setting->is_distribution())
    refuse("{0} is not a number, so list the values to choose from, as in {0}=A,B", path);
  if (std::isnan(start) && scenario.value(scenario.address(path)).basis != Basis::blank)
    refuse("{0} is a distribution; solve for one of its parameters, such as {0}.median or {0}.p99", path);
  const bool is_bounded = setting != nullptr && setting->is_quantity();
  const double least = is_bounded ? setting->min : 0;
  const double most = is_bounded ? setting->max : setting == nullptr ? 3 : 1e9;
  if (!(start > 0) || std::isinf(start)) start = std::clamp(typical_value(setting, unit), least, most);
  const bool is_whole = is_count(scenario, path);
  const bool is_costly = path == "duration" || (unit != Unit::duration && unit != Unit::bytes);
  const bool allows_zero = least <= 0 && !(is_bounded && setting->min_is_excluded) && unit != Unit::rate;
  const double farthest = unit == Unit::rate ? std::clamp(slowest_rate, start / far, start / 100) : start / far;
  const double low = allows_zero ? 0 : std::max(least, is_whole ? 1 : round_to_digits(farthest, 1));
  const double high = std::min(most, start * (is_costly ? costly_reach : far));
  return {low, high, 0, false, unit, is_whole};
}

/// Round numbers, evenly spread: in proportion, unless the span has negative ones.
std::vector<double> rungs_of(const Span& span, double start) {
  Span spread = span;
  spread.is_log = span.low >= 0;
  if (span.low == 0) {
    const double least =
        span.is_whole ? 1 : round_to_digits(std::min(start > 0 ? start : span.high, span.high) / far, 1);
    spread.low = std::min(span.high, std::max(least, span.unit == Unit::duration ? 1e-9 : 0));
  }
  const double length = spread.is_log ? portable::log(spread.high / spread.low) : linear_length;
  const auto count = static_cast<int>(std::max(least_rungs, length / rung_distance));
  const int digits = length > 0.5 ? 3 : length > 0.05 ? 4 : 6;
  std::vector<double> numbers{span.low, span.high};
  if (start > span.low && start < span.high) numbers.push_back(start);
  for (int index = 0; index < count; ++index) {
    const double number = spread.at(static_cast<double>(index) / count);
    numbers.push_back(span.is_whole ? number : std::clamp(round_to_digits(number, digits), span.low, span.high));
  }
  return numbers;
}

std::vector<double> positions_of(const std::vector<double>& numbers, bool is_list) {
  std::vector<double> positions;
  for (const double number : numbers) {
    if (is_list) {
      positions.push_back(static_cast<double>(positions.size()));
    } else if (numbers[0] < 0) {
      positions.push_back(linear_length * number / (numbers.back() - numbers[0]));
    } else {
      positions.push_back(number > 0 ? portable::log(number) : numbers.size() > 1 ? portable::log(numbers[1]) - 1 : 0);
    }
  }
  return positions;
}

}  // namespace

Unknown::Unknown(const Scenario& scenario, const std::string& name, const Node& given)
    : path(name), unit(scenario.unit(name)) {
  double start = scenario.number(path);
  ladder.is_open = given.is(Node::Type::none);
  const Axis axis =
      ladder.is_open ? Axis{path, {}, open_span(scenario, path, start)} : read_axis(scenario, path, given);
  if (!ladder.is_open) written = axis.written();
  const bool is_list = !axis.span || axis.span->count > 0;
  if (is_list) {
    for (const Overrides& point : grid({axis})) choices.push_back(point[0].value);
    for (const Node& choice : choices) numbers.push_back(scenario.with({{path, choice}}).number(path));
    ladder.is_ordered = std::ranges::none_of(numbers, [](double number) { return std::isnan(number); });
  } else {
    numbers = rungs_of(*axis.span, start);
  }
  if (ladder.is_ordered) {
    std::sort(numbers.begin(), numbers.end());
    numbers.erase(std::unique(numbers.begin(), numbers.end()), numbers.end());
    ladder.start =
        static_cast<std::size_t>(std::lower_bound(numbers.begin(), numbers.end() - 1, start) - numbers.begin());
  }
  ladder.positions = positions_of(numbers, is_list);
  ladder.prefers_high = unit == Unit::rate || path == "load_factor";
  if (ladder.is_open || is_list) return;
  // The ends that the user gave are input like any other.
  scenario.with({{path, value(0)}});
  scenario.with({{path, value(numbers.size() - 1)}});
}

std::string Unknown::describe(std::size_t rung) const {
  return ladder.is_ordered ? describe_setting(numbers[rung], unit) : label_of(choices[rung]);
}

}  // namespace latecomer
