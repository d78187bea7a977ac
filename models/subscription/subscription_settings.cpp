#include "models/scenario/catalog.hpp"
#include "models/scenario/scenario.hpp"

namespace latecomer {
namespace {

void check_subscriptions(const Scenario& scenario) {
  for (const Section& subscription : scenario.sections(Kind::subscription)) {
    if (subscription.number("retry.max_backoff") < subscription.number("retry.min_backoff")) {
      subscription.reject("retry.min_backoff", "it is above retry.max_backoff");
    }
    if (subscription.text("dead_letter.topic").empty()) continue;
    scenario.follow(subscription, "dead_letter.topic", Kind::topic);
    if (subscription.number("dead_letter.max_attempts") == unlimited) {
      subscription.reject("dead_letter.topic",
                          "nothing goes there unless dead_letter.max_attempts is set; Pub/Sub's default is 5");
    }
  }
}

}  // namespace

void register_subscription(Catalog& catalog) {
  const Declarations subscription = catalog.declare(Kind::subscription);
  subscription.add("latency", Type::delay, "0s", Basis::off,
                   "Between the service and a consumer, drawn for each delivery and again for its reply.");
  subscription.add("retention", Type::duration, "unlimited", Basis::off, "An unacked message older than this is lost.")
      .positive()
      .or_unlimited();
  subscription.add("created_at", Type::duration, "0s", Basis::off,
                   "When the subscription is made. It misses what was published before.");
  subscription.for_brokers({"pubsub", "sqs", "sqs-fifo"})
      .add("lost_ack_probability", Type::probability, 0, Basis::off,
           "The chance that an ack never reaches the service.");
  subscription
      .add("dead_letter.max_attempts", Type::count, "unlimited", Basis::off,
           "Failed deliveries after which a message is dead-lettered.")
      .range(1, 65'535)
      .or_unlimited();
  subscription.add("dead_letter.topic", Type::text, "", Basis::off,
                   "The topic that dead letters are published to, if it is in the scenario.");

  const Declarations at_least_once = subscription.for_brokers({"pubsub", "sqs"});
  at_least_once
      .add("duplicate_probability", Type::probability, 0, Basis::off,
           "The share of acked messages that the service delivers again.")
      .range(0, 0.5)
      .plausible(1e-6, 1e-2);
  at_least_once.add("duplicate_burst", Type::count, 1, Basis::assumed, "How many messages in a row that hits.")
      .range(1, 1e6);
  at_least_once.add("duplicate_delay", Type::delay, "10s", Basis::assumed,
                    "How long after its ack such a message comes again.");

  const Declarations pubsub = subscription.for_brokers({"pubsub"});
  pubsub.add("filter_share", Type::probability, 1, Basis::off,
             "The share of messages that match the subscription's filter.");
  const Declarations retrying = subscription.for_brokers({"pubsub", "kafka", "kinesis", "rabbitmq"});
  retrying.add(
      "retry.min_backoff", Type::duration, "0s", Basis::off,
      "The wait before a failed message is redelivered; it doubles each time. In RabbitMQ it grows "
      "by this much. Unless it is set, it is 10 s for a Pub/Sub policy with a maximum, and for event functions.");
  retrying.add("retry.max_backoff", Type::duration, "600s", Basis::documented,
               "The longest such wait. In Pub/Sub, setting only this makes the first wait 10s.");
  catalog.declare(Kind::topic)
      .for_brokers({"pubsub"})
      .add("retention", Type::duration, "0s", Basis::off,
           "How far back a subscription that is created late replays the topic.");
  const Declarations polling = catalog.declare(Kind::consumer).for_brokers({"pubsub", "sqs", "sqs-fifo", "kinesis"});
  polling.add("max_messages", Type::count, 1000, Basis::documented, "Pull: the most messages in one response.")
      .range(1, 10'000);
  polling.add("poll_interval", Type::duration, "0s", Basis::off,
              "Pull: the least time from a response to the next request.");
  catalog.add_check(check_subscriptions);
}

}  // namespace latecomer
