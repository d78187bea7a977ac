#include <algorithm>
#include <cmath>

#include "models/study/sweep.hpp"
#include "sim/base/text.hpp"
#include "sim/study/estimate.hpp"

namespace latecomer {
namespace {

bool is_figure(const SweepResult& result, const Column& column) {
  return !column.is_text && column.name != "replication" && !contains(result.varied, column.name);
}

/// The rows of each point and consumer. A point's rows begin where the replication number returns to 0.
std::vector<std::vector<std::size_t>> group_rows(const Table& runs) {
  const std::vector<double>& replications = runs.find("replication")->numbers;
  const std::vector<std::string>& consumers = runs.find("consumer")->texts;
  std::vector<std::vector<std::size_t>> groups;
  std::map<std::string_view, std::size_t> latest;
  for (std::size_t row = 0; row < runs.num_rows(); ++row) {
    if (replications[row] == 0) {
      latest[consumers[row]] = groups.size();
      groups.emplace_back();
    }
    groups[latest[consumers[row]]].push_back(row);
  }
  return groups;
}

std::string with_interval(const Table& summary, const std::string& name, std::size_t row) {
  const double margin = summary.number(name + "_high", row) - summary.number(name, row);
  return describe_number(summary.number(name, row)) + (margin > 0 ? text(" ±{:.2g}", margin) : "");
}

/// At thousands of messages a second nearly everything is reordered, and the overall share says little.
std::vector<std::string> leading_figures(const Table& summary) {
  const std::vector<double>& rates = summary.find("achieved_rate")->numbers;
  if (std::any_of(rates.begin(), rates.end(), [](double rate) { return rate >= 1000; })) {
    return {"key_reordered_pct", "watermark_p99_ms", "watermark_p999_ms", "reordered_pct",
            "duplicates",        "latency_p99_ms",   "achieved_rate"};
  }
  return {"reordered_pct", "key_reordered_pct", "out_of_order_pct", "watermark_p99_ms",
          "duplicates",    "latency_p99_ms",    "achieved_rate"};
}

}  // namespace

Table summarize(const SweepResult& result) {
  Table summary;
  for (const std::vector<std::size_t>& rows : group_rows(result.runs)) {
    summary.add_row();
    for (const Column& column : result.runs.columns()) {
      if (column.is_text) {
        summary.set(column.name, column.texts[rows[0]]);
      } else if (column.name == "replication") {
        summary.set("replications", static_cast<double>(rows.size()));
      } else if (!is_figure(result, column)) {
        summary.set(column.name, column.numbers[rows[0]]);
      } else {
        std::vector<double> values;
        for (const std::size_t row : rows) values.push_back(column.numbers[row]);
        const Estimate figure = estimate(std::move(values));
        summary.set(column.name, figure.mean);
        summary.set(column.name + "_low", figure.low);
        summary.set(column.name + "_high", figure.high);
        summary.set(column.name + "_band_low", figure.band_low);
        summary.set(column.name + "_band_high", figure.band_high);
      }
    }
  }
  return summary;
}

std::string describe(const SweepResult& result) {
  const Table summary = summarize(result);
  const std::vector<std::string>& consumers = summary.find("consumer")->texts;
  std::vector<std::string> figures = leading_figures(summary);
  Table table;
  if (!result.varied.empty() || consumers.size() > 6) {
    for (const std::string& path : result.varied) table.add_column(*summary.find(path));
    if (std::count(consumers.begin(), consumers.end(), consumers[0]) != std::ssize(consumers))
      table.add_column(*summary.find("consumer"));
    for (const std::string& name : figures) {
      Column column{name, true, {}, {}};
      for (std::size_t row = 0; row < consumers.size(); ++row)
        column.texts.push_back(with_interval(summary, name, row));
      table.add_column(std::move(column));
    }
    return to_text(table);
  }
  for (const Column& column : result.runs.columns()) {
    const auto is_nonzero = [](double value) { return value != 0 && !std::isnan(value); };
    if (is_figure(result, column) && !contains(figures, column.name) &&
        std::any_of(column.numbers.begin(), column.numbers.end(), is_nonzero)) {
      figures.push_back(column.name);
    }
  }
  for (const std::string& name : figures) {
    table.add_row();
    table.set("", name);
    for (std::size_t row = 0; row < consumers.size(); ++row)
      table.set(consumers[row], with_interval(summary, name, row));
  }
  return to_text(table);
}

}  // namespace latecomer
