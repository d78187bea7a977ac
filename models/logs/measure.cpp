#include "models/logs/log.hpp"
#include "sim/metrics/order.hpp"
#include "sim/metrics/tally.hpp"

namespace latecomer {

Observation measure(std::shared_ptr<const Log> shared, const std::string& name, const MeasureOptions& /*options*/) {
  const Log& log = *shared;
  const std::vector<Time>& sent = log.send_times();
  OrderMetrics order;
  LatencyMetrics latency;
  Tally tally;
  tally.keep_history();
  for (std::size_t row = 0; row < log.num_deliveries(); ++row) {
    tally.add(log.place[row] + 1);
    if (!log.is_first[row]) continue;
    order.add({log.place[row], sent.empty() ? 0 : sent[row], log.key.empty() ? 0 : log.key[row],
               log.source.empty() ? 0 : log.source[row]});
    if (!sent.empty() && !log.received.empty()) latency.add(std::max<Time>(log.received[row] - sent[row], 0));
  }
  Observation observation;
  observation.name = name;
  observation.figures.add("delivered", order.count());
  order.report_shares(observation.figures);
  tally.report(observation.figures);
  order.report_waits(observation.figures);
  latency.report(observation.figures);
  observation.history = tally.history();
  observation.log = std::move(shared);
  return observation;
}

}  // namespace latecomer
