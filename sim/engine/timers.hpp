#pragma once

#include <functional>

#include "sim/engine/scheduler.hpp"

namespace latecomer {

/// Cancellable timers that share one callback. Nearly all timeouts are cancelled, and nearly all are set in order of
/// expiry. So they wait in a linked list, of which only the head is in the event queue, and cancelling is an unlink.
/// A timer that is set out of order gets an event of its own, which does nothing if the timer has gone.
class Timers {
 public:
  /// The callback gets the timer's argument. By then the timer is gone, and must not be cancelled.
  Timers(Scheduler& scheduler, std::function<void(Id)> expire);
  Timers(const Timers&) = delete;
  Timers& operator=(const Timers&) = delete;

  /// Returns the timer's id.
  Id set(Time expiry, Id argument) {
    const Id id = timers_.add();
    const Id last = timers_[list_end].previous;
    if (expiry < timers_[last].expiry) [[unlikely]] {
      timers_[id] = {id, id, argument, expiry};
      scheduler_.at(expiry, check_one_, id);
      return id;
    }
    timers_[id] = {last, list_end, argument, expiry};
    timers_[last].next = timers_[list_end].previous = id;
    if (expiry < next_check_) [[unlikely]]
      check_list_at(expiry);
    return id;
  }

  void cancel(Id id) {
    Timer& timer = timers_[id];
    timers_[timer.previous].next = timer.next;
    timers_[timer.next].previous = timer.previous;
    timer.expiry = gone;
    timers_.remove(id);
  }

 private:
  static constexpr Id list_end = 0;
  static constexpr Time gone = -1;

  struct Timer {
    Id previous;
    Id next;
    Id argument;
    Time expiry;
  };

  void check_list_at(Time time);
  void check_list();
  void check_one(Id id);

  Scheduler& scheduler_;
  Pool<Timer> timers_;
  Time next_check_ = never;
  Action check_list_;
  Action check_one_;
  std::function<void(Id)> expire_;
};

}  // namespace latecomer
