#include "models/study/outcome.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <utility>

#include "sim/base/error.hpp"
#include "sim/base/time.hpp"

namespace latecomer {
namespace {

/// Raise it with any change, between releases, that moves a figure.
constexpr int results_revision = 1;

void add_note(std::string& notes, std::string_view topic, std::string_view words) {
  for (const auto& [field, end] : {std::pair(topic, '\t'), std::pair(words, '\n')}) {
    const auto start = static_cast<std::ptrdiff_t>(notes.size());
    notes += field;
    std::replace_if(notes.begin() + start, notes.end(), [](char each) { return each == '\t' || each == '\n'; }, ' ');
    notes += end;
  }
}

}  // namespace

std::string results_version() { return text("{}+{}", version(), results_revision); }

void require_results_version(const std::string& wanted) {
  if (wanted == results_version()) return;
  refuse("a worker has latecomer {}, and the study needs {}; install the same release everywhere", results_version(),
         wanted);
}

Lines split_lines(std::string_view packed) {
  Lines lines;
  std::vector<std::string> fields;
  for (std::size_t end = 0; (end = packed.find_first_of("\t\n")) != std::string_view::npos;) {
    fields.emplace_back(packed.substr(0, end));
    if (packed[end] == '\n') lines.push_back(std::exchange(fields, {}));
    packed.remove_prefix(end + 1);
  }
  return lines;
}

std::string pack_numbers(const std::vector<double>& numbers) {
  std::string packed;
  char digits[32];
  for (const double number : numbers) {
    if (!packed.empty()) packed += ' ';
    packed.append(digits, std::to_chars(digits, digits + sizeof digits, std::isnan(number) ? undefined : number).ptr);
  }
  return packed;
}

std::vector<double> unpack_numbers(std::string_view packed) {
  std::vector<double> numbers;
  numbers.reserve(static_cast<std::size_t>(std::count(packed.begin(), packed.end(), ' ')) + 1);
  while (!packed.empty()) {
    const auto [end, error] = std::from_chars(packed.data(), packed.data() + packed.size(), numbers.emplace_back());
    if (error != std::errc()) refuse("a saved run is damaged: \"{}\" is not a number", packed.substr(0, 20));
    packed.remove_prefix(std::min(packed.size(), static_cast<std::size_t>(end - packed.data()) + 1));
  }
  return numbers;
}

bool PackedRun::is_lasting() const { return !layout.empty() && !notes.contains("the machine ran out of memory"); }

PackedRun failed_run(std::string_view reason) {
  PackedRun run;
  add_note(run.notes, "failed", reason);
  return run;
}

PackedRun run_packed(const Scenario& scenario, std::uint64_t replication, const std::atomic<bool>* cancelled) {
  RunResult result;
  try {
    result = simulate(scenario, {scenario.seed(), replication, {}, cancelled});
  } catch (const Interrupted&) {
    throw;
  } catch (const std::bad_alloc&) {
    return failed_run("this needs more memory than the machine allows");
  } catch (const std::exception& error) {
    return failed_run(error.what());
  }
  PackedRun run;
  run.figures.reserve(result.rows.size() * result.rows[0].figures.cells().size());
  for (const RunResult::ConsumerRow& row : result.rows) {
    run.layout += row.consumer;
    for (const Row::Cell& cell : row.figures.cells()) {
      (run.layout += '\t') += cell.name;
      run.figures.push_back(cell.value);
    }
    run.layout += '\n';
  }
  for (const Caveat& caveat : result.caveats) add_note(run.notes, caveat.topic, caveat.text);
  return run;
}

void RunOutcome::for_each(std::string_view figure, const std::function<void(std::size_t, double)>& visit) const {
  const std::size_t dot = figure.rfind('.');
  const std::string_view name = figure.substr(dot + 1);
  std::size_t next = 0;
  for (std::size_t consumer = 0; consumer < layout->size(); ++consumer) {
    const std::vector<std::string>& line = (*layout)[consumer];
    const bool is_meant = dot == std::string_view::npos || line[0] == figure.substr(0, dot);
    for (std::size_t field = 1; field < line.size(); ++field, ++next) {
      if (is_meant && line[field] == name) visit(consumer, figures[next]);
    }
  }
}

void require_figure(const std::vector<const RunOutcome*>& runs, std::string_view figure) {
  const Lines* example = nullptr;
  for (const RunOutcome* run : runs) {
    bool is_found = false;
    run->for_each(figure, [&](std::size_t, double) { is_found = true; });
    if (is_found) return;
    if (!run->has_failed()) example = run->layout;
  }
  if (example == nullptr) return;
  std::vector<std::string> known;
  const bool names_consumer = figure.contains('.');
  for (std::size_t consumer = 0; consumer < std::min<std::size_t>(example->size(), 20); ++consumer) {
    const std::vector<std::string>& line = (*example)[consumer];
    for (std::size_t field = 1; field < line.size(); ++field)
      known.push_back(names_consumer ? line[0] + "." + line[field] : line[field]);
  }
  refuse("this scenario has no figure called {}; did you mean {}?", figure.substr(0, 200), nearest(figure, known));
}

}  // namespace latecomer
