#pragma once

#include <cstdint>
#include <limits>
#include <memory>
#include <string>
#include <vector>

#include "models/message.hpp"
#include "models/simulate.hpp"
#include "sim/base/containers.hpp"
#include "sim/base/time.hpp"
#include "sim/metrics/rfc.hpp"

namespace latecomer {

/// An empty cell of a time column.
inline constexpr Time not_logged = std::numeric_limits<Time>::min();

/// How a handler's run ended. One still running when the trace ended counts as crashed.
enum class Ending : std::uint8_t { done, failed, crashed };

/// Real deliveries in the order received, duplicates included, as columns. One that the log lacks is empty.
struct Log {
  /// The message's place in sending order, from 0 up. Messages sent at the same time take theirs as they came.
  std::vector<std::int64_t> place;
  /// The same for all copies of a message; numbered from 0 in the order of first copies.
  std::vector<Id> message;
  std::vector<bool> is_first;
  /// On the log's own clocks. Only `finished` may hold `not_logged`.
  std::vector<Time> sent, published, received, finished;
  std::vector<Id> key, source;      ///< Numbered densely from 0.
  std::vector<std::uint32_t> size;  ///< In bytes.

  /// Where each source or key counts for itself, its sequence numbers from 0 up; order within it follows these.
  std::vector<std::int64_t> counter;
  /// Send times of which some are `not_logged`. They serve for latency and waits alone, and `send_times` is empty.
  std::vector<Time> patchy_sent;
  std::vector<Cause> cause;    ///< Only a trace has them.
  std::vector<Ending> ending;  ///< Likewise.

  /// Whether places are sequence numbers, so that a hole is a message that did not come. Else they are ranks.
  bool is_numbered = false;
  /// Whether ids or sequence numbers tell copies apart. Else every row counts as a message.
  bool shows_duplicates = false;
  bool counts_per_source = false;
  bool counts_per_key = false;
  /// Messages known never to have come; -1 if the log cannot tell.
  std::int64_t num_lost = -1;
  /// Holes so near an edge of the log that the message may have come outside it.
  std::int64_t num_pending = 0;
  Id num_messages = 0;
  Id num_keys = 1;
  Id num_sources = 1;

  std::size_t num_deliveries() const { return place.size(); }
  /// The publisher's times, or else the broker's; empty if there are neither.
  const std::vector<Time>& send_times() const { return sent.empty() ? published : sent; }
  /// Whether places can be compared between sources and keys.
  bool has_overall_order() const { return counter.empty() || !send_times().empty(); }
};

/// The given rows (rising) as a log of their own. Keys and sources keep their numbers.
Log select_rows(const Log& log, const std::vector<Id>& rows);
/// The same in place, without the memory of a second log.
void keep_rows(Log& log, const std::vector<Id>& rows);
/// All copies of the messages sent from `from` up to but not including `until`. The log must have send times.
Log sent_between(const Log& log, Time from, Time until);

/// One measured run: a log, a run of a state dump, or a row of a table of counts.
struct Observation {
  std::string name;
  /// What is known of how it was made: `nominal_rate` (per second), `duration_s`, `sender` (text), and any others.
  Node conditions = Node::table();
  /// Named as `run` names them. Those that the data cannot give are absent or NaN.
  Row figures;
  /// One of `.`, `O` and `I` for each delivery; empty if it was not recorded.
  std::string history;
  /// "waits", "lateness", "latencies" and "densities", as a run's details, and "gaps", where the data give them.
  std::map<std::string, Table> details;
  std::vector<Caveat> caveats;
  std::shared_ptr<const Log> log;  ///< Null unless there is a row for each delivery.
};

/// The figures of a log or of any part of one, from the accumulators that a simulation feeds.
Observation measure(std::shared_ptr<const Log> log, const std::string& name, const RfcOptions& rfc = {});

/// What was read from some files.
struct Analysis {
  std::vector<Observation> observations;
  Node columns = Node::table();    ///< For each of `sequence`, `sent` and so on that was used, the log's column.
  std::vector<std::string> files;  ///< With patterns expanded.
  std::vector<Caveat> caveats;     ///< Those of the reading, then those of the observations.

  /// Adds to `caveats` the first on each topic among the observations.
  void gather_caveats();
  /// A row for each observation: `log` (its name), its conditions and its figures.
  Table runs() const;
  /// One of the details of all observations, named under `log`.
  Table detail(const std::string& name) const;
  /// For people.
  std::string describe() const;
};

/// The scenario with its publisher sending what the log's did: the same times, keys and sources.
Scenario replaying(const Scenario& scenario, const Analysis& analysis);

/// The cells of `column` at `rows`; empty if it is.
template <class Cell>
std::vector<Cell> cells_at(const std::vector<Cell>& column, const std::vector<Id>& rows) {
  std::vector<Cell> cells;
  if (column.empty()) return cells;
  cells.reserve(rows.size());
  for (const Id row : rows) cells.push_back(column[row]);
  return cells;
}

}  // namespace latecomer
