#pragma once

#include <algorithm>
#include <array>
#include <memory>
#include <utility>
#include <vector>

#include "sim/base/containers.hpp"
#include "sim/base/time.hpp"

namespace latecomer {

struct Event {
  Time time;
  Id action;  ///< Below 2^31.
  Id argument;
};

/// Lists of events that are appended to and then read once. They are made of chunks that are reused, so a list that
/// grows is never copied, and takes memory that is still in the cache.
class EventLists {
  struct Chunk;

 public:
  struct List {
    Event* next = nullptr;
    Event* end = nullptr;
    Chunk* first = nullptr;
    Chunk* last = nullptr;
    Time earliest = never;
  };

  [[gnu::always_inline]] void append(List& list, Time time, Id action, Id argument) {
    if (list.next == list.end) [[unlikely]]
      extend(list);
    *list.next++ = {time, action, argument};
    list.earliest = std::min(list.earliest, time);
  }

  /// Empties the list, and passes its events to `take` in order, a range at a time. `take` may append to any list.
  template <class Take>
  void drain(List& list, Take take) {
    const List taken = std::exchange(list, {});
    for (Chunk* chunk = taken.first; chunk != nullptr;) {
      Chunk* const next = chunk->next;
      if (next != nullptr) prefetch(*next);
      take(chunk->events.data(), next == nullptr ? taken.next : chunk->events.data() + chunk->events.size());
      chunk->next = std::exchange(free_, chunk);
      chunk = next;
    }
  }

 private:
  struct Chunk {
    Chunk* next;
    std::array<Event, 63> events;
  };

  static void prefetch(const Chunk& chunk) {
    for (std::size_t index = 0; index < chunk.events.size(); index += 4) __builtin_prefetch(&chunk.events[index]);
  }

  [[gnu::noinline]] void extend(List& list) {
    Chunk* chunk = free_ != nullptr ? std::exchange(free_, free_->next)
                                    : chunks_.emplace_back(std::make_unique_for_overwrite<Chunk>()).get();
    chunk->next = nullptr;
    (list.first == nullptr ? list.first : list.last->next) = chunk;
    list.last = chunk;
    list.next = chunk->events.data();
    list.end = list.next + chunk->events.size();
  }

  Chunk* free_ = nullptr;
  std::vector<std::unique_ptr<Chunk>> chunks_;
};

}  // namespace latecomer
