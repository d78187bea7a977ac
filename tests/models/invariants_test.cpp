#include <gtest/gtest.h>

#include <cmath>
#include <cstdlib>
#include <deque>
#include <map>
#include <set>

#include "models/consumer/consumer.hpp"
#include "models/deployment.hpp"
#include "sim/base/error.hpp"
#include "tests/support/random_scenario.hpp"
#include "tests/support/scenarios.hpp"

namespace latecomer::testing {
namespace {

/// Keeps its own books on one subscription.
class Auditor final : public Observer {
 public:
  explicit Auditor(Subscription& subscription) : subscription_(subscription), run_(subscription.run()) {
    subscription.ledger().watch(*this);
  }

  void observe(const Sighting& sighting) override {
    const Delivery& delivery = run_.deliveries[sighting.delivery];
    const Message& message = sighting.message;
    EXPECT_GE(run_.now(), std::exchange(last_seen_, run_.now()));
    EXPECT_TRUE(message.sent <= delivery.sent && delivery.sent <= delivery.arrived && delivery.arrived <= run_.now());
    EXPECT_FALSE(retired_.contains(message.sequence));
    if (sighting.stage != Stage::start) return;
    ++num_starts_;
    EXPECT_EQ(started_.insert(message.sequence).second, sighting.is_first);
    // A publish retry's copy is another message to the broker.
    if (is_pubsub_with("exactly_once") && !message.has(Mark::retried) && acked_at_.contains(message.sequence)) {
      EXPECT_LE(delivery.sent, acked_at_[message.sequence]);
    }
    std::int64_t& newest = newest_[{message.source, message.key}];
    overtaken_ += sighting.is_first && message.sequence < newest ? 1 : 0;
    newest = std::max(newest, message.sequence);
  }
  void settled(const Message& message, Outcome outcome) override {
    if (outcome == Outcome::acked) acked_at_.emplace(message.sequence, run_.now());
  }
  void retired(std::int64_t sequence) override { EXPECT_TRUE(retired_.insert(sequence).second); }

  void check(const Row& row) const {
    EXPECT_EQ(row["published"], row["acked"] + row["dead_lettered"] + row["filtered"] + row["lost"] + row["pending"]);
    EXPECT_GE(row["pending"], 0);
    EXPECT_EQ(row["delivered"], started_.size());
    EXPECT_EQ(row["delivered"] + row["duplicates"], num_starts_);
    if (run_.cut_short().empty()) {
      EXPECT_EQ(row["pending"], 0);
      EXPECT_GE(row["delivered"], row["published"] - row["dead_lettered"] - row["filtered"] - row["lost"]);
    }
    if (is_pubsub_with("ordering") && row["dead_lettered"] + row["lost"] == 0) {
      EXPECT_EQ(overtaken_, 0);
    }
  }

 private:
  bool is_pubsub_with(const char* flag) const {
    return subscription_.section().broker() == "pubsub" && subscription_.section().flag(flag);
  }

  Subscription& subscription_;
  Run& run_;
  Time last_seen_ = 0;
  int num_starts_ = 0;
  int overtaken_ = 0;
  std::set<std::int64_t> started_;
  std::set<std::int64_t> retired_;
  std::map<std::int64_t, Time> acked_at_;
  std::map<std::pair<Id, Id>, std::int64_t> newest_;
};

RunResult audited_run(const Scenario& scenario) {
  const Scenario drawn = scenario.for_replication(scenario.seed(), 0);
  const RunOptions options{.seed = scenario.seed(), .details = {"trace", "timeline"}};
  Slicing slicing(drawn, no_id);
  Deployment deployment(drawn, options, slicing);
  std::deque<Auditor> auditors;
  for (const auto& subscription : deployment.subscriptions()) auditors.emplace_back(*subscription);
  deployment.run().execute();
  RunResult result = deployment.report();
  slicing.conclude(result);
  for (std::size_t index = 0; index < auditors.size(); ++index) {
    auditors[index].check(result.rows[deployment.subscriptions()[index]->consumers()[0]->id()].figures);
  }
  return result;
}

std::string figures_as_csv(const RunResult& result) {
  Table table;
  for (const auto& row : result.rows) {
    table.add_row();
    table.set(row.figures);
  }
  return to_csv(table);
}

std::uint64_t number_from_environment(const char* name, std::uint64_t fallback) {
  const char* given = std::getenv(name);
  return given != nullptr ? std::stoull(given) : fallback;
}

/// LATECOMER_SCENARIOS sets how many are tried, and LATECOMER_FIRST_SCENARIO the first seed.
TEST(RandomScenarios, KeepEveryInvariant) {
  const std::uint64_t first = number_from_environment("LATECOMER_FIRST_SCENARIO", 0);
  for (std::uint64_t seed = first; seed < first + number_from_environment("LATECOMER_SCENARIOS", 500); ++seed) {
    const Scenario scenario = random_scenario(seed);
    try {
      // Neither watching a run nor saving its scenario may change it.
      const std::string watched = figures_as_csv(audited_run(scenario));
      EXPECT_EQ(watched, figures_as_csv(result_of(Scenario::parse(scenario.to_toml(), "saved"))));
    } catch (const std::exception& error) {
      EXPECT_TRUE(mentions(error.what(), "no simulated time")) << error.what();
    }
    ASSERT_FALSE(HasFailure()) << "scenario " << seed << ":\n" << scenario.to_toml();
  }
}

}  // namespace
}  // namespace latecomer::testing
