#pragma once

#include "models/scenario/section.hpp"
#include "sim/metrics/rfc.hpp"

namespace latecomer {

/// What the top level of a scenario asks for.
RfcOptions rfc_options_of(const Section& run);

}  // namespace latecomer
