#include <algorithm>
#include <cmath>

#include "models/logs/log.hpp"
#include "sim/base/quantity.hpp"
#include "sim/base/text.hpp"

namespace latecomer {
namespace {

bool is_informative(const Column& column) {
  return column.is_text || std::ranges::any_of(column.numbers, [](double value) { return !std::isnan(value); });
}

/// The first value in a histogram's table that covers `share` of the messages; NaN if the log has no such table.
double covering(const Observation& observation, const std::string& detail, const char* column, double share) {
  const auto found = observation.details.find(detail);
  for (std::size_t row = 0; found != observation.details.end() && row < found->second.num_rows(); ++row) {
    if (found->second.number("cumulative_share", row) >= share * (1 - 1e-14)) return found->second.number(column, row);
  }
  return undefined;
}

/// What people come for: the reorder buffer that this log would have needed.
std::string describe_buffer(const Observation& observation) {
  if (!(observation.figures["reordered_pct"] > 0)) return "";
  Table table;
  for (const double share : {0.9, 0.99, 0.999, 0.9999, 1.0}) {
    if (share < 1 && observation.figures["delivered"] * (1 - share) < 0.999) continue;
    table.add_row();
    table.set("to put in order", share < 1 ? text("{:.4g}%", 100 * share) : "all");
    if (const double wait = covering(observation, "waits", "wait_ms", share); !std::isnan(wait))
      table.set("wait", describe_quantity(wait / 1e3, Unit::duration));
    if (const double places = covering(observation, "lateness", "lateness", share); !std::isnan(places))
      table.set("or hold", text("{:.0f} message{}", places, places == 1 ? "" : "s"));
  }
  return table.columns().size() > 1 ? "\nReorder buffer\n" + to_text(table) : "";
}

}  // namespace

void Analysis::gather_caveats() {
  for (const Observation& observation : observations) {
    for (const Caveat& caveat : observation.caveats)
      add_caveat(caveats, {caveat.topic,
                           observations.size() == 1 ? caveat.text : text("{}: {}", observation.name, caveat.text)});
  }
}

Table Analysis::runs() const {
  Table table;
  for (const Observation& observation : observations) {
    table.add_row();
    table.set("log", observation.name);
    for (const Node& condition : observation.conditions.items) {
      if (condition.is_number()) {
        table.set(condition.key, condition.real);
      } else {
        table.set(condition.key, condition.text);
      }
    }
    table.set(observation.figures);
  }
  return table;
}

Table Analysis::detail(const std::string& name) const {
  Table all;
  for (const Observation& observation : observations) {
    const auto found = observation.details.find(name);
    if (found == observation.details.end()) continue;
    Table named;
    named.add_column({"log", true, {}, std::vector(found->second.num_rows(), observation.name)});
    for (const Column& column : found->second.columns()) {
      if (column.name != "consumer") named.add_column(column);
    }
    all.append(named);
  }
  return all;
}

std::string Analysis::describe() const {
  const Table all = runs();
  Table table;
  if (observations.size() > 6) {
    const std::vector<std::string> leading{
        "log",        "nominal_rate",     "sender",        "deliveries",        "duplicates",
        "lost",       "achieved_rate",    "reordered_pct", "key_reordered_pct", "out_of_order_pct",
        "late_1_pct", "watermark_p99_ms", "latency_p99_ms"};
    for (const Column& column : all.columns()) {
      if (contains(leading, column.name) && is_informative(column)) table.add_column(column);
    }
    return to_text(table);
  }
  // At thousands of messages a second nearly everything is reordered, and the overall share says little.
  const std::vector<std::string> leading =
      all.number("achieved_rate", 0) >= 1000
          ? std::vector<std::string>{"key_reordered_pct", "watermark_p99_ms", "watermark_p999_ms", "reordered_pct"}
          : std::vector<std::string>{"reordered_pct", "key_reordered_pct", "source_reordered_pct", "watermark_p99_ms"};
  std::vector<Column> shown(all.columns().begin() + 1, all.columns().end());
  const auto rank = [&](const Column& column) { return std::find(leading.begin(), leading.end(), column.name); };
  std::stable_sort(shown.begin(), shown.end(),
                   [&](const Column& left, const Column& right) { return rank(left) < rank(right); });
  std::erase_if(shown, [](const Column& column) { return !is_informative(column); });
  Column names{"", true, {}, {}};
  for (const Column& column : shown) names.texts.push_back(column.name);
  table.add_column(std::move(names));
  for (std::size_t row = 0; row < observations.size(); ++row) {
    Column values{observations[row].name, true, {}, {}};
    for (const Column& column : shown)
      values.texts.push_back(column.is_text ? column.texts[row] : describe_number(column.numbers[row]));
    table.add_column(std::move(values));
  }
  return to_text(table) + (observations.size() == 1 ? describe_buffer(observations[0]) : "");
}

}  // namespace latecomer
