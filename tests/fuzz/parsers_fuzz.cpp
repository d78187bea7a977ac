// A libFuzzer program for one of the parsers in tests/support/parsers.cpp, named by LATECOMER_PARSER.
#include <cstdint>
#include <cstdlib>

#include "tests/support/parsers.hpp"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's own name.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const char* const parser = std::getenv("LATECOMER_PARSER");
  latecomer::testing::feed(parser != nullptr ? parser : "scenario", {reinterpret_cast<const char*>(data), size});
  return 0;
}
