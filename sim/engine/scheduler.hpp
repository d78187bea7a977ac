#pragma once

#include <functional>
#include <type_traits>
#include <vector>

#include "sim/engine/event_queue.hpp"

// The event loop keeps almost nothing in registers, so what it calls need not save any.
#if __has_cpp_attribute(gnu::no_callee_saved_registers)
#define LATECOMER_SAVES_NO_REGISTERS __attribute__((no_callee_saved_registers))
#else
#define LATECOMER_SAVES_NO_REGISTERS
#endif

/// For the definition of a method that is bound, and that every message passes through: all that it calls is inlined,
/// except what is marked `noinline`.
#define LATECOMER_HOT_ACTION [[gnu::always_inline, gnu::flatten]] inline

namespace latecomer {

/// A member function that events can call; made by `Scheduler::bind`.
enum class Action : Id {};

/// The clock and the event loop.
class Scheduler {
 public:
  /// `Method` takes one `Id`, or nothing. The object must stay where it is while events can run.
  template <auto Method, class Object>
  Action bind(Object* object) {
    targets_.push_back({&call<Method, Object>, object});
    return static_cast<Action>(targets_.size() - 1);
  }

  Time now() const { return queue_.now(); }
  /// `time` must not be in the past. An event at `never` does not run.
  [[gnu::always_inline]] void at(Time time, Action action, Id argument = 0) {
    queue_.push(time, static_cast<Id>(action), argument);
  }
  [[gnu::always_inline]] void after(Time delay, Action action, Id argument = 0) {
    at(later(now(), delay), action, argument);
  }

  /// Runs up to `num_events`. Returns false once the simulation is over: no event is left, or the next is past the end.
  bool advance(int num_events);
  /// Events after this time do not run.
  void end_at(Time end) {
    end_ = std::min(end, end_);
    pause_ = std::min(pause_, end_);
  }
  /// The running event is the last.
  void stop() { end_ = pause_ = -1; }
  /// Calls `look` before the first event later than `time`, with that event's time; it returns the next `time`, which
  /// is no sooner. It is no event, and must change nothing. There is one watcher at most.
  void watch_clock(Time time, std::function<Time(Time)> look) {
    look_ = std::move(look);
    pause_ = std::min(time, end_);
  }

  /// Whether the simulation ended with events still to come.
  bool has_reached_end() const { return has_reached_end_; }
  std::uint64_t num_events() const { return queue_.num_popped(); }
  std::size_t bytes() const { return queue_.size() * sizeof(Event); }

 private:
  using Function = void(LATECOMER_SAVES_NO_REGISTERS*)(void*, Id);
  struct Target {
    Function function;
    void* object;
  };

  template <auto Method, class Object>
  LATECOMER_SAVES_NO_REGISTERS static void call(void* object, Id argument) {
    if constexpr (std::is_invocable_v<decltype(Method), Object*>) {
      (static_cast<Object*>(object)->*Method)();
    } else {
      (static_cast<Object*>(object)->*Method)(argument);
    }
  }

  [[gnu::cold]] bool passes_pause(Time time);

  Time end_ = never - 1;
  Time pause_ = never - 1;  ///< The end, or the watcher's time if that is sooner.
  std::function<Time(Time)> look_;
  bool has_reached_end_ = false;
  std::vector<Target> targets_;
  EventQueue queue_;
};

}  // namespace latecomer
