#include "models/topic/transit.hpp"

#include "models/scenario/catalog.hpp"

namespace latecomer {

void register_transit(Catalog& catalog) {
  const Declarations topic = catalog.declare(Kind::topic);
  topic.add("latency", Type::delay, "0s", Basis::off, "From storage to the subscription, drawn for each message.");
  topic.add("latency_per_kb", Type::duration, "0s", Basis::off, "Added for each 1,000 bytes of a message.")
      .range(0, 60);
  topic
      .add("latency_per_subscription", Type::duration, "0s", Basis::off,
           "Added for each subscription beyond the first.")
      .range(0, 60);
  topic.add("slow.probability", Type::probability, 0, Basis::off, "The share of messages that take slow.delay longer.")
      .plausible(1e-4, 0.1);
  topic.add("slow.delay", Type::delay, "0s", Basis::off, "The further delay of a slow message.");
  topic.add("shared_delay", Type::delay, "0s", Basis::off,
            "Delay that neighbouring messages share: latency with no reordering.");
  topic
      .add("shared_delay_period", Type::duration, "10s", Basis::assumed,
           "How long one draw of shared_delay lasts. It is lengthened if the delay would otherwise fall fast enough to "
           "reorder.")
      .range(1e-6, 86400);
}

namespace {

// The last quarter of a period slides to the next level, which is at most that far away.
constexpr Time slides_per_period = 4;

}  // namespace

SharedDelay::SharedDelay(const Draws& draws)
    : level_(draws.sampler("shared_delay")), period_(draws.section().time("shared_delay_period")) {
  period_ = std::max(period_, to_time(slides_per_period * level_.distribution().quantile(0.9995)));
}

Time SharedDelay::after(Time time) {
  const Time slide = period_ / slides_per_period;
  if (time < period_start_ || time - period_start_ >= period_) {
    const auto index = static_cast<std::uint64_t>(time / period_);
    period_start_ = time - time % period_;
    current_ = std::min(level_.delay_at(index), slide);
    next_ = std::min(level_.delay_at(index + 1), slide);
  }
  const Time sliding_for = time - period_start_ - (period_ - slide);
  if (sliding_for <= 0) return later(time, current_);
  const double progress = static_cast<double>(sliding_for) / static_cast<double>(slide);
  return later(time, current_ + static_cast<Time>(progress * static_cast<double>(next_ - current_)));
}

Transit::Transit(Run& run, const Section& topic, Id fan_out, const Draws& subscription)
    : latency_(topic.distribution("latency"), subscription.stream("topic.latency")),
      fan_out_delay_(topic.time("latency_per_subscription") * (fan_out - 1)),
      nanoseconds_per_byte_(topic.number("latency_per_kb") * 1e6),
      is_slow_(topic.number("slow.probability"), subscription.stream("topic.slow.probability")),
      slow_delay_(topic.distribution("slow.delay"), subscription.stream("topic.slow.delay")),
      shared_(Draws(run, topic)),
      forwarders_(subscription) {
  is_plain_ = fan_out_delay_ == 0 && nanoseconds_per_byte_ == 0 && !is_slow_.possible() && !shared_.adds_delay() &&
              !forwarders_.adds_delay();
}

Time Transit::with_further_delays(Time time, const Message& message) {
  time = later(time, fan_out_delay_);
  if (nanoseconds_per_byte_ > 0) time = later(time, to_time(nanoseconds_per_byte_ * message.size));
  if (is_slow_()) time = later(time, slow_delay_.delay());
  if (forwarders_.adds_delay()) time = forwarders_.pass(time, 1);
  return shared_.adds_delay() ? shared_.after(time) : time;
}

}  // namespace latecomer
