#include "models/run.hpp"

#include "models/scenario/catalog.hpp"
#include "sim/base/error.hpp"

namespace latecomer {

void register_run(Catalog& catalog) {
  const Declarations run = catalog.declare(Kind::run);
  run.add("seed", Type::count, 1, Basis::example, "Chooses the random numbers.").range(0, 0x1p53 - 1);
  run.add("duration", Type::duration, "60s", Basis::example,
          "How long publishers publish. Replaces messages. With neither set, a study lengthens runs that would hold "
          "too few messages.")
      .positive();
  run.add("messages", Type::count, 10'000, Basis::example, "How many messages they publish in all. Replaces duration.")
      .range(1, 1e10);
  run.add("drain_limit", Type::duration, "unlimited", Basis::off,
          "How long the run may go on after publishing ends. Unless it is set, the longest retention.")
      .or_unlimited();
  run.add("memory_limit", Type::bytes, "2.6GB", Basis::assumed,
          "A run whose messages in flight need more than this ends with its results so far.")
      .positive();
}

Run::Run(const Scenario& scenario, const RunOptions& options)
    : messages_left_(
          scenario.run().is_written("messages") ? static_cast<std::int64_t>(scenario.run().number("messages")) : never),
      duration_(scenario.run().is_written("messages") ? never : scenario.run().time("duration")),
      scenario_(scenario),
      options_(options),
      streams_(Stream(options.seed).branch(options.replication)) {}

void Run::execute() {
  constexpr int events_between_checks = 1024;
  const auto memory_limit = static_cast<std::size_t>(scenario_.run().number("memory_limit"));
  try {
    while (open_work_ > 0 && scheduler.advance(events_between_checks)) {
      if (options_.cancelled != nullptr && *options_.cancelled) throw Interrupted();
      const std::size_t lineage_bytes = is_chained ? lineages.values().size() * sizeof(Lineage) : 0;
      if (messages.bytes() + lineage_bytes + 2 * deliveries.bytes() + 2 * scheduler.bytes() > memory_limit) {
        cut("what is in flight outgrew memory_limit: the consumers do not keep up, or messages multiply");
      }
    }
  } catch (const std::bad_alloc&) {
    cut("the machine ran out of memory: the consumers do not keep up, or messages multiply");
  }
  if (open_work_ == 0) return;
  if (!scheduler.has_reached_end()) return cut("nothing was left to deliver the rest");
  cut(scenario_.run().is_written("drain_limit") ? "it reached drain_limit"
                                                : "the retention ran out, which is the default drain_limit");
}

void Run::cut(std::string reason) {
  if (cut_short_.empty()) cut_short_ = std::move(reason);
  scheduler.stop();
}

Time Run::end() const { return duration_ == never || num_publishing_ > 0 ? now() : std::max(now(), duration_); }

void Run::begin_publishing() {
  ++num_publishing_;
  open_work();
}

void Run::end_publishing() {
  if (--num_publishing_ == 0) {
    publishing_end_ = end();
    for (const Action action : publishing_watchers_) scheduler.at(publishing_end_, action);
    const Section& settings = scenario_.run();
    drain_end_ = later(end(), settings.is_written("drain_limit") ? settings.time("drain_limit") : longest_retention_);
    scheduler.end_at(drain_end_);
  }
  close_work();
}

Id Run::add_sources(Id count) {
  num_sources_ += count;
  return num_sources_ - count;
}

void Run::check_stall() {
  if (futile_failures_ > stall_check_interval && now() == last_stall_check_ && futile_failures_ > 5 * open_work_) {
    refuse(
        "messages are redelivered in a loop that takes no simulated time. Give the subscription a latency, the "
        "consumer a service_time, or set a retry backoff or subscription.dead_letter.max_attempts");
  }
  last_stall_check_ = now();
  if (num_publishing_ == 0 && now() > last_change_ && futile_failures_ > 2 * stall_check_interval + 5 * open_work_) {
    cut("it stopped making progress: the remaining messages fail every time they are delivered");
  }
}

void Run::check_hops(const Lineage& lineage) {
  constexpr std::uint32_t max_hops = 1000;
  if (lineage.hops < max_hops) return;
  if (lineage.origin_sent == now()) refuse("messages go round a cycle of topics that takes no simulated time");
  cut(text("a message was republished {} times: the topics form a cycle that it never leaves", max_hops));
}

}  // namespace latecomer
