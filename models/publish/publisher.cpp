#include "models/publish/publisher.hpp"

#include "models/scenario/catalog.hpp"
#include "sim/base/portable_math.hpp"
#include "sim/random/families.hpp"

namespace latecomer {
namespace {

Id count_sources(const Section& section) {
  const auto& replay = section.custom<Replay>("replay");
  return section.text("arrivals") == "replay" && !replay.sources.empty() ? replay.num_sources : section.count("count");
}

bool has_uneven_gaps(const Section& section) {
  return section.text("arrivals") == "periodic" && section.number("gap_sigma") > 0;
}

/// With a mean of 1.
Distribution unit_gap(const Section& section) {
  if (!has_uneven_gaps(section)) return Distribution::exponential();
  return parse_distribution(
      Node::table().set("dist", "lognormal").set("mean", 1).set("sigma", section.number("gap_sigma")), Unit::none);
}

}  // namespace

void register_uneven_gaps(Catalog& catalog) {
  catalog.declare(Kind::publisher)
      .when("arrivals", {"periodic"})
      .add("gap_sigma", Type::number, 0, Basis::off,
           "Makes the gaps uneven: the standard deviation of their logarithm. The rate stays the same.")
      .range(0, 3);
}

Publisher::Publisher(Run& run, const Section& section, Topic& topic, const Publisher* previous)
    : run_(run),
      section_(section),
      replay_(section.custom<Replay>("replay")),
      pattern_(has_uneven_gaps(section)                   ? Pattern::random_gaps
               : section.text("arrivals") == "periodic"   ? Pattern::periodic
               : section.text("arrivals") == "sleep-loop" ? Pattern::sleep_loop
               : section.text("arrivals") == "replay"     ? Pattern::replay
                                                          : Pattern::random_gaps),
      keys_are_tied_(section.flag("key_affinity")),
      bursts_share_key_(section.flag("burst.same_key")),
      burst_size_(pattern_ == Pattern::replay ? 1 : section.count("burst.size")),
      first_key_(keys_are_tied_ && previous != nullptr ? previous->first_key_ + previous->keys_.count() : 0),
      first_tenant_(previous != nullptr ? previous->first_tenant_ + previous->tenants_.count() : 0),
      sources_(count_sources(section), pattern_ == Pattern::periodic, 0, Draws(run, section).stream("source")),
      keys_(section.count("keys"), section.text("key_choice") == "round-robin", section.number("key_skew"),
            Draws(run, section).stream("key")),
      tenants_(section.count("tenants"), false, section.number("tenant_skew"), Draws(run, section).stream("tenant")),
      size_(Draws(run, section).sampler("size")),
      burst_gap_(Draws(run, section).sampler("burst.gap")),
      loop_overhead_(Draws(run, section).sampler("loop_overhead")),
      unit_gap_(unit_gap(section)),
      load_factor_(run.scenario().run().number("load_factor")),
      due_(run.scheduler.bind<&Publisher::on_due>(this)),
      burst_due_(run.scheduler.bind<&Publisher::on_burst_due>(this)),
      client_(run, section, run.streams(section.name()), topic, sources_.count()) {
  topic.note_publisher();
  const Draws draws(run, section);
  const bool has_quota = CpuQuota::is_used_by(section);
  Id num_loops = has_quota || pattern_ == Pattern::sleep_loop ? sources_.count() : 1;
  if (keys_are_tied_) num_loops = std::min(num_loops, keys_.count());
  const RateCurve curve(section, load_factor_ / num_loops / burst_size_);
  for (Id loop = 0; loop < num_loops; ++loop) {
    // Evenly staggered, one step before the first message.
    const double position = pattern_ == Pattern::random_gaps ? 0 : static_cast<double>(loop) / num_loops - 1;
    loops_.push_back({curve, position, draws.stream("arrivals").branch(loop)});
    loops_.back().next_gap = unit_gap_.value(loops_.back().gaps());
    if (has_quota) quotas_.emplace_back(draws, loop);
  }
  if (has_quota) client_.run_on(quotas_);

  const auto skew = static_cast<double>(section.time("clock_skew"));
  Stream errors = draws.stream("clock_skew");
  for (Id source = 0; skew > 0 && source < sources_.count(); ++source) {
    run.clock_offsets[client_.first_source() + source] =
        static_cast<Time>(skew * portable::normal_quantile(errors.uniform()));
  }
}

void Publisher::start() {
  preload_backlog();
  for (Id index = 0; index < loops_.size(); ++index) {
    Loop& loop = loops_[index];
    run_.begin_publishing();
    schedule(index, pattern_ == Pattern::sleep_loop ? loop.curve.time_of(loop.position + 1) : next_time(loop, 0));
  }
}

void Publisher::preload_backlog() {
  for (Id remaining = section_.count("backlog"); remaining > 0; --remaining) {
    Draft draft{compose(no_id), {run_.count_message(false)}};
    client_.assign_lane(draft.message);
    client_.topic().preload(draft);
  }
}

inline Time Publisher::next_time(Loop& loop, Time free_at) {
  if (pattern_ == Pattern::random_gaps) {
    return loop.curve.time_of(loop.position += std::exchange(loop.next_gap, unit_gap_.value(loop.gaps())));
  }
  if (pattern_ == Pattern::periodic) return loop.curve.time_of(++loop.position);
  if (pattern_ == Pattern::replay) {
    return num_replayed_ < replay_.times.size()
               ? to_time(static_cast<double>(replay_.times[num_replayed_]) / load_factor_)
               : never;
  }
  const auto [resumes, sleep] = loop.curve.next_gap(later(free_at, loop_overhead_.delay()));
  return later(resumes, sleep);
}

void Publisher::schedule(Id loop, Time time) {
  if (!run_.may_publish_at(time)) [[unlikely]]
    return run_.end_publishing();
  run_.scheduler.at(time, due_, loop);
}

/// `source` is `no_id` if any may send it.
inline Message Publisher::compose(Id source) {
  Id key = keys_();
  if (keys_are_tied_) {
    const Id count = sources_.count();
    if (source == no_id) source = key % count;
    key = key - key % count + source;
    if (key >= keys_.count()) key = source;
  } else if (source == no_id) {
    source = sources_();
  }
  return {.sent = run_.now(),
          .key = first_key_ + key,
          .source = client_.first_source() + source,
          .size = static_cast<std::uint32_t>(std::min<Time>(size_.delay(), 1'000'000'000)),
          .tenant = first_tenant_ + tenants_()};
}

[[gnu::always_inline]] inline void Publisher::publish(Draft& draft) {
  draft.lineage = {run_.count_message(), draft.message.sent};
  client_.publish(draft);
}

LATECOMER_HOT_ACTION void Publisher::on_due(Id loop) {
  const Time now = run_.now();
  if (!run_.may_publish_at(now)) [[unlikely]]
    return run_.end_publishing();
  const bool paces_itself = !quotas_.empty() || pattern_ == Pattern::sleep_loop;
  if (!quotas_.empty() && quotas_[loop].runnable(now) > now) return schedule(loop, quotas_[loop].runnable(now));

  Draft draft{compose(paces_itself ? loop : no_id), {}};
  Message& message = draft.message;
  if (pattern_ == Pattern::replay) [[unlikely]] {
    if (!replay_.keys.empty()) message.key = replay_.keys[num_replayed_];
    if (!replay_.sources.empty()) message.source = client_.first_source() + replay_.sources[num_replayed_];
    ++num_replayed_;
  }
  const Time free_at = quotas_.empty() ? now : quotas_[loop].publish(now);
  publish(draft);
  if (burst_size_ > 1) {
    const Id burst = bursts_.add();
    bursts_[burst] = {burst_size_, message};
    run_.begin_publishing();
    continue_burst(burst);
  }
  const Time next = std::max(free_at, next_time(loops_[loop], free_at));
  if (!quotas_.empty()) quotas_[loop].expect_publish(next);
  schedule(loop, next);
}

[[gnu::noinline]] void Publisher::continue_burst(Id burst) {
  const Time time = later(run_.now(), burst_gap_.delay());
  if (--bursts_[burst].remaining > 0 && run_.may_publish_at(time)) return run_.scheduler.at(time, burst_due_, burst);
  bursts_.remove(burst);
  run_.end_publishing();
}

void Publisher::on_burst_due(Id burst) {
  if (run_.may_publish_at(run_.now())) {
    const Message& first = bursts_[burst].first;
    const Id source = first.source - client_.first_source();
    Draft draft{compose(source), {}};
    draft.message.tenant = first.tenant;
    if (bursts_share_key_) draft.message.key = first.key;
    if (!quotas_.empty()) quotas_[source].publish(run_.now());
    publish(draft);
  }
  continue_burst(burst);
}

}  // namespace latecomer
