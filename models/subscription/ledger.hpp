#pragma once

#include <array>
#include <optional>
#include <unordered_map>
#include <utility>
#include <vector>

#include "models/run.hpp"
#include "sim/metrics/order.hpp"
#include "sim/metrics/tally.hpp"

namespace latecomer {

class Topic;

/// A delivery reaching a stage.
struct Sighting {
  Id delivery;
  const Message& message;
  Stage stage;
  bool is_first;  ///< No copy of the message has reached this stage before. A failed finish never is.
  bool failed;    ///< At the finish: the handler failed.
  Cause cause;    ///< At the start: why it is a repeat, if it is.
};

/// Watches one subscription. It must not change the run.
class Observer {
 public:
  virtual ~Observer() = default;
  virtual void observe(const Sighting& /*sighting*/) {}
  /// A copy of a message is on its way to the subscription. Each ends in one `settled`, unless the run is cut short.
  virtual void entered(const Message& /*message*/) {}
  virtual void settled(const Message& /*message*/, Outcome /*outcome*/) {}
  /// No copy of this number can reach any stage again, whether or not one ever did. Called once for each number.
  virtual void retired(std::int64_t /*sequence*/) {}
  /// One that needs only the sightings of one stage says which, and spares the run the other calls.
  virtual std::optional<Stage> only_stage() const { return std::nullopt; }
};

/// What became of a subscription's messages, and in what order: the result's columns.
class Ledger {
 public:
  explicit Ledger(Run& run);

  void watch(Observer& observer);
  Stage observed_stage() const { return observed_stage_; }
  /// Whether a message counts towards order and latency.
  bool is_measured(const Message& message) const { return message.sent >= warm_up_; }

  void enter(const Message& message) {
    if (is_followed(message)) [[unlikely]]
      enter_rarely(message);
    backlog_max_ = std::max(backlog_max_, ++backlog_);
    backlog_at_last_entry_ = backlog_;
    if (++num_entered_ == next_checkpoint_) [[unlikely]]
      add_checkpoint();
  }
  void settle(const Message& message, Outcome outcome) {
    --backlog_;
    if (const Time overdue = run_.now() - message.sent - day; overdue > 0) [[unlikely]] {
      stored_byte_seconds_ += to_seconds(overdue) * static_cast<double>(message.size + billed_overhead);
    }
    if (outcome == Outcome::acked) last_ack_ = run_.now();
    if (is_followed(message)) [[unlikely]]
      return settle_rarely(message, outcome);
    ++outcomes_[std::to_underlying(outcome)];
  }
  /// The copy's last hold has gone.
  void release(const Message& message) {
    if (is_followed(message)) [[unlikely]]
      release_rarely(message);
  }
  void close_twins(const Message& message);
  /// The message was acked before its work was done, and now that work never will be.
  void drop_acked(Message& message);
  void count_rejection() { ++rejected_; }
  void count_filtered(std::int64_t bytes) { billed_bytes_ += bytes + billed_overhead; }
  void count_response(std::int64_t num_messages, std::int64_t bytes) {
    ++num_responses_;
    billed_bytes_ += billed_size(num_messages, bytes);
  }

  void arrived(Id delivery, Message& message) {
    if (is_watched(Stage::arrival)) [[unlikely]]
      pass(delivery, message, Stage::arrival, false);
  }
  [[gnu::always_inline]] void started(Id delivery, Message& message) {
    const bool copy_has_started = message.has(Stage::start);
    const bool is_first = reach(message, Stage::start);
    overlapping_ += static_cast<std::int64_t>(message.running++ != 0);
    Cause cause = Cause::first;
    if (is_first) [[likely]] {
      ++delivered_;
      if (is_measured(message)) latency_.add(run_.now() - message.sent);
    } else {
      cause = count_duplicate(delivery, message, copy_has_started);
    }
    if (observed_stage_ == Stage::start) measure_order(message, is_first);
    if (!observers_.empty()) [[unlikely]]
      show({delivery, message, Stage::start, is_first, false, cause});
  }
  void finished(Id delivery, Message& message, bool failed) {
    --message.running;
    if (is_watched(Stage::finish)) [[unlikely]]
      pass(delivery, message, Stage::finish, failed);
  }

  /// Hands the tally to an observer that feeds it in its own way.
  Tally& take_over_tally() {
    feeds_tally_ = false;
    return tally_;
  }
  Tally& tally() { return tally_; }
  const OrderMetrics& order() const { return order_; }
  const LatencyMetrics& latency() const { return latency_; }
  /// Copies that are not yet settled.
  std::int64_t backlog() const { return backlog_; }
  bool backlog_was_growing() const;
  std::int64_t count(Outcome outcome) const { return outcomes_[std::to_underlying(outcome)]; }
  std::int64_t num_duplicates(Cause cause) const { return duplicates_[std::to_underlying(cause)]; }
  /// What was sent to consumers, as Pub/Sub bills it.
  std::int64_t billed_bytes() const { return billed_bytes_; }
  std::int64_t num_rejected() const { return rejected_; }
  std::int64_t num_responses() const { return num_responses_; }
  /// Pub/Sub bills the storage of what stays unacked for more than a day.
  double stored_byte_seconds() const { return stored_byte_seconds_; }

  void report(const Topic& topic, Row& row) const;

 private:
  /// What the copies of a message whose publish was retried have in common.
  struct Twins {
    Id num_copies = 0;
    Id num_unsettled = 0;
    std::uint8_t reached = 0;
    bool is_closed = false;
    Outcome outcome = Outcome::lost_publish;  ///< The best so far.
  };
  struct Checkpoint {
    std::int64_t num_entered;
    std::int64_t backlog;
  };

  bool is_watched(Stage stage) const { return (watched_ & std::to_underlying(stage)) != 0; }
  /// Whether anything beyond the counts must know of it.
  bool is_followed(const Message& message) const {
    return ((std::to_underlying(message.marks) | watched_) & std::to_underlying(Mark::retried)) != 0;
  }
  /// Returns whether it is the first copy to do so.
  bool reach(Message& message, Stage stage) {
    const bool is_new = !message.has(stage);
    message.set(static_cast<Mark>(stage));
    if (message.has(Mark::retried)) [[unlikely]]
      return reach_with_twins(message, stage);
    return is_new;
  }
  [[gnu::always_inline]] void measure_order(const Message& message, bool is_first) {
    if (feeds_tally_) tally_.add(message.sequence + 1);
    if (is_first && is_measured(message)) order_.add({message.sequence, message.sent, message.key, message.source});
  }

  bool reach_with_twins(const Message& message, Stage stage);
  void show(const Sighting& sighting);
  void pass(Id delivery, Message& message, Stage stage, bool failed);
  Cause count_duplicate(Id delivery, const Message& message, bool copy_has_started);
  void enter_rarely(const Message& message);
  void settle_rarely(const Message& message, Outcome outcome);
  void release_rarely(const Message& message);
  void retire_twins_if_done(std::int64_t sequence);
  void add_checkpoint();

  Run& run_;
  std::vector<Observer*> observers_;
  Stage observed_stage_;
  std::uint8_t watched_;  ///< Bits of `Stage`, and `Mark::retried` if every message is followed as retried ones are.
  bool feeds_tally_ = true;
  Time warm_up_;
  std::int64_t backlog_ = 0;
  std::int64_t backlog_max_ = 0;
  std::int64_t backlog_at_last_entry_ = 0;
  std::int64_t num_entered_ = 0;
  std::int64_t next_checkpoint_ = 1;
  std::int64_t delivered_ = 0;
  std::int64_t overlapping_ = 0;
  std::int64_t billed_bytes_ = 0;
  std::int64_t num_responses_ = 0;
  Time last_ack_ = 0;
  std::array<std::int64_t, num_outcomes> outcomes_{};
  LatencyMetrics latency_;
  OrderMetrics order_;
  Tally tally_;
  double stored_byte_seconds_ = 0;
  std::int64_t rejected_ = 0;
  std::array<std::int64_t, num_causes> duplicates_{};
  std::vector<Checkpoint> checkpoints_;
  std::unordered_map<std::int64_t, Twins> twins_;
};

}  // namespace latecomer
