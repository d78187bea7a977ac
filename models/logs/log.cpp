#include "models/logs/log.hpp"

#include <algorithm>

namespace latecomer {
namespace {

/// `part` may be `log` itself.
void copy_rows(const Log& log, const std::vector<Id>& rows, Log& part) {
  for (const auto column :
       {&Log::place, &Log::counter, &Log::sent, &Log::patchy_sent, &Log::published, &Log::received, &Log::finished})
    part.*column = cells_at(log.*column, rows);
  for (const auto column : {&Log::message, &Log::key, &Log::source, &Log::size})
    part.*column = cells_at(log.*column, rows);
  part.cause = cells_at(log.cause, rows);
  part.ending = cells_at(log.ending, rows);
  for (const auto flag : {&Log::is_numbered, &Log::shows_duplicates, &Log::counts_per_source, &Log::counts_per_key})
    part.*flag = log.*flag;
  part.num_keys = log.num_keys;
  part.num_sources = log.num_sources;
  part.num_messages = 0;
  part.is_first.clear();
  if (rows.empty()) return;

  const std::int64_t first_place = *std::min_element(part.place.begin(), part.place.end());
  for (std::int64_t& place : part.place) place -= first_place;
  const auto [lowest, highest] = std::minmax_element(part.message.begin(), part.message.end());
  const Id offset = *lowest;
  std::vector<Id> renumbered(*highest - offset + 1, no_id);
  for (Id& message : part.message) {
    Id& number = renumbered[message - offset];
    part.is_first.push_back(number == no_id);
    if (number == no_id) number = part.num_messages++;
    message = number;
  }
}

}  // namespace

Log select_rows(const Log& log, const std::vector<Id>& rows) {
  Log part;
  copy_rows(log, rows, part);
  return part;
}

void keep_rows(Log& log, const std::vector<Id>& rows) { copy_rows(log, rows, log); }

Log sent_between(const Log& log, Time from, Time until) {
  const std::vector<Time>& sent = log.send_times();
  std::vector<bool> is_inside;
  std::vector<Id> rows;
  for (Id row = 0; row < sent.size(); ++row) {
    if (log.is_first[row]) is_inside.push_back(sent[row] >= from && sent[row] < until);
    if (is_inside[log.message[row]]) rows.push_back(row);
  }
  return select_rows(log, rows);
}

}  // namespace latecomer
