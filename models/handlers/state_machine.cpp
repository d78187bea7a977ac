#include "models/handlers/strategy.hpp"

namespace latecomer {
namespace {

/// Each key is a process that accepts only its next event. Any other fails it for good.
class StateMachine final : public Handler {
 public:
  StateMachine(Chain& chain, const Section& /*consumer*/) : Handler(chain) {}

  void receive(const Update& update) override {
    Process& process = processes_[update.key];
    if (!process.state) return;
    if (update.number == process.next++) return apply(update, *process.state);
    process.state.reset();
    score().failed();
  }
  std::optional<KeyState> state_of(Id key) override { return processes_[key].state; }

 private:
  struct Process {
    std::int64_t next = 0;
    std::optional<KeyState> state = 0;
  };

  KeyMap<Process> processes_;
};

}  // namespace

void register_state_machine(Catalog& catalog) {
  add_strategy(catalog,
               {.name = "state-machine", .role = Strategy::Role::keeps_state, .make = make_handler<StateMachine>});
}

}  // namespace latecomer
