#pragma once

#include <vector>

#include "models/handlers/update.hpp"
#include "sim/base/key_map.hpp"

namespace latecomer {

/// The set of updates that each key has had, by number.
class History {
 public:
  /// Returns whether the update is new.
  bool insert(const Update& update) {
    std::vector<std::uint64_t>& payloads = payloads_[update.key];
    const auto number = static_cast<std::size_t>(update.number);
    if (number >= payloads.size()) payloads.resize(number + 1, absent);
    const bool is_new = std::exchange(payloads[number], update.payload()) == absent;
    size_ += is_new ? 1 : 0;
    return is_new;
  }
  /// The state that the key's updates give in the order of their numbers.
  KeyState fold(Id key, Effect effect) {
    KeyState state = 0;
    for (const std::uint64_t payload : payloads_[key]) {
      if (payload != absent) state = updated(state, effect, payload);
    }
    return state;
  }
  /// One more than the key's highest number.
  std::int64_t extent(Id key) { return static_cast<std::int64_t>(payloads_[key].size()); }
  /// Over all keys.
  std::int64_t size() const { return size_; }

 private:
  static constexpr std::uint64_t absent = 0;

  KeyMap<std::vector<std::uint64_t>> payloads_;
  std::int64_t size_ = 0;
};

}  // namespace latecomer
