// bench/pipeline.toml in ns-3. Usage: ns3_pipeline MESSAGES SCHEDULER
#include <ns3/double.h>
#include <ns3/nstime.h>
#include <ns3/object-factory.h>
#include <ns3/random-variable-stream.h>
#include <ns3/simulator.h>

#include <cmath>
#include <cstdio>
#include <queue>
#include <string>

namespace {

using ns3::Simulator;

struct Job {
  std::int64_t number;
  ns3::Time published;
  ns3::EventId deadline;
};

class Pipeline {
 public:
  explicit Pipeline(std::int64_t count) : count_(count) { Simulator::ScheduleNow(&Pipeline::publish, this); }

  void print() const {
    const auto count = static_cast<double>(count_);
    std::printf("reordered_pct,latency_mean_ms\n%f,%f\n", 100 * static_cast<double>(reordered_) / count,
                latency_ns_ / count / 1e6);
  }

 private:
  static ns3::Time milliseconds(double value) { return ns3::Time(static_cast<std::int64_t>(value * 1e6)); }
  ns3::Time lognormal(double median_ms, double sigma) {
    return milliseconds(lognormal_->GetValue(std::log(median_ms), sigma));
  }

  void publish() {
    Simulator::Schedule(lognormal(5, 0.5) + lognormal(10, 0.8), &Pipeline::enqueue, this,
                        new Job{published_, Simulator::Now(), {}});
    if (++published_ < count_)
      Simulator::Schedule(milliseconds(exponential_->GetValue(1, 0)), &Pipeline::publish, this);
  }
  void enqueue(Job* job) {
    backlog_.push(job);
    push();
  }
  void push() {
    for (; outstanding_ < 64 && !backlog_.empty(); backlog_.pop(), ++outstanding_) {
      backlog_.front()->deadline = Simulator::Schedule(ack_deadline_, &Pipeline::enqueue, this, backlog_.front());
      Simulator::Schedule(lognormal(2, 0.3), &Pipeline::arrive, this, backlog_.front());
    }
  }
  void arrive(Job* job) {
    waiting_.push(job);
    work();
  }
  void work() {
    for (; busy_ < 16 && !waiting_.empty(); waiting_.pop(), ++busy_) {
      Job* job = waiting_.front();
      reordered_ += job->number < newest_ ? 1 : 0;
      newest_ = std::max(newest_, job->number);
      latency_ns_ += (Simulator::Now() - job->published).GetDouble();
      Simulator::Schedule(lognormal(8, 0.6), &Pipeline::finish, this, job);
    }
  }
  void finish(Job* job) {
    Simulator::Schedule(lognormal(2, 0.3), &Pipeline::ack, this, job);
    --busy_;
    work();
  }
  void ack(Job* job) {
    Simulator::Remove(job->deadline);
    delete job;
    --outstanding_;
    push();
  }

  std::int64_t count_;
  std::int64_t published_ = 0;
  std::int64_t newest_ = 0;
  std::int64_t reordered_ = 0;
  double latency_ns_ = 0;
  int outstanding_ = 0;
  int busy_ = 0;
  std::queue<Job*> backlog_;
  std::queue<Job*> waiting_;
  ns3::Time ack_deadline_ = ns3::Seconds(10);
  ns3::Ptr<ns3::LogNormalRandomVariable> lognormal_ = ns3::CreateObject<ns3::LogNormalRandomVariable>();
  ns3::Ptr<ns3::ExponentialRandomVariable> exponential_ = ns3::CreateObject<ns3::ExponentialRandomVariable>();
};

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  Simulator::SetScheduler(ns3::ObjectFactory(argv[2]));
  Pipeline pipeline(std::stoll(argv[1]));
  Simulator::Run();
  pipeline.print();
  Simulator::Destroy();
}
