// Requests whose messages succeed or fail singly, as in Kinesis's PutRecords. What fails depends on a quota that all
// publishers share, so each attempt is an event.

#include "models/publish/client.hpp"
#include "models/topic/call_limit.hpp"

namespace latecomer {

void PublishClient::attempt_messages(Id id, Time start) {
  batches_[id].attempted = start;
  run_.scheduler.at(arrival_at_topic(batches_[id], start), messages_arrived_, id);
}

bool PublishClient::fits_quota(const Message& message) {
  const Time cost = std::max(rules_.quota_per_message, to_time(rules_.quota_per_byte * message.size));
  if (cost == 0) return true;
  Time& spent_until = topic_.quota_spent_until(message.lane);
  if (earliest_call(spent_until, cost, run_.now()) > run_.now()) return false;
  admit_call(spent_until, cost, run_.now());
  return true;
}

void PublishClient::on_messages_arrived(Id id) {
  Batch& batch = batches_[id];
  const Time stored = topic_.receive_request(run_.now(), batch.count, batch.bytes);
  const Time reply = reply_at_client(batch, stored);
  const Time deadline = later(batch.attempted, rules_.timeout);
  const bool is_heard = !reply_is_lost_() && reply <= deadline;
  for (Id* link = &batch.first; *link != no_id;) {
    Queued& queued = queued_[*link];
    Message& message = queued.draft.message;
    const bool is_stored = !request_fails_() && fits_quota(message);
    if (!is_stored || !is_heard) message.set(Mark::retried);
    if (is_stored) topic_.store(queued.draft, stored);
    if (!is_stored || !is_heard) {
      link = &queued.next;
      continue;
    }
    if (message.has(Mark::retried)) topic_.close(message);
    --batch.count;
    batch.bytes -= message.size;
    queued_.remove(std::exchange(*link, queued.next));
  }

  const Time done = std::max(run_.now(), std::min(reply, deadline));
  const Time next_start = batch.count > 0 ? retry_after(batch, done) : never;
  if (next_start != never) return attempt_messages(id, next_start);
  batch.is_retried = true;
  batch.num_events = 1;
  run_.scheduler.at(done, confirmed_, id);
}

}  // namespace latecomer
