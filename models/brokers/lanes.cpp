#include "models/brokers/lanes.hpp"

#include "models/consumer/consumer.hpp"
#include "models/topic/topic.hpp"

namespace latecomer {
namespace {

/// The publishers that write straight to the subscription's topic.
std::vector<const Section*> publishers_of(const Subscription& subscription) {
  std::vector<const Section*> publishers;
  for (const Section& publisher : subscription.run().scenario().sections(Kind::publisher)) {
    if (publisher.parent() == subscription.section().parent()) publishers.push_back(&publisher);
  }
  return publishers;
}

}  // namespace

void note_too_few_lanes(const Subscription& subscription, double num_lanes, std::string_view lanes,
                        std::string_view setting) {
  double num_handlers = 0;
  double seconds_each = 0;
  for (const Consumer* consumer : subscription.consumers()) {
    const Section& section = consumer->section();
    if (section.number("instances") > 0) num_handlers += section.number("instances") * section.number("concurrency");
    const double work = section.distribution("service_time").mean() + section.distribution("cpu_time").mean();
    seconds_each = std::max(seconds_each, work / second);
  }
  if (num_handlers <= num_lanes) return;
  double rate = 0;
  for (const Section* publisher : publishers_of(subscription)) rate += publisher->number("rate");
  const double num_busy = rate * subscription.run().scenario().run().number("load_factor") * seconds_each;
  // Keys spread unevenly, so the fullest lane is overloaded well before the mean one is.
  if (num_busy < num_lanes / 2) return;
  subscription.run().caveat(
      "lanes", text("Only {:.0f} handlers of {} can work at once, one for each of its {}, and the load keeps about "
                    "{:.1f} busy. More handlers will not help; see {}.",
                    num_lanes, subscription.name(), lanes, num_busy, setting));
}

void note_too_few_keys(const Subscription& subscription) {
  const std::vector<const Section*> publishers = publishers_of(subscription);
  const auto widest = std::max_element(
      publishers.begin(), publishers.end(),
      [](const Section* one, const Section* other) { return one->number("keys") < other->number("keys"); });
  if (widest != publishers.end())
    note_too_few_lanes(subscription, (*widest)->number("keys"), "keys", (*widest)->path("keys"));
}

}  // namespace latecomer
