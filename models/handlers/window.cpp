#include <algorithm>
#include <map>
#include <tuple>
#include <unordered_map>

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
    if (last + allowed_lateness_ > watermark_) add(last, update);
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
  struct Window {
    std::vector<Update> updates;
    std::unordered_map<Id, std::int64_t> num_of_key;  ///< Counted only once a message comes late.
  };
  struct Place {
    std::int64_t stamp;
    std::int64_t number;
    const Update* update;

    bool operator<(const Place& other) const {
      return std::tie(stamp, number, update) < std::tie(other.stamp, other.number, other.update);
    }
  };

  /// Leaves the order in `order_`, since updates are dear to move.
  void sort_by_stamp(const Window& window) {
    order_.clear();
    for (const Update& update : window.updates) order_.push_back({update.stamp, update.number, &update});
    std::sort(order_.begin(), order_.end());
  }

  void add(std::int64_t last, const Update& update) {
    ++num_held_;
    if (last > watermark_) return open_[last].updates.push_back(update);
    // Late but allowed: the key's window fires again, over all that it holds.
    Window& window = fired_[last];
    if (window.num_of_key.empty()) {
      for (const Update& held : window.updates) ++window.num_of_key[held.key];
    }
    score().replayed(update.key, window.num_of_key[update.key]++, now());
    score().applied(update, now());
    window.updates.push_back(update);
  }

  void emit_watermark() { raise_watermark(newest_ - delay_ - 1); }

  void raise_watermark(std::int64_t watermark) {
    watermark_ = std::max(watermark_, watermark);
    while (!open_.empty() && open_.begin()->first <= watermark_) {
      sort_by_stamp(fired_.insert(open_.extract(open_.begin())).position->second);
      for (const Place& place : order_) score().applied(*place.update, now());
      if (allowed_lateness_ == 0) expire_oldest();
    }
    while (!fired_.empty() && fired_.begin()->first + allowed_lateness_ <= watermark_) {
      sort_by_stamp(fired_.begin()->second);
      expire_oldest();
    }
  }

  /// Each firing replaces the window's last, so only the final one, in `order_`, lasts in the keys' states.
  void expire_oldest() {
    for (const Place& place : order_) {
      KeyState& state = states_[place.update->key];
      state = updated(state, score().effect(), place.update->payload());
    }
    num_held_ -= std::ssize(order_);
    fired_.erase(fired_.begin());
  }

  std::int64_t size_;
  std::int64_t delay_;
  std::int64_t allowed_lateness_;
  Time interval_;
  std::int64_t newest_ = std::numeric_limits<std::int64_t>::min();
  std::int64_t watermark_ = std::numeric_limits<std::int64_t>::min();
  bool is_emission_due_ = false;
  // By their last millisecond.
  std::map<std::int64_t, Window> open_;
  std::map<std::int64_t, Window> fired_;
  std::vector<Place> order_;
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
