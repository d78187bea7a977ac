#include "models/study/axes.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "models/scenario/editor.hpp"
#include "models/study/runner.hpp"
#include "sim/base/portable_math.hpp"

namespace latecomer {
namespace {

constexpr int default_count = 10;
constexpr int most_whole_numbers = 32;
constexpr std::size_t max_axes = 100;

void sort_keys(Node& node) {
  if (node.is(Node::Type::table))
    std::stable_sort(node.items.begin(), node.items.end(), [](const Node& a, const Node& b) { return a.key < b.key; });
  for (Node& item : node.items) sort_keys(item);
}

Node normalized_value(const Scenario& scenario, const std::string& path, Node value) {
  value.key.clear();
  sort_keys(value);
  try {
    const Setting* setting = varied_path(path).empty() ? scenario.address(path).setting : nullptr;
    if (setting == nullptr || setting->is_quantity() || setting->is_distribution()) {
      const Unit unit = scenario.unit(path);
      return value.is(Node::Type::table) ? value : to_quantity(parse_quantity(value, unit), unit);
    }
    Value parsed;
    parsed.written = value;
    setting->parse(parsed);
    return parsed.written;
  } catch (const InputError&) {
    return value;
  }
}

/// Naming a setting of a kind of section that the scenario lacks adds such a section.
Scenario knowing(const Scenario& scenario, const std::string& path, const Node& value) {
  const auto kind = kind_named(path.substr(0, path.find('.')));
  if (!kind || !scenario.sections(*kind).empty()) return scenario;
  return scenario.with({{path, value}});
}

/// A number outside its setting's range is refused here, and not once a million points have been tried.
void check_number(const Setting* setting, double number) {
  if (setting == nullptr || !setting->is_quantity()) return;
  Value value;
  value.written = to_quantity(number, setting->unit());
  setting->parse(value);
}

Span read_span(const Scenario& given, const std::string& path, const Node& range) {
  const Scenario scenario = knowing(given, path, range["low"]);
  const Setting* setting = varied_path(path).empty() ? scenario.address(path).setting : nullptr;
  if (setting != nullptr && !setting->is_quantity() && !setting->is_distribution())
    refuse("{} is not a number, so it takes a list of values and not a range", path);
  return located("", path, [&] {
    const Unit unit = scenario.unit(path);
    const double count = range.find("count") != nullptr ? parse_quantity(range["count"], Unit::none) : 0;
    if (range.find("count") != nullptr && (count < 2 || count > max_study_runs || count != std::floor(count)))
      refuse("a range has a whole number of points from 2 to {}, as in 1..100:5", max_study_runs);
    const Span span{parse_quantity(range["low"], unit),
                    parse_quantity(range["high"], unit),
                    static_cast<int>(count),
                    range["log"].integer != 0,
                    unit,
                    is_count(scenario, path)};
    if (!(span.low < span.high) || !std::isfinite(span.high - span.low))
      refuse("a range goes from a lower number to a higher, as in 1..100");
    if (span.is_log && span.low <= 0) refuse("a logarithmic range starts above 0");
    if (span.is_whole && (span.low != std::floor(span.low) || span.high != std::floor(span.high)))
      refuse("a range of a count begins and ends with whole numbers");
    check_number(setting, span.low);
    check_number(setting, span.high);
    return span;
  });
}

/// "LOW..HIGH:COUNT:log" as a table; nothing if the text is not a range.
std::optional<Node> parse_range(std::string_view typed) {
  const std::size_t dots = typed.find("..");
  if (dots == std::string_view::npos || typed.find_first_of(",{[\"'") != std::string_view::npos) return std::nullopt;
  if (typed.contains("...")) refuse("a range has two dots, as in 0..0.5; not \"{}\"", typed);
  Node range = Node::table().set("low", std::string(typed.substr(0, dots)));
  typed.remove_prefix(dots + 2);
  for (std::size_t colon = 0; (colon = typed.rfind(':')) != std::string_view::npos; typed = typed.substr(0, colon)) {
    const std::string part = lower_case(trimmed(typed.substr(colon + 1)));
    part == "log" ? range.set("log", true) : range.set("count", part);
  }
  return range.set("high", std::string(typed));
}

std::vector<Node> grid_values(const Axis& axis) {
  if (!axis.span) return axis.values;
  const Span& span = *axis.span;
  const bool takes_each = span.is_whole && !span.is_log && span.high - span.low < most_whole_numbers;
  const int count = span.count > 0 ? span.count
                    : takes_each   ? static_cast<int>(span.high - span.low) + 1
                                   : default_count;
  std::vector<Node> values;
  double last = undefined;
  for (int index = 0; index < count; ++index) {
    const double number = span.at(static_cast<double>(index) / (count - 1));
    if (std::exchange(last, number) != number) values.push_back(to_quantity(number, span.unit));
  }
  return values;
}

}  // namespace

double round_to_digits(double number, int digits) {
  return parse_quantity(text("{:.{}g}", number, digits), Unit::none);
}

std::string label_of(const Node& value) {
  if (value.is(Node::Type::text)) return value.text;
  std::vector<std::string> words;
  for (const Node& item : value.items) {
    if (item.is(Node::Type::text)) words.push_back(item.text);
  }
  if (!value.is(Node::Type::list) || words.size() < value.items.size()) return to_toml(value);
  return words.empty() ? "none" : joined(words, "+");
}

std::string describe_setting(double number, Unit unit) {
  if (!std::isfinite(number)) return describe_number(number);
  std::string rounded = describe_quantity(number, unit);
  if (std::abs(parse_quantity(rounded, unit) - number) <= 1e-12 * std::abs(number)) return rounded;
  return label_of(to_quantity(number == std::floor(number) ? number : round_to_digits(number, 5), unit));
}

bool is_count(const Scenario& scenario, std::string_view path) {
  return varied_path(path).empty() && scenario.address(path).setting->type == Type::count;
}

double Span::at(double share) const {
  if (share <= 0 || share >= 1) return share <= 0 ? low : high;
  const double number = is_log ? low * portable::pow(high / low, share) : low + share * (high - low);
  return std::clamp(is_whole ? std::round(number) : round_to_digits(number, 9), low, high);
}

Node Axis::written() const {
  Node node = span ? Node::table() : Node::list();
  node.items = values;
  if (!span) return node;
  node.set("low", to_quantity(span->low, span->unit)).set("high", to_quantity(span->high, span->unit));
  if (span->count > 0) node.set("count", span->count);
  if (span->is_log) node.set("log", true);
  return node;
}

std::vector<std::string> split_list(std::string_view typed) {
  std::vector<std::string> parts(1);
  int depth = 0;
  char quote = 0;
  for (const char letter : typed) {
    if (letter == quote) {
      quote = 0;
    } else if (quote == 0) {
      quote = letter == '"' || letter == '\'' ? letter : '\0';
      depth += int{letter == '{' || letter == '['} - int{letter == '}' || letter == ']'};
    }
    if (letter == ',' && depth == 0 && quote == 0) {
      parts.emplace_back();
    } else {
      parts.back() += letter;
    }
  }
  return parts;
}

Axis read_axis(const Scenario& scenario, const std::string& path, const Node& given) {
  if (given.find("low") != nullptr && given.find("dist") == nullptr)
    return {path, {}, read_span(scenario, path, given)};
  if (given.is(Node::Type::none)) refuse("{} needs values, or a range", path);
  Axis axis{path, given.is(Node::Type::list) ? given.items : std::vector{given}};
  if (given.is(Node::Type::text)) {
    if (const auto range = parse_range(given.text)) return {path, {}, read_span(scenario, path, *range)};
    axis.values.clear();
    for (const std::string& part : split_list(given.text)) axis.values.push_back(parse_value(part));
  }
  if (axis.values.empty()) refuse("{} needs at least one value", path);
  for (Node& value : axis.values) value = normalized_value(scenario, path, value);
  return axis;
}

std::vector<Axis> read_axes(const Scenario& scenario, const Node& given) {
  if (!given.is(Node::Type::table)) refuse("expected paths with their values, such as {{\"publisher.rate\": [1, 10]}}");
  if (given.items.size() > max_axes) refuse("a study varies at most {} settings", max_axes);
  std::vector<Axis> axes;
  for (const Node& item : given.items) {
    if (given.find(item.key) != &item) refuse("{} is varied twice; list all its values at once", item.key);
    axes.push_back(read_axis(scenario, item.key, item));
  }
  return axes;
}

Span span_around(const Scenario& scenario, const std::string& path, double factor) {
  const double number = scenario.number(path);
  if (!(number > 0) || std::isinf(number))
    refuse("{0} has no positive number in this scenario to vary around; give it a range, as in {0}=LOW..HIGH", path);
  Span span{number / factor, number * factor, 0, true, scenario.unit(path), is_count(scenario, path)};
  if (span.is_whole) span = {std::ceil(span.low), std::floor(span.high), 0, true, span.unit, true};
  if (const Setting* setting = varied_path(path).empty() ? scenario.address(path).setting : nullptr;
      setting != nullptr && setting->is_quantity()) {
    span.low = std::max(span.low, setting->min);
    span.high = std::min(span.high, setting->max);
  }
  return span;
}

std::vector<Overrides> grid(const std::vector<Axis>& axes) {
  std::vector<std::vector<Node>> values;
  double size = 1;
  for (const Axis& axis : axes) {
    size *= static_cast<double>(values.emplace_back(grid_values(axis)).size());
    if (size > max_study_runs) refuse("the grid has more than the limit of {} points", max_study_runs);
  }
  if (size == 0) refuse("each varied setting needs at least one value");
  std::vector<Overrides> points(static_cast<std::size_t>(size), Overrides(axes.size()));
  for (std::size_t point = 0; point < points.size(); ++point) {
    for (std::size_t axis = axes.size(), rest = point; axis-- > 0; rest /= values[axis].size())
      points[point][axis] = {axes[axis].path, values[axis][rest % values[axis].size()]};
  }
  return points;
}

std::vector<Overrides> place(const std::vector<Axis>& axes, const Design& design) {
  std::vector<Overrides> points;
  for (const std::vector<double>& shares : design) {
    Overrides& point = points.emplace_back();
    for (const Axis& axis : axes) {
      const double share = shares.at(point.size());
      const auto pick = [&](double count) { return std::clamp(std::floor(share * count), 0.0, count - 1); };
      if (!axis.span) {
        point.push_back(
            {axis.path, axis.values[static_cast<std::size_t>(pick(static_cast<double>(axis.values.size())))]});
        continue;
      }
      // Rounding would give the two ends of a count half their chance.
      const Span& span = *axis.span;
      const double number = span.is_whole && !span.is_log ? span.low + pick(span.high - span.low + 1) : span.at(share);
      point.push_back({axis.path, to_quantity(number, span.unit)});
    }
  }
  return points;
}

Overrides normalized(const Scenario& scenario, const Node& settings) {
  if (!settings.is(Node::Type::table)) refuse("expected paths with a value each, such as {{\"publisher.rate\": 50}}");
  Overrides overrides;
  for (const Node& item : settings.items) overrides.push_back({item.key, normalized_value(scenario, item.key, item)});
  return overrides;
}

Node to_node(const Overrides& overrides) {
  Node table = Node::table();
  for (const Override& each : overrides) table.set(each.path, each.value);
  return table;
}

}  // namespace latecomer
