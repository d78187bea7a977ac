#include "models/cost/traffic.hpp"

#include "models/subscription/subscription.hpp"

namespace latecomer {

Traffic::Traffic(Deployment& deployment) : deployment_(deployment) {
  Run& run = deployment.run();
  run.when_publishing_ends(run.scheduler.bind<&Traffic::on_publishing_ended>(this));
}

void Traffic::on_publishing_ended() {
  for (const auto& subscription : deployment_.subscriptions())
    snapshots_.push_back({subscription->ledger().billed_bytes(), subscription->ledger().count(Outcome::acked)});
}

void Traffic::finish() {
  const std::vector<Section>& publishers = deployment_.scenario().sections(Kind::publisher);
  for (const Section& publisher : publishers)
    backlogs_[deployment_.topics()[publisher.parent()].get()] += publisher.number("backlog");
  double num_sent = 0;
  double num_waiting = 0;
  for (const auto& topic : deployment_.topics()) {
    if (!topic->has_publisher()) continue;
    num_waiting += backlogs_[topic.get()];
    num_sent += static_cast<double>(topic->num_published()) - backlogs_[topic.get()];
    if (topic->achieved_rate() > 0) offered_rate_ += topic->achieved_rate();
  }
  // A run of so many messages lasts one gap longer than from its first to its last.
  seconds_ = num_sent == 0 ? unlimited : offered_rate_ > 0 ? num_sent / offered_rate_ : undefined;
  if (num_waiting > 0) steady_share_ = num_sent / (num_sent + num_waiting);
}

/// The drain may cost as much again as the time of publishing, and one request for each message that was left.
double Traffic::counted_share(std::size_t index) const {
  if (snapshots_.empty()) return 1;
  const Subscription& subscription = *deployment_.subscriptions()[index];
  const Topic::Usage& usage = subscription.topic().usage();
  const Section& publisher = deployment_.scenario().sections(Kind::publisher)[0];
  const double size = usage.messages > 0 ? static_cast<double>(usage.bytes) / static_cast<double>(usage.messages)
                                         : publisher.distribution("size").mean();
  const auto num_left = static_cast<double>(subscription.topic().num_published() - snapshots_[index].num_acked);
  // Where sizes vary, a request costs less than the minimum and the mean together.
  const double request = static_cast<double>(billed_size(0, 0) + billed_overhead) + size;
  const double bound = 2 * static_cast<double>(snapshots_[index].billed_bytes) + num_left * request;
  const auto total = static_cast<double>(subscription.ledger().billed_bytes());
  return total > bound ? bound / total : 1;
}

double Traffic::per_second(std::size_t subscription) const {
  const Topic& topic = deployment_.subscriptions()[subscription]->topic();
  double steady_share = steady_share_;
  if (const auto found = backlogs_.find(&topic); found != backlogs_.end())
    steady_share = found->second > 0 ? 1 - found->second / static_cast<double>(topic.num_published()) : 1;
  return counted_share(subscription) * steady_share / seconds_;
}

}  // namespace latecomer
