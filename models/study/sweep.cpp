#include "models/study/sweep.hpp"

#include <cmath>

#include "sim/base/error.hpp"

namespace latecomer {
namespace {

constexpr double max_runs = 1e6;

/// A varied path is a column of numbers if it is a quantity at every point, and otherwise of the values as written.
std::vector<Column> varied_columns(const SweepPlan& plan, const std::vector<Scenario>& scenarios) {
  std::vector<Column> columns;
  for (const Override& first : plan.points[0]) {
    Column& column = columns.emplace_back(Column{first.path, false, {}, {}});
    for (std::size_t point = 0; point < scenarios.size(); ++point) {
      const Node& value = plan.points[point].at(columns.size() - 1).value;
      column.numbers.push_back(scenarios[point].number(first.path));
      column.texts.push_back(value.is(Node::Type::text) ? value.text : to_toml(value));
      column.is_text |= std::isnan(column.numbers.back());
    }
  }
  return columns;
}

}  // namespace

std::vector<Overrides> grid(const std::vector<Axis>& axes) {
  double size = 1;
  for (const Axis& axis : axes) size *= static_cast<double>(axis.values.size());
  if (size == 0) refuse("each varied setting needs at least one value");
  if (size > max_runs) refuse("the grid has {:.0f} points; the limit is {:.0f}", size, max_runs);
  std::vector<Overrides> points{{}};
  for (const Axis& axis : axes) {
    std::vector<Overrides> longer;
    for (const Overrides& point : points) {
      for (const Node& value : axis.values) longer.emplace_back(point).push_back({axis.path, value});
    }
    points = std::move(longer);
  }
  return points;
}

SweepResult sweep(const SweepPlan& plan, const Execution& execution) {
  if (plan.replications < 1) refuse("replications must be at least 1");
  const auto replications = static_cast<std::size_t>(plan.replications);
  const std::size_t num_runs = plan.points.size() * replications;
  if (static_cast<double>(num_runs) > max_runs) refuse("{} runs are more than the limit of {:.0f}", num_runs, max_runs);
  std::vector<Scenario> scenarios;
  for (const Overrides& point : plan.points)
    scenarios.push_back(point.empty() ? plan.scenario : plan.scenario.with(point));

  std::vector<RunResult> runs(num_runs);
  parallel_for(num_runs, execution, [&](std::size_t index, const std::atomic<bool>& cancelled) {
    const Scenario& scenario = scenarios[index / replications];
    runs[index] = simulate(scenario, {scenario.seed(), index % replications,
                                      index == 0 ? plan.details : std::vector<std::string>(), &cancelled});
  });

  SweepResult result;
  const std::vector<Column> varied = varied_columns(plan, scenarios);
  for (const Column& column : varied) result.varied.push_back(column.name);
  for (std::size_t index = 0; index < num_runs; ++index) {
    for (const RunResult::ConsumerRow& row : runs[index].rows) {
      result.runs.add_row();
      for (const Column& column : varied) {
        column.is_text ? result.runs.set(column.name, column.texts[index / replications])
                       : result.runs.set(column.name, column.numbers[index / replications]);
      }
      result.runs.set("consumer", row.consumer);
      result.runs.set("replication", static_cast<double>(index % replications));
      result.runs.set(row.figures);
    }
    for (Caveat& caveat : runs[index].caveats) add_caveat(result.caveats, std::move(caveat));
  }
  result.details = std::move(runs[0].details);
  return result;
}

}  // namespace latecomer
