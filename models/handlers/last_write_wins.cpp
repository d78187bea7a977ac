#include "models/handlers/strategy.hpp"

namespace latecomer {
namespace {

/// Applies an update only if its timestamp is newer than the last that was applied to its key.
class LastWriteWins final : public Handler {
 public:
  LastWriteWins(Chain& chain, const Section& consumer)
      : Handler(chain), resolution_(consumer.time("last-write-wins.resolution")) {}

  void receive(const Update& update) override {
    // An exact clock would tell apart even the messages that the simulation sends at one instant.
    const Version version =
        resolution_ == 0 ? Version(update.stamp, update.number) : Version(whole_steps(update.stamp, resolution_), 0);
    Register& held = registers_[update.key];
    if (version <= held.version) return;
    held.version = version;
    apply(update, held.state);
  }
  std::optional<KeyState> state_of(Id key) override { return registers_[key].state; }

 private:
  using Version = std::pair<Time, std::int64_t>;
  struct Register {
    Version version{std::numeric_limits<Time>::min(), -1};
    KeyState state = 0;
  };

  Time resolution_;
  KeyMap<Register> registers_;
};

}  // namespace

void register_last_write_wins(Catalog& catalog) {
  add_strategy(catalog, {.name = "last-write-wins",
                         .role = Strategy::Role::keeps_state,
                         .make = make_handler<LastWriteWins>,
                         .reads_stamps = true})
      .add("last-write-wins.resolution", Type::duration, "0s", Basis::off,
           "What timestamps are rounded down to; of two that tie, the first to come stays. At 0s none tie.");
}

}  // namespace latecomer
