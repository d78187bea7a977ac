#pragma once

#include <cstdint>

#include "models/scenario/scenario.hpp"

namespace latecomer::testing {

/// A small valid scenario: a random topology of any brokers, with random values for a few of all the settings there
/// are.
Scenario random_scenario(std::uint64_t seed);

}  // namespace latecomer::testing
