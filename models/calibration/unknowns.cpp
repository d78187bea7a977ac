#include "models/calibration/unknowns.hpp"

#include <algorithm>
#include <cmath>

#include "models/scenario/editor.hpp"
#include "sim/base/error.hpp"
#include "sim/base/portable_math.hpp"
#include "sim/study/estimate.hpp"

namespace latecomer {
namespace {

constexpr std::size_t max_parameters = 60;

Node lognormal(const char* centre, double seconds, double sigma) {
  return Node::table().set("dist", "lognormal").set(centre, to_quantity(seconds, Unit::duration)).set("sigma", sigma);
}

std::string last_word(const std::string& path) { return path.substr(path.rfind('.') + 1); }

class Chooser {
 public:
  Chooser(const Scenario& scenario, const Evidence& evidence)
      : scenario_(scenario), evidence_(evidence), latency_(evidence.range_of("latency_p50_ms").first / 1e3) {
    if (latency_ == 0) latency_ = std::max(evidence.range_of("latency_p99_ms").second / 1e3, 1e-4);
  }

  void add_wanted(const Wanted& wanted) {
    const std::string subject(varied_path(wanted.path).empty() ? wanted.path : varied_path(wanted.path));
    const Address address = scenario_.address(subject);
    const Value value = scenario_.value(address);
    if (value.basis == Basis::imported && subject == wanted.path) {
      refuse("{} was imported from the deployment, so it stays fixed; to fit it anyway, also give it a value", subject);
    }
    if (!address.setting->is_quantity() && !address.setting->is_distribution())
      refuse("{} is not a number, so it cannot be fitted", subject);
    const Section& section = scenario_.sections(address.kind)[address.section];
    if (!section.uses(*address.setting)) refuse("{} has no effect in this scenario, so it cannot be fitted", subject);
    if (!wanted.bounds.is(Node::Type::none)) {
      if (value.written.is(Node::Type::table) && address.parameter.empty()) {
        refuse("{} is a distribution; give bounds to its parameters, such as {}.median", subject, subject);
      }
      return add(read_bounds(wanted.path, wanted.bounds));
    }
    if (!address.setting->is_distribution() || !address.parameter.empty() || subject != wanted.path)
      return add(usual_bounds(wanted.path));
    if (value.distribution.is_zero()) return add_lognormal(subject);
    if (!value.written.is(Node::Type::table)) return add(usual_bounds(subject));
    for (const Node& item : value.written.items) {
      if (item.is(Node::Type::list))
        refuse("name the parameters of {} to fit, such as {}.parts.0.median", subject, subject);
      if (item.key != "dist") add(usual_bounds(subject + "." + item.key));
    }
  }

  void add_usual() {
    if (!std::isnan(latency_)) add_delays();
    const Section& consumer = scenario_.sections(Kind::consumer)[0];
    const double service = evidence_.range_of("service_mean_ms").second / 1e3;
    if (const std::string path = consumer.path("service_time"); service > 0 && is_open(scenario_, path)) {
      reform(path, lognormal("mean", service, 0.5));
      add({path + ".mean", service / 10, service * 3});
      add({path + ".sigma", 0.005, 2.5});
    } else if (service == 0 && is_open(scenario_, path)) {
      reform(path, "0s");
    }
    const std::string duplicates = subscription().path("duplicate_probability");
    const double seen = evidence_.range_of("duplicates_pct").second / 100;
    const Node listed = scenario_.fit();
    for (const Node& item : listed["settings"].items) {
      if (has(item.text)) continue;
      Parameter parameter = usual_bounds(item.text);
      // The bounds of a preset's own data would force its stalls on a system that has none.
      if (!std::isnan(latency_) && scenario_.unit(item.text) == Unit::duration)
        parameter.low = std::min(parameter.low, latency_ / 10);
      if (item.text == duplicates) parameter.high = std::max(parameter.high, std::min(3 * seen, 0.9));
      add(parameter);
    }
    if (seen > 0 && !has(duplicates) && is_free(subscription(), "duplicate_probability")) {
      add({duplicates, seen / 30, std::min(seen * 10, 0.9)});
    }
    if (parameters_.empty() && is_free(topic(), "latency")) add_lognormal(topic().path("latency"));
    if (parameters_.empty())
      refuse("the scenario leaves nothing open for these data to decide; name the settings to fit");
  }

  Unknowns finish() {
    if (parameters_.size() > max_parameters) refuse("at most {} settings can be fitted at once", max_parameters);
    Unknowns unknowns{scenario_, parameters_};
    Numbers middles;
    for (const Parameter& parameter : parameters_) middles.push_back(parameter.value(0));
    unknowns.scenario = with_fitted(scenario_, unknowns.paths(), middles);
    return unknowns;
  }

 private:
  const Section& topic() const { return scenario_.sections(Kind::topic)[subscription().parent()]; }
  const Section& subscription() const {
    return scenario_.sections(Kind::subscription)[scenario_.sections(Kind::consumer)[0].parent()];
  }
  bool is_free(const Section& section, const char* name) const {
    return is_open(scenario_, section.path(name)) && section.uses(*scenario_.address(section.path(name)).setting);
  }
  bool has(const std::string& path) const {
    return std::ranges::any_of(parameters_, [&](const Parameter& each) { return each.name == path; });
  }
  /// The path is a copy, since it may come from the scenario that this replaces.
  void reform(std::string path, Node form) {
    scenario_ = scenario_.with({{std::move(path), std::move(form)}}, Basis::fitted);
  }

  void add(Parameter parameter) {
    if (has(parameter.name)) refuse("{} is named twice among the settings to fit", parameter.name);
    parameters_.push_back(std::move(parameter));
  }

  void add_lognormal(const std::string& path) {
    if (scenario_.unit(path) != Unit::duration) return add(usual_bounds(path));
    add(usual_bounds(path + ".median"));
    add(usual_bounds(path + ".sigma"));
  }

  /// Whether, in the quietest condition, the logarithm of latency clearly reaches further below its median than above.
  /// No lognormal does, with any delay added to it; an exponential, a uniform and any other Weibull do.
  bool has_many_quick_messages() const {
    const auto quietest = std::ranges::find_if(evidence_.conditions, [](auto& each) {
      return !each.is_held_out && !each.values_of(statistic_named("latency_p50_ms")).empty();
    });
    const auto level = [&](const char* name) {
      return portable::log(estimate(quietest->values_of(statistic_named(name))).mean +
                           to_milliseconds(quietest->setups[0].view.tick) / 2);
    };
    const double below = level("latency_p50_ms") - level("latency_p10_ms");
    const double above = level("latency_p90_ms") - level("latency_p50_ms");
    // The lean is 0.22 for a Weibull, and for a lognormal 0 with a standard error near one over the root of the count.
    const double count = quietest->num_messages * static_cast<double>(quietest->runs.size());
    return below > 0.3 && (below - above) / (below + above) > std::max(0.12, 2.5 / std::sqrt(count));
  }

  /// Delay for each message, for a few slow ones, and shared between neighbours.
  void add_delays() {
    const double worst = std::max(evidence_.range_of("latency_p99_ms").second / 1e3, 2 * latency_);
    const double jitter = std::clamp(evidence_.range_of("jitter_p90_ms").first / 1e3, latency_ / 1000, latency_);
    if (const std::string path = topic().path("latency"); is_free(topic(), "latency")) {
      const bool is_weibull = has_many_quick_messages();
      Node form = lognormal("median", latency_, 0.5);
      if (is_weibull) form.set("dist", "weibull").set("shape", 1).erase("sigma");
      reform(path, form);
      add({path + ".median", jitter / 100, 1.5 * latency_, jitter / 2});
      add(is_weibull ? Parameter{path + ".shape", 0.3, 10, 1.2} : Parameter{path + ".sigma", 0.02, 2.5, 0.4});
      const auto has_several_runs = [](const Condition& each) { return !each.is_held_out && each.runs.size() >= 3; };
      if (std::ranges::any_of(evidence_.conditions, has_several_runs)) {
        add(usual_bounds("variation." + path + ".median"));
      }
    }
    if (const std::string path = topic().path("shared_delay"); is_free(topic(), "shared_delay")) {
      reform(path, lognormal("median", latency_, 0.1));
      add({path + ".median", latency_ / 100, 1.5 * latency_});
      add({path + ".sigma", 0.005, 1.5});
    }
    if (const std::string path = topic().path("slow");
        is_free(topic(), "slow.delay") && is_free(topic(), "slow.probability")) {
      reform(path + ".delay", lognormal("median", worst, 0.7));
      add({path + ".probability", 1e-5, 0.15});
      add({path + ".delay.median", worst / 30, worst * 3});
    }
    // A preset's other delays must be able to shrink, for a system that is faster than they allow.
    std::vector<std::string> others;
    for (const Section* section : {&scenario_.sections(Kind::publisher)[0], &subscription()}) {
      if (is_free(*section, "latency") && !section->distribution("latency").is_zero())
        others.push_back(section->path("latency"));
    }
    for (const std::string& path : others) {
      const double median = std::min(scenario_.number(path + ".median"), jitter / 3);
      reform(path, lognormal("median", median, std::max(scenario_.number(path + ".sigma"), 0.01)));
      add({path + ".median", median / 20, median * 5, median});
    }
  }

  Parameter read_bounds(const std::string& path, const Node& bounds) const {
    return located("", path, [&] {
      Numbers numbers;
      for (const Node& item : bounds.items) numbers.push_back(parse_quantity(item, scenario_.unit(path)));
      if (numbers.size() < 2 || numbers.size() > 3 || !std::is_sorted(numbers.begin(), numbers.end()) ||
          !(numbers[0] >= 0 && numbers[0] < numbers.back() && numbers.back() < unlimited)) {
        refuse("bounds are two finite values, low and high, with an optional likely value between them");
      }
      const Setting& setting = *scenario_.address(varied_path(path).empty() ? path : varied_path(path)).setting;
      if (varied_path(path).empty() && setting.is_quantity() &&
          (numbers[0] < setting.min || numbers.back() > setting.max)) {
        refuse("the bounds must lie in its range: {}", setting.describe_range());
      }
      return Parameter{path, numbers[0], numbers.back(), numbers.size() == 3 ? numbers[1] : undefined};
    });
  }

  Parameter usual_bounds(const std::string& path) const {
    if (const Node* recorded = scenario_.fit_record()["bounds"].find(path)) return read_bounds(path, *recorded);
    if (!varied_path(path).empty()) return {path, 0.005, 0.7};
    const Setting& setting = *scenario_.address(path).setting;
    if (last_word(path) == "sigma" && scenario_.unit(path) == Unit::none) return {path, 0.02, 3};
    const double now = scenario_.number(path);
    const bool is_known = now > 0 && now < unlimited;
    Parameter parameter{path, now / 20, now * 20};
    if (!std::isnan(setting.plausible_min)) {
      parameter = {path, std::min(setting.plausible_min, is_known ? now / 2 : unlimited),
                   std::max(setting.plausible_max, is_known ? now * 2 : 0)};
    } else if (setting.type == Type::delay && scenario_.unit(path) == Unit::duration && !std::isnan(latency_)) {
      parameter = {path, std::min(latency_ / 100, is_known ? now / 10 : unlimited),
                   std::max(latency_ * 10, is_known ? now * 10 : 0)};
    } else if (!is_known) {
      const bool is_duration = scenario_.unit(path) == Unit::duration;
      if (!is_duration && setting.type != Type::probability && setting.type != Type::count) {
        refuse("{} has no value to start from; give its bounds, as {}=LOW..HIGH", path, path);
      }
      parameter =
          setting.type == Type::count ? Parameter{path, 1, 1000} : Parameter{path, 1e-4, is_duration ? 10 : 0.9};
    }
    if (last_word(path) == "shape") parameter.low = std::max(parameter.low, 0.2);
    if (!setting.is_quantity()) return parameter;
    parameter.low = std::max({parameter.low, setting.min, setting.type == Type::count ? 1.0 : 0.0});
    parameter.high = std::min(parameter.high, setting.type == Type::probability ? std::max(now, 0.95) : setting.max);
    return parameter;
  }

  Scenario scenario_;
  const Evidence& evidence_;
  double latency_;  ///< The least median of any condition, in seconds; NaN without one.
  std::vector<Parameter> parameters_;
};

}  // namespace

std::vector<std::string> Unknowns::paths() const {
  std::vector<std::string> names;
  for (const Parameter& parameter : parameters) names.push_back(parameter.name);
  return names;
}

Unknowns choose_unknowns(const Scenario& scenario, const Evidence& evidence, const std::vector<Wanted>& wanted) {
  Chooser chooser(scenario, evidence);
  for (const Wanted& each : wanted) chooser.add_wanted(each);
  if (wanted.empty()) chooser.add_usual();
  return chooser.finish();
}

Scenario with_fitted(const Scenario& scenario, const std::vector<std::string>& paths, const Numbers& values) {
  // By name, as a replication draws them: a distribution's centre then comes before its spread.
  std::map<std::string, double> numbers;
  std::map<std::string, double> variation = scenario.variation();
  for (std::size_t index = 0; index < paths.size(); ++index) {
    const std::string varied(varied_path(paths[index]));
    (varied.empty() ? numbers[paths[index]] : variation[varied]) = values[index];
  }
  Overrides overrides;
  for (const auto& [path, number] : numbers) overrides.push_back(scenario.numeric(path, number));
  const Scenario pinned = scenario.with(overrides, Basis::fitted);
  overrides.clear();
  for (const auto& [path, sigma] : variation) {
    if (!pinned.variation().contains(path) || contains(paths, "variation." + path))
      overrides.push_back({"variation." + path, sigma});
  }
  return pinned.with(overrides, Basis::fitted);
}

Node sample_table(const Scenario& scenario, const std::vector<std::string>& paths, const std::vector<Numbers>& sets,
                  std::uint64_t first_row) {
  Node settings = Node::list(paths);
  Node sample = Node::list();
  for (const Numbers& set : sets) {
    sample.items.push_back(Node::list());
    sample.items.back().items.assign(set.begin(), set.end());
  }
  const Node earlier = scenario.fit();
  const std::vector<Node>& rows = earlier["sample"].items;
  for (std::size_t column = 0; column < earlier["settings"].items.size() && !rows.empty(); ++column) {
    const Node& path = earlier["settings"].items[column];
    if (contains(paths, path.text)) continue;
    settings.items.push_back(path);
    for (std::size_t row = 0; row < sets.size(); ++row) {
      sample.items[row].items.push_back(rows[(first_row + row) % rows.size()].items[column]);
    }
  }
  return Node::table().set("settings", settings).set("sample", sample);
}

}  // namespace latecomer
