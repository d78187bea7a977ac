#pragma once

#include <functional>
#include <optional>

#include "models/handlers/update.hpp"
#include "models/scenario/section.hpp"
#include "sim/metrics/order.hpp"

namespace latecomer {

/// What a source of deliveries can tell about time.
struct Timing {
  bool has_clock = true;       ///< Whether starts and finishes have times.
  bool has_send_times = true;  ///< Whether `Truth::sent` is set.
  Time warm_up = std::numeric_limits<Time>::min();
};

/// Compares what a chain of handlers does with applying every message once, in the order sent.
class Score {
 public:
  Score(const Section& consumer, Timing timing);

  Effect effect() const { return effect_; }

  // For the source, in the order sent.
  void expect(const Update& update);

  // For the chain.
  void began(const Update& update) { num_overlaps_ += update.truth.fate->num_working++ > 0 ? 1 : 0; }
  void turned_away() { ++num_spare_copies_; }
  void ended(const Update& update, bool succeeded);
  void holding(std::int64_t num_items) { most_held_ = std::max(most_held_, num_items); }

  // For the strategies.
  /// The update has taken effect, perhaps not for the first time.
  void applied(const Update& update, Time now);
  /// The same, where a second time changes nothing.
  void merged(const Update& update, Time now);
  /// The key's work is done again, which delays its updates.
  void replayed(Id key, std::int64_t num_steps, Time now);
  void failed() { ++num_failures_; }
  void took_over() { ++num_takeovers_; }

  void report(const std::function<std::optional<KeyState>(Id key)>& state_of, Row& row) const;

 private:
  struct Key {
    std::optional<KeyState> expected;
    std::int64_t newest_applied = -1;
    Time busy_until = std::numeric_limits<Time>::min();
  };

  Effect effect_;
  Time step_time_;
  Timing timing_;
  KeyMap<Key> keys_;
  std::int64_t num_finished_ = 0;  ///< Distinct messages, as is the next.
  std::int64_t num_applied_ = 0;
  std::int64_t num_spare_copies_ = 0;
  std::int64_t num_repeats_ = 0;
  std::int64_t num_late_ = 0;
  std::int64_t num_failures_ = 0;
  std::int64_t num_overlaps_ = 0;
  std::int64_t num_takeovers_ = 0;
  std::int64_t most_held_ = 0;
  double num_replayed_ = 0;  ///< It can grow with the square of the messages.
  LatencyMetrics added_latency_;
  LatencyMetrics whole_latency_;
};

}  // namespace latecomer
