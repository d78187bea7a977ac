#pragma once

#include <bit>
#include <cstdint>
#include <cstring>

#include "sim/engine/event_lists.hpp"

namespace latecomer {

/// Orders events by time, then by insertion, at a cost that depends on neither their number nor their time scale.
///
/// The current epoch is a wheel of 4,096 slots, found through a bitmap. A slot holds its first event, and any others
/// in a sorted list. Later epochs wait unsorted in a radix tree of lists, so a million pending events are only ever
/// moved in sequence. Every move is stable, which settles ties without a counter. The slot width tunes itself, and
/// never affects the order.
class EventQueue {
 public:
  EventQueue() { slots_[num_slots] = {}; }

  /// The time of the last event popped.
  Time now() const { return now_; }

  /// The time must not be before `now`. An event over 200 years ahead is dropped.
  [[gnu::always_inline]] void push(Time time, Id action, Id argument) {
    const std::uint64_t slot = slot_of(time);
    if (slot >= num_slots) [[unlikely]]
      return defer(time, action, argument);
    if (!place_if_free(slot, {time, action, argument})) [[unlikely]]
      return push_behind(slot, {time, action, argument});
    first_slot_ = std::min(first_slot_, slot);
  }

  /// Whether there is an event. If so, `next_time` and then `pop` must come before the next push.
  bool has_next() { return first_slot_ != num_slots || open_next_epoch(); }
  Time next_time() const { return slots_[first_slot_].time; }
  /// That of the next event as things stand; 0 at the end of an epoch.
  Id likely_action() const { return slots_[first_slot_].action & ~has_list; }
  Event pop() {
    const Event event = take_first();
    now_ = event.time;
    ++num_popped_;
    return event;
  }

  std::uint64_t size() const;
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
    std::array<EventLists::List, 1 << digit_bits> buckets;
  };

  std::uint64_t slot_of(Time time) const { return static_cast<std::uint64_t>(time - epoch_start_) >> shift_; }

  [[gnu::always_inline]] bool place_if_free(std::uint64_t slot, Event event) {
    const std::uint64_t word = used_slots_[slot / 64];
    if ((word >> slot % 64 & 1) != 0) [[unlikely]]
      return false;
    used_slots_[slot / 64] = word | std::uint64_t{1} << slot % 64;
    slots_[slot] = event;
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
    // From this slot's byte, not its word, so that the next event is nearly always in view.
    static_assert(std::endian::native == std::endian::little);
    unsigned char* byte = reinterpret_cast<unsigned char*>(used_slots_.data()) + slot / 8;
    std::uint64_t ahead = 0;
    std::memcpy(&ahead, byte, sizeof ahead);
    ahead &= ahead - 1;
    std::memcpy(byte, &ahead, sizeof ahead);
    if (ahead == 0) [[unlikely]] {
      first_slot_ = first_used_from(slot / 64);
      ++sparseness_;
    } else {
      first_slot_ = slot / 8 * 8 + static_cast<unsigned>(std::countr_zero(ahead));
    }
    return event;
  }

  std::uint64_t first_used_from(std::uint64_t word) const {
    while (word < num_slots / 64 && used_slots_[word] == 0) ++word;
    return word == num_slots / 64 ? num_slots : word * 64 + static_cast<unsigned>(std::countr_zero(used_slots_[word]));
  }

  std::uint64_t tolerated_waste() const { return num_waiting_ + 1024; }
  [[gnu::noinline]] void push_behind(std::uint64_t slot, Event event);
  [[gnu::noinline]] void defer(Time time, Id action, Id argument);
  [[gnu::noinline]] void add_to_list(std::uint64_t slot, Event event);
  [[gnu::noinline]] void promote(std::uint64_t slot);
  [[gnu::noinline]] bool open_next_epoch();
  void add_to_tree(Time time, Id action, Id argument);
  void place(const Event* first, const Event* last);
  void retune();
  void rebuild(int shift, Time earliest);

  Time now_ = 0;
  Time epoch_start_ = 0;
  int shift_ = 16;  ///< A slot is 2^shift nanoseconds wide.
  std::uint64_t first_slot_ = num_slots;
  std::uint64_t num_popped_ = 0;
  std::uint64_t num_waiting_ = 0;  ///< In lists, not in slots.

  // Work wasted since the last tuning, by slots that are too wide and too narrow.
  std::uint64_t crowding_ = 0;
  std::uint64_t sparseness_ = 0;
  std::uint64_t popped_at_tuning_ = 0;

  Pool<Link> links_;
  EventLists lists_;
  std::array<std::unique_ptr<Level>, 64 / digit_bits> levels_;
  std::vector<Event> unplaced_;
  std::array<std::uint64_t, num_slots / 64 + 1> used_slots_{};  ///< The last word stays zero.
  // Left uninitialised, and read only where a bit says so.
  std::array<Event, num_slots + 1> slots_;
  std::array<Id, num_slots> last_links_;
};

}  // namespace latecomer
