#pragma once

#include <string>
#include <string_view>

namespace latecomer {

/// Undoes what other editors and web pages do to text: lines end in LF, no-break spaces become plain, and the lines
/// of a code fence become empty. Each line keeps its number.
std::string unpasted(std::string_view words);

}  // namespace latecomer
