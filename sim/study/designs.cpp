#include "sim/study/designs.hpp"

#include <boost/random/sobol.hpp>
#include <utility>

namespace latecomer {

Design sobol_design(std::size_t dimensions, std::size_t count, Stream stream) {
  boost::random::sobol sequence(dimensions);
  Design design(count, std::vector<double>(dimensions));
  for (std::size_t point = 0; point < count; ++point) {
    for (std::size_t dimension = 0; dimension < dimensions; ++dimension) {
      // Boost leaves out the origin, without which a power of two of points is not balanced.
      const std::uint64_t bits = point == 0 ? 0 : sequence();
      design[point][dimension] = Stream::to_uniform(bits ^ stream.at(dimension));
    }
  }
  return design;
}

Design latin_hypercube(std::size_t dimensions, std::size_t count, Stream stream) {
  Design design(count, std::vector<double>(dimensions));
  for (std::size_t dimension = 0; dimension < dimensions; ++dimension) {
    for (std::size_t point = 0; point < count; ++point) {
      design[point][dimension] = (static_cast<double>(point) + stream.uniform()) / static_cast<double>(count);
      std::swap(design[point][dimension], design[stream.below(static_cast<std::uint32_t>(point + 1))][dimension]);
    }
  }
  return design;
}

}  // namespace latecomer
