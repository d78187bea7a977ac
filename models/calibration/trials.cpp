#include "models/calibration/trials.hpp"

#include <algorithm>
#include <bit>

#include "models/calibration/unknowns.hpp"
#include "models/study/outcome.hpp"
#include "sim/base/error.hpp"
#include "sim/random/stream.hpp"

namespace latecomer {

Node to_node(const std::vector<Numbers>& rows) {
  Node node = Node::list();
  for (const Numbers& row : rows) {
    node.items.push_back(Node::list());
    node.items.back().items.assign(row.begin(), row.end());
  }
  return node;
}

std::vector<Numbers> to_rows(const Node& node) {
  std::vector<Numbers> rows;
  for (const Node& row : node.items) {
    rows.emplace_back();
    for (const Node& cell : row.items) rows.back().push_back(cell.is_number() ? cell.real : undefined);
  }
  return rows;
}

Node CalibrationTrials::to_node() const {
  Node listed = Node::list();
  for (const Setup& setup : setups) {
    const View& view = setup.view;
    Node changes = Node::list();
    for (const Override& each : setup.settings)
      changes.items.push_back(Node::table().set("path", each.path).set("value", each.value));
    listed.items.push_back(Node::table()
                               .set("settings", changes)
                               .set("has_log", view.has_log)
                               .set("broker_clock", view.broker_clock)
                               .set("orders_by_time", view.orders_by_time)
                               .set("has_history", view.has_history)
                               .set("tick", view.tick)
                               .set("skip", view.skip));
  }
  return Node::table()
      .set("results_version", results_version())
      .set("scenario", scenario.to_toml())
      .set("paths", Node::list(paths))
      .set("setups", listed)
      .set("sets", latecomer::to_node(sets))
      .set("first_draw", static_cast<std::int64_t>(first_draw));
}

CalibrationTrials CalibrationTrials::from_node(const Node& node) {
  require_results_version(node["results_version"].text);
  CalibrationTrials trials{Scenario::parse(node["scenario"].text, "scenario"),
                           {},
                           {},
                           to_rows(node["sets"]),
                           static_cast<std::uint64_t>(node["first_draw"].integer)};
  for (const Node& path : node["paths"].items) trials.paths.push_back(path.text);
  for (const Node& setup : node["setups"].items) {
    const auto flag = [&](const char* name) { return setup[name].integer != 0; };
    trials.setups.push_back({{},
                             {flag("has_log"), flag("broker_clock"), flag("orders_by_time"), flag("has_history"),
                              setup["tick"].integer, setup["skip"].integer}});
    for (const Node& change : setup["settings"].items)
      trials.setups.back().settings.push_back({change["path"].text, change["value"]});
  }
  return trials;
}

std::vector<Numbers> run_trials(const CalibrationTrials& trials, const Execution& execution) {
  const Node all = sample_table(trials.scenario, trials.paths, trials.sets, trials.first_draw);
  std::vector<Numbers> results(trials.sets.size(), Numbers(trials.setups.size() * num_statistics, undefined));
  parallel_for(results.size(), execution, [&](std::size_t index, const std::atomic<bool>& cancelled) {
    // A sample of one set, so that a trial draws its settings exactly as the fitted scenario will.
    Node one = Node::list();
    one.items.push_back(all["sample"].items[index]);
    const Scenario member = trials.scenario.with_fit(Node::table().set("settings", all["settings"]).set("sample", one));
    // Far from the replications that users run, so that a fit is never scored on its own noise.
    const Stream draws = Stream(trials.first_draw + index).branch("trial");
    auto cell = results[index].begin();
    try {
      for (std::size_t place = 0; place < trials.setups.size(); ++place) {
        const Setup& setup = trials.setups[place];
        const Measured measured = measure_simulated(member.with(setup.settings),
                                                    {member.seed(), draws.at(place), {}, &cancelled}, setup.view);
        cell = std::copy(measured.begin(), measured.end(), cell);
      }
    } catch (const InputError&) {
      // Bounds are set one at a time, so some combinations are impossible, such as a p99 below the median.
      std::fill(results[index].begin(), results[index].end(), undefined);
    }
  });
  return results;
}

std::vector<Numbers> simulate_sets(const Scenario& scenario, const std::vector<std::string>& paths,
                                   const std::vector<Numbers>& sets, const std::vector<std::string>& columns,
                                   const Execution& execution) {
  std::vector<Numbers> results(sets.size());
  parallel_for(sets.size(), execution, [&](std::size_t index, const std::atomic<bool>& cancelled) {
    if (sets[index].size() != paths.size())
      refuse("expected {} values, for {}; not {}", paths.size(), joined(paths), sets[index].size());
    Stream draws(0);
    for (const double value : sets[index]) draws = draws.branch(std::bit_cast<std::uint64_t>(value));
    const RunResult result =
        simulate(with_fitted(scenario, paths, sets[index]), {scenario.seed(), draws(), {}, &cancelled});
    const Row& figures = result.rows[0].figures;
    std::vector<std::string> known;
    for (const Row::Cell& cell : figures.cells()) known.emplace_back(cell.name);
    for (const std::string& column : columns) {
      if (!contains(known, column))
        refuse("a result has no column {}; did you mean {}?", column, nearest(column, known));
      results[index].push_back(figures[column]);
    }
  });
  return results;
}

}  // namespace latecomer
