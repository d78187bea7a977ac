#include "models/calibration/conditions.hpp"

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <map>

#include "models/calibration/windows.hpp"
#include "models/publish/cpu_quota.hpp"
#include "models/study/run_length.hpp"
#include "sim/base/error.hpp"
#include "sim/study/estimate.hpp"

namespace latecomer {
namespace {

// A fit simulates its evidence a thousand times or more, so it uses only this much of long logs.
constexpr std::size_t max_log_messages = 20'000;
constexpr std::size_t min_share_of_messages = 3000;
constexpr std::size_t max_setups = 3;
constexpr std::size_t max_conditions = 40;
constexpr double min_messages = 20;
constexpr double min_messages_when_short = 800;
constexpr double same_rate_ratio = 1.1;

/// One real run, or one window of a long one.
struct Piece {
  std::string labels;  ///< With `rate`, what decides its condition.
  double rate;
  double num_messages;
  Measured measured;
  Setup setup;
};

double number_in(const Node& node) { return node.is_number() ? node.real : undefined; }
std::string words_for(const Node& node) { return node.is(Node::Type::text) ? node.text : to_toml(node); }

/// A table of counts and a state dump may each hold part of what is known of one run.
std::vector<Observation> merge_namesakes(const std::vector<Observation>& observations) {
  std::vector<Observation> merged;
  std::map<std::string_view, std::size_t> places;
  for (const Observation& observation : observations) {
    const std::size_t place = places.try_emplace(observation.name, merged.size()).first->second;
    Observation* known = place < merged.size() ? &merged[place] : nullptr;
    if (known == nullptr || known->log || observation.log || known->history.empty() == observation.history.empty()) {
      merged.push_back(observation);
      continue;
    }
    Row figures;
    for (const Row* row : std::array<const Row*, 2>{&known->figures, &observation.figures}) {
      for (const auto& [name, value] : row->cells()) {
        if (!std::isnan(value) && std::isnan(figures[name])) figures.add(name, value);
      }
    }
    known->figures = figures;
    known->history += observation.history;
    for (const Node& item : observation.conditions.items) known->conditions.set(item.key, item);
  }
  return merged;
}

class Gatherer {
 public:
  Gatherer(const Scenario& scenario, const Node& rules, const std::vector<std::string>& fitted_paths)
      : scenario_(scenario), rules_(rules), publisher_(scenario.sections(Kind::publisher)[0]) {
    paces_itself_ = publisher_.text("arrivals") == "sleep-loop" || CpuQuota::is_used_by(publisher_);
    keeps_own_load_ = scenario.sections(Kind::publisher).size() > 1 || publisher_.text("arrivals") == "replay" ||
                      publisher_.is_written("schedule") || contains(fitted_paths, publisher_.path("rate")) ||
                      contains(fitted_paths, "load_factor");
  }

  void add(const Observation& observation, std::size_t max_messages) {
    const Log* log = observation.log.get();
    if (log == nullptr || log->send_times().empty()) return add_piece(observation, observation, 0);
    if (log->num_messages < min_messages) return add_piece(observation, observation, 0);
    if (observation.figures["negative_latencies"] > 0) {
      caveat("skew", text("{} has negative latencies, so its clocks disagree. They were shifted to start at zero: "
                          "trust the fitted reordering, but not the absolute latency.",
                          observation.name));
    }
    const std::vector<Time> times = sorted_send_times(*log);
    if (keeps_own_load_) {
      const Time until = times[std::min(times.size(), max_messages) - 1] + 1;
      return add_piece(observation, measure(std::make_shared<Log>(sent_between(*log, times[0], until)), ""), 0);
    }
    std::size_t num_used = 0;
    for (const std::vector<Window>& group : split_by_rate(times, max_messages)) {
      const std::size_t first = pieces_.size();
      for (const Window& window : group) {
        const auto part = std::make_shared<Log>(sent_between(*log, window.from, window.until));
        const Observation measured = measure(part, "");
        // A window from the middle of a log finds the system warm.
        const double lead =
            std::clamp(measured.figures["achieved_rate"], part->num_messages / 5.0, 1.0 * part->num_messages);
        add_piece(observation, measured,
                  window.from > times[0] && std::isfinite(lead) ? static_cast<std::int64_t>(lead) : 0);
        stretches_.push_back(sorted_send_times(*part));
        peak_concurrency_ = std::max(peak_concurrency_, peak_concurrency(*part));
        num_used += part->num_messages;
      }
      for (std::size_t index = first; index < pieces_.size(); ++index) pieces_[index].rate = pieces_[first].rate;
    }
    if (2 * num_used < times.size()) {
      caveat("windows", text("Windows holding {} of the {} messages of {} were fitted.", num_used, times.size(),
                             observation.name));
    }
    if (!log->key.empty()) num_keys_ = std::max(num_keys_, log->num_keys);
    if (!log->source.empty()) num_sources_ = std::max(num_sources_, log->num_sources);
  }

  Evidence finish() {
    std::stable_sort(pieces_.begin(), pieces_.end(), [](const Piece& a, const Piece& b) { return a.rate < b.rate; });
    std::vector<std::string> labels;
    for (Piece& piece : pieces_) {
      std::size_t index = 0;
      for (; index < labels.size(); ++index) {
        const Condition& known = evidence_.conditions[index];
        const bool same_view = known.setups[0].view.has_log == piece.setup.view.has_log;
        if (labels[index] == piece.labels && same_view &&
            piece.rate <= known.rate * (paces_itself_ ? 1 : same_rate_ratio))
          break;
      }
      if (index == labels.size()) {
        labels.push_back(piece.labels);
        evidence_.conditions.emplace_back().rate = piece.rate;
      }
      join(evidence_.conditions[index], piece);
    }
    if (labels.size() > max_conditions)
      refuse("the data hold {} conditions, above the limit of {}", labels.size(), max_conditions);
    name_conditions(labels);
    measure_settings();
    for (const Node& rule : rules_.items) {
      if (!contains(used_rules_, rule.key) && scenario_.fit_record()["when"].find(rule.key) == nullptr) {
        refuse("no run of the data has {}", rule.key);
      }
    }
    return std::move(evidence_);
  }

 private:
  void caveat(std::string topic, std::string words) {
    add_caveat(evidence_.caveats, {std::move(topic), std::move(words)});
  }

  bool apply_rule(const std::string& label, Piece& piece) {
    const Node* rule = rules_.find(label);
    if (rule == nullptr) return false;
    used_rules_.push_back(label);
    for (const Node& item : rule->items) piece.setup.settings.push_back({item.key, item});
    return true;
  }

  /// `part` is `whole`, or a window of it.
  void add_piece(const Observation& whole, const Observation& part, std::int64_t skip) {
    const double num_messages = part.log ? part.log->num_messages : part.figures["deliveries"];
    if (!(num_messages >= min_messages))
      refuse("{} has too few messages to fit; it needs at least {}", whole.name, min_messages);
    Piece piece{
        "", scenario_.number(publisher_.path("rate")), num_messages, measure_observed(part), {{}, View::of(part)}};
    piece.setup.view.skip = skip;
    if (part.log) {
      // Latency that is long beside the run may be a backlog, which a shorter run would not reach.
      const double in_flight = part.figures["achieved_rate"] * part.figures["latency_p99_ms"] / 1e3;
      piece.setup.least_messages = std::fmax(min_messages_when_short, 20 * in_flight);
    }
    tick_ = std::max(tick_, piece.setup.view.tick);

    const double nominal = number_in(whole.conditions["nominal_rate"]);
    double& achieved = piece.measured[statistic_named("achieved_rate")];
    const double rate = paces_itself_ || !(achieved > 0 && achieved < unlimited) ? nominal : achieved;
    if (!keeps_own_load_ && rate > 0) {
      piece.rate = std::isnan(nominal) || part.log ? rate : nominal;
      piece.setup.settings = {scenario_.numeric(publisher_.path("rate"), rate), {"load_factor", 1}};
      if (!paces_itself_) achieved = undefined;
    } else if (!keeps_own_load_) {
      caveat("rate", text("{} does not say at what rate it was sent, so the scenario's is assumed.", whole.name));
    }
    const double duration = part.log ? undefined : number_in(whole.conditions["duration_s"]);
    piece.setup.settings.push_back(duration > 0
                                       ? scenario_.numeric("duration", duration)
                                       : scenario_.numeric("messages", num_messages + static_cast<double>(skip)));

    const std::size_t num_common = piece.setup.settings.size();
    apply_rule("run=" + whole.name, piece) ||
        apply_rule("run=" + std::filesystem::path(whole.name).filename().string(), piece);
    for (const Node& item : whole.conditions.items) {
      if (item.key.contains('.')) piece.setup.settings.push_back({item.key, item});
    }
    for (std::size_t index = num_common; index < piece.setup.settings.size(); ++index) {
      const Override& own = piece.setup.settings[index];
      if (own.path == publisher_.path("rate"))
        piece.rate = parse_quantity(own.value, Unit::rate);
      else
        piece.labels += text(" {}={}", own.path, words_for(own.value));
    }
    for (const Node& item : whole.conditions.items) {
      if (item.key.contains('.') || contains({"nominal_rate", "duration_s", "stage", "run"}, item.key)) continue;
      const bool has_rule = apply_rule(item.key + "=" + words_for(item), piece);
      if (has_rule && rules_[item.key + "=" + words_for(item)].items.empty()) continue;
      if (has_rule || item.is(Node::Type::text)) piece.labels += " " + words_for(item);
    }
    pieces_.push_back(std::move(piece));
  }

  static void join(Condition& condition, Piece& piece) {
    const auto count = static_cast<double>(condition.runs.size());
    condition.num_messages = (condition.num_messages * count + piece.num_messages) / (count + 1);
    condition.runs.push_back(piece.measured);
    const bool has_history = piece.setup.view.has_history;
    if (condition.setups.size() < max_setups) condition.setups.push_back(std::move(piece.setup));
    for (Setup& setup : condition.setups) setup.view.has_history = has_history || condition.setups[0].view.has_history;
  }

  void name_conditions(const std::vector<std::string>& labels) {
    const bool labels_differ = std::count(labels.begin(), labels.end(), labels[0]) != std::ssize(labels);
    for (std::size_t index = 0; index < labels.size(); ++index) {
      Condition& condition = evidence_.conditions[index];
      condition.name = describe_quantity(condition.rate, Unit::rate) + (labels_differ ? labels[index] : "");
    }
  }

  void measure_settings() {
    const auto set = [&](const Section& section, const std::string& name, Node value) {
      if (is_open(scenario_, section.path(name)))
        evidence_.measured_settings.push_back({section.path(name), std::move(value)});
    };
    if (stretches_.empty() || paces_itself_) return;
    const double typical_rate = pieces_[pieces_.size() / 2].rate;
    set(publisher_, "rate", text("{:.4g}/s", typical_rate));
    if (is_open(scenario_, publisher_.path("arrivals"))) {
      for (const Override& each : describe_arrivals(stretches_, tick_)) set(publisher_, each.path, each.value);
    }
    if (num_keys_ > 0) set(publisher_, "keys", std::int64_t{std::min<Id>(num_keys_, 1'000'000)});
    if (num_keys_ > 1) set(publisher_, "key_choice", "random");
    if (num_sources_ > 0) set(publisher_, "count", std::int64_t{std::min<Id>(num_sources_, 10'000)});

    const Section& consumer = scenario_.sections(Kind::consumer)[0];
    const double needed =
        std::ceil(static_cast<double>(peak_concurrency_) / std::max(consumer.number("instances"), 1.0));
    if (needed > consumer.number("concurrency") && is_open(scenario_, consumer.path("concurrency"))) {
      set(consumer, "concurrency", static_cast<std::int64_t>(needed));
      caveat("concurrency",
             text("{} was raised to {}, the most that the log shows; set it if the real limit is higher.",
                  consumer.path("concurrency"), needed));
    }
  }

  const Scenario& scenario_;
  const Node& rules_;
  const Section& publisher_;
  bool paces_itself_;    ///< It may fall short of its rate, so it is given the nominal one and must predict the rest.
  bool keeps_own_load_;  ///< The load is more than one rate, or is being fitted.
  std::vector<Piece> pieces_;
  std::vector<std::vector<Time>> stretches_;
  std::vector<std::string> used_rules_;
  Time tick_ = 1;
  Id num_keys_ = 0;
  Id num_sources_ = 0;
  std::int64_t peak_concurrency_ = 0;
  Evidence evidence_;
};

void hold_out(std::vector<Condition>& conditions, const std::string& wanted) {
  std::vector<std::string> names;
  bool is_found = false;
  for (Condition& condition : conditions) {
    names.push_back(condition.name);
    const bool is_busiest = wanted == "busiest" && condition.rate == conditions.back().rate;
    if (is_busiest || condition.name == wanted || condition.name == wanted + "/s")
      is_found = condition.is_held_out = true;
  }
  if (!is_found) refuse("there is no condition \"{}\" to hold out; there are {}, and busiest", wanted, joined(names));
  if (std::ranges::all_of(conditions, [](const Condition& each) { return each.is_held_out; })) {
    refuse("holding out {} leaves nothing to fit; the conditions are {}", wanted, joined(names));
  }
}

}  // namespace

void Setup::shorten(const Scenario& scenario, int factor) {
  const auto length = std::ranges::find_if(settings, [](auto& each) { return each.path == "messages"; });
  if (length == settings.end() || !(steady_rate(scenario.with(settings)) > 0)) return;
  const double measured = parse_quantity(length->value, Unit::none) - static_cast<double>(view.skip);
  const double share = std::clamp(least_messages / measured, 1.0 / factor, 1.0);
  view.skip = std::llround(share * static_cast<double>(view.skip));
  *length = scenario.numeric("messages", share * measured + static_cast<double>(view.skip));
}

std::vector<double> Condition::values_of(std::size_t statistic) const {
  std::vector<double> values;
  for (const Measured& run : runs) {
    if (std::isfinite(run[statistic])) values.push_back(run[statistic]);
  }
  return values;
}

std::pair<double, double> Evidence::range_of(std::string_view statistic) const {
  std::pair range{undefined, undefined};
  for (const Condition& condition : conditions) {
    if (condition.is_held_out) continue;
    const double mean = estimate(condition.values_of(statistic_named(statistic))).mean;
    range = {std::fmin(range.first, mean), std::fmax(range.second, mean)};
  }
  return range;
}

bool is_open(const Scenario& scenario, const std::string& path) {
  return scenario.value(scenario.address(path)).basis >= Basis::blank;
}

Evidence gather_evidence(const Scenario& scenario, const std::vector<Observation>& observations, const Node& rules,
                         const std::vector<std::string>& held_out, const std::vector<std::string>& fitted_paths) {
  if (observations.empty()) refuse("there are no data to fit");
  const auto num_logs = std::ranges::count_if(observations, [](const auto& each) { return each.log != nullptr; });
  const std::size_t max_messages = std::max(
      max_log_messages / static_cast<std::size_t>(std::max<std::ptrdiff_t>(num_logs, 1)), min_share_of_messages);
  Gatherer gatherer(scenario, rules, fitted_paths);
  for (const Observation& observation : merge_namesakes(observations)) gatherer.add(observation, max_messages);
  Evidence evidence = gatherer.finish();
  for (const std::string& wanted : held_out) hold_out(evidence.conditions, wanted);
  return evidence;
}

}  // namespace latecomer
