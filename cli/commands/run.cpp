#include "cli/results.hpp"

namespace latecomer {

void add_run(Command& program) {
  struct Options {
    StudyOptions study;
    PrecisionOptions precision;
  };
  const auto options = std::make_shared<Options>();
  Command command = program.subcommand("run", "Simulate a scenario");
  command.option("--trace", options->study.trace, "Write a CSV file with one row for each delivery of the first run");
  options->study.add_to(command, 1);
  options->precision.add_to(command);
  command.on_run([options](const Host& host) {
    Node request = Node::table().set("command", "run");
    options->precision.add_to(request);
    options->study.perform(host, request);
  });
}

}  // namespace latecomer
