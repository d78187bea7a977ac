#pragma once

#include <memory>

#include "models/subscription/dispatcher.hpp"
#include "models/subscription/ordering_gate.hpp"

namespace latecomer {

/// Pub/Sub's unary or streaming pull, with the client libraries' side of it. `gate` is null without ordering keys.
std::unique_ptr<Dispatcher> make_subscribers(Subscription& subscription, OrderingGate* gate);

}  // namespace latecomer
