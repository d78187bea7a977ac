#pragma once

#include <string>

#include "sim/base/time.hpp"

namespace latecomer {

/// A number to fit, and what is known of it beforehand. The prior is even between the bounds, on a logarithmic scale
/// if both are positive. With a likely value, it is a hump around that.
struct Parameter {
  std::string name;
  double low;
  double high;
  double likely = undefined;

  /// The value for a score that is standard normal under the prior.
  double value(double score) const;
  /// How far along the scale a value lies, from 0 at `low` to 1 at `high`.
  double position(double value) const;
};

}  // namespace latecomer
