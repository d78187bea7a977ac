#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "models/consumer/consumer.hpp"
#include "models/deployment.hpp"
#include "models/scenario/catalog.hpp"

namespace latecomer {

/// Names the main cause of a consumer's duplicates and of keys out of order, and the setting behind it.
///
/// A broker has a subclass with a static `serves(broker)`, which overrides the advice that is its own.
class Adviser : public Part {
 public:
  using Serves = bool (*)(const std::string& broker);

  Adviser(Deployment& deployment, Serves serves) : deployment_(deployment), serves_(serves) {}

  void conclude(RunResult& result) final;

 protected:
  // Each of these ends the sentence "Most duplicates come from ...".
  virtual std::string on_expiry(const Consumer& consumer) const;
  virtual std::string on_publish_retry(const Consumer& consumer) const;
  virtual std::string on_crash(const Consumer& consumer) const;
  virtual std::string on_bystanders(const Consumer& consumer) const;

  /// Whole sentences, for a broker that keeps order.
  virtual std::string on_key_order() const;
  virtual void add_own(const Consumer& /*consumer*/, const Row& /*row*/, std::vector<Caveat>& /*caveats*/) const {}

  static std::string with_value(const Section& section, std::string_view duration);
  /// Says whether the handler alone is too slow for the lease, or the wait before it, since the remedies differ.
  static std::string handler_or_wait(const Consumer& consumer, std::string_view lease,
                                     const std::string& remedy_for_waiting);
  static std::string stored_out_of_order(std::string_view suspects);

 private:
  std::string on_duplicates(Cause cause, const Consumer& consumer) const;

  Deployment& deployment_;
  Serves serves_;
};

template <class Type>
void add_adviser(Catalog& catalog) {
  catalog.add_part([](Deployment& deployment) -> std::unique_ptr<Part> {
    return std::make_unique<Type>(deployment, &Type::serves);
  });
}

}  // namespace latecomer
