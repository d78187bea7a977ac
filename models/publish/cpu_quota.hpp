#pragma once

#include <utility>

#include "models/run.hpp"

namespace latecomer {

/// A sender's share of a core. When a period's share is spent, all its threads pause until the next period, and those
/// that were held up then race each other.
class CpuQuota {
 public:
  CpuQuota(const Draws& draws, Id sender);
  static bool is_used_by(const Section& publisher);

  /// When a thread that wakes at `time` can run.
  Time runnable(Time time) const { return std::max(time, resumes_); }
  /// The same for a background thread, which must then win its turn.
  Time background_runnable(Time time) { return time >= resumes_ ? time : later(resumes_, resume_spread_.delay()); }
  /// These do the work of one call, begun at `time`, and return when it is done.
  Time publish(Time time) { return spend(time, std::exchange(next_publish_cost_, per_message_.delay())); }
  Time send(Time time);
  /// Says when the next publish call begins. A send that is still running then can be caught by the pause it causes.
  void expect_publish(Time time) { next_publish_ = time; }

 private:
  Time spend(Time time, Time cost);

  Time period_;
  Time share_;
  Time hand_over_;
  Sampler per_message_;
  Sampler per_request_;
  Sampler resume_spread_;
  Time next_publish_cost_;
  Time next_publish_ = never;
  Time period_end_ = 0;
  Time spent_ = 0;
  Time resumes_ = 0;
};

}  // namespace latecomer
