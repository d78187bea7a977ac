#pragma once

#include <vector>

#include "models/calibration/conditions.hpp"
#include "sim/fit/smoother.hpp"

namespace latecomer {

/// How far one run's value would stray by counting or by the clock's resolution alone; 1% for a rate.
double counting_noise(const Condition& condition, std::size_t statistic, double value);

/// What a fit aims at: each condition's mean of each statistic, and the spread between its runs where it has three.
/// A trial makes as many runs as the data hold and is summarised in the same way, so it is as noisy as they are.
class Targets {
 public:
  /// The conditions must outlive this. Each is a group.
  explicit Targets(std::vector<const Condition*> conditions);

  const std::vector<FitTarget>& list() const { return targets_; }
  const std::vector<Setup>& setups() const { return setups_; }
  /// From a row of `run_trials` under `setups()`.
  Numbers summarize(const Numbers& trial) const;

 private:
  struct Source {
    const Condition* condition;
    std::size_t statistic;
    std::size_t first_setup;
    std::size_t num_runs;
    bool is_spread;

    double summarize(const Numbers& values) const;
  };

  std::vector<Source> sources_;
  std::vector<FitTarget> targets_;
  std::vector<Setup> setups_;
};

}  // namespace latecomer
