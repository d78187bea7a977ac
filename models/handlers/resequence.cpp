#include <map>
#include <unordered_map>

#include "models/handlers/strategy.hpp"

namespace latecomer {
namespace {

/// Holds updates back until their turn. There is one sequence, or lane, for each key or for the whole topic.
class Resequencer : public Handler {
 public:
  std::int64_t num_held() const override { return static_cast<std::int64_t>(buffer_.size()); }
  std::size_t bytes() const override { return buffer_.size() * waiting_update_bytes; }

 protected:
  using Place = std::pair<Id, std::int64_t>;  ///< A lane, and a number in it.
  struct Waiting {
    Update update;
    Time expiry;
  };
  struct Lane {
    std::int64_t last;  ///< The number that went out most recently.
    Id size = 0;
  };
  using Buffer = std::map<Place, Waiting>;

  Resequencer(Chain& chain, const Section& consumer, std::int64_t last_at_first)
      : Handler(chain),
        capacity_(consumer.count("resequence.capacity")),
        timeout_(consumer.time("resequence.timeout")),
        rejects_old_(consumer.flag("resequence.reject_old")),
        lanes_(Lane{last_at_first}),
        is_by_key_(consumer.text("resequence.within") == "key") {}

  Place place_of(const Update& update) const {
    return is_by_key_ ? Place(update.key, update.number) : Place(0, update.id);
  }
  /// A number that is there already is not stored twice.
  bool store(const Update& update, Time expiry) {
    const Place place = place_of(update);
    const bool is_new = buffer_.try_emplace(place, Waiting{update, expiry}).second;
    lanes_[place.first].size += is_new ? 1 : 0;
    return is_new;
  }
  /// The lane must not be empty.
  Buffer::iterator head_of(Id lane) { return buffer_.lower_bound({lane, 0}); }
  /// Passes on the lane's smallest number for as long as `is_due` holds for it.
  template <class Predicate>
  void release_while(Id id, Predicate is_due) {
    Lane& lane = lanes_[id];
    if (lane.size == 0) return;
    for (auto head = head_of(id); lane.size > 0 && is_due(head->first.second, head->second); --lane.size) {
      lane.last = head->first.second;
      pass_on(head->second.update);
      head = buffer_.erase(head);
    }
  }

  Id capacity_;
  Time timeout_;
  bool rejects_old_;
  KeyMap<Lane> lanes_;
  Buffer buffer_;

 private:
  bool is_by_key_;
};

/// Gives up on a gap as soon as the buffer overflows or a message has waited its timeout.
class PromptResequencer final : public Resequencer {
 public:
  PromptResequencer(Chain& chain, const Section& consumer) : Resequencer(chain, consumer, -1) {}

  void receive(const Update& update) override {
    const auto [id, number] = place_of(update);
    Lane& lane = lanes_[id];
    if (number <= lane.last) {
      if (!rejects_old_) pass_on(update);
      return;
    }
    if (number == lane.last + 1) {
      lane.last = number;
      pass_on(update);
    } else if (store(update, never)) {
      wake_at(later(now(), timeout_), id, number);
    }
    release(id, -1);
  }
  void wake(Id id, std::int64_t number) override { release(id, number); }

 private:
  void release(Id id, std::int64_t overdue) {
    const Lane& lane = lanes_[id];
    release_while(id, [&](std::int64_t number, const Waiting&) {
      return number == lane.last + 1 || number <= overdue || lane.size > capacity_;
    });
  }
};

/// Apache Camel's stream resequencer. It does not know the first number, blocks the sender when full, and looks at
/// its timers only after an arrival or once an interval.
class CamelResequencer final : public Resequencer {
 public:
  CamelResequencer(Chain& chain, const Section& consumer)
      : Resequencer(chain, consumer, -2), interval_(consumer.time("resequence.attempt_interval")) {}

  void receive(const Update& update) override {
    const Id id = place_of(update).first;
    if (lanes_[id].size >= capacity_) return blocked_[id].push(update);
    if (insert(update)) attempt_delivery(id);
  }
  void wake(Id id, std::int64_t /*number*/) override {
    if (next_attempts_[id] == now()) attempt_delivery(id);
  }

 private:
  /// Returns false if the update is rejected.
  bool insert(const Update& update) {
    const auto [id, number] = place_of(update);
    const std::int64_t last = lanes_[id].last;
    if (rejects_old_ && number < last) return false;
    if (const auto next = buffer_.find({id, number + 1}); next != buffer_.end()) next->second.expiry = now();
    const bool follows = number == last + 1 || buffer_.contains({id, number - 1});
    store(update, follows ? now() : later(now(), timeout_));
    return true;
  }

  bool unblock_one(Id id) {
    const auto found = blocked_.find(id);
    if (found == blocked_.end() || lanes_[id].size >= capacity_) return false;
    insert(found->second.pop());
    if (found->second.empty()) blocked_.erase(found);
    return true;
  }

  void attempt_delivery(Id id) {
    do {
      release_while(id, [&](std::int64_t, const Waiting& waiting) { return waiting.expiry <= now(); });
    } while (unblock_one(id));
    if (lanes_[id].size == 0) return;
    // The attempts before the head's timer runs out would find nothing to do.
    const Time wait = head_of(id)->second.expiry - now();
    next_attempts_[id] = later(now(), (wait + interval_ - 1) / interval_ * interval_);
    wake_at(next_attempts_[id], id);
  }

  Time interval_;
  KeyMap<Time> next_attempts_;
  std::unordered_map<Id, Ring<Update>> blocked_;  ///< They wait with their senders.
};

bool follows_camel(const Section& consumer) { return consumer.text("resequence.rules") == "camel"; }

std::unique_ptr<Handler> make_resequencer(Chain& chain, const Section& consumer) {
  return (follows_camel(consumer) ? make_handler<CamelResequencer> : make_handler<PromptResequencer>)(chain, consumer);
}

void check_resequencer(const Section& consumer) {
  if (!follows_camel(consumer)) return;
  if (consumer.time("resequence.timeout") == never)
    consumer.reject("resequence.timeout", "under Camel's rules the first message waits all of it, so it needs a limit");
  if (consumer.count("resequence.capacity") == 0)
    consumer.reject("resequence.capacity", "under Camel's rules every message goes through the buffer");
}

}  // namespace

void register_resequence(Catalog& catalog) {
  const Declarations settings = add_strategy(
      catalog,
      {.name = "resequence", .role = Strategy::Role::passes, .make = make_resequencer, .check = check_resequencer});
  settings
      .add("resequence.capacity", Type::count, 1000, Basis::documented,
           "How many messages of one sequence may wait for a missing one. The default is Camel's.")
      .or_unlimited();
  settings
      .add("resequence.timeout", Type::duration, "1s", Basis::documented,
           "How long a message waits for those before it. The default is Camel's.")
      .or_unlimited();
  settings
      .add("resequence.within", Type::choice, "key", Basis::example,
           "Whether each key has its own sequence, or the topic has one.")
      .one_of({"key", "topic"});
  settings.add("resequence.reject_old", Type::flag, false, Basis::documented,
               "Whether a message whose turn has passed is dropped. Otherwise it goes out late.");
  settings
      .add("resequence.rules", Type::choice, "prompt", Basis::example,
           "Prompt skips a gap once the buffer overflows or a timeout ends. Camel is Apache Camel's stream mode.")
      .one_of({"prompt", "camel"});
  settings
      .add("resequence.attempt_interval", Type::duration, "1s", Basis::documented,
           "Under Camel's rules, how often it looks at its timers while nothing arrives.")
      .positive();
}

}  // namespace latecomer
