#include "models/logs/clock.hpp"

#include <algorithm>

#include "sim/base/error.hpp"

namespace latecomer {
namespace {

/// So that the difference of any two times fits.
constexpr Time max_time = never / 2;
constexpr Time spreadsheet_days_to_1970 = 25'569;

Time unit_named(std::string_view name) {
  if (name == "d") return day;
  return name == "s" ? second : name == "ms" ? millisecond : name == "us" ? microsecond : name == "ns" ? 1 : 0;
}

/// The unit in which the number is a date from 2001 to 2096; 0 if there is none.
Time epoch_unit(const Decimal& number) {
  const double value = number.approximate();
  for (const Time unit : {second, millisecond, microsecond, Time{1}}) {
    const double nanoseconds = value * static_cast<double>(unit);
    if (nanoseconds >= 1e18 && nanoseconds < 4e18) return unit;
  }
  return 0;
}

}  // namespace

Clock::Clock(std::string column, ClockOptions options)
    : column_(std::move(column)), options_(std::move(options)), unit_(unit_named(options_.unit)) {}

Time Clock::read(const Cell& cell, Spelling& spelling) {
  if (cell.type == Cell::Type::integer) return from_number({cell.integer, 0});
  if (cell.type == Cell::Type::instant) return in_form(Form::dated, cell.integer);
  if (cell.type == Cell::Type::local_time) return in_form(Form::dated, from_local(cell.integer, {}));
  if (cell.type == Cell::Type::duration) {
    unit_ = 1;
    return in_form(Form::elapsed, cell.integer);
  }
  // Whichever kind the last cell was is tried first.
  const bool is_like_stamp = expects_stamps_ && cell.text.contains(':');
  if (!is_like_stamp) {
    if (const std::optional<Decimal> number = spelling.number(cell.text, false)) return from_number(*number);
  }
  const std::optional<Stamp> stamp = spelling.stamp(cell.text);
  if (!stamp) throw BadCell{"is not a time"};
  expects_stamps_ = true;
  has_other_offsets_ |= stamp->is_shifted || !stamp->zone.empty();
  if (!stamp->has_date) return in_form(Form::time_of_day, stamp->clock);
  return in_form(Form::dated, stamp->has_offset ? stamp->clock : from_local(stamp->clock, stamp->zone));
}

Time Clock::from_number(const Decimal& number) {
  const Time unit = unit_ != 0 ? unit_ : form_ == Form::elapsed ? 0 : epoch_unit(number);
  std::optional<Wide> time = number.scaled(unit == 0 ? second : unit);
  if (time && unit == day && *time > 0) *time -= Wide{spreadsheet_days_to_1970} * day;
  if (!time || *time > max_time || *time < -max_time)
    throw BadCell{"is out of range as a time; --time-unit names the unit of plain numbers"};
  // With a unit given, the size of a number says nothing about its form.
  return in_form(unit_ != 0 && form_ != Form::unknown ? form_
                 : unit == 0                          ? Form::elapsed
                                                      : Form::dated,
                 static_cast<Time>(*time));
}

Time Clock::from_local(Time clock, std::string_view zone) {
  if (zone.empty()) zone = options_.zone;
  assumes_utc_ |= zone.empty();
  if (zone.empty() || clock > max_time || clock < -max_time) return clock;
  if (const Time quarter_hour = clock / (15 * minute);
      quarter_hour != last_lookup_.quarter_hour || zone != last_lookup_.zone) {
    last_lookup_ = {std::string(zone), quarter_hour, options_.zone_offset(std::string(zone), clock / second) * second};
  }
  return clock - last_lookup_.offset;
}

Time Clock::in_form(Form form, Time time) {
  if (time > max_time || time < -max_time) throw BadCell{"is out of range as a time"};
  if (form_ != Form::unknown && form != form_)
    throw BadCell{"is not a time of the same kind as those before it; --time-unit names the unit of plain numbers"};
  form_ = form;
  earliest_ = std::min(earliest_, time);
  latest_ = std::max(latest_, time);
  return time;
}

void Clock::require_unambiguous(std::string_view origin) const {
  if (form_ == Form::time_of_day && latest_ - earliest_ > 12 * hour)
    refuse("{}: {} has times without dates, which may cross midnight; export it with dates", origin, column_);
  if (assumes_seconds() && earliest_ > 36'526 * second && latest_ < 60'000 * second && latest_ > earliest_ &&
      latest_ - earliest_ < second) {
    refuse("{}: {} is ambiguous: it may hold a spreadsheet's days or seconds. Pass --time-unit d or s", origin,
           column_);
  }
}

}  // namespace latecomer
