#include "models/calibration/calibrate.hpp"

#include "cli/log_options.hpp"
#include "cli/options.hpp"
#include "sim/base/error.hpp"
#include "sim/base/files.hpp"

namespace latecomer {
namespace {

struct Options {
  ScenarioOptions scenario;
  LogOptions columns;
  ThreadOptions threads;
  FormatOptions output;
  std::vector<std::string> data;
  std::vector<std::string> fit;
  std::vector<std::string> when;
  std::vector<std::string> hold_out;
  std::string leave_one_out = "quick";
  std::string out;
  std::string plot;
  std::string scheduler;
  int members = 0;
  int rounds = static_cast<int>(Effort().rounds);
};

Wanted parse_wanted(const std::string& typed) {
  if (!typed.contains('=')) return {typed};
  const auto [path, values] = split_assignment(typed, "--fit");
  Wanted wanted{path, Node::list()};
  for (std::size_t start = 0, end = 0; end != std::string::npos; start = end + 2) {
    end = values.find("..", start);
    wanted.bounds.items.emplace_back(values.substr(start, end - start));
  }
  return wanted;
}

Node parse_rules(const std::vector<std::string>& typed_rules) {
  Node rules = Node::table();
  for (const std::string& typed : typed_rules) {
    const std::size_t second_equals = typed.find('=', typed.find('=') + 1);
    const std::size_t colon = typed.rfind(':', second_equals);
    if (second_equals == std::string::npos || colon == std::string::npos || colon < typed.find('=')) {
      refuse("--when takes LABEL=VALUE:PATH=VALUE, such as run=monday.csv:consumer.instances=4; not \"{}\"", typed);
    }
    const std::string label = typed.substr(0, colon);
    if (rules.find(label) == nullptr) rules.set(label, Node::table());
    const auto [path, value] = split_assignment(typed.substr(colon + 1), "--when");
    rules.find(label)->set(path, parse_value(value));
  }
  return rules;
}

void print_report(const Host& host, const FormatOptions& output, const Calibration& calibration) {
  if (output.format == "table") return host.write_out(describe(calibration));
  host.write_error(calibration.verdict);
  if (output.format == "csv") {
    Table all = calibration.comparison;
    all.append(calibration.left_out);
    return output.print(host, all);
  }
  host.write_out(to_json(Node::table()
                             .set("verdict", calibration.verdict)
                             .set("comparison", to_records(calibration.comparison))
                             .set("left_out", to_records(calibration.left_out))
                             .set("parameters", to_records(calibration.parameters))) +
                 "\n");
}

void run(const Options& options, const Host& host) {
  CalibrationPlan plan{options.scenario.load()};
  for (const std::string& typed : options.fit) plan.wanted.push_back(parse_wanted(typed));
  plan.rules = parse_rules(options.when);
  plan.held_out = options.hold_out;
  plan.leave_one_out = options.leave_one_out;
  plan.effort = {static_cast<std::size_t>(options.members), static_cast<std::size_t>(options.rounds)};
  if (!options.scheduler.empty()) {
    plan.run_elsewhere = [&](const CalibrationTrials& trials) {
      const Node arguments = Node::table().set("address", options.scheduler).set("trials", trials.to_node());
      return to_rows(call_python(host, "--scheduler", "_calibration:run_on_scheduler", arguments));
    };
  }

  Analysis analysis = options.columns.read(host, options.data);
  plan.observations = std::move(analysis.observations);
  plan.files = analysis.files;
  std::vector<std::string> inputs = plan.scenario.files();
  inputs.insert(inputs.end(), plan.files.begin(), plan.files.end());
  check_output(options.out, inputs);
  if (!options.plot.empty()) {
    check_output(options.plot, inputs);
    call_python(host, "--plot", "_commands:check_plot", Node::table().set("path", options.plot));
    if (options.plot == options.out) refuse("--plot and --out name the same file");
  }

  const Calibration calibration = calibrate(plan, options.threads.execution(host));
  write_file(options.out, calibration.scenario.to_toml(), inputs);
  print_report(host, options.output, calibration);
  print_caveats(host, calibration.caveats);
  if (options.plot.empty()) return;
  call_python(host, "--plot", "_calibration_plots:save_comparison",
              Node::table().set("rows", to_records(calibration.comparison)).set("path", options.plot));
}

}  // namespace

void add_calibrate(Command& program) {
  const auto options = std::make_shared<Options>();
  Command command = program.subcommand("calibrate", "Fit a scenario to measurements, and say how far to trust it");
  options->scenario.add_to(command);
  command.list("--data", options->data, "Logs, state dumps or tables of counts", true);
  command.option("--out", options->out, "Where to write the fitted scenario", true);
  command.option("--fit", options->fit, "PATH, PATH=LOW..HIGH or PATH=LOW..LIKELY..HIGH (repeatable; default: chosen)");
  command.option("--when", options->when, "LABEL=VALUE:PATH=VALUE: a setting that only some runs had (repeatable)");
  command.option("--hold-out", options->hold_out, "A condition to predict but not fit: its name, or busiest");
  command.choice("--leave-one-out", options->leave_one_out, {"quick", "refit", "none"},
                 "How each condition is predicted from the others (default quick)");
  command.option("--members", options->members, "Sets of values tried in each round (default: by the problem's size)");
  command.option("--rounds", options->rounds, "Rounds of the fit (default 8)");
  command.option("--plot", options->plot, "Save observed against predicted as a picture");
  command.option("--scheduler", options->scheduler, "Run on the Dask cluster at this address");
  options->columns.add_to(command);
  options->threads.add_to(command);
  options->output.add_to(command);
  command.on_run([options](const Host& host) { run(*options, host); });
}

}  // namespace latecomer
