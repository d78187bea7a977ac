#include "cli/options.hpp"

#include <chrono>

#include "sim/base/error.hpp"

namespace latecomer {

std::pair<std::string, std::string> split_assignment(const std::string& typed, std::string_view option) {
  const std::size_t equals = typed.find('=');
  if (equals == std::string::npos) refuse("{} takes PATH=VALUE, such as publisher.rate=50; not \"{}\"", option, typed);
  return {std::string(trimmed(std::string_view(typed).substr(0, equals))), typed.substr(equals + 1)};
}

void ScenarioOptions::add_to(Command& command) {
  command.option("scenario", source, "A TOML file, or the name of a preset");
  command.option("--set", sets, "PATH=VALUE: change a setting (repeatable)");
  command.option("--seed", seed, "Choose other random numbers (default: the scenario's)");
}

Overrides ScenarioOptions::overrides() const {
  Overrides overrides;
  for (const std::string& typed : sets) {
    const auto [path, value] = split_assignment(typed, "--set");
    overrides.push_back({path, parse_value(value)});
  }
  if (!seed.empty()) overrides.push_back({"seed", seed});
  return overrides;
}

void ThreadOptions::add_to(Command& command) {
  command.option("--threads", threads, "Threads to use (default: every core)");
}

Execution ThreadOptions::execution(const Host& host) const {
  using Clock = std::chrono::steady_clock;
  const auto show = [&host, start = Clock::now()](std::size_t done, std::size_t total) {
    if (host.check_interrupt) host.check_interrupt();
    if (!host.shows_progress || total < 2 || Clock::now() - start < std::chrono::milliseconds(500)) return;
    constexpr std::size_t width = 30;
    const std::string bar = text("[{:<{}}] {}/{}", std::string(width * done / total, '#'), width, done, total);
    host.write_error("\r\033[K" + (done == total ? "" : bar));
  };
  return {threads, show};
}

void FormatOptions::add_to(Command& command) {
  command.choice("--format", format, {"table", "csv", "json"}, "table is for people (default)");
}

void FormatOptions::print(const Host& host, const Table& table) const {
  host.write_out(format == "csv"    ? to_csv(table)
                 : format == "json" ? to_json(to_records(table)) + "\n"
                                    : to_text(table));
}

void print_caveats(const Host& host, const std::vector<Caveat>& caveats) {
  for (const Caveat& caveat : caveats) host.write_error(text("note: {}\n", caveat.text));
}

Node call_python(const Host& host, std::string_view feature, std::string_view function, const Node& arguments) {
  if (!host.call_python)
    refuse("{} needs the latecomer command of the Python package; this is the native executable", feature);
  return host.call_python(function, arguments);
}

}  // namespace latecomer
