#include "models/study/study.hpp"

#include <cmath>

#include "models/study/summary.hpp"
#include "models/study/variants.hpp"
#include "sim/study/target.hpp"

namespace latecomer {
namespace {

constexpr int default_sample_count = 64;

int count_in(const Node& request, std::string_view name, int fallback) {
  const Node& count = request[name];
  if (count.is(Node::Type::none)) return fallback;
  if (!count.is_number() || !(count.real >= 1 && count.real <= max_study_runs) || count.real != std::floor(count.real))
    refuse("{} must be a whole number from 1 to {}, not {}", name, max_study_runs, to_toml(count).substr(0, 80));
  return static_cast<int>(count.real);
}

Precision read_precision(const Node& margin) {
  const std::string typed(trimmed(margin.is(Node::Type::text) ? margin.text : to_toml(margin)));
  const bool is_relative = typed.ends_with('%');
  const Precision precision{
      margin.key, is_relative ? parse_quantity(typed, Unit::none) : parse_figure_value(margin.key, typed), is_relative};
  if (!(precision.margin > 0)) refuse("the precision of {} must be above 0", margin.key);
  return precision;
}

void plan_points(const Node& given, SweepPlan& plan, Node& request) {
  if (const Node* points = given.find("points")) {
    Node written = Node::list();
    plan.points.clear();
    for (const Node& point : points->items)
      written.items.push_back(to_node(plan.points.emplace_back(normalized(plan.scenario, point))));
    request.set("points", std::move(written));
    return;
  }
  const std::vector<Axis> axes = read_axes(plan.scenario, given["vary"]);
  Node written = Node::table();
  for (const Axis& axis : axes) written.set(axis.path, axis.written());
  request.set("vary", std::move(written));
  const std::string sample = lower_case(given["sample"].text);
  if (sample.empty()) {
    if (given.find("count") != nullptr) refuse("a number of points is for a sample; choose sobol or lhs as well");
    plan.points = grid(axes);
    return;
  }
  if (sample != "sobol" && sample != "lhs") refuse("a sample is sobol or lhs, not \"{}\"", sample);
  if (axes.empty()) refuse("a sample needs at least one setting to vary");
  const int count = count_in(given, "count", default_sample_count);
  request.set("sample", sample).set("count", count);
  const auto design = sample == "sobol" ? sobol_design : latin_hypercube;
  plan.points =
      place(axes, design(axes.size(), static_cast<std::size_t>(count), Stream(plan.scenario.seed()).branch("design")));
}

/// Also writes the request out again in `request`.
SweepPlan make_plan(const Study& study, Node& request) {
  const Node& given = study.request;
  SweepPlan plan{.scenario = study.scenario, .replications = replications_of(study)};
  request = Node::table().set("command", study.command()).set("replications", plan.replications);
  if (study.command() == "sweep") {
    plan_points(given, plan, request);
  } else if (study.command() == "compare") {
    plan_variants(given, plan, request);
  } else if (study.command() != "run") {
    refuse("there is no study called \"{}\"", study.command().substr(0, 80));
  }
  const Node& margins = given["precision"];
  if (!margins.is(Node::Type::none) && !margins.is(Node::Type::table))
    refuse("a precision names its figure, as in {{\"reordered_pct\": 0.5}}");
  if (margins.items.empty()) return plan;
  Node written = Node::table();
  for (const Node& margin : margins.items) {
    const Precision& precision = plan.precisions.emplace_back(read_precision(margin));
    written.set(margin.key, precision.is_relative ? margin : Node(precision.margin));
  }
  plan.max_replications = count_in(given, "max_replications", plan.max_replications);
  request.set("precision", written).set("max_replications", plan.max_replications);
  return plan;
}

SweepPlan plan_of(const StudyResult& result) {
  const Study& study = result.study;
  if (Node ignored; study.command() != "solve") return make_plan(study, ignored);
  if (result.solved.items.empty()) refuse("nothing met the targets, so there is no run to look into");
  SweepPlan plan{study.scenario, {normalized(study.scenario, result.solved)}, replications_of(study)};
  plan.length = length_to_solve(study.request);
  return plan;
}

}  // namespace

int replications_of(const Study& study) {
  const bool is_single = study.command() == "run" && study.request["precision"].items.empty();
  return count_in(study.request, "replications", is_single ? 1 : 20);
}

StudyResult perform(const Study& study, const Execution& execution, const Resources& resources) {
  if (study.command() == "solve") return solve(study, execution, resources);
  StudyResult result{{study.scenario, {}}};
  const SweepPlan plan = make_plan(study, result.study.request);
  try {
    result.sweep = sweep(plan, execution, resources);
  } catch (InterruptedSweep& interrupted) {
    if (interrupted.finished.runs.num_rows() == 0) throw;
    result.sweep = std::move(interrupted.finished);
    result.was_interrupted = true;
  }
  note_other_loads(plan, result.sweep.caveats);
  if (study.command() == "compare" && plan.replications == 1) {
    result.sweep.caveats.push_back({"one replication", "One replication cannot tell a difference from noise."});
  }
  return result;
}

Table table_of(const StudyResult& result, const std::string& name, const Execution& execution) {
  if (name == "runs") return result.sweep.runs;
  if (name == "summary") return summarize(result.sweep);
  if (name == "differences" && result.study.command() == "compare") return paired_differences(result.sweep);
  if (name == "solution") return result.solution;
  const auto made = result.sweep.details.find(name);
  return made != result.sweep.details.end() ? made->second : make_detail(plan_of(result), name, execution);
}

const Table& main_table(const StudyResult& result) {
  return result.study.command() == "solve" ? result.solution : result.sweep.runs;
}

}  // namespace latecomer
