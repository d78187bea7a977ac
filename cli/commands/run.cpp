#include "cli/results.hpp"
#include "sim/base/files.hpp"

namespace latecomer {
namespace {

struct Options {
  ScenarioOptions scenario;
  ThreadOptions threads;
  FormatOptions output;
  int replications = 1;
  std::string trace;
};

void run(const Options& options, const Host& host) {
  SweepPlan plan{.scenario = options.scenario.load(), .replications = options.replications};
  if (!options.trace.empty()) {
    check_output(options.trace, plan.scenario.files());
    plan.details.emplace_back("trace");
  }
  const SweepResult result = sweep(plan, options.threads.execution(host));
  if (!options.trace.empty()) write_file(options.trace, to_csv(result.details.at("trace")), plan.scenario.files());
  print_result(host, options.output, plan, result);
}

}  // namespace

void add_run(Command& program) {
  const auto options = std::make_shared<Options>();
  Command command = program.subcommand("run", "Simulate a scenario");
  options->scenario.add_to(command);
  command.option("--replications", options->replications, "Runs with different random numbers (default 1)");
  command.option("--trace", options->trace, "Write a CSV file with one row for each delivery of the first run");
  options->threads.add_to(command);
  options->output.add_to(command);
  command.on_run([options](const Host& host) { run(*options, host); });
}

}  // namespace latecomer
