#include "models/consumer/consumer.hpp"
#include "models/deployment.hpp"
#include "models/scenario/catalog.hpp"

namespace latecomer {
namespace {

std::string with_value(const Section& section, std::string_view duration) {
  return text("{} ({})", section.path(duration), describe_quantity(section.number(duration), Unit::duration));
}

/// Says whether the handler alone is too slow for the lease, or the wait before it, since the remedies differ.
std::string expiry_advice(const Consumer& consumer, std::string_view lease, const std::string& remedy_for_waiting) {
  const Section& subscription = consumer.subscription().section();
  const Ledger& ledger = consumer.subscription().ledger();
  const double expired_share =
      percent(ledger.num_duplicates(Cause::deadline), std::max<std::int64_t>(consumer.num_starts(), 1)) / 100;
  // The handler is the cause if it accounts for half of the expiries.
  const double slow_run =
      consumer.section().distribution("service_time").quantile(1 - std::min(expired_share, 1.0) / 2);
  if (to_time(slow_run) >= subscription.time(lease)) {
    return text("the handler alone outlasting {}; raise it, or shorten {}", with_value(subscription, lease),
                consumer.section().path("service_time"));
  }
  return text("messages waiting until they outlast {}; {}", with_value(subscription, lease), remedy_for_waiting);
}

std::string lease_advice(const Consumer& consumer) {
  const Section& subscription = consumer.subscription().section();
  const Section& client = consumer.section();
  if (client.broker() == "kafka") {
    return text("members taking longer than {} over one poll, and so losing their partitions; raise it, or lower {}",
                with_value(client, "max_poll_interval"), client.path("max_poll_records"));
  }
  if (client.broker() == "rabbitmq") {
    return expiry_advice(consumer, "consumer_timeout", text("lower {}", client.path("prefetch")));
  }
  if (client.broker().starts_with("sqs")) {
    return expiry_advice(consumer, "visibility_timeout", text("lower {}", client.path("max_messages")));
  }
  const bool is_extended = subscription.text("delivery") == "streaming-pull" && client.number("lease.max") > 0 &&
                           client.flag("lease.extend_buffered");
  if (is_extended) {
    return text("messages held for longer than {}; raise it, or lower {}", client.path("lease.max"),
                client.path("max_outstanding"));
  }
  return expiry_advice(consumer, "ack_deadline", "add capacity, or let fewer messages be outstanding");
}

std::string publish_advice(const std::string& broker) {
  const char* remedy = broker == "kafka" ? "; idempotence (publisher.idempotence, with publisher.acks = \"all\" and "
                                           "publisher.max_in_flight at most 5) prevents them"
                       : broker == "sqs-fifo" ? "; these came after topic.deduplication_window"
                                              : "";
  return text("retries of publishes that had been stored; see publisher.timeout and publisher.lost_reply_probability{}",
              remedy);
}

std::string bystander_advice(const Section& client) {
  if (client.broker() == "pubsub") return "a failed message bringing back the later ones of its key or batch";
  return text("a failed message bringing back its whole batch; set {} = \"partial\", or lower {}",
              client.path("batch_response"), client.path("max_messages"));
}

std::string crash_advice(const Section& client) {
  if (client.broker() != "kafka") return "instances crashing with work in hand; see the scenario's faults";
  return text("crashes, after which all since the last commit is read again; lower {}",
              with_value(client, "commit.interval"));
}

std::string key_order_advice(const Section& client) {
  const std::string& broker = client.broker();
  if (broker == "rabbitmq") {
    return "A RabbitMQ queue keeps order, but competing consumers, concurrent handlers and requeued messages do not. "
           "Strict order needs subscription.single_active_consumer, consumer.prefetch = 1 and publisher.key_affinity.";
  }
  return text(
      "Keys were reordered although the broker keeps order. It keeps the order in which it stored them: look for "
      "publishers that share a key (publisher.key_affinity), {}.",
      broker == "kafka"     ? "a publisher.partitioner that ignores keys, or retries without publisher.idempotence"
      : broker == "kinesis" ? "requests that overtake (publisher.max_in_flight), or records that failed or were "
                              "throttled (topic.shard_records) and were sent again"
                            : "retries that overtake, or handlers that run side by side");
}

std::string advice(Cause cause, const Consumer& consumer) {
  const Section& subscription = consumer.subscription().section();
  switch (cause) {
    case Cause::deadline: return lease_advice(consumer);
    case Cause::publish_retry: return publish_advice(subscription.broker());
    case Cause::nack:
      return text("failures of the handler; see {} and {}", consumer.section().path("nack_probability"),
                  subscription.path("dead_letter.max_attempts"));
    case Cause::spontaneous:
      return text("the service's own redeliveries; see {}", subscription.path("duplicate_probability"));
    case Cause::timeout:
      return text("requests outlasting {}; raise it, or add capacity", consumer.section().path("timeout"));
    case Cause::crash: return crash_advice(consumer.section());
    case Cause::lost_ack: return text("acks that were lost; see {}", subscription.path("lost_ack_probability"));
    case Cause::ordering: return bystander_advice(consumer.section());
    default:
      return text("partitions changing hands, which are read again from the last commit; see {} and {}",
                  consumer.section().path("commit.on_revoke"), consumer.section().path("commit.interval"));
  }
}

/// Says what a reader of the figures could miss.
class Diagnosis final : public Part {
 public:
  explicit Diagnosis(Deployment& deployment) : deployment_(deployment) {}

  void conclude(RunResult& result) override {
    const Run& run = deployment_.run();
    if (!run.cut_short().empty()) {
      result.caveats.insert(
          result.caveats.begin(),
          {"cut short",
           text("The run was cut short after {} because {}. Undelivered and unacked messages count as pending; acked, "
                "delivered, duplicates and latency cover only the time until then.",
                describe_quantity(to_seconds(run.now()), Unit::duration), run.cut_short())});
    }
    for (const auto& consumer : deployment_.consumers())
      diagnose(*consumer, result.rows[consumer->id()].figures, result.caveats);
    if (deployment_.slicing().is_first()) note_idle_settings(result.caveats);
  }

 private:
  void diagnose(const Consumer& consumer, const Row& row, std::vector<Caveat>& caveats) const {
    const Ledger& ledger = consumer.subscription().ledger();
    if (ledger.backlog_was_growing()) {
      add_caveat(caveats,
                 {"growing",
                  text("The backlog{} was still growing when publishing ended, so latency and "
                       "reordering depend on the length of the run.",
                       deployment_.slicing().num_subscriptions() > 1 ? " of " + consumer.subscription().name() : "")});
    }
    if (const std::int64_t count = ledger.order().count(); count > 0 && count < 10'000) {
      add_caveat(caveats,
                 {"few messages", text("With {} messages in a run, fewer than 10 lie beyond its {} percentile.", count,
                                       count < 1000 ? "99th or 99.9th" : "99.9th")});
    }
    if (row["key_reordered_pct"] > 0 && consumer.subscription().rules().keeps_lane_order) {
      add_caveat(caveats, {"key order", key_order_advice(consumer.section())});
    }
    if (row["duplicates"] == 0) return;
    Cause main = Cause::first;
    for (std::size_t index = 0; index < num_causes; ++index) {
      if (ledger.num_duplicates(static_cast<Cause>(index)) > ledger.num_duplicates(main))
        main = static_cast<Cause>(index);
    }
    add_caveat(caveats,
               {text("duplicates {}", info_of(main).name),
                text("Most duplicates{} come from {}.",
                     deployment_.slicing().num_rows() > 1 ? " at " + consumer.name() : "", advice(main, consumer))});
  }

  void note_idle_settings(std::vector<Caveat>& caveats) const {
    for (std::size_t kind = 0; kind < num_kinds; ++kind) {
      for (const Section& section : deployment_.scenario().sections(static_cast<Kind>(kind))) {
        if (const Setting* idle = section.idle_setting()) {
          add_caveat(caveats,
                     {"idle " + idle->name, text("{} has no effect unless {} is {}.", section.path(idle->name),
                                                 section.path(idle->selector), joined(idle->selected, " or "))});
        }
      }
    }
  }

  Deployment& deployment_;
};

}  // namespace

void register_diagnosis(Catalog& catalog) {
  catalog.add_part(
      [](Deployment& deployment) -> std::unique_ptr<Part> { return std::make_unique<Diagnosis>(deployment); });
}

}  // namespace latecomer
