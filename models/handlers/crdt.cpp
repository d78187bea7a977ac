#include "models/handlers/history.hpp"
#include "models/handlers/strategy.hpp"

namespace latecomer {
namespace {

/// For overwrites: a register of (version, value), which merges by taking the greater.
class VersionedRegister final : public Handler {
 public:
  VersionedRegister(Chain& chain, const Section& /*consumer*/) : Handler(chain) {}

  void receive(const Update& update) override {
    Register& held = registers_[update.key];
    held = std::max(held, Register(update.number, update.payload()));
    score().merged(update, now());
  }
  std::optional<KeyState> state_of(Id key) override { return registers_[key].second; }

 private:
  using Register = std::pair<std::int64_t, KeyState>;

  KeyMap<Register> registers_;
};

/// For increments and appends: a set of numbered entries, which merges by union and is read in order.
class GrowOnlySet final : public Handler {
 public:
  GrowOnlySet(Chain& chain, const Section& /*consumer*/) : Handler(chain) {}

  void receive(const Update& update) override {
    entries_.insert(update);
    score().merged(update, now());
  }
  std::int64_t num_held() const override { return entries_.size(); }
  std::optional<KeyState> state_of(Id key) override { return entries_.fold(key, score().effect()); }

 private:
  History entries_;
};

std::unique_ptr<Handler> make_crdt(Chain& chain, const Section& consumer) {
  const bool overwrites = consumer.text("updates") == "overwrite";
  return (overwrites ? make_handler<VersionedRegister> : make_handler<GrowOnlySet>)(chain, consumer);
}

}  // namespace

void register_crdt(Catalog& catalog) {
  add_strategy(catalog, {.name = "crdt", .role = Strategy::Role::keeps_state, .make = make_crdt});
}

}  // namespace latecomer
