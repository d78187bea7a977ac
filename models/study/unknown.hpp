#pragma once

#include <string>
#include <vector>

#include "models/study/axes.hpp"
#include "sim/study/search.hpp"

namespace latecomer {

/// A setting that is solved for, and the values that it may take.
struct Unknown {
  /// `given` is as for `read_axis`, or nothing to look outward from the scenario's value.
  Unknown(const Scenario& scenario, const std::string& name, const Node& given);

  Node value(std::size_t rung) const { return ladder.is_ordered ? to_quantity(numbers[rung], unit) : choices[rung]; }
  std::string describe(std::size_t rung) const;

  std::string path;
  Node written;  ///< `given`, in its one spelling.
  Unit unit = Unit::none;
  Ladder ladder;
  std::vector<double> numbers;  ///< By rung, if it is ordered.
  std::vector<Node> choices;    ///< By rung, if not.
};

}  // namespace latecomer
