// Costs per event, without a process's start-up. Run it from the project's root.
#include <benchmark/benchmark.h>

#include <memory>

#include "models/scenario/presets.hpp"
#include "models/simulate.hpp"
#include "sim/engine/event_queue.hpp"

namespace latecomer {
namespace {

benchmark::Counter each(double count) { return {count, benchmark::Counter::kIsRate | benchmark::Counter::kInvert}; }

/// Each event that is popped is pushed again, an exponential delay later.
void hold(benchmark::State& state, Time mean_delay) {
  const auto queue = std::make_unique<EventQueue>();
  Stream random(1);
  std::vector<Time> delays(4093);
  for (Time& delay : delays)
    delay = to_time(static_cast<double>(mean_delay) * Distribution::exponential().value(random()));
  const auto draw = [&] {
    return delays[random.below(4093)] + random.below(static_cast<Id>(std::min(mean_delay, second) / 100));
  };
  for (Id index = 0; index < state.range(0); ++index) queue->push(draw(), 0, index);
  while (state.KeepRunning()) {
    if (!queue->has_next()) return state.SkipWithError("the clock ran out");
    const Event event = queue->pop();
    queue->push(event.time + draw(), 0, event.argument);
  }
  state.counters["per_event"] = each(static_cast<double>(state.iterations()));
}

void run(benchmark::State& state, const Scenario& scenario) {
  double events = 0;
  std::uint64_t replication = 0;
  while (state.KeepRunning()) events += static_cast<double>(simulate(scenario, {1, replication++}).num_events);
  state.counters["per_event"] = each(events);
  state.counters["events"] = {events, benchmark::Counter::kAvgIterations};
}

void register_benchmarks() {
  // A hundred events that are days apart use up the clock's range in a million steps.
  benchmark::RegisterBenchmark("queue/microseconds", hold, 500 * microsecond)
      ->Arg(100)
      ->Arg(1'000'000)
      ->Iterations(10'000'000);
  benchmark::RegisterBenchmark("queue/days", hold, 2 * day)->Arg(100)->Iterations(2'000'000);
  benchmark::RegisterBenchmark("queue/days", hold, 2 * day)->Arg(1'000'000)->Iterations(10'000'000);
  const auto add = [](const std::string& name, const Scenario& scenario) {
    benchmark::RegisterBenchmark(name.c_str(), run, scenario)->Unit(benchmark::kMillisecond)->MinTime(0.1);
  };
  add("reference", Scenario::load("bench/pipeline.toml", {{"messages", 500'000}}));
  add("experiment/100-a-second", Scenario::load("pubsub-experiment-2020", {{"publisher.rate", 100}}));
  for (const std::string& name : preset_names()) {
    // The brokers' presets are so short that they would measure the set-up.
    Scenario scenario = Scenario::load(name);
    if (find_preset(name)->folder.empty()) scenario = scenario.with({{"messages", 100'000}});
    add("preset/" + name, scenario);
    // So are the cases that follow a few messages.
    if (simulate(scenario, {}).num_events < 1000)
      add("preset/" + name + "/with-a-backlog", scenario.with({{"publisher.backlog", 5000}, {"drain_limit", "7d"}}));
  }
}

}  // namespace
}  // namespace latecomer

int main(int argc, char** argv) {
  latecomer::register_benchmarks();
  benchmark::Initialize(&argc, argv);
  benchmark::RunSpecifiedBenchmarks();
}
