#include "cli/options.hpp"

namespace latecomer {
namespace {

struct Options {
  std::vector<std::string> files;
  std::vector<std::string> subscriptions;
  std::string out;
};

void import_files(const Options& options, const Host& host) {
  Node arguments = Node::table();
  arguments.set("files", Node::list(options.files))
      .set("subscriptions", Node::list(options.subscriptions))
      .set("out", options.out);
  const Node result = call_python(host, "import", "_importing:import_command", arguments);
  host.write_error(result["report"].text);
  if (options.out.empty()) host.write_out(result["document"].text);
}

}  // namespace

void add_import(Command& program) {
  const auto options = std::make_shared<Options>();
  Command command = program.subcommand("import", "Make a scenario from your Google Cloud configuration");
  command.list("FILE", options->files,
               "gcloud's description of a subscription or topic (YAML or JSON), Terraform files or their folder, an "
               "app.yaml, or a Cloud Run service's YAML");
  command.option("--out", options->out, "The scenario file to write. Without it, the scenario is printed");
  command.option("--subscription", options->subscriptions, "Import only this subscription; give it again for more");
  command.on_run([options](const Host& host) { import_files(*options, host); });
}

}  // namespace latecomer
