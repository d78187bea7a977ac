#include "cli/log_options.hpp"

#include <algorithm>

#include "cli/options.hpp"
#include "sim/base/error.hpp"

namespace latecomer {

void LogOptions::add_to(Command& command) {
  const auto add = [&](const std::string& keyword, const std::string& help) {
    std::string option = "--" + keyword;
    std::replace(option.begin(), option.end(), '_', '-');
    command.option(option, given[keyword], help);
  };
  add("sequence", "Column of sequence numbers. Any column may be a nested field, such as attributes.counter");
  add("sent", "Column of send times, on the publisher's clock");
  add("published", "Column of the broker's stamps, which miss reordering on the way in");
  add("received", "Column of receive times (default: the rows are in the order received)");
  add("finished", "Column of the times at which handlers finished");
  add("id", "Column that is the same for all copies of a message");
  add("key", "Column of keys, for order within each");
  add("source", "Column of publishers, for order within each");
  add("size", "Column of sizes in bytes, for RFC 4737's byte offset");
  add("by", "Column whose values are separate runs or subscriptions");
  command.option("--where", conditions, "COLUMN=VALUE: keep only such rows; * stands for any text (repeatable)");
  add("since", "Keep the messages sent at or after this time");
  add("until", "Keep the messages sent before this time");
  add("time_unit", "Unit of times that are plain numbers: s, ms, us, ns or d (default: from their size)");
  add("date_order", "How to read 03/04/2026: dmy or mdy");
  add("decimal", "The decimal mark, where 1,234 could be read either way: . or ,");
  add("encoding", "The encoding of text files, such as utf-16 or cp1252 (default utf-8)");
  add("rows", "The order of a log with no receive times: oldest-first (default) or newest-first");
  add("numbered_per", "What sequence numbers count within: log, source or key (default: as they show)");
  add("first", "The first sequence number sent, so that loss at the start counts");
  add("time_zone", "Zone of times that name none, such as Europe/Berlin (default UTC)");
  add("bad_rows", "What to do with rows that cannot be read: refuse (default) or skip");
}

Analysis LogOptions::read(const Host& host, const std::vector<std::string>& paths, Node keywords) const {
  if (!host.read_logs) refuse("reading logs needs the latecomer command of the Python package; this is the native one");
  for (const auto& [keyword, value] : given) {
    if (!value.empty()) keywords.set(keyword, value);
  }
  Node where = Node::table();
  for (const std::string& condition : conditions) {
    const std::size_t equals = condition.find('=');
    if (equals == std::string::npos) refuse("--where takes COLUMN=VALUE, such as msg=received; not \"{}\"", condition);
    const std::string column(trimmed(std::string_view(condition).substr(0, equals)));
    if (where.find(column) != nullptr) refuse("--where names {} twice, and a row has one value there", column);
    where.set(column, std::string(trimmed(std::string_view(condition).substr(equals + 1))));
  }
  if (!conditions.empty()) keywords.set("where", where);
  if (keywords.find("separate") == nullptr) keywords.set("separate", true);
  Analysis analysis = host.read_logs(paths, keywords);
  std::vector<std::string> used;
  for (const Node& column : analysis.columns.items) used.push_back(text("{} = {}", column.key, column.text));
  if (!used.empty()) host.write_error(text("columns: {}\n", joined(used)));
  print_caveats(host, analysis.caveats);
  return analysis;
}

}  // namespace latecomer
