#include "models/logs/spelling.hpp"

#include <algorithm>
#include <charconv>
#include <utility>

#include "sim/base/error.hpp"

namespace latecomer {
namespace {

constexpr auto npos = std::string_view::npos;
constexpr int max_digits = 36;
constexpr auto powers_of_ten = [] {
  std::array<Wide, max_digits + 1> powers{1};
  for (std::size_t power = 1; power < powers.size(); ++power) powers[power] = powers[power - 1] * 10;
  return powers;
}();
constexpr std::array<std::string_view, 4> spaces{" ", "\t", "\u00A0", "\u202F"};

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

/// The length of the mark between groups of thousands with which `rest` starts; 0 if there is none.
std::size_t group_mark(std::string_view rest) {
  for (const std::string_view mark : {",", ".", "'", "_", " ", "\u00A0", "\u202F", "\u2019"}) {
    const std::size_t end = mark.size() + 3;
    if (rest.starts_with(mark) && rest.size() >= end && std::all_of(&rest[mark.size()], rest.data() + end, is_digit) &&
        (rest.size() == end || !is_digit(rest[end]))) {
      return mark.size();
    }
  }
  return 0;
}

/// Spreadsheets keep a long number whole by writing '123 or ="123".
std::string_view unwrapped(std::string_view cell) {
  if (cell.starts_with('\'')) return cell.substr(1);
  return cell.size() > 3 && cell.starts_with("=\"") && cell.ends_with('"') ? cell.substr(2, cell.size() - 3) : cell;
}

}  // namespace

std::optional<Wide> Decimal::scaled(std::int64_t factor) const {
  Wide value = digits;
  int power = exponent;
  for (; power < 0 && factor % 10 == 0; factor /= 10) ++power;
  if (__builtin_mul_overflow(value, Wide{factor}, &value) || power > max_digits) return {};
  if (power < -max_digits) return 0;
  const Wide scale = powers_of_ten[static_cast<std::size_t>(std::abs(power))];
  if (power < 0) return value / scale + 2 * (value % scale) / scale;
  if (__builtin_mul_overflow(value, scale, &value)) return {};
  return value;
}

std::optional<Wide> Decimal::whole() const {
  if (exponent == 0) return digits;
  if (exponent < -max_digits || (exponent < 0 && digits % powers_of_ten[static_cast<std::size_t>(-exponent)] != 0))
    return {};
  // 1.23457E+18 is what a spreadsheet leaves of a long number.
  return exponent > 6 ? std::nullopt : scaled(1);
}

double Decimal::approximate() const {
  auto value = static_cast<double>(digits);
  double scale = 1;
  for (int power = 0; power < std::abs(exponent); ++power) scale *= 10;
  return exponent < 0 ? value / scale : value * scale;
}

Spelling::Spelling(std::string_view decimal, std::string_view date_order, char usual_decimal)
    : decimal_comma_{decimal.empty() ? usual_decimal == ',' : decimal == ",", !decimal.empty(), {}},
      day_first_{date_order != "mdy", !date_order.empty(), {}} {}

void Spelling::learn(Choice& choice, bool value) {
  if (choice.is_known) return;
  needs_correction_ |= value != choice.value && !choice.guessed_for.empty();
  choice = {value, true, {}};
}

bool Spelling::consult(Choice& choice, std::string_view cell) {
  if (!choice.is_known && choice.guessed_for.empty()) choice.guessed_for = cell;
  return choice.value;
}

bool Spelling::take_correction() { return std::exchange(needs_correction_, false); }

void Spelling::require_decided(std::string_view origin) const {
  if (!day_first_.guessed_for.empty()) {
    refuse(
        "{}: \"{}\" is ambiguous: nothing shows whether the day or the month comes first. Pass --date-order dmy or mdy",
        origin, day_first_.guessed_for);
  }
  const bool is_doubtful =
      doubts_usual_decimal_ || (has_guess_[0] && has_hundreds_[0]) || (has_guess_[1] && has_hundreds_[1]);
  if (!decimal_comma_.guessed_for.empty() && is_doubtful) {
    refuse("{}: \"{}\" is ambiguous: its mark may set off decimals or thousands. Pass --decimal . or --decimal ,",
           origin, decimal_comma_.guessed_for);
  }
}

std::size_t Spelling::find_decimal_mark(std::string_view digits, int marks, bool is_count) {
  const std::size_t last = digits.find_last_of(".,");
  const bool is_comma = digits[last] == ',';
  bool is_decimal = marks == 1 || digits.find(digits[last]) == last;
  if (marks == 1 && last >= 1 && last <= 3 && digits.size() == last + 4 && digits[0] != '0') {
    if (!is_count || digits.ends_with("000")) {
      is_decimal = consult(decimal_comma_, digits) == is_comma;
      has_guess_[is_count ? 1 : 0] = true;
      doubts_usual_decimal_ |= !is_decimal;
      return is_decimal ? last : npos;
    }
    is_decimal = false;
  }
  learn(decimal_comma_, is_decimal == is_comma);
  return is_decimal ? last : npos;
}

std::optional<Decimal> Spelling::number(std::string_view cell, bool is_count) {
  std::int64_t plain = 0;
  if (const auto read = std::from_chars(cell.data(), cell.data() + cell.size(), plain);
      read.ec == std::errc() && read.ptr == cell.data() + cell.size()) {
    has_hundreds_[is_count ? 1 : 0] |= cell.size() == 3;
    return Decimal{plain, 0};
  }
  cell = unwrapped(cell);
  const bool is_negative = cell.starts_with('-') || cell.starts_with("\u2212");
  if (is_negative || cell.starts_with('+')) cell.remove_prefix(cell.starts_with("\u2212") ? 3 : 1);

  Decimal number;
  int marks = 0;
  for (std::size_t place = 0; place < cell.size(); ++place) {
    const char letter = cell[place];
    if (is_digit(letter)) continue;
    if (letter == '.' || letter == ',') {
      ++marks;
    } else if (letter == 'e' || letter == 'E') {
      const std::string_view power = cell.substr(place + (cell.substr(place + 1).starts_with('+') ? 2 : 1));
      const auto read = std::from_chars(power.data(), power.data() + power.size(), number.exponent);
      if (read.ec != std::errc() || read.ptr != power.data() + power.size()) return {};
      if (number.exponent < -400 || number.exponent > 400) return {};
      cell = cell.substr(0, place);
      // Nobody groups the thousands before an exponent.
      if (marks == 1) marks = -1;
    } else if (const std::size_t length = group_mark(cell.substr(place)); length > 0) {
      place += length - 1;
    } else {
      return {};
    }
  }
  if (cell.empty() || cell.size() > 100 || (marks > 1 && group_mark(cell.substr(cell.find_first_of(".,"))) == 0))
    return {};
  const std::size_t mark = marks == 0  ? npos
                           : marks < 0 ? cell.find_last_of(".,")
                                       : find_decimal_mark(cell, marks, is_count);

  int num_digits = 0;
  for (std::size_t place = 0; place < cell.size(); ++place) {
    if (place == mark) continue;
    const bool is_fraction = mark != npos && place > mark;
    if (!is_digit(cell[place])) {
      const std::size_t length = group_mark(cell.substr(place));
      if (length == 0 || is_fraction) return {};
      place += length - 1;
    } else if (++num_digits <= (is_fraction ? 24 : max_digits)) {
      number.digits = number.digits * 10 + (cell[place] - '0');
      number.exponent -= is_fraction ? 1 : 0;
    } else if (!is_fraction) {
      return {};
    }
  }
  if (is_negative) number.digits = -number.digits;
  return num_digits == 0 ? std::nullopt : std::optional(number);
}

bool is_blank(std::string_view cell) {
  constexpr std::array<std::string_view, 12> blanks{"",     "-",   "na",  "n/a",  "nan",  "nat",
                                                    "null", "nil", "\\n", "none", "<na>", "#n/a"};
  if (cell.size() > 4 || (!cell.empty() && is_digit(cell.back()))) return false;
  return std::find(blanks.begin(), blanks.end(), lower_case(cell)) != blanks.end();
}

std::string_view stripped(std::string_view cell) {
  const auto is_plain = [](char letter) { return letter > ' ' && letter < 127; };
  for (std::size_t size = npos;
       !cell.empty() && cell.size() != size && !(is_plain(cell[0]) && is_plain(cell.back()));) {
    size = cell.size();
    for (const std::string_view space : spaces) {
      if (cell.starts_with(space)) cell.remove_prefix(space.size());
      if (cell.ends_with(space)) cell.remove_suffix(space.size());
    }
  }
  return cell;
}

std::string to_text(Wide number) {
  std::string digits;
  for (Wide rest = number; rest != 0 || digits.empty(); rest /= 10)
    digits += static_cast<char>('0' + std::abs(static_cast<int>(rest % 10)));
  if (number < 0) digits += '-';
  return {digits.rbegin(), digits.rend()};
}

}  // namespace latecomer
