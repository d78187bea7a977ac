#include <algorithm>

#include "models/publish/publisher.hpp"
#include "models/scenario/catalog.hpp"
#include "sim/base/error.hpp"

namespace latecomer {
namespace {

constexpr double max_keys = 1e7;
constexpr double max_sources = 1e5;
constexpr double max_messages = 1e10;

std::vector<Id> parse_numbers(const Node& list, std::size_t length, double limit) {
  if (!list.items.empty() && list.items.size() != length) refuse("{} must be as long as times", list.key);
  std::vector<Id> numbers;
  for (const Node& item : list.items) {
    if (!item.is(Node::Type::integer) || item.real < 0 || item.real >= limit) {
      refuse("{} must be whole numbers from 0 to {:.0f}", list.key, limit - 1);
    }
    numbers.push_back(static_cast<Id>(item.integer));
  }
  return numbers;
}

std::shared_ptr<const void> parse_replay(const Node& written) {
  const auto is_known = [](const Node& item) {
    return item.is(Node::Type::list) && contains({"times", "keys", "sources"}, item.key);
  };
  if (!written.is(Node::Type::table) || !std::ranges::all_of(written.items, is_known)) {
    refuse("expected a table with a list of times, and optional lists of keys and sources");
  }
  auto replay = std::make_shared<Replay>();
  double last = 0;
  for (const Node& item : written["times"].items) {
    if (!item.is_number() || !(item.real >= last && item.real < 1e9))
      refuse("times must be seconds from the start, in order");
    replay->times.push_back(from_seconds(last = item.real));
  }
  replay->keys = parse_numbers(written["keys"], replay->times.size(), max_keys);
  replay->sources = parse_numbers(written["sources"], replay->times.size(), max_sources);
  for (const Id source : replay->sources) replay->num_sources = std::max(replay->num_sources, source + 1);
  return replay;
}

void check_publishers(const Scenario& scenario) {
  const Section& run = scenario.run();
  double num_sources = 0;
  for (const Section& publisher : scenario.sections(Kind::publisher)) {
    const double load = run.number("load_factor") * (run.is_written("messages") ? 0 : run.number("duration"));
    if (load * RateCurve::peak_rate(publisher) > max_messages &&
        RateCurve(publisher, run.number("load_factor")).time_of(max_messages) < run.time("duration")) {
      publisher.reject("rate", "at this rate and duration, a run has more than the limit of 10 billion messages");
    }
    num_sources += publisher.number("count");
    if (num_sources > 10 * max_sources) publisher.reject("count", "a run has at most a million publishers");
    const bool replays = publisher.text("arrivals") == "replay";
    if (replays && publisher.custom<Replay>("replay").times.empty())
      publisher.reject("arrivals", "replay needs publisher.replay.times");
    if (replays && CpuQuota::is_used_by(publisher))
      publisher.reject("arrivals", "a replay's times are fixed, so it cannot have a CPU cost");
  }
}

}  // namespace

void register_publisher(Catalog& catalog) {
  const Declarations publisher = catalog.declare(Kind::publisher);
  publisher.add("count", Type::count, 1, Basis::example, "How many publishers share the rate and the keys.")
      .range(1, max_sources);
  publisher
      .add("arrivals", Type::choice, "periodic", Basis::example,
           "When messages are published. A sleep loop sleeps 1/rate after each, and so falls short; bursty is Poisson "
           "bursts.")
      .one_of({"periodic", "poisson", "sleep-loop", "replay"})
      .implies("bursty", Basis::example, {{"burst.size", 10}});
  publisher.when("arrivals", {"sleep-loop"})
      .add("loop_overhead", Type::delay, "0s", Basis::off,
           "What each turn of the loop takes beyond its sleep and CPU time.");
  publisher.when("arrivals", {"replay"})
      .add("replay", Type::custom, Node::table(), Basis::off,
           "Lists from a real log: times (seconds), and optionally keys and sources.")
      .parsed_by(parse_replay);
  publisher.add("burst.size", Type::count, 1, Basis::off, "Messages in each burst. The rate still counts messages.")
      .range(1, 1e6);
  publisher.add("burst.gap", Type::delay, "0s", Basis::off, "The time between the messages of a burst.");
  publisher.add("burst.same_key", Type::flag, false, Basis::off,
                "Whether a burst has one key, as the events of a user's visit do.");
  publisher.add("backlog", Type::count, 0, Basis::off, "Further messages that are already waiting when the run begins.")
      .range(0, 5e7);
  publisher.add("size", Type::size, "100B", Basis::example, "The size of a message.");
  publisher.add("keys", Type::count, 1, Basis::example, "How many keys there are, over all `count` publishers.")
      .range(1, max_keys);
  publisher.add("key_choice", Type::choice, "round-robin", Basis::example, "How a message gets its key.")
      .one_of({"round-robin", "random"});
  publisher
      .add("key_skew", Type::number, 0, Basis::off,
           "Zipf's exponent: 0 is even, and at 1 the nth key has 1/n of the first's share.")
      .range(0, 10);
  publisher.add("key_affinity", Type::flag, false, Basis::off, "Whether each key is published by only one publisher.");
  publisher.add("tenants", Type::count, 1, Basis::example, "How many tenants its messages belong to.").range(1, 1e6);
  publisher.add("tenant_skew", Type::number, 0, Basis::off, "Zipf's exponent for the tenants' shares.").range(0, 10);
  publisher
      .add("clock_skew", Type::duration, "0s", Basis::off, "The standard deviation of the publishers' clock errors.")
      .range(0, 86400);
  catalog.add_check(check_publishers);
}

}  // namespace latecomer
