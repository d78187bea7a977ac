#pragma once

#include <string_view>

namespace latecomer::testing {

/// Gives any bytes to the parser named "quantity", "path", "target", "scenario" or "dump". Returns whether it accepted
/// them. It throws if the parser fails in any other way than by refusing, or cannot read back what it wrote.
bool feed(std::string_view parser, std::string_view input);

}  // namespace latecomer::testing
