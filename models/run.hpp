#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>

#include "models/message.hpp"
#include "models/simulate.hpp"
#include "sim/base/text.hpp"
#include "sim/engine/scheduler.hpp"

namespace latecomer {

/// What the components of one run share: the clock, the messages in flight, the random streams, and when to stop.
class Run {
 public:
  Run(const Scenario& scenario, const RunOptions& options);
  Run(const Run&) = delete;
  Run& operator=(const Run&) = delete;

  const Scenario& scenario() const { return scenario_; }
  Time now() const { return scheduler.now(); }
  bool wants(std::string_view detail) const { return contains(options_.details, detail); }
  void caveat(std::string topic, std::string words) { add_caveat(caveats_, {std::move(topic), std::move(words)}); }
  const std::vector<Caveat>& caveats() const { return caveats_; }

  /// The parent of a component's streams, which depends only on the seed, the replication and the name.
  Stream streams(std::string_view component) const { return streams_.branch(component); }

  /// Runs the events, until all work is done or something cuts it short.
  void execute();
  /// Why the run ended with work undone; empty if it did not.
  const std::string& cut_short() const { return cut_short_; }
  void cut(std::string reason);
  /// When the run ended, or publishing did if that was later.
  Time end() const;

  // The run goes on while any work is open: a publisher that is active, or a message anywhere.
  void open_work() { ++open_work_; }
  void close_work() {
    if (--open_work_ == 0) [[unlikely]]
      scheduler.stop();
  }

  /// `never` if the run is set by its number of messages.
  Time publishing_duration() const { return duration_; }
  bool may_publish_at(Time time) const { return time < duration_ && messages_left_ > 0; }
  /// Counts a message against the run's total, and returns its place among all that publishers sent.
  std::int64_t count_message(bool against_total = true) {
    messages_left_ -= against_total ? 1 : 0;
    return num_originals_++;
  }
  void begin_publishing();
  void end_publishing();
  bool is_publishing() const { return num_publishing_ > 0; }
  /// The action runs when the time for publishing is over, unless the run has ended by then.
  void when_publishing_ends(Action action) { publishing_watchers_.push_back(action); }
  /// How long publishing went on.
  Time publishing_end() const { return std::min(publishing_end_, end()); }
  /// Numbers for `count` more sources; returns the first.
  Id add_sources(Id count);
  void extend_drain_to(Time retention) { longest_retention_ = std::max(longest_retention_, retention); }

  // Failures with no progress between them mean that the run can never finish.
  void note_progress() { futile_failures_ = 0; }
  void note_failure() {
    if (++futile_failures_ % stall_check_interval == 0) [[unlikely]]
      check_stall();
  }
  /// Something due at this time (the end of an outage, say) may let a stalled run go on.
  void expect_change_at(Time time) { last_change_ = std::max(last_change_, time); }
  /// Ends a run in which a message has gone round a cycle of topics too often.
  void check_hops(const Lineage& lineage);

  Scheduler scheduler;
  Pool<Message> messages;
  Pool<Delivery> deliveries;
  bool is_chained = false;  ///< Whether anything republishes.
  bool keeps_lineage = false;
  DenseMap<Lineage> lineages;     ///< By message id.
  DenseMap<LaneLink> lane_links;  ///< Likewise.
  DenseMap<Time> clock_offsets;   ///< By source: its clock minus true time.

 private:
  static constexpr std::int64_t stall_check_interval = 100'000;

  void check_stall();

  std::int64_t open_work_ = 0;
  std::int64_t futile_failures_ = 0;
  std::int64_t messages_left_;
  std::int64_t num_originals_ = 0;
  Time duration_;
  int num_publishing_ = 0;
  Id num_sources_ = 0;
  Time longest_retention_ = 0;
  Time publishing_end_ = never;
  std::vector<Action> publishing_watchers_;
  Time drain_end_ = never;
  Time last_change_ = 0;
  Time last_stall_check_ = -1;
  const Scenario& scenario_;
  const RunOptions& options_;
  Stream streams_;
  std::string cut_short_;
  std::vector<Caveat> caveats_;
};

/// Makes a component's samplers, each on the stream named after its setting.
class Draws {
 public:
  Draws(const Section& section, Stream streams) : section_(section), streams_(streams) {}
  Draws(const Run& run, const Section& section) : Draws(section, run.streams(section.name())) {}

  Stream stream(std::string_view purpose) const { return streams_.branch(purpose); }
  Sampler sampler(std::string_view setting) const { return {section_.distribution(setting), stream(setting)}; }
  Chance chance(std::string_view setting) const { return {section_.number(setting), stream(setting)}; }
  const Section& section() const { return section_; }

 private:
  const Section& section_;
  Stream streams_;
};

}  // namespace latecomer
