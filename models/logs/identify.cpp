#include <algorithm>
#include <numeric>

#include "models/logs/numbering.hpp"
#include "models/logs/rows.hpp"
#include "sim/base/error.hpp"

namespace latecomer {
namespace {

class Identification {
 public:
  Identification(Rows& rows, const std::string& name, const AssemblyOptions& options, std::vector<Caveat>& caveats)
      : rows_(rows), log_(rows.log), name_(name), options_(options), caveats_(caveats) {}

  std::pair<std::vector<Id>, bool> finish() && {
    find_copies();
    return {std::move(first_rows_), numbers_identify_};
  }

 private:
  void caveat(std::string topic, std::string words) { caveats_.push_back({std::move(topic), std::move(words)}); }

  template <class Identity>
  void number_messages(Identity identity) {
    Numbering numbering(rows_.count);
    log_.message.resize(rows_.count);
    log_.is_first.resize(rows_.count);
    first_rows_.clear();
    first_rows_.reserve(rows_.count);
    for (Id row = 0; row < rows_.count; ++row) {
      if (row + 16 < rows_.count) numbering.expect(identity(row + 16));
      log_.message[row] = numbering.number(identity(row));
      log_.is_first[row] = numbering.size() > first_rows_.size();
      if (log_.is_first[row]) first_rows_.push_back(row);
    }
    log_.num_messages = numbering.size();
  }

  /// How many rows differ in this column from the first copy of their message.
  template <class Cell>
  Id count_conflicts(const std::vector<Cell>& column) const {
    Id count = 0;
    for (Id row = 0; row < column.size(); ++row)
      count += !log_.is_first[row] && column[row] != column[first_rows_[log_.message[row]]];
    return count;
  }

  std::uint64_t scoped_number(Id row) const {
    return Numbering::combine(scope_of(log_, row), static_cast<std::uint64_t>(rows_.number[row]));
  }

  /// Numbers the messages as if counted within `scope`. Returns how many rows then differ in source or key from an
  /// earlier one with their number.
  Id count_within(std::string_view scope) {
    log_.counts_per_source = scope == "source" || scope == "both";
    log_.counts_per_key = scope == "key" || scope == "both";
    number_messages([&](Id row) { return scoped_number(row); });
    return std::max(count_conflicts(log_.source), count_conflicts(log_.key));
  }

  /// How many counters the present scope supposes, and how many of their numbers it must take as missing.
  double count_suppositions() const {
    Numbering scopes;
    DenseMap<std::pair<std::int64_t, std::int64_t>> ranges({never, -never - 1});
    for (const Id row : first_rows_) {
      auto& [lowest, highest] = ranges[scopes.number(scope_of(log_, row))];
      lowest = std::min(lowest, rows_.number[row]);
      highest = std::max(highest, rows_.number[row]);
    }
    Wide count = Wide{scopes.size()} - log_.num_messages;
    for (const auto& [lowest, highest] : ranges.values()) count += Wide{highest} - lowest + 1;
    return static_cast<double>(count);
  }

  /// One number on messages of two sources or keys suggests that each counts for itself. The scope that leaves the
  /// least unexplained is taken, so that one odd row does not change how all are read.
  void find_scope() {
    const std::string& given = options_.numbered_per;
    if ((given == "source" && log_.source.empty()) || (given == "key" && log_.key.empty()))
      refuse("{0}: --numbered-per {1} needs --{1}", name_, given);
    const Id overall_conflicts = count_within(given.empty() ? "log" : given);
    if (!given.empty() || overall_conflicts == 0) return;
    const auto cost = [&](Id conflicts) {
      return conflicts > rows_.count / 4 ? unlimited : conflicts + count_suppositions();
    };
    std::pair<double, std::string_view> best{cost(overall_conflicts), "log"};
    std::string_view tried;
    for (const std::string_view scope : {"source", "key", "both"}) {
      if ((scope != "key" && log_.source.empty()) || (scope != "source" && log_.key.empty())) continue;
      const Id conflicts = count_within(tried = scope);
      if (const double each = cost(conflicts); each < best.first) best = {each, scope};
      if (conflicts == 0 && best.second == scope) break;
    }
    if (best.second != tried) count_within(best.second);
  }

  /// Copies that were each given a new number, as a relay does, can be told only by their ids.
  bool copies_are_renumbered() {
    if (!options_.trusts_ids || rows_.id.empty() || rows_.number.empty()) return false;
    number_messages([&](Id row) { return rows_.id[row]; });
    const Id count = count_conflicts(rows_.number);
    if (count > 0)
      caveat("renumbered",
             text("{} rows repeat an id under another sequence number, and count as duplicates; gaps are not counted",
                  count));
    return count > 0;
  }

  void find_copies() {
    log_.shows_duplicates = !rows_.number.empty() || !rows_.id.empty();
    if (copies_are_renumbered()) {
      release(rows_.id);
      if (!log_.send_times().empty()) release(rows_.number);
      return;
    }
    if (!rows_.number.empty()) {
      find_scope();
      // A retried publish has a new id, but not a new send time; and it is rare.
      const Id num_resent = count_conflicts(log_.sent);
      numbers_identify_ =
          log_.sent.empty() ? count_conflicts(rows_.id) <= rows_.count / 3 : num_resent <= rows_.count / 4;
      if (numbers_identify_ && num_resent > 0) {
        caveat("resent", text("{} rows repeat a sequence number with another send time, and count as duplicates. If a "
                              "publisher began counting again, pass --sequence none",
                              num_resent));
      }
    }
    if (!rows_.number.empty() && !numbers_identify_) {
      caveat("repeats", text("different messages share sequence numbers, as when a publisher restarts or several each "
                             "count for themselves (name them with --source). Order is taken from {}, and gaps are "
                             "not counted",
                             log_.send_times().empty() ? "the numbers all the same" : "the send times"));
      log_.counts_per_source = log_.counts_per_key = false;
    }
    if (numbers_identify_) {
      // The messages are numbered already.
    } else if (!rows_.id.empty()) {
      number_messages([&](Id row) { return rows_.id[row]; });
      const Id num_conflicts = count_conflicts(log_.sent);
      if (num_conflicts > 0) {
        caveat("ids", text("{} rows repeat an id with another send time, and count as duplicates. If the column does "
                           "not identify messages, pass --id none",
                           num_conflicts));
      }
    } else if (!rows_.number.empty()) {
      number_messages([&](Id row) { return Numbering::combine(scoped_number(row), std::uint64_t(log_.sent[row])); });
    } else {
      first_rows_.resize(log_.num_messages = rows_.count);
      std::iota(first_rows_.begin(), first_rows_.end(), 0);
      log_.message = first_rows_;
      log_.is_first.assign(rows_.count, true);
    }
    release(rows_.id);
    if (!numbers_identify_ && !log_.send_times().empty()) release(rows_.number);
  }

  Rows& rows_;
  Log& log_;
  const std::string& name_;
  const AssemblyOptions& options_;
  std::vector<Caveat>& caveats_;
  std::vector<Id> first_rows_;  ///< By message.
  bool numbers_identify_ = false;
};

}  // namespace

std::pair<std::vector<Id>, bool> identify(Rows& rows, const std::string& name, const AssemblyOptions& options,
                                          std::vector<Caveat>& caveats) {
  return Identification(rows, name, options, caveats).finish();
}

}  // namespace latecomer
