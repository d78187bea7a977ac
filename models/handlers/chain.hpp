#pragma once

#include <memory>
#include <queue>
#include <vector>

#include "models/handlers/strategy.hpp"

namespace latecomer {

/// A consumer's handlers, fed with the starts and finishes of runs by a simulation or a log. Times never fall.
/// It keeps its own timers, and catches up with them at each call, so that it adds no event to a simulation.
class Chain {
 public:
  /// The consumer must have handlers.
  Chain(const Section& consumer, Timing timing);

  /// Whether `begin` can turn a run away.
  bool is_guarded() const { return strategies_[0]->role == Strategy::Role::admits; }

  /// A message that the consumer should get, in the order sent. Only its id and key are read.
  void expect(const Update& update) { score_.expect(update); }
  /// At `update.started`. A run that works ends in `finish` or `abandon`.
  Admission begin(const Update& update);
  void finish(Update update, Time time);
  void abandon(const Update& update, Time time, bool crashed);
  /// Nothing more will come: the timers run out.
  void close();

  /// About how much of this program's memory the handlers use.
  std::size_t bytes() const;
  void report(Row& row) const;

 private:
  friend class Handler;
  struct Timer {
    bool operator>(const Timer& other) const { return time != other.time ? time > other.time : serial > other.serial; }

    Time time;
    std::int64_t serial;
    Handler* handler;
    Id key;
    std::int64_t number;
  };

  void run_timers(Time until);
  void advance(Time time);
  void note_memory();

  std::vector<const Strategy*> strategies_;
  Score score_;
  Time now_ = std::numeric_limits<Time>::min();
  std::int64_t num_timers_ = 0;
  std::priority_queue<Timer, std::vector<Timer>, std::greater<>> timers_;
  std::vector<std::unique_ptr<Handler>> handlers_;
};

}  // namespace latecomer
