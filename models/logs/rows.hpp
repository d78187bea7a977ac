#pragma once

#include <string>
#include <vector>

#include "models/logs/log.hpp"
#include "models/logs/spelling.hpp"

namespace latecomer {

/// One run's rows as the files have them, before it is known which are copies and what order they were sent in.
struct Rows {
  /// Only its times, keys, sources, sizes, causes and endings are filled in. A message that never came is received
  /// `never`.
  Log log;
  std::vector<std::int64_t> number;  ///< The sequence number less `number_base`.
  std::vector<std::uint64_t> id;     ///< A hash.
  Wide number_base = 0;
  Id count = 0;

  template <class Change>
  void for_each_column(Change change) {
    for (auto* column : {&number, &log.sent, &log.patchy_sent, &log.published, &log.received, &log.finished})
      change(*column);
    for (auto* column : {&log.key, &log.source, &log.size}) change(*column);
    change(id);
    change(log.cause);
    change(log.ending);
  }
  /// Keeps these rows, in this order.
  void keep(const std::vector<Id>& rows) {
    for_each_column([&](auto& column) { column = cells_at(column, rows); });
    count = static_cast<Id>(rows.size());
  }
};

struct AssemblyOptions {
  /// A trace's holes may be messages that were filtered or dead-lettered.
  bool is_trace = false;
  std::optional<Wide> first{};  ///< The number of the first message sent, if that is known.
  /// Whether the ids are known to be those of messages, and not, say, of the things that they are about.
  bool trusts_ids = false;
  /// Only the column's place in the log suggested that it holds receive times; its name did not say.
  std::string guessed_received;
  bool is_newest_first = false;  ///< For a log with no receive times.
  std::string numbered_per;      ///< "log", "source" or "key"; empty to go by the numbers.
  Time since = -never;
  Time until = never;
  const std::vector<std::string>* source_names = nullptr;
  const std::vector<std::string>* key_names = nullptr;
};

/// Puts the rows in the order received, finds the copies, the sending order and the gaps, and cuts the window.
/// The result has its log, its "gaps" and its caveats, and no figures yet.
Observation assemble(Rows rows, const std::string& name, const AssemblyOptions& options);

/// Finds which rows are copies of one message. Returns each message's first row, and whether sequence numbers are what
/// tells messages apart.
std::pair<std::vector<Id>, bool> identify(Rows& rows, const std::string& name, const AssemblyOptions& options,
                                          std::vector<Caveat>& caveats);

/// Counts into `log` the sequence numbers that never came, and lists them. `is_inside` is by message.
Table find_gaps(Log& log, Wide first_number, const std::vector<bool>& is_inside, const AssemblyOptions& options,
                std::vector<Caveat>& caveats);

/// Empties a column and gives back its memory.
template <class Cell>
void release(std::vector<Cell>& column) {
  column = std::vector<Cell>();
}

/// Which source, key or pair of them a row's number is counted within.
inline std::uint64_t scope_of(const Log& log, std::size_t row) {
  return (log.counts_per_source ? std::uint64_t{log.source[row]} << 32 : 0) | (log.counts_per_key ? log.key[row] : 0);
}

}  // namespace latecomer
