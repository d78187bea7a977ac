#include "models/handlers/strategy.hpp"

namespace latecomer {
namespace {

/// Applies each update as it comes.
class Apply final : public Handler {
 public:
  Apply(Chain& chain, const Section& /*consumer*/) : Handler(chain) {}

  void receive(const Update& update) override { apply(update, states_[update.key]); }
  std::optional<KeyState> state_of(Id key) override { return states_[key]; }

 private:
  KeyMap<KeyState> states_;
};

}  // namespace

void register_apply(Catalog& catalog) {
  add_strategy(catalog, {.name = "apply", .role = Strategy::Role::keeps_state, .make = make_handler<Apply>});
}

}  // namespace latecomer
