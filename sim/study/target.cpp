#include "sim/study/target.hpp"

#include <algorithm>
#include <cmath>

#include "sim/base/error.hpp"
#include "sim/base/quantity.hpp"
#include "sim/base/time.hpp"

namespace latecomer {
namespace {

constexpr std::size_t max_length = 10'000;

struct Relation {
  std::string_view sign;
  bool is_upper;
  bool is_strict;
};
constexpr Relation relations[] = {{"<=", true, false}, {">=", false, false}, {"≤", true, false},  {"≥", false, false},
                                  {"<", true, true},   {">", false, true},   {"==", true, false}, {"=", true, false}};

Target parse_target(std::string_view typed) {
  for (const Relation& relation : relations) {
    const std::size_t place = typed.find(relation.sign);
    if (place == std::string_view::npos) continue;
    const std::string_view figure = trimmed(typed.substr(0, place));
    if (figure.empty() || figure.find_first_of("<>=!") != std::string_view::npos) break;
    const double bound = parse_figure_value(figure, typed.substr(place + relation.sign.size()));
    if (relation.sign.starts_with('=') && bound != 0)
      refuse("a noisy figure never equals a number; write \"{0} <= {1}\" or \"{0} >= {1}\"", figure, bound);
    return {std::string(figure), bound, relation.is_upper, relation.is_strict};
  }
  refuse("a target reads like \"reordered_pct <= 1\", in quotes in a shell; not \"{}\"", trimmed(typed).substr(0, 80));
}

}  // namespace

std::string Target::written() const {
  return text("{} {}{} {}", figure, is_upper ? "<" : ">", is_strict ? "" : "=", bound);
}

double parse_figure_value(std::string_view figure, std::string_view typed) {
  typed = trimmed(typed);
  if (figure.ends_with("_pct") && typed.ends_with('%')) typed.remove_suffix(1);
  const bool has_unit = !typed.empty() && (typed.back() < '0' || typed.back() > '9') && typed.back() != '.';
  const bool is_time = figure.ends_with("_ms") || figure.ends_with("_s");
  const bool is_rate = figure.ends_with("_rate") || figure.ends_with("throughput");
  double value = 0;
  try {
    value = parse_quantity(std::string(typed), has_unit && is_time ? Unit::duration
                                               : is_rate           ? Unit::rate
                                                                   : Unit::none);
  } catch (const InputError& error) {
    refuse("{}: {}", figure.substr(0, 80), error.what());
  }
  if (has_unit && figure.ends_with("_ms")) value = std::round(value * 1e9) / 1e6;
  if (!std::isfinite(value) || typed.ends_with('%'))
    refuse("{}: expected a number in the figure's own unit, not \"{}\"", figure.substr(0, 80), typed.substr(0, 80));
  return value;
}

std::vector<Target> parse_targets(std::string_view typed) {
  if (typed.size() > max_length) refuse("a target is at most {} characters long", max_length);
  std::vector<Target> targets;
  while (true) {
    const std::size_t end = std::min(typed.find(','), typed.find(" and "));
    targets.push_back(parse_target(typed.substr(0, end)));
    if (end == std::string_view::npos) return targets;
    typed.remove_prefix(end + (typed[end] == ',' ? 1 : 5));
  }
}

}  // namespace latecomer
