#pragma once

#include <string_view>
#include <vector>

#include "models/run.hpp"

namespace latecomer {

/// The servers that requests are spread over at random. Their number follows the load. Each has a latency of its own,
/// and state that expires: the request that finds it expired, and any behind it, wait while it is loaded again.
class Forwarders {
 public:
  explicit Forwarders(const Draws& draws);

  bool adds_delay() const { return adds_delay_; }
  /// When a request that reaches the forwarders at `time` leaves them.
  Time pass(Time time, Id num_messages);

 private:
  struct Forwarder {
    Time latency;
    Time loaded = 0;
    Time expires;
  };

  void rescale(Time time);
  void resize(double count);

  bool adds_delay_;
  double min_count_;
  double max_count_;
  double capacity_;
  Time scaling_period_;
  Time state_lifetime_;
  Sampler latency_;
  Sampler load_time_;
  Stream choice_;
  Time period_start_ = 0;
  double messages_in_period_ = 0;
  std::vector<Forwarder> forwarders_;
};

}  // namespace latecomer
