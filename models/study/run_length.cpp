#include "models/study/run_length.hpp"

#include <algorithm>
#include <cmath>

#include "models/deployment.hpp"
#include "models/publish/rate_curve.hpp"
#include "models/scenario/catalog.hpp"
#include "sim/base/text.hpp"
#include "sim/study/target.hpp"

namespace latecomer {
namespace {

// A run is lengthened no further than either of these.
constexpr double most_messages = 50'000;
constexpr double most_seconds = 7 * 86'400;

/// A share or a quantile is judged from runs with this many messages beyond it, and is taken to be at most 1%.
constexpr double messages_in_tail = 30;
constexpr double usual_tail = 0.01;
/// A run's 99th percentile of latency reaches its long-run value only once a few slow spells lie beyond it.
constexpr double spells_for_p99 = 500;

/// The longest that one draw of a topic's shared delay lasts; 0 if none has a tail that a short run could miss.
double spell_seconds(const Scenario& scenario) {
  double seconds = 0;
  for (const Section& topic : scenario.sections(Kind::topic)) {
    const Distribution& shared = topic.distribution("shared_delay");
    if (shared.quantile(0.99) > 1.5 * shared.quantile(0.9) + topic.distribution("latency").quantile(0.99))
      seconds = std::max(seconds, topic.number("shared_delay_period"));
  }
  return seconds;
}

/// Whether a figure keeps its meaning in a longer run, as a share or a delay does and a total does not.
bool is_lengthless(std::string_view figure) {
  const auto has = [&](std::string_view part) { return figure.contains(part); };
  return has("_pct") || has("_ms") || has("_p99") || has("_mean") || has("_month_usd") || has("throughput") ||
         has("achieved_rate") || has("_per_");
}

std::unique_ptr<Part> note_length(Deployment& deployment) {
  const Scenario& scenario = deployment.scenario();
  const Section& run = scenario.run();
  if (run.is_written("duration") && run.value("duration").basis == Basis::assumed) {
    deployment.run().caveat("length", text("No duration was given, so a run lasts {}, to hold enough messages.",
                                           describe_quantity(run.number("duration"), Unit::duration)));
  }
  const double seconds =
      run.is_written("messages") ? run.number("messages") / steady_rate(scenario) : run.number("duration");
  if (const double spell = spell_seconds(scenario); seconds < spell * spells_for_p99 / 5) {
    deployment.run().caveat("spells", text("Short runs mostly miss the rare slow spells, so latency_p99_ms is lower "
                                           "than over a long time. For that, set duration to {} or more.",
                                           describe_quantity(spell * spells_for_p99, Unit::duration)));
  }
  return nullptr;
}

}  // namespace

double peak_rate(const Scenario& scenario) {
  double rate = 0;
  for (const Section& publisher : scenario.sections(Kind::publisher)) rate += RateCurve::peak_rate(publisher);
  return rate * scenario.run().number("load_factor");
}

double steady_rate(const Scenario& scenario) {
  if (!scenario.sections(Kind::fault).empty()) return 0;
  for (const Section& publisher : scenario.sections(Kind::publisher)) {
    const bool is_steady = publisher.value("schedule").written.items.empty() && publisher.number("spike.factor") == 1 &&
                           publisher.number("daily.amplitude") == 0 && publisher.number("backlog") == 0 &&
                           publisher.text("arrivals") != "replay";
    if (!is_steady) return 0;
  }
  return peak_rate(scenario);
}

Scenario RunLength::apply_to(Scenario scenario) const {
  const Section& run = scenario.run();
  if (run.is_written("duration") || run.is_written("messages")) return scenario;
  const double rate = steady_rate(scenario);
  if (!(rate > 0)) return scenario;
  const double wanted = std::max(least_messages / rate, least_spells > 0 ? least_spells * spell_seconds(scenario) : 0);
  const double seconds = std::round(std::min({wanted, most_messages / rate, most_seconds}));
  if (seconds <= run.number("duration")) return scenario;
  return scenario.with({scenario.numeric("duration", seconds)}, Basis::assumed);
}

RunLength length_to_solve(const Node& request) {
  std::vector<Target> aims;
  for (const Node& typed : request["targets"].items) {
    for (Target& target : parse_targets(typed.text)) aims.push_back(std::move(target));
  }
  for (const char* objective : {"minimize", "maximize"}) {
    const std::string& figure = request[objective].text;
    if (!figure.empty() && request["for"].find(figure) == nullptr) aims.push_back({figure, unlimited});
  }
  RunLength length{messages_in_tail / usual_tail};
  for (const auto& [whole_name, bound, is_upper, is_strict] : aims) {
    const std::string figure = whole_name.substr(whole_name.rfind('.') + 1);
    // A bound on a total is for a run of the length that the scenario states. Only "none at all" holds for any.
    if (!is_lengthless(figure) && bound != 0) return {0};
    double tail = !figure.contains("_p999") ? usual_tail : 0.001;
    if (figure.ends_with("_pct") && bound > 0) tail = bound / 100;
    length.least_messages = std::max(length.least_messages, messages_in_tail / tail);
    if (figure.contains("latency_p99")) length.least_spells = spells_for_p99;
  }
  return length;
}

void register_run_length(Catalog& catalog) { catalog.add_part(note_length); }

}  // namespace latecomer
