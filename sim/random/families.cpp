#include "sim/random/families.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <numbers>
#include <optional>

#include "sim/base/error.hpp"
#include "sim/base/portable_math.hpp"

namespace latecomer {
namespace {

/// From a quantity to the value drawn: seconds become nanoseconds.
double drawn_per_unit(Unit unit) { return unit == Unit::duration ? 1e9 : 1; }

double read_value(const Node& written, Unit unit) {
  const double value = parse_quantity(written, unit);
  if (value < 0) refuse("{} is negative", to_toml(written));
  const double limit = unit == Unit::duration ? 3650 * 86400.0 : 1e12;
  if (value > limit) refuse("{} is above the limit of {}", to_toml(written), describe_quantity(limit, unit));
  return value * drawn_per_unit(unit);
}

/// The probability that a name such as "p99", "p999" or "median" stands for.
std::optional<double> percentile_of(std::string_view name) {
  if (name == "median") return 0.5;
  if (!name.starts_with('p') || name.size() > 8 || name == "p100") return std::nullopt;
  std::string digits(name.substr(1));
  std::replace(digits.begin(), digits.end(), '_', '.');
  if (digits.size() > 2 && !digits.contains('.')) digits.insert(2, ".");
  double number = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), number);
  if (error != std::errc() || *end != '\0' || !(number > 0 && number < 100)) return std::nullopt;
  return number / 100;
}

struct Point {
  double normal_score;
  double value;
};

struct Parameters {
  const Node& table;
  Unit unit;

  bool has(std::string_view name) const { return table.find(name) != nullptr; }

  const Node& required(std::string_view name) const {
    if (!has(name)) refuse("the {} distribution needs {}", table["dist"].text, name);
    return table[name];
  }
  double value(std::string_view name) const { return read_value(required(name), unit); }
  double number(std::string_view name, double min, double max) const {
    const double number = parse_quantity(required(name), Unit::none);
    if (number < min || number > max) refuse("{} must be from {} to {}, not {}", name, min, max, number);
    return number;
  }
  const std::vector<Node>& list(std::string_view name) const {
    if (!required(name).is(Node::Type::list) || table[name].items.empty()) refuse("{} must be a list, not empty", name);
    return table[name].items;
  }

  /// The percentiles given, rising.
  std::vector<Point> points() const {
    std::vector<Point> points;
    for (const Node& item : table.items) {
      if (const auto share = percentile_of(item.key))
        points.push_back({portable::normal_quantile(*share), value(item.key)});
    }
    std::sort(points.begin(), points.end(), [](Point a, Point b) { return a.normal_score < b.normal_score; });
    for (std::size_t index = 0; index < points.size(); ++index) {
      if (points[index].value == 0) refuse("a median or percentile must be above zero");
      if (index == 0) continue;
      if (points[index].normal_score == points[index - 1].normal_score) refuse("a percentile is given twice");
      if (points[index].value < points[index - 1].value) refuse("a higher percentile cannot be below a lower one");
    }
    return points;
  }

  /// The scale, from whichever of scale, mean and median is given, and those two at a scale of 1.
  double scale(double unit_mean, double unit_median) const {
    if (int{has("scale")} + int{has("mean")} + int{has("median")} != 1) {
      refuse("the {} distribution needs exactly one of mean, median and scale", table["dist"].text);
    }
    if (has("mean") && !(unit_mean > 0 && std::isfinite(unit_mean))) refuse("with this shape there is no mean");
    if (has("scale")) return value("scale");
    return has("mean") ? value("mean") / unit_mean : value("median") / unit_median;
  }
};

/// Straight lines between points on lognormal probability paper, continued beyond the outer ones.
Distribution through(std::vector<Point> points) {
  if (points.front().value == points.back().value) return Distribution(points.front().value);
  for (Point& point : points) point.value = portable::log(point.value);
  return Distribution::continuous([points](const Tail& tail) {
    std::size_t high = 1;
    while (high + 1 < points.size() && points[high].normal_score < tail.normal_score) ++high;
    const Point& low = points[high - 1];
    const double slope = (points[high].value - low.value) / (points[high].normal_score - low.normal_score);
    return portable::exp(low.value + slope * (tail.normal_score - low.normal_score));
  });
}

Distribution lognormal(const Parameters& given) {
  const std::vector<Point> points = given.points();
  if (points.size() + std::size_t{given.has("mean")} + std::size_t{given.has("sigma")} != 2 ||
      (given.has("mean") && !given.has("sigma"))) {
    refuse("the lognormal distribution needs median and sigma, mean and sigma, or two percentiles such as p50 and p99");
  }
  if (points.size() == 2) return through(points);
  const double sigma = given.number("sigma", 0, 10);
  const Point known = points.empty() ? Point{sigma / 2, given.value("mean")} : points[0];
  return through({known, {known.normal_score + 1, known.value * portable::exp(sigma)}});
}

Distribution percentiles(const Parameters& given) {
  const std::vector<Point> points = given.points();
  if (points.size() < 2) refuse("give at least two percentiles, such as p50 and p99");
  return through(points);
}

Distribution exponential(const Parameters& given) {
  const double mean = given.scale(1, std::numbers::ln2);
  return Distribution::continuous([=](const Tail& tail) { return -mean * portable::log(tail.above()); });
}

Distribution uniform(const Parameters& given) {
  const double min = given.value("min");
  const double max = given.value("max");
  if (max < min) refuse("max is below min");
  return Distribution::continuous([=](const Tail& tail) { return max - (max - min) * tail.above(); });
}

Distribution normal(const Parameters& given) {
  const double mean = given.scale(1, 1);
  const double deviation = given.value(given.has("sigma") ? "sigma" : "sd");
  return Distribution::continuous([=](const Tail& tail) { return mean + deviation * tail.normal_score; });
}

Distribution gamma(const Parameters& given) {
  const double shape = given.number("shape", 0.01, 1e4);
  const double scale = given.scale(shape, portable::gamma_quantile(shape, 0.5, false));
  return Distribution::continuous(
      [=](const Tail& tail) { return scale * portable::gamma_quantile(shape, tail.probability, tail.upper); });
}

Distribution weibull(const Parameters& given) {
  const double power = 1 / given.number("shape", 0.05, 1e4);
  const double scale = given.scale(portable::gamma_function(1 + power), portable::pow(std::numbers::ln2, power));
  return Distribution::continuous(
      [=](const Tail& tail) { return scale * portable::pow(std::abs(portable::log(tail.above())), power); });
}

Distribution pareto(const Parameters& given) {
  const double shape = given.number("shape", 0.1, 1e4);
  const double scale = given.scale(shape / (shape - 1), portable::pow(2, 1 / shape));
  return Distribution::continuous([=](const Tail& tail) { return scale * portable::pow(tail.above(), -1 / shape); });
}

Distribution constant(const Parameters& given) { return Distribution(given.value("value")); }

Distribution mixture(const Parameters& given) {
  if (given.list("parts").size() > 100) refuse("a mixture has at most 100 parts");
  std::vector<Distribution::Part> parts;
  for (Node part : given.list("parts")) {
    if (part.find("weight") == nullptr) refuse("each part of a mixture is a table with a weight");
    if (part["dist"].text == "mixture") refuse("a mixture cannot hold another; list all the parts in one");
    const double weight = Parameters{part, given.unit}.number("weight", 0, 1e9);
    part.erase("weight");
    if (part.find("dist") == nullptr) part.set("dist", "constant");
    if (weight > 0) parts.push_back({weight, parse_distribution(part, given.unit)});
  }
  if (parts.empty()) refuse("the weights of a mixture cannot all be zero");
  return Distribution::mixture(parts);
}

Distribution samples(const Parameters& given) {
  std::vector<Distribution::Part> parts;
  for (const Node& value : given.list("values")) parts.push_back({1, Distribution(read_value(value, given.unit))});
  return Distribution::mixture(parts);
}

struct Family {
  std::string name;
  std::vector<std::string> parameters;  // "p99" stands for any percentile
  Distribution (*make)(const Parameters&);
};

const Family& family_of(const Node& table) {
  static const std::vector<Family> families = {
      {"constant", {"value"}, constant},
      {"exponential", {"mean", "median"}, exponential},
      {"lognormal", {"median", "mean", "sigma", "p99"}, lognormal},
      {"uniform", {"min", "max"}, uniform},
      {"normal", {"mean", "median", "sd", "sigma"}, normal},
      {"gamma", {"shape", "scale", "mean", "median"}, gamma},
      {"weibull", {"shape", "scale", "mean", "median"}, weibull},
      {"pareto", {"shape", "scale", "mean", "median"}, pareto},
      {"mixture", {"parts"}, mixture},
      {"percentiles", {"median", "p99"}, percentiles},
      {"samples", {"values"}, samples},
  };
  const std::string wanted = lower_case(table["dist"].text);
  std::vector<std::string> names;
  for (const Family& family : families) {
    if (family.name == wanted) return family;
    names.push_back(family.name);
  }
  refuse("dist must be one of {}; not \"{}\"", joined(names), wanted);
}

bool is_centre(std::string_view name) {
  return name == "median" || name == "p50" || name == "mean" || name == "scale" || name == "value";
}

/// For "parts.1.median", the part that it names; `parameter` becomes "median".
template <class Table>
Table& part_named(Table& mixture, std::string_view& parameter) {
  auto* parts = mixture.find("parts");
  for (std::size_t index = 0; parts != nullptr && index < parts->items.size(); ++index) {
    const std::string prefix = text("parts.{}.", index);
    if (!parameter.starts_with(prefix)) continue;
    parameter.remove_prefix(prefix.size());
    return parts->items[index];
  }
  refuse("the distribution has no {}", parameter);
}

}  // namespace

Distribution parse_distribution(const Node& written, Unit unit) {
  if (!written.is(Node::Type::table)) return Distribution(read_value(written, unit));
  const Family& family = family_of(written);
  for (const Node& item : written.items) {
    const bool is_percentile = percentile_of(item.key) && contains(family.parameters, "p99");
    if (item.key != "dist" && !is_percentile && !contains(family.parameters, item.key)) {
      refuse("the {} distribution has no {}; it takes {}", family.name, item.key, joined(family.parameters));
    }
  }
  return family.make({written, unit});
}

Unit parameter_unit(std::string_view parameter, Unit unit) {
  const std::string_view name = parameter.substr(parameter.rfind('.') + 1);
  return name == "sigma" || name == "shape" || name == "weight" ? Unit::none : unit;
}

double get_parameter(const Node& written, std::string_view parameter, Unit unit) {
  if (parameter.starts_with("parts.")) {
    Node part = part_named(written, parameter);
    if (parameter != "weight") part.erase("weight");
    return get_parameter(part, parameter, unit);
  }
  if (const Node* given = written.find(parameter)) return parse_quantity(*given, parameter_unit(parameter, unit));
  const Distribution distribution = parse_distribution(written, unit);
  if (parameter == "mean") return distribution.mean() / drawn_per_unit(unit);
  if (const auto share = percentile_of(parameter)) return distribution.quantile(*share) / drawn_per_unit(unit);
  if (parameter != "sigma") refuse("the distribution has no {}", parameter);
  if (distribution.is_constant()) return 0;
  return portable::log(distribution.quantile(portable::normal_cdf(1)) / distribution.quantile(0.5));
}

Node set_parameter(Node written, std::string_view parameter, const Node& value, Unit unit) {
  if (parameter.starts_with("parts.")) {
    Node& part = part_named(written, parameter);
    part.set(parameter, value);
    return written;
  }
  if (written.find(parameter) != nullptr) return written.set(parameter, value);
  if (!written.is(Node::Type::table)) {
    if (is_centre(parameter)) return value;
    written = Node::table().set("dist", "lognormal").set("median", written).set("sigma", 0);
  }
  const bool is_lognormal = family_of(written).name == "lognormal";
  if (is_lognormal && parameter == "mean") {
    return Node::table()
        .set("dist", "lognormal")
        .set("mean", value)
        .set("sigma", get_parameter(written, "sigma", unit));
  }
  if (is_centre(parameter)) {
    std::erase_if(written.items, [](const Node& item) { return is_centre(item.key); });
  } else if (is_lognormal) {
    const Node* given = written.find(written.find("p50") != nullptr ? "p50" : "median");
    const Node median = given != nullptr ? *given : to_quantity(get_parameter(written, "median", unit), unit);
    written = Node::table().set("dist", "lognormal").set("median", median);
  }
  return written.set(parameter, value);
}

}  // namespace latecomer
