#include <algorithm>

#include "models/logs/log.hpp"
#include "models/logs/numbering.hpp"
#include "sim/base/error.hpp"

namespace latecomer {
namespace {

constexpr Id max_replayed = 1'000'000;

/// The column's values at `rows`, numbered afresh from 0.
Node renumbered(const std::vector<Id>& column, const std::vector<Id>& rows, Numbering& numbering) {
  Node list = Node::list();
  for (const Id value : cells_at(column, rows)) list.items.emplace_back(std::int64_t{numbering.number(value)});
  return list;
}

}  // namespace

Scenario replaying(const Scenario& scenario, const Analysis& analysis) {
  if (analysis.observations.size() != 1 || !analysis.observations[0].log)
    refuse("a replay needs one log with a row for each delivery; --by none reads several runs as one");
  const Log& log = *analysis.observations[0].log;
  const std::vector<Time>& sent = log.send_times();
  if (sent.empty()) refuse("a replay needs send times; name them with --sent or --published");
  if (log.num_messages > max_replayed)
    refuse("a replay has at most a million messages, and this log {}; narrow it with --since and --until",
           log.num_messages);
  if (scenario.sections(Kind::publisher).size() != 1) refuse("a replay needs a scenario with one publisher section");
  std::vector<Id> rows;
  for (Id row = 0; row < sent.size(); ++row) {
    if (log.is_first[row]) rows.push_back(row);
  }
  std::sort(rows.begin(), rows.end(), [&](Id left, Id right) {
    return std::pair(sent[left], log.place[left]) < std::pair(sent[right], log.place[right]);
  });

  Node times = Node::list();
  for (const Id row : rows) times.items.emplace_back(to_seconds(sent[row] - sent[rows[0]]));
  Node replay = Node::table();

  Numbering keys;
  Numbering sources;
  if (!log.key.empty()) replay.set("keys", renumbered(log.key, rows, keys));
  if (!log.source.empty()) replay.set("sources", renumbered(log.source, rows, sources));
  replay.set("times", std::move(times));

  const Section& publisher = scenario.sections(Kind::publisher)[0];
  Overrides overrides{{publisher.path("arrivals"), "replay"}, {"messages", std::int64_t{log.num_messages}}};
  overrides.push_back({publisher.path("replay"), std::move(replay)});
  if (keys.size() > 0) overrides.push_back({publisher.path("keys"), std::int64_t{keys.size()}});
  return scenario.with(overrides);
}

}  // namespace latecomer
