#include "models/study/runner.hpp"

#include <algorithm>

#include "sim/base/error.hpp"

namespace latecomer {
namespace {

constexpr std::size_t points_between_commits = 256;
constexpr std::size_t least_num_tasks = 2048;

}  // namespace

std::string work_on(const std::string& task) {
  const Node parsed = parse_json(task, "a task");
  require_results_version(parsed["results_version"].text);
  Node answers = Node::list();
  for (const Node& point : parsed["points"].items) {
    std::optional<Scenario> scenario;
    if (!point["scenario"].text.empty()) scenario = Scenario::parse(point["scenario"].text, "scenario");
    for (const Node& replication : point["replications"].items) {
      const PackedRun run =
          scenario ? run_packed(*scenario, static_cast<std::uint64_t>(replication.integer), nullptr) : PackedRun();
      answers.items.push_back(run.is_lasting() ? Node::list({run.layout, pack_numbers(run.figures), run.notes})
                                               : Node());
    }
  }
  return to_json(answers);
}

Runner::Runner(ScenarioAt scenario_at, Execution execution, Resources resources)
    : scenario_at_(std::move(scenario_at)), execution_(std::move(execution)), resources_(std::move(resources)) {
  if (!resources_.store.empty()) store_.emplace(resources_.store);
}

void Runner::run(const std::vector<Demand>& demands) {
  std::vector<Job> firsts;
  for (const auto [point, replications] : demands) {
    if (point >= runs_.size()) runs_.resize(point + 1);
    const std::size_t first = runs_[point].size();
    if (static_cast<std::size_t>(replications) <= first) continue;
    num_wanted_ += static_cast<std::size_t>(replications) - first;
    if (num_wanted_ > max_study_runs) refuse("this study needs more than the limit of {} runs", max_study_runs);
    runs_[point].resize(static_cast<std::size_t>(replications));
    firsts.push_back({point, first});
  }
  const auto missing = [&] {
    std::vector<Job> jobs;
    for (Job job : firsts) {
      for (; job.replication < runs_[job.point].size(); ++job.replication) {
        if (!runs_[job.point][job.replication].has_ended()) jobs.push_back(job);
      }
    }
    return jobs;
  };
  try {
    for (std::size_t index = 0; store_ && index < firsts.size(); ++index) {
      recall(firsts[index].point, firsts[index].replication);
      if ((index + 1) % points_between_commits == 0 || index + 1 == firsts.size()) save_and_report();
    }
    if (resources_.spread) run_elsewhere(missing());
    // What failed elsewhere is tried again here, so that its reason does not depend on where it ran.
    run_here(missing());
  } catch (...) {
    save();
    throw;
  }
}

std::optional<Scenario> Runner::accepted_scenario(std::size_t point) const {
  try {
    return scenario_at_(point);
  } catch (const InputError&) {
    return std::nullopt;
  }
}

void Runner::recall(std::size_t point, std::size_t first) {
  const std::optional<Scenario> scenario = accepted_scenario(point);
  if (!scenario) return;
  keys_.resize(runs_.size());
  keys_[point] = store_->key_of(*scenario);
  for (auto& [replication, run] : store_->find(keys_[point], first, runs_[point].size())) {
    accept({point, replication}, std::move(run), false);
  }
}

void Runner::run_elsewhere(const std::vector<Job>& jobs) {
  const auto make_task = [&](std::size_t first, std::size_t end) {
    Node points = Node::list();
    for (std::size_t index = first; index < end; ++index) {
      if (index == first || jobs.at(index).point != jobs[index - 1].point) {
        const std::optional<Scenario> scenario = accepted_scenario(jobs.at(index).point);
        points.items.push_back(Node::table());
        points.items.back().set("scenario", scenario ? scenario->to_toml() : "").set("replications", Node::list());
      }
      points.items.back().find("replications")->items.emplace_back(static_cast<std::int64_t>(jobs[index].replication));
    }
    return to_json(Node::table().set("results_version", results_version()).set("points", std::move(points)));
  };
  const auto take_answer = [&](std::size_t index, const std::string& answer) {
    for (const Node& run : parse_json(answer, "a worker's answer").items) {
      const Job& job = jobs.at(index++);
      if (run.items.size() == 3)
        accept(job, {run.items[0].text, unpack_numbers(run.items[1].text), run.items[2].text}, true);
    }
    save_and_report();
  };
  if (!jobs.empty()) resources_.spread(jobs.size(), make_task, take_answer);
}

void Runner::run_here(const std::vector<Job>& jobs) {
  // Tiny runs share one copy of their scenario; no copy outlives its task.
  const std::size_t longest = std::max<std::size_t>(1, jobs.size() / least_num_tasks);
  std::vector<std::size_t> starts;
  for (std::size_t index = 0; index < jobs.size(); ++index) {
    if (index == 0 || jobs[index].point != jobs[index - 1].point || index - starts.back() == longest)
      starts.push_back(index);
  }
  starts.push_back(jobs.size());
  const Execution saving{execution_.threads, [this](std::size_t, std::size_t) { save_and_report(); }};
  parallel_for(starts.size() - 1, saving, [&](std::size_t task, const std::atomic<bool>& cancelled) {
    std::optional<Scenario> scenario;
    std::string refusal;
    try {
      scenario = scenario_at_(jobs[starts[task]].point);
    } catch (const InputError& error) {
      refusal = error.what();
    }
    for (std::size_t index = starts[task]; index < starts[task + 1] && !cancelled; ++index) {
      const Job& job = jobs[index];
      accept(job, scenario ? run_packed(*scenario, job.replication, &cancelled) : failed_run(refusal), true);
    }
  });
}

const Lines& Runner::shared(const std::string& packed) {
  const auto [place, is_new] = texts_.try_emplace(packed);
  if (is_new) place->second = split_lines(packed);
  return place->second;
}

void Runner::accept(const Job& job, PackedRun run, bool is_new) {
  const std::lock_guard lock(mutex_);
  const Lines& layout = shared(run.layout);
  const Lines& notes = shared(run.notes);
  std::size_t num_figures = 0;
  for (const std::vector<std::string>& line : layout) num_figures += line.size() - 1;
  const bool are_notes_whole = std::ranges::all_of(notes, [](auto& line) { return line.size() == 2; });
  if (num_figures != run.figures.size() || !are_notes_whole) refuse("a saved run is damaged; start a new store");
  if (store_ && is_new && run.is_lasting()) unsaved_.emplace_back(job, run);
  runs_[job.point][job.replication] = {&layout, &notes, std::move(run.figures)};
  ++num_ended_;
}

void Runner::save() {
  if (!store_) return;
  std::vector<std::pair<Job, PackedRun>> batch;
  {
    const std::lock_guard lock(mutex_);
    batch.swap(unsaved_);
  }
  for (const auto& [job, run] : batch) store_->add(keys_[job.point], job.replication, run);
  store_->commit();
}

void Runner::save_and_report() {
  save();
  if (execution_.progress) execution_.progress(num_ended_, num_wanted_);
}

}  // namespace latecomer
