#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "sim/base/time.hpp"

namespace latecomer {

__extension__ using Wide = __int128;

/// A number exactly as written: `digits` × 10^`exponent`.
struct Decimal {
  Wide digits = 0;
  int exponent = 0;

  /// Times `factor`, rounded; nothing if that is out of range.
  std::optional<Wide> scaled(std::int64_t factor) const;
  std::optional<Wide> whole() const;
  double approximate() const;
};

/// A date and time, or a time of day, as written.
struct Stamp {
  Time clock = 0;  ///< From 1970 on the writer's clock, less any offset that is written as a number.
  bool has_date = true;
  bool has_offset = false;
  bool is_shifted = false;  ///< The offset is not zero.
  std::string_view zone;    ///< A zone that is written as a name.
};

/// How a log writes numbers and dates. 1,234 and 03/04/2026 each have two readings, so the other cells decide.
class Spelling {
 public:
  /// `decimal` is "." or ",", and `date_order` "dmy" or "mdy"; empty where the cells are to show it.
  Spelling(std::string_view decimal, std::string_view date_order, char usual_decimal);

  /// `is_count`: the column holds whole numbers.
  std::optional<Decimal> number(std::string_view cell, bool is_count);
  std::optional<Stamp> stamp(std::string_view cell);

  /// True, once, if a cell has shown that earlier ones were read the wrong way.
  bool take_correction();
  /// Refuses a log whose cells never decided.
  void require_decided(std::string_view origin) const;

 private:
  /// A choice between two readings, which starts as a guess.
  struct Choice {
    bool value = false;
    bool is_known = false;
    std::string guessed_for;  ///< The first cell that rested on the guess.
  };

  void learn(Choice& choice, bool value);
  static bool consult(Choice& choice, std::string_view cell);
  /// The place of the decimal mark, or npos. `marks` is how many points and commas there are.
  std::size_t find_decimal_mark(std::string_view digits, int marks, bool is_count);
  bool order_day_and_month(int& day, int& month, char separator, std::string_view cell);

  Choice decimal_comma_;
  Choice day_first_;
  bool needs_correction_ = false;
  bool doubts_usual_decimal_ = false;
  /// By `is_count`. Beside 999, 1.234 may well be a thousand and more.
  std::array<bool, 2> has_hundreds_{}, has_guess_{};
};

/// Whether a trimmed cell is empty or says so, as NA and null do.
bool is_blank(std::string_view cell);
/// Without spaces around it, no-break spaces included.
std::string_view stripped(std::string_view cell);
std::string to_text(Wide number);

}  // namespace latecomer
