#include <deque>

#include "models/consumer/consumer.hpp"
#include "models/deployment.hpp"
#include "models/scenario/catalog.hpp"

namespace latecomer {
namespace {

/// One `[[fault]]`, acting on one consumer.
class Fault {
 public:
  Fault(const Section& section, Consumer& consumer)
      : run_(consumer.run()),
        consumer_(consumer),
        kind_(section.text("kind")),
        pick_(section.text("pick")),
        num_instances_(std::min(section.count("instances"), Consumer::most_instances)),
        duration_(section.time("duration")),
        every_(section.time("every")),
        is_random_(section.text("timing") == "random"),
        slowdown_(section.number("slowdown")),
        occurrences_left_(section.number("occurrences")),
        gaps_(Distribution::exponential(), run_.streams(section.name()).branch(consumer.name()).branch("gaps")),
        choices_(run_.streams(section.name()).branch(consumer.name()).branch("pick")),
        begin_(run_.scheduler.bind<&Fault::begin>(this)),
        end_(run_.scheduler.bind<&Fault::end>(this)) {
    if (kind_ == "crash" || kind_ == "outage") consumer.expect_crashes();
    schedule(later(section.time("at"), is_random_ ? gap() : 0));
  }

 private:
  struct Target {
    Id instance;
    std::int64_t serial;
  };

  Time gap() { return is_random_ ? to_time(gaps_.value() * static_cast<double>(every_)) : every_; }

  void schedule(Time time) {
    if (time == never) return;
    run_.scheduler.at(time, begin_);
    if (kind_ == "join") run_.expect_change_at(time);
  }

  /// Repeats must not keep a run alive that can never finish.
  bool is_futile() {
    constexpr int patience = 1000;
    const std::int64_t backlog = consumer_.subscription().ledger().backlog();
    const bool is_still = !run_.is_publishing() && std::exchange(last_backlog_, backlog) == backlog;
    num_still_ = is_still ? num_still_ + 1 : 0;
    return num_still_ > patience;
  }

  void begin() {
    if (--occurrences_left_ > 0 && !is_futile()) schedule(later(run_.now(), gap()));
    if (kind_ == "crash") return crash();
    std::vector<Target> targets;
    if (kind_ == "outage") {
      consumer_.begin_outage();
    } else if (kind_ == "join") {
      for (Id count = 0; count < num_instances_; ++count) consumer_.start_instance();
    } else if (kind_ == "leave") {
      targets = choose(pick_);
      for (const Target& target : targets) consumer_.retire_instance(target.instance);
    } else {
      targets = num_instances_ == Consumer::most_instances ? std::vector<Target>{{no_id, 0}} : choose(pick_);
      for (const Target& target : targets) consumer_.slow_down(target.instance, slowdown_);
    }
    consumer_.subscription().wake();
    if (duration_ == never) return;
    ongoing_.push(std::move(targets));
    run_.scheduler.after(duration_, end_);
    run_.expect_change_at(later(run_.now(), duration_));
  }

  void crash() {
    for (const Target& target : choose(pick_)) {
      consumer_.crash_instance(target.instance);
      if (duration_ != never) consumer_.add_instance(duration_);
    }
    consumer_.note_change();
  }

  void end() {
    const std::vector<Target> targets = ongoing_.pop();
    if (kind_ == "outage") return consumer_.end_outage();
    if (kind_ == "join") {
      for (const Target& target : choose("newest")) consumer_.retire_instance(target.instance);
    }
    for (const Target& target : targets) {
      if (kind_ == "leave") {
        consumer_.start_instance();
      } else if (target.instance == no_id || consumer_.instances()[target.instance].serial == target.serial) {
        consumer_.slow_down(target.instance, 1 / slowdown_);
      }
    }
    consumer_.subscription().wake();
  }

  std::vector<Target> choose(std::string_view pick) {
    const std::vector<Consumer::Instance>& instances = consumer_.instances();
    std::vector<std::pair<std::int64_t, Id>> ranked;
    for (Id id = 0; id < instances.size(); ++id) {
      const Consumer::Instance& instance = instances[id];
      if (instance.state != Consumer::Instance::State::ready) continue;
      const std::int64_t rank = pick == "random"   ? static_cast<std::int64_t>(choices_())
                                : pick == "oldest" ? instance.serial
                                : pick == "newest" ? -instance.serial
                                                   : -std::int64_t{instance.busy + instance.buffer.size()};
      ranked.emplace_back(rank, id);
    }
    const auto last = ranked.begin() + std::min<std::ptrdiff_t>(num_instances_, std::ssize(ranked));
    std::partial_sort(ranked.begin(), last, ranked.end());
    std::vector<Target> targets;
    for (auto each = ranked.begin(); each != last; ++each)
      targets.push_back({each->second, instances[each->second].serial});
    return targets;
  }

  Run& run_;
  Consumer& consumer_;
  std::string_view kind_;
  std::string_view pick_;
  Id num_instances_;
  Time duration_;
  Time every_;
  bool is_random_;
  double slowdown_;
  double occurrences_left_;
  Sampler gaps_;
  Stream choices_;
  Action begin_;
  Action end_;
  Ring<std::vector<Target>> ongoing_;  ///< All last equally long, so they end in this order.
  std::int64_t last_backlog_ = -1;
  int num_still_ = 0;
};

class Faults final : public Part {
 public:
  explicit Faults(Deployment& deployment) {
    const Scenario& scenario = deployment.scenario();
    const std::vector<Section>& sections = scenario.sections(Kind::consumer);
    DenseMap<std::vector<const Section*>> faults_of;
    for (const Section& fault : scenario.sections(Kind::fault))
      faults_of[scenario.follow(fault, "consumer", Kind::consumer)].push_back(&fault);
    for (const auto& consumer : deployment.consumers()) {
      for (const Section* fault : faults_of[static_cast<std::size_t>(&consumer->section() - sections.data())])
        faults_.emplace_back(*fault, *consumer);
    }
  }

 private:
  std::deque<Fault> faults_;
};

void check_faults(const Scenario& scenario) {
  for (const Section& fault : scenario.sections(Kind::fault)) {
    const Section& consumer = scenario.sections(Kind::consumer)[scenario.follow(fault, "consumer", Kind::consumer)];
    const std::string& kind = fault.text("kind");
    if (fault.number("every") == unlimited) {
      if (fault.text("timing") == "random") fault.reject("timing", "a random fault needs every, its mean gap");
      if (fault.number("occurrences") != unlimited && fault.number("occurrences") > 1)
        fault.reject("occurrences", "a fault that repeats needs every, the time between occurrences");
    }
    if (kind == "join" && fault.number("instances") == unlimited) fault.reject("instances", "say how many join");
    if ((kind == "join" || kind == "leave") && consumer.text("platform") != "fixed" &&
        consumer.text("platform") != "app-engine-manual") {
      fault.reject("kind", text("{} decides how many instances {} has", consumer.text("platform"), consumer.name()));
    }
  }
}

}  // namespace

void register_faults(Catalog& catalog) {
  const Declarations fault = catalog.declare(Kind::fault);
  fault
      .add("kind", Type::choice, "crash", Basis::example,
           "Instances crash with work in hand; the whole consumer is out; handlers are slow; instances join; or they "
           "finish what they hold and leave.")
      .one_of({"crash"})
      .implies("outage", Basis::example, {{"duration", "60s"}})
      .implies("slow", Basis::example, {{"duration", "60s"}, {"instances", "unlimited"}})
      .implies("join", Basis::example, {{"duration", "unlimited"}})
      .implies("leave", Basis::example, {{"duration", "unlimited"}, {"pick", "newest"}});
  fault.add("consumer", Type::text, "", Basis::off, "The consumer that it hits, if there are several.");
  fault.add("at", Type::duration, "10s", Basis::example, "When it first happens; or from when it may, if random.");
  fault
      .add("duration", Type::duration, "10s", Basis::example,
           "How long until it is undone: crashed instances are back, or the outage ends. Unlimited is for good.")
      .or_unlimited();
  fault.add("every", Type::duration, "unlimited", Basis::off, "The time from one occurrence to the next.")
      .range(1e-3, 3650 * 86400.0)
      .or_unlimited();
  fault.add("occurrences", Type::count, "unlimited", Basis::off, "The most times that it happens.")
      .positive()
      .or_unlimited();
  fault
      .add("timing", Type::choice, "scheduled", Basis::example,
           "Whether the gaps are exactly `every`, or exponential with that mean.")
      .one_of({"scheduled"})
      .implies("random", Basis::example, {{"at", "0s"}, {"pick", "random"}});
  fault.when("kind", {"crash", "slow", "join", "leave"})
      .add("instances", Type::count, 1, Basis::example, "How many instances it hits or adds.")
      .range(1, Consumer::most_instances)
      .or_unlimited();
  fault.when("kind", {"crash", "slow", "leave"})
      .add("pick", Type::choice, "busiest", Basis::example, "Which of the ready instances it hits.")
      .one_of({"busiest", "oldest", "newest", "random"});
  fault.when("kind", {"slow"})
      .add("slowdown", Type::number, 10, Basis::example,
           "Multiplies the service and CPU times of handlers that start meanwhile.")
      .range(1e-3, 1e6);
  catalog.add_check(check_faults);
  catalog.add_part([](Deployment& deployment) -> std::unique_ptr<Part> {
    return deployment.scenario().sections(Kind::fault).empty() ? nullptr : std::make_unique<Faults>(deployment);
  });
}

}  // namespace latecomer
