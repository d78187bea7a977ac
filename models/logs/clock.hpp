#pragma once

#include <functional>
#include <string>
#include <vector>

#include "models/logs/spelling.hpp"
#include "models/simulate.hpp"

namespace latecomer {

/// A cell as a file's reader hands it over: text, or a value of a typed column.
struct Cell {
  enum class Type : std::uint8_t { none, text, integer, instant, local_time, duration };

  Type type = Type::none;
  std::int64_t integer = 0;  ///< Times are in nanoseconds.
  std::string_view text;
};

/// Why a cell cannot be used. It follows the cell in a sentence.
struct BadCell {
  std::string reason;
};

/// Seconds by which a zone is ahead of UTC when its clocks show `local` seconds from 1970. Refuses an unknown zone,
/// and a time that its clocks showed twice.
using ZoneOffset = std::function<std::int64_t(const std::string& zone, std::int64_t local)>;

struct ClockOptions {
  std::string unit;  ///< Of plain numbers; empty to go by their size.
  std::string zone;  ///< Of times that name none; empty for UTC.
  ZoneOffset zone_offset;
};

/// Reads one column of times into nanoseconds.
class Clock {
 public:
  Clock(std::string column, ClockOptions options);

  /// Throws `BadCell`.
  Time read(const Cell& cell, Spelling& spelling);
  /// Refuses times that have two readings.
  void require_unambiguous(std::string_view origin) const;

  /// Whether the times are plain numbers of no known unit, taken as seconds.
  bool assumes_seconds() const { return form_ == Form::elapsed && unit_ == 0; }
  /// Whether some times named no zone and were taken as UTC, and whether some were at another offset.
  bool assumes_utc() const { return assumes_utc_; }
  /// Whether its dates need no zone.
  bool has_instants() const { return form_ == Form::dated && !assumes_utc_; }
  bool has_other_offsets() const { return has_other_offsets_; }

 private:
  enum class Form : std::uint8_t { unknown, dated, elapsed, time_of_day };

  Time from_number(const Decimal& number);
  Time from_local(Time clock, std::string_view zone);
  Time in_form(Form form, Time time);

  std::string column_;
  ClockOptions options_;
  Time unit_ = 0;
  Form form_ = Form::unknown;
  bool expects_stamps_ = false;
  bool assumes_utc_ = false;
  bool has_other_offsets_ = false;
  Time earliest_ = never;
  Time latest_ = -never;
  struct {
    std::string zone;
    Time quarter_hour = never;
    Time offset = 0;
  } last_lookup_;
};

}  // namespace latecomer
