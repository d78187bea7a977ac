#pragma once

#include <stdexcept>

#include "sim/base/text.hpp"

namespace latecomer {

/// Something the user can mend. The CLI exits with 2, and Python raises `latecomer.InputError`.
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Work was cancelled from outside.
class Interrupted : public std::runtime_error {
 public:
  Interrupted() : std::runtime_error("interrupted") {}
};

template <class... Arguments>
[[noreturn]] void refuse(fmt::format_string<Arguments...> pattern, Arguments&&... arguments) {
  throw InputError(text(pattern, std::forward<Arguments>(arguments)...));
}

}  // namespace latecomer
