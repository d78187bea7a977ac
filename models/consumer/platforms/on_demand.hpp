#pragma once

#include "models/consumer/platforms/platform.hpp"

namespace latecomer {

/// A platform that starts an instance for any request that finds none, and stops those that stay idle.
class OnDemandPlatform : public Platform {
 public:
  explicit OnDemandPlatform(Consumer& consumer) : Platform(consumer) { consumer.prefer_instances(0); }

  bool starts_on_request() const final { return true; }

 private:
  void react() final { start_for(consumer_.num_waiting()); }
};

}  // namespace latecomer
