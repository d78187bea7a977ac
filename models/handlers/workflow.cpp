#include <list>
#include <map>

#include "models/handlers/strategy.hpp"

namespace latecomer {
namespace {

/// Each key is a workflow that awaits its steps' results in order. A result is recorded in the history whenever it
/// comes, and wakes the workflow, which first replays that history unless a worker still has it cached.
class Workflows final : public Handler {
 public:
  Workflows(Chain& chain, const Section& consumer)
      : Handler(chain),
        events_per_step_(consumer.count("workflow.events_per_step")),
        fixed_events_(consumer.count("workflow.fixed_events")),
        history_limit_(to_time(consumer.number("workflow.history_limit"))),
        continue_at_(to_time(consumer.number("workflow.continue_as_new"))),
        cache_size_(consumer.count("workflow.cache_size")),
        cache_timeout_(consumer.time("workflow.cache_timeout")) {}

  void receive(const Update& update) override {
    Workflow& workflow = workflows_[update.key];
    const bool is_repeat = update.number < workflow.next || early_.contains({update.key, update.number});
    if (!workflow.state || is_repeat) return;
    if (!keep_cached(update.key, workflow)) score().replayed(update.key, workflow.num_events, now());
    resize_history(workflow, std::max(workflow.num_events, fixed_events_) + events_per_step_);
    if (workflow.num_events > history_limit_) return terminate(update.key, workflow);

    auto result = early_.emplace(Step(update.key, update.number), update).first;
    for (; result != early_.end() && result->first == Step(update.key, workflow.next); ++workflow.next) {
      apply(result->second, *workflow.state);
      result = early_.erase(result);
    }
    if (workflow.num_events >= continue_at_) resize_history(workflow, 0);
  }
  std::int64_t num_held() const override { return num_events_; }
  std::size_t bytes() const override { return early_.size() * waiting_update_bytes; }
  std::optional<KeyState> state_of(Id key) override { return workflows_[key].state; }

 private:
  using Step = std::pair<Id, std::int64_t>;
  struct Workflow {
    std::optional<KeyState> state = 0;
    std::int64_t next = 0;
    std::int64_t num_events = 0;
    Time cached_until = 0;
    std::optional<std::list<Id>::iterator> cache_entry;
  };

  /// Returns whether it was cached already.
  bool keep_cached(Id key, Workflow& workflow) {
    const bool was_cached = workflow.cache_entry && now() < workflow.cached_until;
    if (workflow.cache_entry) cache_.erase(*workflow.cache_entry);
    workflow.cache_entry = cache_.insert(cache_.end(), key);
    workflow.cached_until = cache_timeout_ == never ? never : later(now(), cache_timeout_);
    if (cache_.size() > cache_size_) {
      workflows_[cache_.front()].cache_entry.reset();
      cache_.pop_front();
    }
    return was_cached;
  }
  void resize_history(Workflow& workflow, std::int64_t num_events) {
    num_events_ += num_events - std::exchange(workflow.num_events, num_events);
  }
  void terminate(Id key, Workflow& workflow) {
    workflow.state.reset();
    early_.erase(early_.lower_bound({key, 0}), early_.lower_bound({key + 1, 0}));
    score().failed();
  }

  std::int64_t events_per_step_;
  std::int64_t fixed_events_;
  std::int64_t history_limit_;
  std::int64_t continue_at_;
  Id cache_size_;
  Time cache_timeout_;
  KeyMap<Workflow> workflows_;
  std::map<Step, Update> early_;  ///< Results that the workflow has not yet asked for.
  std::list<Id> cache_;           ///< Keys, the least recently used first.
  std::int64_t num_events_ = 0;
};

}  // namespace

void register_workflow(Catalog& catalog) {
  const Declarations settings =
      add_strategy(catalog, {.name = "workflow", .role = Strategy::Role::keeps_state, .make = make_handler<Workflows>});
  settings
      .add("workflow.engine", Type::choice, "temporal", Basis::example,
           "Whose defaults the other workflow settings take.")
      .one_of({"temporal"})
      .implies("durable-functions", Basis::documented,
               {{"workflow.events_per_step", 4},
                {"workflow.fixed_events", 4},
                {"workflow.history_limit", "unlimited"},
                {"workflow.cache_timeout", "0s"}});
  settings.add("workflow.events_per_step", Type::count, 6, Basis::documented, "History events that each message adds.")
      .range(1, 1000);
  settings.add("workflow.fixed_events", Type::count, 5, Basis::documented, "Further events that every history has.")
      .range(0, 1000);
  settings
      .add("workflow.history_limit", Type::count, 51'200, Basis::documented,
           "A workflow with more events than this is terminated.")
      .positive()
      .or_unlimited();
  settings
      .add("workflow.continue_as_new", Type::count, "unlimited", Basis::off,
           "A workflow with this many events carries its state over to an empty history. Temporal suggests 4,096.")
      .positive()
      .or_unlimited();
  settings
      .add("workflow.cache_size", Type::count, 10'000, Basis::assumed,
           "Workflows that the workers keep in memory, and so need not replay.")
      .or_unlimited();
  settings
      .add("workflow.cache_timeout", Type::duration, "unlimited", Basis::assumed,
           "How long an idle workflow stays there. Durable Functions' extended sessions last 30s.")
      .or_unlimited();
}

}  // namespace latecomer
