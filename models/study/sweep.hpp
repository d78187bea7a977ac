#pragma once

#include <string>
#include <vector>

#include "models/study/axes.hpp"
#include "models/study/run_length.hpp"
#include "models/study/runner.hpp"
#include "sim/base/error.hpp"

namespace latecomer {

/// The margin wanted on a figure's mean: half its 95% interval.
struct Precision {
  std::string figure;
  double margin = 0;
  bool is_relative = false;  ///< Whether the margin is a share of the mean.
};

/// Replications of a scenario at each of several points. A plain run is a sweep of one point that changes nothing.
struct SweepPlan {
  Scenario scenario;
  std::vector<Overrides> points{{}};
  int replications = 1;
  /// A point gets more replications, up to `max_replications`, until it reaches all of these.
  std::vector<Precision> precisions{};
  int max_replications = 1000;
  std::vector<std::string> variants{};       ///< In a comparison, the name of each point.
  std::map<std::size_t, Scenario> others{};  ///< The points that start from another scenario.
  RunLength length{};

  const Scenario& base_of(std::size_t point) const;
  /// With the point's values, and with its runs lengthened if they need it.
  Scenario at(std::size_t point) const;
};

struct SweepResult {
  /// The columns that tell the points apart: `variant` in a comparison, then the varied paths.
  std::vector<std::string> varied;
  /// One row for each run and consumer: the varied columns, `consumer`, `replication`, the figures, and `error` if any
  /// run failed.
  Table runs;
  std::vector<double> point_of_row;
  std::map<std::string, Unit> units;  ///< Of the varied paths.
  std::vector<Caveat> caveats;
  std::map<std::string, Table> details;
};

/// Thrown by `sweep` at Ctrl-C.
struct InterruptedSweep : Interrupted {
  explicit InterruptedSweep(SweepResult runs) : finished(std::move(runs)) {}
  SweepResult finished;
};

/// Refuses bad input before any run. A point that fails later is a row with its reason, unless all fail.
SweepResult sweep(const SweepPlan& plan, const Execution& execution, const Resources& resources = {});

/// What tells the points of a plan apart.
struct PointLabels {
  Table columns;  ///< A row for each point.
  std::map<std::string, Unit> units;
  std::size_t num_refused = 0;
  std::vector<bool> is_refused;

  /// Such as "publisher.rate=50/s", the variant's name, or with many paths its number.
  std::string describe(std::size_t point) const;
};
PointLabels label_points(const SweepPlan& plan, const Execution& execution);

/// The runs that have ended, in order.
SweepResult tabulate(const PointLabels& labels, const Runner& runner);
/// Each caveat of the runs at these points once, with where it holds.
std::vector<Caveat> gather_caveats(const PointLabels& labels, const Runner& runner,
                                   const std::vector<std::size_t>& points);
/// The rows of `table` at these places.
Table pick_rows(const Table& table, const std::vector<std::size_t>& rows);

inline const std::vector<std::string> detail_names = {"trace",    "timeline",  "history",  "waits",
                                                      "lateness", "latencies", "densities"};
/// Runs each point again for one of `detail_names`. Histograms pool the replications; the rest are of the first.
Table make_detail(const SweepPlan& plan, const std::string& name, const Execution& execution);

}  // namespace latecomer
