#include <algorithm>
#include <cmath>

#include "models/study/sweep.hpp"

namespace latecomer {
namespace {

constexpr std::size_t most_paths_named = 3;

/// A path's column, both as numbers and as text until it is known which it can be.
struct Draft {
  Column column;
  std::atomic<Unit> unit = Unit::none;
  std::atomic<bool> needs_text = false;

  void fill(std::size_t point, const Scenario& scenario, const Overrides& overrides) {
    const auto given = std::find_if(overrides.rbegin(), overrides.rend(),
                                    [&](const Override& each) { return each.path == column.name; });
    const bool is_given = given != overrides.rend();
    if (is_given) column.texts[point] = label_of(given->value);
    try {
      if (!is_given) column.texts[point] = label_of(scenario.written(column.name));
      unit = scenario.unit(column.name);
      column.numbers[point] = is_given ? parse_number(given->value) : scenario.number(column.name);
    } catch (const InputError&) {  // NOLINT(bugprone-empty-catch)
      // A group of settings, or one that this point lacks, has no number.
    }
    if (std::isnan(column.numbers[point]) && !column.texts[point].empty()) needs_text = true;
  }

  double parse_number(const Node& value) const {
    return value.is_number() || value.is(Node::Type::text) ? parse_quantity(value, unit) : undefined;
  }
};

}  // namespace

PointLabels label_points(const SweepPlan& plan, const Execution& execution) {
  const std::size_t num_points = plan.points.size();
  std::vector<std::string> paths;
  for (const Overrides& point : plan.points) {
    for (const Override& each : point) {
      if (!contains(paths, each.path)) paths.push_back(each.path);
    }
  }
  std::vector<Draft> drafts(paths.size());
  for (std::size_t index = 0; index < paths.size(); ++index) {
    drafts[index].column = {paths[index], false, std::vector(num_points, undefined),
                            std::vector<std::string>(num_points)};
  }

  std::vector<char> is_refused(num_points);
  const auto only_interrupt = [&](std::size_t, std::size_t) {
    if (execution.progress) execution.progress(0, 1);
  };
  parallel_for(num_points, {execution.threads, only_interrupt}, [&](std::size_t point, const std::atomic<bool>&) {
    std::optional<Scenario> scenario;
    try {
      scenario = plan.at(point);
      scenario->require_complete();
    } catch (const InputError&) {
      is_refused[point] = 1;
    }
    for (Draft& draft : drafts) draft.fill(point, scenario ? *scenario : plan.base_of(point), plan.points[point]);
  });

  PointLabels labels;
  labels.is_refused.assign(is_refused.begin(), is_refused.end());
  labels.num_refused = static_cast<std::size_t>(std::count(is_refused.begin(), is_refused.end(), 1));
  if (!plan.variants.empty()) labels.columns.add_column({"variant", true, {}, plan.variants});
  for (Draft& draft : drafts) {
    Column& column = draft.column;
    labels.units[column.name] = draft.unit;
    labels.columns.add_column(draft.needs_text ? Column{column.name, true, {}, std::move(column.texts)}
                                               : Column{column.name, false, std::move(column.numbers), {}});
  }
  return labels;
}

std::string PointLabels::describe(std::size_t point) const {
  if (const Column* variants = columns.find("variant")) return variants->texts[point];
  if (columns.columns().size() > most_paths_named) return text("point {}", point + 1);
  std::vector<std::string> parts;
  for (const Column& column : columns.columns()) {
    parts.push_back(
        column.name + "=" +
        (column.is_text ? column.texts[point] : describe_setting(column.numbers[point], units.at(column.name))));
  }
  return joined(parts);
}

}  // namespace latecomer
