#pragma once

#include <memory>
#include <vector>

#include "models/run.hpp"
#include "models/slicing.hpp"

namespace latecomer {

class Consumer;
class Publisher;
class Subscription;
class Topic;

/// An optional mechanism or measurement (`Catalog::add_part`). It is made once the components are connected, and
/// attaches itself to them. One that a scenario does not use is not made, and costs nothing.
class Part {
 public:
  virtual ~Part() = default;
  /// The events are over, and no figure has been reported yet.
  virtual void finish() {}
  /// Adds columns to a consumer's row.
  virtual void report(const Consumer& /*consumer*/, Row& /*row*/) {}
  /// Adds tables and caveats, once the rows are complete.
  virtual void conclude(RunResult& /*result*/) {}
};

/// The components of one slice of a run, connected as the scenario says.
class Deployment {
 public:
  Deployment(const Scenario& scenario, const RunOptions& options, Slicing& slicing);
  ~Deployment();

  Run& run() { return run_; }
  Slicing& slicing() const { return slicing_; }
  const Scenario& scenario() const { return run_.scenario(); }
  /// In the order of their sections.
  const std::vector<std::unique_ptr<Topic>>& topics() const { return topics_; }
  const std::vector<std::unique_ptr<Publisher>>& publishers() const { return publishers_; }
  /// Those of this slice.
  const std::vector<std::unique_ptr<Subscription>>& subscriptions() const { return subscriptions_; }
  /// Likewise, in the order of the slice's rows, and of `Consumer::id`.
  const std::vector<std::unique_ptr<Consumer>>& consumers() const { return consumers_; }

  /// Whether what was published to the topic is new in this slice. What publishers send is the same in each.
  bool counts_usage_of(const Topic& topic) const;
  /// By topic, what its publishers sent.
  std::vector<double> num_sent() const;

  RunResult report();

 private:
  void build_subscriptions();

  Slicing& slicing_;
  Run run_;
  std::vector<std::unique_ptr<Topic>> topics_;
  std::vector<std::unique_ptr<Subscription>> subscriptions_;
  std::vector<std::unique_ptr<Consumer>> consumers_;
  std::vector<std::unique_ptr<Publisher>> publishers_;
  std::vector<std::unique_ptr<Part>> parts_;
};

}  // namespace latecomer
