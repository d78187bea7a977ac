#include "models/study/summary.hpp"

#include <algorithm>
#include <cmath>

#include "sim/study/estimate.hpp"

namespace latecomer {
namespace {

std::vector<double> by_replication(const SweepResult& result, const Column& figure, const Group& group) {
  const std::vector<double>& replications = result.runs.find("replication")->numbers;
  std::vector<double> values(static_cast<std::size_t>(replications[group.back()]) + 1, undefined);
  for (const std::size_t row : group) values[static_cast<std::size_t>(replications[row])] = figure.numbers[row];
  return values;
}

const char* verdict_on(const Estimate& difference) {
  if (difference.count == 0) return "not comparable";
  if (difference.mean == 0 && !(difference.deviation > 0)) return "same";
  return difference.low > 0 ? "higher" : difference.high < 0 ? "lower" : "unclear";
}

}  // namespace

std::vector<Group> group_rows(const SweepResult& result) {
  const std::vector<std::string>& consumers = result.runs.find("consumer")->texts;
  std::vector<Group> groups;
  std::map<std::string_view, std::size_t> places;
  for (std::size_t row = 0; row < consumers.size(); ++row) {
    if (row > 0 && result.point_of_row[row] != result.point_of_row[row - 1]) places.clear();
    const auto [place, is_new] = places.try_emplace(consumers[row], groups.size());
    if (is_new) groups.emplace_back();
    groups[place->second].push_back(row);
  }
  return groups;
}

std::vector<const Column*> figures_of(const SweepResult& result) {
  std::vector<const Column*> figures;
  for (const Column& column : result.runs.columns()) {
    if (!column.is_text && column.name != "replication" && !contains(result.varied, column.name))
      figures.push_back(&column);
  }
  return figures;
}

std::vector<double> values_of(const Column& figure, const Group& group) {
  std::vector<double> values;
  for (const std::size_t row : group) values.push_back(figure.numbers[row]);
  return values;
}

Table summarize(const SweepResult& result) {
  const std::vector<const Column*> figures = figures_of(result);
  const Column* errors = result.runs.find("error");
  Table summary;
  for (const Group& group : group_rows(result)) {
    summary.add_row();
    for (const std::string& name : result.varied) {
      const Column& column = *result.runs.find(name);
      column.is_text ? summary.set(name, column.texts[group[0]]) : summary.set(name, column.numbers[group[0]]);
    }
    summary.set("consumer", result.runs.find("consumer")->texts[group[0]]);
    const auto has_failed = [&](std::size_t row) { return errors != nullptr && !errors->texts[row].empty(); };
    summary.set("replications", static_cast<double>(std::ranges::count_if(group, std::not_fn(has_failed))));
    for (const Column* column : figures) {
      const Estimate figure = estimate(values_of(*column, group));
      summary.set(column->name, figure.mean);
      summary.set(column->name + "_low", figure.low);
      summary.set(column->name + "_high", figure.high);
      summary.set(column->name + "_band_low", figure.band_low);
      summary.set(column->name + "_band_high", figure.band_high);
    }
    const auto failed = std::ranges::find_if(group, has_failed);
    if (errors != nullptr) summary.set("error", failed == group.end() ? "" : errors->texts[*failed]);
  }
  return summary;
}

Table paired_differences(const SweepResult& result) {
  const std::vector<std::string>& consumers = result.runs.find("consumer")->texts;
  const std::vector<Group> groups = group_rows(result);
  std::map<std::string_view, const Group*> baselines;
  Table table;
  for (const Group& group : groups) {
    const std::string& consumer = consumers[group[0]];
    if (result.point_of_row[group[0]] == 0) {
      baselines[consumer] = &group;
      continue;
    }
    // A baseline's only consumer is what any other is compared with, whatever its name.
    const auto baseline = baselines.size() == 1 ? baselines.begin() : baselines.find(consumer);
    for (const Column* figure : figures_of(result)) {
      const std::vector<double> before =
          baseline == baselines.end() ? std::vector<double>() : by_replication(result, *figure, *baseline->second);
      const std::vector<double> after = by_replication(result, *figure, group);
      const Estimate difference = paired_difference(before, after);
      table.add_row();
      table.set("variant", result.runs.find("variant")->texts[group[0]]);
      table.set("consumer", consumer);
      table.set("metric", figure->name);
      table.set("baseline", estimate(before).mean);
      table.set("value", estimate(after).mean);
      table.set("difference", difference.mean);
      table.set("difference_low", difference.low);
      table.set("difference_high", difference.high);
      table.set("verdict", verdict_on(difference));
    }
  }
  return table;
}

}  // namespace latecomer
