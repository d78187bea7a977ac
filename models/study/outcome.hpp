#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "models/simulate.hpp"

namespace latecomer {

/// Names the figures that this build gives. A stored run or a worker of another version is never used.
std::string results_version();
/// On a worker: refuses a task that was made for another.
void require_results_version(const std::string& wanted);

/// Lines of tab-separated fields.
using Lines = std::vector<std::vector<std::string>>;
Lines split_lines(std::string_view packed);

/// Numbers between spaces, with every digit.
std::string pack_numbers(const std::vector<double>& numbers);
std::vector<double> unpack_numbers(std::string_view packed);

/// A run's result in the form that is stored and sent between machines.
struct PackedRun {
  std::string layout;  ///< A line for each consumer: its name, then its figures' names. Empty if the run failed.
  std::vector<double> figures;
  std::string notes;  ///< A line for each caveat: its topic and its text. Of a failed run, "failed" and the reason.

  /// Whether any machine would give this result, so that it may be kept.
  bool is_lasting() const;
};

PackedRun failed_run(std::string_view reason);
/// Throws only `Interrupted`.
PackedRun run_packed(const Scenario& scenario, std::uint64_t replication, const std::atomic<bool>* cancelled);

/// A run's result, sharing its texts with the other runs of the study.
struct RunOutcome {
  const Lines* layout = nullptr;  ///< Null until the run has ended.
  const Lines* notes = nullptr;
  std::vector<double> figures;

  bool has_ended() const { return layout != nullptr; }
  bool has_failed() const { return has_ended() && layout->empty(); }
  const std::string& failure() const { return notes->at(0).at(1); }
  /// Calls `visit` for each consumer that has the figure, which is "NAME" or "CONSUMER.NAME".
  void for_each(std::string_view figure, const std::function<void(std::size_t consumer, double value)>& visit) const;
};

/// Refuses a figure that none of the runs has, naming the nearest. Failed runs prove nothing.
void require_figure(const std::vector<const RunOutcome*>& runs, std::string_view figure);

}  // namespace latecomer
