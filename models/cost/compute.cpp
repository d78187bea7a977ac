#include "models/cost/compute.hpp"

#include <cmath>

#include "models/consumer/platforms/cloud_functions.hpp"
#include "models/scenario/catalog.hpp"

namespace latecomer {
namespace {

constexpr double gibibyte = 0x1p30;
constexpr double ghz_per_vcpu = 2.4;
/// App Engine bills an instance until this long after its last request, even if it has stopped before.
constexpr Time billed_idle = 15 * minute;

}  // namespace

void register_compute_cost(Catalog& catalog) {
  const Declarations consumer = catalog.declare(Kind::consumer);
  consumer
      .add("instance_price", Type::number, 0.0684, Basis::assumed,
           "US dollars for an hour of one instance. Unless it is set, the platform's list price applies; this value "
           "is that of 1 vCPU and 512 MiB.")
      .range(0, 1e4);
  consumer.when("platform", {"cloud-run"})
      .add("billing", Type::choice, "request", Basis::documented,
           "Whether an instance is paid for while it has requests, or for as long as it exists.")
      .one_of({"request", "instance"});
}

ComputeMeter::Tariff ComputeMeter::tariff_of(const Section& consumer) {
  if (consumer.is_written("instance_price")) return Tariff::own;
  const std::string& platform = consumer.text("platform");
  if (consumer.text("instance_class") != "none") return Tariff::app_engine;
  if (platform == "cloud-run" && consumer.text("billing") == "request") return Tariff::cloud_run;
  if (platform == "cloud-functions") return Tariff::cloud_functions;
  return platform == "lambda" ? Tariff::lambda : Tariff::machine;
}

ComputeMeter::ComputeMeter(Run& run, const Consumer& consumer)
    : run_(run),
      consumer_(consumer),
      tariff_(tariff_of(consumer.section())),
      is_scaled_(consumer.section().text("platform") != "fixed") {
  const bool lingers = tariff_ == Tariff::app_engine && consumer.section().time("idle_timeout") < billed_idle;
  if (tariff_ >= Tariff::cloud_run || lingers) consumer.subscription().ledger().watch(*this);
  if (tariff_ < Tariff::cloud_run && is_scaled_) {
    run.when_publishing_ends(run.scheduler.bind<&ComputeMeter::on_publishing_ended>(this));
    const Time warm_up = run.scenario().run().time("warm_up");
    if (warm_up > 0 && warm_up < run.publishing_duration())
      run.scheduler.at(warm_up, run.scheduler.bind<&ComputeMeter::on_warmed_up>(this));
  }
}

void ComputeMeter::on_warmed_up() {
  if (!std::isnan(seconds_at_end_)) return;
  window_start_ = run_.now();
  lingered_seconds_ = 0;
  // The total runs to the end of publishing.
  seconds_at_start_ = consumer_.instance_seconds() - consumer_.num_alive() * to_seconds(run_.end() - run_.now());
}

void ComputeMeter::on_publishing_ended() { seconds_at_end_ = seconds_paid_for(); }

/// Until now, or until publishing ends if that is later.
double ComputeMeter::seconds_paid_for() const {
  double seconds = consumer_.instance_seconds() + lingered_seconds_;
  for (Id id = 0; id < activities_.size(); ++id) {
    if (activities_[id].serial != 0 && !consumer_.instances()[id].is_active())
      seconds += lingered_seconds(run_.end() - activities_[id].finished);
  }
  return seconds;
}

/// What is billed of the time since an instance's last run, beyond what it was there for.
double ComputeMeter::lingered_seconds(Time idle) const {
  return to_seconds(std::max<Time>(0, std::min(idle, billed_idle) - consumer_.section().time("idle_timeout")));
}

/// An instance that takes the place of one that is still billed is assumed to take over that bill.
void ComputeMeter::note_lingering(Activity& activity, Id instance, Stage stage) {
  const std::int64_t serial = consumer_.instances()[instance].serial;
  if (stage == Stage::start && activity.serial != 0 && activity.serial != serial) {
    const Time cold_start = to_time(consumer_.section().distribution("cold_start").mean());
    lingered_seconds_ += lingered_seconds(run_.now() - cold_start - activity.finished);
  }
  activity.serial = serial;
  activity.finished = run_.now();
}

void ComputeMeter::observe(const Sighting& sighting) {
  const Delivery& delivery = run_.deliveries[sighting.delivery];
  if (delivery.consumer != consumer_.id()) return;
  if (sighting.stage == Stage::arrival) {
    // Lambda is invoked once for a batch.
    if (tariff_ == Tariff::lambda && delivery.follower == no_id) ++num_calls_;
    return;
  }
  if (delivery.instance >= activities_.size()) activities_.resize(delivery.instance + 1);
  Activity& activity = activities_[delivery.instance];
  if (tariff_ == Tariff::app_engine) return note_lingering(activity, delivery.instance, sighting.stage);
  if (sighting.stage == Stage::start) {
    if (tariff_ != Tariff::lambda) ++num_calls_;
    if (activity.num_running++ == 0) activity.since = run_.now();
    return;
  }
  if (--activity.num_running > 0) return;
  // A function's calls are rounded up one by one. On Cloud Run, a request may fall in time that is already paid for.
  const Time step = tariff_ == Tariff::lambda ? 1 : 100 * millisecond;
  const bool is_continued = tariff_ == Tariff::cloud_run && activity.since < activity.paid_until;
  const Time from = is_continued ? activity.paid_until : activity.since;
  const Time unpaid = std::max<Time>(run_.now() - from, is_continued ? 0 : 1);
  const Time billed = later(unpaid, step - 1) / step * step;
  activity.paid_until = later(from, billed);
  billed_seconds_ += to_seconds(billed);
}

/// While publishing went on, since a drain says nothing of a month's traffic.
double ComputeMeter::mean_instances() const {
  const Time window = run_.publishing_end() - window_start_;
  if (!is_scaled_ || window <= 0) return consumer_.section().number("instances");
  const double seconds = std::isnan(seconds_at_end_) ? seconds_paid_for() : seconds_at_end_;
  return (seconds - seconds_at_start_) / to_seconds(window);
}

Readings ComputeMeter::monthly_usage(double per_second) const {
  const Section& section = consumer_.section();
  const double month = hours_per_month() * 3600;
  const double hours = mean_instances() * hours_per_month();
  const double vcpus = vcpus_of(section) == unlimited ? 1 : vcpus_of(section);
  const double gib = section.number("memory") / gibibyte;
  const double calls = static_cast<double>(num_calls_) * per_second * month;
  double working = billed_seconds_ * per_second;
  Readings usage;
  switch (tariff_) {
    case Tariff::own: usage[Meter::dollars] = hours * section.number("instance_price"); break;
    case Tariff::machine:
      usage[Meter::vcpu_hours] = hours * vcpus;
      usage[Meter::gib_hours] = hours * gib;
      break;
    case Tariff::app_engine: {
      const std::string& name = section.text("instance_class");
      usage[name.starts_with('f') ? Meter::app_engine_f_hours : Meter::app_engine_b_hours] =
          hours * price_list()["app_engine_classes"][name].real;
      break;
    }
    case Tariff::cloud_run: {
      working = std::min(working, section.number("max_instances"));
      const double idle = std::max(0.0, section.number("min_instances") - working);
      usage[Meter::run_vcpu_seconds] = working * month * vcpus;
      usage[Meter::run_idle_vcpu_seconds] = idle * month * vcpus;
      usage[Meter::run_gib_seconds] = (working + idle) * month * gib;
      usage[Meter::run_requests] = calls;
      break;
    }
    case Tariff::cloud_functions:
      usage[Meter::function_calls] = calls;
      usage[Meter::function_ghz_seconds] = working * month * vcpus * ghz_per_vcpu;
      usage[Meter::function_gb_seconds] = working * month * gib;
      break;
    case Tariff::lambda:
      usage[Meter::lambda_gb_seconds] = working * month * gib;
      usage[Meter::lambda_invocations] = calls;
      break;
  }
  return usage;
}

}  // namespace latecomer
