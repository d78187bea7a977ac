#include "models/scenario/catalog.hpp"
#include "models/scenario/scenario.hpp"

namespace latecomer {
namespace {

void check_consumers(const Scenario& scenario) {
  for (const Section& consumer : scenario.sections(Kind::consumer)) {
    if (!consumer.text("publish_to").empty()) scenario.follow(consumer, "publish_to", Kind::topic);
  }
}

}  // namespace

void register_consumer(Catalog& catalog) {
  const Declarations consumer = catalog.declare(Kind::consumer);
  consumer
      .add("instances", Type::count, 1, Basis::example, "How many instances there are, or are at first if they scale.")
      .range(0, 1e5);
  consumer.add("concurrency", Type::count, 1, Basis::example, "Handlers that one instance runs at once.")
      .positive()
      .or_unlimited();
  consumer.add("service_time", Type::delay, "0s", Basis::example, "How long the handler takes.");
  consumer.add("starts_at", Type::duration, "0s", Basis::off, "When its first instances come up.");
  consumer.add("nack_probability", Type::probability, 0, Basis::off, "The chance that a run of the handler fails.");
  consumer.add("poison_share", Type::probability, 0, Basis::off,
               "The share of messages on which the handler always fails.");
  consumer
      .add("ack", Type::choice, "after", Basis::example,
           "Whether it acks after the work, or before and so loses work that fails.")
      .one_of({"after", "before"});
  consumer.add("retry_in_place", Type::flag, false, Basis::off,
               "Whether a failed handler runs again at once and without limit, instead of giving the message back.");
  consumer.add("publish_to", Type::text, "", Basis::off,
               "A topic that each successful run of the handler publishes to.");
  consumer.add("publish_share", Type::probability, 1, Basis::example, "The share of those runs that publish.");

  consumer.add("platform", Type::choice, "fixed", Basis::off, "What runs the instances, and so how they scale.")
      .one_of({"fixed"});
  consumer.add("cold_start", Type::delay, "0s", Basis::off,
               "How long a new instance takes to be ready. The first `instances` are warm.");
  consumer
      .add("vcpus", Type::number, "unlimited", Basis::off,
           "The cores of one instance, which its handlers share. Unless it is set, a function's follow its memory.")
      .range(1e-3, 1e4)
      .or_unlimited();
  consumer
      .add("memory", Type::bytes, "512MiB", Basis::example, "The memory of one instance. Handlers never run out of it.")
      .positive();

  const Declarations pushed = consumer.for_brokers({"pubsub"});
  pushed
      .add("max_pending", Type::count, "unlimited", Basis::off,
           "Push: requests that may wait for a slot. Any more get a 429.")
      .or_unlimited();
  pushed
      .add("pending_timeout", Type::duration, "unlimited", Basis::off,
           "Push: how long a request may wait for a slot before it gets a 429.")
      .or_unlimited();
  catalog.add_check(check_consumers);
}

}  // namespace latecomer
