#include <cmath>

#include "models/logs/log.hpp"
#include "sim/base/text.hpp"
#include "sim/metrics/order.hpp"
#include "sim/metrics/tally.hpp"

namespace latecomer {
namespace {

/// Differences between two clocks, which skew can make negative.
class Differences {
 public:
  void add(Time difference) { (difference < 0 ? negative_ : rest_).add(std::abs(difference)); }

  std::int64_t num_negative() const { return negative_.histogram().count(); }
  const Histogram& non_negative() const { return rest_.histogram(); }

  double mean_ms() const {
    const auto [below, above] = counts();
    if (below == 0 || above == 0) return below == 0 ? rest_.mean_ms() : -negative_.mean_ms();
    return (above * rest_.mean_ms() - below * negative_.mean_ms()) / (below + above);
  }
  double quantile_ms(double share) const {
    const auto [below, above] = counts();
    if (below == 0) return rest_.quantile_ms(share);
    const double rank = std::ceil(share * (below + above));
    return rank > below ? rest_.quantile_ms((rank - below) / above)
                        : -negative_.quantile_ms((below - rank + 1) / below);
  }

 private:
  std::pair<double, double> counts() const {
    return {static_cast<double>(num_negative()), static_cast<double>(rest_.histogram().count())};
  }

  LatencyMetrics negative_;
  LatencyMetrics rest_;
};

const std::vector<Time>& known_send_times(const Log& log) {
  return log.patchy_sent.empty() ? log.send_times() : log.patchy_sent;
}

Arrival arrival_at(const Log& log, const std::vector<std::int64_t>& order, std::size_t row) {
  const std::vector<Time>& sent = log.send_times();
  return {order[row], sent.empty() ? 0 : sent[row], log.key.empty() ? 0 : log.key[row],
          log.source.empty() ? 0 : log.source[row]};
}

void report_counts(const Log& log, Row& row) {
  const std::int64_t delivered = log.num_messages;
  const std::int64_t published = delivered + std::max<std::int64_t>(log.num_lost, 0) + log.num_pending;
  if (log.num_lost >= 0) {
    row.add("published", published);
    row.add("lost", log.num_lost);
    row.add("pending", log.num_pending);
  }
  row.add("deliveries", std::ssize(log.place));
  row.add("delivered", delivered);
  row.add("duplicates", log.shows_duplicates ? static_cast<double>(std::ssize(log.place) - delivered) : undefined);

  const std::vector<Time>& times = known_send_times(log).empty() ? log.received : known_send_times(log);
  Time first = never;
  Time last = -never;
  std::int64_t first_place = never;
  std::int64_t last_place = 0;
  for (std::size_t index = 0; index < times.size(); ++index) {
    if (!log.is_first[index] || times[index] == not_logged) continue;
    first = std::min(first, times[index]);
    last = std::max(last, times[index]);
    first_place = std::min(first_place, log.place[index]);
    last_place = std::max(last_place, log.place[index]);
  }
  const auto steps = static_cast<double>(log.counter.empty() ? last_place - first_place : published - 1);
  row.add("achieved_rate", last > first ? steps / to_seconds(last - first) : undefined);
}

void measure_order(const Log& log, Observation& result) {
  OrderMetrics order;
  OrderMetrics counted;
  OrderMetrics patchy;
  Tally tally;
  tally.keep_history();
  for (std::size_t row = 0; row < log.num_deliveries(); ++row) {
    tally.add(log.place[row] + 1);
    if (!log.is_first[row]) continue;
    order.add(arrival_at(log, log.place, row));
    if (!log.counter.empty()) counted.add(arrival_at(log, log.counter, row));
    if (!log.patchy_sent.empty() && log.patchy_sent[row] != not_logged) patchy.add({0, log.patchy_sent[row], 0, 0});
  }
  Row all;
  order.report_shares(all);
  tally.report(all);
  order.report_waits(all);
  Row own;
  counted.report_shares(own);
  const OrderMetrics& timed = log.patchy_sent.empty() ? order : patchy;
  timed.report_waits(own);
  const bool has_send_times = !known_send_times(log).empty();
  for (const auto& [name, value] : all.cells()) {
    const bool is_of_keys = name == "key_reordered_pct";
    const bool is_of_sources = name == "source_reordered_pct";
    const bool has_own = name.starts_with("watermark") ? has_send_times
                                                       : log.counts_per_key != log.counts_per_source &&
                                                             (log.counts_per_key ? is_of_keys : is_of_sources);
    const bool is_unknown = !log.has_overall_order() || (is_of_keys && log.key.empty()) ||
                            (is_of_sources && log.source.empty()) || name.starts_with("watermark");
    result.figures.add(name, has_own ? own[name] : is_unknown ? undefined : value);
  }
  if (!log.has_overall_order()) return;
  result.history = tally.history();
  append_bins(result.details["lateness"], result.name, order.lateness(), "lateness", 1);
  if (has_send_times) append_bins(result.details["waits"], result.name, timed.watermark(), "wait_ms", 1e6);
  if (order.count() < 1000) {
    result.caveats.push_back(
        {"few", text("with {} messages, the 99.9th percentiles are the largest values seen", order.count())});
  }
}

void measure_delays(const Log& log, Observation& result) {
  const std::vector<Time>& sent = known_send_times(log);
  Differences latency;
  Differences service;
  for (std::size_t row = 0; row < log.received.size(); ++row) {
    if (log.is_first[row] && !sent.empty() && sent[row] != not_logged) latency.add(log.received[row] - sent[row]);
    if (!log.finished.empty() && log.finished[row] != not_logged) service.add(log.finished[row] - log.received[row]);
  }
  Row& figures = result.figures;
  figures.add("latency_mean_ms", latency.mean_ms());
  figures.add("latency_p50_ms", latency.quantile_ms(0.5));
  figures.add("latency_p99_ms", latency.quantile_ms(0.99));
  if (!sent.empty() && !log.received.empty()) {
    figures.add("negative_latencies", latency.num_negative());
    append_bins(result.details["latencies"], result.name, latency.non_negative(), "latency_ms", 1e6);
  }
  if (latency.num_negative() > 0) {
    result.caveats.push_back({"skew", text("{} messages were received before they were sent: clock skew, or columns in "
                                           "different time zones. The latencies include it",
                                           latency.num_negative())});
  }
  if (log.finished.empty()) return;
  figures.add("service_mean_ms", service.mean_ms());
  figures.add("service_p50_ms", service.quantile_ms(0.5));
  figures.add("service_p99_ms", service.quantile_ms(0.99));
}

void report_causes(const Log& log, Row& row) {
  for (std::size_t index = 0; index < num_causes && !log.cause.empty(); ++index) {
    const auto cause = static_cast<Cause>(index);
    if (!info_of(cause).column.empty())
      row.add(info_of(cause).column, std::count(log.cause.begin(), log.cause.end(), cause));
  }
}

void measure_rfcs(const Log& log, const RfcOptions& options, Observation& result) {
  if (options.metrics.empty()) return;
  if (!log.has_overall_order()) {
    result.caveats.push_back({"rfc", "the RFC metrics need one order; --by takes each source or key by itself"});
    return;
  }
  // The lowest place still to come, for each stretch of rows.
  constexpr std::size_t stretch = 64;
  const std::size_t count = log.num_deliveries();
  std::vector<std::int64_t> floors(count / stretch + 1, never);
  std::int64_t lowest = never;
  for (std::size_t row = count; row-- > 0;) {
    if (log.is_first[row]) lowest = std::min(lowest, log.place[row]);
    floors[row / stretch] = lowest;
  }
  RfcMetrics metrics(options);
  const bool has_times = !log.received.empty();
  const bool has_sizes = !log.size.empty();
  for (std::size_t row = 0; row < count; ++row) {
    if (row % stretch == 0) metrics.close_below(floors[row / stretch]);
    if (log.is_first[row])
      metrics.add(log.place[row], has_times ? log.received[row] : 0, has_sizes ? log.size[row] : 0);
  }
  metrics.finish();
  metrics.report(result.figures, has_times, has_sizes);
  metrics.append_densities(result.details["densities"], result.name, has_times, has_sizes);
}

}  // namespace

Observation measure(std::shared_ptr<const Log> log, const std::string& name, const RfcOptions& rfc) {
  Observation result;
  result.name = name;
  report_counts(*log, result.figures);
  measure_order(*log, result);
  measure_delays(*log, result);
  report_causes(*log, result.figures);
  measure_rfcs(*log, rfc, result);
  result.log = std::move(log);
  return result;
}

}  // namespace latecomer
