#pragma once

#include "models/consumer/platforms/platform.hpp"

namespace latecomer {

/// A platform that is started by requests, and holds the use of its cores and slots near a target.
class UtilizationPlatform : public Platform {
 public:
  explicit UtilizationPlatform(Consumer& consumer)
      : Platform(consumer),
        vcpus_(section_.number("vcpus")),
        target_concurrency_(section_.number("scaling.target_concurrency")),
        target_cpu_(section_.number("scaling.target_cpu")),
        is_pushed_(is_pushed(section_, run_.scenario())) {
    consumer.prefer_instances(wanted());
  }

  bool starts_on_request() const final { return true; }

 protected:
  /// Instances that the last minute's computing calls for.
  double needed_for_cpu() { return cpu_.mean(run_.now(), consumer_.cpu_in_use()) / vcpus_ / target_cpu_; }

  /// Surplus instances get requests last, and so go idle. Ones that pull never would, so they are retired.
  void settle_on(Id count) {
    if (!is_pushed_) return want_exactly(count);
    if (count != wanted()) consumer_.prefer_instances(count);
    want_at_least(count);
  }

  const double vcpus_;
  const double target_concurrency_;

 private:
  double target_cpu_;
  bool is_pushed_;
  Trailing cpu_{minute};
};

}  // namespace latecomer
