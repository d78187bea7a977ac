#include "models/logs/reader.hpp"

#include <algorithm>

#include "sim/base/error.hpp"

namespace latecomer {
namespace {

using Role = LogReader::Role;

const std::vector<std::string> role_names{"sequence", "sent", "published",    "received", "finished",
                                          "id",       "key",  "source",       "size",     "cause",
                                          "ending",   "by",   "nominal_rate", "surplus",  "unwanted"};

bool is_label(Role role) { return role >= Role::id && role != Role::size && role != Role::surplus; }

std::string shown(const Cell& cell) {
  if (cell.type != Cell::Type::text) return text("{}", cell.integer);
  std::size_t length = std::min<std::size_t>(cell.text.size(), 60);
  while (length < cell.text.size() && (cell.text[length] & 0xC0) == 0x80) ++length;
  return text("\"{}{}\"", cell.text.substr(0, length), length < cell.text.size() ? "..." : "");
}

}  // namespace

const std::string& LogReader::name_of(Role role) { return role_names[static_cast<std::size_t>(role)]; }

std::vector<Time>& LogReader::times_of(Log& log, Role role) {
  return role == Role::sent        ? log.sent
         : role == Role::published ? log.published
         : role == Role::received  ? log.received
                                   : log.finished;
}

Id LogReader::Labels::number(std::string_view label, std::size_t max_names) {
  const Id id = numbering.number(std::hash<std::string_view>()(label));
  if (id == names.size() && id < max_names) names.emplace_back(label);
  return id;
}

LogReader::LogReader(Node plan, ZoneOffset zone_offset)
    : plan_(std::move(plan)),
      zone_offset_(std::move(zone_offset)),
      spelling_(plan_["decimal"].text, plan_["date_order"].text, plan_["usual_decimal"].text == "," ? ',' : '.'),
      skips_bad_rows_(plan_["bad_rows"].text == "skip") {
  start();
}

void LogReader::start() {
  fields_.clear();
  for (const Node& column : plan_["columns"].items) {
    const auto role = std::find(role_names.begin(), role_names.end(), column["role"].text) - role_names.begin();
    const std::string& name = column["name"].text;
    fields_.push_back(
        {static_cast<Role>(role), name, {name, {column["unit"].text, plan_["time_zone"].text, zone_offset_}}});
  }
  groups_.clear();
  group_labels_ = keys_ = sources_ = Labels();
  bad_ = empty_ = remarks_ = unwanted_ = {};
  number_base_.reset();
  num_rows_ = 0;
}

bool LogReader::must_start_over() {
  if (!spelling_.take_correction()) return false;
  start();
  return true;
}

void LogReader::begin_file(std::string path) {
  path_ = std::move(path);
  row_in_file_ = 0;
}

LogReader::Field* LogReader::find(Role role) {
  const auto found = std::ranges::find_if(fields_, [&](const Field& field) { return field.role == role; });
  return found == fields_.end() ? nullptr : &*found;
}

std::string LogReader::where() const { return text("{}, data row {}", path_, row_in_file_); }

void LogReader::leave_out(Omission& omission) const {
  if (omission.count++ == 0) omission.first = where();
}

void LogReader::reject_row(const std::string& reason) {
  if (!skips_bad_rows_) refuse("{}: {}. Mend it, or pass --bad-rows skip to leave such rows out", where(), reason);
  if (bad_.count++ == 0) bad_.first = text("{}: {}", where(), reason);
}

/// Comments, the end of a code fence, and the header again where files were joined end to end.
bool LogReader::is_not_data(std::span<const Cell> cells) {
  for (std::size_t index = 0; index < fields_.size(); ++index) {
    if (is_label(fields_[index].role) || fields_[index].role == Role::surplus) continue;
    const std::string_view cell = cells[index].text;
    // A spreadsheet's errors, such as #REF! and ####, are no comments.
    if (cell == fields_[index].name || (cell.starts_with('#') && cell.find_last_of("!?#") + 1 != cell.size()) ||
        cell == "#" || cell == "```")
      return true;
  }
  return false;
}

std::int64_t LogReader::parse_sequence(const Cell& cell) {
  std::optional<Wide> number = cell.integer;
  if (cell.type == Cell::Type::text) {
    const std::optional<Decimal> written = spelling_.number(cell.text, true);
    number = written ? written->whole() : std::nullopt;
  }
  if (!number) throw BadCell{"is not a whole number of up to 36 digits, written out"};
  // The base lets every unsigned 64-bit number fit, and longer ones that lie together.
  if (!number_base_) number_base_ = *number >= 0 && *number < Wide{1} << 64 ? Wide{1} << 63 : *number;
  const Wide offset = *number - *number_base_;
  if (offset != static_cast<std::int64_t>(offset)) throw BadCell{"is out of the range of the other sequence numbers"};
  return static_cast<std::int64_t>(offset);
}

void LogReader::parse(Field& field, const Cell& cell) {
  if (field.role == Role::surplus) {
    if (cell.type != Cell::Type::none) throw BadCell{"lies beyond the header's last column"};
  } else if (cell.type == Cell::Type::none) {
    if (field.role == Role::sequence) throw BadCell{"is empty"};
  } else if (field.role == Role::sequence) {
    field.value = parse_sequence(cell);
  } else if (is_time(field.role)) {
    field.value = field.clock.read(cell, spelling_);
  } else if (field.role == Role::size) {
    const std::optional<Decimal> written =
        cell.type == Cell::Type::text ? spelling_.number(cell.text, true) : Decimal{cell.integer, 0};
    const std::optional<Wide> size = written ? written->whole() : std::nullopt;
    if (!size || *size < 0 || *size > no_id) throw BadCell{"is not a size in bytes"};
    field.value = static_cast<std::int64_t>(*size);
  }
}

LogReader::Group& LogReader::group_of(std::span<const Cell> cells) {
  std::string label;
  for (std::size_t index = 0; index < fields_.size(); ++index) {
    if (fields_[index].role == Role::group || fields_[index].role == Role::nominal_rate)
      label.append(cells[index].text).push_back('\0');
  }
  const Id id = label.empty() ? 0 : group_labels_.number(label, 0);
  if (id < groups_.size()) return groups_[id];
  if (id == max_groups) refuse("{}: a log has at most {} runs; --by none reads it as one", where(), max_groups);
  Group& group = groups_.emplace_back();
  std::vector<std::string> parts;
  for (std::size_t index = 0; index < fields_.size(); ++index) {
    const Field& field = fields_[index];
    if (field.role != Role::group && field.role != Role::nominal_rate) continue;
    parts.push_back(text("{} {}", field.name, cells[index].text));
    const std::optional<Decimal> number = spelling_.number(cells[index].text, false);
    if (field.role == Role::nominal_rate && number) group.conditions.set("nominal_rate", number->approximate());
    if (field.role == Role::group) group.conditions.set("group", std::string(cells[index].text));
  }
  group.name = joined(parts);
  return group;
}

void LogReader::store(const Field& field, const Cell& cell, Rows& rows) {
  constexpr std::size_t max_key_names = 1'000'000;
  const bool is_empty = cell.type == Cell::Type::none;
  Log& log = rows.log;
  if (is_time(field.role))
    return times_of(log, field.role)
        .push_back(!is_empty                      ? field.value
                   : field.role == Role::received ? never
                                                  : not_logged);
  switch (field.role) {
    case Role::sequence: return rows.number.push_back(field.value);
    // A row with no id is a message of its own.
    case Role::id: return rows.id.push_back(is_empty ? rows.count : std::hash<std::string_view>()(cell.text));
    case Role::key: return log.key.push_back(keys_.number(cell.text, max_key_names));
    case Role::source: return log.source.push_back(sources_.number(cell.text, no_id));
    case Role::size: return log.size.push_back(is_empty ? 0 : static_cast<std::uint32_t>(field.value));
    case Role::ending:
      return log.ending.push_back(cell.text == "done"     ? Ending::done
                                  : cell.text == "failed" ? Ending::failed
                                                          : Ending::crashed);
    case Role::cause: {
      std::size_t cause = num_causes - 1;
      while (cause > 0 && info_of(static_cast<Cause>(cause)).name != cell.text) --cause;
      return log.cause.push_back(static_cast<Cause>(cause));
    }
    default: return;
  }
}

void LogReader::add_row(std::span<Cell> cells) {
  ++row_in_file_;
  if (fields_.back().role == Role::unwanted && cells.back().type != Cell::Type::none) return leave_out(unwanted_);
  bool has_data = false;
  for (std::size_t index = 0; index < fields_.size(); ++index) {
    Cell& cell = cells[index];
    const Role role = fields_[index].role;
    if (cell.type == Cell::Type::text) {
      cell.text = stripped(cell.text);
      if (is_label(role) && role != Role::id ? cell.text.empty() : is_blank(cell.text)) cell = {};
    }
    has_data |= cell.type != Cell::Type::none && role <= Role::finished;
  }
  if (!has_data) return leave_out(empty_);
  for (std::size_t index = 0; index < fields_.size(); ++index) {
    try {
      parse(fields_[index], cells[index]);
    } catch (const BadCell& bad) {
      if (is_not_data(cells)) return leave_out(remarks_);
      const std::string cell = cells[index].type == Cell::Type::none ? "" : " " + shown(cells[index]);
      return reject_row(text("{}{} {}", fields_[index].name, cell, bad.reason));
    }
  }
  if (++num_rows_ > max_rows) refuse("{}: a log has at most 100 million rows; export a shorter time", path_);
  Rows& rows = groups_.size() == 1 && group_labels_.numbering.size() == 0 ? groups_[0].rows : group_of(cells).rows;
  for (std::size_t index = 0; index < fields_.size(); ++index) {
    Field& field = fields_[index];
    store(field, cells[index], rows);
    if (cells[index].type != Cell::Type::none) {
      ++field.num_filled;
    } else if (field.num_blank++ == 0) {
      field.first_blank = where();
    }
  }
  ++rows.count;
}

}  // namespace latecomer
