#pragma once

#include <optional>

#include "models/handlers/score.hpp"

namespace latecomer {

class Chain;

/// Whether a run may do its work.
struct Admission {
  bool works = true;
  bool acks = false;  ///< If it does not work: whether it acks or nacks,
  Time pause = 0;     ///< and after how long.
};

/// One link of a chain. All but the last pass updates on; the last keeps the state.
class Handler {
 public:
  Handler(const Handler&) = delete;
  Handler& operator=(const Handler&) = delete;
  virtual ~Handler() = default;

  /// First link only: a run is about to work. If admitted, it ends in `receive` or `abandon`.
  virtual Admission admit(const Update& /*update*/) { return {}; }
  virtual void abandon(const Update& /*update*/, bool /*crashed*/) {}

  virtual void receive(const Update& update) = 0;
  /// Gets what was given to `wake_at`.
  virtual void wake(Id /*key*/, std::int64_t /*number*/) {}
  /// Nothing more will be received.
  virtual void close() {}

  /// Messages, ids or events that it stores now, beyond a value for each key.
  virtual std::int64_t num_held() const { return 0; }
  /// About what that costs this program, for `memory_limit`.
  virtual std::size_t bytes() const { return static_cast<std::size_t>(num_held()) * 48; }
  /// Last link only. Empty if the key's process has failed.
  virtual std::optional<KeyState> state_of(Id /*key*/) { return std::nullopt; }

 protected:
  static constexpr std::size_t waiting_update_bytes = 3 * sizeof(Update);

  explicit Handler(Chain& chain) : chain_(chain) {}

  Time now() const;
  Score& score() const;
  void pass_on(const Update& update) { next_->receive(update); }
  /// Timers cannot be cancelled. One that is due fires before a delivery of the same instant.
  void wake_at(Time time, Id key = 0, std::int64_t number = 0);
  /// Changes the state, and has that scored.
  void apply(const Update& update, KeyState& state);

 private:
  friend class Chain;

  Chain& chain_;
  Handler* next_ = nullptr;
};

/// The largest multiple of `step` that is not above `time`, in steps. A skewed clock can read less than 0.
constexpr std::int64_t whole_steps(Time time, Time step) { return time / step - (time % step < 0 ? 1 : 0); }

}  // namespace latecomer
