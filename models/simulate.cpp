#include "models/simulate.hpp"

#include <algorithm>
#include <memory>

#include "models/deployment.hpp"

namespace latecomer {

void add_caveat(std::vector<Caveat>& caveats, Caveat caveat) {
  const auto same_topic = [&](const Caveat& known) { return known.topic == caveat.topic; };
  if (std::none_of(caveats.begin(), caveats.end(), same_topic)) caveats.push_back(std::move(caveat));
}

RunResult simulate(const Scenario& scenario, const RunOptions& options) {
  scenario.require_complete();
  if (scenario.varies()) return simulate(scenario.for_replication(options.seed, options.replication), options);
  const auto deployment = std::make_unique<Deployment>(scenario, options);
  deployment->run().execute();
  return deployment->report();
}

}  // namespace latecomer
