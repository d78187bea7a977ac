#include "cli/options.hpp"

namespace latecomer {

void add_rerun(Command& program) {
  struct Options {
    std::string file;
    ThreadOptions threads;
    FormatOptions output;
    std::string scheduler;
  };
  const auto options = std::make_shared<Options>();
  Command command = program.subcommand("rerun", "Repeat a saved result or report, and check that the numbers match");
  command.option("file", options->file, "The output of --format json, or of --report");
  options->threads.add_to(command);
  command.option("--scheduler", options->scheduler, "Make the runs on the Dask cluster at this address");
  options->output.add_to(command);
  command.on_run([options](const Host& host) {
    Node arguments = Node::table().set("path", options->file).set("threads", options->threads.threads);
    const Node checked =
        call_python(host, "rerun", "_commands:check_saved", arguments.set("address", options->scheduler));
    const bool matches = checked["matches"].integer != 0;
    Table table;
    table.add_row();
    table.set("matches", matches ? "true" : "false");
    table.set("verdict", checked["verdict"].text);
    const std::string& format = options->output.format;
    host.write_out(format == "csv" ? to_csv(table)
                                   : (format == "json" ? to_json(checked) : checked["verdict"].text) + "\n");
    if (!matches) throw ExitStatus{1};
  });
}

}  // namespace latecomer
