#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "cli/host.hpp"

// NOLINTNEXTLINE(readability-identifier-naming): CLI11's own name.
namespace CLI {
class App;
}

namespace latecomer {

/// A CLI11 command. CLI11 takes ten seconds to compile, so only command.cpp includes it.
/// A name without dashes is a positional argument, which is required.
class Command {
 public:
  Command(CLI::App& app, const Host& host) : app_(&app), host_(&host) {}

  /// A file in cli/commands adds one by defining `void add_NAME(Command& program)`; the build finds these functions.
  Command subcommand(const std::string& name, const std::string& help);

  void option(const std::string& name, std::string& value, const std::string& help, bool required = false);
  /// Takes one value each time it is given.
  void option(const std::string& name, std::vector<std::string>& values, const std::string& help,
              bool required = false);
  /// Takes any number of values at once.
  void list(const std::string& name, std::vector<std::string>& values, const std::string& help, bool required = false);
  void option(const std::string& name, int& value, const std::string& help);
  void option(const std::string& name, double& value, const std::string& help);
  void choice(const std::string& name, std::string& value, const std::vector<std::string>& choices,
              const std::string& help);
  void flag(const std::string& name, bool& value, const std::string& help);
  /// The action must keep alive whatever the options refer to.
  void on_run(std::function<void(const Host&)> action);

 private:
  CLI::App* app_;
  const Host* host_;
};

/// Ends a command with this status, once it has said why.
struct ExitStatus {
  int status;
};

}  // namespace latecomer
