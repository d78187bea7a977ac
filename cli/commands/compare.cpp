#include <filesystem>

#include "cli/results.hpp"

namespace latecomer {
namespace {

struct Options {
  StudyOptions study;
  std::vector<std::string> variants;
};

Node read_variant(const std::string& typed, StudyOptions& study) {
  Node settings = Node::table();
  Node variant = Node::table().set("name", typed);
  if (std::error_code ignored; !typed.contains('=') || std::filesystem::exists(typed, ignored)) {
    const Scenario other = Scenario::load(typed, study.scenario.overrides());
    study.other_inputs.insert(study.other_inputs.end(), other.files().begin(), other.files().end());
    return variant.set("scenario", other.to_toml()).set("is_preset", other.files().empty()).set("settings", settings);
  }
  for (const std::string& change : split_list(typed)) {
    if (!change.contains('='))
      refuse("--with {}: a variant gives a setting one value; repeat --with for each, or use sweep", typed);
    const auto [path, value] = split_assignment(change, "--with");
    settings.set(path, parse_value(value));
  }
  return variant.set("settings", settings);
}

}  // namespace

void add_compare(Command& program) {
  const auto options = std::make_shared<Options>();
  Command command =
      program.subcommand("compare", "Measure what a change does, by runs that share their random numbers");
  command.option("--with", options->variants, "One variant: PATH=VALUE[,PATH=VALUE...], or another scenario", true);
  options->study.add_to(command, 20, {"differences"});
  command.on_run([options](const Host& host) {
    Node variants = Node::list();
    for (const std::string& typed : options->variants) variants.items.push_back(read_variant(typed, options->study));
    options->study.perform(host, Node::table().set("command", "compare").set("variants", variants));
  });
}

}  // namespace latecomer
