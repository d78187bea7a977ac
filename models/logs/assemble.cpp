#include <algorithm>
#include <numeric>
#include <tuple>

#include "models/logs/rows.hpp"
#include "sim/base/error.hpp"

namespace latecomer {
namespace {

/// The indexes in the order of their values; equal ones keep their order.
template <class Read>
std::vector<Id> sorted_indexes(Id count, Read read) {
  // Values beside their indexes sort several times faster than indexes alone, and packed they take a quarter less.
  struct [[gnu::packed]] Entry {
    std::int64_t value;
    Id index;
  };
  std::vector<Entry> entries(count);
  for (Id index = 0; index < count; ++index) entries[index] = {read(index), index};
  std::stable_sort(entries.begin(), entries.end(),
                   [](const Entry& left, const Entry& right) { return left.value < right.value; });
  std::vector<Id> indexes;
  indexes.reserve(count);
  for (const Entry& entry : entries) indexes.push_back(entry.index);
  return indexes;
}

bool runs_backwards(const std::vector<std::int64_t>& values) {
  std::size_t rises = 0;
  std::size_t falls = 0;
  for (std::size_t row = 1; row < values.size(); ++row) {
    if (values[row] == never || values[row - 1] == never) continue;
    rises += values[row] > values[row - 1] ? 1 : 0;
    falls += values[row] < values[row - 1] ? 1 : 0;
  }
  return falls > 3 * rises;
}

/// The step in which the times were written, such as a millisecond.
Time resolution_of(const std::vector<Time>& times) {
  Time step = 0;
  for (std::size_t row = 1; row < times.size() && (step == 0 || step >= microsecond); ++row) {
    if (times[row] != never && times[row - 1] != never) step = std::gcd(step, times[row] - times[row - 1]);
  }
  return step;
}

class Assembly {
 public:
  Assembly(Rows& rows, const std::string& name, const AssemblyOptions& options)
      : rows_(rows), log_(rows.log), name_(name), options_(options) {}

  Observation finish() && {
    // Spare capacity counts against a limit on address space.
    rows_.for_each_column([](auto& column) { column.shrink_to_fit(); });
    order_by_receipt();
    std::tie(first_rows_, numbers_identify_) = identify(rows_, name_, options_, result_.caveats);
    place();
    cut_window();
    result_.log = std::make_shared<Log>(std::move(log_));
    return std::move(result_);
  }

 private:
  const std::vector<std::int64_t>& sending_order() const {
    return rows_.number.empty() ? log_.send_times() : rows_.number;
  }
  void caveat(std::string topic, std::string words) { result_.caveats.push_back({std::move(topic), std::move(words)}); }

  void order_by_receipt() {
    const std::vector<Time>& received = log_.received;
    if (options_.is_newest_first || runs_backwards(received)) {
      rows_.for_each_column([](auto& column) { std::ranges::reverse(column); });
    } else if (received.empty() && rows_.count >= 10 && runs_backwards(sending_order())) {
      caveat("direction",
             "most rows were sent before the row above, and there are no receive times. If the file runs "
             "newest first, pass --rows newest-first");
    }
    if (!std::is_sorted(received.begin(), received.end())) {
      rows_.keep(sorted_indexes(rows_.count, [&](Id row) { return received[row]; }));
      if (!options_.guessed_received.empty() && std::is_sorted(sending_order().begin(), sending_order().end())) {
        refuse("{0}: {1} is ambiguous: it may hold send or receive times. Pass --sent {1} or --received {1}", name_,
               options_.guessed_received);
      }
    }
    if (received.empty() || options_.is_trace) return;
    Id num_tied = 0;
    for (Id row = 1; row < rows_.count; ++row) num_tied += received[row] == received[row - 1] && received[row] != never;
    if (const Time step = resolution_of(received); num_tied > rows_.count / 10 && (step == 0 || step >= microsecond)) {
      caveat("coarse receive times",
             text("the receive times are too coarse to give the order of {:.0f}% of the rows, which keep the file's "
                  "order. The figures hold only if that is the order received",
                  percent(num_tied, rows_.count)));
    }
  }

  /// Gives each message its rank by `values`. Returns how many share their value with the one before, and how many
  /// follow it by exactly 1.
  std::pair<Id, Id> rank_by(const std::vector<std::int64_t>& values) {
    const auto value_of = [&](Id message) { return values[first_rows_[message]]; };
    std::vector<Id> order = sorted_indexes(log_.num_messages, value_of);
    std::vector<Id> ranks(order.size());
    std::pair<Id, Id> steps;
    for (Id rank = 0; rank < order.size(); ++rank) {
      ranks[order[rank]] = rank;
      if (rank == 0) continue;
      const Wide step = Wide{value_of(order[rank])} - value_of(order[rank - 1]);
      steps.first += step == 0 ? 1 : 0;
      steps.second += step == 1 ? 1 : 0;
    }
    release(order);
    log_.place.resize(rows_.count);
    for (Id row = 0; row < rows_.count; ++row) log_.place[row] = ranks[log_.message[row]];
    return steps;
  }

  void rank_by_send_times() {
    const Id num_tied = rank_by(log_.send_times()).first;
    if (log_.num_messages >= 20 && num_tied + 1 == log_.num_messages && rows_.number.empty())
      refuse("{}: all send times are equal, so they are too coarse to give an order; name a --sequence column", name_);
    if (num_tied <= log_.num_messages / 10) return;
    caveat("coarse send times",
           text("the send times are too coarse to order {:.0f}% of the messages, which share theirs with another. Such "
                "messages never count as reordered, so the figures are lower bounds; a sequence number gives the order",
                percent(num_tied, log_.num_messages)));
  }

  void place() {
    std::vector<std::int64_t>& number = rows_.number;
    if (number.empty()) return rank_by_send_times();
    const auto [lowest, highest] = std::minmax_element(number.begin(), number.end());
    const Wide first = options_.first ? *options_.first - rows_.number_base : *lowest;
    if (first > *lowest) refuse("{}: there are sequence numbers below --first {}", name_, to_text(*options_.first));
    const Wide span = *highest - first;
    first_number_ = rows_.number_base + first;
    const bool is_scoped = log_.counts_per_source || log_.counts_per_key;
    has_counters_ = numbers_identify_ && span < never - 1;
    if (!has_counters_ || (!is_scoped && !options_.is_trace && span > 10 * Wide{log_.num_messages})) {
      // Numbers that hardly ever follow each other, such as Snowflake ids, give an order and no count.
      has_counters_ &= rank_by(number).second >= log_.num_messages / 4 || log_.num_messages < 10;
      if (!has_counters_ && numbers_identify_)
        caveat("sparse", "the sequence numbers are too far apart to be a count, so gaps are not counted");
    }
    if (has_counters_) {
      for (std::int64_t& each : number) each = static_cast<std::int64_t>(each - first);
    }
    if (!is_scoped) {
      log_.is_numbered = has_counters_;
      if (has_counters_) log_.place = std::move(number);
      return release(number);
    }
    const char* scope = !log_.counts_per_key ? "source" : log_.counts_per_source ? "source and key" : "key";
    if (!has_counters_) number = log_.place;
    if (log_.send_times().empty()) {
      rank_by(number);
      caveat("scope", text("each {} has its own sequence numbers. The overall order needs send times", scope));
    } else {
      caveat("scope",
             text("each {} has its own sequence numbers, so the overall order is that of the send times", scope));
      rank_by_send_times();
    }
    log_.counter = std::move(number);
  }

  void cut_window() {
    const bool has_window = options_.since != -never || options_.until != never;
    const std::vector<Time>& times = log_.send_times().empty() ? log_.received : log_.send_times();
    std::vector<bool> is_inside(log_.num_messages, true);
    for (Id message = 0; has_window && message < log_.num_messages; ++message) {
      const Time time = times[first_rows_[message]];
      is_inside[message] = time >= options_.since && time < options_.until;
    }
    if (has_counters_) result_.details["gaps"] = find_gaps(log_, first_number_, is_inside, options_, result_.caveats);
    const bool all_came = log_.received.empty() || log_.received.back() != never;
    if (!has_window && all_came) return;

    release(first_rows_);
    std::vector<Id> kept;
    std::int64_t num_unreceived = 0;
    for (Id row = 0; row < rows_.count; ++row) {
      if (!is_inside[log_.message[row]]) continue;
      if (all_came || log_.received[row] != never) {
        kept.push_back(row);
      } else if (log_.is_first[row]) {
        ++num_unreceived;
      }
    }
    if (!all_came) {
      log_.num_lost = std::max<std::int64_t>(log_.num_lost, 0) + num_unreceived;
      const auto num_empty = std::count(log_.received.begin(), log_.received.end(), never);
      caveat("unreceived", text("{} rows have no receive time; {} messages have none in any row, and count as lost",
                                num_empty, num_unreceived));
    }
    keep_rows(log_, kept);
  }

  Rows& rows_;
  Log& log_;
  const std::string& name_;
  const AssemblyOptions& options_;
  Observation result_;
  std::vector<Id> first_rows_;  ///< By message.
  bool numbers_identify_ = false;
  bool has_counters_ = false;  ///< Whether a hole in the numbers is a message.
  Wide first_number_ = 0;
};

}  // namespace

Observation assemble(Rows rows, const std::string& name, const AssemblyOptions& options) {
  return Assembly(rows, name, options).finish();
}

}  // namespace latecomer
