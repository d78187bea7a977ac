#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <vector>

#include "sim/base/containers.hpp"
#include "sim/base/time.hpp"

namespace latecomer {

struct Event {
  Time time;
  Id action;
  Id argument;
};

/// Orders events by time, then by insertion, at a cost that depends on neither their number nor their time scale.
///
/// The current epoch is a wheel of 4,096 slots, each a short sorted list, found through a bitmap. Later epochs wait
/// unsorted in a radix tree of vectors, so a million pending events are only ever moved in sequence. Every move is
/// stable, which settles ties without a counter. The slot width tunes itself, and never affects the order.
class EventQueue {
 public:
  /// The time must not be before that of the last event popped. An event over 200 years ahead is dropped.
  void push(const Event& event) {
    ++num_pushed_;
    if (!place(event)) [[unlikely]]
      retune_if_wasteful();
  }

  /// Returns false if the queue is empty.
  bool pop(Event& event) {
    if (used_words_ == 0 && !open_next_epoch()) [[unlikely]]
      return false;
    event = take_first();
    floor_ = event.time;
    ++num_popped_;
    return true;
  }

  std::uint64_t size() const { return num_pushed_ - num_popped_; }
  std::uint64_t num_popped() const { return num_popped_; }

 private:
  static constexpr int slot_bits = 12;
  static constexpr int digit_bits = 6;

  struct Link {
    Id next;  ///< Lists are circular, so a slot needs only its last link.
    Event event;
  };
  struct Level {
    std::uint64_t used = 0;
    std::array<std::vector<Event>, 1 << digit_bits> buckets;
  };

  /// Returns false if the event's slot was taken.
  bool place(const Event& event) {
    const std::uint64_t slot = slot_of(event.time);
    if (slot >> slot_bits != 0) [[unlikely]] {
      defer(event);
      return true;
    }
    const Id id = links_.add();
    links_[id] = {id, event};
    if (event.time < first_time_) {
      first_time_ = event.time;
      first_ = id;
    }
    std::uint64_t& word = used_slots_[slot / 64];
    const std::uint64_t bit = std::uint64_t{1} << (slot % 64);
    if ((word & bit) != 0) [[unlikely]] {
      insert_sorted(last_[slot], id);
      return false;
    }
    word |= bit;
    used_words_ |= std::uint64_t{1} << (slot / 64);
    last_[slot] = id;
    return true;
  }

  std::uint64_t slot_of(Time time) const { return static_cast<std::uint64_t>(time - epoch_start_) >> shift_; }

  /// Also finds the event after it. That search is a chain of dependent loads, which can then overlap with the work
  /// of this event instead of delaying the next.
  Event take_first() {
    const Id first = first_;
    const Event event = links_[first].event;
    const std::uint64_t slot = slot_of(event.time);
    const Id last = last_[slot];
    links_[last].next = links_[first].next;
    links_.remove(first);
    // Without branches, which could not be predicted.
    std::uint64_t& slots = used_slots_[slot / 64];
    slots &= slots - static_cast<std::uint64_t>(first == last);
    used_words_ &= used_words_ - static_cast<std::uint64_t>(slots == 0);

    if (used_words_ == 0) [[unlikely]] {
      first_time_ = never;
      return event;
    }
    const auto word = static_cast<unsigned>(__builtin_ctzll(used_words_));
    first_ = links_[last_[word * 64 + static_cast<unsigned>(__builtin_ctzll(used_slots_[word]))]].next;
    first_time_ = links_[first_].event.time;
    return event;
  }

  void retune_if_wasteful() {
    if (crowding_ + sparseness_ > 4 * size() + 1024) retune();
  }

  void insert_sorted(Id& last, Id id);
  void defer(const Event& event);
  bool open_next_epoch();
  void retune();
  void rebuild(int shift);

  Time epoch_start_ = 0;
  int shift_ = 16;    ///< A slot is 2^shift nanoseconds wide.
  Id first_ = no_id;  ///< The link of the wheel's first event.
  Time first_time_ = never;
  std::uint64_t used_words_ = 0;
  Pool<Link> links_;
  Time floor_ = 0;
  std::uint64_t num_pushed_ = 0;
  std::uint64_t num_popped_ = 0;

  // Work wasted since the last tuning, by slots that are too wide and too narrow.
  std::uint64_t crowding_ = 0;
  std::uint64_t sparseness_ = 0;
  std::uint64_t popped_at_tuning_ = 0;

  std::vector<Level> levels_;
  std::vector<Event> moving_;
  std::array<std::uint64_t, 64> used_slots_{};
  std::array<Id, 1 << slot_bits> last_;  ///< Read only where `used_slots_` says so.
};

}  // namespace latecomer
