#include "sim/engine/scheduler.hpp"

#include <stdexcept>

namespace latecomer {

bool Scheduler::advance(int num_events) {
  for (Event event{}; num_events > 0; --num_events) {
    if (!queue_.pop(event)) [[unlikely]]
      return false;
    if (event.time > pause_) [[unlikely]] {
      has_reached_end_ = event.time > end_;
      if (has_reached_end_) return false;
      pause_ = std::min(end_, look_(event.time));
    }
    if (event.time < now_) [[unlikely]]
      throw std::logic_error("an event was scheduled in the past");
    now_ = event.time;
    const Target& target = targets_[event.action];
    target.function(target.object, event.argument);
  }
  return true;
}

}  // namespace latecomer
