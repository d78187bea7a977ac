#include "cli/results.hpp"

namespace latecomer {

void add_sensitivity(Command& program) {
  struct Options {
    ScenarioOptions scenario;
    ThreadOptions threads;
    FormatOptions output;
    std::vector<std::string> vary;
    std::string metric = "reordered_pct";
    std::string method = "morris";
    std::string samples;
    std::string replications;
    std::string store;
    std::string scheduler;
    std::string plot;
  };
  const auto options = std::make_shared<Options>();
  Command command = program.subcommand("sensitivity", "Rank settings by how much they move a figure");
  options->scenario.add_to(command);
  command.option("--vary", options->vary,
                 "PATH=LOW..HIGH[:log], or PATH for half to twice its value (default: the rates and delays)");
  command.option("--metric", options->metric, "The figure (default reordered_pct)");
  command.choice("--method", options->method, {"morris", "sobol"}, "morris screens; sobol shares out the variance");
  command.option("--samples", options->samples, "Trajectories for morris (default 10); base samples for sobol (64)");
  command.option("--replications", options->replications, "Runs at each point (default 20)");
  options->threads.add_to(command);
  command.option("--store", options->store, "A SQLite file that keeps every run");
  command.option("--scheduler", options->scheduler, "Make the runs on the Dask cluster at this address");
  options->output.add_to(command);
  command.option("--plot", options->plot, "Draw the ranking in a PNG, SVG or PDF file");
  command.on_run([options](const Host& host) {
    const Scenario scenario = options->scenario.load();
    Node arguments = Node::table().set("scenario", scenario.to_toml()).set("inputs", Node::list(scenario.files()));
    arguments.set("settings", read_assignments(options->vary, "--vary", true));
    arguments.set("metric", options->metric).set("method", options->method).set("threads", options->threads.threads);
    arguments.set("store", options->store).set("address", options->scheduler);
    arguments.set("output_format", options->output.format).set("plot", options->plot);
    set_count(arguments, "samples", options->samples);
    set_count(arguments, "replications", options->replications);
    const Node printed = call_python(host, "sensitivity", "_commands:rank_settings", arguments);
    for (const Node& caveat : printed["caveats"].items) print_caveats(host, {{"", caveat.text}});
    host.write_out(printed["text"].text);
  });
}

}  // namespace latecomer
