#include "models/scenario/presets.hpp"

#include "cli/options.hpp"
#include "sim/base/error.hpp"

namespace latecomer {

void add_presets(Command& program) {
  struct Options {
    FormatOptions output;
    std::string show;
  };
  const auto options = std::make_shared<Options>();
  Command command = program.subcommand("presets", "List the scenarios that come with latecomer");
  command.option("--show", options->show, "Print this preset's file, to start your own from");
  options->output.add_to(command);
  command.on_run([options](const Host& host) {
    if (options->show.empty()) return options->output.print(host, list_presets());
    const Config* preset = find_preset(options->show);
    if (preset == nullptr)
      refuse("no preset is called \"{}\"; the nearest is {}", options->show, nearest(options->show, preset_names()));
    host.write_out(preset->document);
  });
}

}  // namespace latecomer
