#pragma once

#include <string_view>

#include "sim/base/node.hpp"
#include "sim/base/quantity.hpp"
#include "sim/random/distribution.hpp"

namespace latecomer {

/// Reads a constant ("8ms") or a table such as { dist = "lognormal", median = "8ms", sigma = 0.6 }.
Distribution parse_distribution(const Node& written, Unit unit);

/// The unit of a parameter such as "median", "sigma" or "parts.0.weight", in a distribution of `unit`.
Unit parameter_unit(std::string_view parameter, Unit unit);

/// A parameter as a quantity. The mean, the median and percentiles can be had even if they were not written.
double get_parameter(const Node& written, std::string_view parameter, Unit unit);

/// `written` with one parameter changed. A new spread (sigma, p99) keeps the median, and makes a constant lognormal.
Node set_parameter(Node written, std::string_view parameter, const Node& value, Unit unit);

}  // namespace latecomer
