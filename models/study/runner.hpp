#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "models/study/store.hpp"
#include "sim/study/parallel.hpp"

namespace latecomer {

inline constexpr std::size_t max_study_runs = 1'000'000;

/// Where a study keeps its runs and has them made. Like `Execution`, it never affects the result.
struct Resources {
  /// Describes the runs from `first` up to `end` as a task for `work_on`.
  using MakeTask = std::function<std::string(std::size_t first, std::size_t end)>;
  using TakeAnswer = std::function<void(std::size_t first, const std::string& answer)>;

  std::string store{};  ///< A path, or empty.
  /// Cuts `count` runs into tasks, has them done elsewhere, and hands in each answer. Empty to use threads.
  std::function<void(std::size_t count, const MakeTask&, const TakeAnswer&)> spread{};
};

/// A worker's part. A task holds all that it needs, so workers share no files.
std::string work_on(const std::string& task);

/// Makes the runs of a study's points as they are asked for, each once.
class Runner {
 public:
  /// Called from any thread. A refusal becomes the reason that the point's runs failed.
  using ScenarioAt = std::function<Scenario(std::size_t point)>;
  struct Demand {
    std::size_t point;
    int replications;  ///< In all, those made before included.
  };

  Runner(ScenarioAt scenario_at, Execution execution, Resources resources);

  /// If it throws, the runs that had ended are still here and in the store.
  void run(const std::vector<Demand>& demands);
  /// By replication.
  const std::vector<RunOutcome>& runs(std::size_t point) const { return runs_.at(point); }
  std::size_t num_points() const { return runs_.size(); }
  std::size_t num_wanted() const { return num_wanted_; }
  std::size_t num_ended() const { return num_ended_; }

 private:
  struct Job {
    std::size_t point;
    std::size_t replication;
  };

  std::optional<Scenario> accepted_scenario(std::size_t point) const;
  void recall(std::size_t point, std::size_t first);
  void run_elsewhere(const std::vector<Job>& jobs);
  void run_here(const std::vector<Job>& jobs);
  void accept(const Job& job, PackedRun run, bool is_new);
  const Lines& shared(const std::string& packed);
  void save();
  void save_and_report();

  ScenarioAt scenario_at_;
  Execution execution_;
  Resources resources_;
  std::optional<SweepStore> store_;
  std::vector<SweepStore::Key> keys_;  ///< By point.
  std::vector<std::vector<RunOutcome>> runs_;
  std::size_t num_wanted_ = 0;
  std::atomic<std::size_t> num_ended_ = 0;

  std::mutex mutex_;  ///< Guards what follows.
  std::unordered_map<std::string, Lines> texts_;
  std::vector<std::pair<Job, PackedRun>> unsaved_;
};

}  // namespace latecomer
