#include "cli/options.hpp"

namespace latecomer {
namespace {

struct Options {
  ScenarioOptions scenario;
  FormatOptions output;
  bool as_toml = false;
};

void explain(const Options& options, const Host& host) {
  const Scenario scenario = options.scenario.load();
  if (options.as_toml) return host.write_out(scenario.to_toml());
  const Table settings = scenario.explain();
  if (options.output.format != "table") return options.output.print(host, settings);
  constexpr std::size_t max_width = 64;
  Table table;
  for (const char* name : {"setting", "basis", "value", "meaning"}) {
    Column column = *settings.find(name);
    for (std::string& cell : column.texts) {
      if (column.name == "value" && cell.size() > max_width)
        cell.replace(cell.rfind(' ', max_width - 4) + 1, cell.size(), "...");
    }
    table.add_column(std::move(column));
  }
  options.output.print(host, table);
}

}  // namespace

void add_explain(Command& program) {
  const auto options = std::make_shared<Options>();
  Command command =
      program.subcommand("explain", "Show a scenario's settings, what they mean and where they come from");
  options->scenario.add_to(command);
  command.flag("--toml", options->as_toml, "Print it as one self-contained scenario file");
  options->output.add_to(command);
  command.on_run([options](const Host& host) { explain(*options, host); });
}

}  // namespace latecomer
