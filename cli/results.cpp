#include "cli/results.hpp"

namespace latecomer {

void print_result(const Host& host, const FormatOptions& output, const SweepPlan& plan, const SweepResult& result) {
  print_caveats(host, result.caveats);
  if (output.format == "csv") return host.write_out(to_csv(result.runs));
  if (output.format == "table") return host.write_out(describe(result));
  Node caveats = Node::list();
  for (const Caveat& caveat : result.caveats) caveats.items.emplace_back(caveat.text);
  Node document = Node::table();
  document.set("release", version()).set("seed", static_cast<std::int64_t>(plan.scenario.seed()));
  document.set("scenario", plan.scenario.to_toml()).set("caveats", caveats).set("runs", to_records(result.runs));
  host.write_out(to_json(document) + "\n");
}

}  // namespace latecomer
