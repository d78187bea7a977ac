#include <queue>

#include "models/consumer/per_consumer.hpp"
#include "models/consumer/platforms/cloud_functions.hpp"
#include "models/scenario/catalog.hpp"

namespace latecomer {
namespace {

struct Computing {
  DenseMap<std::uint8_t> by_delivery;
};

/// Processor sharing: an instance's handlers get equal shares of its cores, and one core each at the most.
///
/// All the jobs of an instance advance at one speed, so each is stored as the reading of a common odometer at which
/// it will be done, and an arrival or departure touches no other job.
class Cpu final : public Step {
 public:
  Cpu(Consumer& consumer, Computing& computing)
      : Step(consumer),
        run_(consumer.run()),
        vcpus_(vcpus_of(consumer.section())),
        demand_(consumer.draws().sampler("cpu_time")),
        is_computing_(computing.by_delivery),
        check_(run_.scheduler.bind<&Cpu::check>(this)) {
    consumer.add_step(*this, Order::cpu);
  }

  void begin(Id delivery) override {
    const Id instance = run_.deliveries[delivery].instance;
    Cores& cores = cores_[instance];
    change_load(cores, 1);
    cores.jobs.push({cores.odometer + demand_.value() * consumer().slowdown_of(instance), num_jobs_++, delivery});
    is_computing_[delivery] = 1;
    plan(instance);
  }

  /// A killed job stops taking its share, and leaves the heap once it is at the top.
  void ended(Id delivery) override {
    if (std::exchange(is_computing_[delivery], 0) == 0) return;
    const Id instance = run_.deliveries[delivery].instance;
    change_load(cores_[instance], -1);
    plan(instance);
  }

  void report(Row& row) const {
    const double available = consumer().instance_seconds() * vcpus_;
    const double used = consumer().cpu_in_use().area_until(run_.end());
    row.add("cpu_utilization_pct", available > 0 && vcpus_ != unlimited ? 100 * used / available : undefined);
  }

 private:
  struct Job {
    double done_at;
    std::int64_t order;
    Id delivery;

    bool operator<(const Job& other) const { return std::tie(other.done_at, other.order) < std::tie(done_at, order); }
  };
  struct Cores {
    std::priority_queue<Job> jobs;
    double load = 0;      ///< The jobs that are alive.
    double odometer = 0;  ///< CPU nanoseconds that a job would have had, had it been here since the last idle time.
    Time read_at = 0;
    Time next_check = never;
  };

  double speed(const Cores& cores) const { return cores.load > vcpus_ ? vcpus_ / cores.load : 1; }

  void change_load(Cores& cores, double change) {
    const auto elapsed = static_cast<double>(run_.now() - std::exchange(cores.read_at, run_.now()));
    cores.odometer = cores.jobs.empty() ? 0 : cores.odometer + elapsed * speed(cores);
    consumer().cpu_in_use().add(std::min(cores.load + change, vcpus_) - std::min(cores.load, vcpus_), run_.now());
    cores.load += change;
  }

  Time time_left(const Cores& cores) {
    const Job& first = cores.jobs.top();
    if (is_computing_[first.delivery] == 0) return 0;
    return to_time(std::max(0.0, first.done_at - cores.odometer) / speed(cores));
  }

  /// A check that turns out to be early plans the next.
  void plan(Id instance) {
    Cores& cores = cores_[instance];
    if (cores.jobs.empty()) return;
    const Time due = later(run_.now(), time_left(cores));
    if (due < cores.next_check) run_.scheduler.at(cores.next_check = due, check_, instance);
  }

  void check(Id instance) {
    Cores& cores = cores_[instance];
    if (cores.next_check != run_.now()) return;
    cores.next_check = never;
    change_load(cores, 0);
    while (!cores.jobs.empty() && time_left(cores) == 0) {
      const Id delivery = cores.jobs.top().delivery;
      cores.jobs.pop();
      if (std::exchange(is_computing_[delivery], 0) != 0) change_load(cores, -1);
      pass_on(delivery);
    }
    plan(instance);
  }

  Run& run_;
  double vcpus_;
  Sampler demand_;
  DenseMap<std::uint8_t>& is_computing_;
  DenseMap<Cores> cores_;
  std::int64_t num_jobs_ = 0;
  Action check_;
};

}  // namespace

void register_cpu(Catalog& catalog) {
  catalog.declare(Kind::consumer)
      .add("cpu_time", Type::delay, "0s", Basis::off,
           "What the handler computes, as time on one whole vCPU. It comes on top of service_time.");
  catalog.add_part([](Deployment& deployment) {
    return PerConsumer<Cpu, Computing>::where(
        deployment, [](const Section& section) { return !section.distribution("cpu_time").is_zero(); });
  });
}

}  // namespace latecomer
