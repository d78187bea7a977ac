#pragma once

#include "models/topic/forwarders.hpp"

namespace latecomer {

/// Delay that neighbouring messages share. It holds one draw for most of a period, then slides to the next draw too
/// slowly for a later message to pass an earlier one, so it adds latency and no reordering.
class SharedDelay {
 public:
  explicit SharedDelay(const Draws& draws);

  bool adds_delay() const { return !level_.distribution().is_zero(); }
  Time after(Time time);

 private:
  Sampler level_;
  Time period_;
  Time period_start_ = never;
  Time current_ = 0;
  Time next_ = 0;
};

/// The way from a topic to one of its subscriptions.
class Transit {
 public:
  Transit(Run& run, const Section& topic, Id fan_out, const Draws& subscription);

  /// When a message stored at `stored` can be delivered.
  Time arrival(Time stored, const Message& message) {
    const Time time = later(stored, latency_.delay());
    return is_plain_ ? time : with_further_delays(time, message);
  }
  Forwarders& forwarders() { return forwarders_; }

 private:
  Time with_further_delays(Time time, const Message& message);

  Sampler latency_;
  bool is_plain_ = true;
  Time fan_out_delay_;
  double nanoseconds_per_byte_;
  Chance is_slow_;
  Sampler slow_delay_;
  SharedDelay shared_;
  Forwarders forwarders_;
};

}  // namespace latecomer
