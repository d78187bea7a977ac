#include "models/study/display.hpp"

#include <algorithm>
#include <cmath>

#include "models/study/summary.hpp"
#include "sim/study/estimate.hpp"

namespace latecomer {
namespace {

constexpr std::size_t page_width = 124;
constexpr std::size_t most_side_by_side = 4;

std::string describe_group(const SweepResult& result, const std::string& name, const Group& group) {
  const Estimate figure = estimate(values_of(*result.runs.find(name), group));
  return describe_estimate(figure.mean, figure.margin());
}

std::size_t width_of(const std::vector<Column>& columns) {
  std::size_t total = 0;
  for (const Column& column : columns) {
    std::size_t width = column.name.size();
    for (const std::string& cell : column.texts) width = std::max(width, cell.size());
    total += width + 2;
  }
  return total;
}

void add_zeros(std::vector<Block>& blocks, const FigureChoice& choice) {
  if (!choice.zeros.empty()) blocks.push_back({text("Zero in every run: {}.", joined(choice.zeros))});
}

/// One point: a line for each figure, and a column for each consumer.
std::vector<Block> display_point(const SweepResult& result, const std::vector<Group>& groups,
                                 const DisplayOptions& options) {
  const FigureChoice choice = choose_figures(result, options.columns, false);
  Table table;
  for (const FigureGroup& figures : choice.groups) {
    if (!figures.title.empty()) {
      table.add_row();
      table.add_row();
      table.set("", figures.title);
    }
    for (const std::string& name : figures.names) {
      table.add_row();
      table.set("", (figures.title.empty() ? "" : "  ") + name);
      for (const Group& group : groups)
        table.set(result.runs.find("consumer")->texts[group[0]], describe_group(result, name, group));
    }
  }
  std::vector<Block> blocks{{"", std::move(table)}};
  add_zeros(blocks, choice);
  return blocks;
}

/// The columns that say which point and consumer a line is about.
Table key_columns(const SweepResult& result, const std::vector<Group>& groups) {
  std::vector<std::string> names =
      contains(result.varied, "variant") ? std::vector<std::string>{"variant"} : result.varied;
  const std::vector<std::string>& consumers = result.runs.find("consumer")->texts;
  if (std::count(consumers.begin(), consumers.end(), consumers[0]) != std::ssize(consumers))
    names.emplace_back("consumer");
  Table keys;
  for (const Group& group : groups) {
    keys.add_row();
    for (const std::string& name : names) {
      const Column& column = *result.runs.find(name);
      const double number = column.is_text ? undefined : column.numbers[group[0]];
      keys.set(name, column.is_text       ? column.texts[group[0]]
                     : std::isnan(number) ? "-"
                                          : describe_setting(number, result.units.at(name)));
    }
  }
  return keys;
}

/// Puts the columns in as few tables as fit the page, each about as wide as the others and each led by the keys.
void add_tables(std::vector<Block>& blocks, const Table& keys, std::vector<Column> columns) {
  const std::size_t room = std::max(page_width - std::min(page_width, width_of(keys.columns())), page_width / 2);
  const std::size_t total = width_of(columns);
  const std::size_t num_tables = (total + room - 1) / room;
  std::size_t placed = 0;
  std::size_t num_begun = 0;
  for (Column& column : columns) {
    const std::size_t width = width_of({column});
    if ((placed + width / 2) * num_tables >= total * num_begun) {
      blocks.push_back({"", keys});
      ++num_begun;
    }
    placed += width;
    blocks.back().table.add_column(std::move(column));
  }
}

/// Several points: a line for each.
std::vector<Block> display_points(const SweepResult& result, std::vector<Group> groups, const DisplayOptions& options) {
  const std::size_t num_groups = groups.size();
  groups.resize(std::min(num_groups, options.max_rows));
  const Table keys = key_columns(result, groups);
  const FigureChoice choice = choose_figures(result, options.columns, true);
  // The leading figures stay together however wide, unless they are the user's own choice.
  std::vector<Block> blocks(options.columns.empty() ? 1 : 0, {"", keys});
  std::vector<Column> rest;
  for (const FigureGroup& figures : choice.groups) {
    for (const std::string& name : figures.names) {
      Column column{name, true, {}, {}};
      for (const Group& group : groups) column.texts.push_back(describe_group(result, name, group));
      const bool leads = figures.title.empty() && !blocks.empty();
      leads ? blocks[0].table.add_column(std::move(column)) : rest.push_back(std::move(column));
    }
  }
  add_tables(blocks, keys, std::move(rest));
  if (groups.size() < num_groups)
    blocks.push_back({text("These are the first {} of {} lines.", groups.size(), num_groups)});
  add_zeros(blocks, choice);
  return blocks;
}

std::string describe_difference(const Table& differences, std::size_t row) {
  const double difference = differences.number("difference", row);
  return (difference > 0 ? "+" : "") +
         describe_estimate(difference, differences.number("difference_high", row) - difference);
}

/// One variant and consumer, whose rows in `differences` are given by metric.
Block display_variant(const Table& differences, const std::map<std::string_view, std::size_t>& rows,
                      const FigureChoice& choice, bool names_consumer) {
  const std::vector<std::string>& verdicts = differences.find("verdict")->texts;
  Table table;
  // The leading figures first, and of those the ones that moved most in proportion.
  std::multimap<double, std::string, std::greater<>> ranked;
  for (const FigureGroup& figures : choice.groups) {
    for (const std::string& name : figures.names) {
      const std::size_t row = rows.at(name);
      if (std::isnan(differences.number("baseline", row)) && std::isnan(differences.number("value", row))) continue;
      table.add_row();
      table.set("", name);
      table.set("baseline", describe_number(differences.number("baseline", row)));
      table.set("variant", describe_number(differences.number("value", row)));
      table.set("difference", describe_difference(differences, row));
      table.set("verdict", verdicts[row]);
      if (!contains({"higher", "lower"}, verdicts[row]) || name == "out_of_order_pct") continue;
      const double size = std::abs(differences.number("baseline", row)) + std::abs(differences.number("value", row));
      const double share = std::abs(differences.number("difference", row)) / size;
      ranked.emplace((figures.title.empty() ? 2 : 0) + (share <= 1 ? share : 1),
                     text("{} {}", name, describe_difference(differences, row)));
    }
  }
  std::vector<std::string> changes;
  for (const auto& [rank, change] : ranked) {
    if (changes.size() < 3) changes.push_back(change);
  }
  const bool is_same = std::ranges::all_of(rows, [&](const auto& each) {
    const bool is_absent =
        std::isnan(differences.number("baseline", each.second)) && std::isnan(differences.number("value", each.second));
    return is_absent || verdicts[each.second] == "same";
  });
  const std::size_t first = rows.begin()->second;
  const bool is_comparable =
      std::ranges::any_of(rows, [&](auto& each) { return verdicts[each.second] != "not comparable"; });
  const std::string outcome = !is_comparable    ? "no runs to compare"
                              : is_same         ? "no difference at all"
                              : changes.empty() ? "no clear change in the figures below"
                                                : joined(changes);
  return {text("{}{}: {}.", differences.find("variant")->texts[first],
               names_consumer ? text(" at {}", differences.find("consumer")->texts[first]) : "", outcome),
          is_same ? Table() : std::move(table)};
}

std::vector<Block> display_comparison(const SweepResult& result, const std::vector<Group>& groups,
                                      const DisplayOptions& options) {
  const Table differences = paired_differences(result);
  if (differences.num_rows() == 0) return display_points(result, groups, options);
  const FigureChoice choice = choose_figures(result, options.columns, true);
  const bool names_consumer = key_columns(result, groups).find("consumer") != nullptr;
  const std::size_t num_figures = figures_of(result).size();
  std::vector<Block> blocks;
  for (std::size_t first = 0; first < differences.num_rows() && blocks.size() < options.max_rows;
       first += num_figures) {
    std::map<std::string_view, std::size_t> rows;
    for (std::size_t row = first; row < first + num_figures; ++row) rows[differences.find("metric")->texts[row]] = row;
    blocks.push_back(display_variant(differences, rows, choice, names_consumer));
  }
  add_zeros(blocks, choice);
  return blocks;
}

}  // namespace

std::string describe_estimate(double mean, double margin) {
  if (!(margin > 1e-12 * std::abs(mean)) || std::isinf(margin)) return describe_number(mean);
  // Digits beyond the margin's second say nothing.
  int decimals = 0;
  double scaled = margin;
  for (; decimals < 7 && scaled < 9.95; ++decimals) scaled *= 10;
  if (decimals == 7) return text("{:.4g} ±{:.2g}", mean, margin);
  const std::string digits = text("{:.{}f}", mean, decimals);
  const bool is_zero = digits.find_first_not_of("-0.") == std::string::npos;
  return text("{} ±{:.{}f}", digits.substr(is_zero && mean < 0 ? 1 : 0), margin, decimals);
}

std::vector<Block> display(const StudyResult& result, const DisplayOptions& options) {
  const SweepResult& sweep = result.sweep;
  if (result.study.command() == "solve") return {{result.answer}};
  const std::vector<Group> groups = group_rows(sweep);
  const bool is_one_point = sweep.varied.empty() && groups.size() <= most_side_by_side;
  std::vector<Block> blocks = result.study.command() == "compare" ? display_comparison(sweep, groups, options)
                              : is_one_point                      ? display_point(sweep, groups, options)
                                                                  : display_points(sweep, groups, options);
  const auto [fewest, most] = std::minmax_element(groups.begin(), groups.end(),
                                                  [](const Group& a, const Group& b) { return a.size() < b.size(); });
  if (most->size() > 1) {
    blocks.push_back({text("Means of {}{} runs; ± is the 95% interval.",
                           fewest->size() < most->size() ? text("{} to ", fewest->size()) : "", most->size())});
  }
  return blocks;
}

std::string describe(const StudyResult& result, const DisplayOptions& options) {
  std::string page;
  bool was_table = false;
  for (const Block& block : display(result, options)) {
    const bool is_table = !block.table.columns().empty();
    if (was_table || (is_table && !page.empty())) page += '\n';
    if (!block.words.empty()) page += block.words + (is_table ? "\n\n" : "\n");
    if (is_table) page += to_text(block.table);
    was_table = is_table;
  }
  return page;
}

}  // namespace latecomer
