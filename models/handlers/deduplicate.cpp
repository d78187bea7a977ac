#include <unordered_map>

#include "models/handlers/strategy.hpp"

namespace latecomer {
namespace {

/// Passes on only ids that it does not remember. It forgets the oldest first.
class Deduplicate final : public Handler {
 public:
  Deduplicate(Chain& chain, const Section& consumer)
      : Handler(chain),
        capacity_(consumer.count("deduplicate.capacity")),
        lifetime_(consumer.time("deduplicate.ttl")),
        uses_broker_ids_(consumer.text("deduplicate.by") == "broker-id"),
        checks_at_start_(consumer.text("deduplicate.check") == "start") {}

  void receive(const Update& update) override {
    while (lifetime_ != never && !ids_.empty() && later(recorded_.at(ids_.front()), lifetime_) <= now())
      recorded_.erase(ids_.pop());
    // Ids stay below 2^40: a run has at most 10 billion messages.
    const std::int64_t id = update.id | (uses_broker_ids_ ? std::int64_t{update.copy} << 40 : 0);
    const auto [record, is_new] = recorded_.try_emplace(id, now());
    const bool was_missed = checks_at_start_ && record->second > update.started;
    if (is_new) ids_.push(id);
    if (ids_.size() > capacity_) recorded_.erase(ids_.pop());
    if (is_new || was_missed) pass_on(update);
  }
  std::int64_t num_held() const override { return ids_.size(); }

 private:
  Id capacity_;
  Time lifetime_;
  bool uses_broker_ids_;
  bool checks_at_start_;
  Ring<std::int64_t> ids_;  ///< In the order recorded.
  std::unordered_map<std::int64_t, Time> recorded_;
};

}  // namespace

void register_deduplicate(Catalog& catalog) {
  const Declarations settings =
      add_strategy(catalog, {.name = "deduplicate", .role = Strategy::Role::passes, .make = make_handler<Deduplicate>});
  settings.add("deduplicate.capacity", Type::count, 100'000, Basis::example, "How many ids it remembers.")
      .positive()
      .or_unlimited();
  settings.add("deduplicate.ttl", Type::duration, "unlimited", Basis::off, "How long it remembers an id.")
      .positive()
      .or_unlimited();
  settings
      .add("deduplicate.by", Type::choice, "application-id", Basis::example,
           "Whose id it goes by. A publish that is retried gets a new one from the broker.")
      .one_of({"application-id", "broker-id"});
  settings
      .add("deduplicate.check", Type::choice, "finish", Basis::example,
           "When it looks an id up: in one transaction with the write, or before the work, which lets copies that "
           "overlap through.")
      .one_of({"finish", "start"});
}

}  // namespace latecomer
