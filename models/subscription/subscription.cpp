#include "models/subscription/subscription.hpp"

#include "models/publish/client.hpp"

namespace latecomer {

void Dispatcher::reply(Id delivery) { subscription_.send_reply(delivery, 0); }

Subscription::Subscription(Run& run, const Section& section, std::string name, Topic& topic, Topic* dead_letter_topic)
    : run_(run),
      rules_{.retention = section.time("retention"),
             .min_backoff = section.time("retry.min_backoff"),
             .max_backoff = section.time("retry.max_backoff"),
             .max_attempts = section.count("dead_letter.max_attempts")},
      is_selective_(section.number("filter_share") < 1 || section.time("created_at") > 0),
      enqueued_(run.scheduler.bind<&Subscription::on_enqueued>(this)),
      replied_(run.scheduler.bind<&Subscription::on_replied>(this)),
      delivery_latency_(Draws(section, run.streams(name)).sampler("latency")),
      reply_latency_(delivery_latency_.distribution(), run.streams(name).branch("reply")),
      ack_is_lost_(Draws(section, run.streams(name)).chance("lost_ack_probability")),
      forgetting_begins_(section.number("duplicate_probability") / section.number("duplicate_burst"),
                         run.streams(name).branch("duplicates")),
      leases_(run.scheduler, [this](Id delivery) { on_expired(delivery); }),
      ledger_(run),
      transit_(run, topic.section(), topic.fan_out(), Draws(section, run.streams(name))),
      is_filtered_(1 - section.number("filter_share"), run.streams(name).branch("filter")),
      created_(section.time("created_at")),
      oldest_visible_(created_ - topic.section().time("retention")),
      duplicate_delay_(Draws(section, run.streams(name)).sampler("duplicate_delay")),
      backed_off_(run.scheduler.bind<&Subscription::on_backed_off>(this)),
      section_(section),
      name_(std::move(name)),
      topic_(topic) {
  topic.attach(*this);
  if (dead_letter_topic != nullptr) {
    dead_letter_client_ =
        PublishClient::for_republishing(run, section, draws().stream("dead_letter"), *dead_letter_topic);
  }
}

Subscription::~Subscription() = default;

void Subscription::compose(std::unique_ptr<Store> store, std::unique_ptr<Dispatcher> dispatcher) {
  store_ = std::move(store);
  dispatcher_ = std::move(dispatcher);
  run_.extend_drain_to(rules_.retention);
}

/// Returns the subscription's copy with a hold on it, or `no_id` if the message is not for this subscription.
inline Id Subscription::admit(const Draft& draft, Time stored) {
  const Id id = run_.messages.add();
  Message& message = run_.messages[id] = draft.message;
  message.holds = 2;
  if (run_.keeps_lineage) run_.lineages[id] = draft.lineage;
  run_.open_work();
  ledger_.enter(message);
  return is_selective_ && turns_away(id, stored) ? no_id : id;
}

bool Subscription::turns_away(Id id, Time stored) {
  const Message& message = run_.messages[id];
  if (stored >= oldest_visible_ && !filters_out(message)) return false;
  // A message that a filter removes is still billed as delivered.
  if (stored >= oldest_visible_) ledger_.count_filtered(message.size);
  settle(id, stored < oldest_visible_ ? Outcome::lost_unsubscribed : Outcome::filtered);
  release(id);
  return true;
}

void Subscription::offer(const Draft& draft, Time stored) {
  const Id id = admit(draft, stored);
  if (id == no_id) return;
  Time arrival = transit_.arrival(stored, draft.message);
  if (is_selective_) arrival = std::max(arrival, created_);
  if (rules_.keeps_lane_order) {
    Time& last = lane_arrivals_[draft.message.lane];
    arrival = last = std::max(last, arrival);
  }
  run_.scheduler.at(arrival, enqueued_, id);
}

void Subscription::preload(const Draft& draft) {
  const Id id = admit(draft, 0);
  if (id == no_id) return;
  if (created_ > 0) return run_.scheduler.at(created_, enqueued_, id);
  store_->add(id);
}

LATECOMER_HOT_ACTION void Subscription::on_enqueued(Id message) {
  if (store_->is_empty_queue() && is_live(run_.messages[message]) && dispatcher_->forward(message)) return;
  store_->add(message);
  wake();
}

void Subscription::discard_expired(Id message) {
  settle(message, Outcome::lost_retention);
  store_->discard(message);
  release(message);
}

void Subscription::expire_backlog() {
  if (run_.now() <= rules_.retention) return;
  while (take() != no_id) {
  }
}

void Subscription::move_deadline(Id id, Time deadline) {
  Delivery& delivery = run_.deliveries[id];
  if (delivery.lease == no_id) return;
  leases_.cancel(delivery.lease);
  delivery.lease = leases_.set(deadline, id);
}

[[gnu::noinline]] void Subscription::fail(Id delivery, Cause cause) {
  run_.deliveries[delivery].reply = Reply::fail;
  run_.deliveries[delivery].failure = cause;
  dispatcher_->reply(delivery);
}

inline bool Subscription::forgets_ack() {
  if (acks_to_forget_ == 0) [[likely]] {
    if (!forgetting_begins_() || !rules_.forgets_acks) [[likely]]
      return false;
    acks_to_forget_ = section_.count("duplicate_burst");
  }
  --acks_to_forget_;
  return true;
}

LATECOMER_HOT_ACTION void Subscription::on_replied(Id id) {
  Delivery& delivery = run_.deliveries[id];
  const Id message = delivery.message;
  const bool acked = delivery.reply == Reply::ack;
  if (delivery.lease == no_id) [[unlikely]] {
    dispatcher_->replied_late(delivery);
    if (acked && rules_.late_acks_count) store_->acked_late(message);
  } else if (delivery.reply != Reply::lost) {
    leases_.cancel(std::exchange(delivery.lease, no_id));
    --delivery.holds;
    dispatcher_->lease_ended(delivery, acked);
    if (!acked) [[unlikely]] {
      retry(message, delivery.failure);
    } else if (forgets_ack()) [[unlikely]] {
      run_.messages[message].cause = Cause::spontaneous;
      redeliver_after(message, duplicate_delay_.delay());
    } else {
      store_->acked(message);
    }
  }
  release_delivery(id);
  wake();
}

void Subscription::on_expired(Id delivery) {
  end_lease(delivery);
  wake();
}

void Subscription::revoke(Id delivery) {
  if (run_.deliveries[delivery].lease == no_id) return;
  leases_.cancel(run_.deliveries[delivery].lease);
  end_lease(delivery);
}

void Subscription::end_lease(Id id) {
  Delivery& delivery = run_.deliveries[id];
  delivery.lease = no_id;
  dispatcher_->lease_ended(delivery, false);
  retry(delivery.message, delivery.reply == Reply::ack ? Cause::deadline : delivery.failure);
  release_delivery(id);
}

void Subscription::dead_letter(Id message) {
  if (run_.messages[message].has(Mark::settled)) return;
  settle(message, Outcome::dead_lettered);
  if (dead_letter_client_) dead_letter_client_->republish(message);
}

Time Subscription::backoff(Id failures) const {
  const std::uint64_t doubled = std::uint64_t{1} << std::min<Id>(failures - 1, 62);
  const auto growth = static_cast<double>(rules_.backoff_doubles ? doubled : failures);
  return std::min(rules_.max_backoff, to_time(static_cast<double>(rules_.min_backoff) * growth));
}

void Subscription::retry(Id id, Cause cause) {
  Message& message = run_.messages[id];
  if (message.has(Mark::settled)) return store_->discard(id);
  if (message.failures != 0xFFFF) ++message.failures;
  // A rejection explains no repeat, since no handler saw it.
  if (cause != Cause::rejected || !message.has(Stage::start)) message.cause = cause;
  if (message.failures >= rules_.max_attempts) {
    dead_letter(id);
    return store_->discard(id);
  }
  // With a limit on attempts, each failure brings the end nearer.
  if (rules_.max_attempts == no_id) run_.note_failure();
  redeliver_after(id, backoff(message.failures));
}

void Subscription::redeliver_after(Id message, Time delay) {
  ++run_.messages[message].holds;
  if (delay == 0) return store_->put_back(message);
  run_.scheduler.after(delay, backed_off_, message);
}

void Subscription::on_backed_off(Id message) {
  store_->put_back(message);
  wake();
}

}  // namespace latecomer
