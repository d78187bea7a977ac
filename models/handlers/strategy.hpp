#pragma once

#include <memory>
#include <string>
#include <vector>

#include "models/handlers/handler.hpp"
#include "models/scenario/catalog.hpp"

namespace latecomer {

/// A choice of `consumer.handlers`.
struct Strategy {
  enum class Role : std::uint8_t {
    admits,  ///< It acts before the work, so it comes first.
    passes,
    keeps_state,  ///< It passes nothing on, so it comes last.
  };

  std::string name;
  Role role;
  std::unique_ptr<Handler> (*make)(Chain& chain, const Section& consumer);
  bool reads_stamps = false;
  /// Refuses settings of its own that cannot go together.
  void (*check)(const Section& consumer) = nullptr;
};

template <class Made>
std::unique_ptr<Handler> make_handler(Chain& chain, const Section& consumer) {
  return std::make_unique<Made>(chain, consumer);
}

/// Call it from a `register_` function. Declare the strategy's settings, as "NAME.setting", on what it returns.
Declarations add_strategy(Catalog& catalog, Strategy strategy);

/// The consumer's handlers in order, ending in `apply` if no other keeps the state. Empty if it has none.
std::vector<const Strategy*> strategies_of(const Section& consumer);

bool is_handler_setting(const Setting& setting);

}  // namespace latecomer
