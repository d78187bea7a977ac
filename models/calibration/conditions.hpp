#pragma once

#include <string>
#include <vector>

#include "models/calibration/statistics.hpp"

namespace latecomer {

/// How to simulate one real run.
struct Setup {
  Overrides settings;
  View view;
  /// The fewest messages whose figures are like those of the whole run, only noisier.
  double least_messages = unlimited;

  /// Divides the number of messages by up to `factor`.
  void shorten(const Scenario& scenario, int factor);
};

/// Real runs that were made in the same way.
struct Condition {
  std::string name;
  double rate = 0;  ///< What `publisher.rate` is for these runs.
  std::vector<Measured> runs;
  double num_messages = 0;    ///< In one run, on average.
  std::vector<Setup> setups;  ///< One for each run, up to a few.
  bool is_held_out = false;

  /// The runs' values of one statistic, without the undefined.
  std::vector<double> values_of(std::size_t statistic) const;
};

/// Observations, arranged for a fit.
struct Evidence {
  std::vector<Condition> conditions;
  /// What the logs show directly, such as the pattern of arrivals, where the user has not said otherwise.
  Overrides measured_settings;
  std::vector<Caveat> caveats;

  /// Of the conditions that are not held out, the least and the greatest mean of a statistic; NaN if none has it.
  std::pair<double, double> range_of(std::string_view statistic) const;
};

/// Whether a fit may choose the value unasked: the user has neither written nor imported it.
bool is_open(const Scenario& scenario, const std::string& path);

/// `rules` maps "LABEL=VALUE", such as "sender=fast" or "run=monday.csv", to the settings that such runs had.
/// `held_out` holds names of conditions, rates, or "busiest". Nothing in `fitted_paths` is set by a condition.
Evidence gather_evidence(const Scenario& scenario, const std::vector<Observation>& observations, const Node& rules,
                         const std::vector<std::string>& held_out, const std::vector<std::string>& fitted_paths);

}  // namespace latecomer
