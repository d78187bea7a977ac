#include <algorithm>
#include <deque>

#include "models/brokers/adviser.hpp"
#include "models/consumer/consumer.hpp"
#include "models/publish/client.hpp"
#include "models/scenario/catalog.hpp"
#include "models/subscription/pull.hpp"

namespace latecomer {
namespace {

constexpr Id quorum_prefetch_cap = 2000;

bool is_quorum(const Subscription& subscription) { return subscription.section().text("queue_type") == "quorum"; }

/// Each publisher has one channel, and the queue is one lane.
void adapt_publishing(PublishRules& rules, const Section& /*publisher*/, const Section& /*topic*/,
                      const Scenario& /*scenario*/) {
  rules.lane_of = [](const Message&) { return Id{0}; };
  rules.shares_connection = true;
}

PullRules prefetch_rules(const Consumer& consumer) {
  const Section& client = consumer.section();
  const Id cap = is_quorum(consumer.subscription()) ? quorum_prefetch_cap : no_id;
  return {.max_per_response = 1,
          .max_outstanding = client.flag("auto_ack") ? no_id : std::min(client.count("prefetch"), cap),
          .leases = !client.flag("auto_ack"),
          .keeps_turn = true,
          .priority = client.count("priority")};
}

/// Round robin over channels. When one closes, all that it had not acked goes back together.
class ChannelDispatcher final : public PullDispatcher {
 public:
  explicit ChannelDispatcher(Subscription& subscription)
      : PullDispatcher(subscription, prefetch_rules),
        has_single_consumer_(subscription.section().flag("single_active_consumer")),
        crash_detection_(subscription.section().time("crash_detection")),
        closed_(run_.scheduler.bind<&ChannelDispatcher::on_closed>(this)) {}

  void dispatch() override {
    if (num_closing_now_ == 0) PullDispatcher::dispatch();
  }

  void reply(Id id) override {
    Delivery& delivery = run_.deliveries[id];
    if (delivery.reply == Reply::fail && delivery.failure != Cause::rejected && acks_on_sending(delivery)) drop(id);
    PullDispatcher::reply(id);
  }

  void orphaned(Id id) override {
    if (acks_on_sending(run_.deliveries[id])) {
      drop(id);
      return PullDispatcher::reply(id);
    }
    return_credit(run_.deliveries[id]);
    requeue_on_closing(id, closure_after(crash_detection_));
  }

  /// With no reply, this is the consumer timeout. The client drops what it had buffered, and opens a new channel.
  void lease_ended(Delivery& ended, bool acked) override {
    PullDispatcher::lease_ended(ended, acked);
    if (ended.reply != Reply::none || ended.orphaned || is_requeueing_ || has_timed_out_[client_of(ended)] != 0) return;
    has_timed_out_[client_of(ended)] = 1;
    Closure& closure = closure_after(0);
    closure.timed_out.push_back(client_of(ended));
    ++num_closing_now_;
    for (Id id = 0; id < run_.deliveries.extent(); ++id) {
      Delivery& delivery = run_.deliveries[id];
      if (delivery.holds == 0 || delivery.consumer != ended.consumer || delivery.instance != ended.instance) continue;
      if (delivery.place < Delivery::Place::running) delivery.orphaned = true;
      if (delivery.lease != no_id && delivery.reply == Reply::none) requeue_on_closing(id, closure);
    }
    group_of(ended.consumer).consumer->drop_waiting(ended.instance);
  }

  void instance_joined(Consumer& consumer, Id instance) override {
    PullDispatcher::instance_joined(consumer, instance);
    if (!has_single_consumer_) return;
    const Id client = group_of(consumer.id()).clients[instance];
    clients_[client].is_connected = false;
    standing_by_.push_back(client);
    if (active_ == no_id && !is_active_lost_) activate_next();
  }

  void instance_left(Consumer& consumer, Id instance, bool crashed) override {
    PullDispatcher::instance_left(consumer, instance, crashed);
    if (!has_single_consumer_) return;
    const Id client = group_of(consumer.id()).clients[instance];
    std::erase(standing_by_, client);
    if (client != active_) return;
    active_ = no_id;
    is_active_lost_ = true;
    closure_after(crashed ? crash_detection_ : 0).frees_queue = true;
  }

 private:
  /// The channels that the broker finds closed at one time.
  struct Closure {
    Time time;
    std::vector<Id> deliveries{};
    std::vector<Id> timed_out{};
    bool frees_queue = false;
  };

  bool acks_on_sending(const Delivery& delivery) { return !group_of(delivery.consumer).rules.leases; }

  void drop(Id id) {
    subscription_.ledger().drop_acked(run_.messages[run_.deliveries[id].message]);
    run_.deliveries[id].reply = Reply::ack;
  }

  Closure& closure_after(Time delay) {
    const Time time = later(run_.now(), delay);
    const auto place =
        std::partition_point(closures_.begin(), closures_.end(), [&](const Closure& each) { return each.time < time; });
    if (place != closures_.end() && place->time == time) return *place;
    run_.expect_change_at(time);
    run_.scheduler.at(time, closed_);
    return *closures_.insert(place, {time});
  }

  void requeue_on_closing(Id delivery, Closure& closure) {
    ++run_.deliveries[delivery].holds;
    closure.deliveries.push_back(delivery);
  }

  void on_closed() {
    Closure closure = std::move(closures_.front());
    closures_.pop_front();
    const auto order_sent = [&](Id id) {
      return std::tuple(run_.deliveries[id].sent, run_.messages[run_.deliveries[id].message].sequence, id);
    };
    std::sort(closure.deliveries.begin(), closure.deliveries.end(),
              [&](Id one, Id other) { return order_sent(one) < order_sent(other); });
    is_requeueing_ = true;
    for (const Id delivery : closure.deliveries) {
      subscription_.revoke(delivery);
      subscription_.release_delivery(delivery);
    }
    is_requeueing_ = false;
    for (const Id client : closure.timed_out) {
      has_timed_out_[client] = 0;
      --num_closing_now_;
    }
    if (closure.frees_queue) activate_next();
    subscription_.wake();
  }

  /// The first to have registered, among those of the highest priority.
  void activate_next() {
    is_active_lost_ = false;
    if (standing_by_.empty()) return;
    const auto level = [&](Id client) { return groups_[clients_[client].group].level; };
    const auto next = std::min_element(standing_by_.begin(), standing_by_.end(),
                                       [&](Id one, Id other) { return level(one) < level(other); });
    active_ = *next;
    standing_by_.erase(next);
    clients_[active_].is_connected = true;
    list_if_wanting(active_);
  }

  bool has_single_consumer_;
  Time crash_detection_;
  Action closed_;
  std::deque<Closure> closures_;
  Id num_closing_now_ = 0;
  bool is_requeueing_ = false;
  DenseMap<std::uint8_t> has_timed_out_;  ///< By client, until its channel has closed.
  Id active_ = no_id;
  bool is_active_lost_ = false;  ///< It has gone, and the broker has yet to notice.
  std::vector<Id> standing_by_;
};

void compose(Subscription& subscription) {
  SubscriptionRules& rules = subscription.rules();
  rules.ack_deadline = subscription.section().time("consumer_timeout");
  rules.keeps_lane_order = true;
  rules.backoff_doubles = false;
  const Requeue requeue = !is_quorum(subscription)      ? Requeue::in_place
                          : rules.max_attempts != no_id ? Requeue::front
                                                        : Requeue::back_if_nacked;
  subscription.compose(make_queue(subscription, requeue), std::make_unique<ChannelDispatcher>(subscription));
}

struct RabbitMqAdviser final : Adviser {
  using Adviser::Adviser;
  static bool serves(const std::string& broker) { return broker == "rabbitmq"; }

  std::string on_expiry(const Consumer& consumer) const override {
    return handler_or_wait(consumer, "consumer_timeout", text("lower {}", consumer.section().path("prefetch")));
  }
  std::string on_key_order() const override {
    return "A RabbitMQ queue keeps order, but competing consumers, concurrent handlers and requeued messages do not. "
           "Strict order needs subscription.single_active_consumer, consumer.prefetch = 1 and publisher.key_affinity.";
  }
};

}  // namespace

void register_rabbitmq(Catalog& catalog) {
  add_adviser<RabbitMqAdviser>(catalog);
  catalog.add_broker({"rabbitmq", "rabbitmq", adapt_publishing, compose});

  const Declarations queue = catalog.declare(Kind::subscription).for_brokers({"rabbitmq"});
  queue
      .add(
          "queue_type", Type::choice, "classic", Basis::documented,
          "A classic queue requeues a message in its old place. A quorum queue has a delivery limit and serves returns "
          "first; without the limit, a rejected message goes to the back.")
      .one_of({"classic"})
      .implies("quorum", Basis::documented, {{"dead_letter.max_attempts", 21}});
  queue.add("single_active_consumer", Type::flag, false, Basis::documented,
            "x-single-active-consumer: one instance gets everything, and another takes over when it goes.");
  queue
      .add("consumer_timeout", Type::duration, "unlimited", Basis::off,
           "A delivery that is unacked for this long closes its channel, which requeues all that the channel holds.")
      .positive()
      .or_unlimited();
  queue.add("crash_detection", Type::duration, "0s", Basis::off,
            "How long the broker takes to notice a crash: 0s if the socket closes, else the heartbeat timeout of 60s.");

  const Declarations consumer = catalog.declare(Kind::consumer).for_brokers({"rabbitmq"});
  consumer
      .add("prefetch", Type::count, "unlimited", Basis::documented,
           "basic.qos: the most unacked messages that one instance holds.")
      .positive()
      .or_unlimited();
  consumer.add("priority", Type::count, 0, Basis::documented,
               "x-priority: it is served only while all consumers of a higher priority are full.");
  consumer.add("auto_ack", Type::flag, false, Basis::documented,
               "Nothing is requeued, so a failure or a crash loses messages, and prefetch does not apply.");
}

}  // namespace latecomer
