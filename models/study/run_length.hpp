#pragma once

#include "models/scenario/scenario.hpp"

namespace latecomer {

/// The most that all publishers can send together, per second.
double peak_rate(const Scenario& scenario);
/// The same; 0 if the scenario tells a story in time, which a run of another length would change.
double steady_rate(const Scenario& scenario);

/// How long the runs of a study last when the scenario gives neither `duration` nor `messages`. At a low rate the
/// default minute would hold a handful of messages, most of them among the first, which find everything cold.
struct RunLength {
  double least_messages = 600;  ///< What a minute holds at the default rate.
  double least_spells = 0;      ///< Draws of the delay that neighbouring messages share.

  /// The scenario with a longer `duration`, if it needs one and its load is steady.
  Scenario apply_to(Scenario scenario) const;
};

/// Long enough to judge the targets and the objective of a request to solve.
RunLength length_to_solve(const Node& request);

}  // namespace latecomer
