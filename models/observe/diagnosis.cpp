#include "models/consumer/consumer.hpp"
#include "models/deployment.hpp"
#include "models/scenario/catalog.hpp"

namespace latecomer {
namespace {

std::string lease_advice(const Consumer& consumer) {
  const Section& subscription = consumer.subscription().section();
  if (subscription.broker() != "pubsub") {
    return text("messages outlasting their lease; see {}",
                subscription.path(subscription.broker().starts_with("sqs") ? "visibility_timeout" : "*"));
  }
  const Section& client = consumer.section();
  const bool is_extended = subscription.text("delivery") == "streaming-pull" && client.number("lease.max") > 0 &&
                           client.flag("lease.extend_buffered");
  if (is_extended) {
    return text("messages held for longer than {}; raise it, or lower {}", client.path("lease.max"),
                client.path("max_outstanding"));
  }
  return text("waiting plus handling outlasting {} ({}); raise it, or add capacity", subscription.path("ack_deadline"),
              describe_quantity(subscription.number("ack_deadline"), Unit::duration));
}

std::string advice(Cause cause, const Consumer& consumer) {
  const Section& subscription = consumer.subscription().section();
  switch (cause) {
    case Cause::deadline: return lease_advice(consumer);
    case Cause::publish_retry:
      return "retries of publishes that had been stored; see publisher.timeout and publisher.lost_reply_probability";
    case Cause::nack:
      return text("failures of the handler; see {} and {}", consumer.section().path("nack_probability"),
                  subscription.path("dead_letter.max_attempts"));
    case Cause::spontaneous:
      return text("the service's own redeliveries; see {}", subscription.path("duplicate_probability"));
    case Cause::crash: return "instances crashing with work in hand; see the scenario's faults";
    case Cause::lost_ack: return text("acks that were lost; see {}", subscription.path("lost_ack_probability"));
    case Cause::ordering: return "a failed message bringing back the later ones of its key or batch";
    default: return "partitions moving to another consumer, which starts from the last commit";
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
    note_idle_settings(result.caveats);
  }

 private:
  static void diagnose(const Consumer& consumer, const Row& row, std::vector<Caveat>& caveats) {
    const Ledger& ledger = consumer.subscription().ledger();
    if (ledger.backlog_was_growing()) {
      add_caveat(caveats, {"growing", text("The backlog of {} was still growing when publishing ended, so latency and "
                                           "reordering depend on the length of the run.",
                                           consumer.subscription().name())});
    }
    if (const std::int64_t count = ledger.order().count(); count > 0 && count < 10'000) {
      add_caveat(caveats,
                 {"few messages", text("With {} messages in a run, fewer than 10 lie beyond its {} percentile.", count,
                                       count < 1000 ? "99th or 99.9th" : "99.9th")});
    }
    if (row["key_reordered_pct"] > 0 && consumer.subscription().rules().keeps_lane_order) {
      add_caveat(caveats, {"key order",
                           "Keys were reordered although the broker keeps order. It keeps the order in which it "
                           "stored them: look for publishers that share a key (publisher.key_affinity), "
                           "retries that overtake, or handlers that run side by side."});
    }
    if (row["duplicates"] == 0) return;
    Cause main = Cause::first;
    for (std::size_t index = 0; index < num_causes; ++index) {
      if (ledger.num_duplicates(static_cast<Cause>(index)) > ledger.num_duplicates(main))
        main = static_cast<Cause>(index);
    }
    add_caveat(caveats, {text("duplicates {}", info_of(main).name),
                         text("Most duplicates at {} come from {}.", consumer.name(), advice(main, consumer))});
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
