#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "sim/fit/parameter.hpp"

namespace latecomer {

using Numbers = std::vector<double>;

/// One observed statistic, on a scale on which it is roughly linear in the parameters.
struct FitTarget {
  double observed;
  double least_noise = 0;  ///< Its standard deviation is taken to be at least this.
  double slack = 1;        ///< Its share of any misfit that noise cannot explain, relative to the other targets'.
  std::size_t group = 0;   ///< Groups are left out in turn.
};

/// Gives a statistic for each target, for each set of parameters; a set with an undefined one has failed. Set `i` uses
/// the random numbers named `first_draw + i`, and must be as noisy as the observations were. The early rounds only find
/// the way, so they may save work: the noise's variance may be up to `coarseness` times as large.
using EvaluateSets =
    std::function<std::vector<Numbers>(const std::vector<Numbers>& sets, std::uint64_t first_draw, int coarseness)>;

struct Effort {
  std::size_t members = 0;  ///< 0 chooses by the size of the problem.
  std::size_t rounds = 8;
  /// Simulates the final members once more, and drops any whose statistics lie far from all the others'.
  bool drops_strays = false;

  std::size_t members_for(std::size_t num_parameters, std::size_t num_targets) const;
};

struct Posterior {
  std::vector<Numbers> sample;
  Numbers centre;
  /// For each parameter, its spread as a share of the prior's. Near 1, the data say nothing of it.
  Numbers remaining_spread;
  /// The misfit that noise cannot explain, as a standard deviation for a slack of 1. It widens the sample.
  double discrepancy = 0;
  /// For each group, the sample that the last round would have given without that group's targets.
  std::vector<std::vector<Numbers>> without_group;
};

/// An iterative ensemble Kalman smoother for a noisy simulator. Each member of the ensemble starts from its own draw
/// from the prior. Each round simulates every member, regresses the statistics on the parameters, and moves each member
/// to the best compromise between its draw and the observations, given its own residual. The residuals stand for the
/// noise, so no likelihood is needed. For a linear simulator with normal noise, the result is the exact posterior.
Posterior fit_ensemble(const std::vector<Parameter>& parameters, const std::vector<FitTarget>& targets,
                       const EvaluateSets& evaluate, const Effort& effort, std::uint64_t seed);

}  // namespace latecomer
