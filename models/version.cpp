#include "models/simulate.hpp"

namespace latecomer {

const char* version() { return LATECOMER_VERSION; }

}  // namespace latecomer
