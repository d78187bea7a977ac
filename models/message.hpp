#pragma once

#include <cstdint>
#include <string_view>
#include <utility>

#include "sim/base/containers.hpp"
#include "sim/base/time.hpp"

namespace latecomer {

/// Why a message is being delivered. All but the first explain a repeat.
enum class Cause : std::uint8_t {
  first,
  publish_retry,
  deadline,     ///< The lease ran out.
  nack,         ///< The handler failed.
  spontaneous,  ///< The service forgot an ack.
  timeout,      ///< The platform ended the request.
  crash,
  lost_ack,
  ordering,   ///< An earlier message of its key or batch was redelivered.
  rebalance,  ///< Its partition moved to another consumer.
  rejected,   ///< The consumer turned the request away, so no handler saw it.
};
inline constexpr std::size_t num_causes = 11;

struct CauseInfo {
  std::string_view name;
  std::string_view column;
};
const CauseInfo& info_of(Cause cause);

/// How a message leaves a subscription, from best to worst.
enum class Outcome : std::uint8_t {
  acked,
  dead_lettered,
  filtered,
  lost_retention,
  lost_unsubscribed,
  lost_dropped,
  lost_publish
};
inline constexpr std::size_t num_outcomes = 7;

/// A moment in a delivery.
enum class Stage : std::uint8_t { arrival = 1, start = 2, finish = 4 };

enum class Mark : std::uint8_t {
  none = 0,
  settled = 8,
  retried = 16,  ///< Its publish was retried, so it may have twins with the same sequence number.
  dropped = 32,  ///< It was acked, but its work was never done.
};

/// One subscription's copy of a message. Backlogs run to tens of millions, so it is kept to 48 bytes.
struct Message {
  std::int64_t sequence = 0;  ///< In its topic, from 0, in the order published.
  Time sent = 0;              ///< True time.
  Id key = 0;
  Id source = 0;
  std::uint32_t size = 0;
  Id tenant = 0;
  Id lane = 0;                 ///< What order is kept within: its key, or its partition.
  std::uint32_t holds = 0;     ///< One while unsettled, and one for each queue, timer and delivery that has it.
  std::uint16_t sends = 0;     ///< Saturates.
  std::uint16_t failures = 0;  ///< Nacks and expiries. Saturates.
  std::uint16_t running = 0;   ///< Handlers at work on it.
  Cause cause = Cause::first;  ///< Of its next delivery.
  Mark marks{};                ///< Bits of `Stage` that this copy has reached, and of `Mark`.

  bool has(Mark mark) const { return (std::to_underlying(marks) & std::to_underlying(mark)) != 0; }
  bool has(Stage stage) const { return has(static_cast<Mark>(stage)); }
  void set(Mark mark) { marks = static_cast<Mark>(std::to_underlying(marks) | std::to_underlying(mark)); }
};
static_assert(sizeof(Message) == 48);

/// Pub/Sub bills each message's timestamp and id (20 and 16 bytes) as well as its data.
inline constexpr std::int64_t billed_overhead = 36;

/// A request is billed as 1,000 bytes at the least.
constexpr std::int64_t billed_size(std::int64_t num_messages, std::int64_t bytes) {
  const std::int64_t total = bytes + billed_overhead * num_messages;
  return total > 1000 ? total : 1000;
}

/// What is kept about a message only in a chain of topics, or for a trace.
struct Lineage {
  std::int64_t origin_sequence = 0;  ///< Among all that publishers sent.
  Time origin_sent = 0;
  Time published = 0;  ///< The broker's stamp.
  std::uint32_t hops = 0;
};

/// A message's place in a lane that is kept in order.
struct LaneLink {
  Id next = no_id;
  bool is_acked = false;  ///< The ack waits for those of earlier messages.
};

/// A message on its way into a topic.
struct Draft {
  Message message;
  Lineage lineage;
};

/// What a consumer says about a delivery.
enum class Reply : std::uint8_t { none, ack, fail, lost };

/// One attempt to hand a message to a consumer.
struct Delivery {
  enum class Place : std::uint8_t { travelling, waiting, running, gone };

  Id message = no_id;
  Id lease = no_id;     ///< Its timer; `no_id` once the lease has ended.
  Id follower = no_id;  ///< The next of a run that one handler takes in turn.
  Id instance = no_id;  ///< A pushed request has none until it starts.
  Time sent = 0;
  Time arrived = 0;
  Id consumer = 0;  ///< Its place among all the run's consumers.
  std::uint16_t attempt = 0;
  Cause cause = Cause::first;
  Cause failure = Cause::deadline;  ///< Why it failed; or why it will have, if its lease runs out.
  Reply reply = Reply::none;
  Place place = Place::travelling;
  std::uint16_t holds = 0;  ///< One each for its lease, the consumer, and a reply on its way.
  bool orphaned = false;    ///< Its instance crashed.
  bool credited = false;    ///< It no longer counts against its client's flow control.
};

}  // namespace latecomer
