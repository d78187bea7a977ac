#pragma once

#include "models/scenario/section.hpp"

namespace latecomer {

/// The cores of one instance. A function's follow from its memory, unless the user gives them.
double vcpus_of(const Section& consumer);

}  // namespace latecomer
