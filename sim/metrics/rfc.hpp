#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sim/metrics/rfc4737.hpp"
#include "sim/metrics/rfc5236.hpp"

namespace latecomer {

/// Which of the RFCs' metrics to take. They cost more than the rest, so they are on request.
struct RfcOptions {
  std::vector<std::string> metrics{};  ///< "rfc4737" and "rfc5236".
  std::int64_t displacement_threshold = never;
  std::int64_t buffer_threshold = 1000;
};

/// The requested metrics of one stream of first copies, whose numbers are distinct and start at 0.
class RfcMetrics {
 public:
  explicit RfcMetrics(const RfcOptions& options);

  void add(std::int64_t sequence, Time time, std::int64_t size);
  /// No number below `floor` will come any more. This bounds the memory.
  void close_below(std::int64_t floor);
  void finish() { close_below(never); }

  void report(Row& row, bool has_times = true, bool has_sizes = true) const;
  /// Appends a row for each value of each metric: `consumer`, `metric`, `value`, `count` and `share`.
  void append_densities(Table& table, std::string_view consumer, bool has_times = true, bool has_sizes = true) const;

 private:
  std::optional<Rfc4737> rfc4737_;
  std::optional<ReorderDensity> displacements_;
  std::optional<BufferDensity> occupancies_;
};

}  // namespace latecomer
