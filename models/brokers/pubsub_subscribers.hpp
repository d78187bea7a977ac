#pragma once

#include <memory>

#include "models/scenario/section.hpp"
#include "models/subscription/dispatcher.hpp"
#include "models/subscription/ordering_gate.hpp"

namespace latecomer {

/// Whether the consumer keeps its leases beyond the subscription's ack deadline.
bool extends_leases(const Section& client, const Section& subscription);

/// Pub/Sub's unary or streaming pull, with the client libraries' side of it. `gate` is null without ordering keys.
std::unique_ptr<Dispatcher> make_subscribers(Subscription& subscription, OrderingGate* gate);

}  // namespace latecomer
