#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>

#include "sim/base/key_map.hpp"
#include "sim/base/table.hpp"
#include "sim/base/time.hpp"
#include "sim/metrics/histogram.hpp"

namespace latecomer {

/// The first copy of a message, as a simulation or a real log observes it.
struct Arrival {
  std::int64_t sequence;  ///< Its place in sending order, from 0 up. Equal places do not reorder each other.
  Time sent;
  Id key;     ///< Numbered densely from 0.
  Id source;  ///< Likewise.
};

/// How far out of order first copies come: overall, within keys and within sources.
class OrderMetrics {
 public:
  [[gnu::always_inline]] void add(const Arrival& arrival) {
    ++count_;
    reordered_ += is_behind(newest_, arrival.sequence);
    key_reordered_ += is_behind(newest_of_key_[arrival.key], arrival.sequence);
    source_reordered_ += is_behind(newest_of_source_[arrival.source], arrival.sequence);
    newest_sent_ = std::max(newest_sent_, arrival.sent);
    watermark_.add(newest_sent_ - arrival.sent);
    lateness_.add(newest_ - arrival.sequence);
  }

  std::int64_t count() const { return count_; }
  std::int64_t reordered() const { return reordered_; }
  std::int64_t key_reordered() const { return key_reordered_; }
  std::int64_t source_reordered() const { return source_reordered_; }
  /// The newest send time seen minus each message's own.
  const Histogram& watermark() const { return watermark_; }
  /// The same, in messages.
  const Histogram& lateness() const { return lateness_; }

  /// The three reordered shares.
  void report_shares(Row& row) const;
  /// The watermark and lateness quantiles.
  void report_waits(Row& row) const;

 private:
  static std::int64_t is_behind(std::int64_t& newest, std::int64_t sequence) {
    const bool behind = sequence < newest;
    newest = std::max(newest, sequence);
    return static_cast<std::int64_t>(behind);
  }

  std::int64_t count_ = 0;
  std::int64_t reordered_ = 0;
  std::int64_t key_reordered_ = 0;
  std::int64_t source_reordered_ = 0;
  std::int64_t newest_ = 0;
  Time newest_sent_ = std::numeric_limits<Time>::min();
  Histogram watermark_;
  Histogram lateness_;
  KeyMap<std::int64_t> newest_of_key_;
  DenseMap<std::int64_t> newest_of_source_;
};

/// The mean and quantiles of a non-negative delay.
class LatencyMetrics {
 public:
  void add(Time latency) {
    sum_ += static_cast<double>(latency);
    histogram_.add(latency);
  }

  double mean_ms() const;
  double quantile_ms(double share) const { return histogram_.quantile(share) / 1e6; }
  const Histogram& histogram() const { return histogram_; }
  void report(Row& row) const;

 private:
  double sum_ = 0;
  Histogram histogram_;
};

/// Appends a row for each bin: `consumer`, the value over `divisor` under `name`, `count` and `cumulative_share`.
void append_bins(Table& table, std::string_view consumer, const Histogram& histogram, std::string_view name,
                 double divisor);

}  // namespace latecomer
