#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "models/scenario/scenario.hpp"
#include "sim/base/table.hpp"

namespace latecomer {

struct RunOptions {
  std::uint64_t seed = 1;
  std::uint64_t replication = 0;
  /// Tables to make as well: "trace", "timeline", "history", "waits", "lateness", "latencies".
  /// They never change the figures.
  std::vector<std::string> details{};
  const std::atomic<bool>* cancelled = nullptr;  ///< If it becomes true, the run throws `Interrupted`.
  std::uint32_t slice_size = 32;                 ///< Independent subscriptions are simulated about this many at a time.
};

/// Something to know before trusting a result.
struct Caveat {
  std::string topic;  ///< Of several caveats on one topic, only the first is kept.
  std::string text;
};
void add_caveat(std::vector<Caveat>& caveats, Caveat caveat);

struct RunResult {
  struct ConsumerRow {
    std::string consumer;
    Row figures;
  };

  std::vector<ConsumerRow> rows;
  std::vector<Caveat> caveats;
  std::map<std::string, Table> details;
  std::uint64_t num_events = 0;
};

/// One run. The same scenario, seed and replication give the same result.
RunResult simulate(const Scenario& scenario, const RunOptions& options);

/// The release, such as "0.1.0".
const char* version();

}  // namespace latecomer
