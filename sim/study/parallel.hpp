#pragma once

#include <atomic>
#include <cstddef>
#include <functional>

namespace latecomer {

/// How a study runs. It never affects the result.
struct Execution {
  int threads = 0;  ///< 0 uses every core.
  /// Called on the calling thread about 20 times a second, and at the end. It may throw to cancel the work.
  std::function<void(std::size_t done, std::size_t total)> progress;
};

/// Calls `task` for each index below `count`. A long task should return or throw soon after `cancelled` is set.
/// If tasks throw, the exception of the lowest index is rethrown, whatever the number of threads.
void parallel_for(std::size_t count, const Execution& execution,
                  const std::function<void(std::size_t index, const std::atomic<bool>& cancelled)>& task);

}  // namespace latecomer
