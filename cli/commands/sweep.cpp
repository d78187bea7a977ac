#include <utility>

#include "cli/results.hpp"

namespace latecomer {
namespace {

struct Options {
  ScenarioOptions scenario;
  ThreadOptions threads;
  FormatOptions output;
  std::vector<std::string> vary;
  int replications = 20;
};

Axis parse_axis(const std::string& typed) {
  const auto [path, list] = split_assignment(typed, "--vary");
  Axis axis{path, {}};
  std::string value;
  int depth = 0;
  for (const char letter : list + ",") {
    depth += int{letter == '{' || letter == '['} - int{letter == '}' || letter == ']'};
    if (letter == ',' && depth == 0) {
      axis.values.push_back(parse_value(std::exchange(value, "")));
    } else {
      value += letter;
    }
  }
  return axis;
}

void run(const Options& options, const Host& host) {
  std::vector<Axis> axes;
  for (const std::string& typed : options.vary) axes.push_back(parse_axis(typed));
  const SweepPlan plan{options.scenario.load(), grid(axes), options.replications};
  print_result(host, options.output, plan, sweep(plan, options.threads.execution(host)));
}

}  // namespace

void add_sweep(Command& program) {
  const auto options = std::make_shared<Options>();
  Command command = program.subcommand("sweep", "Simulate a scenario at several values of its settings");
  options->scenario.add_to(command);
  command.option("--vary", options->vary, "PATH=VALUE,VALUE,...: several make a grid", true);
  command.option("--replications", options->replications, "Runs at each point (default 20)");
  options->threads.add_to(command);
  options->output.add_to(command);
  command.on_run([options](const Host& host) { run(*options, host); });
}

}  // namespace latecomer
