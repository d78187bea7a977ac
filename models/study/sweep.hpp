#pragma once

#include <string>
#include <vector>

#include "models/simulate.hpp"
#include "sim/study/parallel.hpp"

namespace latecomer {

struct Axis {
  std::string path;
  std::vector<Node> values;
};

/// Every combination, with the last axis changing fastest.
std::vector<Overrides> grid(const std::vector<Axis>& axes);

/// Replications of a scenario at each of several points. A plain run is a sweep of one point that changes nothing.
struct SweepPlan {
  Scenario scenario;
  std::vector<Overrides> points{{}};
  int replications = 1;
  std::vector<std::string> details{};  ///< As in `RunOptions`; made for the first run only.
};

struct SweepResult {
  std::vector<std::string> varied;
  /// One row for each run and consumer: the varied paths, `consumer`, `replication`, and the figures.
  Table runs;
  std::vector<Caveat> caveats;
  std::map<std::string, Table> details;
};

SweepResult sweep(const SweepPlan& plan, const Execution& execution);

/// One row for each point and consumer. Each figure has its mean, then the columns NAME_low and NAME_high (the mean's
/// 95% interval), and NAME_band_low and NAME_band_high (where 90% of single runs fall).
Table summarize(const SweepResult& result);

/// The main figures, for people.
std::string describe(const SweepResult& result);

}  // namespace latecomer
