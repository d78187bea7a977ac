#pragma once

#include <functional>
#include <utility>

#include "sim/engine/scheduler.hpp"

namespace latecomer {

/// Rings at the earliest time that it has been set to, and forgets the later ones.
class Alarm {
 public:
  Alarm(Scheduler& scheduler, std::function<void()> ring)
      : scheduler_(scheduler), action_(scheduler.bind<&Alarm::on_due>(this)), ring_(std::move(ring)) {}
  Alarm(const Alarm&) = delete;
  Alarm& operator=(const Alarm&) = delete;

  void set(Time time) {
    if (time < due_) scheduler_.at(due_ = time, action_);
  }

 private:
  void on_due() {
    if (due_ != scheduler_.now()) return;
    due_ = never;
    ring_();
  }

  Scheduler& scheduler_;
  Time due_ = never;
  Action action_;
  std::function<void()> ring_;
};

}  // namespace latecomer
