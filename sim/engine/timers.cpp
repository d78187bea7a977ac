#include "sim/engine/timers.hpp"

namespace latecomer {

Timers::Timers(Scheduler& scheduler, std::function<void(Id)> expire)
    : scheduler_(scheduler),
      check_list_(scheduler.bind<&Timers::check_list>(this)),
      check_one_(scheduler.bind<&Timers::check_one>(this)),
      expire_(std::move(expire)) {
  const Id end = timers_.add();
  timers_[end] = {end, end, 0, gone};
}

void Timers::check_list_at(Time time) {
  next_check_ = time;
  scheduler_.at(time, check_list_);
}

void Timers::check_list() {
  if (scheduler_.now() != next_check_) return;
  while (timers_[timers_[list_end].next].expiry == scheduler_.now()) check_one(timers_[list_end].next);
  next_check_ = never;
  if (const Id first = timers_[list_end].next; first != list_end) check_list_at(timers_[first].expiry);
}

void Timers::check_one(Id id) {
  if (timers_[id].expiry != scheduler_.now()) return;
  const Id argument = timers_[id].argument;
  cancel(id);
  expire_(argument);
}

}  // namespace latecomer
