#include "models/simulate.hpp"

#include <algorithm>
#include <memory>

#include "models/deployment.hpp"

namespace latecomer {
namespace {

void add_slice(RunResult& whole, RunResult slice, const Slicing& slicing) {
  for (std::size_t index = 0; index < slice.rows.size(); ++index)
    whole.rows[slicing.consumers()[index].row] = std::move(slice.rows[index]);
  for (Caveat& caveat : slice.caveats) add_caveat(whole.caveats, std::move(caveat));
  // Whichever slice it comes from, this one leads.
  std::stable_partition(whole.caveats.begin(), whole.caveats.end(),
                        [](const Caveat& caveat) { return caveat.topic == "cut short"; });
  for (auto& [name, table] : slice.details) {
    if (const auto [known, is_new] = whole.details.try_emplace(name); is_new) {
      known->second = std::move(table);
    } else {
      known->second.append(table);
    }
  }
  whole.num_events += slice.num_events;
}

}  // namespace

void add_caveat(std::vector<Caveat>& caveats, Caveat caveat) {
  const auto same_topic = [&](const Caveat& known) { return known.topic == caveat.topic; };
  if (std::ranges::none_of(caveats, same_topic)) caveats.push_back(std::move(caveat));
}

RunResult simulate(const Scenario& scenario, const RunOptions& options) {
  scenario.require_complete();
  if (scenario.varies()) return simulate(scenario.for_replication(options.seed, options.replication), options);
  Slicing slicing(scenario, options.slice_size);
  RunResult result;
  result.rows.resize(slicing.num_rows());
  for (bool has_more = true; has_more;) {
    const auto deployment = std::make_unique<Deployment>(scenario, options, slicing);
    deployment->run().execute();
    add_slice(result, deployment->report(), slicing);
    has_more = slicing.advance(deployment->num_sent());
  }
  slicing.conclude(result);
  return result;
}

}  // namespace latecomer
