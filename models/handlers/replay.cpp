#include "models/handlers/history.hpp"
#include "models/handlers/strategy.hpp"

namespace latecomer {
namespace {

/// A set of numbers that can count those below a bound: a Fenwick tree that grows to fit.
class NumberCounter {
 public:
  void add(std::int64_t number) {
    const auto place = static_cast<std::size_t>(number) + 1;
    for (std::size_t end = sums_.size() + 1; end <= place; ++end)
      sums_.push_back(count_below(end - 1) - count_below(end & (end - 1)));
    for (std::size_t end = place; end <= sums_.size(); end += end & -end) ++sums_[end - 1];
  }
  /// `bound` is at most the highest number added.
  std::int64_t count_from(std::int64_t bound) const {
    return count_below(sums_.size()) - count_below(static_cast<std::size_t>(bound));
  }

 private:
  std::int64_t count_below(std::size_t end) const {
    std::int64_t count = 0;
    for (; end > 0; end &= end - 1) count += sums_[end - 1];
    return count;
  }

  std::vector<std::int64_t> sums_;
};

/// Event sourcing: a late event goes into its place in the key's history, and the state is rebuilt from the snapshot
/// before it. Each rebuild is counted, but only the last is carried out: the others would take quadratic time, and
/// nothing reads them.
class EventReplay final : public Handler {
 public:
  EventReplay(Chain& chain, const Section& consumer)
      : Handler(chain), snapshot_every_(to_time(consumer.number("replay.snapshot_every"))) {}

  void receive(const Update& update) override {
    const bool is_late = update.number < history_.extent(update.key);
    if (!history_.insert(update)) return;
    NumberCounter& numbers = numbers_[update.key];
    numbers.add(update.number);
    if (is_late) {
      const std::int64_t snapshot = update.number - update.number % snapshot_every_;
      // The late event's own step is not a replay.
      score().replayed(update.key, numbers.count_from(snapshot) - 1, now());
    }
    score().applied(update, now());
  }
  std::int64_t num_held() const override { return history_.size(); }
  std::optional<KeyState> state_of(Id key) override { return history_.fold(key, score().effect()); }

 private:
  std::int64_t snapshot_every_;
  History history_;
  KeyMap<NumberCounter> numbers_;
};

}  // namespace

void register_event_replay(Catalog& catalog) {
  add_strategy(catalog, {.name = "replay", .role = Strategy::Role::keeps_state, .make = make_handler<EventReplay>})
      .add("replay.snapshot_every", Type::count, "unlimited", Basis::off,
           "Events of a key between snapshots of its state. With none, a replay starts from the first event.")
      .positive()
      .or_unlimited();
}

}  // namespace latecomer
