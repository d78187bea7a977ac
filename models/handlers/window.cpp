#include <algorithm>
#include <map>

#include "models/handlers/strategy.hpp"

namespace latecomer {
namespace {

/// Tumbling event-time windows under one watermark, by Apache Flink's rules. Event times are whole milliseconds.
/// A window's updates take effect in the order of their timestamps.
class Windows final : public Handler {
 public:
  Windows(Chain& chain, const Section& consumer)
      : Handler(chain),
        size_(consumer.time("window.size") / millisecond),
        delay_(consumer.time("window.delay") / millisecond),
        allowed_lateness_(consumer.time("window.allowed_lateness") / millisecond),
        interval_(consumer.time("window.watermark_interval")) {}

  void receive(const Update& update) override {
    const std::int64_t stamp = whole_steps(update.stamp, millisecond);
    const std::int64_t last = (whole_steps(stamp, size_) + 1) * size_ - 1;
    if (last + allowed_lateness_ > watermark_) add({last, update.key}, update);
    if (stamp <= newest_) return;
    newest_ = stamp;
    if (interval_ == 0) return emit_watermark();
    if (!std::exchange(is_emission_due_, true)) wake_at(later(whole_steps(now(), interval_) * interval_, interval_));
  }
  void wake(Id /*key*/, std::int64_t /*number*/) override {
    is_emission_due_ = false;
    emit_watermark();
  }
  void close() override { raise_watermark(never); }

  std::int64_t num_held() const override { return num_held_; }
  std::size_t bytes() const override { return static_cast<std::size_t>(num_held_) * waiting_update_bytes; }
  std::optional<KeyState> state_of(Id key) override { return states_[key]; }

 private:
  /// By the window's last millisecond, and the key.
  using Panes = std::map<std::pair<std::int64_t, Id>, std::vector<Update>>;

  static void sort_by_stamp(std::vector<Update>& pane) {
    std::stable_sort(pane.begin(), pane.end(), [](const Update& a, const Update& b) {
      return std::pair(a.stamp, a.number) < std::pair(b.stamp, b.number);
    });
  }

  void add(const Panes::key_type& place, const Update& update) {
    ++num_held_;
    if (place.first > watermark_) return open_[place].push_back(update);
    // Late but allowed: the window fires again, over all that it holds.
    std::vector<Update>& pane = fired_[place];
    score().replayed(update.key, static_cast<std::int64_t>(pane.size()), now());
    score().applied(update, now());
    pane.push_back(update);
  }

  void emit_watermark() { raise_watermark(newest_ - delay_ - 1); }

  void raise_watermark(std::int64_t watermark) {
    watermark_ = std::max(watermark_, watermark);
    while (!open_.empty() && open_.begin()->first.first <= watermark_) {
      std::vector<Update>& pane = fired_.insert(open_.extract(open_.begin())).position->second;
      sort_by_stamp(pane);
      for (const Update& update : pane) score().applied(update, now());
    }
    // Each firing replaces the window's last, so only the final one lasts in the key's state.
    while (!fired_.empty() && fired_.begin()->first.first + allowed_lateness_ <= watermark_) {
      std::vector<Update>& pane = fired_.begin()->second;
      if (allowed_lateness_ > 0) sort_by_stamp(pane);
      KeyState& state = states_[fired_.begin()->first.second];
      for (const Update& update : pane) state = updated(state, score().effect(), update.payload());
      num_held_ -= static_cast<std::int64_t>(pane.size());
      fired_.erase(fired_.begin());
    }
  }

  std::int64_t size_;
  std::int64_t delay_;
  std::int64_t allowed_lateness_;
  Time interval_;
  std::int64_t newest_ = std::numeric_limits<std::int64_t>::min();
  std::int64_t watermark_ = std::numeric_limits<std::int64_t>::min();
  bool is_emission_due_ = false;
  Panes open_;
  Panes fired_;
  std::int64_t num_held_ = 0;
  KeyMap<KeyState> states_;
};

}  // namespace

void register_windows(Catalog& catalog) {
  const Declarations settings = add_strategy(
      catalog,
      {.name = "window", .role = Strategy::Role::keeps_state, .make = make_handler<Windows>, .reads_stamps = true});
  settings
      .add("window.size", Type::duration, "1s", Basis::example,
           "The length of a window. This and the next two count whole milliseconds.")
      .range(1e-3, 365 * 86400);
  settings.add("window.delay", Type::duration, "0s", Basis::off,
               "How far the watermark stays behind the newest timestamp: Flink's bounded out-of-orderness.");
  settings.add("window.allowed_lateness", Type::duration, "0s", Basis::documented,
               "How long after it fires a window still takes messages, and fires again for each.");
  settings.add("window.watermark_interval", Type::duration, "200ms", Basis::documented,
               "How often the watermark moves. At 0s it moves with every message.");
}

}  // namespace latecomer
