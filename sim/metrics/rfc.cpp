#include "sim/metrics/rfc.hpp"

#include "sim/base/text.hpp"

namespace latecomer {

RfcMetrics::RfcMetrics(const RfcOptions& options) {
  if (contains(options.metrics, "rfc4737")) rfc4737_.emplace();
  if (!contains(options.metrics, "rfc5236")) return;
  displacements_.emplace(options.displacement_threshold);
  occupancies_.emplace(options.buffer_threshold);
}

void RfcMetrics::add(std::int64_t sequence, Time time, std::int64_t size) {
  if (rfc4737_) rfc4737_->add(sequence, time, size);
  if (displacements_) displacements_->add(sequence);
  if (occupancies_) occupancies_->add(sequence);
}

void RfcMetrics::close_below(std::int64_t floor) {
  if (rfc4737_) rfc4737_->close_below(floor);
  if (displacements_) displacements_->close_below(floor);
}

void RfcMetrics::report(Row& row, bool has_times, bool has_sizes) const {
  if (rfc4737_) rfc4737_->report(row, has_times, has_sizes);
  if (displacements_) displacements_->report(row);
  if (occupancies_) occupancies_->report(row);
}

void RfcMetrics::append_densities(Table& table, std::string_view consumer, bool has_times, bool has_sizes) const {
  const auto append = [&](std::string_view metric, const std::vector<Histogram::Bin>& bins, double divisor) {
    std::int64_t total = 0;
    for (const Histogram::Bin& bin : bins) total += bin.count;
    for (const Histogram::Bin& bin : bins) {
      table.add_row();
      table.set("consumer", consumer);
      table.set("metric", metric);
      table.set("value", bin.value / divisor);
      table.set("count", static_cast<double>(bin.count));
      table.set("share", static_cast<double>(bin.count) / static_cast<double>(total));
    }
  };
  const auto append_spread = [&](std::string_view metric, const Spread& spread, double divisor = 1) {
    append(metric, spread.histogram().bins(), divisor);
  };
  const auto append_exact = [&](std::string_view metric, const Frequencies& frequencies) {
    std::vector<Histogram::Bin> bins;
    for (const auto& [value, count] : frequencies) bins.push_back({static_cast<double>(value), count});
    append(metric, bins, 1);
  };
  if (rfc4737_) {
    append_spread("extent", rfc4737_->extents());
    if (has_times) append_spread("late_time_ms", rfc4737_->late_times(), 1e6);
    if (has_sizes) append_spread("byte_offset", rfc4737_->byte_offsets());
    append_spread("n_reordering", rfc4737_->n_reorderings());
    append_spread("sequence_discontinuity", rfc4737_->jumps());
    append_spread("reordering_gap", rfc4737_->gaps());
    if (has_times) append_spread("reordering_gap_ms", rfc4737_->gap_times(), 1e6);
    append_spread("free_run", rfc4737_->run_lengths());
  }
  if (displacements_) append_exact("displacement", displacements_->frequencies());
  if (occupancies_) append_exact("occupancy", occupancies_->frequencies());
}

}  // namespace latecomer
