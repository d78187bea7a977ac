// Sequences worked by hand, fed to the handlers as logs.
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "models/handlers/logged.hpp"
#include "sim/base/error.hpp"
#include "sim/random/stream.hpp"
#include "tests/support/scenarios.hpp"

namespace latecomer::testing {
namespace {

constexpr std::int64_t died = -1;

/// Times are in milliseconds.
struct Line {
  std::int64_t sequence;
  std::int64_t received = 0;
  std::int64_t stamp = 0;
  std::int64_t takes = 0;
  Id key = 0;
};

Log log_of(const std::vector<Line>& lines) {
  Log log;
  log.is_numbered = log.shows_duplicates = true;
  std::map<std::int64_t, Id> messages;
  for (const Line& line : lines) {
    const auto [message, is_first] = messages.emplace(line.sequence, log.num_messages);
    log.num_messages += is_first ? 1 : 0;
    log.num_keys = std::max(log.num_keys, line.key + 1);
    log.place.push_back(line.sequence);
    log.message.push_back(message->second);
    log.is_first.push_back(is_first);
    log.sent.push_back(line.stamp * millisecond);
    log.received.push_back(line.received * millisecond);
    log.finished.push_back(line.takes == died ? not_logged : (line.received + line.takes) * millisecond);
    log.key.push_back(line.key);
  }
  if (log.num_keys == 1) log.key.clear();
  return log;
}

Row handled(const Log& log, const std::vector<std::string>& chain, Overrides settings = {}) {
  for (Override& setting : settings) setting.path.insert(0, "consumer.");
  settings.push_back({"consumer.handlers", Node::list(chain)});
  Row row;
  std::vector<Caveat> caveats;
  apply_handlers(log, settings, row, caveats);
  return row;
}

Log in_order_of(const std::vector<std::int64_t>& sequences) {
  std::vector<Line> lines;
  for (const std::int64_t sequence : sequences) lines.push_back({sequence, std::ssize(lines), sequence});
  return log_of(lines);
}

Row by_camel(const std::vector<Line>& lines, Overrides settings = {}) {
  settings.push_back({"resequence.rules", "camel"});
  return handled(log_of(lines), {"resequence"}, settings);
}

TEST(HandlerRules, EachKindOfUpdateMindsItsOwnFaults) {
  const auto wrong = [](const std::vector<std::int64_t>& order, const char* updates) {
    return handled(in_order_of(order), {"apply"}, {{"updates", updates}})["wrong_states"];
  };
  EXPECT_EQ(wrong({0, 2, 1}, "overwrite"), 1);
  EXPECT_EQ(wrong({1, 0, 0, 2}, "overwrite"), 0);
  EXPECT_EQ(wrong({0, 2, 1}, "increment"), 0);
  EXPECT_EQ(wrong({0, 1, 1, 2}, "increment"), 1);
  EXPECT_EQ(wrong({1, 0, 2}, "append"), 1);
  EXPECT_EQ(wrong({0, 1, 2}, "append"), 0);
}

TEST(HandlerRules, UpdatesTakeEffectWhenTheyFinish) {
  const Row row = handled(log_of({{0, 0, 0, 50}, {1, 10, 1, 5}}), {"apply"});
  EXPECT_EQ(row["wrong_states"], 1);
  EXPECT_EQ(row["handler_late"], 1);
}

TEST(HandlerRules, LastWriteWinsBelievesTheStamps) {
  EXPECT_EQ(handled(log_of({{1, 0, 20}, {0, 1, 10}}), {"last-write-wins"})["wrong_states"], 0);
  EXPECT_EQ(handled(log_of({{0, 0, 20}, {1, 1, 10}}), {"last-write-wins"})["wrong_states"], 1);
  const Row coarse =
      handled(log_of({{0, 0, 10}, {1, 1, 20}}), {"last-write-wins"}, {{"last-write-wins.resolution", "1s"}});
  EXPECT_EQ(coarse["wrong_states"], 1);
  EXPECT_EQ(coarse["handler_dropped"], 1);
}

TEST(HandlerRules, OneFaultFailsAWholeProcess) {
  const Row swapped = handled(in_order_of({0, 2, 1, 3}), {"state-machine"});
  EXPECT_EQ(swapped["handler_failures"], 1);
  EXPECT_EQ(swapped["handler_dropped"], 3);
  EXPECT_EQ(handled(in_order_of({0, 1, 1}), {"state-machine"})["wrong_states"], 1);
  EXPECT_EQ(handled(in_order_of({0, 1, 1}), {"deduplicate", "state-machine"})["wrong_states"], 0);
}

TEST(HandlerRules, DeduplicationForgetsByCountAndByAge) {
  const Log log = in_order_of({0, 1, 2, 0});
  EXPECT_EQ(handled(log, {"deduplicate"}, {{"deduplicate.capacity", 3}})["handler_repeats_caught"], 1);
  const Row small = handled(log, {"deduplicate"}, {{"deduplicate.capacity", 2}});
  EXPECT_EQ(small["handler_repeats"], 1);
  EXPECT_EQ(small["handler_memory_max"], 2);
  EXPECT_EQ(handled(log, {"deduplicate"}, {{"deduplicate.ttl", "4ms"}})["handler_repeats"], 0);
  EXPECT_EQ(handled(log, {"deduplicate"}, {{"deduplicate.ttl", "3ms"}})["handler_repeats"], 1);
}

TEST(HandlerRules, ACheckBeforeTheWorkMissesOverlappingCopies) {
  const Log log = log_of({{0, 0, 0, 100}, {0, 50, 0, 100}, {0, 120, 0, 100}});
  EXPECT_EQ(handled(log, {"deduplicate"})["handler_repeats"], 0);
  EXPECT_EQ(handled(log, {"deduplicate"}, {{"deduplicate.check", "start"}})["handler_repeats"], 1);
}

TEST(HandlerRules, OnlyALapsedClaimIsTakenOver) {
  const Row row = handled(
      log_of({{0, 0, 0, died}, {0, 29'999, 0, 5}, {0, 30'000, 0, 90'000}, {0, 100'000}, {0, 200'000}}), {"claim"});
  EXPECT_EQ(row["handler_takeovers"], 1);
  EXPECT_EQ(row["handler_repeats_caught"], 3);
  EXPECT_EQ(row["handler_overlaps"], 0);
  EXPECT_EQ(row["wrong_states"], 0);
  const Row unrenewed =
      handled(log_of({{0, 0, 0, 90'000}, {0, 40'000, 0, 90'000}}), {"claim"}, {{"claim.renew", false}});
  EXPECT_EQ(unrenewed["handler_overlaps"], 1);
  EXPECT_EQ(unrenewed["handler_repeats"], 1);
}

TEST(HandlerRules, AResequencerGivesUpWhenFullOrOutOfTime) {
  const Log log = in_order_of({1, 2, 3, 0});
  const Row roomy = handled(log, {"resequence"}, {{"resequence.capacity", 3}});
  EXPECT_EQ(roomy["handler_late"], 0);
  EXPECT_EQ(roomy["handler_memory_max"], 3);
  EXPECT_DOUBLE_EQ(roomy["added_latency_mean_ms"], (3 + 2 + 1) / 4.0);
  EXPECT_EQ(handled(log, {"resequence"}, {{"resequence.capacity", 2}})["handler_late"], 1);
  const Row hasty = handled(log, {"resequence"}, {{"resequence.timeout", "2.5ms"}, {"resequence.reject_old", true}});
  EXPECT_EQ(hasty["handler_dropped"], 1);
  EXPECT_DOUBLE_EQ(hasty["added_latency_mean_ms"], (2.5 + 1.5 + 0.5) / 3);
}

TEST(HandlerRules, AMessageThatNeverComesCostsATimeoutOrAllThatFollow) {
  const Log log = in_order_of({0, 5});
  EXPECT_DOUBLE_EQ(handled(log, {"resequence"})["added_latency_mean_ms"], 500);
  const Row patient = handled(log, {"resequence"}, {{"resequence.timeout", "unlimited"}});
  EXPECT_EQ(patient["handler_dropped"], 1);
  EXPECT_EQ(patient["wrong_states"], 1);
}

TEST(HandlerRules, KeysWaitForEachOtherOnlyInOneSequence) {
  const Log log = log_of({{1, 0, 0, 0, 1}, {0, 10, 0, 0, 0}});
  EXPECT_EQ(handled(log, {"resequence"})["added_latency_mean_ms"], 0);
  EXPECT_EQ(handled(log, {"resequence"}, {{"resequence.within", "topic"}})["added_latency_mean_ms"], 5);
}

TEST(HandlerRules, CamelHoldsTheFirstMessageUntilAnAttemptAfterItsTimeout) {
  // The arrival at 100 restarts the interval, so both leave at 1100.
  EXPECT_DOUBLE_EQ(by_camel({{0, 0}, {1, 100}, {2, 5000}})["added_latency_mean_ms"], (1100 + 1000) / 3.0);
}

TEST(HandlerRules, CamelReleasesAGapOnceItIsFilled) {
  EXPECT_DOUBLE_EQ(by_camel({{0, 0}, {2, 2000}, {1, 2300}})["added_latency_mean_ms"], (1000 + 300) / 3.0);
}

TEST(HandlerRules, CamelLetsAStragglerHoldUpTheRest) {
  const std::vector<Line> lines{{0, 0}, {2, 2000}, {1, 4000}, {3, 4500}, {4, 6000}};
  EXPECT_DOUBLE_EQ(by_camel(lines)["added_latency_mean_ms"], (1000 + 1000 + 1500 + 1000) / 5.0);
  EXPECT_EQ(by_camel(lines)["handler_late"], 1);
  const Row rejecting = by_camel(lines, {{"resequence.reject_old", true}});
  EXPECT_DOUBLE_EQ(rejecting["added_latency_mean_ms"], (1000 + 1000) / 4.0);
  EXPECT_EQ(rejecting["handler_dropped"], 1);
}

TEST(HandlerRules, CamelStepsBackAfterARepeatSoTheNextMessageWaits) {
  const Row row = by_camel({{0, 0}, {1, 2000}, {2, 2100}, {1, 3000}, {3, 5000}});
  EXPECT_DOUBLE_EQ(row["added_latency_mean_ms"], (1000 + 1000) / 4.0);
  EXPECT_EQ(row["handler_repeats"], 1);
}

TEST(HandlerRules, CamelWhenFullBlocksTheVeryMessageItWaitsFor) {
  const Row row = by_camel({{0, 0}, {2, 2000}, {3, 2000}, {1, 2100}}, {{"resequence.capacity", 2}});
  EXPECT_DOUBLE_EQ(row["added_latency_mean_ms"], (1000 + 1000 + 1000 + 1900) / 4.0);
  EXPECT_EQ(row["handler_late"], 1);
  EXPECT_EQ(row["handler_memory_max"], 2);
}

Row in_windows(const std::vector<std::int64_t>& stamps, const char* allowed_lateness) {
  return handled(in_order_of(stamps), {"window"},
                 {{"updates", "append"},
                  {"window.size", "10ms"},
                  {"window.delay", "5ms"},
                  {"window.watermark_interval", "0s"},
                  {"window.allowed_lateness", allowed_lateness}});
}

TEST(HandlerRules, AWindowDropsOnceTheNewestStampReachesItsEndPlusTheDelay) {
  const Row open = in_windows({1, 14, 0}, "0s");
  EXPECT_EQ(open["handler_dropped"], 0);
  EXPECT_EQ(open["wrong_states"], 0);
  const Row closed = in_windows({1, 15, 9, 10}, "0s");
  EXPECT_EQ(closed["handler_dropped"], 1);
  EXPECT_EQ(closed["wrong_states"], 1);
}

TEST(HandlerRules, AllowedLatenessFiresAWindowAgain) {
  const Row allowed = in_windows({1, 3, 19, 2}, "5ms");
  EXPECT_EQ(allowed["handler_dropped"], 0);
  EXPECT_EQ(allowed["replayed_steps"], 2);
  EXPECT_EQ(allowed["wrong_states"], 0);
  EXPECT_EQ(in_windows({1, 3, 20, 2}, "5ms")["handler_dropped"], 1);
}

TEST(HandlerRules, TheWatermarkMovesOnlyEveryInterval) {
  const Row row = handled(log_of({{2, 10, 15}, {0, 199, 3}, {1, 201, 4}}), {"window"}, {{"window.size", "10ms"}});
  EXPECT_EQ(row["handler_dropped"], 1);
  // One waits for the watermark at 200, and the other for the end of the stream.
  EXPECT_DOUBLE_EQ(row["added_latency_mean_ms"], (1 + 191) / 2.0);
}

TEST(HandlerRules, ALateEventReplaysTheHistorySinceASnapshot) {
  const Log log = in_order_of({0, 1, 2, 3, 4, 6, 8, 5, 5, 7});
  EXPECT_EQ(handled(log, {"replay"})["replayed_steps"], 7 + 8);
  EXPECT_EQ(handled(log, {"replay"}, {{"replay.snapshot_every", 4}})["replayed_steps"], 3 + 4);
  // The second replay waits for the first, which runs from 7 to 77.
  EXPECT_DOUBLE_EQ(handled(log, {"replay"}, {{"replayed_step_time", "10ms"}})["added_latency_mean_ms"],
                   (70 + 157 - 9) / 9.0);
}

Log steps(std::int64_t count) {
  std::vector<Line> lines;
  for (std::int64_t step = 0; step < count; ++step) lines.push_back({step, step});
  return log_of(lines);
}

TEST(HandlerRules, AWorkflowWithNoCacheReplaysQuadratically) {
  const Log log = steps(1000);
  EXPECT_EQ(handled(log, {"workflow"})["replayed_steps"], 0);
  EXPECT_NEAR(handled(log, {"workflow"}, {{"workflow.cache_size", 0}})["replayed_steps"], 3e6, 1e4);
  const Row durable = handled(log, {"workflow"}, {{"workflow.engine", "durable-functions"}});
  EXPECT_NEAR(durable["replayed_steps"], 2e6, 1e4);
  EXPECT_EQ(durable["handler_memory_max"], 4 * 1000 + 4);
}

TEST(HandlerRules, TheCacheEvictsTheWorkflowLeastRecentlyUsed) {
  const Log log =
      log_of({{0, 0, 0, 0, 0}, {1, 1, 0, 0, 1}, {2, 2, 0, 0, 0}, {3, 3, 0, 0, 2}, {4, 4, 0, 0, 0}, {5, 5, 0, 0, 1}});
  EXPECT_EQ(handled(log, {"workflow"}, {{"workflow.cache_size", 2}})["replayed_steps"], 6 + 5);
}

TEST(HandlerRules, TemporalEndsAWorkflowAfter8532Steps) {
  EXPECT_EQ(handled(steps(8532), {"workflow"})["handler_failures"], 0);
  EXPECT_EQ(handled(steps(8533), {"workflow"})["handler_failures"], 1);
  EXPECT_EQ(handled(steps(8533), {"workflow"}, {{"workflow.continue_as_new", 4096}})["wrong_states"], 0);
}

TEST(HandlerRules, SomeChainsEndRightUnderAnyOrderAndAnyDuplicates) {
  double num_wrong_as_received = 0;
  for (std::uint64_t seed = 0; seed < 90; ++seed) {
    SCOPED_TRACE(seed);
    Stream draws = Stream(seed).branch("order");
    const Id num_keys = 1 + draws.below(5);
    const Id spread = 1 + draws.below(1000);
    std::vector<Line> lines;
    for (std::int64_t sequence = 0, count = 1 + draws.below(150); sequence < count; ++sequence) {
      const Id key = draws.below(num_keys);
      for (Id copies = 1 + draws.below(3); copies > 0; --copies)
        lines.push_back({sequence, sequence + draws.below(spread), sequence, draws.below(spread), key});
    }
    std::stable_sort(lines.begin(), lines.end(), [](const Line& a, const Line& b) { return a.received < b.received; });
    const Log log = log_of(lines);
    const Overrides settings{{"updates", std::array{"overwrite", "increment", "append"}[seed % 3]},
                             {"resequence.timeout", "10s"},
                             {"resequence.rules", seed % 2 == 0 ? "prompt" : "camel"},
                             {"resequence.within", seed % 5 == 0 ? "topic" : "key"},
                             {"window.delay", "10s"}};
    for (const std::vector<std::string>& chain :
         std::vector<std::vector<std::string>>{{"crdt"},
                                               {"replay"},
                                               {"workflow"},
                                               {"deduplicate", "resequence"},
                                               {"claim", "resequence", "state-machine"},
                                               {"deduplicate", "window"}}) {
      const Row row = handled(log, chain, settings);
      EXPECT_EQ(row["wrong_states"] + row["handler_repeats"] + row["handler_dropped"], 0) << joined(chain);
      EXPECT_EQ(row["handler_repeats_caught"], lines.size() - log.num_messages) << joined(chain);
    }
    num_wrong_as_received += handled(log, {"apply"}, settings)["wrong_states"];
  }
  EXPECT_GT(num_wrong_as_received, 100);
}

TEST(HandlerRules, ALogIsRefusedWhatItCannotShow) {
  Log log = in_order_of({1, 0});
  EXPECT_THROW(handled(log, {"apply"}, {{"concurrency", 2}}), InputError);
  log.sent = log.received = log.finished = {};
  EXPECT_THROW(handled(log, {"window"}), InputError);
  const Row untimed = handled(log, {"resequence"});
  EXPECT_EQ(untimed["wrong_states"], 0);
  EXPECT_TRUE(std::isnan(untimed["added_latency_mean_ms"]));
}

}  // namespace
}  // namespace latecomer::testing
