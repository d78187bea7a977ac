#include <algorithm>
#include <cmath>

#include "models/study/display.hpp"
#include "models/study/unknown.hpp"

namespace latecomer {
namespace {

constexpr std::size_t max_unknowns = 6;
// Unless the user chose their number, cheap runs are multiplied until a boundary's interval is this narrow.
constexpr double wanted_width = 0.2;
constexpr int most_replications = 1280;
constexpr double cheap_messages = 5e6;

class Solver {
 public:
  Solver(const Study& study, const Execution& execution, const Resources& resources)
      : result_{{study.scenario, Node::table()}},
        plan_{study.scenario, {}, replications_of(study)},
        execution_(execution),
        runner_([this](std::size_t point) { return plan_.at(point); }, execution, resources) {
    read(study.request);
    plan_.length = length_to_solve(result_.study.request);
    search_.replications = plan_.replications;
    search_.measure = [this](const std::vector<Candidate>& candidates, int count) {
      return measure(candidates, count);
    };
  }

  StudyResult run() {
    finding_ = objective_.empty() ? find_boundary(search_) : find_best(search_);
    while (needs_more_replications()) {
      search_.replications *= 4;
      finding_ = find_boundary(search_);
    }
    const std::size_t point = points_.at(finding_.answer);
    if (!finding_.trial.is_defined) refuse_undefined(runner_.runs(point)[0]);
    const PointLabels labels = label_points(plan_, execution_);
    result_.sweep = tabulate(labels, runner_);
    if (is_met()) result_.solved = to_node(plan_.points[point]);
    result_.answer = describe_answer();
    add_doubts();
    for (Caveat& caveat : gather_caveats(labels, runner_, {point})) result_.sweep.caveats.push_back(std::move(caveat));
    fill_solution(pick_rows(labels.columns, {point}));
    return std::move(result_);
  }

 private:
  void read(const Node& given) {
    Node unknowns = Node::table();
    for (const Node& item : given["for"].items) {
      if (unknowns.find(item.key) != nullptr) refuse("{} is solved for twice", item.key);
      if (unknowns_.size() == max_unknowns) refuse("solve takes at most {} settings", max_unknowns);
      search_.ladders.push_back(unknowns_.emplace_back(plan_.scenario, item.key, item).ladder);
      unknowns.set(item.key, unknowns_.back().written);
    }
    std::vector<std::string> targets;
    for (const Node& typed : given["targets"].items) {
      for (const Target& target : parse_targets(typed.text))
        targets.push_back(search_.targets.emplace_back(target).written());
    }
    maximizes_ = !given["maximize"].text.empty();
    if (maximizes_ && !given["minimize"].text.empty()) refuse("choose one figure, to minimize or to maximize");
    objective_ = given[maximizes_ ? "maximize" : "minimize"].text;
    if (unknowns_.empty()) refuse("name a setting to solve for");
    if (objective_.empty() && targets.empty()) refuse("give a target, such as \"reordered_pct <= 1\"");
    if (objective_.empty() && (unknowns_.size() > 1 || !search_.ladders[0].is_ordered))
      refuse("several settings or choices have no one boundary; name a figure or a setting to minimize or maximize");
    Node& request = result_.study.request;
    request.set("command", "solve");
    if (given.find("replications") != nullptr) request.set("replications", plan_.replications);
    request.set("for", unknowns).set("targets", Node::list(targets));
    if (!objective_.empty()) request.set(maximizes_ ? "maximize" : "minimize", objective_);
  }

  const Unknown* objective_setting() const {
    const auto found = std::ranges::find_if(
        unknowns_, [&](const Unknown& unknown) { return unknown.path == objective_ && unknown.ladder.is_ordered; });
    return found == unknowns_.end() ? nullptr : &*found;
  }

  std::vector<std::string> figure_names() const {
    std::vector<std::string> names;
    for (const Target& target : search_.targets) names.push_back(target.figure);
    if (!objective_.empty() && objective_setting() == nullptr) names.push_back(objective_);
    return names;
  }

  /// A figure times `sign`, for the consumer that does worst. Undefined if any run failed.
  Estimate worst(std::size_t point, const std::string& figure, bool high_is_bad, double sign = 1) const {
    // Each consumer holds its own share of the bill, so money is added up instead.
    const bool is_shared = figure.ends_with("_usd");
    const std::vector<RunOutcome>& runs = runner_.runs(point);
    std::map<std::size_t, std::vector<double>> by_consumer;
    for (std::size_t replication = 0; replication < runs.size(); ++replication) {
      if (runs[replication].has_failed()) return {};
      runs[replication].for_each(figure, [&](std::size_t consumer, double value) {
        double& cell =
            by_consumer.try_emplace(is_shared ? 0 : consumer, runs.size(), undefined).first->second[replication];
        if (!std::isnan(value)) cell = (std::isnan(cell) ? 0 : cell) + sign * value;
      });
    }
    Estimate found;
    for (const auto& [consumer, values] : by_consumer) {
      const Estimate each = estimate(values);
      if (found.count == 0 || (high_is_bad ? each.mean > found.mean : each.mean < found.mean)) found = each;
    }
    return found;
  }

  Estimate objective_at(const Candidate& candidate) const {
    const double sign = maximizes_ ? -1 : 1;
    const Unknown* setting = objective_setting();
    if (setting == nullptr) return worst(points_.at(candidate), objective_, true, sign);
    return estimate({sign * setting->numbers[candidate[static_cast<std::size_t>(setting - unknowns_.data())]]});
  }

  std::vector<std::vector<Estimate>> measure(const std::vector<Candidate>& candidates, int replications) {
    const bool is_first = points_.empty();
    std::vector<Runner::Demand> demands;
    for (const Candidate& candidate : candidates) {
      const auto [place, is_new] = points_.try_emplace(candidate, plan_.points.size());
      demands.push_back({place->second, replications});
      if (!is_new) continue;
      Overrides& point = plan_.points.emplace_back();
      for (const Unknown& unknown : unknowns_) point.push_back({unknown.path, unknown.value(candidate[point.size()])});
    }
    runner_.run(demands);
    // Some figures exist only with some choices, so there a wrong name shows only at the end.
    const auto is_ordered = [](const Ladder& ladder) { return ladder.is_ordered; };
    if (is_first && std::ranges::all_of(search_.ladders, is_ordered)) require_figures();
    std::vector<std::vector<Estimate>> figures;
    for (const Candidate& candidate : candidates) {
      std::vector<Estimate>& row = figures.emplace_back();
      for (const Target& target : search_.targets)
        row.push_back(worst(points_.at(candidate), target.figure, target.is_upper));
      if (!objective_.empty()) row.push_back(objective_at(candidate));
    }
    return figures;
  }

  void require_figures() const {
    std::vector<const RunOutcome*> examples;
    for (std::size_t point = 0; point < runner_.num_points(); ++point) examples.push_back(runner_.runs(point).data());
    for (const std::string& name : figure_names()) require_figure(examples, name);
  }

  [[noreturn]] void refuse_undefined(const RunOutcome& example) const {
    require_figures();
    if (example.has_failed()) throw InputError(example.failure());
    refuse("{} could not be measured at any value tried", joined(figure_names(), " and "));
  }

  bool is_met() const { return finding_.status != Finding::Status::never_met; }
  bool is_boundary() const { return objective_.empty() && finding_.status == Finding::Status::found; }

  /// The estimates at the answer, by `figure_names`.
  std::vector<Estimate> figures_at_answer() const {
    std::vector<Estimate> figures = finding_.trial.figures;
    if (Estimate& last = figures.back(); maximizes_)
      last = {last.count, 0 - last.mean, last.deviation, -last.high, -last.low};
    figures.resize(figure_names().size());
    return figures;
  }

  std::pair<std::optional<std::size_t>, std::optional<std::size_t>> interval() const {
    return finding_.is_highest ? std::pair(finding_.safe_rung, finding_.hopeful_rung)
                               : std::pair(finding_.hopeful_rung, finding_.safe_rung);
  }

  bool needs_more_replications() const {
    const bool is_fixed = result_.study.request.find("replications") != nullptr;
    if (is_fixed || !is_boundary() || search_.replications >= most_replications) return false;
    const std::vector<double>& numbers = unknowns_[0].numbers;
    const auto [low, high] = interval();
    if (low && high && numbers[*high] - numbers[*low] <= wanted_width * std::abs(numbers[*high])) return false;
    double num_messages = 0;
    for (std::size_t point = 0; point < runner_.num_points(); ++point) {
      for (const RunOutcome& run : runner_.runs(point)) {
        run.for_each("published", [&](std::size_t, double count) { num_messages += count; });
        run.for_each("duplicates", [&](std::size_t, double count) { num_messages += count; });
      }
    }
    return num_messages < cheap_messages;
  }

  std::string describe_answer() const {
    std::vector<std::string> settings;
    std::vector<std::string> targets;
    std::vector<std::string> figures;
    for (const Unknown& each : unknowns_)
      settings.push_back(text("{} = {}", each.path, each.describe(finding_.answer[settings.size()])));
    for (const Target& target : search_.targets) targets.push_back(target.written());
    for (const Estimate& figure : figures_at_answer())
      figures.push_back(
          text("{} is {}", figure_names()[figures.size()], describe_estimate(figure.mean, figure.margin())));
    const std::string wanted = joined(targets, " and ");
    const Unknown& only = unknowns_[0];
    const std::string tried = unknowns_.size() > 1 || !only.ladder.is_ordered
                                  ? text("of the {} candidates tried", points_.size())
                                  : text("{} tried from {} to {}", only.path, only.describe(points_.begin()->first[0]),
                                         only.describe(points_.rbegin()->first[0]));
    if (!is_met()) {
      return text("Nothing meets {}: no{} {} does. The nearest is {}, where {}.", wanted,
                  tried.starts_with("of ") ? "ne" : "", tried, joined(settings), joined(figures));
    }
    if (!objective_.empty()) {
      return text("{} gives the {} {}{}{}{}.", joined(settings), maximizes_ ? "highest" : "lowest", objective_,
                  targets.empty() ? "" : " with " + wanted, figures.empty() ? "" : ". There, ", joined(figures));
    }
    if (!is_boundary()) return text("Every {} meets {}. At {}, {}.", tried, wanted, joined(settings), joined(figures));
    const auto [low, high] = interval();
    const std::string noise = plan_.replications < 2 ? ""
                              : low == high && low
                                  ? " (beyond the noise)"
                                  : text(" (95% interval {} to {})", low ? only.describe(*low) : "unknown",
                                         high ? only.describe(*high) : "unknown");
    return text("{}{} is the {} that meets {}. There, {}.", joined(settings), noise,
                finding_.is_highest ? "highest" : "lowest", wanted, joined(figures));
  }

  void add_doubts() {
    std::vector<Caveat>& caveats = result_.sweep.caveats;
    const Unknown& only = unknowns_[0];
    if (!is_monotonic()) {
      std::vector<std::string> reasons;
      for (const std::size_t target : finding_.turning_targets)
        reasons.push_back(text("{} both rises and falls", search_.targets[target].figure));
      if (const std::vector<std::size_t>& rungs = finding_.also_changes_at; !rungs.empty()) {
        reasons.push_back(text("there is another boundary between the answer and {}", only.describe(rungs[0])));
      }
      caveats.push_back(
          {"not monotonic", text("The response is not monotonic in {}: {}. Sweep it to see the whole curve.", only.path,
                                 joined(reasons, ", and "))});
    }
    if (plan_.replications < 2) {
      caveats.push_back({"noise", "One replication says nothing of the noise, so the answer has no interval."});
    } else if (is_boundary() ? !finding_.safe_rung || !finding_.hopeful_rung
                             : !finding_.trial.surely_meets() && !finding_.trial.surely_misses()) {
      caveats.push_back({"noise",
                         "The figures at the answer are within their noise of a target. More replications or "
                         "longer runs would settle it."});
    }
    if (objective_.empty() || finding_.is_exhaustive) return;
    if (unknowns_.size() > 1 || finding_.ran_out) {
      caveats.push_back(
          {"search", text("This is the best of {} candidates tried by a local search{}; a better may exist.",
                          points_.size(), finding_.ran_out ? ", which was still improving" : "")});
    }
    for (std::size_t index = 0; index < unknowns_.size(); ++index) {
      const Unknown& each = unknowns_[index];
      if (each.ladder.is_open && finding_.answer[index] + 1 == each.numbers.size())
        caveats.push_back({"edge " + each.path, text("{} is as high as the search goes; give it a range.", each.path)});
    }
  }

  bool is_monotonic() const { return finding_.turning_targets.empty() && finding_.also_changes_at.empty(); }

  void fill_solution(const Table& settings) {
    Table& row = result_.solution;
    row.add_row();
    for (const Column& column : settings.columns()) {
      column.is_text ? row.set(column.name, is_met() ? column.texts[0] : "")
                     : row.set(column.name, is_met() ? column.numbers[0] : undefined);
    }
    if (objective_.empty()) {
      const Unknown& only = unknowns_[0];
      const auto [low, high] = interval();
      row.set(only.path + "_low", low && plan_.replications > 1 ? only.numbers[*low] : undefined);
      row.set(only.path + "_high", high && plan_.replications > 1 ? only.numbers[*high] : undefined);
    }
    row.set("status", !is_met() ? "never met" : finding_.status == Finding::Status::found ? "solved" : "always met");
    if (objective_.empty()) row.set("monotonic", is_monotonic() ? "true" : "false");
    const std::vector<std::string> names = figure_names();
    const std::vector<Estimate> figures = figures_at_answer();
    for (std::size_t index = 0; index < names.size(); ++index) {
      row.set(names[index], figures[index].mean);
      row.set(names[index] + "_low", figures[index].low);
      row.set(names[index] + "_high", figures[index].high);
    }
    row.set("runs", static_cast<double>(runner_.num_wanted()));
  }

  StudyResult result_;
  SweepPlan plan_;  ///< Its points are the candidates, in the order tried.
  Execution execution_;
  Runner runner_;
  std::vector<Unknown> unknowns_;
  std::string objective_;
  bool maximizes_ = false;
  Search search_;
  std::map<Candidate, std::size_t> points_;
  Finding finding_;
};

}  // namespace

StudyResult solve(const Study& study, const Execution& execution, const Resources& resources) {
  return Solver(study, execution, resources).run();
}

}  // namespace latecomer
