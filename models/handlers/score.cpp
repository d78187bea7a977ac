#include "models/handlers/score.hpp"

namespace latecomer {

Score::Score(const Section& consumer, Timing timing)
    : effect_(consumer.text("updates") == "overwrite"   ? Effect::overwrite
              : consumer.text("updates") == "increment" ? Effect::increment
                                                        : Effect::append),
      step_time_(consumer.time("replayed_step_time")),
      timing_(timing) {}

void Score::expect(const Update& update) {
  std::optional<KeyState>& expected = keys_[update.key].expected;
  expected = updated(expected.value_or(0), effect_, update.payload());
}

void Score::ended(const Update& update, bool succeeded) {
  Fate& fate = *update.truth.fate;
  --fate.num_working;
  if (succeeded) ++(std::exchange(fate.has_finished, true) ? num_spare_copies_ : num_finished_);
}

void Score::applied(const Update& update, Time now) {
  num_repeats_ += update.truth.fate->is_applied ? 1 : 0;
  merged(update, now);
}

void Score::merged(const Update& update, Time now) {
  if (std::exchange(update.truth.fate->is_applied, true)) return;
  Key& key = keys_[update.key];
  ++num_applied_;
  num_late_ += update.number < key.newest_applied ? 1 : 0;
  key.newest_applied = std::max(key.newest_applied, update.number);
  if (!timing_.has_clock || update.truth.sent < timing_.warm_up) return;
  const Time done = std::max(now, key.busy_until);
  // A log's two clocks may disagree, and by any amount.
  const auto since = [&](Time time) {
    Time wait = 0;
    return done <= time ? 0 : __builtin_sub_overflow(done, time, &wait) ? never : wait;
  };
  added_latency_.add(since(update.truth.finished));
  if (timing_.has_send_times) whole_latency_.add(since(update.truth.sent));
}

void Score::replayed(Id key, std::int64_t num_steps, Time now) {
  const auto steps = static_cast<double>(num_steps);
  num_replayed_ += steps;
  Time& busy_until = keys_[key].busy_until;
  busy_until = later(std::max(busy_until, now), to_time(steps * static_cast<double>(step_time_)));
}

void Score::report(const std::function<std::optional<KeyState>(Id key)>& state_of, Row& row) const {
  std::int64_t num_keys = 0;
  std::int64_t num_wrong = 0;
  keys_.for_each([&](Id id, const Key& key) {
    if (!key.expected) return;
    ++num_keys;
    num_wrong += state_of(id) != key.expected ? 1 : 0;
  });
  row.add("wrong_states", num_wrong);
  row.add("wrong_states_pct", percent(num_wrong, num_keys));
  row.add("handler_failures", num_failures_);
  row.add("handler_failures_pct", percent(num_failures_, num_keys));
  row.add("handler_dropped", num_finished_ - num_applied_);
  row.add("handler_dropped_pct", percent(num_finished_ - num_applied_, num_finished_));
  row.add("handler_late", num_late_);
  row.add("handler_late_pct", percent(num_late_, num_finished_));
  row.add("handler_repeats", num_repeats_);
  row.add("handler_repeats_caught", num_spare_copies_ - num_repeats_);
  row.add("handler_overlaps", num_overlaps_);
  row.add("handler_takeovers", num_takeovers_);
  row.add("handler_memory_max", most_held_);
  row.add("replayed_steps", num_replayed_);
  row.add("added_latency_mean_ms", added_latency_.mean_ms());
  row.add("added_latency_p99_ms", added_latency_.quantile_ms(0.99));
  row.add("applied_latency_p99_ms", whole_latency_.quantile_ms(0.99));
}

}  // namespace latecomer
