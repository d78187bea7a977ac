#include "sim/fit/parameter.hpp"

#include <algorithm>
#include <cmath>

#include "sim/base/portable_math.hpp"

namespace latecomer {

double Parameter::value(double score) const {
  constexpr double hump_width = 0.6;
  if (!std::isnan(likely)) {
    score = portable::normal_quantile(std::clamp(position(likely), 0.02, 0.98)) + hump_width * score;
  }
  const double along = portable::normal_cdf(std::clamp(score, -8.0, 8.0));
  return std::clamp(low > 0 ? low * portable::pow(high / low, along) : low + along * (high - low), low, high);
}

double Parameter::position(double value) const {
  return low > 0 ? portable::log(std::max(value, low) / low) / portable::log(high / low) : (value - low) / (high - low);
}

}  // namespace latecomer
