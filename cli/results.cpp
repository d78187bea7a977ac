#include "cli/results.hpp"

#include <csignal>
#include <filesystem>

#include "models/observe/trace_limit.hpp"
#include "models/scenario/editor.hpp"
#include "models/study/display.hpp"
#include "models/study/summary.hpp"
#include "sim/base/files.hpp"

namespace latecomer {
namespace {

volatile std::sig_atomic_t was_signalled = 0;

/// Where Ctrl-C would end the process, makes it end the study instead, so that the finished runs are printed.
class InterruptibleHost {
 public:
  explicit InterruptibleHost(const Host& plain) : host(plain) {
    if (host.check_interrupt) return;
    was_signalled = 0;
    previous_ = std::signal(SIGINT, [](int) { was_signalled = 1; });
    if (previous_ == SIG_IGN) std::signal(SIGINT, SIG_IGN);
    host.check_interrupt = [] {
      if (was_signalled != 0) throw Interrupted();
    };
  }
  InterruptibleHost(const InterruptibleHost&) = delete;
  InterruptibleHost& operator=(const InterruptibleHost&) = delete;
  ~InterruptibleHost() {
    if (previous_ != SIG_ERR) std::signal(SIGINT, previous_);
  }

  Host host;

 private:
  void (*previous_)(int) = SIG_ERR;
};

/// Refuses, before any long work, outputs that cannot be written or that would replace an input or each other.
void check_outputs(const StudyOptions& options, const Host& host, const std::vector<std::string>& inputs) {
  std::vector<std::string> taken;
  for (const std::string& path : {options.store, options.trace, options.plot, options.report}) {
    if (path.empty()) continue;
    check_output(path, inputs);
    std::error_code ignored;
    const std::string place = std::filesystem::weakly_canonical(std::filesystem::absolute(path), ignored);
    if (!place.empty() && contains(taken, place)) refuse("{} is named twice; give each output its own file", path);
    taken.push_back(place);
  }
  if (options.plot.empty() && options.report.empty()) return;
  call_python(host, options.plot.empty() ? "--report" : "--plot", "_commands:check_plot",
              Node::table().set("path", options.plot));
}

StudyResult carry_out(const StudyOptions& options, const Host& host, const Study& study) {
  if (options.scheduler.empty()) {
    const InterruptibleHost interruptible(host);
    return perform(study, options.threads.execution(interruptible.host), {options.store});
  }
  Node arguments = Node::table().set("scenario", study.scenario.to_toml()).set("request", study.request);
  arguments.set("address", options.scheduler).set("store", options.store).set("threads", options.threads.threads);
  StudyResult result = unpack(call_python(host, "--scheduler", "_commands:perform_on_cluster", arguments));
  result.study.scenario = study.scenario;
  return result;
}

/// The table with only those of the result's figures that were asked for.
Table keep_figures(const Table& table, const StudyResult& result, const std::vector<std::string>& wanted) {
  if (const Column* metrics = table.find("metric")) {
    std::vector<std::size_t> rows;
    for (std::size_t row = 0; row < table.num_rows(); ++row) {
      if (contains(wanted, metrics->texts[row])) rows.push_back(row);
    }
    return pick_rows(table, rows);
  }
  std::vector<std::string> unwanted;
  for (const Column* figure : figures_of(result.sweep)) {
    for (const char* suffix : {"", "_low", "_high", "_band_low", "_band_high"}) {
      if (!contains(wanted, figure->name)) unwanted.push_back(figure->name + suffix);
    }
  }
  Table kept;
  for (const Column& column : table.columns()) {
    if (!contains(unwanted, column.name)) kept.add_column(column);
  }
  return kept;
}

std::string render(const StudyOptions& options, const StudyResult& result, const std::vector<std::string>& columns) {
  const std::string& format = options.output.format;
  std::map<std::string, Table> shown;
  if (!options.show.empty()) shown[options.show] = table_of(result, options.show, {});
  if (format == "json") return to_json(result, shown);
  if (format == "table" && shown.empty()) return describe(result, {columns});
  const auto write = format == "csv" ? to_csv : to_text;
  const Table& table = shown.empty() ? main_table(result) : shown.begin()->second;
  return columns.empty() ? write(table) : write(keep_figures(table, result, match_figures(result.sweep, columns)));
}

}  // namespace

void StudyOptions::add_to(Command& command, int default_replications, std::vector<std::string> tables) {
  scenario.add_to(command);
  command.option("--replications", replications,
                 text("Runs at each point, with different random numbers (default {})", default_replications));
  threads.add_to(command);
  command.option("--store", store, "A SQLite file that keeps every run, so that running again resumes or extends");
  command.option("--scheduler", scheduler, "Make the runs on the Dask cluster at this address");
  output.add_to(command);
  tables.insert(tables.end(), {"runs", "summary"});
  tables.insert(tables.end(), detail_names.begin(), detail_names.end());
  command.choice("--show", show, tables, "Print this table instead");
  command.option("--columns", columns, "The figures to print: names, patterns such as 'cost_*', or all");
  command.option("--plot", plot, "Draw the result, or the table of --show, in a PNG, SVG or PDF file");
  command.option("--report", report, "Write a self-contained HTML report, which `latecomer rerun` can check");
}

void StudyOptions::perform(const Host& host, Node request) const {
  set_count(request, "replications", replications);
  const Study study{scenario.load(), std::move(request)};
  std::vector<std::string> inputs = study.scenario.files();
  inputs.insert(inputs.end(), other_inputs.begin(), other_inputs.end());
  check_outputs(*this, host, inputs);
  if (!trace.empty() || show == "trace") require_traceable(study.scenario);
  std::vector<std::string> figures;
  for (const std::string& typed : columns) {
    for (const std::string& name : split_list(typed)) figures.emplace_back(trimmed(name));
  }

  StudyResult result = carry_out(*this, host, study);
  print_caveats(host, result.sweep.caveats);
  const bool shows_detail = contains(detail_names, show);
  if (result.was_interrupted) {
    if (!shows_detail) host.write_out(render(*this, result, figures));
    throw Interrupted();
  }
  if (shows_detail) result.sweep.details[show] = table_of(result, show, threads.execution(host));
  if (!trace.empty()) write_file(trace, to_csv(table_of(result, "trace", threads.execution(host))), inputs);
  if (!result.answer.empty() && output.format == "csv") host.write_error(result.answer + "\n");
  if (!plot.empty() || !report.empty()) {
    // A closed pipe ends the command, so the files come first.
    Node arguments = Node::table().set("packed", pack(result)).set("plot", plot).set("report", report);
    arguments.set("show", show).set("inputs", Node::list(inputs));
    arguments.set("figures", Node::list(figures.empty() ? figures : match_figures(result.sweep, figures)));
    call_python(host, "--plot", "_commands:save_pictures", arguments);
  }
  host.write_out(render(*this, result, figures));
}

void PrecisionOptions::add_to(Command& command) {
  command.option("--precision", margins,
                 "FIGURE=MARGIN: replicate until the 95% interval is within ±MARGIN, or with % that share of the mean");
  command.option("--max-replications", max_replications, "Where --precision gives up (default 1000)");
}

void PrecisionOptions::add_to(Node& request) const {
  if (margins.empty() && !max_replications.empty()) refuse("--max-replications needs --precision");
  request.set("precision", read_assignments(margins, "--precision"));
  set_count(request, "max_replications", max_replications);
}

Node read_assignments(const std::vector<std::string>& typed, std::string_view option, bool is_rest_optional) {
  Node table = Node::table();
  for (const std::string& each : typed) {
    const bool is_bare = is_rest_optional && !each.contains('=');
    const auto [path, rest] = is_bare ? std::pair(each, std::string()) : split_assignment(each, option);
    table.items.push_back(is_bare ? Node() : Node(rest));
    table.items.back().key = path;
  }
  return table;
}

void set_count(Node& request, std::string_view name, const std::string& typed) {
  if (!typed.empty()) request.set(name, located("", name, [&] { return parse_quantity(typed, Unit::none); }));
}

}  // namespace latecomer
