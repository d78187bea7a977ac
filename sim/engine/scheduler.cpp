#include "sim/engine/scheduler.hpp"

#include <stdexcept>

namespace latecomer {

// The CPU cannot predict which function an event calls, and stalls until it has loaded the address. So that is loaded
// an event ahead, which leaves only a check that it can predict: that nothing was scheduled in between.
bool Scheduler::advance(int num_events) {
  Id expected = no_id;
  Function function = nullptr;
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
    if (event.action != expected) [[unlikely]]
      function = target.function;
    expected = queue_.likely_action();
    std::exchange(function, targets_[expected].function)(target.object, event.argument);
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
