#include "models/logs/tallies.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "sim/base/error.hpp"
#include "sim/metrics/order.hpp"

namespace latecomer {
namespace {

/// The counts of one run; NaN where not recorded.
struct Counts {
  double deliveries = undefined;
  double duplicates = undefined;
  double reordered = undefined;
  double out_of_order = undefined;
  double out_of_index = undefined;
  std::array<double, 3> late{undefined, undefined, undefined};
};

void report(const Counts& counts, Observation& run, const std::string& origin) {
  const double total = counts.deliveries;
  if (!(total > 0)) refuse("{}: run {} has no count of deliveries", origin, run.name);
  const auto add_share = [&](std::string_view name, double count, double whole) {
    if (count > total)
      refuse("{}: run {} has {} deliveries, so {} cannot count {}", origin, run.name, total, name, count);
    run.figures.add(name, 100 * count / whole);
  };
  if (counts.duplicates >= total) refuse("{}: run {} has no fewer duplicates than deliveries", origin, run.name);
  const double distinct = total - (std::isnan(counts.duplicates) ? 0 : counts.duplicates);
  const Node& duration = run.conditions["duration_s"];
  run.figures.add("deliveries", total);
  run.figures.add("delivered", total - counts.duplicates);
  run.figures.add("duplicates", counts.duplicates);
  run.figures.add("achieved_rate", duration.real > 0 ? distinct / duration.real : undefined);
  add_share("reordered_pct", counts.reordered, distinct);
  add_share("out_of_order_pct", counts.out_of_order, total);
  add_share("out_of_index_pct", counts.out_of_index, total);
  add_share("late_1_pct", counts.late[0], total);
  add_share("late_2_pct", counts.late[1], total);
  add_share("late_3plus_pct", counts.late[2], total);
}

std::optional<double> count_in(std::string_view cell, Spelling& spelling) {
  const std::optional<Decimal> number = spelling.number(stripped(cell), true);
  const std::optional<Wide> count = number ? number->whole() : std::nullopt;
  if (!count || *count < 0 || *count > Wide{1} << 53) return {};
  return static_cast<double>(*count);
}

using Fields = std::map<std::string, const Node*>;

double dumped_count(const Node& value, const std::string& key, const std::string& origin) {
  Spelling spelling(".", "", '.');
  const std::optional<double> count = count_in(value.is_number() ? text("{}", value.real) : value.text, spelling);
  if (!count) refuse("{}: {} must hold counts", origin, key);
  return *count;
}

void read_lateness(const Node& values, Counts& counts, Observation& run, const std::string& origin) {
  if (!values.is(Node::Type::list)) refuse("{}: {} must be a list", origin, values.key);
  Histogram lateness;
  counts.late = {};
  for (const Node& item : values.items) {
    const double value = dumped_count(item, values.key, origin);
    lateness.add(static_cast<std::int64_t>(value));
    if (value > 0) ++counts.late[static_cast<std::size_t>(std::min(value, 3.0)) - 1];
  }
  // A list of the late ones alone is filled up with those that were on time.
  constexpr double max_filled = 1e7;
  if (counts.deliveries > max_filled) return;
  for (std::size_t listed = values.items.size(); static_cast<double>(listed) < counts.deliveries; ++listed)
    lateness.add(0);
  append_bins(run.details["lateness"], run.name, lateness, "lateness", 1);
}

Observation read_dumped_run(const std::string& name, const Fields& fields, const std::string& origin) {
  constexpr std::array nominal_rates{0.5, 1.0, 2.0, 10.0, 50.0, 100.0};
  const auto count = [&](const char* field, double absent) {
    const auto found = fields.find(field);
    return found == fields.end() ? absent : dumped_count(*found->second, found->second->key, origin);
  };
  Observation run;
  run.name = name;
  if (name.size() > 2 && name[name.size() - 2] == ':' && name.back() >= '0' && name.back() <= '5') {
    run.conditions.set("nominal_rate", nominal_rates[static_cast<std::size_t>(name.back() - '0')]);
    run.conditions.set("duration_s", 500);
  }
  Counts counts{.deliveries = count("total", 0), .out_of_order = count("ooo", 0), .out_of_index = count("ooi", 0)};
  // The counters run from 1 without holes, so the highest is the number of messages.
  const double highest = std::max(count("max", 0), count("last", 0));
  if (highest > 0) counts.duplicates = std::max(counts.deliveries - highest, 0.0);
  if (const auto found = fields.find("offs"); found != fields.end()) read_lateness(*found->second, counts, run, origin);
  report(counts, run, origin);

  if (const auto found = fields.find("hist"); found != fields.end()) {
    run.history = found->second->text;
    if (!found->second->is(Node::Type::text) || run.history.find_first_not_of(".OI") != std::string::npos)
      refuse("{}: {} must hold only the marks . O and I", origin, found->second->key);
    if (static_cast<double>(run.history.size()) != counts.deliveries) {
      run.caveats.push_back(
          {"history", text("the history has {} marks for {} deliveries; the figures come from the counts",
                           run.history.size(), counts.deliveries)});
    }
  }
  return run;
}

double* count_named(Counts& counts, std::string_view name) {
  if (name == "received" || name == "total" || name == "deliveries") return &counts.deliveries;
  if (name == "out_of_order" || name == "ooo") return &counts.out_of_order;
  if (name == "out_of_index" || name == "ooi") return &counts.out_of_index;
  if (name == "late_1" || name == "late_2") return &counts.late[name == "late_1" ? 0 : 1];
  if (name == "late_3plus") return &counts.late[2];
  return name == "duplicates" ? &counts.duplicates : name == "reordered" ? &counts.reordered : nullptr;
}

Observation read_counted_run(const std::vector<std::string>& header, const std::vector<std::string>& cells,
                             Spelling& spelling, const std::string& where) {
  Observation run;
  Counts counts;
  for (std::size_t index = 0; index < cells.size(); ++index) {
    const std::string cell(stripped(cells[index]));
    if (is_blank(cell)) continue;
    if (index >= header.size()) refuse("{}: \"{}\" lies beyond the header's last column", where, cell);
    const std::string& name = header[index];
    if (double* count = count_named(counts, name)) {
      const std::optional<double> value = count_in(cell, spelling);
      if (!value) refuse("{}: {} \"{}\" is not a count", where, name, cell);
      *count = *value;
    } else if (name == "run") {
      run.name = cell;
    } else if (const std::optional<Decimal> number = spelling.number(cell, false)) {
      run.conditions.set(name, number->approximate());
    } else if (name == "nominal_rate" || name == "duration_s") {
      refuse("{}: {} \"{}\" is not a number", where, name, cell);
    } else {
      run.conditions.set(name, name == "sender" ? lower_case(cell) : cell);
    }
  }
  if (run.name.empty()) run.name = where;
  report(counts, run, where);
  return run;
}

}  // namespace

std::vector<Observation> parse_state_dump(std::string_view document, const std::string& origin) {
  constexpr std::ptrdiff_t max_values = 2'000'000;
  constexpr std::size_t max_runs = 10'000;
  if (std::count(document.begin(), document.end(), ',') >= max_values)
    refuse("{}: a state dump has at most 2 million values", origin);
  const Node dump = parse_json(document, origin);
  std::map<std::string, Fields> fields_by_run;
  std::vector<std::string> strangers;
  for (const Node& item : dump.items) {
    const std::string key = item.key.substr(item.key.starts_with("L-") ? 2 : 0);
    const std::size_t point = key.rfind('.');
    const std::string field = point == std::string::npos ? "" : lower_case(key.substr(point + 1));
    if (contains({"hist", "total", "last", "max", "ooo", "ooi", "offs"}, field)) {
      fields_by_run[key.substr(0, point)][field] = &item;
      if (fields_by_run.size() > max_runs) refuse("{}: a state dump has at most {} runs", origin, max_runs);
    } else {
      strangers.push_back(item.key);
    }
  }
  if (fields_by_run.empty()) refuse("{}: a state dump is an object with keys such as \"20200217-12:0.total\"", origin);
  std::vector<Observation> runs;
  for (const auto& [name, fields] : fields_by_run) runs.push_back(read_dumped_run(name, fields, origin));
  if (!strangers.empty()) {
    runs[0].caveats.push_back(
        {"keys", text("{} keys belong to no run and were skipped, such as \"{}\"", strangers.size(), strangers[0])});
  }
  return runs;
}

std::vector<Observation> parse_counts(const std::vector<std::string>& header,
                                      const std::vector<std::vector<std::string>>& rows, Spelling spelling,
                                      const std::string& origin) {
  // Any row may show how the others write their numbers.
  for (const std::vector<std::string>& cells : rows) {
    Counts counts;
    for (std::size_t index = 0; index < std::min(cells.size(), header.size()); ++index) {
      if (header[index] != "run")
        spelling.number(stripped(cells[index]), count_named(counts, header[index]) != nullptr);
    }
  }
  spelling.require_decided(origin);
  std::vector<Observation> runs;
  for (std::size_t row = 0; row < rows.size(); ++row) {
    const std::vector<std::string>& cells = rows[row];
    const auto is_empty = [](const std::string& cell) { return stripped(cell).empty(); };
    if (std::ranges::all_of(cells, is_empty) || cells[0].starts_with('#') || cells[0] == "```") continue;
    if (!runs.empty() &&
        contains({"total", "totals", "grand total", "sum", "mean", "average"}, lower_case(stripped(cells[0])))) {
      runs.back().caveats.push_back({"totals", text("the row after it, \"{}\", is no run and was skipped", cells[0])});
      continue;
    }
    runs.push_back(read_counted_run(header, cells, spelling, text("{}, data row {}", origin, row + 1)));
  }
  if (runs.empty()) refuse("{}: there are no rows to analyze", origin);
  return runs;
}

}  // namespace latecomer
