#include <algorithm>

#include "models/handlers/logged.hpp"
#include "models/logs/reader.hpp"
#include "models/observe/rfc_metrics.hpp"
#include "sim/base/error.hpp"

namespace latecomer {

Extras::Extras(const Overrides& settings) {
  Overrides of_metrics;
  for (const Override& setting : settings) (!setting.path.contains('.') ? of_metrics : handling).push_back(setting);
  rfc = rfc_options_of(Scenario::load("ideal", of_metrics).run());
  for (const Override& setting : of_metrics) {
    if (!contains({"metrics", "displacement_threshold", "buffer_threshold"}, setting.path))
      refuse("{} has no effect on a log; the settings that do are those of metrics and handlers", setting.path);
  }
  // Bad settings are refused before any file is read.
  Scenario::load("ideal", handling);
}

/// A column with nothing in it is dropped. Send times may have holes if something else gives the order.
void LogReader::settle_blanks(Analysis& analysis) {
  const auto is_whole = [&](Role role) { return find(role) != nullptr && find(role)->num_blank == 0; };
  const bool has_order = is_whole(Role::sequence) || is_whole(Role::sent) || is_whole(Role::published);
  bool has_send_times = is_whole(Role::sent) || is_whole(Role::published);
  std::vector<Field> kept;
  for (const Field& field : fields_) {
    const bool is_send_time = field.role == Role::sent || field.role == Role::published;
    const bool has_holes = is_send_time && field.num_blank > 0;
    const bool is_spare =
        has_order && (field.role == Role::published || is_whole(Role::sequence) || field.num_filled == 0);
    if (has_holes && !is_spare && !skips_bad_rows_) {
      refuse("{}: {} is empty (in {} of {} rows). Mend it, or pass --bad-rows skip to leave such rows out",
             field.first_blank, field.name, field.num_blank, num_rows_);
    }
    const bool is_dropped = field.num_filled == 0 || (has_holes && is_spare);
    if (!is_dropped) kept.push_back(field);
    const bool is_patchy = is_dropped && field.num_filled > 0 && !has_send_times;
    has_send_times |= is_send_time && field.num_filled > 0;
    if (is_patchy) analysis.columns.set(name_of(field.role), field.name);
    if (is_dropped && field.role <= Role::id) {
      analysis.caveats.push_back(
          {field.name, text("{} is empty in {} of {} rows, so {}", field.name, field.num_blank, num_rows_,
                            is_patchy ? "latency and waits are those of the rest" : "it is not used")});
    }
    for (Group& group : groups_) {
      Rows& rows = group.rows;
      if (is_dropped) {
        if (is_patchy) rows.log.patchy_sent = std::move(times_of(rows.log, field.role));
        if (is_time(field.role)) release(times_of(rows.log, field.role));
        if (field.role == Role::id) release(rows.id);
        if (field.role == Role::key) release(rows.log.key);
        if (field.role == Role::source) release(rows.log.source);
      } else if (has_holes) {
        std::vector<Id> filled;
        for (Id row = 0; row < rows.count; ++row) {
          if (times_of(rows.log, field.role)[row] != not_logged) filled.push_back(row);
        }
        if (bad_.count == 0) bad_.first = text("{}: {} is empty", field.first_blank, field.name);
        bad_.count += rows.count - std::ssize(filled);
        rows.keep(filled);
      }
    }
  }
  fields_ = std::move(kept);
}

void LogReader::report_reading(Analysis& analysis) {
  const auto note = [&](const char* topic, std::string words) {
    analysis.caveats.push_back({topic, std::move(words)});
  };
  const auto note_omission = [&](const Omission& omission, const char* what) {
    if (omission.count > 0)
      note(what, text("{} skipped as {}; the first is {}",
                      omission.count == 1 ? "1 row was" : text("{} rows were", omission.count), what, omission.first));
  };
  note_omission(bad_, "unreadable");
  note_omission(empty_, "empty of sequence numbers and times");
  note_omission(unwanted_, "not matching --where");
  note_omission(remarks_, "comments or repeats of the header");
  bool assumes_seconds = false;
  bool assumes_utc = false;
  bool has_other_offsets = false;
  bool has_instants = false;
  for (const Field& field : fields_) {
    field.clock.require_unambiguous(plan_["name"].text);
    assumes_seconds |= field.clock.assumes_seconds();
    assumes_utc |= field.clock.assumes_utc();
    has_instants |= field.clock.has_instants();
    has_other_offsets |= field.clock.has_other_offsets();
    if (field.role != Role::surplus && field.role != Role::cause && field.role != Role::ending)
      analysis.columns.set(name_of(field.role), field.name);
  }
  if (assumes_utc && has_other_offsets) {
    refuse("{}: the time zone is ambiguous: some times name one other than UTC, and some none. Pass --time-zone",
           plan_["name"].text);
  }
  if (assumes_utc && has_instants)
    note("zone", "times with no zone are taken as UTC, like the others; --time-zone names theirs");
  if (assumes_seconds) note("unit", "the times are plain numbers, taken as seconds; --time-unit names another unit");
  if (find(Role::received) == nullptr)
    note("order", "with no receive times, the rows are taken to be in the order received");
  if (find(Role::sequence) == nullptr && find(Role::sent) == nullptr)
    note("broker", "the order is that of the broker's stamps, which miss reordering on the way in");
}

AssemblyOptions LogReader::assembly_options() {
  AssemblyOptions options{.is_trace = plan_["is_trace"].integer != 0,
                          .trusts_ids = plan_["trusts_ids"].integer != 0,
                          .guessed_received = plan_["guessed_received"].text,
                          .is_newest_first = plan_["rows"].text == "newest-first",
                          .numbered_per = plan_["numbered_per"].text,
                          .source_names = &sources_.names,
                          .key_names = &keys_.names};
  if (const std::string& first = plan_["first"].text; !first.empty()) {
    const std::optional<Decimal> number = spelling_.number(first, true);
    options.first = number ? number->whole() : std::nullopt;
    if (!options.first) refuse("--first \"{}\" is not a whole number", first);
  }
  for (const auto& [name, edge] : {std::pair{"since", &options.since}, {"until", &options.until}}) {
    const std::string& written = plan_[name].text;
    if (written.empty()) continue;
    const Field* field = find(Role::sent);
    for (const Role other : {Role::published, Role::received}) field = field != nullptr ? field : find(other);
    if (field == nullptr) refuse("--{} needs a column of times", name);
    try {
      *edge = Clock(field->clock).read({Cell::Type::text, 0, stripped(written)}, spelling_);
    } catch (const BadCell& bad) {
      refuse("--{} \"{}\" {}", name, written, bad.reason);
    }
  }
  return options;
}

void LogReader::finish(Analysis& analysis, const Extras& extras) {
  const std::string& name = plan_["name"].text;
  if (num_rows_ == 0 && bad_.count == 0 && unwanted_.count > 0) refuse("{}: no delivery matches --where", name);
  if (num_rows_ == 0) refuse("{}: there are no rows to analyze{}", name, bad_.count > 0 ? "; " + bad_.first : "");
  settle_blanks(analysis);
  if (find(Role::sequence) == nullptr && find(Role::sent) == nullptr && find(Role::published) == nullptr)
    refuse("{}: the send times are all empty, so nothing gives the sending order", name);
  const AssemblyOptions options = assembly_options();
  spelling_.require_decided(name);
  report_reading(analysis);
  const std::size_t num_before = analysis.observations.size();
  for (Group& group : groups_) {
    if (group.rows.count == 0) continue;
    group.rows.number_base = number_base_.value_or(0);
    group.rows.log.num_keys = std::max<Id>(keys_.numbering.size(), 1);
    group.rows.log.num_sources = std::max<Id>(sources_.numbering.size(), 1);
    const std::string full_name = groups_.size() == 1 ? name : text("{}: {}", name, group.name);
    Observation assembled = assemble(std::move(group.rows), full_name, options);
    if (assembled.log->num_deliveries() == 0) continue;
    Observation observation = measure(assembled.log, full_name, extras.rfc);
    apply_handlers(*observation.log, extras.handling, observation.figures, observation.caveats);
    observation.conditions = group.conditions;
    if (groups_.size() == 1) observation.conditions.erase("group");
    observation.details.merge(assembled.details);
    observation.caveats.insert(observation.caveats.begin(), assembled.caveats.begin(), assembled.caveats.end());
    analysis.observations.push_back(std::move(observation));
  }
  if (analysis.observations.size() == num_before) refuse("{}: no message lies between --since and --until", name);
}

}  // namespace latecomer
