#include "models/consumer/platforms/platform.hpp"

#include <cmath>

namespace latecomer {

namespace {

/// The setting's value, or its fallback on a platform to which it does not apply.
double applied(const Section& consumer, std::string_view name) {
  const Catalog& catalog = Catalog::get();
  const Setting& setting =
      catalog.settings(Kind::consumer)[static_cast<std::size_t>(catalog.index_of(Kind::consumer, name))];
  return consumer.uses(setting) ? consumer.number(name) : setting.fallback.number;
}

void check_limits(const Scenario& scenario) {
  for (const Section& consumer : scenario.sections(Kind::consumer)) {
    if (consumer.text("platform") == "fixed" || consumer.number("min_instances") <= consumer.number("max_instances"))
      continue;
    // A default minimum gives way to the user's maximum.
    if (!consumer.value("min_instances").is_inherited()) {
      consumer.reject("min_instances", text("it is above {}, which is {}", consumer.path("max_instances"),
                                            consumer.number("max_instances")));
    }
  }
}

}  // namespace

Platform::Platform(Consumer& consumer)
    : consumer_(consumer),
      run_(consumer.run()),
      section_(consumer.section()),
      concurrency_(section_.count("concurrency")),
      min_instances_(std::min(section_.count("min_instances"), section_.count("max_instances"))),
      max_instances_(std::min(section_.count("max_instances"), Consumer::most_instances)),
      interval_(section_.time("scaling.interval")),
      wanted_(min_instances_),
      idle_timeout_(from_seconds(applied(section_, "idle_timeout"))),
      start_gap_(from_seconds(1 / applied(section_, "scaling.ramp"))),
      last_activity_(consumer.subscription().section().time("created_at")),
      longest_useful_wait_(
          std::min(section_.distribution("cold_start").mean() / second, section_.number("pending_timeout"))),
      reaction_(run_.scheduler, [this] { on_reaction_due(); }),
      idle_check_(run_.scheduler.bind<&Platform::check_idle>(this)),
      ticker_(run_.scheduler, interval_, 0, [this] { return tick(); }) {
  consumer.scale_with(*this, limited(section_.number("instances")));
  if (run_.publishing_duration() == never) return;
  // The run lasts its duration even if publishers fall silent, so that idle instances stop and are not counted on.
  run_.open_work();
  run_.scheduler.at(run_.publishing_duration(), run_.scheduler.bind<&Run::close_work>(&run_));
}

void Platform::on_demand() {
  const std::int64_t num_rejected = consumer_.subscription().ledger().num_rejected();
  const bool has_rejected = std::exchange(num_rejected_, num_rejected) != num_rejected;
  if (consumer_.is_out()) return;
  wake();
  grow_to(wanted_);
  // A request that could not wait is demand too, and may be the only sign of it.
  if (has_rejected && starts_on_request()) start_for(consumer_.num_waiting() + 1);
  react();
}

void Platform::wake() {
  last_activity_ = std::max(last_activity_, run_.now());
  ticker_.wake();
}

bool Platform::tick() { return is_worth_watching() && evaluate(); }

bool Platform::is_worth_watching() const {
  // Longer than any lease, backoff or metric's delay.
  constexpr Time patience = 2 * day;
  return !consumer_.is_out() && (consumer_.running().level() > 0 || run_.now() - last_activity_ < patience);
}

void Platform::note_limit(std::string_view setting, double most, std::string_view in_words) {
  if (section_.number(setting) <= most) return;
  run_.caveat(text("range {}", setting), text("{} is more than you can set on {}, which allows {}.",
                                              section_.path(setting), section_.text("platform"), in_words));
}

void Platform::on_reaction_due() {
  if (consumer_.is_out()) return;
  grow_to(wanted_);
  react();
}

Id Platform::limited(double count) const {
  // The margin keeps a rounding error in a mean from costing an instance.
  return static_cast<Id>(std::clamp<double>(std::ceil(count - 1e-6), min_instances_, max_instances_));
}

void Platform::grow_to(double count) {
  if (count <= consumer_.num_active()) return;
  const Id goal = limited(count);
  bool has_grown = false;
  // An instance that is retiring still counts against the maximum.
  while (consumer_.num_active() < goal && consumer_.num_alive() < max_instances_) {
    if (run_.now() < next_start_) {
      react_at(next_start_);
      break;
    }
    next_start_ = later(run_.now(), start_gap_);
    consumer_.start_instance();
    has_grown = true;
  }
  if (has_grown) consumer_.subscription().wake();
}

void Platform::start_for(Id num_requests) {
  if (num_requests > 0) grow_to(consumer_.num_ready() + std::ceil(num_requests / concurrency_));
}

bool Platform::is_starting_faster() const {
  const Gauge& running = consumer_.running();
  const double num_finished = static_cast<double>(consumer_.num_starts()) - running.level();
  if (consumer_.num_ready() == 0 || num_finished <= 0) return true;
  const double mean_run = running.area_until(run_.now()) / num_finished;
  return consumer_.num_waiting() * mean_run / (consumer_.num_ready() * concurrency_) > longest_useful_wait_;
}

void Platform::want_at_least(Id count) {
  const bool has_fallen = count < std::exchange(wanted_, count);
  grow_to(count);
  if (!has_fallen) return;
  for (auto id = static_cast<Id>(consumer_.instances().size()); id-- > 0;) stop_if_long_idle(id);
}

void Platform::want_exactly(Id count) {
  wanted_ = count;
  grow_to(count);
  if (consumer_.num_active() <= count) return;
  const std::vector<Consumer::Instance>& instances = consumer_.instances();
  std::vector<std::tuple<Id, std::int64_t, Id>> ranked;
  for (Id id = 0; id < instances.size(); ++id) {
    if (instances[id].is_active()) ranked.emplace_back(instances[id].busy, -instances[id].serial, id);
  }
  std::sort(ranked.begin(), ranked.end());
  ranked.resize(ranked.size() - count);
  for (const auto& [busy, age, id] : ranked) consumer_.retire_instance(id);
  consumer_.subscription().wake();
}

void Platform::on_idle(Id instance) {
  last_activity_ = std::max(last_activity_, run_.now());
  if (idle_timeout_ == never) return;
  Idleness& idleness = idleness_[instance];
  idleness.since = run_.now();
  if (!std::exchange(idleness.has_check, true)) run_.scheduler.after(idle_timeout_, idle_check_, instance);
}

void Platform::check_idle(Id instance) {
  Idleness& idleness = idleness_[instance];
  const Time due = later(idleness.since, idle_timeout_);
  idleness.has_check = due > run_.now();
  if (idleness.has_check) return run_.scheduler.at(due, idle_check_, instance);
  stop_if_long_idle(instance);
}

void Platform::stop_if_long_idle(Id id) {
  const Consumer::Instance& instance = consumer_.instances()[id];
  if (instance.state == Consumer::Instance::State::ready && instance.busy == 0 && consumer_.num_active() > wanted_ &&
      later(idleness_[id].since, idle_timeout_) <= run_.now())
    consumer_.retire_instance(id);
}

void Platform::report(Row& row) const { row.add("cold_starts", consumer_.num_cold_starts()); }

bool is_pushed(const Section& consumer, const Scenario& scenario) {
  return consumer.broker() == "pubsub" &&
         scenario.sections(Kind::subscription)[consumer.parent()].text("delivery") == "push";
}

void check_request_driven(const Section& consumer, const Scenario& scenario) {
  if (is_pushed(consumer, scenario) || consumer.number("min_instances") > 0) return;
  consumer.reject("platform", text("only a request starts an instance on {}, so nothing would pull; use Pub/Sub's "
                                   "push delivery, or set {}",
                                   consumer.text("platform"), consumer.path("min_instances")));
}

void register_platforms(Catalog& catalog) {
  // Each platform adds itself to the settings that it has.
  const Declarations scaled = catalog.declare(Kind::consumer).when("platform", {});
  scaled.add("min_instances", Type::count, 0, Basis::off, "The fewest instances that it scales down to.")
      .range(0, Consumer::most_instances);
  scaled.add("max_instances", Type::count, "unlimited", Basis::off, "The most that it scales up to.")
      .positive()
      .or_unlimited();
  scaled
      .add("idle_timeout", Type::duration, "unlimited", Basis::off,
           "How long a surplus instance idles before it stops.")
      .positive()
      .or_unlimited();
  scaled.add("scaling.ramp", Type::rate, "unlimited", Basis::off, "How fast instances may be started.")
      .range(1e-4, 1e6)
      .or_unlimited();
  scaled.add("scaling.interval", Type::duration, "15s", Basis::assumed, "How often the scaler looks at its metrics.")
      .range(0.1, 3600);
  scaled.add("scaling.target_cpu", Type::probability, 0.6, Basis::documented, "The share of vcpus that it aims to use.")
      .range(0.01, 1);
  scaled
      .add("scaling.target_concurrency", Type::probability, 0.6, Basis::documented,
           "The share of handler slots that it aims to use.")
      .range(0.01, 1);
  scaled.add("scaling.target_backlog", Type::number, 10, Basis::example, "Messages that call for one instance.")
      .range(1e-3, 1e9);
  scaled
      .add("scaling.metric_delay", Type::duration, "0s", Basis::off,
           "How old the metric is when the scaler reads it. Unless it is set, Pub/Sub's backlog is 2 minutes old "
           "if topic.region is set.")
      .range(0, 3600);
  scaled
      .add("scaling.stabilization", Type::duration, "0s", Basis::off,
           "How long a lower need must last before it scales down. Dataflow waits as long to scale up.")
      .range(0, 86400);
  catalog.add_check(check_limits);
}

}  // namespace latecomer
