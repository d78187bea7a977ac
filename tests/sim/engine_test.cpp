#include <gtest/gtest.h>

#include <map>

#include "sim/engine/timers.hpp"
#include "sim/random/stream.hpp"

namespace latecomer {
namespace {

/// Phases of different sizes and time scales, which make the queue retune, against a multimap, which keeps ties in
/// the order inserted.
TEST(EventQueue, OrdersByTimeThenInsertionAtAnyScale) {
  for (std::uint64_t seed = 0; seed < 12; ++seed) {
    Stream random(seed);
    EventQueue queue;
    std::multimap<Time, Id> expected;
    Time now = 0;
    Id next = 0;
    const auto pop_matches = [&] {
      const auto first = expected.extract(expected.begin());
      now = first.key();
      return queue.has_next() && queue.next_time() == now && queue.pop().argument == first.mapped();
    };
    for (int phase = 0; phase < 10; ++phase) {
      const Time spread = Time{1} << random.below(48);
      const Time offset = random.below(3) == 0 ? Time{1} << random.below(48) : 0;
      const std::size_t size = std::size_t{1} << random.below(13);
      for (int step = 0; step < 4000; ++step) {
        const Time time = now + offset + static_cast<Time>(random() >> 1) % spread;
        queue.push(time, 0, next);
        expected.emplace(time, next++);
        while (expected.size() > size) ASSERT_TRUE(pop_matches()) << "seed " << seed;
      }
    }
    EXPECT_EQ(queue.size(), expected.size());
    while (!expected.empty()) ASSERT_TRUE(pop_matches()) << "seed " << seed;
    EXPECT_FALSE(queue.has_next());
  }
}

TEST(EventQueue, SortsADenseClusterFarAhead) {
  EventQueue queue;
  Stream random(1);
  for (Id index = 0; index < 200'000; ++index) queue.push(30 * day + random.below(50'000), 0, index);
  for (Event last{}, event{}; queue.has_next(); last = event) {
    event = queue.pop();
    ASSERT_TRUE(event.time > last.time || (event.time == last.time && event.argument > last.argument));
  }
  EXPECT_EQ(queue.num_popped(), 200'000U);
}

struct Recorder {
  Scheduler scheduler;
  std::vector<std::pair<Time, Id>> calls;
  void record(Id argument) { calls.emplace_back(scheduler.now(), argument); }
};

TEST(Scheduler, SaturatesAndNeverRunsWhatIsDueNever) {
  Recorder recorder;
  const Action record = recorder.scheduler.bind<&Recorder::record>(&recorder);
  recorder.scheduler.after(5, record, 1);
  EXPECT_TRUE(recorder.scheduler.advance(1));
  recorder.scheduler.after(never, record, 2);
  recorder.scheduler.after(never - 1, record, 3);
  EXPECT_FALSE(recorder.scheduler.advance(10));
  EXPECT_EQ(recorder.calls, (std::vector<std::pair<Time, Id>>{{5, 1}}));
}

TEST(Timers, ExpireOnceUnlessCancelledInWhateverOrderTheyWereSet) {
  Recorder recorder;
  Timers timers(recorder.scheduler, [&](Id argument) { recorder.record(argument); });
  timers.set(20, 1);
  const Id cancelled = timers.set(30, 2);
  timers.set(40, 3);
  timers.set(10, 4);
  timers.cancel(timers.set(15, 5));
  timers.cancel(cancelled);
  timers.set(25, 6);
  recorder.scheduler.advance(100);
  EXPECT_EQ(recorder.calls, (std::vector<std::pair<Time, Id>>{{10, 4}, {20, 1}, {25, 6}, {40, 3}}));
}

TEST(Timers, CancelledOnesStayOutOfTheEventQueue) {
  Recorder recorder;
  Timers timers(recorder.scheduler, [&](Id argument) { recorder.record(argument); });
  for (Id index = 0; index < 1000; ++index) timers.cancel(timers.set(100 + index, index));
  recorder.scheduler.advance(2000);
  EXPECT_EQ(recorder.scheduler.num_events(), 1U);
  EXPECT_TRUE(recorder.calls.empty());
}

}  // namespace
}  // namespace latecomer
