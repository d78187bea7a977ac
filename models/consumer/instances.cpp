#include <algorithm>
#include <stdexcept>

#include "models/consumer/consumer.hpp"

namespace latecomer {

using State = Consumer::Instance::State;

void Consumer::start() {
  const Time time = section_.time("starts_at");
  run_.expect_change_at(time);
  // It is down until then, whatever its platform.
  ++num_outages_;
  if (time == 0) return on_started_up();
  run_.scheduler.at(time, run_.scheduler.bind<&Consumer::on_started_up>(this));
}

void Consumer::on_started_up() {
  // The first instances are warm, unless an outage holds them up.
  const bool is_held_up = --num_outages_ > 0;
  for (Id count = num_at_first_; count > 0; --count) add_instance(0);
  if (!is_held_up) resume();
}

void Consumer::scale_with(Scaler& scaler, Id num_at_first) {
  scaler_ = &scaler;
  num_at_first_ = num_at_first;
  meter();
}

void Consumer::start_instance() {
  num_cold_starts_ += is_out() ? 0 : 1;
  add_instance(cold_start_.delay());
}

void Consumer::add_instance(Time delay) {
  if (num_alive() + num_due_after_outage_ >= most_instances) return;
  if (is_out()) {
    ++num_due_after_outage_;
    return;
  }
  if (stopped_instances_.empty()) {
    stopped_instances_.push_back(static_cast<Id>(instances_.size()));
    instances_.emplace_back();
  }
  const Id id = stopped_instances_.back();
  stopped_instances_.pop_back();
  Instance& instance = instances_[id];
  instance.state = State::starting;
  instance.is_spare = num_active_ >= num_preferred_;
  instance.serial = ++num_instances_started_;
  instance.slowdown = 1;
  instance.ready_at = later(run_.now(), delay);
  ++num_active_;
  alive_.add(1, run_.now());
  run_.expect_change_at(instance.ready_at);
  if (delay > 0) return run_.scheduler.at(instance.ready_at, instance_ready_, id);
  make_ready(id);
}

void Consumer::on_instance_ready(Id id) {
  if (instances_[id].state != State::starting || instances_[id].ready_at != run_.now()) return;
  make_ready(id);
  subscription_.wake();
}

void Consumer::make_ready(Id id) {
  instances_[id].state = State::ready;
  ++num_ready_;
  subscription_.dispatcher().instance_joined(*this, id);
  fill_slots(id);
  note_if_idle(id);
}

/// The instance takes nothing new from now on.
void Consumer::withdraw(Id id, bool crashed) {
  Instance& instance = instances_[id];
  num_active_ -= instance.is_active() ? 1 : 0;
  if (std::exchange(instance.state, State::retiring) == State::ready) {
    --num_ready_;
    subscription_.dispatcher().instance_left(*this, id, crashed);
  }
  while (is_down() && !pending_.empty()) reject(pending_.pop());
}

void Consumer::retire_instance(Id id) {
  if (!instances_[id].is_active()) return;
  withdraw(id, false);
  if (instances_[id].busy == 0) stop_instance(id);
}

void Consumer::crash_instance(Id id) {
  if (!expects_crashes_) throw std::logic_error("an instance crashed without expect_crashes");
  if (instances_[id].state == State::stopped) return;
  withdraw(id, true);
  for (const Instance::Held& held : std::exchange(instances_[id].held, {})) {
    if (!still_holds(id, held)) continue;
    for (Id each = held.delivery; each != no_id; each = run_.deliveries[each].follower) orphan(each);
  }
  drop_waiting(id);
  instances_[id].busy = 0;
  stop_instance(id);
  subscription_.wake();
}

void Consumer::drop_waiting(Id id) {
  while (!instances_[id].buffer.empty()) discard_run(instances_[id].buffer.pop());
}

/// The work on the delivery is lost.
void Consumer::orphan(Id id) {
  Delivery& delivery = run_.deliveries[id];
  if (std::exchange(delivery.orphaned, true)) return;
  if (delivery.place == Delivery::Place::running) {
    end_metered(id);
    subscription_.ledger().finished(id, message_of(id), true);
    if (subscription_.dispatcher().watches_finishes) subscription_.dispatcher().finished(id, true);
  }
  if (delivery.reply == Reply::none) {
    delivery.failure = Cause::crash;
    subscription_.dispatcher().orphaned(id);
  } else if (acks_first_) {
    subscription_.ledger().drop_acked(message_of(id));
  }
}

void Consumer::stop_instance(Id id) {
  instances_[id].state = State::stopped;
  alive_.add(-1, run_.now());
  stopped_instances_.push_back(id);
}

void Consumer::note_held(Id delivery) {
  const Id id = run_.deliveries[delivery].instance;
  if (id == no_id) return;
  Instance& instance = instances_[id];
  if (instance.held.size() >= instance.prune_at) {
    std::erase_if(instance.held, [&](const Instance::Held& held) { return !still_holds(id, held); });
    instance.prune_at = 2 * instance.held.size() + 16;
  }
  instance.held.push_back({delivery, run_.deliveries[delivery].sent});
}

bool Consumer::still_holds(Id instance, const Instance::Held& held) const {
  const Delivery& delivery = run_.deliveries[held.delivery];
  return delivery.holds > 0 && delivery.sent == held.sent && delivery.consumer == id_ &&
         delivery.instance == instance && !delivery.orphaned && delivery.place != Delivery::Place::gone;
}

void Consumer::begin_outage() {
  ++num_outages_;
  num_due_after_outage_ += num_active_;
  // All leave before any work comes back, so that none of it goes to an instance that is about to crash.
  const auto count = static_cast<Id>(instances_.size());
  for (Id id = 0; id < count; ++id) {
    if (instances_[id].is_active()) withdraw(id, true);
  }
  for (Id id = count; id-- > 0;) crash_instance(id);
  while (!pending_.empty()) reject(pending_.pop());
}

void Consumer::end_outage() {
  if (--num_outages_ == 0) resume();
}

void Consumer::resume() {
  run_.note_progress();
  for (Id count = std::exchange(num_due_after_outage_, 0); count > 0; --count) start_instance();
  note_change();
}

void Consumer::note_change() {
  if (scaler_ != nullptr) scaler_->on_demand();
  subscription_.wake();
}

void Consumer::prefer_instances(Id count) {
  num_preferred_ = count;
  open_instances_ = {};
  spare_instances_.clear();
  for (Id id = 0; id < instances_.size(); ++id) {
    Instance& instance = instances_[id];
    instance.is_spare = count == 0;
    if (instance.is_active() && count > 0) --count;
    instance.is_listed = instance.state == State::ready && instance.busy < concurrency_;
    if (instance.is_listed) instance.is_spare ? spare_instances_.push_back(id) : open_instances_.push(id);
  }
  std::ranges::reverse(spare_instances_);
}

}  // namespace latecomer
