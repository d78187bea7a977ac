#include "sim/engine/scheduler.hpp"

#include <stdexcept>

namespace latecomer {

bool Scheduler::advance(int num_events) {
  for (; num_events > 0; --num_events) {
    if (!queue_.has_next()) [[unlikely]]
      return false;
    const Time time = queue_.next_time();
    if (time > pause_ || time < now()) [[unlikely]] {
      if (!passes_pause(time)) return false;
      ++num_events;
      continue;
    }
    const Event event = queue_.pop();
    const Target& target = targets_[event.action];
    target.function(target.object, event.argument);
  }
  return true;
}

bool Scheduler::passes_pause(Time time) {
  if (time < now()) throw std::logic_error("an event was scheduled in the past");
  has_reached_end_ = time > end_;
  if (!has_reached_end_) pause_ = std::min(end_, look_(time));
  return !has_reached_end_;
}

}  // namespace latecomer
