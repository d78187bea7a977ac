#include "models/study/sweep.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>
#include <utility>

#include "sim/study/estimate.hpp"

namespace latecomer {
namespace {

std::vector<std::size_t> all_points(const SweepPlan& plan) {
  std::vector<std::size_t> points(plan.points.size());
  std::iota(points.begin(), points.end(), 0);
  return points;
}

/// A value that cannot be used is bad input. Good values that do not go together only make their point fail.
void refuse_bad_values(const SweepPlan& plan, const PointLabels& labels) {
  if (labels.num_refused == 0) return;
  const auto name_of = [](const Override& each) { return each.path + "=" + to_toml(each.value); };
  std::set<std::string> usable;
  for (const std::size_t point : all_points(plan)) {
    for (const Override& each : plan.points[point]) {
      if (!labels.is_refused[point]) usable.insert(name_of(each));
    }
  }
  for (const std::size_t point : all_points(plan)) {
    if (!labels.is_refused[point]) continue;
    if (labels.num_refused == plan.points.size() || !plan.variants.empty()) plan.at(point).require_complete();
    for (const Override& each : plan.points[point]) {
      if (usable.insert(name_of(each)).second) plan.base_of(point).with({each});
    }
  }
}

/// How many replications the point needs, if it has not reached its precisions.
int replications_needed(const SweepPlan& plan, const std::vector<RunOutcome>& runs) {
  const auto done = static_cast<int>(runs.size());
  int needed = done;
  for (const Precision& precision : plan.precisions) {
    std::map<std::size_t, std::vector<double>> by_consumer;
    for (const RunOutcome& run : runs)
      run.for_each(precision.figure,
                   [&](std::size_t consumer, double value) { by_consumer[consumer].push_back(value); });
    for (const auto& [consumer, values] : by_consumer) {
      const Estimate figure = estimate(values);
      const double wanted = precision.margin * (precision.is_relative ? std::abs(figure.mean) : 1);
      if (figure.count > 1) needed = std::max(needed, replications_for(figure, wanted, done));
    }
  }
  return needed;
}

/// Goes in rounds that depend only on the figures. Returns the points that fell short.
std::vector<std::size_t> reach_precision(const SweepPlan& plan, Runner& runner) {
  std::vector<const RunOutcome*> examples;
  for (const std::size_t point : all_points(plan)) examples.push_back(runner.runs(point).data());
  for (const Precision& precision : plan.precisions) require_figure(examples, precision.figure);
  const int most = std::min(plan.max_replications, static_cast<int>(max_study_runs / plan.points.size()));
  std::vector<std::size_t> fell_short;
  for (std::vector<std::size_t> open = all_points(plan); !open.empty();) {
    std::vector<Runner::Demand> demands;
    for (const std::size_t point : std::exchange(open, {})) {
      const auto done = static_cast<int>(runner.runs(point).size());
      const int needed = replications_needed(plan, runner.runs(point));
      if (needed == done) continue;
      (done < most ? open : fell_short).push_back(point);
      demands.push_back({point, std::min(needed, most)});
    }
    runner.run(demands);
  }
  return fell_short;
}

SweepResult collect(const SweepPlan& plan, const PointLabels& labels, const Runner& runner) {
  SweepResult result = tabulate(labels, runner);
  result.caveats = gather_caveats(labels, runner, all_points(plan));
  return result;
}

}  // namespace

const Scenario& SweepPlan::base_of(std::size_t point) const {
  const auto other = others.find(point);
  return other == others.end() ? scenario : other->second;
}

Scenario SweepPlan::at(std::size_t point) const {
  return length.apply_to(points[point].empty() ? base_of(point) : base_of(point).with(points[point]));
}

SweepResult sweep(const SweepPlan& plan, const Execution& execution, const Resources& resources) {
  if (plan.replications < 1) refuse("replications must be at least 1");
  if (plan.replications < 2 && !plan.precisions.empty()) refuse("a precision needs at least 2 replications to start");
  if (plan.points.empty()) refuse("a sweep needs at least one point");
  const std::size_t num_runs = plan.points.size() * static_cast<std::size_t>(plan.replications);
  if (num_runs > max_study_runs) refuse("{} runs are more than the limit of {}", num_runs, max_study_runs);
  const PointLabels labels = label_points(plan, execution);
  refuse_bad_values(plan, labels);

  Runner runner([&](std::size_t point) { return plan.at(point); }, execution, resources);
  std::vector<std::size_t> fell_short;
  try {
    std::vector<Runner::Demand> demands;
    for (const std::size_t point : all_points(plan)) demands.push_back({point, plan.replications});
    runner.run(demands);
    if (!plan.precisions.empty()) fell_short = reach_precision(plan, runner);
  } catch (const Interrupted&) {
    SweepResult finished = collect(plan, labels, runner);
    const std::string words = text("Interrupted after {} of {} runs. Slow runs are the likeliest to be missing.",
                                   runner.num_ended(), runner.num_wanted());
    finished.caveats.insert(finished.caveats.begin(), {"interrupted", words});
    throw InterruptedSweep(std::move(finished));
  }

  SweepResult result = collect(plan, labels, runner);
  const Column* errors = result.runs.find("error");
  if (errors != nullptr && !contains(errors->texts, "")) throw InputError(errors->texts[0]);
  if (!fell_short.empty()) {
    const std::string where = plan.points.size() == 1 ? ""
                                                      : text(" at {} of {} points, such as {}", fell_short.size(),
                                                             plan.points.size(), labels.describe(fell_short[0]));
    result.caveats.push_back({"precision", text("The precision was not reached in {} replications{}.",
                                                runner.runs(fell_short[0]).size(), where)});
  }
  return result;
}

}  // namespace latecomer
