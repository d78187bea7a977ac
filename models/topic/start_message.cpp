#include "models/deployment.hpp"
#include "models/scenario/catalog.hpp"
#include "models/subscription/subscription.hpp"
#include "models/topic/topic.hpp"

namespace latecomer {
namespace {

/// The message is not counted. All that lasts of it is the state that it made one forwarder on each side load.
std::unique_ptr<Part> send_start_messages(Deployment& deployment) {
  for (const Section& publisher : deployment.scenario().sections(Kind::publisher)) {
    const Time lead = publisher.time("start_message");
    if (lead == 0) continue;
    const auto load = [lead](Forwarders& forwarders) {
      if (forwarders.adds_delay()) forwarders.pass(-lead, 0);
    };
    Topic& topic = *deployment.topics()[publisher.parent()];
    load(topic.forwarders());
    for (Subscription* subscription : topic.subscriptions()) load(subscription->transit().forwarders());
  }
  return nullptr;
}

}  // namespace

void register_start_message(Catalog& catalog) {
  catalog.declare(Kind::publisher)
      .for_brokers({"pubsub"})
      .add("start_message", Type::duration, "0s", Basis::off,
           "How long before the run one uncounted message is sent. The forwarders that it passes load their state.")
      .range(0, 86400);
  catalog.add_part(send_start_messages);
}

}  // namespace latecomer
