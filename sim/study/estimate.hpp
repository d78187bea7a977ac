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
};

/// Undefined values are left out.
Estimate estimate(std::vector<double> values);

/// Interpolates so that a new value falls below the result with probability `share`.
double sorted_quantile(const std::vector<double>& sorted, double share);

}  // namespace latecomer
