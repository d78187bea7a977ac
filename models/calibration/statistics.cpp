#include "models/calibration/statistics.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <stdexcept>
#include <utility>

#include "sim/base/text.hpp"

namespace latecomer {

using enum Statistic::Scale;
const std::array<Statistic, num_statistics> statistics{{
    {"achieved_rate", rate, 0.05, true},
    {"reordered_pct", share, 0.1, true},
    {"key_reordered_pct", share, 1, false},
    {"out_of_order_pct", share, 0.1, true},
    {"late_1_pct", share, 0.05, true},
    {"late_2_pct", share, 0.7, false},
    {"late_3plus_pct", share, 0.7, false},
    {"duplicates_pct", share, 2, false},
    // From the history: runs of one or two `O`s and of four or more, `.II.`, and `I`s before the first duplicate.
    {"short_runs_pct", share, 3, false},
    {"long_runs_pct", share, 3, false},
    {"index_pairs_pct", share, 4, false},
    {"early_index_pct", share, 3, false},
    {"watermark_p99_ms", milliseconds, 1.5, false},
    {"latency_p10_ms", milliseconds, 1, false},
    {"latency_p50_ms", milliseconds, 0.5, true},
    {"latency_p90_ms", milliseconds, 1, false},
    {"latency_p99_ms", milliseconds, 1.5, false},
    // The change in latency from one message to the next. It tells delay drawn for each from delay that they share.
    {"jitter_p50_ms", milliseconds, 1.5, false},
    {"jitter_p90_ms", milliseconds, 1.5, false},
    {"service_mean_ms", milliseconds, 0.1, false},
    {"service_sd_ms", milliseconds, 0.5, false},
}};

std::size_t statistic_named(std::string_view name) {
  for (std::size_t index = 0; index < num_statistics; ++index) {
    if (statistics[index].name == name) return index;
  }
  throw std::logic_error(text("there is no statistic {}", name));
}

namespace {

class Measurer {
 public:
  Measurer() { values_.fill(undefined); }
  const Measured& values() const { return values_; }

  void add_counts(const Row& figures) {
    copy(figures, {"achieved_rate", "out_of_order_pct", "late_1_pct", "late_2_pct", "late_3plus_pct"});
    set("duplicates_pct", 100 * figures["duplicates"] / (figures["duplicates"] + figures["delivered"]));
  }

  void add_history(std::string_view history) {
    std::int64_t short_runs = 0;
    std::int64_t long_runs = 0;
    std::int64_t pairs = 0;
    std::int64_t early_marks = 0;
    std::int64_t early_index = 0;
    // After a duplicate every `.` is an `I`, so a long stretch with many `I`s and no `.` ends the early part.
    constexpr std::int64_t shifted_after = 30;
    std::int64_t index_since_dot = 0;
    for (std::size_t start = 0, end = 0; start < history.size(); start = end) {
      end = std::min(history.find_first_not_of(history[start], start), history.size());
      const auto length = static_cast<std::int64_t>(end - start);
      if (history[start] == 'O' && length != 3) ++(length < 3 ? short_runs : long_runs);
      if (history[start] == 'I') index_since_dot += length;
      if (history[start] != '.' || index_since_dot >= shifted_after) continue;
      pairs += history.substr(end - 1).starts_with(".II.") ? 1 : 0;
      early_index += std::exchange(index_since_dot, 0);
      early_marks = static_cast<std::int64_t>(end);
    }
    set("short_runs_pct", percent(short_runs, std::ssize(history)));
    set("long_runs_pct", percent(long_runs, std::ssize(history)));
    set("index_pairs_pct", percent(pairs, std::max<std::int64_t>(early_marks, 1)));
    set("early_index_pct", percent(early_index, std::max<std::int64_t>(early_marks, 1)));
  }

  void add_log(const Log& log, const Row& figures) {
    copy(figures, {"achieved_rate", "reordered_pct", "watermark_p99_ms"});
    if (!log.key.empty()) copy(figures, {"key_reordered_pct"});
    if (log.shows_duplicates)
      set("duplicates_pct", percent(std::ssize(log.place) - log.num_messages, std::ssize(log.place)));
    if (!log.send_times().empty() && !log.received.empty()) add_latencies(log);
    if (!log.finished.empty() && !log.received.empty()) add_service_times(log);
  }

 private:
  void set(std::string_view name, double value) { values_[statistic_named(name)] = value; }
  void copy(const Row& figures, std::initializer_list<std::string_view> names) {
    for (const std::string_view name : names) set(name, figures[name]);
  }

  void add_latencies(const Log& log) {
    std::vector<std::pair<std::int64_t, double>> by_place;
    by_place.reserve(log.num_messages);
    for (std::size_t row = 0; row < log.num_deliveries(); ++row) {
      if (log.is_first[row])
        by_place.emplace_back(log.place[row], to_milliseconds(log.received[row] - log.send_times()[row]));
    }
    if (by_place.size() < 2) return;
    std::stable_sort(by_place.begin(), by_place.end(), [](const auto& a, const auto& b) { return a.first < b.first; });
    std::vector<double> latencies;
    std::vector<double> changes;
    latencies.reserve(by_place.size());
    changes.reserve(by_place.size());
    for (const auto& [place, latency] : by_place) {
      if (!latencies.empty()) changes.push_back(std::abs(latency - latencies.back()));
      latencies.push_back(latency);
    }
    // Clocks that disagree make latencies negative; the least that they can be off by is taken out.
    const double skew = std::min(*std::min_element(latencies.begin(), latencies.end()), 0.0);
    const std::vector<double> levels = quantiles(latencies, {0.1, 0.5, 0.9, 0.99});
    set("latency_p10_ms", levels[0] - skew);
    set("latency_p50_ms", levels[1] - skew);
    set("latency_p90_ms", levels[2] - skew);
    set("latency_p99_ms", levels[3] - skew);
    const std::vector<double> jitters = quantiles(changes, {0.5, 0.9});
    set("jitter_p50_ms", jitters[0]);
    set("jitter_p90_ms", jitters[1]);
  }

  /// The shares rise, so that each search leaves out what lies below the last.
  static std::vector<double> quantiles(std::vector<double>& values, std::initializer_list<double> shares) {
    std::vector<double> found;
    auto from = values.begin();
    for (const double share : shares) {
      const auto wanted = values.begin() + static_cast<std::ptrdiff_t>(share * static_cast<double>(values.size()));
      std::nth_element(std::exchange(from, wanted), wanted, values.end());
      found.push_back(*wanted);
    }
    return found;
  }

  void add_service_times(const Log& log) {
    std::vector<double> durations;
    durations.reserve(log.num_deliveries());
    for (std::size_t row = 0; row < log.num_deliveries(); ++row) {
      if (log.finished[row] >= log.received[row])
        durations.push_back(to_milliseconds(log.finished[row] - log.received[row]));
    }
    // Not `estimate`, whose sort would cost as much as the simulation.
    const auto count = static_cast<double>(durations.size());
    const double mean = std::accumulate(durations.begin(), durations.end(), 0.0) / count;
    double squares = 0;
    for (const double duration : durations) squares += (duration - mean) * (duration - mean);
    set("service_mean_ms", mean);
    set("service_sd_ms", count > 1 ? std::sqrt(squares / (count - 1)) : undefined);
  }

  Measured values_{};
};

/// A brief trace, as the log that `view` describes would have recorded it.
Log to_log(const Table& trace, const View& view) {
  const auto column = [&](const char* name) -> const std::vector<double>& { return trace.find(name)->numbers; };
  const auto on_clock = [&](double seconds) {
    if (std::isnan(seconds)) return not_logged;
    const Time time = static_cast<Time>(seconds * 1e9 + (seconds < 0 ? -0.5 : 0.5));
    return view.tick == 1 ? time : time - time % view.tick;
  };
  const auto &sequence = column("sequence"), &sent = column(view.broker_clock ? "published" : "sent"),
             &received = column("received"), &finished = column("finished"), &key = column("key");
  Log log;
  log.shows_duplicates = true;
  for (auto* times : {&log.place, &log.sent, &log.received, &log.finished}) times->reserve(trace.num_rows());
  for (auto* ids : {&log.message, &log.key}) ids->reserve(trace.num_rows());
  DenseMap<Id> numbers;  // From 1, so that 0 is a message not yet seen.
  for (std::size_t row = 0; row < trace.num_rows(); ++row) {
    const auto place = static_cast<std::int64_t>(sequence[row]) - 1 - view.skip;
    if (place < 0) continue;
    Id& number = numbers[static_cast<Id>(place)];
    log.is_first.push_back(number == 0);
    if (number == 0) number = ++log.num_messages;
    log.message.push_back(number - 1);
    log.place.push_back(place);
    log.sent.push_back(on_clock(sent[row]));
    log.received.push_back(on_clock(received[row]));
    log.finished.push_back(on_clock(finished[row]));
    log.key.push_back(static_cast<Id>(key[row]));
    log.num_keys = std::max(log.num_keys, log.key.back() + 1);
  }
  if (view.orders_by_time) {
    std::vector<Time> times = log.sent;
    std::sort(times.begin(), times.end());
    for (std::size_t row = 0; row < times.size(); ++row) {
      log.place[row] = std::lower_bound(times.begin(), times.end(), log.sent[row]) - times.begin();
    }
  }
  return log;
}

}  // namespace

View View::of(const Observation& observation) {
  const Log* log = observation.log.get();
  if (log == nullptr) return {.has_history = !observation.history.empty()};
  if (log->send_times().empty() || log->received.empty()) return {.has_log = true};
  Time tick = second;
  for (std::size_t row = 0; row < log->num_deliveries() && tick > 1; ++row) {
    tick = std::gcd(tick, log->received[row] - log->send_times()[0]);
  }
  return {.has_log = true, .broker_clock = log->sent.empty(), .orders_by_time = !log->is_numbered, .tick = tick};
}

Measured measure_observed(const Observation& observation) {
  Measurer measurer;
  if (observation.log) {
    measurer.add_log(*observation.log, observation.figures);
  } else {
    measurer.add_counts(observation.figures);
    if (!observation.history.empty()) measurer.add_history(observation.history);
  }
  return measurer.values();
}

Measured measure_simulated(const Scenario& scenario, RunOptions options, const View& view) {
  if (view.has_log) options.details.insert(options.details.end(), {"trace", "brief trace"});
  if (view.has_history) options.details.emplace_back("history");
  const RunResult result = simulate(scenario, options);
  if (!view.has_log) {
    Observation counts;
    counts.figures = result.rows[0].figures;
    if (view.has_history) counts.history = result.details.at("history").find("history")->texts[0];
    return measure_observed(counts);
  }
  const auto log = std::make_shared<Log>(to_log(result.details.at("trace"), view));
  return log->num_messages < 2 ? Measurer().values() : measure_observed(measure(log, ""));
}

}  // namespace latecomer
