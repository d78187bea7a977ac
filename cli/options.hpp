#pragma once

#include <string>
#include <vector>

#include "cli/command.hpp"
#include "models/simulate.hpp"
#include "sim/study/parallel.hpp"

namespace latecomer {

/// Splits "PATH=VALUE", as given to `option`.
std::pair<std::string, std::string> split_assignment(const std::string& typed, std::string_view option);

/// SCENARIO, --set and --seed.
struct ScenarioOptions {
  std::string source;
  std::vector<std::string> sets;
  std::string seed;

  void add_to(Command& command);
  Overrides overrides() const;
  Scenario load() const { return Scenario::load(source, overrides()); }
};

/// --threads, and a progress bar on a terminal.
struct ThreadOptions {
  int threads = 0;

  void add_to(Command& command);
  Execution execution(const Host& host) const;
};

/// --format.
struct FormatOptions {
  std::string format = "table";

  void add_to(Command& command);
  void print(const Host& host, const Table& table) const;
};

void print_caveats(const Host& host, const std::vector<Caveat>& caveats);

/// `Host::call_python`, refusing in the native executable. `feature` names what the user asked for.
Node call_python(const Host& host, std::string_view feature, std::string_view function, const Node& arguments);

}  // namespace latecomer
