#include "models/calibration/calibrate.hpp"

#include <algorithm>
#include <cmath>
#include <filesystem>

#include "models/calibration/report.hpp"
#include "models/calibration/targets.hpp"
#include "sim/base/error.hpp"

namespace latecomer {
namespace {

constexpr std::size_t max_kept_sets = 120;
constexpr std::size_t max_predicting_sets = 80;
/// Beyond the draws of any round, so that predictions have noise of their own.
constexpr std::uint64_t first_prediction_draw = 1'000'000'000;

/// Four digits are more than any fit knows, and keep the file short.
double rounded(double value) { return parse_quantity(text("{:.4g}", value), Unit::none); }

/// Inline tables are read back in this order, so a saved fit loads as the same scenario.
Node sorted_by_key(Node table) {
  std::sort(table.items.begin(), table.items.end(), [](const Node& a, const Node& b) { return a.key < b.key; });
  for (Node& item : table.items) {
    if (item.is(Node::Type::table)) item = sorted_by_key(item);
  }
  return table;
}

Node rules_of(const CalibrationPlan& plan) {
  Node rules = plan.rules;
  for (const Node& rule : plan.scenario.fit_record()["when"].items) {
    if (rules.find(rule.key) == nullptr) rules.set(rule.key, rule);
  }
  return rules;
}

Evidence evidence_for(const CalibrationPlan& plan) {
  std::vector<std::string> paths;
  for (const Wanted& wanted : plan.wanted) paths.push_back(wanted.path);
  Evidence evidence = gather_evidence(plan.scenario, plan.observations, rules_of(plan), plan.held_out, paths);
  // A trial with far too slow a consumer would otherwise go on for days of redeliveries.
  const double patience = std::fmax(600, evidence.range_of("latency_p99_ms").second / 50);
  for (Condition& condition : evidence.conditions) {
    for (Setup& setup : condition.setups) {
      if (!plan.scenario.run().is_written("drain_limit"))
        setup.settings.push_back(plan.scenario.numeric("drain_limit", patience));
    }
  }
  return evidence;
}

class Calibrator {
 public:
  Calibrator(const CalibrationPlan& plan, const Execution& execution)
      : plan_(plan),
        execution_(execution),
        evidence_(evidence_for(plan)),
        unknowns_(
            choose_unknowns(plan.scenario.with(evidence_.measured_settings, Basis::fitted), evidence_, plan.wanted)) {
    if (!contains({"quick", "refit", "none"}, plan.leave_one_out)) {
      refuse("leave_one_out must be quick, refit or none; not \"{}\"", plan.leave_one_out);
    }
    for (const Condition& condition : evidence_.conditions) {
      if (!condition.is_held_out) fitted_.push_back(&condition);
      // CalibrationTrials swallow refusals, so what no set of values could mend is refused here.
      unknowns_.scenario.with(condition.setups[0].settings).require_complete();
    }
    // Counts of a few events scatter too widely to tell a stray member from an unlucky one.
    effort_.drops_strays = !std::isnan(evidence_.range_of("latency_p50_ms").first);
    leaves_out_ = plan.leave_one_out != "none" && fitted_.size() > 1;
    total_runs_ = count_runs();
  }

  Calibration run() {
    const Posterior posterior = fit(fitted_);
    Calibration result{fitted_scenario(posterior)};
    result.parameters = tabulate_parameters(unknowns_.parameters, posterior);
    for (const Condition& condition : evidence_.conditions) {
      add_comparison(result.comparison, condition, predict(condition, posterior.sample),
                     condition.is_held_out ? "held out" : "fitted");
    }
    for (std::size_t group = 0; group < fitted_.size() && leaves_out_; ++group) {
      const std::vector<Numbers> sample =
          plan_.leave_one_out == "refit" ? fit(without(group)).sample : posterior.without_group[group];
      add_comparison(result.left_out, *fitted_[group], predict(*fitted_[group], sample), "left out");
    }
    result.verdict = judge(result);
    result.caveats = evidence_.caveats;
    if (std::isnan(evidence_.range_of("service_mean_ms").first)) {
      add_caveat(
          result.caveats,
          {"capacity", "The data hold no handler durations, so the consumer's capacity is assumed, not fitted."});
    }
    if (execution_.progress) execution_.progress(total_runs_, total_runs_);
    return result;
  }

 private:
  std::vector<const Condition*> without(std::size_t group) const {
    std::vector<const Condition*> others = fitted_;
    others.erase(others.begin() + static_cast<std::ptrdiff_t>(group));
    return others;
  }

  std::size_t count_runs() const {
    const auto members = [&](const Targets& targets) {
      return effort_.members_for(unknowns_.parameters.size(), targets.list().size());
    };
    const auto runs_to_fit = [&](const Targets& targets) {
      return (effort_.rounds + (effort_.drops_strays ? 1 : 0)) * members(targets) * targets.setups().size();
    };
    const Targets targets(fitted_);
    const std::size_t num_predicting = std::min(members(targets), max_predicting_sets);
    std::size_t total = runs_to_fit(targets) + (leaves_out_ ? num_predicting * targets.setups().size() : 0);
    for (const Condition& condition : evidence_.conditions) total += num_predicting * condition.setups.size();
    for (std::size_t group = 0; group < fitted_.size() && leaves_out_ && plan_.leave_one_out == "refit"; ++group) {
      total += runs_to_fit(Targets(without(group)));
    }
    return total;
  }

  /// The one place where a calibration simulates.
  std::vector<Numbers> run_batch(const std::vector<Setup>& setups, std::vector<Numbers> sets,
                                 std::uint64_t first_draw) {
    const CalibrationTrials trials{unknowns_.scenario, unknowns_.paths(), setups, std::move(sets), first_draw};
    const auto progress = [&](std::size_t done, std::size_t /*total*/) {
      if (execution_.progress)
        execution_.progress(std::min(runs_done_ + done * setups.size(), total_runs_ - 1), total_runs_);
    };
    std::vector<Numbers> results =
        plan_.run_elsewhere ? plan_.run_elsewhere(trials) : run_trials(trials, {execution_.threads, progress});
    progress(results.size(), results.size());
    runs_done_ += results.size() * setups.size();
    return results;
  }

  Posterior fit(const std::vector<const Condition*>& conditions) {
    const Targets targets(conditions);
    if (targets.list().empty()) refuse("the data hold no figure that a run can be compared with");
    const auto evaluate = [&](const std::vector<Numbers>& sets, std::uint64_t first_draw, int coarseness) {
      std::vector<Setup> setups = targets.setups();
      for (Setup& setup : setups) setup.shorten(unknowns_.scenario, coarseness);
      std::vector<Numbers> results = run_batch(setups, sets, first_draw);
      for (Numbers& result : results) result = targets.summarize(result);
      return results;
    };
    return fit_ensemble(unknowns_.parameters, targets.list(), evaluate, effort_, plan_.scenario.seed());
  }

  std::vector<Numbers> predict(const Condition& condition, std::vector<Numbers> sample) {
    sample.resize(std::min(sample.size(), max_predicting_sets));
    return run_batch(condition.setups, std::move(sample), first_prediction_draw);
  }

  Scenario fitted_scenario(const Posterior& posterior) const {
    std::vector<Numbers> sets = posterior.sample;
    sets.push_back(posterior.centre);
    for (Numbers& set : sets) std::transform(set.begin(), set.end(), set.begin(), rounded);
    const std::vector<std::string> paths = unknowns_.paths();
    const Scenario central = with_fitted(unknowns_.scenario, paths, sets.back());
    sets.pop_back();
    std::erase_if(sets, [&](const Numbers& set) { return !is_possible(paths, set); });
    sets.resize(std::min(sets.size(), max_kept_sets));

    Node fit = Node::table().set("data", names_of_data()).set("range", sorted_by_key(range()));
    if (const Node rules = rules_of(plan_); !rules.items.empty()) fit.set("when", sorted_by_key(rules));
    fit.set("bounds", sorted_by_key(bounds()));
    for (const Node& item : sample_table(central, paths, sets, 0).items) fit.set(item.key, item);
    return central.with_fit(fit);
  }

  bool is_possible(const std::vector<std::string>& paths, const Numbers& set) const {
    try {
      with_fitted(unknowns_.scenario, paths, set);
      return true;
    } catch (const InputError&) {
      return false;
    }
  }

  Node names_of_data() const {
    std::vector<std::string> names;
    for (const std::string& file : plan_.files) names.push_back(std::filesystem::path(file).filename());
    for (std::size_t index = 0; plan_.files.empty() && index < plan_.observations.size(); ++index) {
      names.push_back(plan_.observations[index].name);
    }
    return Node::list(names);
  }

  Node bounds() const {
    Node table = Node::table();
    for (const Parameter& parameter : unknowns_.parameters) {
      Node listed = Node::list();
      for (const double value : {parameter.low, parameter.likely, parameter.high}) {
        if (!std::isnan(value))
          listed.items.push_back(to_quantity(rounded(value), unknowns_.scenario.unit(parameter.name)));
      }
      table.set(parameter.name, listed);
    }
    return table;
  }

  /// What the fitted runs covered, by the keys that `range_caveat.cpp` reads.
  Node range() const {
    const Scenario& scenario = unknowns_.scenario;
    Node rates = Node::list();
    rates.items = {rounded(fitted_.front()->rate), rounded(fitted_.back()->rate)};
    Node table = Node::table().set("rate", rates);
    const Section& subscription = scenario.sections(Kind::subscription)[0];
    if (subscription.broker() == "pubsub") table.set("delivery", subscription.text("delivery"));
    return table;
  }

  const CalibrationPlan& plan_;
  const Execution& execution_;
  Evidence evidence_;
  Unknowns unknowns_;
  Effort effort_ = plan_.effort;
  std::vector<const Condition*> fitted_;
  bool leaves_out_ = false;
  std::size_t total_runs_ = 0;
  std::size_t runs_done_ = 0;
};

}  // namespace

Calibration calibrate(const CalibrationPlan& plan, const Execution& execution) {
  return Calibrator(plan, execution).run();
}

}  // namespace latecomer
