#pragma once

#include <memory>
#include <string>
#include <vector>

#include "models/subscription/dispatcher.hpp"
#include "models/subscription/ledger.hpp"
#include "models/subscription/store.hpp"
#include "models/topic/transit.hpp"
#include "sim/engine/timers.hpp"

namespace latecomer {

class PublishClient;

/// The settings give the starting point, and `Broker::compose` the rest.
struct SubscriptionRules {
  Time ack_deadline = never;
  Time retention = never;
  Time min_backoff = 0;  ///< Before a failed message's first redelivery.
  Time max_backoff = 0;
  Id max_attempts = no_id;
  bool backoff_doubles = true;  ///< Otherwise it grows by `min_backoff` with each failure.
  bool late_acks_count = false;
  bool forgets_acks = true;       ///< Whether `duplicate_probability` applies.
  bool keeps_lane_order = false;  ///< Messages of one lane reach the store in the order in which the topic stored them.
};

/// A store and a dispatcher, joined by leases: what is sent stays leased until a reply or its deadline, and what
/// fails is retried or dead-lettered.
class Subscription {
 public:
  Subscription(Run& run, const Section& section, std::string name, Topic& topic, Topic* dead_letter_topic);
  ~Subscription();

  Run& run() const { return run_; }
  const Section& section() const { return section_; }
  const std::string& name() const { return name_; }
  Draws draws() const { return {section_, run_.streams(name_)}; }
  Topic& topic() const { return topic_; }
  Transit& transit() { return transit_; }
  Ledger& ledger() { return ledger_; }
  const Ledger& ledger() const { return ledger_; }
  SubscriptionRules& rules() { return rules_; }
  Store& store() { return *store_; }
  Dispatcher& dispatcher() { return *dispatcher_; }
  const std::vector<Consumer*>& consumers() const { return consumers_; }

  void attach(Consumer& consumer) { consumers_.push_back(&consumer); }
  /// Called by the broker, once it has set the rules.
  void compose(std::unique_ptr<Store> store, std::unique_ptr<Dispatcher> dispatcher);

  bool filters_out(const Message& message) const { return is_filtered_.at(message.sequence); }

  // For the topic.
  void offer(const Draft& draft, Time stored);
  void preload(const Draft& draft);

  // For the dispatcher.
  /// The next message to send, with a hold on it; `no_id` if none is ready.
  Id take() {
    while (store_->has_ready()) {
      const Id id = store_->take();
      if (is_live(run_.messages[id])) [[likely]]
        return id;
      discard_expired(id);
    }
    return no_id;
  }
  /// Makes a delivery, which takes over the hold on the message. Pass it to `Consumer::expect`.
  Id lease(Id message, Id consumer, Id instance, Time duration) {
    const Id id = deliver(message, consumer, instance);
    Delivery& delivery = run_.deliveries[id];
    delivery.holds = 2;
    delivery.lease = leases_.set(later(run_.now(), duration), id);
    return id;
  }
  /// The same with no lease, for a dispatcher that settles messages itself.
  Id deliver(Id message_id, Id consumer, Id instance) {
    Message& message = run_.messages[message_id];
    message.sends = static_cast<std::uint16_t>(message.sends + (message.sends != 0xFFFF ? 1 : 0));
    const Id id = run_.deliveries.add();
    run_.deliveries[id] = {.message = message_id,
                           .instance = instance,
                           .sent = run_.now(),
                           .consumer = consumer,
                           .attempt = message.sends,
                           .cause = message.cause,
                           .holds = 1};
    return id;
  }
  /// One way between the service and a consumer.
  Time latency() { return delivery_latency_.delay(); }
  /// Does nothing if the lease has ended.
  void move_deadline(Id delivery, Time deadline);
  /// Ends the lease now, if it has not ended, and sends nothing until the next `wake`.
  void revoke(Id delivery);
  /// Does nothing if the message is settled already. The caller must have a hold on it.
  void dead_letter(Id message);
  /// The wait before a message that has failed this often is tried again.
  Time backoff(Id failures) const;
  /// The delivery's reply leaves the consumer after `delay`.
  void send_reply(Id delivery, Time delay) {
    ++run_.deliveries[delivery].holds;
    run_.scheduler.after(later(delay, reply_latency_.delay()), replied_, delivery);
  }
  void wake() {
    if (store_->has_ready()) dispatcher_->dispatch();
  }

  // For the consumer, which replies once at most.
  void ack(Id id) {
    Delivery& delivery = run_.deliveries[id];
    delivery.reply = Reply::ack;
    if (ack_is_lost_()) [[unlikely]] {
      delivery.reply = Reply::lost;
      delivery.failure = Cause::lost_ack;
    }
    dispatcher_->reply(id);
  }
  void fail(Id delivery, Cause cause);
  /// Gives up one of a delivery's holds.
  void release_delivery(Id id) {
    Delivery& delivery = run_.deliveries[id];
    if (--delivery.holds != 0) return;
    release(delivery.message);
    run_.deliveries.remove(id);
  }

  // For the store.
  /// Does nothing if the message is settled already. The caller must have a hold on it.
  void settle(Id id, Outcome outcome) {
    Message& message = run_.messages[id];
    if (message.has(Mark::settled)) return;
    message.set(Mark::settled);
    --message.holds;
    run_.note_progress();
    ledger_.settle(message, outcome == Outcome::acked && message.has(Mark::dropped) ? Outcome::lost_dropped : outcome);
  }
  /// Gives up one of a message's holds.
  void release(Id id) {
    Message& message = run_.messages[id];
    if (--message.holds != 0) return;
    ledger_.release(message);
    run_.messages.remove(id);
    run_.close_work();
  }

  /// When the run is over: counts what has outlived its retention as lost.
  void expire_backlog();

 private:
  bool is_live(const Message& message) const {
    return !message.has(Mark::settled) && run_.now() - message.sent <= rules_.retention;
  }
  [[gnu::noinline]] bool turns_away(Id message, Time stored);
  Id admit(const Draft& draft, Time stored);
  void on_enqueued(Id message);
  void on_replied(Id delivery);
  void on_expired(Id delivery);
  void end_lease(Id delivery);
  void on_backed_off(Id message);
  [[gnu::noinline]] void retry(Id message, Cause cause);
  [[gnu::noinline]] void redeliver_after(Id message, Time delay);
  bool forgets_ack();
  [[gnu::noinline]] void discard_expired(Id message);

  Run& run_;
  std::unique_ptr<Store> store_;
  std::unique_ptr<Dispatcher> dispatcher_;
  SubscriptionRules rules_;
  bool is_selective_;
  Action enqueued_;
  Action replied_;
  Sampler delivery_latency_;
  Sampler reply_latency_;
  Chance ack_is_lost_;
  Chance forgetting_begins_;
  Id acks_to_forget_ = 0;
  Timers leases_;
  Ledger ledger_;
  Transit transit_;

  Chance is_filtered_;
  Time created_;
  Time oldest_visible_;
  Sampler duplicate_delay_;
  KeyMap<Time> lane_arrivals_;
  Action backed_off_;
  std::vector<Consumer*> consumers_;
  std::unique_ptr<PublishClient> dead_letter_client_;
  const Section& section_;
  std::string name_;
  Topic& topic_;
};

}  // namespace latecomer
