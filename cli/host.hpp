#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "sim/base/node.hpp"

namespace latecomer {

struct Analysis;

/// What the commands need from the program that runs them: the native executable, the Python package, or a test.
struct Host {
  std::function<void(std::string_view)> write_out;
  std::function<void(std::string_view)> write_error;
  bool shows_progress = false;
  /// Throws `Interrupted` if the user has pressed Ctrl-C. May be empty.
  std::function<void()> check_interrupt{};
  /// Calls "module:function" of the Python package with a table of keyword arguments. Empty in the native executable.
  std::function<Node(std::string_view function, const Node& arguments)> call_python{};
  /// `latecomer.analyze`, likewise. Commands reach it through `LogOptions::read`.
  std::function<Analysis(const std::vector<std::string>& paths, const Node& keywords)> read_logs{};
};

/// Runs a command line, without the program's name, and returns its exit status.
int run_command_line(const std::vector<std::string>& arguments, const Host& host);

}  // namespace latecomer
