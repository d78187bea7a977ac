#include "models/publish/cpu_quota.hpp"

#include "models/scenario/catalog.hpp"

namespace latecomer {

void register_cpu_quota(Catalog& catalog) {
  const Declarations publisher = catalog.declare(Kind::publisher);
  publisher.add("cpu.quota", Type::number, "unlimited", Basis::off, "The share of a core that each publisher may use.")
      .range(1e-4, 1000)
      .or_unlimited()
      .plausible(0.02, 1);
  publisher.add("cpu.period", Type::duration, "100ms", Basis::assumed, "The period over which the quota is enforced.")
      .range(1e-4, 60)
      .plausible(0.05, 0.4);
  publisher.add("cpu.per_message", Type::delay, "0s", Basis::off, "CPU time of one publish call.");
  publisher.add("cpu.per_request", Type::delay, "0s", Basis::off, "CPU time of sending one batch.");
  publisher.add("cpu.resume_spread", Type::delay, "0s", Basis::off,
                "How long after a pause a sending thread gets to run.");
  publisher
      .add("cpu.hand_over", Type::duration, "3ms", Basis::assumed,
           "How long a request passes between threads before it leaves. A pause can catch it until then.")
      .range(0, 60);
}

bool CpuQuota::is_used_by(const Section& publisher) {
  return !publisher.distribution("cpu.per_message").is_zero() || !publisher.distribution("cpu.per_request").is_zero();
}

CpuQuota::CpuQuota(const Draws& draws, Id sender)
    : period_(draws.section().time("cpu.period")),
      share_(to_time(draws.section().number("cpu.quota") * static_cast<double>(period_))),
      hand_over_(draws.section().time("cpu.hand_over")),
      per_message_(draws.section().distribution("cpu.per_message"), draws.stream("cpu.per_message").branch(sender)),
      per_request_(draws.section().distribution("cpu.per_request"), draws.stream("cpu.per_request").branch(sender)),
      resume_spread_(draws.section().distribution("cpu.resume_spread"),
                     draws.stream("cpu.resume_spread").branch(sender)),
      next_publish_cost_(per_message_.delay()) {}

Time CpuQuota::spend(Time time, Time cost) {
  time = runnable(time);
  if (time >= period_end_) {
    period_end_ = later(time - time % period_, period_);
    spent_ = 0;
  }
  spent_ = later(spent_, cost);
  if (spent_ < share_) return later(time, cost);
  const Time further_periods = spent_ / share_ - 1;
  spent_ %= share_;
  resumes_ = later(period_end_, further_periods < never / period_ ? further_periods * period_ : never);
  period_end_ = later(resumes_, period_);
  return later(resumes_, spent_);
}

Time CpuQuota::send(Time time) {
  const Time done = spend(time, per_request_.delay());
  if (time < resumes_) return later(done, resume_spread_.delay());
  const bool is_caught =
      next_publish_ < std::min(later(done, hand_over_), period_end_) && later(spent_, next_publish_cost_) >= share_;
  return is_caught ? later(std::max(done, period_end_), resume_spread_.delay()) : done;
}

}  // namespace latecomer
