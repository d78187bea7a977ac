#include <algorithm>

#include "models/study/sweep.hpp"

namespace latecomer {
namespace {

constexpr std::size_t most_places_named = 4;
const Lines unnamed{{""}};

/// Where one caveat holds.
struct Extent {
  Caveat caveat;
  std::vector<std::size_t> points{};
  std::size_t num_runs = 0;
  bool differs = false;  ///< Whether its words differ from point to point.
};

std::string describe_extent(const Extent& extent, const PointLabels& labels, std::size_t num_points,
                            std::size_t num_runs) {
  const std::string share = text("{} of {} runs", extent.num_runs, num_runs);
  if (num_points == 1 || (extent.points.size() == num_points && !extent.differs))
    return extent.num_runs == num_runs ? "" : text(" (In {}.)", share);
  std::vector<std::string> places;
  for (std::size_t index = 0; index < std::min(extent.points.size(), most_places_named); ++index)
    places.push_back(labels.describe(extent.points[index]));
  if (extent.points.size() == num_points) return text(" (At {}, and likewise at every other point.)", places[0]);
  if (extent.points.size() > places.size()) places.push_back(text("{} more", extent.points.size() - places.size()));
  if (extent.differs) places[1].insert(0, "likewise at ");
  return text(" (At {}.)", joined(places, "; "));
}

bool names_a_cause(std::string_view topic) { return topic.starts_with("duplicates "); }

/// Runs may disagree on the main cause of duplicates. This is the topic that most of them give.
std::string_view commonest_cause(const std::vector<RunOutcome>& runs) {
  std::map<std::string_view, int> votes{{"", 0}};
  for (const RunOutcome& run : runs) {
    if (!run.has_ended()) continue;
    for (const std::vector<std::string>& note : *run.notes) {
      if (names_a_cause(note[0])) ++votes[note[0]];
    }
  }
  return std::max_element(votes.begin(), votes.end(), [](auto& a, auto& b) { return a.second < b.second; })->first;
}

/// A failed run has no consumers of its own, so it takes those of a run like it.
const Lines* first_layout(const std::vector<RunOutcome>& runs) {
  const auto found =
      std::ranges::find_if(runs, [](const RunOutcome& run) { return run.has_ended() && !run.has_failed(); });
  return found == runs.end() ? nullptr : found->layout;
}

/// Calls `visit(point, replication, run, layout)` for each run that has ended.
template <class Visit>
void for_each_run(const Runner& runner, Visit visit) {
  const Lines* usual = nullptr;
  for (std::size_t point = 0; point < runner.num_points() && usual == nullptr; ++point)
    usual = first_layout(runner.runs(point));
  for (std::size_t point = 0; point < runner.num_points(); ++point) {
    const std::vector<RunOutcome>& runs = runner.runs(point);
    const Lines* local = first_layout(runs);
    const Lines& stand_in = local != nullptr ? *local : usual != nullptr ? *usual : unnamed;
    for (std::size_t replication = 0; replication < runs.size(); ++replication) {
      const RunOutcome& run = runs[replication];
      if (run.has_ended()) visit(point, replication, run, run.has_failed() ? stand_in : *run.layout);
    }
  }
}

}  // namespace

Table pick_rows(const Table& table, const std::vector<std::size_t>& rows) {
  Table picked;
  for (const Column& column : table.columns()) {
    Column part{column.name, column.is_text, {}, {}};
    column.is_text ? part.texts.reserve(rows.size()) : part.numbers.reserve(rows.size());
    for (const std::size_t row : rows)
      column.is_text ? part.texts.push_back(column.texts[row]) : part.numbers.push_back(column.numbers[row]);
    picked.add_column(std::move(part));
  }
  return picked;
}

SweepResult tabulate(const PointLabels& labels, const Runner& runner) {
  std::vector<std::size_t> points;
  std::vector<Column> figures;
  std::map<std::string_view, std::size_t> figure_places;
  std::map<const Lines*, std::vector<std::size_t>> layout_places;
  Column consumers{"consumer", true, {}, {}};
  Column replications{"replication", false, {}, {}};
  Column errors{"error", true, {}, {}};
  for_each_run(runner, [&](std::size_t point, std::size_t replication, const RunOutcome& run, const Lines& layout) {
    const auto [places, is_new] = layout_places.try_emplace(&layout);
    for (const std::vector<std::string>& line : layout) {
      if (run.has_failed()) {
        errors.texts.resize(points.size());
        errors.texts.push_back(run.failure());
      }
      points.push_back(point);
      consumers.texts.push_back(line[0]);
      replications.numbers.push_back(static_cast<double>(replication));
      for (std::size_t field = 1; is_new && field < line.size(); ++field) {
        const auto [place, is_new_figure] = figure_places.try_emplace(line[field], figures.size());
        if (is_new_figure) figures.push_back({line[field], false, {}, {}});
        places->second.push_back(place->second);
      }
    }
  });

  for (Column& column : figures) column.numbers.assign(points.size(), undefined);
  std::size_t row = 0;
  for_each_run(runner, [&](std::size_t, std::size_t, const RunOutcome& run, const Lines& layout) {
    const std::vector<std::size_t>& places = layout_places.at(&layout);
    std::size_t next = 0;
    for (const std::vector<std::string>& line : layout) {
      for (std::size_t field = 1; field < line.size() && !run.has_failed(); ++field, ++next)
        figures[places[next]].numbers[row] = run.figures[next];
      ++row;
    }
  });

  SweepResult result;
  result.runs = pick_rows(labels.columns, points);
  for (const Column& column : labels.columns.columns()) result.varied.push_back(column.name);
  result.point_of_row.assign(points.begin(), points.end());
  result.units = labels.units;
  result.runs.add_column(std::move(consumers));
  result.runs.add_column(std::move(replications));
  for (Column& column : figures) result.runs.add_column(std::move(column));
  if (!errors.texts.empty()) {
    errors.texts.resize(points.size());
    result.runs.add_column(std::move(errors));
  }
  return result;
}

std::vector<Caveat> gather_caveats(const PointLabels& labels, const Runner& runner,
                                   const std::vector<std::size_t>& points) {
  std::vector<Extent> extents;
  std::map<std::string_view, std::size_t> by_topic;
  std::size_t num_runs = 0;
  for (const std::size_t point : points) {
    if (point >= runner.num_points()) continue;
    const std::string_view cause = commonest_cause(runner.runs(point));
    for (const RunOutcome& run : runner.runs(point)) {
      if (!run.has_ended()) continue;
      ++num_runs;
      for (const std::vector<std::string>& note : *run.notes) {
        if (run.layout->size() == 1 && names_a_cause(note[0]) && note[0] != cause) continue;
        const auto [place, is_new] = by_topic.try_emplace(note[0], extents.size());
        if (is_new) extents.push_back({{note[0], note[1]}});
        Extent& extent = extents[place->second];
        ++extent.num_runs;
        if (!extent.points.empty() && extent.points.back() == point) continue;
        extent.points.push_back(point);
        extent.differs |= note[1] != extent.caveat.text;
      }
    }
  }
  // What voids a figure comes before what only qualifies it.
  std::stable_partition(extents.begin(), extents.end(), [](const Extent& extent) {
    return extent.caveat.topic == "failed" || extent.caveat.topic == "cut short";
  });
  std::vector<Caveat> caveats;
  for (const Extent& extent : extents) {
    Caveat& caveat = caveats.emplace_back(extent.caveat);
    if (caveat.topic == "failed") caveat.text = text("Failed, with no figures: {}.", caveat.text);
    caveat.text += describe_extent(extent, labels, points.size(), num_runs);
  }
  return caveats;
}

}  // namespace latecomer
