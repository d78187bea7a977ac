#include "models/brokers/lanes.hpp"
#include "models/consumer/consumer.hpp"
#include "models/publish/client.hpp"
#include "models/scenario/catalog.hpp"
#include "models/subscription/alarm.hpp"
#include "models/subscription/ordering_gate.hpp"
#include "models/subscription/pull.hpp"
#include "models/subscription/subscription.hpp"
#include "models/subscription/throttle.hpp"

namespace latecomer {
namespace {

constexpr Id max_per_pull = 1000;
constexpr std::int64_t max_response_bytes = 10'000'000;
constexpr double stream_bytes_per_second = 10e6;
constexpr Time default_min_backoff = 10 * second;

/// Publishers use ordering keys if any subscription of the topic asks for order.
void adapt_publishing(PublishRules& rules, const Section& publisher, const Section& topic, const Scenario& scenario) {
  for (const Section& subscription : scenario.sections(Kind::subscription)) {
    if (&scenario.sections(Kind::topic)[subscription.parent()] != &topic || !subscription.flag("ordering")) continue;
    rules.batches_by_lane = rules.keeps_order = true;
    rules.max_in_flight = publisher.count("ordered_in_flight");
    rules.retry_total = never;
    return;
  }
}

/// The libraries extend only what they stream. With unary pull it takes the user's own code, or a platform that never
/// lets go of a message.
bool extends_leases(const Section& client, const Section& subscription) {
  const std::string& delivery = subscription.text("delivery");
  if (delivery == "push" || client.number("lease.max") == 0) return false;
  return delivery == "streaming-pull" || !client.value("lease.max").is_inherited() ||
         client.number("lease.max") == unlimited;
}

PullRules pull_rules(const Consumer& consumer) {
  const Section& client = consumer.section();
  const Section& subscription = consumer.subscription().section();
  const bool has_limits = !consumer.subscription().topic().section().text("region").empty();
  PullRules rules{.max_response_bytes = has_limits ? max_response_bytes : never,
                  .max_outstanding = client.count("max_outstanding"),
                  .max_extension = client.time("lease.max"),
                  .min_extension = subscription.flag("exactly_once") ? 60 * second : 10 * second,
                  .extension_share = client.number("lease.quantile"),
                  .renews_at_random = client.text("lease.renewal") == "random",
                  .extends_buffered = client.flag("lease.extend_buffered")};
  if (subscription.text("delivery") == "pull") {
    rules.polls = true;
    rules.poll_interval = client.time("poll_interval");
    rules.max_per_response = std::min(client.count("max_messages"), has_limits ? max_per_pull : no_id);
    rules.resume_below = client.count("concurrency");
    if (!extends_leases(client, subscription)) rules.max_extension = 0;
  } else {
    rules.max_outstanding_bytes = to_time(client.number("max_outstanding_bytes"));
    rules.ack_delay = client.time("ack_delay");
    if (has_limits) rules.time_per_byte = second / (stream_bytes_per_second * client.number("streams"));
  }
  return rules;
}

/// Streaming pull with ordering keys. The client runs a key's callbacks in turn, so the next need not wait for an ack
/// to be sent and to arrive.
class OrderedStream final : public PullDispatcher {
 public:
  OrderedStream(Subscription& subscription, OrderingGate& gate)
      : PullDispatcher(subscription, pull_rules),
        gate_(gate),
        alarm_(run_.scheduler, [this] { subscription_.wake(); }) {}

  void reply(Id id) override {
    const Delivery& delivery = run_.deliveries[id];
    if (delivery.reply != Reply::fail && delivery.lease != no_id) {
      const std::size_t num_ready = gate_.num_ready();
      gate_.handled(delivery.message);
      // By an event, since the consumer is in the middle of a run.
      if (gate_.num_ready() > num_ready) alarm_.set(run_.now());
    }
    PullDispatcher::reply(id);
  }

 private:
  OrderingGate& gate_;
  Alarm alarm_;
};

std::unique_ptr<Dispatcher> make_dispatcher(Subscription& subscription, OrderingGate* gate) {
  const Section& section = subscription.section();
  const std::string& delivery = section.text("delivery");
  if (delivery == "push") return make_push_dispatcher(subscription);
  // With exactly-once, a key's acks must succeed in order.
  if (delivery == "streaming-pull" && gate != nullptr && !section.flag("exactly_once"))
    return std::make_unique<OrderedStream>(subscription, *gate);
  return std::make_unique<PullDispatcher>(subscription, pull_rules);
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
  subscription.compose(std::move(store), make_dispatcher(subscription, gate));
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

Setting::Defaults client_defaults(Node concurrency, const char* bytes, const char* ack_delay, double quantile,
                                  const char* renewal, int streams) {
  return {{"concurrency", std::move(concurrency)},
          {"max_outstanding", 1000},
          {"max_outstanding_bytes", bytes},
          {"ack_delay", ack_delay},
          {"lease.max", "1h"},
          {"lease.quantile", quantile},
          {"lease.renewal", renewal},
          {"streams", streams}};
}

}  // namespace

void register_pubsub(Catalog& catalog) {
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

  const Declarations consumer = catalog.declare(Kind::consumer).for_brokers({"pubsub"});
  consumer
      .add("client", Type::choice, "none", Basis::off,
           "The subscriber library, which brings its concurrency, flow control and lease defaults.")
      .one_of({"none"})
      .implies("python", Basis::documented, client_defaults(10, "100MiB", "10ms", 0.99, "random", 1))
      .implies("java", Basis::documented, client_defaults(5, "100MiB", "100ms", 0.999, "late", 1))
      .implies("go", Basis::documented, client_defaults(1000, "1GB", "100ms", 0.99, "late", 1))
      .implies("node", Basis::documented, client_defaults("unlimited", "100MiB", "100ms", 0.99, "random", 5));
  consumer
      .add("max_outstanding", Type::count, "unlimited", Basis::off, "Pull: the most messages that one instance holds.")
      .positive()
      .or_unlimited();
  consumer
      .add("max_outstanding_bytes", Type::bytes, "unlimited", Basis::off,
           "Streaming pull: the most bytes that one instance holds.")
      .positive()
      .or_unlimited();
  consumer.add("ack_delay", Type::duration, "0s", Basis::off,
               "Streaming pull: how often the client sends the acks that it has gathered.");
  consumer
      .add("lease.max", Type::duration, "0s", Basis::off,
           "Pull: how long the client keeps extending a lease. At 0s, ack_deadline rules. A library's default holds "
           "only for streaming pull.")
      .or_unlimited();
  consumer.add("lease.quantile", Type::probability, 0.99, Basis::documented,
               "Pull: each extension is this quantile of the times to ack.");
  consumer
      .add("lease.renewal", Type::choice, "random", Basis::documented,
           "Pull: whether leases are renewed at a random time within 90% of an extension, or 5 s before it ends.")
      .one_of({"random", "late"});
  consumer.add("lease.extend_buffered", Type::flag, true, Basis::documented,
               "Pull: whether leases are extended before the handler starts.");
  consumer
      .add("streams", Type::count, 1, Basis::documented,
           "Streaming pull: the streams of one instance. Each carries up to 10 MB/s, if topic.region is set.")
      .range(1, 1000);

  const Declarations polling = catalog.declare(Kind::consumer).for_brokers({"pubsub", "sqs", "sqs-fifo", "kinesis"});
  polling.add("max_messages", Type::count, 1000, Basis::documented, "Pull: the most messages in one response.")
      .range(1, 10'000);
  polling.add("poll_interval", Type::duration, "0s", Basis::off,
              "Pull: the least time from a response to the next request.");
}

}  // namespace latecomer
