#include "sim/metrics/order.hpp"

namespace latecomer {

void OrderMetrics::report_shares(Row& row) const {
  row.add("reordered_pct", percent(reordered_, count_));
  row.add("key_reordered_pct", percent(key_reordered_, count_));
  row.add("source_reordered_pct", percent(source_reordered_, count_));
}

void OrderMetrics::report_waits(Row& row) const {
  row.add("watermark_p99_ms", watermark_.quantile(0.99) / 1e6);
  row.add("watermark_p999_ms", watermark_.quantile(0.999) / 1e6);
  row.add("lateness_p99", lateness_.quantile(0.99));
  row.add("lateness_p999", lateness_.quantile(0.999));
}

double LatencyMetrics::mean_ms() const {
  const std::int64_t count = histogram_.count();
  return count == 0 ? undefined : sum_ / static_cast<double>(count) / 1e6;
}

void LatencyMetrics::report(Row& row) const {
  row.add("latency_mean_ms", mean_ms());
  row.add("latency_p50_ms", quantile_ms(0.5));
  row.add("latency_p99_ms", quantile_ms(0.99));
}

void append_bins(Table& table, std::string_view consumer, const Histogram& histogram, std::string_view name,
                 double divisor) {
  const auto total = static_cast<double>(histogram.count());
  double cumulative = 0;
  for (const Histogram::Bin& bin : histogram.bins()) {
    cumulative += static_cast<double>(bin.count);
    table.add_row();
    table.set("consumer", consumer);
    table.set(name, bin.value / divisor);
    table.set("count", static_cast<double>(bin.count));
    table.set("cumulative_share", cumulative / total);
  }
}

}  // namespace latecomer
