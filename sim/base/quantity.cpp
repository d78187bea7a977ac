#include "sim/base/quantity.hpp"

#include <charconv>
#include <cmath>
#include <optional>
#include <span>

#include "sim/base/error.hpp"
#include "sim/base/pasted.hpp"
#include "sim/base/time.hpp"

namespace latecomer {
namespace {

struct Scale {
  std::string_view spellings;  // between spaces
  double multiplier;
  double divisor = 1;  // dividing by 1e3 is exact where multiplying by 1e-3 is not

  double apply(double number) const { return number * multiplier / divisor; }
};

constexpr Scale time_scales[] = {
    {" ns nanosecond nanoseconds ", 1, 1e9},
    {" us µs μs microsecond microseconds ", 1, 1e6},
    {" ms msec millis millisecond milliseconds ", 1, 1e3},
    {" s sec secs second seconds ", 1},
    {" m min mins minute minutes ", 60},
    {" h hr hrs hour hours ", 3600},
    {" d day days ", 86400},
    {" w week weeks ", 604800},
};
constexpr Scale byte_scales[] = {
    {" b byte bytes ", 1}, {" kb ", 1e3},     {" mb ", 1e6},     {" gb ", 1e9},     {" tb ", 1e12},
    {" kib ", 0x1p10},     {" mib ", 0x1p20}, {" gib ", 0x1p30}, {" tib ", 0x1p40},
};

const Scale* find_scale(std::span<const Scale> scales, std::string_view word) {
  const std::string padded = text(" {} ", word);
  for (const Scale& scale : scales) {
    if (scale.spellings.contains(padded)) return &scale;
  }
  return nullptr;
}

std::optional<double> take_number(std::string_view& rest) {
  double number = 0;
  const auto [end, error] = std::from_chars(rest.data(), rest.data() + rest.size(), number);
  if (error != std::errc() || !std::isfinite(number)) return std::nullopt;
  rest = trimmed(rest.substr(static_cast<std::size_t>(end - rest.data())));
  return number;
}

std::optional<double> read_duration(std::string_view rest) {
  double total = 0;
  double sign = 1;
  if (rest.starts_with('-')) {
    sign = -1;
    rest.remove_prefix(1);
  }
  do {
    const auto number = take_number(rest);
    const std::string_view word = rest.substr(0, rest.find_first_of("0123456789 "));
    const Scale* scale = find_scale(time_scales, word);
    if (!number || *number < 0 || scale == nullptr) return std::nullopt;
    total += scale->apply(*number);
    rest = trimmed(rest.substr(word.size()));
  } while (!rest.empty());
  return sign * total;
}

std::optional<double> read_rate(double count, std::string_view rest) {
  if (rest == "hz") return count;
  for (const std::string_view noun : {"messages", "msgs", "msg"}) {
    if (rest.starts_with(noun)) rest = trimmed(rest.substr(noun.size()));
  }
  if (!rest.starts_with('/') && !rest.starts_with("per ")) return std::nullopt;
  rest = trimmed(rest.substr(rest.starts_with('/') ? 1 : 4));
  const Scale* scale = find_scale(time_scales, rest);
  const auto period = scale != nullptr ? scale->apply(1) : read_duration(rest);
  if (!period || *period <= 0) return std::nullopt;
  return count / *period;
}

std::optional<double> read(std::string_view rest, Unit unit) {
  if (unit == Unit::duration) return read_duration(rest);
  const auto number = take_number(rest);
  if (!number || rest.empty()) return number;
  if (unit == Unit::rate) return read_rate(*number, rest);
  if (unit == Unit::none) return rest == "%" ? std::optional(*number / 100) : std::nullopt;
  const Scale* scale = find_scale(byte_scales, rest);
  return scale != nullptr ? std::optional(scale->apply(*number)) : std::nullopt;
}

std::string_view expectation(Unit unit) {
  switch (unit) {
    case Unit::duration: return R"(a duration with its unit, such as "10ms", "1.5s" or "7d")";
    case Unit::rate: return R"(a rate such as "50/s" or "300/min")";
    case Unit::bytes: return R"(a size such as "500B" or "1kB")";
    default: return "a number";
  }
}

}  // namespace

double parse_quantity(const Node& written, Unit unit) {
  if (written.is_number() && written.real == unlimited) return unlimited;
  if (written.is_number() && unit != Unit::duration && std::isfinite(written.real)) return written.real;
  if (written.is(Node::Type::text)) {
    std::string words = lower_case(trimmed(unpasted(written.text)));
    std::erase(words, '_');
    if (words == "unlimited") return unlimited;
    if (const auto value = read(words, unit); value && std::isfinite(*value)) return *value;
  }
  const bool has_comma = written.text.contains(',');
  refuse("expected {}, not {}{}", expectation(unit), to_toml(written).substr(0, 80),
         has_comma ? " (a comma is ambiguous: write a decimal point, and no thousands separator)" : "");
}

Node to_quantity(double value, Unit unit) {
  if (value == unlimited) return "unlimited";
  switch (unit) {
    case Unit::duration: {
      const double milliseconds = value * 1e3;
      const std::string in_seconds = text("{}s", value);
      const std::string in_milliseconds = text("{}ms", milliseconds);
      const bool reads_better = value < 1 && in_milliseconds.size() <= in_seconds.size() + 1 && value != 0;
      return reads_better && milliseconds / 1e3 == value ? in_milliseconds : in_seconds;
    }
    case Unit::rate: return text("{}/s", value);
    case Unit::bytes: return text("{}B", value);
    default: return value;
  }
}

std::string describe_quantity(double value, Unit unit) {
  if (value == unlimited) return "unlimited";
  const auto digits = [](double number) {
    return std::abs(number) >= 999.5 ? text("{:.0f}", number) : text("{:.3g}", number);
  };
  if (unit == Unit::rate) return digits(value) + "/s";
  if (unit == Unit::bytes) {
    if (value >= 1e9) return digits(value / 1e9) + "GB";
    if (value >= 1e6) return digits(value / 1e6) + "MB";
    return value >= 1e3 ? digits(value / 1e3) + "kB" : digits(value) + "B";
  }
  if (unit == Unit::none) return digits(value);
  if (value >= 2 * 86400) return digits(value / 86400) + "d";
  if (value >= 2 * 3600) return digits(value / 3600) + "h";
  return value >= 1 || value == 0 ? digits(value) + "s" : digits(value * 1e3) + "ms";
}

}  // namespace latecomer
