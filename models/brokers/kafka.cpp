#include "models/brokers/adviser.hpp"
#include "models/brokers/lanes.hpp"
#include "models/publish/client.hpp"
#include "models/publish/partitioner.hpp"
#include "models/scenario/catalog.hpp"
#include "models/subscription/group_reader.hpp"

namespace latecomer {
namespace {

constexpr std::int64_t default_batch_bytes = 16'384;

/// The setting that rules out idempotence; empty if none does.
std::string_view conflict_with_idempotence(const Section& publisher) {
  if (publisher.text("acks") != "all") return "acks";
  if (publisher.number("retry.max") == 0) return "retry.max";
  const double in_flight = publisher.number("max_in_flight");
  return in_flight > 5 && in_flight != unlimited ? "max_in_flight" : "";
}

void adapt_publishing(PublishRules& rules, const Section& publisher, const Section& topic,
                      const Scenario& /*scenario*/) {
  rules.lane_of = make_partitioner(publisher.text("partitioner"), topic.count("partitions"),
                                   rules.batch_bytes == never ? default_batch_bytes : rules.batch_bytes, rules.draws);
  rules.batches_by_lane = rules.shares_connection = true;
  rules.max_in_flight = publisher.count("max_in_flight");
  rules.least_retry_share = 0.8;
  rules.most_retry_share = 1.2;
  if (publisher.text("acks") == "none") rules.max_retries = 0;
  if (publisher.flag("idempotence") && conflict_with_idempotence(publisher).empty()) {
    rules.keeps_order = true;
    rules.deduplication_window = never;
  }
}

void compose(Subscription& subscription) {
  subscription.rules().keeps_lane_order = true;
  const Section& topic = subscription.topic().section();
  note_too_few_lanes(subscription, topic.number("partitions"), "partitions", topic.path("partitions"));
  auto log = std::make_unique<PartitionedLog>(subscription, topic.count("partitions"));
  auto reader = std::make_unique<GroupReader>(subscription, *log);
  subscription.compose(std::move(log), std::move(reader));
}

void check(const Scenario& scenario) {
  for (const Section& publisher : scenario.sections(Kind::publisher)) {
    // As in Kafka, a conflict is an error only if idempotence was asked for. Otherwise it turns idempotence off.
    const std::string_view conflict = conflict_with_idempotence(publisher);
    if (conflict.empty() || !publisher.flag("idempotence") || publisher.value("idempotence").is_inherited()) continue;
    publisher.reject(conflict, R"(idempotence needs acks = "all", some retries, and at most 5 requests in flight)");
  }
  double num_members = 0;
  for (const Section& consumer : scenario.sections(Kind::consumer)) {
    if (consumer.broker() != "kafka") continue;
    const Section& group = scenario.sections(Kind::subscription)[consumer.parent()];
    const double partitions = scenario.sections(Kind::topic)[group.parent()].number("partitions");
    num_members +=
        group.number("count") * consumer.number("instances") * std::min(consumer.number("concurrency"), partitions);
    if (num_members > 1e6) consumer.reject("instances", "a run has at most a million group members (handler slots)");
    if (group.number("session_timeout") > 0 && group.number("heartbeat_interval") >= group.number("session_timeout")) {
      group.reject("session_timeout", text("it must be above {}", group.path("heartbeat_interval")));
    }
  }
}

void declare_producer(const Declarations& publisher) {
  publisher
      .add("partitioner", Type::choice, "murmur2", Basis::documented,
           "How a message gets its partition: from its key by murmur2 (Java), crc32 (librdkafka) or modulo (evenly), "
           "or without regard to it.")
      .one_of({"murmur2", "crc32", "modulo", "round-robin", "sticky"});
  publisher.add("idempotence", Type::flag, true, Basis::documented,
                "enable.idempotence: retries neither reorder nor duplicate. Unless it is set, a conflicting setting "
                "turns it off.");
  publisher
      .add("acks", Type::choice, "all", Basis::documented,
           "acks: all, 1 (leader) or 0 (none). Idempotence needs all, and with none nothing is retried.")
      .one_of({"all", "leader", "none"});
}

void declare_group(const Declarations& group) {
  group
      .add("rebalance", Type::choice, "eager", Basis::documented,
           "In an eager rebalance all members stop (the range assignor). In a cooperative one, only partitions that "
           "move do. Incremental is group.protocol = consumer.")
      .one_of({"eager", "cooperative"})
      .implies("incremental", Basis::documented, {{"heartbeat_interval", "5s"}});
  group
      .add("session_timeout", Type::duration, "0s", Basis::off,
           "session.timeout.ms: how long after its last heartbeat a crashed member is missed.")
      .range(0, 86400);
  group
      .add("heartbeat_interval", Type::duration, "0s", Basis::off,
           "heartbeat.interval.ms: members hear of a rebalance at their next heartbeat.")
      .range(0, 86400);
  group.add("initial_rebalance_delay", Type::duration, "0s", Basis::off,
            "group.initial.rebalance.delay.ms: the wait when an empty group gets a member after the run has begun.");
}

void declare_consumer(const Declarations& consumer) {
  consumer
      .add("library", Type::choice, "none", Basis::off,
           "The Kafka client, which brings its way of polling, fetching and committing. librdkafka underlies "
           "confluent-kafka.")
      .one_of({"none"})
      .implies("java", Basis::documented, {{"max_poll_records", 500}, {"fetch.ahead", false}, {"commit.by", "poll"}})
      .implies("librdkafka", Basis::documented,
               {{"max_poll_records", 1}, {"fetch.ahead", true}, {"commit.by", "timer"}});
  consumer.add("max_poll_records", Type::count, 1, Basis::off, "max.poll.records: the most records from one poll.")
      .positive();
  consumer
      .add("max_poll_interval", Type::duration, "unlimited", Basis::off,
           "max.poll.interval.ms: a member that takes longer over one poll's records loses its partitions.")
      .positive()
      .or_unlimited();
  consumer.add("fetch.ahead", Type::flag, true, Basis::off,
               "Whether the client fetches all the time, or only when a poll empties its buffer.");
  consumer
      .add("fetch.max_bytes", Type::bytes, "unlimited", Basis::off,
           "max.partition.fetch.bytes: the most of one partition in a fetch.")
      .positive()
      .or_unlimited();
  consumer.add("commit.interval", Type::duration, "0s", Basis::off,
               "auto.commit.interval.ms. At 0s, the member commits after each poll's records.");
  consumer
      .add("commit.by", Type::choice, "poll", Basis::documented,
           "A commit inside a poll covers what is done. One by a timer also covers the record in hand, which a crash "
           "then loses.")
      .one_of({"poll", "timer"});
  consumer.add("commit.on_revoke", Type::flag, true, Basis::documented,
               "Whether a member commits before it gives up partitions, as auto-commit does.");
}

struct KafkaAdviser final : Adviser {
  using Adviser::Adviser;
  static bool serves(const std::string& broker) { return broker == "kafka"; }

  std::string on_expiry(const Consumer& consumer) const override {
    return text("members taking longer than {} over one poll, and so losing their partitions; raise it, or lower {}",
                with_value(consumer.section(), "max_poll_interval"), consumer.section().path("max_poll_records"));
  }
  std::string on_publish_retry(const Consumer& consumer) const override {
    return Adviser::on_publish_retry(consumer) +
           "; idempotence (publisher.idempotence, with publisher.acks = \"all\" and "
           "publisher.max_in_flight at most 5) prevents them";
  }
  std::string on_crash(const Consumer& consumer) const override {
    return text("crashes, after which all since the last commit is read again; lower {}",
                with_value(consumer.section(), "commit.interval"));
  }
  std::string on_key_order() const override {
    return stored_out_of_order("a publisher.partitioner that ignores keys, or retries without publisher.idempotence");
  }
};

}  // namespace

void register_kafka(Catalog& catalog) {
  add_adviser<KafkaAdviser>(catalog);
  catalog.add_broker({"kafka", "kafka", adapt_publishing, compose});
  catalog.add_check(check);
  declare_producer(catalog.declare(Kind::publisher).for_brokers({"kafka"}));
  declare_group(catalog.declare(Kind::subscription).for_brokers({"kafka"}));
  declare_consumer(catalog.declare(Kind::consumer).for_brokers({"kafka"}));
}

}  // namespace latecomer
