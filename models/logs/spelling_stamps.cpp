#include <algorithm>
#include <chrono>
#include <utility>

#include "models/logs/spelling.hpp"
#include "sim/base/text.hpp"

namespace latecomer {
namespace {

class Scanner {
 public:
  explicit Scanner(std::string_view cell) : rest_(cell) {}

  char next() const { return rest_.empty() ? '\0' : rest_[0]; }
  bool at_digit() const { return next() >= '0' && next() <= '9'; }
  bool at_letter() const { return (next() | 0x20) >= 'a' && (next() | 0x20) <= 'z'; }
  std::string_view rest() const { return rest_; }

  bool take(char wanted) {
    if (next() != wanted) return false;
    rest_.remove_prefix(1);
    return true;
  }
  void skip(std::string_view any_of) {
    while (!rest_.empty() && !at_digit() && any_of.find(rest_[0]) != std::string_view::npos) rest_.remove_prefix(1);
  }
  /// Up to `most` digits; -1 if there are none.
  int digits(int most) {
    int value = 0;
    for (width = 0; width < most && at_digit(); ++width, rest_.remove_prefix(1)) value = value * 10 + (rest_[0] - '0');
    return width == 0 ? -1 : value;
  }
  std::string word() {
    std::string letters;
    for (; at_letter(); rest_.remove_prefix(1)) letters += static_cast<char>(rest_[0] | 0x20);
    return letters;
  }

  int width = 0;  ///< Of the last digits.

 private:
  std::string_view rest_;
};

/// From 1; 0 if the word starts with none of the three-letter names.
int place_among(std::string_view names, const std::string& word) {
  const std::size_t place = word.size() < 3 ? std::string_view::npos : names.find(word.substr(0, 3));
  return place != std::string_view::npos && place % 4 == 0 ? static_cast<int>(place / 4) + 1 : 0;
}

int month_named(const std::string& word) {
  return place_among("jan feb mar apr may jun jul aug sep oct nov dec", word);
}

struct Date {
  int year = -1, month = -1, day = -1;
  char separator = 0;  ///< Set if day and month may be the other way round.
};

Date scan_date(Scanner& scanner) {
  Date date;
  if (Scanner ahead = scanner; ahead.at_letter() && place_among("mon tue wed thu fri sat sun", ahead.word()) != 0) {
    ahead.skip(", ");
    scanner = ahead;
  }
  if (scanner.at_letter()) {
    date.month = month_named(scanner.word());
    scanner.skip(". ");
    date.day = scanner.digits(2);
    scanner.skip(", ");
  } else {
    const int first = scanner.digits(4);
    const bool starts_with_year = scanner.width == 4;
    const char separator = scanner.next();
    scanner.skip("-/. ");
    const bool is_named = scanner.at_letter();
    date.month = is_named ? month_named(scanner.word()) : scanner.digits(2);
    scanner.skip("-/., ");
    if (starts_with_year) return {first, date.month, scanner.digits(2)};
    date.day = first;
    if (!is_named) date.separator = separator;
  }
  date.year = scanner.digits(4);
  if (scanner.width == 2) date.year += 2000;
  return date;
}

std::optional<Time> scan_time_of_day(Scanner& scanner) {
  int hours = scanner.digits(2);
  const bool has_colons = scanner.take(':');
  const int minutes = scanner.digits(2);
  const bool has_seconds = !has_colons || scanner.take(':');
  const int seconds = has_seconds ? scanner.digits(2) : 0;
  Time fraction = 0;
  if (has_seconds && (scanner.take('.') || scanner.take(','))) {
    fraction = scanner.digits(9);
    for (int width = scanner.width; width < 9; ++width) fraction *= 10;
    while (scanner.at_digit()) scanner.digits(1);
  }
  Scanner ahead(stripped(scanner.rest()));
  if ((ahead.next() | 0x20) == 'a' || (ahead.next() | 0x20) == 'p') {
    if (const std::string half = ahead.word(); half == "am" || half == "pm") {
      if (hours > 12) return {};
      hours = hours % 12 + (half == "pm" ? 12 : 0);
      scanner = ahead;
    }
  }
  if (hours < 0 || hours > 23 || minutes < 0 || minutes > 59 || seconds < 0 || seconds > 60 || fraction < 0) return {};
  return hours * hour + minutes * minute + seconds * second + fraction;
}

bool scan_zone(Scanner& scanner, Stamp& stamp) {
  scanner.skip(" ");
  if (scanner.rest().empty()) return true;
  if (scanner.at_letter()) {
    stamp.zone = scanner.rest();
    const std::string name = scanner.word();
    if (name != "z" && name != "utc" && name != "gmt") return true;
    stamp.zone = {};
    scanner.skip(" ");
  }
  stamp.has_offset = true;
  if (scanner.rest().empty()) return true;
  const bool is_behind = scanner.take('-');
  if (!is_behind && !scanner.take('+')) return false;
  const int hours = scanner.digits(2);
  scanner.take(':');
  const int minutes = std::max(scanner.digits(2), 0);
  stamp.clock -= (is_behind ? -1 : 1) * (hours * hour + minutes * minute);
  stamp.is_shifted = hours + minutes != 0;
  // Go, Java and JavaScript add the zone's name after its offset.
  scanner.skip(" ([");
  return hours >= 0 && hours < 24 && minutes < 60 && (scanner.rest().empty() || scanner.at_letter());
}

}  // namespace

bool Spelling::order_day_and_month(int& day_of_month, int& month, char separator, std::string_view cell) {
  if (day_of_month == month) return true;
  const bool is_plain = day_of_month > 12 || month > 12;
  // Dates with points are day first wherever they are used.
  if (is_plain || separator == '.') learn(day_first_, month <= 12);
  if (!consult(day_first_, cell)) std::swap(day_of_month, month);
  return month <= 12;
}

std::optional<Stamp> Spelling::stamp(std::string_view cell) {
  Scanner scanner(cell);
  Stamp stamp;
  Date date;
  stamp.has_date = cell.size() < 3 || (cell[1] != ':' && cell[2] != ':');
  if (stamp.has_date) {
    date = scan_date(scanner);
    if (date.year < 1700 || date.year > 2260 || date.month < 1 || date.day < 1 || date.day > 31) return {};
    scanner.skip("Tt_:,@ ");
  }
  if (!scanner.rest().empty()) {
    const std::optional<Time> time = scan_time_of_day(scanner);
    if (!time) return {};
    stamp.clock = *time;
    if (!scan_zone(scanner, stamp)) return {};
  }
  if (!stamp.has_date) return stamp;
  if (date.separator != 0 && !order_day_and_month(date.day, date.month, date.separator, cell)) return {};
  const std::chrono::year_month_day calendar = std::chrono::year(date.year) / date.month / date.day;
  if (!calendar.ok()) return {};
  stamp.clock += std::chrono::sys_days(calendar).time_since_epoch().count() * day;
  return stamp;
}

}  // namespace latecomer
