#include "models/brokers/pubsub_subscribers.hpp"

#include "models/consumer/consumer.hpp"
#include "models/scenario/catalog.hpp"
#include "models/subscription/alarm.hpp"
#include "models/subscription/pull.hpp"
#include "models/topic/topic.hpp"

namespace latecomer {
namespace {

constexpr Id max_per_pull = 1000;
constexpr std::int64_t max_response_bytes = 10'000'000;
constexpr double stream_bytes_per_second = 10e6;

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

/// The libraries extend only what they stream. With unary pull it takes the user's own code, or a platform that never
/// lets go of a message.
bool extends_leases(const Section& client, const Section& subscription) {
  const std::string& delivery = subscription.text("delivery");
  if (delivery == "push" || client.number("lease.max") == 0) return false;
  return delivery == "streaming-pull" || !client.value("lease.max").is_inherited() ||
         client.number("lease.max") == unlimited;
}

std::unique_ptr<Dispatcher> make_subscribers(Subscription& subscription, OrderingGate* gate) {
  const Section& section = subscription.section();
  // With exactly-once, a key's acks must succeed in order.
  if (gate != nullptr && section.text("delivery") == "streaming-pull" && !section.flag("exactly_once"))
    return std::make_unique<OrderedStream>(subscription, *gate);
  return std::make_unique<PullDispatcher>(subscription, pull_rules);
}

void register_pubsub_subscribers(Catalog& catalog) {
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
}

}  // namespace latecomer
