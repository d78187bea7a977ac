#include "models/publish/rate_curve.hpp"

#include <algorithm>
#include <cmath>

#include "models/scenario/catalog.hpp"
#include "sim/base/error.hpp"

namespace latecomer {
namespace {

using Schedule = std::vector<RateCurve::Step>;

constexpr double max_rate = 1e8;
constexpr Time daily_piece = 10 * minute;
constexpr Time horizon = 3650 * day;

std::shared_ptr<const void> parse_schedule(const Node& written) {
  constexpr const char* form = R"(expected a list such as [{ at = "60s", rate = "500/s", ramp = true }])";
  if (!written.is(Node::Type::list)) throw InputError(form);
  auto schedule = std::make_shared<Schedule>();
  for (const Node& step : written.items) {
    const bool has_ramp = step["ramp"].is(Node::Type::flag);
    if (step.find("at") == nullptr || step.find("rate") == nullptr || step.items.size() != (has_ramp ? 3 : 2))
      throw InputError(form);
    const double at = parse_quantity(step["at"], Unit::duration);
    const double rate = parse_quantity(step["rate"], Unit::rate);
    if (at < 0 || at > to_seconds(horizon) || (!schedule->empty() && from_seconds(at) <= schedule->back().at)) {
      refuse("each step's time must be later than the one before, and within 10 years");
    }
    if (rate < 0 || rate > max_rate) refuse("a rate must be from 0 to {:.0f}/s", max_rate);
    schedule->push_back({from_seconds(at), rate, step["ramp"].integer != 0});
  }
  return schedule;
}

Schedule::const_iterator step_after(const Schedule& schedule, Time time) {
  return std::partition_point(schedule.begin(), schedule.end(),
                              [&](const RateCurve::Step& step) { return step.at <= time; });
}

/// From 1 at the peak to -1 twelve hours away: a cubic within 2% of a cosine.
double daily_wave(Time since_peak) {
  const double away = 1 - std::abs(static_cast<double>(since_peak % day) / (12 * hour) - 1);
  return 1 - 2 * away * away * (3 - 2 * away);
}

}  // namespace

void register_rates(Catalog& catalog) {
  catalog.declare(Kind::run)
      .add("load_factor", Type::number, 1, Basis::off, "Scales every publisher's traffic, whatever its pattern.")
      .range(0, 1e6)
      .positive();
  const Declarations publisher = catalog.declare(Kind::publisher);
  publisher.add("rate", Type::rate, "10/s", Basis::example, "Messages a second, in total over `count` publishers.")
      .range(0, max_rate);
  publisher
      .add("schedule", Type::custom, Node::list(), Basis::off,
           R"(Changes of rate, as [{ at = "60s", rate = "500/s" }]. With ramp = true, a step is approached in a line.)")
      .parsed_by(parse_schedule);
  publisher.add("spike.factor", Type::number, 1, Basis::off, "Multiplies the rate during the spike.").range(0, 1e6);
  publisher.add("spike.at", Type::duration, "10s", Basis::example, "When the spike begins.");
  publisher.add("spike.duration", Type::duration, "10s", Basis::example, "How long the spike lasts.");
  publisher.add("daily.amplitude", Type::probability, 0, Basis::off,
                "How far the rate swings each day, as a share of its mean.");
  publisher
      .add("daily.peak", Type::duration, "14h", Basis::example, "When the daily peak comes, from the start of the run.")
      .range(0, 86400);
}

RateCurve::RateCurve(const Section& publisher, double scale) : scale_(scale), publisher_(&publisher) { next_piece(); }

double RateCurve::peak_rate(const Section& publisher) {
  double peak = publisher.number("rate");
  for (const Step& step : publisher.custom<Schedule>("schedule")) peak = std::max(peak, step.rate);
  return peak * std::max(1.0, publisher.number("spike.factor")) * (1 + publisher.number("daily.amplitude"));
}

double RateCurve::rate_at(Time time, Time piece) const {
  const auto& schedule = publisher_->custom<Schedule>("schedule");
  const auto next = step_after(schedule, piece);
  const Step last = next == schedule.begin() ? Step{0, publisher_->number("rate"), false} : *(next - 1);
  double rate = last.rate;
  if (next != schedule.end() && next->ramp) {
    rate += (next->rate - last.rate) * static_cast<double>(time - last.at) / static_cast<double>(next->at - last.at);
  }
  const Time into_spike = piece - publisher_->time("spike.at");
  if (into_spike >= 0 && into_spike < publisher_->time("spike.duration")) rate *= publisher_->number("spike.factor");
  return scale_ * rate *
         (1 + publisher_->number("daily.amplitude") * daily_wave(time + day - publisher_->time("daily.peak")));
}

void RateCurve::next_piece() {
  start_ = end_;
  start_count_ = end_count_;
  end_ = never;
  const auto end_by = [&](Time time) { end_ = time > start_ ? std::min(end_, time) : end_; };
  const auto& schedule = publisher_->custom<Schedule>("schedule");
  if (const auto next = step_after(schedule, start_); next != schedule.end()) end_by(next->at);
  if (publisher_->number("spike.factor") != 1) {
    end_by(publisher_->time("spike.at"));
    end_by(publisher_->time("spike.at") + publisher_->time("spike.duration"));
  }
  if (publisher_->number("daily.amplitude") != 0 && start_ < horizon)
    end_by(start_ - start_ % daily_piece + daily_piece);

  rate_ = rate_at(start_, start_);
  period_ = 1e9 / rate_;
  const double end_rate = end_ == never ? rate_ : rate_at(end_, start_);
  const double length = to_seconds(end_ == never ? never : end_ - start_);
  slope_ = (end_rate - rate_) / length;
  end_count_ = end_ == never ? unlimited : start_count_ + (rate_ + end_rate) / 2 * length;
}

Time RateCurve::time_on_slope(double count) const {
  if (count == 0) return start_;
  const double root = std::sqrt(std::max(0.0, rate_ * rate_ + 2 * slope_ * count));
  return std::min(end_, later(start_, from_seconds(2 * count / (rate_ + root))));
}

std::pair<Time, Time> RateCurve::next_gap(Time time) {
  while (end_ != never && (time >= end_ || (rate_ == 0 && slope_ == 0))) next_piece();
  if (rate_ == 0 && slope_ == 0) return {never, never};
  time = std::max(time, start_);
  if (slope_ == 0) return {time, to_time(period_)};
  const double elapsed = to_seconds(time - start_);
  return {time, std::max<Time>(0, time_on_slope((rate_ + slope_ * elapsed / 2) * elapsed + 1) - time)};
}

}  // namespace latecomer
