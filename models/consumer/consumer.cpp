#include "models/consumer/consumer.hpp"

#include "models/publish/client.hpp"

namespace latecomer {

using State = Consumer::Instance::State;

Consumer::Consumer(Run& run, const Section& section, std::string name, Id id, Subscription& subscription,
                   Topic* next_topic)
    : run_(run),
      subscription_(subscription),
      id_(id),
      concurrency_(section.count("concurrency")),
      acks_first_(section.text("ack") == "before"),
      arrived_(run.scheduler.bind<&Consumer::on_arrived>(this)),
      finished_(run.scheduler.bind<&Consumer::on_finished>(this)),
      service_time_(Draws(section, run.streams(name)).sampler("service_time")),
      nacks_(Draws(section, run.streams(name)).chance("nack_probability")),
      // Competing consumers agree on which messages are poison.
      is_poison_(section.number("poison_share"), subscription.draws().stream("poison")),
      max_pending_(section.count("max_pending")),
      pending_timeout_(section.time("pending_timeout")),
      republishes_(Draws(section, run.streams(name)).chance("publish_share")),
      pending_timer_(run.scheduler.bind<&Consumer::on_pending_timeout>(this)),
      instance_ready_(run.scheduler.bind<&Consumer::on_instance_ready>(this)),
      section_(section),
      name_(std::move(name)) {
  subscription.attach(*this);
  if (next_topic != nullptr)
    next_client_ = PublishClient::for_republishing(run, section, draws().stream("publish"), *next_topic);
}

Consumer::~Consumer() = default;

void Consumer::start() {
  const Time time = section_.time("starts_at");
  run_.expect_change_at(time);
  if (time == 0) return on_started_up();
  run_.scheduler.at(time, run_.scheduler.bind<&Consumer::on_started_up>(this));
}

void Consumer::on_started_up() {
  for (Id count = section_.count("instances"); count > 0; --count) add_instance(0);
  subscription_.wake();
}

void Consumer::add_instance(Time delay) {
  if (stopped_instances_.empty()) {
    stopped_instances_.push_back(static_cast<Id>(instances_.size()));
    instances_.emplace_back();
  }
  const Id id = stopped_instances_.back();
  stopped_instances_.pop_back();
  Instance& instance = instances_[id];
  instance.state = State::starting;
  instance.since = run_.now();
  instance.ready_at = later(run_.now(), delay);
  run_.expect_change_at(instance.ready_at);
  if (delay > 0) return run_.scheduler.at(instance.ready_at, instance_ready_, id);
  instance.state = State::ready;
  subscription_.dispatcher().instance_joined(*this, id);
  fill_slots(id);
}

void Consumer::on_instance_ready(Id id) {
  if (instances_[id].state != State::starting || instances_[id].ready_at != run_.now()) return;
  instances_[id].state = State::ready;
  subscription_.dispatcher().instance_joined(*this, id);
  fill_slots(id);
  subscription_.wake();
}

void Consumer::retire_instance(Id id) {
  Instance& instance = instances_[id];
  if (instance.state == State::stopped) return;
  if (instance.state == State::ready) subscription_.dispatcher().instance_left(*this, id, false);
  instance.state = State::retiring;
  if (instance.busy == 0) stop_instance(id);
}

void Consumer::crash_instance(Id id) {
  Instance& instance = instances_[id];
  if (instance.state == State::stopped) return;
  if (instance.state == State::ready) subscription_.dispatcher().instance_left(*this, id, true);
  for (Id index = 0; index < run_.deliveries.extent(); ++index) {
    Delivery& delivery = run_.deliveries[index];
    const bool is_here = delivery.holds > 0 && delivery.consumer == id_ && delivery.instance == id;
    if (!is_here || delivery.orphaned || delivery.place == Delivery::Place::gone) continue;
    delivery.orphaned = true;
    if (delivery.place == Delivery::Place::running) subscription_.ledger().finished(index, message_of(index), true);
    if (delivery.reply != Reply::none) {
      subscription_.ledger().drop_acked(message_of(index));
      continue;
    }
    delivery.failure = Cause::crash;
    subscription_.dispatcher().orphaned(index);
  }
  while (!instance.buffer.empty()) discard_run(instance.buffer.pop());
  instance.busy = 0;
  stop_instance(id);
  subscription_.wake();
}

void Consumer::stop_instance(Id id) {
  instances_[id].state = State::stopped;
  stopped_seconds_ += to_seconds(run_.now() - instances_[id].since);
  stopped_instances_.push_back(id);
}

void Consumer::on_arrived(Id id) {
  const Id instance = run_.deliveries[id].instance;
  if (instance != no_id && (run_.deliveries[id].orphaned || instances_[instance].state < State::ready)) [[unlikely]] {
    return discard_run(id);
  }
  for (Id each = id; each != no_id; each = run_.deliveries[each].follower) {
    run_.deliveries[each].arrived = run_.now();
    run_.deliveries[each].place = Delivery::Place::waiting;
    subscription_.ledger().arrived(each, message_of(each));
  }
  if (instance == no_id) {
    route(id);
  } else if (instances_[instance].busy < concurrency_) {
    ++instances_[instance].busy;
    begin(id, instance);
  } else {
    instances_[instance].buffer.push(id);
  }
  if (scaler_ != nullptr) scaler_->on_arrival();
}

inline void Consumer::route(Id delivery) {
  while (!open_instances_.empty()) {
    const Id id = open_instances_.pop();
    Instance& instance = instances_[id];
    const bool has_room = instance.state == State::ready && instance.busy < concurrency_;
    instance.is_listed = has_room && ++instance.busy < concurrency_;
    if (instance.is_listed) open_instances_.push(id);
    if (has_room) return begin(delivery, id);
  }
  if (pending_.size() >= max_pending_) return reject(delivery);
  pending_.push(delivery);
  if (pending_timeout_ != never && !std::exchange(pending_timer_is_set_, true))
    run_.scheduler.after(pending_timeout_, pending_timer_);
}

void Consumer::reject(Id delivery) {
  subscription_.ledger().count_rejection();
  subscription_.fail(delivery, Cause::rejected);
  leave(delivery);
}

void Consumer::on_pending_timeout() {
  const auto expiry = [&] { return later(run_.deliveries[pending_.front()].arrived, pending_timeout_); };
  while (!pending_.empty() && expiry() <= run_.now()) reject(pending_.pop());
  pending_timer_is_set_ = !pending_.empty();
  if (pending_timer_is_set_) run_.scheduler.at(expiry(), pending_timer_);
}

/// The instance's slot is already counted as busy.
inline void Consumer::begin(Id id, Id instance) {
  Delivery& delivery = run_.deliveries[id];
  delivery.instance = instance;
  delivery.place = Delivery::Place::running;
  ++num_starts_;
  run_.scheduler.after(service_time_.delay(), finished_, id);
  subscription_.ledger().started(id, run_.messages[delivery.message]);
  if (subscription_.dispatcher().watches_starts) subscription_.dispatcher().started(id);
  if (acks_first_) subscription_.ack(id);
}

void Consumer::on_finished(Id id) {
  if (run_.deliveries[id].orphaned) [[unlikely]]
    return discard_run(id);
  const Id message = run_.deliveries[id].message;
  const Id instance = run_.deliveries[id].instance;
  const Id follower = run_.deliveries[id].follower;
  const bool failed = nacks_() || is_poison_.at(run_.messages[message].sequence);
  subscription_.ledger().finished(id, run_.messages[message], failed);
  if (next_client_ && !failed && republishes_()) next_client_->republish(message);
  if (!acks_first_) {
    failed ? subscription_.fail(id, Cause::nack) : subscription_.ack(id);
  } else if (failed) {
    subscription_.ledger().drop_acked(run_.messages[message]);
  }
  leave(id);
  if (follower != no_id) return begin(follower, instance);
  --instances_[instance].busy;
  fill_slots(instance);
}

inline void Consumer::leave(Id delivery) {
  run_.deliveries[delivery].place = Delivery::Place::gone;
  subscription_.release_delivery(delivery);
}

/// Lets go of deliveries whose instance has gone.
void Consumer::discard_run(Id id) {
  while (id != no_id) {
    const Id follower = run_.deliveries[id].follower;
    // One that was on its way to an instance that has since retired goes back at once.
    if (!run_.deliveries[id].orphaned) subscription_.fail(id, Cause::rejected);
    leave(std::exchange(id, follower));
  }
}

inline void Consumer::fill_slots(Id id) {
  Instance& instance = instances_[id];
  const bool is_ready = instance.state == State::ready;
  while (instance.busy < concurrency_) {
    Ring<Id>& queue = is_ready && instance.buffer.empty() ? pending_ : instance.buffer;
    if (queue.empty()) {
      if (is_ready && !std::exchange(instance.is_listed, true)) open_instances_.push(id);
      if (!is_ready && instance.busy == 0) stop_instance(id);
      return;
    }
    ++instance.busy;
    begin(queue.pop(), id);
  }
}

double Consumer::instance_seconds() const {
  double seconds = stopped_seconds_;
  for (const Instance& instance : instances_) {
    if (instance.state != State::stopped) seconds += to_seconds(run_.end() - instance.since);
  }
  return seconds;
}

void Consumer::report(Row& row) const {
  row.add("handler_runs", num_starts_);
  // Stopped instances' places are reused, so their number is the peak.
  row.add("instances_max", static_cast<double>(instances_.size()));
  row.add("instances_mean", run_.end() > 0 ? instance_seconds() / to_seconds(run_.end()) : undefined);
}

}  // namespace latecomer
