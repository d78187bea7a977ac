#include "models/scenario/setting.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "sim/base/error.hpp"
#include "sim/random/families.hpp"

namespace latecomer {
namespace {

std::string parse_choice(const Setting& setting, const Node& written) {
  std::string wanted = lower_case(trimmed(written.text));
  if (contains(setting.choices, wanted)) return wanted;
  std::ranges::replace_if(wanted, [](char letter) { return letter == '_' || letter == ' '; }, '-');
  if (contains(setting.choices, wanted)) return wanted;
  refuse("expected one of {}; not {}", joined(setting.choices), to_toml(written).substr(0, 80));
}

Node parse_choices(const Setting& setting, const Node& written) {
  Node chosen = Node::list();
  if (written.is(Node::Type::list)) {
    for (const Node& item : written.items) chosen.items.emplace_back(parse_choice(setting, item));
  } else {
    chosen.items.emplace_back(parse_choice(setting, written));
  }
  return chosen;
}

bool parse_flag(const Node& written) {
  if (written.is(Node::Type::flag)) return written.integer != 0;
  const std::string word = written.is_number() ? to_toml(written) : lower_case(trimmed(written.text));
  if (contains({"true", "yes", "on", "1"}, word)) return true;
  if (contains({"false", "no", "off", "0"}, word)) return false;
  refuse("expected true or false, not {}", to_toml(written).substr(0, 80));
}

double parse_in_range(const Setting& setting, const Node& written) {
  const double number = parse_quantity(written, setting.unit());
  if (number == unlimited && setting.allows_unlimited) return number;
  // Time is counted in whole nanoseconds.
  const double least_positive = setting.type == Type::duration ? 1e-9 : 1e-300;
  const bool too_small = number < setting.min || (setting.min_is_excluded && number < least_positive);
  if (too_small || number > setting.max || (setting.type == Type::count && number != std::floor(number))) {
    refuse("expected {}, not {}", setting.describe_range(), to_toml(written));
  }
  return number;
}

}  // namespace

const std::string& name_of(Kind kind) {
  static const std::string names[] = {"", "publisher", "topic", "subscription", "consumer", "downstream", "fault"};
  return names[std::to_underlying(kind)];
}

const std::string& name_of(Basis basis) {
  static const std::string names[] = {"given",  "imported", "blank",   "documented",
                                      "fitted", "assumed",  "example", "off"};
  return names[static_cast<std::size_t>(basis)];
}

Setting& Setting::range(double least, double most) {
  min = least;
  max = most;
  return *this;
}

Setting& Setting::positive() {
  min_is_excluded = type != Type::count;
  min = type == Type::count ? 1 : 0;
  return *this;
}

Setting& Setting::or_unlimited() {
  allows_unlimited = true;
  return *this;
}

Setting& Setting::plausible(double least, double most) {
  plausible_min = least;
  plausible_max = most;
  return *this;
}

Setting& Setting::one_of(const std::vector<std::string>& more_choices) {
  for (const std::string& choice : more_choices) {
    if (!contains(choices, choice)) choices.push_back(choice);
  }
  return *this;
}

Setting& Setting::implies(std::string choice, Basis basis, Defaults defaults) {
  if (type != Type::flag) one_of({choice});
  profiles.push_back({std::move(choice), basis, std::move(defaults)});
  return *this;
}

Setting& Setting::parsed_by(Parser custom_parser) {
  parser = custom_parser;
  return *this;
}

Unit Setting::unit() const {
  if (type == Type::duration || type == Type::delay) return Unit::duration;
  if (type == Type::bytes || type == Type::size) return Unit::bytes;
  return type == Type::rate ? Unit::rate : Unit::none;
}

std::string Setting::describe_range() const {
  if (type == Type::flag) return "true or false";
  if (type == Type::delay) return "a delay";
  if (type == Type::size) return "a size, or a distribution of sizes";
  if (type == Type::choice) return joined(choices);
  if (type == Type::choices) return "a list of " + joined(choices);
  if (!is_quantity()) return type == Type::text ? "text" : "see the meaning";
  return text("{}{} {} {} {}{}", type == Type::count ? "a whole number " : "", min_is_excluded ? "above" : "from",
              describe_quantity(min, unit()), min_is_excluded ? "up to" : "to", describe_quantity(max, unit()),
              allows_unlimited ? ", or \"unlimited\"" : "");
}

void Setting::parse(Value& value) const {
  value.parsed = true;
  if (is_quantity()) {
    value.number = parse_in_range(*this, value.written);
    // A number typed on the command line is saved as one given in Python is.
    if (value.written.text.find_first_not_of("0123456789.e+-") == std::string::npos)
      value.written = to_quantity(value.number, Unit::none);
  } else if (is_distribution()) {
    value.distribution = parse_distribution(value.written, unit());
  } else if (type == Type::flag) {
    value.written = parse_flag(value.written);
    value.number = static_cast<double>(value.written.integer);
  } else if (type == Type::choice) {
    value.written = parse_choice(*this, value.written);
  } else if (type == Type::choices) {
    value.written = parse_choices(*this, value.written);
  } else if (type == Type::custom) {
    value.custom = parser(value.written);
  } else if (!value.written.is(Node::Type::text)) {
    refuse("expected text in quotes, not {}", to_toml(value.written).substr(0, 80));
  }
}

}  // namespace latecomer
