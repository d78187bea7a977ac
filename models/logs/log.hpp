#pragma once

#include <cstdint>
#include <limits>
#include <memory>
#include <string>
#include <vector>

#include "models/simulate.hpp"
#include "sim/base/containers.hpp"
#include "sim/base/time.hpp"

namespace latecomer {

/// An empty cell of a time column.
inline constexpr Time not_logged = std::numeric_limits<Time>::min();

/// Real deliveries in the order received, duplicates included, as columns. One that the log lacks is empty.
struct Log {
  /// The message's place in sending order, from 0 up. Equal places do not reorder each other.
  std::vector<std::int64_t> place;
  /// The same for all copies of a message; numbered from 0 in the order of first copies.
  std::vector<Id> message;
  std::vector<bool> is_first;
  /// On the log's own clocks. Only `finished` may hold `not_logged`.
  std::vector<Time> sent, published, received, finished;
  std::vector<Id> key, source;      ///< Numbered densely from 0.
  std::vector<std::uint32_t> size;  ///< In bytes.

  /// Whether places are sequence numbers, so that a hole is a message that did not come. Else they are ranks.
  bool is_numbered = false;
  /// Whether ids or sequence numbers tell copies apart. Else every row counts as a message.
  bool shows_duplicates = false;
  /// Numbers that never came, between those that did; -1 if the log has no numbers.
  std::int64_t num_missing = -1;
  Id num_messages = 0;
  Id num_keys = 1;
  Id num_sources = 1;

  std::size_t num_deliveries() const { return place.size(); }
  /// The publisher's times, or else the broker's; empty if there are neither.
  const std::vector<Time>& send_times() const { return sent.empty() ? published : sent; }
};

/// The given rows (rising) as a log of their own. Keys and sources keep their numbers.
Log select_rows(const Log& log, const std::vector<Id>& rows);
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
  /// "waits", "lateness" and "latencies", as a run's details of those names, where the data give them.
  std::map<std::string, Table> details;
  std::vector<Caveat> caveats;
  std::shared_ptr<const Log> log;  ///< Null unless there is a row for each delivery.
};

struct MeasureOptions {
  std::vector<std::string> metrics{};  ///< "rfc4737" and "rfc5236", as in a scenario.
  std::int64_t displacement_threshold = 1000;
  std::int64_t buffer_threshold = 1000;
};

/// The figures of a log or of any part of one, from the accumulators that a simulation feeds.
Observation measure(std::shared_ptr<const Log> log, const std::string& name, const MeasureOptions& options = {});

/// What was read from some files.
struct Analysis {
  std::vector<Observation> observations;
  Node columns = Node::table();    ///< For each of `sequence`, `sent` and so on that was used, the log's column.
  std::vector<std::string> files;  ///< With patterns expanded.
  std::vector<Caveat> caveats;     ///< Those of the reading, then those of the observations.
};

}  // namespace latecomer
