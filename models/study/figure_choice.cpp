#include <algorithm>
#include <cmath>

#include "models/study/display.hpp"
#include "models/study/summary.hpp"

namespace latecomer {
namespace {

constexpr double high_rate = 1000;

const std::vector<std::string> always_shown = {"published", "acked", "duplicates", "lost", "pending"};
const std::vector<std::string> fine_points = {"source_reordered_pct",
                                              "out_of_*",
                                              "late_*_pct",
                                              "lateness_p99*",
                                              "watermark_p999_ms",
                                              "latency_mean_ms",
                                              "delivered",
                                              "handler_runs",
                                              "last_ack_s",
                                              "duplicates_*",
                                              "lost_*",
                                              "instances_mean",
                                              "cost_*_month_usd",
                                              "wrong_states",
                                              "handler_failures",
                                              "handler_dropped",
                                              "handler_late",
                                              "added_latency_mean_ms"};

struct Heading {
  const char* title;
  std::vector<std::string> patterns;
};
const Heading headings[] = {
    {"Messages", {"published", "acked", "dead_lettered", "filtered", "lost", "pending", "delivered", "lost_*"}},
    {"Order", {"reordered_pct", "source_reordered_pct", "out_of_*", "late_*_pct", "lateness_p*", "watermark_p*"}},
    {"Repeats", {"duplicates_*", "overlapping", "rejected"}},
    {"Latency", {"latency_*", "small_tenant_*"}},
    {"Load", {"throughput", "backlog_*", "instances_*", "handler_runs", "last_ack_s", "cold_start*", "downstream_*"}},
    {"End to end", {"end_to_end_*"}},
    {"Cost", {"cost_*"}},
    {"Handlers", {"wrong_states*", "handler_*", "replayed_*", "added_latency_*", "applied_latency_*"}},
    {"Other", {"*"}}};

bool matches(std::string_view name, std::string_view pattern) {
  const std::size_t star = pattern.find('*');
  if (star == std::string_view::npos) return name == pattern || pattern == "all";
  return name.size() + 1 >= pattern.size() && name.starts_with(pattern.substr(0, star)) &&
         name.ends_with(pattern.substr(star + 1));
}

bool matches_any(std::string_view name, const std::vector<std::string>& patterns) {
  return std::ranges::any_of(patterns, [&](const std::string& each) { return matches(name, each); });
}

template <class Test>
bool any_value(const Column* column, Test test) {
  return column != nullptr && std::ranges::any_of(column->numbers, test);
}

/// At thousands of messages a second nearly everything is reordered, and the overall share says little.
std::vector<std::string> leading_figures(const Table& runs) {
  if (any_value(runs.find("achieved_rate"), [](double rate) { return rate >= high_rate; })) {
    return {"key_reordered_pct", "watermark_p99_ms", "watermark_p999_ms", "reordered_pct",
            "duplicates",        "latency_p99_ms",   "achieved_rate"};
  }
  return {"reordered_pct", "key_reordered_pct", "out_of_order_pct", "watermark_p99_ms",
          "duplicates",    "latency_p99_ms",    "achieved_rate"};
}

}  // namespace

std::vector<std::string> match_figures(const SweepResult& result, const std::vector<std::string>& patterns) {
  std::vector<std::string> known;
  for (const Column* figure : figures_of(result)) known.push_back(figure->name);
  std::vector<std::string> names;
  for (const std::string& pattern : patterns) {
    if (std::ranges::none_of(known, [&](const std::string& name) { return matches(name, pattern); }))
      refuse("this result has no figure called {}; did you mean {}?", pattern, nearest(pattern, known));
    for (const std::string& name : known) {
      if (matches(name, pattern) && !contains(names, name)) names.push_back(name);
    }
  }
  return names;
}

FigureChoice choose_figures(const SweepResult& result, const std::vector<std::string>& patterns, bool is_brief) {
  if (!patterns.empty()) return {{{"", match_figures(result, patterns)}}, {}};
  FigureChoice choice{{{"", leading_figures(result.runs)}}, {}};
  choice.groups[0].names.insert(choice.groups[0].names.begin(), {"wrong_states_pct", "added_latency_p99_ms"});
  std::erase_if(choice.groups[0].names, [&](const std::string& name) { return result.runs.find(name) == nullptr; });
  std::vector<std::string> placed = choice.groups[0].names;
  for (const Heading& heading : headings) {
    FigureGroup group{heading.title, {}};
    for (const Column* figure : figures_of(result)) {
      const std::string& name = figure->name;
      if (contains(placed, name) || !matches_any(name, heading.patterns)) continue;
      placed.push_back(name);
      const bool is_fine = matches_any(name, fine_points);
      if ((is_brief && is_fine) || !any_value(figure, [](double value) { return !std::isnan(value); })) continue;
      if (contains(always_shown, name) || any_value(figure, [](double value) { return std::abs(value) > 0; })) {
        group.names.push_back(name);
      } else if (!matches_any(name, {"duplicates_*", "lost_*"})) {
        choice.zeros.push_back(name);
      }
    }
    if (!group.names.empty()) choice.groups.push_back(std::move(group));
  }
  return choice;
}

}  // namespace latecomer
