#include <unistd.h>

#include <cstdio>

#include "cli/host.hpp"
#include "sim/base/error.hpp"

int main(int argc, char** argv) {
  const auto write_out = [](std::string_view words) {
    if (std::fwrite(words.data(), 1, words.size(), stdout) != words.size() || std::fflush(stdout) != 0) {
      throw latecomer::InputError("cannot write to standard output");
    }
  };
  const auto write_error = [](std::string_view words) { std::fwrite(words.data(), 1, words.size(), stderr); };
  return latecomer::run_command_line({argv + 1, argv + argc}, {write_out, write_error, isatty(STDERR_FILENO) != 0});
}
