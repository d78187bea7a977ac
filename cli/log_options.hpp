#pragma once

#include <map>
#include <string>
#include <vector>

#include "cli/command.hpp"
#include "models/logs/log.hpp"

namespace latecomer {

/// COLUMNS, and the other options that say how to read a log.
struct LogOptions {
  /// By the name of the keyword of `latecomer.analyze`; empty if not given.
  std::map<std::string, std::string> given;
  std::vector<std::string> conditions;

  void add_to(Command& command);
  /// Reads logs, state dumps and tables of counts. Each path or pattern is a log of its own. Prints the columns used
  /// and the caveats to standard error. `keywords` are further arguments of `latecomer.analyze`.
  Analysis read(const Host& host, const std::vector<std::string>& paths, Node keywords = Node::table()) const;
};

}  // namespace latecomer
