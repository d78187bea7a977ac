#pragma once

#include <unordered_map>

#include "models/consumer/consumer.hpp"
#include "models/deployment.hpp"

namespace latecomer {

/// A part with one `Watcher` for each subscription. A watcher is an `Observer` made from its subscription, with
/// `finish()` and `report(Row&)`.
template <class Watcher>
class Watching : public Part {
 public:
  void watch(Subscription& subscription) {
    subscription.ledger().watch(watchers_.try_emplace(&subscription, subscription).first->second);
  }
  /// Null if nothing is watched.
  template <class Predicate>
  static std::unique_ptr<Part> where(Deployment& deployment, Predicate is_wanted) {
    std::unique_ptr<Watching> part;
    for (const auto& subscription : deployment.subscriptions()) {
      if (!is_wanted(*subscription)) continue;
      if (!part) part = std::make_unique<Watching>();
      part->watch(*subscription);
    }
    return part;
  }

  void finish() override {
    for (auto& [subscription, watcher] : watchers_) watcher.finish();
  }
  void report(const Consumer& consumer, Row& row) override {
    if (const auto found = watchers_.find(&consumer.subscription()); found != watchers_.end())
      found->second.report(row);
  }

 private:
  std::unordered_map<const Subscription*, Watcher> watchers_;
};

}  // namespace latecomer
