#pragma once

#include <unordered_map>
#include <vector>

#include "models/deployment.hpp"
#include "models/topic/topic.hpp"

namespace latecomer {

/// Turns a run's totals into the rates that its traffic would have if publishing never ended.
///
/// What is delivered after publishing ends belongs to the time of publishing, up to a bound, since a drain can repeat
/// a minute's messages for days. A backlog from before the run happens only once, and is left out.
class Traffic {
 public:
  explicit Traffic(Deployment& deployment);
  Traffic(const Traffic&) = delete;
  Traffic& operator=(const Traffic&) = delete;

  /// Call when the events are over, before the rest.
  void finish();
  /// Multiplies a topic's total, to give so much a second. Undefined if publishing took no time.
  double per_second(const Topic& topic) const { return (topic.has_publisher() ? 1 : steady_share_) / seconds_; }
  /// Likewise for a total of the subscription at this place in `Deployment::subscriptions`.
  double per_second(std::size_t subscription) const;
  /// Messages a second, from all publishers.
  double offered_rate() const { return offered_rate_; }
  /// Whether the bound left some of its deliveries out.
  bool is_bounded(std::size_t subscription) const { return counted_share(subscription) < 1; }

 private:
  struct Snapshot {
    std::int64_t billed_bytes;
    std::int64_t num_acked;
  };

  void on_publishing_ended();
  double counted_share(std::size_t subscription) const;

  Deployment& deployment_;
  std::vector<Snapshot> snapshots_;                    ///< Empty if the run ended with its publishing.
  std::unordered_map<const Topic*, double> backlogs_;  ///< Of each topic that has publishers.
  double seconds_ = undefined;
  double offered_rate_ = 0;
  double steady_share_ = 1;
};

}  // namespace latecomer
