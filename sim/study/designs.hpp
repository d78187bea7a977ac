#pragma once

#include <cstddef>
#include <vector>

#include "sim/random/stream.hpp"

namespace latecomer {

/// Points in the unit cube, each with one share for each dimension.
using Design = std::vector<std::vector<double>>;

/// Sobol's sequence with a random digital shift. A longer design begins with the shorter one.
Design sobol_design(std::size_t dimensions, std::size_t count, Stream stream);

/// Each dimension has one point in each of `count` equal slices.
Design latin_hypercube(std::size_t dimensions, std::size_t count, Stream stream);

}  // namespace latecomer
