#include "sim/study/parallel.hpp"

#include <sys/resource.h>

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <thread>
#include <vector>

#include "sim/base/error.hpp"

namespace latecomer {
namespace {

/// A thread reserves a stack and a heap of its own, so a limit on address space is also one on threads.
std::size_t most_threads() {
  constexpr rlim_t bytes_per_thread = 256 << 20;
  rlimit limit{};
  getrlimit(RLIMIT_AS, &limit);
  return static_cast<std::size_t>(std::max<rlim_t>(limit.rlim_cur / bytes_per_thread, 1));
}

}  // namespace

void parallel_for(std::size_t count, const Execution& execution,
                  const std::function<void(std::size_t, const std::atomic<bool>&)>& task) {
  if (execution.threads < 0 || execution.threads > 1024) refuse("threads must be from 1 to 1024, or 0 for all cores");
  const std::size_t wanted = execution.threads > 0 ? static_cast<std::size_t>(execution.threads)
                                                   : std::max(1U, std::thread::hardware_concurrency());
  std::size_t num_working = std::min({wanted, count, most_threads()});
  std::atomic<std::size_t> next = 0;
  std::atomic<std::size_t> done = 0;
  std::atomic<bool> cancelled = false;
  std::mutex mutex;
  std::condition_variable worker_ended;
  std::exception_ptr failure;
  std::size_t failed_index = count;

  const auto work = [&] {
    for (std::size_t index = next++; index < count && !cancelled; index = next++) {
      try {
        task(index, cancelled);
        ++done;
      } catch (...) {
        // Lower indexes have all begun, and run on: one of them may fail too.
        next = count;
        const std::lock_guard lock(mutex);
        if (index < failed_index) failure = std::current_exception();
        failed_index = std::min(failed_index, index);
      }
    }
    const std::lock_guard lock(mutex);
    --num_working;
    worker_ended.notify_one();
  };

  std::vector<std::jthread> workers(num_working);
  try {
    for (std::jthread& worker : workers) worker = std::jthread(work);
    for (bool finished = false; !finished;) {
      {
        std::unique_lock lock(mutex);
        finished = worker_ended.wait_for(lock, std::chrono::milliseconds(50), [&] { return num_working == 0; });
      }
      if (execution.progress) execution.progress(done, count);
    }
  } catch (...) {
    cancelled = true;
    throw;
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace latecomer
