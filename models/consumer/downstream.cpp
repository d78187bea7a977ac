#include "models/consumer/downstream.hpp"

#include <algorithm>
#include <deque>

#include "models/consumer/consumer.hpp"
#include "models/deployment.hpp"
#include "models/scenario/catalog.hpp"

namespace latecomer {
namespace {

class Caller;

/// A service of limited capacity. It does not know when a caller has given up, and works on such calls all the same.
class Service {
 public:
  Service(Run& run, const Section& section)
      : run_(run),
        section_(section),
        capacity_(section.number("capacity")),
        max_queue_(section.count("max_queue")),
        rate_limit_(section.number("rate_limit")),
        tokens_(burst()),
        refusal_time_(section.time("refusal_time")),
        service_time_(Draws(run, section).sampler("service_time")),
        served_(run.scheduler.bind<&Service::on_served>(this)),
        refused_(run.scheduler.bind<&Service::on_refused>(this)) {}

  /// Returns the call's id, which is valid until the caller is answered or abandons it.
  Id call(Caller& caller, Id job) {
    const Id id = calls_.add();
    calls_[id] = {&caller, job};
    const bool must_wait = busy_.level() >= capacity_;
    if ((must_wait && queue_.size() >= max_queue_) || !take_token()) {
      run_.scheduler.after(refusal_time_, refused_, id);
    } else if (must_wait) {
      queue_.push(id);
      if (queue_.size() == most_queued) run_.cut(text("{} calls were queued at {}", most_queued, section_.name()));
    } else {
      busy_.add(1, run_.now());
      run_.scheduler.after(service_time_.delay(), served_, id);
    }
    return id;
  }
  void abandon(Id call) { calls_[call].caller = nullptr; }

  double utilization_pct() const {
    if (capacity_ == unlimited || run_.end() == 0) return undefined;
    return 100 * busy_.area_until(run_.end()) / (capacity_ * to_seconds(run_.end()));
  }

 private:
  static constexpr Id most_queued = 10'000'000;

  struct Call {
    Caller* caller;
    Id job;
  };

  double burst() const { return std::max(1.0, rate_limit_); }
  bool take_token() {
    if (rate_limit_ == unlimited) return true;
    tokens_ = std::min(burst(), tokens_ + rate_limit_ * to_seconds(run_.now() - std::exchange(refilled_, run_.now())));
    // The margin lets calls through that come at exactly the limit.
    if (tokens_ < 1 - 1e-6) return false;
    --tokens_;
    return true;
  }
  void on_served(Id call) {
    if (queue_.empty()) {
      busy_.add(-1, run_.now());
    } else {
      run_.scheduler.after(service_time_.delay(), served_, queue_.pop());
    }
    answer(call, true);
  }
  void on_refused(Id call) { answer(call, false); }
  void answer(Id call, bool served);

  Run& run_;
  const Section& section_;
  double capacity_;
  Id max_queue_;
  double rate_limit_;
  double tokens_;
  Time refilled_ = 0;
  Time refusal_time_;
  Sampler service_time_;
  Action served_;
  Action refused_;
  Gauge busy_;
  Pool<Call> calls_;
  Ring<Id> queue_;
};

/// Makes a handler's calls one after another, and retries those that are refused or time out.
class Caller final : public Step {
 public:
  Caller(Consumer& consumer, Service& service)
      : Step(consumer),
        run_(consumer.run()),
        service_(service),
        calls_per_run_(consumer.section().count("calls.count")),
        max_attempts_(consumer.section().count("calls.max_attempts")),
        timeout_(consumer.section().time("calls.timeout")),
        backoff_(consumer.draws().sampler("calls.backoff")),
        max_backoff_(consumer.section().time("calls.max_backoff")),
        attempt_(run_.scheduler.bind<&Caller::attempt>(this)),
        timeouts_(run_.scheduler, [this](Id job) { on_timeout(job); }) {
    consumer.add_step(*this, Order::downstream);
  }

  void begin(Id delivery) override {
    const Id job = jobs_.add();
    jobs_[job] = {.delivery = delivery, .calls_left = calls_per_run_};
    attempt(job);
  }

  void on_answer(Id id, bool served) {
    Job& job = jobs_[id];
    timeouts_.cancel(job.timer);
    if (!served) {
      ++num_refused_;
      return retry(id);
    }
    ++num_served_;
    job.failures = 0;
    --job.calls_left;
    attempt(id);
  }

  void report(Row& row) const {
    row.add("downstream_calls", num_calls_);
    row.add("downstream_refused", num_refused_);
    row.add("downstream_timed_out", num_timed_out_);
    row.add("downstream_calls_per_success", percent(num_calls_, num_served_) / 100);
    row.add("downstream_utilization_pct", service_.utilization_pct());
  }

 private:
  struct Job {
    Id delivery;
    Id calls_left;
    Id failures = 0;
    Id call = no_id;
    Id timer = no_id;
  };

  Id remove(Id job) {
    const Id delivery = jobs_[job].delivery;
    jobs_.remove(job);
    return delivery;
  }

  void attempt(Id id) {
    Job& job = jobs_[id];
    if (job.calls_left == 0 || run_.deliveries[job.delivery].orphaned) return pass_on(remove(id));
    ++num_calls_;
    job.call = service_.call(*this, id);
    job.timer = timeouts_.set(later(run_.now(), timeout_), id);
  }

  void on_timeout(Id job) {
    ++num_timed_out_;
    service_.abandon(jobs_[job].call);
    retry(job);
  }

  void retry(Id job) {
    const Id failures = ++jobs_[job].failures;
    if (failures >= max_attempts_) return consumer().finish_early(remove(job), true);
    if (max_attempts_ == no_id) run_.note_failure();
    const auto growth = static_cast<double>(std::uint64_t{1} << std::min<Id>(failures - 1, 62));
    run_.scheduler.after(std::min(max_backoff_, to_time(backoff_.value() * growth)), attempt_, job);
  }

  Run& run_;
  Service& service_;
  Id calls_per_run_;
  Id max_attempts_;
  Time timeout_;
  Sampler backoff_;
  Time max_backoff_;
  Action attempt_;
  Timers timeouts_;
  Pool<Job> jobs_;
  std::int64_t num_calls_ = 0;
  std::int64_t num_served_ = 0;
  std::int64_t num_refused_ = 0;
  std::int64_t num_timed_out_ = 0;
};

void Service::answer(Id id, bool served) {
  const Call call = calls_[id];
  calls_.remove(id);
  if (call.caller != nullptr) call.caller->on_answer(call.job, served);
}

class Downstream final : public Part {
 public:
  explicit Downstream(Deployment& deployment) : callers_(deployment.consumers().size()) {
    const Scenario& scenario = deployment.scenario();
    for (const Section& section : scenario.sections(Kind::downstream))
      services_.emplace_back(deployment.run(), section);
    const bool all_call = all_call_downstream(scenario);
    for (const auto& consumer : deployment.consumers()) {
      if (!all_call && consumer->section().text("downstream").empty()) continue;
      Service& service = services_[scenario.follow(consumer->section(), "downstream", Kind::downstream)];
      callers_[consumer->id()] = std::make_unique<Caller>(*consumer, service);
    }
  }

  void report(const Consumer& consumer, Row& row) override {
    if (callers_[consumer.id()]) callers_[consumer.id()]->report(row);
  }

 private:
  std::deque<Service> services_;
  std::vector<std::unique_ptr<Caller>> callers_;
};

void check_calls(const Scenario& scenario) {
  const bool all_call = all_call_downstream(scenario);
  for (const Section& consumer : scenario.sections(Kind::consumer)) {
    if (all_call || !consumer.text("downstream").empty()) {
      scenario.follow(consumer, "downstream", Kind::downstream);
      continue;
    }
    for (const char* setting : {"calls.count", "calls.timeout", "calls.max_attempts", "calls.backoff"}) {
      if (!consumer.value(setting).is_inherited())
        consumer.reject(setting, text("it calls nothing; name a [downstream] in {}", consumer.path("downstream")));
    }
  }
}

}  // namespace

bool all_call_downstream(const Scenario& scenario) {
  const std::vector<Section>& consumers = scenario.sections(Kind::consumer);
  return !scenario.sections(Kind::downstream).empty() &&
         std::ranges::all_of(consumers, [](const Section& consumer) { return consumer.text("downstream").empty(); });
}

void register_downstream(Catalog& catalog) {
  const Declarations service = catalog.declare(Kind::downstream);
  service.add("capacity", Type::count, "unlimited", Basis::off, "Calls that it works on at once.")
      .positive()
      .or_unlimited();
  service.add("service_time", Type::delay, "10ms", Basis::example, "How long it works on a call.");
  service.add("max_queue", Type::count, "unlimited", Basis::off, "Calls that may wait. Any more are refused.")
      .or_unlimited();
  service
      .add("rate_limit", Type::rate, "unlimited", Basis::off,
           "Calls beyond this rate are refused. A second's worth may come at once.")
      .positive()
      .or_unlimited();
  service.add("refusal_time", Type::duration, "1ms", Basis::assumed, "How long a refusal takes to come back.")
      .positive();

  const Declarations consumer = catalog.declare(Kind::consumer);
  consumer.add("downstream", Type::text, "", Basis::off,
               "The service that its handler calls. If no consumer names one, they all call the only one.");
  consumer.add("calls.count", Type::count, 1, Basis::example, "Calls in a run of the handler, one after another.")
      .range(1, 1e6);
  consumer.add("calls.timeout", Type::duration, "unlimited", Basis::off, "How long the handler waits for an answer.")
      .positive()
      .or_unlimited();
  consumer.add("calls.max_attempts", Type::count, 1, Basis::off, "Attempts at a call, after which the handler fails.")
      .positive()
      .or_unlimited();
  consumer.add("calls.backoff", Type::delay, "100ms", Basis::example,
               "The wait before a call's second attempt; it doubles with each further one.");
  consumer.add("calls.max_backoff", Type::duration, "60s", Basis::example, "The longest such wait.");
  catalog.add_check(check_calls);
  catalog.add_part([](Deployment& deployment) -> std::unique_ptr<Part> {
    if (deployment.scenario().sections(Kind::downstream).empty() || !deployment.slicing().is_first()) return nullptr;
    return std::make_unique<Downstream>(deployment);
  });
}

}  // namespace latecomer
