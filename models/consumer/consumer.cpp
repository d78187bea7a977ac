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
      metered_finished_(run.scheduler.bind<&Consumer::on_metered_finished>(this)),
      finished_early_(run.scheduler.bind<&Consumer::on_finished_early>(this)),
      failed_early_(run.scheduler.bind<&Consumer::on_failed_early>(this)),
      skipped_(run.scheduler.bind<&Consumer::on_skipped>(this)),
      cold_start_(Draws(section, run.streams(name)).sampler("cold_start")),
      num_at_first_(section.count("instances")),
      retries_in_place_(section.flag("retry_in_place")),
      section_(section),
      name_(std::move(name)) {
  subscription.attach(*this);
  if (retries_in_place_) meter();
  if (next_topic != nullptr)
    next_client_ = PublishClient::for_republishing(run, section, draws().stream("publish"), *next_topic);
}

Consumer::~Consumer() = default;

[[gnu::always_inline]] inline void Consumer::note_start(Id id) {
  Delivery& delivery = run_.deliveries[id];
  delivery.place = Delivery::Place::running;
  ++num_starts_;
  subscription_.ledger().started(id, run_.messages[delivery.message]);
  if (subscription_.dispatcher().watches_starts) subscription_.dispatcher().started(id);
  if (acks_first_) subscription_.ack(id);
}

/// The instance's slot is already counted as busy.
[[gnu::always_inline]] inline void Consumer::begin(Id id, Id instance) {
  run_.deliveries[id].instance = instance;
  if (is_metered_) [[unlikely]]
    return begin_metered(id);
  run_.scheduler.after(service_time_.delay(), finished_, id);
  note_start(id);
}

[[gnu::noinline]] void Consumer::begin_metered(Id id) {
  if (expects_crashes_) note_held(id);
  // By an event, for the reason that `finish_early` uses one.
  if (is_skipped_ && is_skipped_(message_of(id))) return run_.scheduler.after(0, skipped_, id);
  note_start(id);
  enter_steps(id);
}

void Consumer::on_skipped(Id id) {
  const Delivery delivery = run_.deliveries[id];
  if (delivery.orphaned) return discard_run(id);
  subscription_.ack(id);
  leave(id);
  free_slot(delivery.instance, delivery.follower);
  note_if_idle(delivery.instance);
}

LATECOMER_HOT_ACTION void Consumer::on_arrived(Id id) {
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
  if (scaler_ != nullptr) scaler_->on_demand();
}

[[gnu::always_inline]] inline void Consumer::route(Id delivery) {
  while (!open_instances_.empty()) {
    const Id id = open_instances_.front();
    Instance& instance = instances_[id];
    const bool has_room = instance.state == State::ready && instance.busy < concurrency_;
    instance.is_listed = has_room && ++instance.busy < concurrency_;
    if (!instance.is_listed) {
      open_instances_.pop();
    } else if (open_instances_.size() > 1) {
      open_instances_.push(open_instances_.pop());
    }
    if (has_room) return begin(delivery, id);
  }
  route_when_full(delivery);
}

[[gnu::noinline]] void Consumer::route_when_full(Id delivery) {
  while (!spare_instances_.empty()) {
    const Id id = spare_instances_.back();
    Instance& instance = instances_[id];
    const bool has_room = instance.state == State::ready && instance.busy < concurrency_;
    instance.is_listed = has_room && ++instance.busy < concurrency_;
    if (!instance.is_listed) spare_instances_.pop_back();
    if (has_room) return begin(delivery, id);
  }
  if (is_down() || pending_.size() >= max_pending_) return reject(delivery);
  pending_.push(delivery);
  if (pending_timeout_ != never && !std::exchange(pending_timer_is_set_, true))
    run_.scheduler.after(pending_timeout_, pending_timer_);
}

void Consumer::reject(Id delivery) {
  subscription_.ledger().count_rejection();
  subscription_.fail(delivery, Cause::rejected);
  leave(delivery);
}

Id Consumer::num_waiting_since(Time time) const {
  Id count = 0;
  for (Id stride = std::bit_floor(pending_.size()); stride > 0; stride /= 2) {
    if (count + stride <= pending_.size() && waiting_since(count + stride - 1) <= time) count += stride;
  }
  return count;
}

void Consumer::on_pending_timeout() {
  const auto expiry = [&] { return later(waiting_since(0), pending_timeout_); };
  while (!pending_.empty() && expiry() <= run_.now()) reject(pending_.pop());
  pending_timer_is_set_ = !pending_.empty();
  if (pending_timer_is_set_) run_.scheduler.at(expiry(), pending_timer_);
}

inline bool Consumer::handler_fails(Id delivery) {
  return nacks_() || (is_poison_.possible() && is_poison_.at(message_of(delivery).sequence));
}

[[gnu::always_inline]] inline void Consumer::finish(Id id, bool failed, bool did_work) {
  const Id message = run_.deliveries[id].message;
  const Id instance = run_.deliveries[id].instance;
  subscription_.ledger().finished(id, run_.messages[message], failed);
  if (subscription_.dispatcher().watches_finishes) subscription_.dispatcher().finished(id, failed);
  const Id follower = run_.deliveries[id].follower;
  if (next_client_ && !failed && did_work && republishes_()) next_client_->republish(message);
  if (run_.deliveries[id].reply == Reply::none) {
    failed ? subscription_.fail(id, Cause::nack) : subscription_.ack(id);
  } else if (failed && acks_first_) {
    subscription_.ledger().drop_acked(run_.messages[message]);
  }
  leave(id);
  free_slot(instance, follower);
}

LATECOMER_HOT_ACTION void Consumer::on_finished(Id id) { finish(id, handler_fails(id)); }

void Consumer::on_metered_finished(Id id) { finish_metered(id, handler_fails(id)); }

void Consumer::finish_metered(Id id, bool failed, bool did_work) {
  if (run_.deliveries[id].orphaned) return discard_run(id);
  const Id instance = run_.deliveries[id].instance;
  end_metered(id);
  if (failed && retries_in_place_ && run_.deliveries[id].reply == Reply::none) {
    subscription_.ledger().finished(id, message_of(id), true);
    run_.deliveries[id].cause = Cause::nack;
    run_.note_failure();
    note_start(id);
    return enter_steps(id);
  }
  finish(id, failed, did_work);
  note_if_idle(instance);
}

void Consumer::time_out(Id id, bool kills) {
  if (run_.deliveries[id].reply == Reply::none) subscription_.fail(id, Cause::timeout);
  if (!kills) return;
  const Id instance = run_.deliveries[id].instance;
  orphan(id);
  free_slot(instance, std::exchange(run_.deliveries[id].follower, no_id));
  note_if_idle(instance);
}

inline void Consumer::leave(Id delivery) {
  run_.deliveries[delivery].place = Delivery::Place::gone;
  subscription_.release_delivery(delivery);
}

/// Lets go of deliveries whose instance has gone.
[[gnu::noinline]] void Consumer::discard_run(Id id) {
  while (id != no_id) {
    const Id follower = run_.deliveries[id].follower;
    // One that was on its way to an instance that has since retired goes back at once.
    if (!run_.deliveries[id].orphaned) subscription_.fail(id, Cause::rejected);
    leave(std::exchange(id, follower));
  }
}

[[gnu::noinline]] void Consumer::begin_follower(Id delivery, Id instance) { begin(delivery, instance); }

inline void Consumer::free_slot(Id instance, Id follower) {
  if (follower != no_id) [[unlikely]]
    return begin_follower(follower, instance);
  Instance& freed = instances_[instance];
  --freed.busy;
  const bool is_waiting_for_work = freed.is_listed && freed.state == State::ready;
  if (!is_waiting_for_work || !pending_.empty() || !freed.buffer.empty()) fill_slots(instance);
}

[[gnu::noinline, gnu::flatten]] void Consumer::fill_slots(Id id) {
  Instance& instance = instances_[id];
  const bool is_ready = instance.state == State::ready;
  while (instance.busy < concurrency_) {
    Ring<Id>& queue = is_ready && instance.buffer.empty() ? pending_ : instance.buffer;
    if (queue.empty()) {
      if (is_ready && !std::exchange(instance.is_listed, true))
        instance.is_spare ? spare_instances_.push_back(id) : open_instances_.push(id);
      if (!is_ready && instance.busy == 0) stop_instance(id);
      return;
    }
    ++instance.busy;
    begin(queue.pop(), id);
  }
}

void Consumer::report(Row& row) const {
  row.add("handler_runs", num_starts_);
  // Stopped instances' places are reused, so their number is the peak.
  row.add("instances_max", static_cast<double>(instances_.size()));
  row.add("instances_mean", run_.end() > 0 ? instance_seconds() / to_seconds(run_.end()) : undefined);
}

}  // namespace latecomer
