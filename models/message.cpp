#include "models/message.hpp"

#include <utility>

namespace latecomer {

const CauseInfo& info_of(Cause cause) {
  static constexpr CauseInfo causes[num_causes] = {
      {"first", ""},
      {"publish_retry", "duplicates_publish_retry"},
      {"deadline", "duplicates_deadline"},
      {"nack", "duplicates_nack"},
      {"spontaneous", "duplicates_spontaneous"},
      {"timeout", "duplicates_timeout"},
      {"crash", "duplicates_crash"},
      {"lost_ack", "duplicates_lost_ack"},
      {"ordering", "duplicates_ordering"},
      {"rebalance", "duplicates_rebalance"},
      {"rejected", ""},
  };
  return causes[std::to_underlying(cause)];
}

}  // namespace latecomer
