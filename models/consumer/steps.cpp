#include "models/consumer/consumer.hpp"

namespace latecomer {

void Step::pass_on(Id delivery) { consumer_.continue_at(next_, delivery); }

void Consumer::add_step(Step& step, Step::Order order) {
  meter();
  Step** place = &first_step_;
  while (*place != nullptr && (*place)->order_ <= order) place = &(*place)->next_;
  step.order_ = order;
  step.next_ = std::exchange(*place, &step);
}

void Consumer::slow_down(Id instance, double factor) {
  meter();
  (instance == no_id ? slowdown_ : instances_[instance].slowdown) *= factor;
}

void Consumer::skip_if(std::function<bool(const Message&)> test) {
  meter();
  is_skipped_ = std::move(test);
}

void Consumer::enter_steps(Id delivery) {
  running_.add(1, run_.now());
  if (instances_[run_.deliveries[delivery].instance].running++ == 0) busy_instances_.add(1, run_.now());
  continue_at(first_step_, delivery);
}

void Consumer::continue_at(Step* step, Id id) {
  const Delivery& delivery = run_.deliveries[id];
  if (delivery.orphaned) return finish_early(id, true);
  if (step != nullptr) return step->begin(id);
  const double duration = static_cast<double>(service_time_.delay()) * slowdown_of(delivery.instance);
  run_.scheduler.after(to_time(duration), metered_finished_, id);
}

// By an event, since a run that ended within `begin` would start the next one from there, without limit.
void Consumer::finish_early(Id delivery, bool failed) {
  run_.scheduler.after(0, failed ? failed_early_ : finished_early_, delivery);
}
void Consumer::on_finished_early(Id delivery) { finish_metered(delivery, false, false); }
void Consumer::on_failed_early(Id delivery) { finish_metered(delivery, true); }

void Consumer::end_metered(Id delivery) {
  running_.add(-1, run_.now());
  if (--instances_[run_.deliveries[delivery].instance].running == 0) busy_instances_.add(-1, run_.now());
  for (Step* step = first_step_; step != nullptr; step = step->next_) step->ended(delivery);
}

void Consumer::note_if_idle(Id id) {
  const Instance& instance = instances_[id];
  if (scaler_ != nullptr && instance.state == Instance::State::ready && instance.busy == 0) scaler_->on_idle(id);
}

}  // namespace latecomer
