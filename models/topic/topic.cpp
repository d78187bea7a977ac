#include "models/topic/topic.hpp"

#include "models/scenario/catalog.hpp"
#include "models/subscription/subscription.hpp"

namespace latecomer {

void register_topic(Catalog& catalog) {
  catalog.declare(Kind::topic)
      .add("broker", Type::choice, "pubsub", Basis::example,
           "The service. Changing it brings in that service's preset, except in `ideal`.");
}

Topic::Topic(Run& run, const Section& section, Id fan_out)
    : run_(run), forwarders_(Draws(run, section)), fan_out_(fan_out), section_(section) {}

[[gnu::flatten]] void Topic::store(Draft& draft, Time time) {
  draft.lineage.published = time;
  for (Subscription* subscription : subscriptions_) subscription->offer(draft, time);
  if (draft.message.has(Mark::retried)) return;
  --num_unstored_;
  run_.close_work();
}

void Topic::close(const Message& message) {
  for (Subscription* subscription : subscriptions_) subscription->ledger().close_twins(message);
  --num_unstored_;
  run_.close_work();
}

void Topic::preload(Draft& draft) {
  draft.message.sequence = num_published_++;
  ++num_preloaded_;
  for (const auto& watcher : watchers_) watcher(draft.message);
  for (Subscription* subscription : subscriptions_) subscription->preload(draft);
}

double Topic::achieved_rate() const {
  const auto count = static_cast<double>(num_published_ - num_preloaded_);
  if (has_publisher_ && run_.publishing_duration() <= run_.end()) return count / to_seconds(run_.publishing_duration());
  return last_sent_ > first_sent_ ? (count - 1) / to_seconds(last_sent_ - first_sent_) : undefined;
}

}  // namespace latecomer
