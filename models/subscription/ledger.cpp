#include "models/subscription/ledger.hpp"

#include <cmath>
#include <numeric>
#include <utility>

#include "models/scenario/catalog.hpp"
#include "models/topic/topic.hpp"

namespace latecomer {

void register_ledger(Catalog& catalog) {
  const Declarations run = catalog.declare(Kind::run);
  run.add("observe_at", Type::choice, "start", Basis::example,
          "Where order is taken: at the consumer's door, or the handler's start or successful finish.")
      .one_of({"arrival", "start", "finish"});
  run.add("warm_up", Type::duration, "0s", Basis::off,
          "Messages published before this are left out of reordering and latency. Counts stay whole.");
}

Ledger::Ledger(Run& run) : run_(run), warm_up_(run.scenario().run().time("warm_up")) {
  const std::string& stage = run.scenario().run().text("observe_at");
  observed_stage_ = stage == "start" ? Stage::start : stage == "arrival" ? Stage::arrival : Stage::finish;
  watched_ = static_cast<std::uint8_t>(observed_stage_);
}

void Ledger::watch(Observer& observer) {
  observers_.push_back(&observer);
  const std::optional<Stage> stage = observer.only_stage();
  watched_ |= stage ? static_cast<std::uint8_t>(*stage) : 0xFF;
}

void Ledger::show(const Sighting& sighting) {
  for (Observer* observer : observers_) observer->observe(sighting);
}

[[gnu::noinline]] bool Ledger::reach_with_twins(const Message& message, Stage stage) {
  std::uint8_t& reached = twins_.at(message.sequence).reached;
  const auto bit = static_cast<std::uint8_t>(stage);
  return (std::exchange(reached, static_cast<std::uint8_t>(reached | bit)) & bit) == 0;
}

[[gnu::noinline]] void Ledger::pass(Id delivery, Message& message, Stage stage, bool failed) {
  const bool is_first = !failed && reach(message, stage);
  if (observed_stage_ == stage && !failed) measure_order(message, is_first);
  show({delivery, message, stage, is_first, failed, Cause::first});
}

[[gnu::noinline]] Cause Ledger::count_duplicate(Id delivery, const Message& message, bool copy_has_started) {
  Cause cause = run_.deliveries[delivery].cause;
  // An attempt that its own redelivery overtook is a repeat for that redelivery's reason.
  if (cause == Cause::first || cause == Cause::rejected) cause = message.cause;
  if (cause == Cause::first || cause == Cause::rejected) cause = Cause::deadline;
  if (!copy_has_started) cause = Cause::publish_retry;
  ++duplicates_[static_cast<std::size_t>(cause)];
  return cause;
}

[[gnu::noinline]] void Ledger::enter_rarely(const Message& message) {
  for (Observer* observer : observers_) observer->entered(message);
  if (!message.has(Mark::retried)) return;
  Twins& twins = twins_[message.sequence];
  ++twins.num_copies;
  ++twins.num_unsettled;
}

[[gnu::noinline]] void Ledger::settle_rarely(const Message& message, Outcome outcome) {
  for (Observer* observer : observers_) observer->settled(message, outcome);
  if (!message.has(Mark::retried)) {
    ++outcomes_[std::to_underlying(outcome)];
    return;
  }
  Twins& twins = twins_.at(message.sequence);
  --twins.num_unsettled;
  twins.outcome = std::min(twins.outcome, outcome);
}

[[gnu::noinline]] void Ledger::release_rarely(const Message& message) {
  if (message.has(Mark::retried)) {
    --twins_.at(message.sequence).num_copies;
    return retire_twins_if_done(message.sequence);
  }
  for (Observer* observer : observers_) observer->retired(message.sequence);
}

[[gnu::noinline]] void Ledger::close_twins(const Message& message) {
  twins_[message.sequence].is_closed = true;
  retire_twins_if_done(message.sequence);
}

void Ledger::retire_twins_if_done(std::int64_t sequence) {
  const auto found = twins_.find(sequence);
  if (!found->second.is_closed || found->second.num_copies > 0) return;
  ++outcomes_[static_cast<std::size_t>(found->second.outcome)];
  twins_.erase(found);
  for (Observer* observer : observers_) observer->retired(sequence);
}

[[gnu::noinline]] void Ledger::drop_acked(Message& message) {
  if (message.has(Mark::dropped)) return;
  message.set(Mark::dropped);
  if (!message.has(Mark::settled)) return;
  if (message.has(Mark::retried)) {
    twins_.at(message.sequence).outcome = Outcome::lost_dropped;
  } else if (message.sends == 1 && message.failures == 0) {
    --outcomes_[std::to_underlying(Outcome::acked)];
    ++outcomes_[std::to_underlying(Outcome::lost_dropped)];
  }
}

[[gnu::noinline]] void Ledger::add_checkpoint() {
  // A backlog from before the run is no growth.
  if (run_.now() > 0) checkpoints_.push_back({num_entered_, backlog_});
  next_checkpoint_ += next_checkpoint_ / 8 + 1;
}

bool Ledger::backlog_was_growing() const {
  if (checkpoints_.empty()) return false;
  const auto grew_since = [&](std::int64_t num_entered) {
    const Checkpoint& then =
        *std::partition_point(checkpoints_.begin(), checkpoints_.end() - 1,
                              [&](const Checkpoint& each) { return each.num_entered < num_entered; });
    const auto growth = static_cast<double>(backlog_at_last_entry_ - then.backlog);
    const auto entered = static_cast<double>(num_entered_ - then.num_entered);
    // More than a queue that is merely busy would wander.
    return growth > 3 * std::sqrt(entered) + 3;
  };
  return grew_since(num_entered_ / 2) && grew_since(num_entered_ * 3 / 4);
}

void Ledger::report(const Topic& topic, Row& row) const {
  auto outcomes = outcomes_;
  std::int64_t pending = topic.num_unstored() + backlog_;
  for (const auto& [sequence, twins] : twins_) {
    // Copies were counted above, and so was a message whose publisher is still retrying.
    pending -= twins.num_unsettled + (twins.is_closed ? 0 : 1);
    const bool is_decided = twins.outcome == Outcome::acked || (twins.is_closed && twins.num_unsettled == 0);
    ++(is_decided ? outcomes[static_cast<std::size_t>(twins.outcome)] : pending);
  }
  const auto total = [&](Outcome outcome) { return outcomes[std::to_underlying(outcome)]; };

  row.add("published", topic.num_published());
  row.add("acked", total(Outcome::acked));
  row.add("dead_lettered", total(Outcome::dead_lettered));
  row.add("filtered", total(Outcome::filtered));
  row.add("lost", std::accumulate(outcomes.begin() + static_cast<int>(Outcome::lost_retention), outcomes.end(),
                                  std::int64_t{0}));
  row.add("pending", pending);
  row.add("delivered", delivered_);
  row.add("duplicates", std::accumulate(duplicates_.begin(), duplicates_.end(), std::int64_t{0}));
  row.add("achieved_rate", topic.achieved_rate());
  const auto acked = static_cast<double>(total(Outcome::acked));
  row.add("throughput", acked == 0 ? 0 : last_ack_ > 0 ? acked / to_seconds(last_ack_) : undefined);
  order_.report_shares(row);
  tally_.report(row);
  order_.report_waits(row);
  latency_.report(row);
  for (std::size_t cause = 0; cause < num_causes; ++cause) {
    const std::string_view column = info_of(static_cast<Cause>(cause)).column;
    if (!column.empty()) row.add(column, duplicates_[cause]);
  }
  row.add("rejected", rejected_);
  row.add("overlapping", overlapping_);
  row.add("lost_retention", total(Outcome::lost_retention));
  row.add("lost_unsubscribed", total(Outcome::lost_unsubscribed));
  row.add("lost_dropped", total(Outcome::lost_dropped));
  row.add("lost_publish", total(Outcome::lost_publish));
  row.add("backlog_max", backlog_max_);
  row.add("last_ack_s", acked == 0 ? undefined : to_seconds(last_ack_));
}

}  // namespace latecomer
