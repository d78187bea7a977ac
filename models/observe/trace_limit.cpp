#include "models/observe/trace_limit.hpp"

#include "models/publish/rate_curve.hpp"
#include "sim/base/error.hpp"

namespace latecomer {

void require_traceable(const Scenario& scenario) {
  constexpr auto limit = static_cast<double>(max_trace_rows);
  const Section& run = scenario.run();
  for (const Section& publisher : scenario.sections(Kind::publisher)) {
    const bool sends_more = run.is_written("messages")
                                ? run.number("messages") > limit
                                : RateCurve(publisher, run.number("load_factor")).time_of(limit) < run.time("duration");
    if (sends_more || publisher.number("backlog") > limit)
      refuse("a trace holds at most 20 million rows, and this run has more messages; shorten it");
  }
}

}  // namespace latecomer
