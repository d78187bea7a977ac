#include "sim/engine/event_queue.hpp"

#include <algorithm>

namespace latecomer {
namespace {

constexpr std::uint64_t epoch_cost = 4;  // in steps along a list
constexpr int max_shift = 48;
// No epoch that begins by then reaches `never`.
constexpr Time horizon = never - (Time{1} << 61);

}  // namespace

std::uint64_t EventQueue::size() const {
  std::uint64_t count = num_waiting_;
  for (const std::uint64_t word : used_slots_) count += word == 0 ? 0 : static_cast<unsigned>(std::popcount(word));
  return count;
}

void EventQueue::push_behind(std::uint64_t slot, Event event) {
  add_to_list(slot, event);
  if (crowding_ + sparseness_ > tolerated_waste()) retune();
}

void EventQueue::add_to_list(std::uint64_t slot, Event event) {
  Event& first = slots_[slot];
  const bool is_listed = (first.action & has_list) != 0;
  const bool goes_first = event.time < first.time;
  first.action &= ~has_list;
  crowding_ += static_cast<std::uint64_t>(event.time != first.time);
  if (goes_first) std::swap(event, first);
  first.action |= has_list;

  ++num_waiting_;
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
  --num_waiting_;
}

[[gnu::always_inline]] inline void EventQueue::add_to_tree(Time time, Id action, Id argument) {
  const auto epoch = static_cast<std::uint64_t>(time) >> slot_bits >> shift_;
  const auto difference = epoch ^ static_cast<std::uint64_t>(epoch_start_) >> slot_bits >> shift_;
  const auto depth = static_cast<unsigned>(63 - std::countl_zero(difference | 1)) / digit_bits;
  const auto digit = (epoch >> (depth * digit_bits)) % 64;
  std::unique_ptr<Level>& level = levels_[depth];
  if (!level) [[unlikely]]
    level = std::make_unique<Level>();
  level->used |= std::uint64_t{1} << digit;
  ++num_waiting_;
  lists_.append(level->buckets[digit], time, action, argument);
}

void EventQueue::defer(Time time, Id action, Id argument) {
  if (time <= horizon) add_to_tree(time, action, argument);
}

/// Leaves `first_slot_` to the caller.
inline void EventQueue::place(const Event* first, const Event* last) {
  for (; first != last; ++first) {
    if (const std::uint64_t slot = slot_of(first->time); slot >= num_slots) {
      add_to_tree(first->time, first->action, first->argument);
    } else if (!place_if_free(slot, *first)) {
      add_to_list(slot, *first);
    }
  }
}

bool EventQueue::open_next_epoch() {
  sparseness_ += epoch_cost;
  if (crowding_ + sparseness_ > tolerated_waste()) retune();
  if (first_slot_ != num_slots) return true;

  const auto level = std::ranges::find_if(levels_, [](const auto& each) { return each && each->used != 0; });
  if (level == levels_.end()) return false;
  std::uint64_t& used = (*level)->used;
  EventLists::List& bucket = (*level)->buckets[static_cast<std::size_t>(std::countr_zero(used))];
  used &= used - 1;

  const Time earliest = bucket.earliest;
  epoch_start_ = earliest >> (shift_ + slot_bits) << (shift_ + slot_bits);
  // A dense cluster would take quadratic time to sort into wide slots.
  const std::uint64_t most_crowding = crowding_ + tolerated_waste();
  lists_.drain(bucket, [&](const Event* first, const Event* last) {
    num_waiting_ -= static_cast<std::uint64_t>(last - first);
    if (crowding_ <= most_crowding) return place(first, last);
    unplaced_.insert(unplaced_.end(), first, last);
  });
  first_slot_ = slot_of(earliest);
  if (!unplaced_.empty()) rebuild(std::max(shift_ - 4, 0), earliest);
  return true;
}

void EventQueue::retune() {
  const std::uint64_t popped = num_popped_ - popped_at_tuning_;
  int change = 0;
  if (crowding_ + sparseness_ > popped / 16) {
    if (crowding_ > 4 * sparseness_) {
      change = -std::clamp(static_cast<int>(std::bit_width(crowding_ / (popped + num_waiting_ + 1))) + 1, 1, 6);
    } else if (sparseness_ > 4 * crowding_) {
      change = std::clamp(static_cast<int>(std::bit_width(8 * sparseness_ / (popped + 1))), 1, 8);
      if (sparseness_ > epoch_cost * popped) change = 8;
    }
  }
  const int shift = std::clamp(shift_ + change, 0, max_shift);
  if (shift != shift_) rebuild(shift, now_);
  crowding_ = sparseness_ = 0;
  popped_at_tuning_ = num_popped_;
}

/// No event, now or later, is before `earliest`.
void EventQueue::rebuild(int shift, Time earliest) {
  std::vector<Event> events;
  events.reserve(num_waiting_ + unplaced_.size() + num_slots);
  first_slot_ = first_used_from(0);
  while (first_slot_ != num_slots) events.push_back(take_first());
  const auto collect = [&](const Event* first, const Event* last) { events.insert(events.end(), first, last); };
  for (const std::unique_ptr<Level>& level : levels_) {
    for (; level && level->used != 0; level->used &= level->used - 1)
      lists_.drain(level->buckets[static_cast<std::size_t>(std::countr_zero(level->used))], collect);
  }
  collect(unplaced_.data(), unplaced_.data() + unplaced_.size());
  unplaced_ = std::vector<Event>();
  num_waiting_ = 0;

  shift_ = shift;
  epoch_start_ = earliest >> (shift_ + slot_bits) << (shift_ + slot_bits);
  // In time order, events join the ends of their lists, however crowded those are.
  std::erase_if(events, [&](const Event& event) {
    if (slot_of(event.time) < num_slots) return false;
    add_to_tree(event.time, event.action, event.argument);
    return true;
  });
  std::stable_sort(events.begin(), events.end(), [](const Event& a, const Event& b) { return a.time < b.time; });
  place(events.data(), events.data() + events.size());
  first_slot_ = first_used_from(0);
  crowding_ = sparseness_ = 0;
}

}  // namespace latecomer
