#include <algorithm>

#include "models/logs/numbering.hpp"
#include "models/logs/rows.hpp"
#include "sim/base/text.hpp"

namespace latecomer {
namespace {

constexpr std::size_t max_listed = 100'000;

/// The numbers of one counter: the log's, or those of a source or key.
struct Series {
  Id row = 0;  ///< Any of its rows.
  Id count = 0;
  Id end = 0;  ///< Of its numbers, among those of all series.
  std::int64_t lowest = never, highest = -1;
  std::int64_t lowest_inside = never, highest_inside = -1;
  std::int64_t max_lateness = 0;

  bool has_holes() const { return highest - lowest >= count; }
};

std::int64_t overlap(std::int64_t first, std::int64_t last, std::int64_t from, std::int64_t to) {
  const std::int64_t low = std::max(first, from);
  const std::int64_t high = std::min(last, to);
  return high < low ? 0 : high - low + 1;
}

}  // namespace

Table find_gaps(Log& log, Wide first_number, const std::vector<bool>& is_inside, const AssemblyOptions& options,
                std::vector<Caveat>& caveats) {
  const std::vector<std::int64_t>& counter = log.counter.empty() ? log.place : log.counter;
  Numbering scopes;
  DenseMap<Series> all;
  for (Id row = 0; row < counter.size(); ++row) {
    if (!log.is_first[row]) continue;
    Series& series = all[scopes.number(scope_of(log, row))];
    const std::int64_t number = counter[row];
    series.row = row;
    ++series.count;
    series.lowest = std::min(series.lowest, number);
    series.highest = std::max(series.highest, number);
    if (log.received.empty() || log.received[row] != never)
      series.max_lateness = std::max(series.max_lateness, series.highest - number);
    if (!is_inside[log.message[row]]) continue;
    series.lowest_inside = std::min(series.lowest_inside, number);
    series.highest_inside = std::max(series.highest_inside, number);
  }
  Id total = 0;
  for (Id scope = 0; scope < scopes.size(); ++scope) {
    Series& series = all[scope];
    if (options.first && series.lowest_inside == series.lowest) series.lowest_inside = 0;
    if (options.first) series.lowest = 0;
    series.end = total;
    if (series.has_holes()) total += series.count;
  }
  std::vector<std::int64_t> numbers(total);
  for (Id row = 0; total > 0 && row < counter.size(); ++row) {
    Series& series = all[scopes.number(scope_of(log, row))];
    if (log.is_first[row] && series.has_holes()) numbers[series.end++] = counter[row];
  }

  Table gaps;
  Wide num_holes = 0;
  Wide num_pending = 0;
  for (const Series& series : all.values()) {
    if (!series.has_holes()) continue;
    const auto end = numbers.begin() + series.end;
    std::stable_sort(end - series.count, end);
    // A log that starts in mid-count is a cut from a stream. A number as near to an edge as others came late may
    // have been received on the far side of it.
    const std::int64_t margin = !options.first && first_number + series.lowest > 1 ? series.max_lateness : 0;
    std::int64_t expected = series.lowest;
    for (auto number = end - series.count; number != end; ++number) {
      const std::int64_t first = std::exchange(expected, *number + 1);
      const std::int64_t last = *number - 1;
      const std::int64_t count = overlap(first, last, series.lowest_inside, series.highest_inside);
      if (count == 0) continue;
      const std::int64_t pending =
          margin == 0 ? 0 : count - overlap(first, last, series.lowest + margin + 1, series.highest - margin - 1);
      num_holes += count;
      num_pending += pending;
      if (gaps.num_rows() == max_listed) continue;
      gaps.add_row();
      if (log.counts_per_source) gaps.set("source", (*options.source_names)[log.source[series.row]]);
      if (log.counts_per_key && log.key[series.row] < options.key_names->size())
        gaps.set("key", (*options.key_names)[log.key[series.row]]);
      gaps.set("first", to_text(first_number + first));
      gaps.set("last", to_text(first_number + last));
      gaps.set("lost", static_cast<double>(count - pending));
      gaps.set("pending", static_cast<double>(pending));
    }
  }
  if (gaps.num_rows() == max_listed)
    caveats.push_back({"gaps", "only the first 100,000 gaps are listed; all are counted"});
  if ((options.is_trace && num_holes > 0) || num_holes > never - log.num_messages) return gaps;
  log.num_lost = static_cast<std::int64_t>(num_holes - num_pending);
  log.num_pending = static_cast<std::int64_t>(num_pending);
  if (num_pending > 0) {
    caveats.push_back({"edges", text("{} missing numbers are so near the log's start or end that they may have come "
                                     "outside it; they count as pending, not lost",
                                     log.num_pending)});
  }
  return gaps;
}

}  // namespace latecomer
