#include <cstdio>

#include "models/simulate.hpp"

int main() {
  const auto scenario = latecomer::Scenario::load("pubsub-push", {{"messages", 10'000}});
  for (const int rate : {1, 10, 100}) {
    const latecomer::RunResult result = latecomer::simulate(scenario.with({{"publisher.rate", rate}}), {.seed = 1});
    std::printf("%d/s: %.2f%% reordered\n", rate, result.rows[0].figures["reordered_pct"]);
  }
}
