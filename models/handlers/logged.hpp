#pragma once

#include "models/logs/log.hpp"

namespace latecomer {

/// Runs a real log through the handlers that `settings` choose, such as {"consumer.handlers", "resequence"}, and adds
/// their columns. It refuses settings that are not about handlers, and does nothing if there are none.
void apply_handlers(const Log& log, const Overrides& settings, Row& figures, std::vector<Caveat>& caveats);

}  // namespace latecomer
