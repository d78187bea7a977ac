#include "models/subscription/pull.hpp"

#include "models/consumer/consumer.hpp"
#include "models/subscription/subscription.hpp"

namespace latecomer {

PullDispatcher::PullDispatcher(Subscription& subscription, const std::function<PullRules(const Consumer&)>& rules_of)
    : Dispatcher(subscription),
      run_(subscription.run()),
      first_consumer_(subscription.consumers()[0]->id()),
      poll_(run_.scheduler.bind<&PullDispatcher::on_poll>(this)) {
  for (Consumer* consumer : subscription.consumers()) {
    group_index_[consumer->id() - first_consumer_] = static_cast<Id>(groups_.size());
    Group& group = groups_.emplace_back(Group{consumer, rules_of(*consumer)});
    group.extension = group.rules.min_extension;
    watches_starts |= group.rules.max_extension > 0 && !group.rules.extends_buffered;
  }
}

bool PullDispatcher::wants_messages(const Client& client) const {
  const PullRules& rules = groups_[client.group].rules;
  return client.is_connected && !client.is_between_polls && client.outstanding_bytes < rules.max_outstanding_bytes &&
         client.outstanding < std::min(rules.resume_below, rules.max_outstanding);
}

void PullDispatcher::list_if_wanting(Id id) {
  Client& client = clients_[id];
  if (client.is_listed || !wants_messages(client)) return;
  client.is_listed = true;
  turns_.push(id);
}

void PullDispatcher::dispatch() {
  while (!turns_.empty() && subscription_.store().has_ready()) {
    const Id id = turns_.pop();
    clients_[id].is_listed = false;
    if (wants_messages(clients_[id])) respond(id);
    list_if_wanting(id);
  }
}

void PullDispatcher::respond(Id id) {
  Client& client = clients_[id];
  const Group& group = groups_[client.group];
  const PullRules& rules = group.rules;
  const bool extends = rules.max_extension > 0 && rules.extends_buffered;
  const Time lease = extends ? extended_lease(group) : subscription_.rules().ack_deadline;
  const Time arrival = std::max(client.last_arrival, later(run_.now(), subscription_.latency()));
  const std::int64_t bytes_before = client.outstanding_bytes;
  Id count = 0;
  const auto has_room = [&] {
    return count < rules.max_per_response && client.outstanding < rules.max_outstanding &&
           client.outstanding_bytes < rules.max_outstanding_bytes;
  };
  const auto lease_to_client = [&](Id message) {
    ++count;
    ++client.outstanding;
    client.outstanding_bytes += run_.messages[message].size;
    return subscription_.lease(message, group.consumer->id(), client.instance, lease);
  };

  for (Id message = no_id; has_room() && (message = subscription_.take()) != no_id;) {
    Id last = lease_to_client(message);
    group.consumer->expect(last, arrival);
    while (has_room() && (message = subscription_.store().take_follower(message)) != no_id) {
      const Id follower = lease_to_client(message);
      run_.deliveries[std::exchange(last, follower)].follower = follower;
    }
  }
  if (count == 0) return;
  subscription_.ledger().count_response(count, client.outstanding_bytes - bytes_before);
  client.last_arrival = arrival;
  if (!rules.polls) return;
  client.is_between_polls = true;
  run_.scheduler.at(later(arrival, later(rules.poll_interval, subscription_.latency())), poll_, id);
}

void PullDispatcher::on_poll(Id client) {
  clients_[client].is_between_polls = false;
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
  subscription_.move_deadline(id,
                              std::max(later(delivery.sent, group.extension), later(run_.now(), group.extension / 2)));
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
