#include "cli/results.hpp"

namespace latecomer {

void add_sweep(Command& program) {
  struct Options {
    StudyOptions study;
    PrecisionOptions precision;
    std::vector<std::string> vary;
    std::string sample;
    std::string points;
  };
  const auto options = std::make_shared<Options>();
  Command command = program.subcommand("sweep", "Simulate a scenario at several values of its settings");
  command.option("--vary", options->vary, "PATH=A,B,C or PATH=LOW..HIGH[:COUNT][:log]; several make a grid", true);
  command.choice("--sample", options->sample, {"sobol", "lhs"}, "Sample the ranges instead of making a grid");
  command.option("--points", options->points, "The size of the sample (default 64)");
  options->study.add_to(command, 20);
  options->precision.add_to(command);
  command.on_run([options](const Host& host) {
    Node request = Node::table().set("command", "sweep").set("vary", read_assignments(options->vary, "--vary"));
    request.set("sample", options->sample);
    set_count(request, "count", options->points);
    options->precision.add_to(request);
    options->study.perform(host, request);
  });
}

}  // namespace latecomer
