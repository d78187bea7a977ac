#include "sim/engine/event_queue.hpp"

#include <bit>

namespace latecomer {
namespace {

constexpr std::uint64_t epoch_cost = 8;  // in steps along a list
constexpr std::size_t max_idle_capacity = 8192;
constexpr int max_shift = 48;
// No epoch that begins by then reaches `never`.
constexpr Time horizon = never - (Time{1} << 61);

}  // namespace

void EventQueue::push_rarely(Event event) {
  const std::uint64_t slot = slot_of(event.time);
  if (slot >= num_slots) return defer(event);
  add_to_list(slot, event);
  if (is_wasteful()) retune();
}

inline void EventQueue::place(const Event& event) {
  if (place_if_free(event.time, event.action, event.argument)) return;
  const std::uint64_t slot = slot_of(event.time);
  slot >= num_slots ? defer(event) : add_to_list(slot, event);
}

void EventQueue::add_to_list(std::uint64_t slot, Event event) {
  Event& first = slots_[slot];
  const bool is_listed = (first.action & has_list) != 0;
  const bool goes_first = event.time < first.time;
  first.action &= ~has_list;
  crowding_ += static_cast<std::uint64_t>(event.time != first.time);
  if (goes_first) std::swap(event, first);
  first.action |= has_list;

  const Id id = links_.add();
  links_[id] = {id, event};
  Id& last = last_links_[slot];
  if (!is_listed) {
    last = id;
    return;
  }
  Id before = last;
  if (!goes_first && event.time >= links_[last].event.time) {
    last = id;
  } else if (!goes_first) {
    for (; links_[links_[before].next].event.time <= event.time; before = links_[before].next) ++crowding_;
  }
  links_[id].next = links_[before].next;
  links_[before].next = id;
}

/// Moves the head of a slot's list into the slot.
void EventQueue::promote(std::uint64_t slot) {
  const Id last = last_links_[slot];
  const Id head = links_[last].next;
  slots_[slot] = links_[head].event;
  slots_[slot].action |= head == last ? 0 : has_list;
  links_[last].next = links_[head].next;
  links_.remove(head);
}

void EventQueue::defer(const Event& event) {
  if (event.time > horizon) {
    --num_pushed_;
    return;
  }
  const int epoch_bits = shift_ + slot_bits;
  const auto difference = static_cast<std::uint64_t>(event.time ^ epoch_start_) >> epoch_bits;
  const auto level = static_cast<std::size_t>(63 - std::countl_zero(difference)) / digit_bits;
  const auto digit = (static_cast<std::uint64_t>(event.time) >> epoch_bits >> (level * digit_bits)) % 64;
  if (level >= levels_.size()) levels_.resize(level + 1);
  levels_[level].used |= std::uint64_t{1} << digit;
  levels_[level].buckets[digit].push_back(event);
}

bool EventQueue::open_next_epoch() {
  sparseness_ += epoch_cost;
  if (is_wasteful()) retune();
  if (used_words_ != 0) return true;

  const auto level = std::find_if(levels_.begin(), levels_.end(), [](const Level& each) { return each.used != 0; });
  if (level == levels_.end()) return false;
  moving_.swap(level->buckets[static_cast<std::size_t>(std::countr_zero(level->used))]);
  level->used &= level->used - 1;

  Time earliest = never;
  for (const Event& event : moving_) earliest = std::min(earliest, event.time);
  epoch_start_ = earliest >> (shift_ + slot_bits) << (shift_ + slot_bits);
  floor_ = earliest;
  for (std::size_t index = 0; index < moving_.size(); ++index) {
    place(moving_[index]);
    if (crowding_ <= 4 * size() + 1024) continue;
    // A dense cluster would take quadratic time to sort into wide slots.
    moving_.erase(moving_.begin(), moving_.begin() + static_cast<std::ptrdiff_t>(index) + 1);
    rebuild(std::max(shift_ - 4, 0));
    return true;
  }
  moving_.clear();
  if (moving_.capacity() > max_idle_capacity) moving_.shrink_to_fit();
  return true;
}

void EventQueue::retune() {
  const std::uint64_t popped = num_popped_ - popped_at_tuning_;
  int change = 0;
  if (crowding_ + sparseness_ > popped / 16) {
    if (crowding_ > 4 * sparseness_) {
      change = -std::clamp(static_cast<int>(std::bit_width(crowding_ / (popped + size() + 1))) + 1, 1, 6);
    } else if (sparseness_ > 4 * crowding_) {
      change = std::clamp(static_cast<int>(std::bit_width(4 * sparseness_ / (popped + 1))), 1, 8);
    }
  }
  const int shift = std::clamp(shift_ + change, 0, max_shift);
  if (shift != shift_) rebuild(shift);
  crowding_ = sparseness_ = 0;
  popped_at_tuning_ = num_popped_;
}

void EventQueue::rebuild(int shift) {
  std::vector<Event> events;
  events.reserve(size());
  const auto collect = [&](std::vector<Event>& bucket) {
    events.insert(events.end(), bucket.begin(), bucket.end());
    bucket.clear();
    if (bucket.capacity() > max_idle_capacity) bucket.shrink_to_fit();
  };
  while (used_words_ != 0) events.push_back(take_first());
  for (Level& level : levels_) {
    for (; level.used != 0; level.used &= level.used - 1) {
      collect(level.buckets[static_cast<std::size_t>(std::countr_zero(level.used))]);
    }
  }
  collect(moving_);

  shift_ = shift;
  epoch_start_ = floor_ >> (shift_ + slot_bits) << (shift_ + slot_bits);
  // In time order, events join the ends of their lists, however crowded those are.
  const auto in_epoch = [&](const Event& event) { return (event.time - epoch_start_) >> (shift_ + slot_bits) == 0; };
  const auto end_of_epoch = std::stable_partition(events.begin(), events.end(), in_epoch);
  std::stable_sort(events.begin(), end_of_epoch, [](const Event& a, const Event& b) { return a.time < b.time; });
  for (const Event& event : events) place(event);
  crowding_ = 0;
}

}  // namespace latecomer
