#pragma once

#include <memory>
#include <span>
#include <vector>

#include "models/simulate.hpp"
#include "sim/base/containers.hpp"

namespace latecomer {

/// A sum over all the slices of a run, such as the account's bill.
class RunTotal {
 public:
  virtual ~RunTotal() = default;
  /// The last slice is over, and the result has every row.
  virtual void conclude(RunResult& /*result*/) {}
};

/// Divides a run's subscriptions into slices, which are simulated one after another, each with all the publishers.
///
/// Nothing that a subscription does reaches a publisher, and its draws are its own, so its messages fare the same in
/// any slice. The state of thousands at once would fit no cache. Those that can affect each other, through a topic or a
/// downstream service, are all in the first slice.
class Slicing {
 public:
  /// One of those that `subscription.count` asks for.
  struct Copy {
    Id section;
    Id number;
  };
  struct Reader {
    Id row;  ///< In the whole result.
    Id section;
    Id subscription;  ///< Its place in the slice.
  };

  Slicing(const Scenario& scenario, Id least_size);

  // The current slice.
  bool is_first() const { return begin_ == 0; }
  std::span<const Copy> subscriptions() const { return std::span(copies_).subspan(begin_, end_ - begin_); }
  /// In the order of their rows.
  const std::vector<Reader>& consumers() const { return readers_; }
  /// Moves to the next slice, given how many messages the publishers sent to each topic. False if there is none.
  bool advance(const std::vector<double>& num_sent);

  // The whole run.
  Id num_rows() const { return num_rows_; }
  Id num_subscriptions() const { return static_cast<Id>(copies_.size()); }
  Id num_subscriptions(std::size_t topic) const { return fan_outs_[topic]; }
  /// Whether anything republishes.
  bool is_chained() const { return is_chained_; }

  /// The run's one total of this type.
  template <class Total>
  Total& total() {
    for (const auto& each : totals_) {
      if (auto* found = dynamic_cast<Total*>(each.get())) return *found;
    }
    return static_cast<Total&>(*totals_.emplace_back(std::make_unique<Total>()));
  }
  void conclude(RunResult& result);

 private:
  std::vector<bool> find_coupled();
  void list_readers();

  const Scenario& scenario_;
  std::size_t least_size_;
  std::vector<Copy> copies_;
  std::vector<Id> fan_outs_;                        ///< By topic.
  std::vector<std::vector<Reader>> first_readers_;  ///< Of each subscription section's first copy.
  Id num_rows_ = 0;
  bool is_chained_ = false;
  std::size_t begin_ = 0;
  std::size_t end_ = 0;
  std::vector<Reader> readers_;
  std::vector<std::unique_ptr<RunTotal>> totals_;
};

}  // namespace latecomer
