#include "models/subscription/pull.hpp"

#include <algorithm>

#include "models/consumer/consumer.hpp"
#include "models/subscription/subscription.hpp"

namespace latecomer {

PullDispatcher::PullDispatcher(Subscription& subscription, const std::function<PullRules(const Consumer&)>& rules_of)
    : Dispatcher(subscription),
      run_(subscription.run()),
      first_consumer_(subscription.consumers()[0]->id()),
      poll_(run_.scheduler.bind<&PullDispatcher::on_poll>(this)) {
  std::vector<Id> priorities;
  for (Consumer* consumer : subscription.consumers()) {
    group_index_[consumer->id() - first_consumer_] = static_cast<Id>(groups_.size());
    Group& group = groups_.emplace_back(Group{consumer, rules_of(*consumer)});
    group.extension = group.rules.min_extension;
    watches_starts |= group.rules.max_extension > 0 && !group.rules.extends_buffered;
    priorities.push_back(group.rules.priority);
  }
  std::sort(priorities.begin(), priorities.end(), std::greater<>());
  priorities.erase(std::unique(priorities.begin(), priorities.end()), priorities.end());
  turns_.resize(priorities.size());
  for (Group& group : groups_) {
    const auto place = std::lower_bound(priorities.begin(), priorities.end(), group.rules.priority, std::greater<>());
    group.level = static_cast<Id>(place - priorities.begin());
  }
}

bool PullDispatcher::wants_messages(const Client& client) const {
  const PullRules& rules = groups_[client.group].rules;
  return client.is_connected && client.num_between_polls < rules.max_polls &&
         client.outstanding_bytes < rules.max_outstanding_bytes &&
         client.outstanding < std::min(rules.resume_below, rules.max_outstanding);
}

void PullDispatcher::list(Id id) {
  if (!std::exchange(clients_[id].is_listed, true)) turns_[groups_[clients_[id].group].level].push(id);
}

void PullDispatcher::list_if_wanting(Id id) {
  if (!clients_[id].is_listed && wants_messages(clients_[id])) list(id);
}

void PullDispatcher::dispatch() {
  for (Ring<Id>& turns : turns_) {
    while (!turns.empty() && subscription_.store().has_ready()) {
      const Id id = turns.front();
      const Group& group = groups_[clients_[id].group];
      const bool wants = wants_messages(clients_[id]);
      const Id max_messages = wants ? allowance(group) : 0;
      if (wants && max_messages == 0) return;
      clients_[turns.pop()].is_listed = false;
      if (!wants) continue;
      respond(id, max_messages);
      group.rules.keeps_turn ? list(id) : list_if_wanting(id);
    }
  }
}

Id PullDispatcher::respond(Id id, Id max_messages) {
  Client& client = clients_[id];
  const Group& group = groups_[client.group];
  const PullRules& rules = group.rules;
  const bool extends = rules.max_extension > 0 && rules.extends_buffered;
  const Time lease = !rules.leases ? never : extends ? extended_lease(group) : subscription_.rules().ack_deadline;
  const Time arrival = std::max(client.last_arrival, later(run_.now(), subscription_.latency()));
  std::int64_t bytes = 0;
  Id count = 0;
  Id last = no_id;
  std::int64_t last_size = 0;
  const auto has_room = [&] {
    // The next message is unseen, and taken to be as large as the last.
    return count < max_messages && bytes + last_size <= rules.max_response_bytes &&
           client.outstanding < rules.max_outstanding && client.outstanding_bytes < rules.max_outstanding_bytes;
  };
  const auto send = [&](Id message, bool follows) {
    ++count;
    last_size = run_.messages[message].size;
    bytes += last_size;
    const Id delivery = subscription_.lease(message, group.consumer->id(), client.instance, lease);
    if (follows) {
      run_.deliveries[last].follower = delivery;
      if (rules.sends_batches) return_credit(run_.deliveries[last]);
    } else {
      group.consumer->expect(delivery, arrival);
    }
    ++client.outstanding;
    client.outstanding_bytes += last_size;
    last = delivery;
  };

  for (Id message = no_id; has_room() && (message = subscription_.take()) != no_id;) {
    send(message, rules.sends_batches && count > 0);
    while (has_room() && (message = subscription_.store().take_follower(message)) != no_id) send(message, true);
  }
  if (count == 0) return 0;
  subscription_.ledger().count_response(count, bytes);
  if (rules.max_polls == 1) client.last_arrival = arrival;
  if (rules.polls) {
    pause(id, later(arrival, later(rules.poll_interval, subscription_.latency())));
  } else if (rules.time_per_byte > 0) {
    client.paced_until =
        later(std::max(client.paced_until, run_.now()), to_time(static_cast<double>(bytes) * rules.time_per_byte));
    if (client.paced_until - second > run_.now()) pause(id, client.paced_until - second);
  }
  return count;
}

void PullDispatcher::pause(Id client, Time until) {
  ++clients_[client].num_between_polls;
  run_.scheduler.at(until, poll_, client);
}

void PullDispatcher::on_poll(Id client) {
  --clients_[client].num_between_polls;
  list_if_wanting(client);
  dispatch();
}

void PullDispatcher::return_credit(Delivery& delivery) {
  if (std::exchange(delivery.credited, true)) return;
  const Id id = client_of(delivery);
  --clients_[id].outstanding;
  clients_[id].outstanding_bytes -= run_.messages[delivery.message].size;
  list_if_wanting(id);
}

void PullDispatcher::lease_ended(Delivery& delivery, bool acked) {
  Group& group = group_of(delivery.consumer);
  if (acked && group.rules.max_extension > 0) learn_extension(group, run_.now() - delivery.sent);
  // A client that polls knows nothing of the expiry, and asks for no more while it is busy.
  if (!group.rules.polls || delivery.reply != Reply::none) return_credit(delivery);
}

void PullDispatcher::replied_late(Delivery& delivery) { return_credit(delivery); }

/// As Google's clients do: whole seconds from 10 to 600, never forgotten, and recomputed now and then.
void PullDispatcher::learn_extension(Group& group, Time held) {
  const Time seconds = std::clamp<Time>(held / second + 1, 10, 600);
  group.held_seconds.add(seconds > 10 ? seconds : 0);
  if (++group.num_held < group.next_estimate) return;
  group.next_estimate = group.num_held + std::min<std::int64_t>(group.num_held, 100);
  group.extension =
      std::max(group.rules.min_extension, from_seconds(group.held_seconds.quantile(group.rules.extension_share)));
}

/// The mean of what is left of an extension at any moment. Renewals that come after a uniform 0 to 90% of one are on
/// average 30% of it old; the other clients renew 5 s before its end.
Time PullDispatcher::rest_of_extension(const Group& group) {
  return group.rules.renews_at_random ? group.extension / 10 * 7 : (group.extension + 5 * second) / 2;
}

void PullDispatcher::reply(Id delivery) {
  const Time interval = group_of(run_.deliveries[delivery].consumer).rules.ack_delay;
  subscription_.send_reply(delivery, interval > 0 ? interval - run_.now() % interval : 0);
  if (run_.deliveries[delivery].reply == Reply::lost) orphaned(delivery);
}

void PullDispatcher::started(Id id) {
  const Delivery& delivery = run_.deliveries[id];
  const Group& group = group_of(delivery.consumer);
  if (group.rules.max_extension == 0 || group.rules.extends_buffered) return;
  subscription_.move_deadline(id, later(run_.now(), extended_lease(group)));
}

/// Nothing extends the lease any more, so it runs out after what is left of the last extension.
void PullDispatcher::orphaned(Id id) {
  Delivery& delivery = run_.deliveries[id];
  return_credit(delivery);
  const Group& group = group_of(delivery.consumer);
  if (group.rules.max_extension == 0) return;
  subscription_.move_deadline(
      id, std::max(later(delivery.sent, group.extension), later(run_.now(), rest_of_extension(group))));
}

void PullDispatcher::instance_joined(Consumer& consumer, Id instance) {
  Id& id = group_of(consumer.id()).clients[instance];
  if (id == no_id) {
    id = static_cast<Id>(clients_.size());
    clients_.push_back({group_index_[consumer.id() - first_consumer_], instance});
  }
  clients_[id].is_connected = true;
  list_if_wanting(id);
}

void PullDispatcher::instance_left(Consumer& consumer, Id instance, bool /*crashed*/) {
  clients_[group_of(consumer.id()).clients[instance]].is_connected = false;
}

}  // namespace latecomer
