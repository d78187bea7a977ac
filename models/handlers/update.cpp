#include "models/handlers/update.hpp"

#include "sim/random/stream.hpp"

namespace latecomer {

std::uint64_t Update::payload() const { return Stream(static_cast<std::uint64_t>(id))() | 1; }

}  // namespace latecomer
