#include "cli/results.hpp"

namespace latecomer {

void add_solve(Command& program) {
  struct Options {
    StudyOptions study;
    std::vector<std::string> unknowns;
    std::vector<std::string> targets;
    std::string minimize;
    std::string maximize;
  };
  const auto options = std::make_shared<Options>();
  Command command = program.subcommand("solve", "Find the value of a setting that just meets your targets");
  command.option("--for", options->unknowns, "PATH, PATH=LOW..HIGH or PATH=A,B,C: what to solve for", true);
  command.option("--target", options->targets, "Such as \"reordered_pct<=1\" (repeatable)");
  command.option("--minimize", options->minimize, "Find instead the lowest of this figure or setting that meets them");
  command.option("--maximize", options->maximize, "Or the highest");
  options->study.add_to(command, 20);
  command.on_run([options](const Host& host) {
    Node request = Node::table().set("command", "solve").set("for", read_assignments(options->unknowns, "--for", true));
    request.set("targets", Node::list(options->targets));
    options->study.perform(host, request.set("minimize", options->minimize).set("maximize", options->maximize));
  });
}

}  // namespace latecomer
