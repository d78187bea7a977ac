#pragma once

#include <bit>
#include <cstdint>
#include <memory>

#include "sim/base/containers.hpp"
#include "sim/base/time.hpp"

namespace latecomer {

/// A key's value, or a digest of it. It is 0 before any update.
using KeyState = std::uint64_t;

/// What a message does to its key's state.
enum class Effect : std::uint8_t { overwrite, increment, append };

constexpr KeyState updated(KeyState state, Effect effect, std::uint64_t payload) {
  if (effect == Effect::overwrite) return payload;
  if (effect == Effect::increment) return state + payload;
  return (std::rotl(state, 23) ^ payload) * 0x9E3779B97F4A7C15;
}

/// What has become of a message, over all its copies.
struct Fate {
  Id num_working = 0;
  bool has_finished = false;
  bool is_applied = false;
};

/// One delivery of a message, as a handler sees it.
struct Update {
  /// For keeping score. No strategy may read it.
  struct Truth {
    std::shared_ptr<Fate> fate;
    Time sent = 0;
    Time finished = 0;
  };

  /// Never 0, and unrelated to any other message's, so that two errors do not cancel.
  std::uint64_t payload() const;

  std::int64_t id = 0;      ///< The application's id: the publisher's count over the whole topic, from 0.
  std::int64_t number = 0;  ///< The publisher's count within the key, from 0.
  Id key = 0;
  Id copy = 0;     ///< Tells apart the broker's ids for a message whose publish was retried.
  Id worker = 0;   ///< Differs between runs that go on at once.
  Time stamp = 0;  ///< When it was sent, by the publisher's clock.
  Time started = 0;
  Truth truth{};
};

}  // namespace latecomer
