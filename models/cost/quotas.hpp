#pragma once

#include "models/cost/traffic.hpp"

namespace latecomer {

/// Adds a caveat for each of Pub/Sub's throughput quotas that the run exceeds. A region's are checked once
/// the last slice has been added.
void check_quotas(const Deployment& deployment, const Traffic& traffic, RunResult& result);

}  // namespace latecomer
