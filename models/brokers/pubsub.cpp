#include "models/brokers/adviser.hpp"
#include "models/brokers/lanes.hpp"
#include "models/brokers/pubsub_subscribers.hpp"
#include "models/consumer/consumer.hpp"
#include "models/publish/client.hpp"
#include "models/scenario/catalog.hpp"
#include "models/subscription/ordering_gate.hpp"
#include "models/subscription/subscription.hpp"
#include "models/subscription/throttle.hpp"

namespace latecomer {
namespace {

constexpr Time default_min_backoff = 10 * second;

/// Publishers use ordering keys if any subscription of the topic asks for order.
void adapt_publishing(PublishRules& rules, const Section& publisher, const Section& topic, const Scenario& scenario) {
  rules.timeout_factor = publisher.number("timeout_factor");
  for (const Section& subscription : scenario.sections(Kind::subscription)) {
    if (&scenario.sections(Kind::topic)[subscription.parent()] != &topic || !subscription.flag("ordering")) continue;
    rules.batches_by_lane = rules.keeps_order = true;
    rules.max_in_flight = publisher.count("ordered_in_flight");
    rules.retry_total = never;
    return;
  }
}

void compose(Subscription& subscription) {
  const Section& section = subscription.section();
  const bool pushes = section.text("delivery") == "push";
  SubscriptionRules& rules = subscription.rules();
  rules.ack_deadline = section.time("ack_deadline");
  // A push request is closed at its deadline, and exactly-once refuses an expired ack id.
  rules.late_acks_count = !pushes && !section.flag("exactly_once");
  rules.forgets_acks = !section.flag("exactly_once");
  rules.keeps_lane_order = section.flag("ordering");
  // A retry policy that names only its maximum has the default minimum.
  if (!section.is_written("retry.min_backoff") && !section.value("retry.max_backoff").is_inherited())
    rules.min_backoff = std::min(default_min_backoff, rules.max_backoff);
  std::unique_ptr<Store> store = make_queue(subscription);
  OrderingGate* gate = nullptr;
  if (section.flag("ordering")) {
    auto made = std::make_unique<OrderingGate>(subscription, std::move(store), true);
    gate = made.get();
    store = std::move(made);
    note_too_few_keys(subscription);
  }
  if (pushes) store = with_quota(subscription, std::move(store), subscription.consumers()[0]->section());
  subscription.compose(std::move(store),
                       pushes ? make_push_dispatcher(subscription) : make_subscribers(subscription, gate));
}

void check(const Scenario& scenario) {
  const std::vector<Section>& subscriptions = scenario.sections(Kind::subscription);
  std::vector<int> num_consumers(subscriptions.size());
  for (const Section& consumer : scenario.sections(Kind::consumer)) {
    const Section& subscription = subscriptions[consumer.parent()];
    if (subscription.broker() != "pubsub" || subscription.text("delivery") != "push") continue;
    if (subscription.flag("exactly_once")) {
      subscription.reject("exactly_once",
                          R"(Pub/Sub offers exactly-once only with pull; set delivery = "streaming-pull")");
    }
    if (++num_consumers[consumer.parent()] > 1) {
      consumer.reject("subscription",
                      "a push subscription has one endpoint; use instances, pull delivery or a subscription each");
    }
  }
}

struct PubSubAdviser final : Adviser {
  using Adviser::Adviser;
  static bool serves(const std::string& broker) { return broker == "pubsub"; }

  std::string on_expiry(const Consumer& consumer) const override {
    const Section& client = consumer.section();
    if (extends_leases(client, consumer.subscription().section()) && client.flag("lease.extend_buffered")) {
      return text("messages held for longer than {}; raise it, or lower {}", client.path("lease.max"),
                  client.path("max_outstanding"));
    }
    return handler_or_wait(consumer, "ack_deadline", "add capacity, or let fewer messages be outstanding");
  }
  std::string on_bystanders(const Consumer& consumer) const override {
    const Section& subscription = consumer.subscription().section();
    return text("{}: when a message fails, or the service repeats one ({}), the later ones of its key come back too",
                subscription.path("ordering"), subscription.path("duplicate_probability"));
  }
  void add_own(const Consumer& consumer, const Row& row, std::vector<Caveat>& caveats) const override {
    const Section& subscription = consumer.subscription().section();
    if (subscription.text("delivery") != "push" || !subscription.flag("backoff.enabled")) return;
    const double num_failed = row["rejected"] + row["duplicates_deadline"] + row["duplicates_nack"] +
                              row["duplicates_timeout"] + row["dead_lettered"];
    // Below a hundredth, the pauses are short and rare.
    if (num_failed == 0 || num_failed < row["handler_runs"] / 100) return;
    add_caveat(caveats, {"push backoff", text("Each failed or expired push pauses all of {} and narrows its window, so "
                                              "other messages wait even while handlers are free.",
                                              consumer.subscription().name())});
  }
};

}  // namespace

void register_pubsub(Catalog& catalog) {
  add_adviser<PubSubAdviser>(catalog);
  catalog.add_broker({"pubsub", "pubsub-push", adapt_publishing, compose});
  catalog.add_check(check);

  const Declarations subscription = catalog.declare(Kind::subscription).for_brokers({"pubsub"});
  subscription.add("delivery", Type::choice, "push", Basis::example, "How messages reach the consumer.")
      .one_of({"push"})
      .implies("pull", Basis::assumed, {{"requeue", "front"}})
      .implies("streaming-pull", Basis::assumed, {{"requeue", "front"}});
  subscription
      .add("ack_deadline", Type::duration, "unlimited", Basis::off,
           "How long a delivery may go unanswered before it is repeated.")
      .range(1e-6, 86400)
      .or_unlimited();
  subscription.add("ordering", Type::flag, false, Basis::documented,
                   "Delivers each key in order. Its publishers then send ordering keys.");
  subscription
      .add("exactly_once", Type::flag, false, Basis::documented,
           "No redelivery after a successful ack; a late ack fails. Pull only. It makes the default ack_deadline 60s.")
      .implies("true", Basis::documented, {{"ack_deadline", "60s"}});
}

}  // namespace latecomer
