#pragma once

#include "models/message.hpp"

namespace latecomer {

class Consumer;

/// An optional part of a handler's run. A run passes through its consumer's steps in order, then waits for its
/// `service_time`.
class Step {
 public:
  enum class Order : std::uint8_t { timeout, admission, cpu, downstream };

  explicit Step(Consumer& consumer) : consumer_(consumer) {}
  Step(const Step&) = delete;
  Step& operator=(const Step&) = delete;
  virtual ~Step() = default;

  /// Must lead, now or later, to one call of `pass_on` or `Consumer::finish_early`, even if the run has ended by then.
  virtual void begin(Id delivery) = 0;
  /// The run is over, whether or not it reached this step. If it was killed, the delivery is `orphaned`.
  virtual void ended(Id /*delivery*/) {}

 protected:
  Consumer& consumer() const { return consumer_; }
  void pass_on(Id delivery);

 private:
  friend class Consumer;

  Consumer& consumer_;
  Step* next_ = nullptr;
  Order order_ = Order::timeout;
};

}  // namespace latecomer
