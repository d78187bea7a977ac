#include "models/consumer/consumer.hpp"
#include "models/deployment.hpp"
#include "models/observe/trace_limit.hpp"
#include "models/scenario/catalog.hpp"
#include "sim/base/error.hpp"

namespace latecomer {
namespace {

struct TraceLength final : RunTotal {
  std::size_t num_rows = 0;
};

/// One row for each run of a handler, in the order they start within a slice. Times are seconds from the start of the
/// run. With the further detail "brief trace" it has only the first consumer, and the columns that a real log might.
class Trace final : public Part, public Observer {
 public:
  explicit Trace(Deployment& deployment)
      : run_(deployment.run()),
        consumers_(deployment.consumers()),
        slicing_(deployment.slicing()),
        num_rows_(slicing_.total<TraceLength>().num_rows) {
    run_.keeps_lineage = true;
    if (const Section& settings = deployment.scenario().run(); settings.is_written("messages"))
      entries_.reserve(std::min<std::size_t>(settings.count("messages"), max_trace_rows / 20) * 9 / 8);
    for (const auto& subscription : deployment.subscriptions()) subscription->ledger().watch(*this);
  }

  void observe(const Sighting& sighting) override {
    if (sighting.stage == Stage::start) add(sighting);
    if (sighting.stage != Stage::finish) return;
    Entry& entry = entries_[open_entries_[sighting.delivery]];
    const bool crashed = run_.deliveries[sighting.delivery].orphaned;
    entry.finished = crashed ? never : run_.now();
    entry.result = crashed ? "crashed" : sighting.failed ? "failed" : "done";
  }

  void conclude(RunResult& result) override {
    Table& table = result.details["trace"];
    const bool is_brief = run_.wants("brief trace");
    if (is_brief)
      std::erase_if(entries_, [&](const Entry& entry) { return slicing_.consumers()[entry.consumer].row != 0; });
    const auto add_numbers = [&](const char* name, auto read) {
      if (is_brief && !contains({"sequence", "key", "sent", "published", "received", "finished"}, name)) return;
      Column column{name, false, {}, {}};
      column.numbers.reserve(entries_.size());
      for (const Entry& entry : entries_) column.numbers.push_back(static_cast<double>(read(entry)));
      table.add_column(std::move(column));
    };
    const auto add_texts = [&](const char* name, auto read) {
      if (is_brief) return;
      Column column{name, true, {}, {}};
      column.texts.reserve(entries_.size());
      for (const Entry& entry : entries_) column.texts.emplace_back(read(entry));
      table.add_column(std::move(column));
    };
    add_texts("consumer", [&](const Entry& entry) { return result.rows[entry.consumer].consumer; });
    add_texts("subscription", [&](const Entry& entry) { return consumers_[entry.consumer]->subscription().name(); });
    add_numbers("sequence", [](const Entry& entry) { return entry.sequence + 1; });
    add_numbers("source", [](const Entry& entry) { return entry.source; });
    add_numbers("key", [](const Entry& entry) { return entry.key; });
    add_numbers("attempt", [](const Entry& entry) { return entry.attempt; });
    add_texts("cause", [](const Entry& entry) { return info_of(entry.cause).name; });
    add_numbers("sent", [](const Entry& entry) { return to_seconds(entry.sent); });
    add_numbers("published", [](const Entry& entry) { return to_seconds(entry.published); });
    add_numbers("arrived", [](const Entry& entry) { return to_seconds(entry.arrived); });
    add_numbers("received", [](const Entry& entry) { return to_seconds(entry.started); });
    add_numbers("finished",
                [](const Entry& entry) { return entry.finished == never ? undefined : to_seconds(entry.finished); });
    add_numbers("instance", [](const Entry& entry) { return entry.instance; });
    add_numbers("size", [](const Entry& entry) { return entry.size; });
    add_texts("result", [](const Entry& entry) { return entry.result; });
  }

 private:
  struct Entry {
    std::int64_t sequence;
    Time sent, published, arrived, started, finished;
    Id consumer, instance, source, key;
    std::uint32_t size;
    std::uint16_t attempt;
    Cause cause;
    const char* result;
  };

  void add(const Sighting& sighting) {
    if (num_rows_++ == max_trace_rows) refuse("a trace holds at most 20 million rows; shorten the run");
    const Delivery& delivery = run_.deliveries[sighting.delivery];
    const Message& message = sighting.message;
    open_entries_[sighting.delivery] = entries_.size();
    entries_.push_back({message.sequence, message.sent + run_.clock_offsets[message.source],
                        run_.lineages[delivery.message].published, delivery.arrived, run_.now(), never,
                        delivery.consumer, delivery.instance, message.source, message.key, message.size,
                        delivery.attempt, sighting.cause, "running"});
  }

  Run& run_;
  const std::vector<std::unique_ptr<Consumer>>& consumers_;
  Slicing& slicing_;
  std::size_t& num_rows_;
  std::vector<Entry> entries_;
  DenseMap<std::size_t> open_entries_;  ///< By delivery.
};

}  // namespace

void register_trace(Catalog& catalog) {
  catalog.add_part([](Deployment& deployment) -> std::unique_ptr<Part> {
    return deployment.run().wants("trace") ? std::make_unique<Trace>(deployment) : nullptr;
  });
}

}  // namespace latecomer
