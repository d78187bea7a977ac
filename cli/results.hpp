#pragma once

#include <string>
#include <vector>

#include "cli/options.hpp"
#include "models/study/study.hpp"

namespace latecomer {

/// What run, sweep, compare and solve share: how the runs are made, and where the results go.
struct StudyOptions {
  ScenarioOptions scenario;
  ThreadOptions threads;
  FormatOptions output;
  std::string replications;
  std::string store;
  std::string scheduler;
  std::string show;
  std::vector<std::string> columns;
  std::string plot;
  std::string report;
  std::string trace;                      ///< Added by the commands that take it.
  std::vector<std::string> other_inputs;  ///< Files that no output may replace, besides the scenario's.

  /// `tables` are the command's own choices for --show.
  void add_to(Command& command, int default_replications, std::vector<std::string> tables = {});
  /// Carries out a request as `Study` describes it. Figures go to standard output, and caveats to standard error.
  void perform(const Host& host, Node request) const;
};

/// --precision and --max-replications.
struct PrecisionOptions {
  std::vector<std::string> margins;
  std::string max_replications;

  void add_to(Command& command);
  void add_to(Node& request) const;
};

/// Each "PATH=REST" as an item of a table. With `is_rest_optional`, a bare path is an item with no value.
Node read_assignments(const std::vector<std::string>& typed, std::string_view option, bool is_rest_optional = false);
/// Sets a count, unless the option was not given.
void set_count(Node& request, std::string_view name, const std::string& typed);

}  // namespace latecomer
