#pragma once

#include <string>
#include <vector>

#include "models/study/sweep.hpp"

namespace latecomer {

/// A question about a scenario, as plain data, so that it can be saved and asked again. `request` has a `command`, and:
///   run      nothing more;
///   sweep    `vary` (axes by path), with `sample` and `count` for a sample of them; or `points`, a list of settings;
///   compare  `variants`, a list of tables with a `name`, `settings`, and perhaps another `scenario` as TOML,
///            with `is_preset` if it should take the baseline's workload;
///   solve    `for` (an axis or nothing, by path), `targets`, and perhaps `minimize` or `maximize`.
/// All take `replications`; run and sweep also `precision` (margins by figure) and `max_replications`.
struct Study {
  Scenario scenario;
  Node request;

  const std::string& command() const { return request["command"].text; }
};

struct StudyResult {
  Study study;  ///< With one spelling for each value, however it was typed.
  SweepResult sweep{};
  std::string answer{};  ///< Of solve, in a sentence.
  Table solution{};      ///< Of solve: one row.
  Node solved{};         ///< Of solve: the settings that meet the targets, if any do.
  bool was_interrupted = false;
};

/// An interrupted run, sweep or comparison returns what had finished; anything else throws `Interrupted`.
StudyResult perform(const Study& study, const Execution& execution, const Resources& resources = {});
StudyResult solve(const Study& study, const Execution& execution, const Resources& resources);
int replications_of(const Study& study);

/// "runs", "summary", "differences" (of compare), "solution" (of solve), or one of `detail_names`, which runs again.
Table table_of(const StudyResult& result, const std::string& name, const Execution& execution);
/// The table that CSV shows by default.
const Table& main_table(const StudyResult& result);

/// The figures with all that reproduces them, and `more` tables by name.
std::string to_json(const StudyResult& result, const std::map<std::string, Table>& more = {});

/// As plain data, for pickling and for passing between the commands and Python.
Node pack(const StudyResult& result);
StudyResult unpack(const Node& packed);

}  // namespace latecomer
