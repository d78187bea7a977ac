#include "models/handlers/logged.hpp"

#include <algorithm>

#include "models/handlers/chain.hpp"
#include "sim/base/error.hpp"

namespace latecomer {
namespace {

Id key_at(const Log& log, Id row) { return log.key.empty() ? 0 : log.key[row]; }

/// Whether the log's counters put each key in order: no key has messages from two sources that count for themselves.
bool counters_order_keys(const Log& log) {
  if (log.counter.empty()) return false;
  DenseMap<Id> source_of_key(no_id);
  for (Id row = 0; log.counts_per_source && row < log.num_deliveries(); ++row) {
    const Id before = std::exchange(source_of_key[key_at(log, row)], log.source[row]);
    if (before != no_id && before != log.source[row]) return false;
  }
  return true;
}

/// Counts messages from 0, and leaves out one number where the log's own skip: all holes look alike to a handler.
class Renumbering {
 public:
  std::int64_t next(std::int64_t logged, bool shows_holes) {
    if (shows_holes && count_ > 0 && logged - last_logged_ > 1) ++count_;
    last_logged_ = logged;
    return count_++;
  }

 private:
  std::int64_t count_ = 0;
  std::int64_t last_logged_ = 0;
};

/// Turns a log's rows into updates, with the numbers that the publisher would have given them.
class LoggedUpdates {
 public:
  /// Tells the chain what to expect.
  LoggedUpdates(const Log& log, Chain& chain)
      : log_(log), labels_(log.num_messages), fates_(std::make_shared<std::vector<Fate>>(log.num_messages)) {
    std::vector<Id> firsts;
    for (Id row = 0; row < log.num_deliveries(); ++row) {
      if (log.is_first[row]) firsts.push_back(row);
    }
    const auto sort_by = [&](const std::vector<std::int64_t>& column) {
      std::stable_sort(firsts.begin(), firsts.end(), [&](Id a, Id b) { return column[a] < column[b]; });
    };
    sort_by(log.place);
    Renumbering ids;
    for (const Id row : firsts) labels_[log.message[row]] = {ids.next(log.place[row], log.is_numbered), 0, row};

    const bool uses_counters = counters_order_keys(log);
    if (uses_counters) sort_by(log.counter);
    const std::vector<std::int64_t>& order = uses_counters ? log.counter : log.place;
    // Nothing says whose a missing number is, if keys share the count.
    const bool shows_holes =
        uses_counters ? log.counts_per_key && log.num_lost >= 0 : log.is_numbered && log.num_keys == 1;
    DenseMap<Renumbering> numbers;
    for (const Id row : firsts) {
      Label& label = labels_[log.message[row]];
      label.number = numbers[key_at(log, row)].next(order[row], shows_holes);
      chain.expect({.id = label.id, .key = key_at(log, row)});
    }
  }

  Update at(Id row) const {
    const Label& label = labels_[log_.message[row]];
    const Time sent = log_.send_times().empty() ? 0 : log_.send_times()[label.first_row];
    return {.id = label.id,
            .number = label.number,
            .key = key_at(log_, label.first_row),
            .worker = row,
            .stamp = sent,
            .truth = {{fates_, &(*fates_)[log_.message[row]]}, sent}};
  }

 private:
  struct Label {
    std::int64_t id;
    std::int64_t number;
    Id first_row;
  };

  const Log& log_;
  std::vector<Label> labels_;  ///< By message.
  std::shared_ptr<std::vector<Fate>> fates_;
};

/// A run starts when its row was received. With no finish times it takes none; with an empty one, its worker died.
void feed(const Log& log, Chain& chain) {
  const LoggedUpdates updates(log, chain);
  std::multimap<Time, Update> running;
  const auto finish_until = [&](Time time) {
    while (!running.empty() && running.begin()->first <= time) {
      auto run = running.extract(running.begin());
      const Ending ending = log.ending.empty() ? Ending::done : log.ending[run.mapped().worker];
      if (ending == Ending::done) {
        chain.finish(std::move(run.mapped()), run.key());
      } else {
        chain.abandon(run.mapped(), run.key(), ending == Ending::crashed);
      }
    }
  };
  const std::vector<Time>& starts = log.received.empty() ? log.finished : log.received;
  Time now = starts.empty() ? 0 : not_logged;
  for (Id row = 0; row < log.num_deliveries(); ++row) {
    if (!starts.empty()) now = std::max(now, starts[row]);
    finish_until(now);
    Update update = updates.at(row);
    update.started = now;
    if (!chain.begin(update).works) continue;
    const Time finished = log.finished.empty() ? now : log.finished[row];
    if (finished == not_logged) {
      chain.abandon(update, now, true);
    } else {
      running.emplace(std::max(finished, now), std::move(update));
    }
  }
  finish_until(never);
  chain.close();
}

void check_settings(const Scenario& scenario) {
  for (std::size_t kind = 0; kind < num_kinds; ++kind) {
    for (const Section& section : scenario.sections(static_cast<Kind>(kind))) {
      for (const Setting& setting : Catalog::get().settings(section.kind())) {
        if (section.is_written(setting.name) && !is_handler_setting(setting))
          section.reject(setting.name, "it cannot change a log; only consumer.handlers and their settings apply");
      }
    }
  }
  if (!scenario.sections(Kind::consumer)[0].is_written("handlers"))
    refuse("choose the handlers to run on the log with consumer.handlers");
}

void note_limits(const Log& log, const Section& consumer, Timing timing, std::vector<Caveat>& caveats) {
  if (!log.has_overall_order() && !counters_order_keys(log)) {
    refuse(
        "each source has its own sequence numbers, so the handlers cannot tell the right order of a key that several "
        "write to; name the send times with --sent, or give the source's column as --key");
  }
  for (const Strategy* strategy : strategies_of(consumer)) {
    if (!strategy->reads_stamps) continue;
    if (!timing.has_send_times)
      refuse("{} reads the messages' timestamps; name their column with --sent or --published", strategy->name);
    if (log.is_numbered || counters_order_keys(log)) continue;
    add_caveat(caveats,
               {"handler stamps", text("The log does not number each key's messages, so its timestamps are the "
                                       "true order, and what skewed clocks do to {} cannot show.",
                                       strategy->name)});
  }
  if (!timing.has_clock) {
    add_caveat(caveats, {"handler times",
                         "The log has no receive times, so the handlers get all of it at one instant, "
                         "and their timers run only after its last row."});
  }
  if (const Setting* idle = consumer.idle_setting()) {
    add_caveat(caveats,
               {"idle " + idle->name, text("{} has no effect with these handlers.", consumer.path(idle->name))});
  }
}

}  // namespace

void apply_handlers(const Log& log, const Overrides& settings, Row& figures, std::vector<Caveat>& caveats) {
  if (settings.empty()) return;
  const Scenario scenario = Scenario::load("ideal", settings);
  check_settings(scenario);
  const Section& consumer = scenario.sections(Kind::consumer)[0];
  if (strategies_of(consumer).empty()) return;
  const Timing timing{.has_clock = !log.received.empty() || !log.finished.empty(),
                      .has_send_times = !log.send_times().empty()};
  if (log.num_deliveries() > 0) note_limits(log, consumer, timing, caveats);
  Chain chain(consumer, timing);
  feed(log, chain);
  chain.report(figures);
}

}  // namespace latecomer
