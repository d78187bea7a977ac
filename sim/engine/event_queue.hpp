#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <vector>

#include "sim/base/containers.hpp"
#include "sim/base/time.hpp"

namespace latecomer {

struct Event {
  Time time;
  Id action;  ///< Below 2^31.
  Id argument;
};

/// Orders events by time, then by insertion, at a cost that depends on neither their number nor their time scale.
///
/// The current epoch is a wheel of 4,096 slots, found through a bitmap. A slot holds its first event, and any others
/// in a sorted list. Later epochs wait unsorted in a radix tree of vectors, so a million pending events are only ever
/// moved in sequence. Every move is stable, which settles ties without a counter. The slot width tunes itself, and
/// never affects the order.
class EventQueue {
 public:
  /// The time must not be before that of the last event popped. An event over 200 years ahead is dropped.
  [[gnu::always_inline]] void push(Time time, Id action, Id argument) {
    ++num_pushed_;
    if (!place_if_free(time, action, argument)) [[unlikely]]
      push_rarely({time, action, argument});
  }

  /// Returns false if the queue is empty.
  bool pop(Event& event) {
    if (first_slot_ == num_slots && !open_next_epoch()) [[unlikely]]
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
  static constexpr std::uint64_t num_slots = 1 << slot_bits;
  static constexpr int digit_bits = 6;
  static constexpr Id has_list = Id{1} << 31;  ///< A bit of the action in a slot.

  struct Link {
    Id next;  ///< Lists are circular, so a slot needs only its last link.
    Event event;
  };
  struct Level {
    std::uint64_t used = 0;
    std::array<std::vector<Event>, 1 << digit_bits> buckets;
  };

  std::uint64_t slot_of(Time time) const { return static_cast<std::uint64_t>(time - epoch_start_) >> shift_; }

  [[gnu::always_inline]] bool place_if_free(Time time, Id action, Id argument) {
    const std::uint64_t slot = slot_of(time);
    if (slot >= num_slots) [[unlikely]]
      return false;
    const std::uint64_t word = used_slots_[slot / 64];
    if ((word >> slot % 64 & 1) != 0) [[unlikely]]
      return false;
    used_slots_[slot / 64] = word | std::uint64_t{1} << slot % 64;
    used_words_ |= std::uint64_t{1} << slot / 64;
    slots_[slot] = {time, action, argument};
    first_slot_ = std::min(first_slot_, slot);
    return true;
  }

  /// Also finds the event after it. That search is a chain of dependent loads, which can then overlap with the work
  /// of this event instead of delaying the next.
  Event take_first() {
    const std::uint64_t slot = first_slot_;
    Event event = slots_[slot];
    if ((event.action & has_list) != 0) [[unlikely]] {
      event.action ^= has_list;
      promote(slot);
      return event;
    }
    std::uint64_t& slots = used_slots_[slot / 64];
    slots &= slots - 1;
    // Without a branch, which could not be predicted.
    used_words_ &= used_words_ - static_cast<std::uint64_t>(slots == 0);
    if (used_words_ == 0) [[unlikely]] {
      first_slot_ = num_slots;
    } else {
      const auto word = static_cast<unsigned>(__builtin_ctzll(used_words_));
      first_slot_ = word * 64 + static_cast<unsigned>(__builtin_ctzll(used_slots_[word]));
    }
    return event;
  }

  bool is_wasteful() const { return crowding_ + sparseness_ > 4 * size() + 1024; }
  void push_rarely(Event event);
  void place(const Event& event);
  void add_to_list(std::uint64_t slot, Event event);
  void promote(std::uint64_t slot);
  void defer(const Event& event);
  bool open_next_epoch();
  void retune();
  void rebuild(int shift);

  Time epoch_start_ = 0;
  int shift_ = 16;  ///< A slot is 2^shift nanoseconds wide.
  std::uint64_t first_slot_ = num_slots;
  std::uint64_t used_words_ = 0;
  Time floor_ = 0;
  std::uint64_t num_pushed_ = 0;
  std::uint64_t num_popped_ = 0;

  // Work wasted since the last tuning, by slots that are too wide and too narrow.
  std::uint64_t crowding_ = 0;
  std::uint64_t sparseness_ = 0;
  std::uint64_t popped_at_tuning_ = 0;

  Pool<Link> links_;
  std::vector<Level> levels_;
  std::vector<Event> moving_;
  std::array<std::uint64_t, num_slots / 64> used_slots_{};
  // Left uninitialised, and read only where a bit says so.
  std::array<Event, num_slots> slots_;
  std::array<Id, num_slots> last_links_;
};

}  // namespace latecomer
