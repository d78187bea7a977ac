#pragma once

#include "models/logs/log.hpp"
#include "python/bindings/convert.hpp"

namespace latecomer {

/// What a `latecomer.Log` holds. It lives as long as that object.
inline const Analysis& analysis_of(py::handle log) { return log.attr("_core").cast<const Analysis&>(); }

}  // namespace latecomer
