#include "models/brokers/adviser.hpp"

#include <cmath>

#include "models/consumer/batch_response.hpp"

namespace latecomer {
namespace {

Cause main_cause(const Ledger& ledger) {
  Cause main = Cause::first;
  for (std::size_t index = 0; index < num_causes; ++index) {
    if (ledger.num_duplicates(static_cast<Cause>(index)) > ledger.num_duplicates(main))
      main = static_cast<Cause>(index);
  }
  return main;
}

std::string on_timeout(const Section& consumer) {
  if (batch_response_of(consumer) == BatchResponse::each)
    return text("requests outlasting {}; raise it, or add capacity", consumer.path("timeout"));
  return text("batches outlasting {}, which covers all their messages; raise it, or lower {}", consumer.path("timeout"),
              consumer.path("max_messages"));
}

}  // namespace

void Adviser::conclude(RunResult& result) {
  for (const auto& consumer : deployment_.consumers()) {
    if (!serves_(consumer->section().broker())) continue;
    const Row& row = result.rows[consumer->id()].figures;
    if (row["key_reordered_pct"] > 0 && consumer->subscription().rules().keeps_lane_order)
      add_caveat(result.caveats, {"key order", on_key_order()});
    if (row["duplicates"] > 0) {
      const Cause cause = main_cause(consumer->subscription().ledger());
      const std::string where = deployment_.slicing().num_rows() > 1 ? " at " + consumer->name() : "";
      add_caveat(result.caveats, {text("duplicates {}", info_of(cause).name),
                                  text("Most duplicates{} come from {}.", where, on_duplicates(cause, *consumer))});
    }
    add_own(*consumer, row, result.caveats);
  }
}

std::string Adviser::on_duplicates(Cause cause, const Consumer& consumer) const {
  const Section& client = consumer.section();
  const Section& subscription = consumer.subscription().section();
  switch (cause) {
    case Cause::deadline: return on_expiry(consumer);
    case Cause::publish_retry: return on_publish_retry(consumer);
    case Cause::nack:
      return text("failures of the handler; see {} and {}", client.path("nack_probability"),
                  subscription.path("dead_letter.max_attempts"));
    case Cause::spontaneous:
      return text("the service's own redeliveries; see {}", subscription.path("duplicate_probability"));
    case Cause::timeout: return on_timeout(client);
    case Cause::crash: return on_crash(consumer);
    case Cause::lost_ack: return text("acks that were lost; see {}", subscription.path("lost_ack_probability"));
    case Cause::ordering: return on_bystanders(consumer);
    default:
      return text("partitions changing hands, which are read again from the last commit; see {} and {}",
                  client.path("commit.on_revoke"), client.path("commit.interval"));
  }
}

std::string Adviser::on_expiry(const Consumer& /*consumer*/) const { return "leases that ran out before the ack"; }

std::string Adviser::on_publish_retry(const Consumer& /*consumer*/) const {
  return "retries of publishes that had been stored; see publisher.timeout and publisher.lost_reply_probability";
}

std::string Adviser::on_crash(const Consumer& /*consumer*/) const {
  return "instances crashing with work in hand; see the scenario's faults";
}

std::string Adviser::on_bystanders(const Consumer& consumer) const {
  return text("a failed message bringing back its whole batch; set {} = \"partial\", or lower {}",
              consumer.section().path("batch_response"), consumer.section().path("max_messages"));
}

std::string Adviser::on_key_order() const {
  return stored_out_of_order("retries that overtake, or handlers that run side by side");
}

std::string Adviser::with_value(const Section& section, std::string_view duration) {
  return text("{} ({})", section.path(duration), describe_quantity(section.number(duration), Unit::duration));
}

std::string Adviser::handler_or_wait(const Consumer& consumer, std::string_view lease,
                                     const std::string& remedy_for_waiting) {
  const Section& client = consumer.section();
  const Section& subscription = consumer.subscription().section();
  // The rules have the deadline that held, which a platform may have raised.
  const Time deadline = consumer.subscription().rules().ack_deadline;
  const auto num_expired = static_cast<double>(consumer.subscription().ledger().num_duplicates(Cause::deadline));
  // The handler is the cause if it accounts for half of the expiries. A few may be bad luck in its far tail.
  const double num_beyond_luck = std::max(num_expired - 2 * std::sqrt(num_expired), num_expired / 100);
  const double share =
      std::min(1.0, num_beyond_luck / static_cast<double>(std::max<std::int64_t>(consumer.num_starts(), 1)));
  const double slow_run = client.distribution("service_time").quantile(1 - share / 2) +
                          client.distribution("cpu_time").quantile(1 - share / 2);
  const std::string named =
      text("{} ({})", subscription.path(lease), describe_quantity(to_seconds(deadline), Unit::duration));
  if (to_time(slow_run) >= deadline)
    return text("the handler alone outlasting {}; raise it, or shorten {}", named, client.path("service_time"));
  return text("messages waiting until they outlast {}; {}", named, remedy_for_waiting);
}

std::string Adviser::stored_out_of_order(std::string_view suspects) {
  return text(
      "Keys were reordered although the broker keeps order. It keeps the order in which it stored them: look for "
      "publishers that share a key (publisher.key_affinity), {}.",
      suspects);
}

}  // namespace latecomer
