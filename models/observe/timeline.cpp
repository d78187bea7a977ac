#include <map>

#include "models/consumer/consumer.hpp"
#include "models/deployment.hpp"
#include "models/scenario/catalog.hpp"
#include "models/topic/topic.hpp"

namespace latecomer {
namespace {

/// When a subscription's oldest unsettled message was sent. Exact for a backlog of some thousands; a larger one is
/// counted in groups, each of which spans a thousandth of its age at the most.
class OldestUnacked final : public Observer {
 public:
  void entered(const Message& message) override {
    const auto after = groups_.upper_bound(message.sent);
    if (after != groups_.begin() && std::prev(after)->second.last >= message.sent) {
      ++std::prev(after)->second.count;
      return;
    }
    groups_.emplace_hint(after, message.sent, Group{message.sent, 1});
    if (groups_.size() > max_groups) merge();
  }
  void settled(const Message& message, Outcome /*outcome*/) override {
    const auto group = std::prev(groups_.upper_bound(message.sent));
    if (--group->second.count == 0) groups_.erase(group);
  }

  Time age(Time now) const { return groups_.empty() ? 0 : std::max<Time>(0, now - groups_.begin()->first); }

 private:
  static constexpr std::size_t max_groups = 4096;

  struct Group {
    Time last;
    std::int64_t count;
  };

  void merge() {
    const Time width = (groups_.rbegin()->second.last - groups_.begin()->first) / 1000;
    for (auto group = groups_.begin(), next = std::next(group); next != groups_.end(); next = std::next(group)) {
      if (next->second.last - group->first > width) {
        group = next;
        continue;
      }
      group->second = {next->second.last, group->second.count + next->second.count};
      groups_.erase(next);
    }
  }

  std::map<Time, Group> groups_;  ///< By the first send time.
};

/// Reads every consumer at even steps. The length of a run is not known beforehand, so when the readings reach their
/// limit, every other one goes and the step doubles.
class Timeline final : public Part {
 public:
  explicit Timeline(Deployment& deployment)
      : run_(deployment.run()),
        consumers_(deployment.consumers()),
        max_readings_(2 * std::clamp<std::size_t>(250'000 / deployment.slicing().num_rows(), 4, 250)),
        oldest_(consumers_.size()),
        readings_(consumers_.size()) {
    for (const auto& subscription : deployment.subscriptions())
      subscription->ledger().watch(oldest_[subscription->consumers()[0]->id()]);
    run_.scheduler.watch_clock(step_, [this](Time next_event) { return read_before(next_event); });
  }

  void conclude(RunResult& result) override {
    const Time end = run_.end();
    read_before(end);
    // Rates and shares of a few messages would be mostly noise.
    while (num_readings() > 60 && most_published() < 20 * static_cast<std::int64_t>(num_readings())) thin_out();
    // A sliver of a step at the end joins the one before.
    if (num_readings() > 0 && end - readings_[0].back().time < step_ / 2) {
      for (std::vector<Reading>& readings : readings_) readings.pop_back();
    }
    read(end);
    for (const auto& consumer : consumers_) write(*consumer, result.details["timeline"]);
  }

 private:
  /// Levels at a time, and totals until then.
  struct Reading {
    Time time = 0;
    std::int64_t backlog = 0;
    Time oldest_unacked = 0;
    double window = 0;
    Id instances = 0;
    std::int64_t ordered = 0;
    std::int64_t reordered = 0;
    std::int64_t published = 0;
    std::int64_t acked = 0;
    std::int64_t duplicates = 0;
    std::int64_t rejected = 0;
  };

  std::size_t num_readings() const { return readings_[0].size(); }
  Time next_time() const { return later(num_readings() == 0 ? 0 : readings_[0].back().time, step_); }
  std::int64_t most_published() const {
    std::int64_t most = 0;
    for (const std::vector<Reading>& readings : readings_) most = std::max(most, readings.back().published);
    return most;
  }

  Time read_before(Time time) {
    while (next_time() < time) {
      read(next_time());
      if (num_readings() == max_readings_) thin_out();
    }
    return next_time();
  }

  void thin_out() {
    step_ *= 2;
    for (std::vector<Reading>& readings : readings_)
      std::erase_if(readings, [&](const Reading& reading) { return reading.time % step_ != 0; });
  }

  void read(Time time) {
    for (const auto& consumer : consumers_) {
      Subscription& subscription = consumer->subscription();
      const Ledger& ledger = subscription.ledger();
      std::int64_t duplicates = 0;
      for (std::size_t cause = 0; cause < num_causes; ++cause)
        duplicates += ledger.num_duplicates(static_cast<Cause>(cause));
      readings_[consumer->id()].push_back({time, ledger.backlog(), oldest_[subscription.consumers()[0]->id()].age(time),
                                           subscription.dispatcher().window(), consumer->num_alive(),
                                           ledger.order().count(), ledger.order().reordered(),
                                           subscription.topic().num_published(), ledger.count(Outcome::acked),
                                           duplicates, ledger.num_rejected()});
    }
  }

  void write(const Consumer& consumer, Table& table) const {
    Reading before;
    for (const Reading& reading : readings_[consumer.id()]) {
      const double seconds = to_seconds(reading.time - before.time);
      const auto rate = [&](std::int64_t Reading::* total) {
        return seconds > 0 ? static_cast<double>(reading.*total - before.*total) / seconds : undefined;
      };
      table.add_row();
      table.set("consumer", consumer.name());
      table.set("time_s", to_seconds(reading.time));
      table.set("backlog", static_cast<double>(reading.backlog));
      table.set("oldest_unacked_s", to_seconds(reading.oldest_unacked));
      table.set("window", reading.window == unlimited ? undefined : reading.window);
      table.set("instances", reading.instances);
      table.set("reordered_pct", percent(reading.reordered - before.reordered, reading.ordered - before.ordered));
      table.set("published_per_s", rate(&Reading::published));
      table.set("acked_per_s", rate(&Reading::acked));
      table.set("duplicates_per_s", rate(&Reading::duplicates));
      table.set("rejected_per_s", rate(&Reading::rejected));
      before = reading;
    }
  }

  Run& run_;
  const std::vector<std::unique_ptr<Consumer>>& consumers_;
  std::size_t max_readings_;
  Time step_ = second / 512;           ///< So that it doubles to whole seconds.
  std::vector<OldestUnacked> oldest_;  ///< By a subscription's first consumer.
  std::vector<std::vector<Reading>> readings_;
};

}  // namespace

void register_timeline(Catalog& catalog) {
  catalog.add_part([](Deployment& deployment) -> std::unique_ptr<Part> {
    return deployment.run().wants("timeline") ? std::make_unique<Timeline>(deployment) : nullptr;
  });
}

}  // namespace latecomer
