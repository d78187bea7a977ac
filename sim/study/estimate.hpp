#pragma once

#include <cstddef>
#include <vector>

#include "sim/base/time.hpp"

namespace latecomer {

/// What replications say about one figure. With fewer than two, only the mean is defined.
struct Estimate {
  std::size_t count = 0;
  double mean = undefined;
  double deviation = undefined;
  double low = undefined;  ///< The 95% interval of the mean.
  double high = undefined;
  double band_low = undefined;  ///< Where 90% of single runs fall.
  double band_high = undefined;

  /// Half the interval; 0 if there is none.
  double margin() const { return high > mean ? high - mean : 0; }
};

/// Undefined values are left out.
Estimate estimate(std::vector<double> values);

/// Of `after` minus `before`, replication by replication. Noise that the two share cancels.
Estimate paired_difference(const std::vector<double>& before, const std::vector<double>& after);

/// How many replications to have in all for a margin of `wanted`: `done` if that is reached, and at most twice as many.
int replications_for(const Estimate& figure, double wanted, int done);

/// Interpolates so that a new value falls below the result with probability `share`.
double sorted_quantile(const std::vector<double>& sorted, double share);

}  // namespace latecomer
