#include <unordered_map>

#include "models/brokers/adviser.hpp"
#include "models/brokers/lanes.hpp"
#include "models/consumer/batch_response.hpp"
#include "models/consumer/consumer.hpp"
#include "models/publish/client.hpp"
#include "models/scenario/catalog.hpp"
#include "models/subscription/alarm.hpp"
#include "models/subscription/ordering_gate.hpp"
#include "models/subscription/pull.hpp"
#include "models/topic/call_limit.hpp"

namespace latecomer {
namespace {

constexpr Id max_per_call = 10;
constexpr std::int64_t max_send_bytes = 1 << 20;

bool is_fifo(const Section& section) { return section.broker() == "sqs-fifo"; }
Time call_gap(const Section& topic) { return from_seconds(1 / topic.number("call_limit")); }

/// Lambda gathers several receives into one batch, but not from a FIFO queue.
Id max_batch(const Section& consumer) {
  return is_fifo(consumer) || batch_response_of(consumer) == BatchResponse::each ? max_per_call : no_id;
}

void adapt_publishing(PublishRules& rules, const Section& publisher, const Section& topic,
                      const Scenario& /*scenario*/) {
  rules.batch_messages = std::min(rules.batch_messages, max_per_call);
  rules.batch_bytes = std::min(rules.batch_bytes, max_send_bytes);
  if (!is_fifo(topic)) return;
  rules.batches_by_lane = rules.keeps_order = true;
  rules.max_in_flight = publisher.count("ordered_in_flight");
  rules.deduplication_window = topic.time("deduplication_window");
  rules.request_gap = call_gap(topic);
}

/// Each free handler has a long poll open.
PullRules receive_rules(const Consumer& consumer) {
  const Section& client = consumer.section();
  const bool is_invoked = batch_response_of(client) != BatchResponse::each;
  return {.polls = true,
          .poll_interval = client.time("poll_interval"),
          .max_polls = client.count("concurrency"),
          .max_per_response = std::min(client.count("max_messages"), max_batch(client)),
          .max_response_bytes = is_invoked ? max_invocation_bytes : never,
          .resume_below = client.count("concurrency"),
          .sends_batches = is_invoked};
}

/// Receives and deletes. There is no nack: a message that is not deleted comes back when its visibility ends.
class ReceiveDispatcher final : public PullDispatcher {
 public:
  explicit ReceiveDispatcher(Subscription& subscription)
      : PullDispatcher(subscription, receive_rules),
        is_fifo_(is_fifo(subscription.section())),
        has_timeout_(subscription.rules().ack_deadline != never),
        room_in_flight_(subscription.section().count("max_in_flight")),
        call_gap_(call_gap(subscription.topic().section())),
        alarm_(run_.scheduler, [this] {
          are_returning_ = false;
          subscription_.wake();
        }) {
    for (const Group& group : groups_) {
      const Section& client = group.consumer->section();
      habits_.push_back({batch_response_of(client), client.time("batch_window"),
                         has_timeout_ && client.text("on_failure") == "wait", client.text("ack") == "before"});
    }
    watches_finishes = true;
  }

  void dispatch() override {
    if (!are_returning_) PullDispatcher::dispatch();
  }

  /// The messages of one receive reappear together, so the next receive waits for the rest of this instant.
  void lease_ended(Delivery& delivery, bool acked) override {
    ++room_in_flight_;
    PullDispatcher::lease_ended(delivery, acked);
    if (acked) return;
    are_returning_ = true;
    alarm_.set(run_.now());
  }

  /// A failure ends a whole batch, and any run from a FIFO queue, since what follows might be out of order.
  void finished(Id id, bool failed) override {
    const Habits& habits = habits_of(id);
    if (!failed || habits.deletes_first || run_.deliveries[id].orphaned) return;
    if (is_fifo_ || habits.response == BatchResponse::whole) skip_followers(id);
  }

  void reply(Id id) override {
    const Habits& habits = habits_of(id);
    const Delivery& delivery = run_.deliveries[id];
    const bool timed_out = delivery.failure == Cause::timeout;
    if (timed_out) skip_followers(id);
    if (habits.response == BatchResponse::each || habits.deletes_first || delivery.failure == Cause::rejected) {
      return answer(id);
    }
    if (delivery.follower != no_id) return hold_back(id);
    const bool fails_all = timed_out || (habits.response == BatchResponse::whole && delivery.reply == Reply::fail);
    end_batch(id, [&](Id done) { fails_all ? fail_with_batch(done) : answer(done); });
    answer(id);
  }

  void orphaned(Id id) override {
    end_batch(id, [&](Id done) {
      Delivery& delivery = run_.deliveries[done];
      delivery.reply = Reply::fail;
      delivery.failure = Cause::crash;
      orphaned(done);
    });
    return_credit(run_.deliveries[id]);
    if (!has_timeout_) subscription_.move_deadline(id, run_.now());
  }

 private:
  struct Habits {
    BatchResponse response;
    Time batch_window;
    bool lets_failures_expire;
    bool deletes_first;
  };

  const Habits& habits_of(const Group& group) const {
    return habits_[static_cast<std::size_t>(&group - groups_.data())];
  }
  const Habits& habits_of(Id delivery) { return habits_of(group_of(run_.deliveries[delivery].consumer)); }

  void answer(Id id) {
    Delivery& delivery = run_.deliveries[id];
    const bool failed = delivery.reply == Reply::fail && delivery.failure != Cause::rejected;
    if (!failed || !habits_of(id).lets_failures_expire) return PullDispatcher::reply(id);
    if (delivery.credited) return;
    return_credit(delivery);
    alarm_.set(run_.now());
  }

  void fail_with_batch(Id id) {
    run_.deliveries[id].reply = Reply::fail;
    run_.deliveries[id].failure = Cause::ordering;
    answer(id);
  }

  void skip_followers(Id id) {
    for (Id skipped = std::exchange(run_.deliveries[id].follower, no_id); skipped != no_id;) {
      Delivery& delivery = run_.deliveries[skipped];
      const Id next = delivery.follower;
      delivery.place = Delivery::Place::gone;
      fail_with_batch(skipped);
      subscription_.release_delivery(std::exchange(skipped, next));
    }
  }

  /// Keeps the reply until the batch ends. The list of those kept moves along to the delivery that is in hand.
  void hold_back(Id id) {
    ++run_.deliveries[id].holds;
    auto node = held_back_.extract(id);
    if (node.empty()) {
      held_back_[run_.deliveries[id].follower] = {id};
      return;
    }
    node.key() = run_.deliveries[id].follower;
    node.mapped().push_back(id);
    held_back_.insert(std::move(node));
  }

  template <class Answer>
  void end_batch(Id last, Answer answer_one) {
    const auto node = held_back_.extract(last);
    if (node.empty()) return;
    for (const Id done : node.mapped()) {
      answer_one(done);
      subscription_.release_delivery(done);
    }
  }

  Id allowance(const Group& group) override {
    const Time now = run_.now();
    Time earliest = earliest_call(calls_spent_until_, call_gap_, now);
    const Time window = habits_of(group).batch_window;
    if (window > 0 && subscription_.store().num_ready() < group.rules.max_per_response) {
      window_ends_ = std::min(window_ends_, later(now, window));
      earliest = std::max(earliest, window_ends_);
    }
    if (earliest <= now) return std::min(group.rules.max_per_response, room_in_flight_);
    alarm_.set(earliest);
    return 0;
  }

  Id respond(Id client, Id max_messages) override {
    window_ends_ = never;
    admit_call(calls_spent_until_, call_gap_, run_.now());
    const Id count = PullDispatcher::respond(client, max_messages);
    room_in_flight_ -= count;
    return count;
  }

  bool is_fifo_;
  bool has_timeout_;
  bool are_returning_ = false;
  Id room_in_flight_;
  Time call_gap_;
  Time calls_spent_until_ = 0;
  Time window_ends_ = never;
  Alarm alarm_;
  std::vector<Habits> habits_;  ///< Of each group.
  std::unordered_map<Id, std::vector<Id>> held_back_;
};

void compose(Subscription& subscription) {
  SubscriptionRules& rules = subscription.rules();
  rules.ack_deadline = subscription.section().time("visibility_timeout");
  rules.keeps_lane_order = is_fifo(subscription.section());
  rules.late_acks_count = !rules.keeps_lane_order;
  std::unique_ptr<Store> store = make_queue(subscription);
  if (rules.keeps_lane_order) {
    store = std::make_unique<OrderingGate>(subscription, std::move(store), false,
                                           subscription.section().count("look_ahead"));
    note_too_few_keys(subscription);
  }
  subscription.compose(std::move(store), std::make_unique<ReceiveDispatcher>(subscription));
}

void check(const Scenario& scenario) {
  const auto limit = [](const Section& section, std::string_view setting, double most, std::string_view reason) {
    if (section.broker().starts_with("sqs") && !section.value(setting).is_inherited() && section.number(setting) > most)
      section.reject(setting, reason);
  };
  for (const Section& publisher : scenario.sections(Kind::publisher)) {
    limit(publisher, "batch.max_messages", max_per_call, "SQS takes at most 10 messages in one call");
  }
  for (const Section& consumer : scenario.sections(Kind::consumer)) {
    limit(consumer, "max_messages", max_batch(consumer),
          "SQS returns at most 10 messages; only Lambda (batch_response) on a standard queue takes more");
  }
}

struct SqsAdviser final : Adviser {
  using Adviser::Adviser;
  static bool serves(const std::string& broker) { return broker.starts_with("sqs"); }

  std::string on_expiry(const Consumer& consumer) const override {
    return handler_or_wait(consumer, "visibility_timeout", text("lower {}", consumer.section().path("max_messages")));
  }
  std::string on_publish_retry(const Consumer& consumer) const override {
    return Adviser::on_publish_retry(consumer) +
           (is_fifo(consumer.section()) ? "; these came after topic.deduplication_window" : "");
  }
};

}  // namespace

void register_sqs(Catalog& catalog) {
  add_adviser<SqsAdviser>(catalog);
  catalog.add_broker({"sqs", "sqs", adapt_publishing, compose});
  catalog.add_broker({"sqs-fifo", "sqs-fifo", adapt_publishing, compose});
  catalog.add_check(check);

  const Declarations queue = catalog.declare(Kind::subscription).for_brokers({"sqs", "sqs-fifo"});
  queue
      .add("visibility_timeout", Type::duration, "unlimited", Basis::off,
           "How long a received message stays hidden. With no limit, one that fails comes back at once.")
      .range(1e-6, 43'200)
      .or_unlimited();
  queue
      .add("max_in_flight", Type::count, "unlimited", Basis::off,
           "The most messages that are received but not deleted.")
      .positive()
      .or_unlimited();
  catalog.declare(Kind::consumer)
      .for_brokers({"sqs", "sqs-fifo"})
      .add("on_failure", Type::choice, "wait", Basis::documented,
           "Whether a failed message waits out its visibility timeout, or is released by setting that to 0.")
      .one_of({"wait", "release"});

  queue.for_brokers({"sqs-fifo"})
      .add("look_ahead", Type::count, "unlimited", Basis::off,
           "How many of the oldest messages are searched for a free group. A backlog beyond that blocks all groups.")
      .positive()
      .or_unlimited();
  const Declarations fifo = catalog.declare(Kind::topic).for_brokers({"sqs-fifo"});
  fifo.add("deduplication_window", Type::duration, "5min", Basis::documented,
           "A publish that is repeated within this is stored only once.");
  fifo.add("call_limit", Type::rate, "unlimited", Basis::off,
           "Sends a second, and likewise receives: 300, or from 2,400 in high-throughput mode.")
      .positive()
      .or_unlimited();
}

}  // namespace latecomer
