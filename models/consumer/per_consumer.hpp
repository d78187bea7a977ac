#pragma once

#include <memory>
#include <variant>
#include <vector>

#include "models/consumer/consumer.hpp"
#include "models/deployment.hpp"

namespace latecomer {

/// A part with one `Mechanism` for each consumer that wants it. It is made from its consumer, and from a `Shared` if
/// there is one: what is kept by delivery id is shared, or many consumers would each need room for every id.
template <class Mechanism, class Shared = std::monostate>
class PerConsumer final : public Part {
 public:
  /// Null if no consumer's section passes the test.
  template <class Predicate>
  static std::unique_ptr<Part> where(Deployment& deployment, Predicate is_wanted) {
    std::unique_ptr<PerConsumer> part;
    for (const auto& consumer : deployment.consumers()) {
      if (!is_wanted(consumer->section())) continue;
      if (!part) part = std::make_unique<PerConsumer>(deployment.consumers().size());
      part->add(*consumer);
    }
    return part;
  }

  explicit PerConsumer(std::size_t num_consumers) : mechanisms_(num_consumers) {}

  void report(const Consumer& consumer, Row& row) override {
    if constexpr (requires(Mechanism& mechanism) { mechanism.report(row); }) {
      if (mechanisms_[consumer.id()]) mechanisms_[consumer.id()]->report(row);
    }
  }

 private:
  void add(Consumer& consumer) {
    if constexpr (std::is_same_v<Shared, std::monostate>) {
      mechanisms_[consumer.id()] = std::make_unique<Mechanism>(consumer);
    } else {
      mechanisms_[consumer.id()] = std::make_unique<Mechanism>(consumer, shared_);
    }
  }

  Shared shared_;
  std::vector<std::unique_ptr<Mechanism>> mechanisms_;
};

}  // namespace latecomer
