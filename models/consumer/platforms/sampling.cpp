#include "models/consumer/platforms/sampling.hpp"

#include "models/subscription/ticks.hpp"

namespace latecomer {

Ticker::Ticker(Scheduler& scheduler, Time interval, Time offset, std::function<bool()> tick)
    : scheduler_(scheduler),
      interval_(interval),
      offset_(offset),
      action_(scheduler.bind<&Ticker::on_tick>(this)),
      tick_(std::move(tick)) {}

void Ticker::schedule() {
  is_awake_ = true;
  scheduler_.at(next_tick(offset_ - interval_, interval_, scheduler_.now()), action_);
}

void Ticker::on_tick() {
  is_awake_ = false;
  if (tick_()) wake();
}

double Delayed::value(Time now) {
  while (!readings_.empty() && readings_.front().first <= now - delay_) value_ = readings_.pop().second;
  return value_;
}

double Trailing::rate(Time now, double total) {
  earlier_.record(now, total);
  return (total - earlier_.value(now)) / to_seconds(earlier_.delay());
}

}  // namespace latecomer
