#include "cli/log_options.hpp"
#include "cli/options.hpp"
#include "sim/base/error.hpp"
#include "sim/base/files.hpp"

namespace latecomer {
namespace {

struct Options {
  std::vector<std::string> paths;
  LogOptions columns;
  FormatOptions output;
  ScenarioOptions settings;
  std::string detail;
  bool is_separate = false;
  std::string plot;
  std::string replay_out;
  std::string replay_scenario = "pubsub-push";
};

void print_figures(const Host& host, const FormatOptions& output, const Analysis& analysis) {
  if (output.format == "table") return host.write_out(analysis.describe());
  if (output.format == "csv") return output.print(host, analysis.runs());
  Node caveats = Node::list();
  for (const Caveat& caveat : analysis.caveats) caveats.items.emplace_back(caveat.text);
  Node document = Node::table();
  document.set("release", version()).set("files", Node::list(analysis.files)).set("columns", analysis.columns);
  document.set("caveats", caveats).set("runs", to_records(analysis.runs()));
  host.write_out(to_json(document) + "\n");
}

Table histories(const Analysis& analysis) {
  Table table;
  for (const Observation& observation : analysis.observations) {
    table.add_row();
    table.set("log", observation.name);
    table.set("history", observation.history);
  }
  return table;
}

void draw(const Options& options, const Host& host, const Analysis& analysis) {
  std::string name = options.detail;
  if (name.empty()) name = analysis.detail("waits").num_rows() > 0 ? "waits" : "lateness";
  const Table table = analysis.detail(name);
  if (table.num_rows() == 0) refuse("there is nothing to draw: the log does not show its {}", name);
  Node arguments = Node::table().set("path", options.plot).set("name", name).set("records", to_records(table));
  call_python(host, "--plot", "_logs.command:save_plot", arguments.set("inputs", Node::list(analysis.files)));
}

void check_outputs(const Options& options, const Host& host) {
  if (!options.replay_out.empty()) check_output(options.replay_out, options.paths);
  if (options.plot.empty()) return;
  if (options.plot == options.replay_out) refuse("{} is named twice; give each output its own file", options.plot);
  if (!contains({"", "waits", "lateness", "latencies"}, options.detail))
    refuse("--plot draws waits, lateness or latencies; not {}", options.detail);
  check_output(options.plot, options.paths);
  call_python(host, "--plot", "_commands:check_plot", Node::table().set("path", options.plot));
}

void analyze(const Options& options, const Host& host) {
  check_outputs(options, host);
  Node settings = Node::table();
  if (options.detail == "densities") settings.set("metrics", Node::list({"rfc4737", "rfc5236"}));
  for (const Override& each : options.settings.overrides()) settings.set(each.path, each.value);
  Node keywords = Node::table();
  keywords.set("settings", settings).set("separate", options.is_separate);
  const Analysis analysis = options.columns.read(host, options.paths, keywords);
  if (!options.replay_out.empty()) {
    const Scenario scenario = replaying(Scenario::load(options.replay_scenario), analysis);
    std::vector<std::string> inputs = analysis.files;
    inputs.insert(inputs.end(), scenario.files().begin(), scenario.files().end());
    write_file(options.replay_out, scenario.to_toml(), inputs);
  }
  if (!options.plot.empty()) draw(options, host, analysis);
  if (options.detail.empty()) return print_figures(host, options.output, analysis);
  options.output.print(host, options.detail == "history" ? histories(analysis) : analysis.detail(options.detail));
}

}  // namespace

void add_analyze(Command& program) {
  const auto options = std::make_shared<Options>();
  Command command = program.subcommand("analyze", "Measure a real log as a simulation is measured");
  command.list("files", options->paths,
               "CSV, JSON, logfmt or Parquet files, folders or patterns, which make one log; - is standard input");
  options->columns.add_to(command);
  command.flag("--separate", options->is_separate, "Take each file or pattern as a log of its own");
  command.option("--set", options->settings.sets, "PATH=VALUE: ask for more, such as metrics=rfc4737 (repeatable)");
  command.choice("--show", options->detail, {"gaps", "waits", "lateness", "latencies", "history", "densities"},
                 "Print this table instead of the figures");
  command.option("--plot", options->plot, "Draw the waits, or the table of --show, in a PNG, SVG or PDF file");
  command.option("--replay-out", options->replay_out, "Write a scenario that replays the log's sends");
  command.option("--replay-in", options->replay_scenario, "The scenario to replay them in (default pubsub-push)");
  options->output.add_to(command);
  command.on_run([options](const Host& host) { analyze(*options, host); });
}

}  // namespace latecomer
