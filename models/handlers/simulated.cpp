#include <array>
#include <deque>

#include "models/handlers/chain.hpp"
#include "models/observe/watching.hpp"
#include "models/topic/topic.hpp"

namespace latecomer {
namespace {

/// What the publisher wrote in each message in flight. In pages, so that a large backlog stays small.
class Labels {
 public:
  struct Label {
    std::int64_t number = 0;
    Id num_copies = 0;
    Fate fate;
  };

  /// Messages come in the order of their sequence numbers.
  void add(const Message& message) {
    if (message.sequence % page_size == 0)
      newest_ = pages_.emplace(message.sequence / page_size, std::make_shared<Page>()).first->second.get();
    newest_->labels[static_cast<std::size_t>(message.sequence % page_size)].number = num_of_key_[message.key]++;
  }
  /// A handler that holds the message keeps its label alive.
  std::shared_ptr<Label> at(std::int64_t sequence) const {
    const std::shared_ptr<Page>& page = pages_.at(sequence / page_size);
    return {page, &page->labels[static_cast<std::size_t>(sequence % page_size)]};
  }
  void retire(std::int64_t sequence) {
    if (++pages_.at(sequence / page_size)->num_retired == page_size) pages_.erase(sequence / page_size);
  }

 private:
  static constexpr std::int64_t page_size = 32;
  struct Page {
    std::array<Label, page_size> labels;
    std::int64_t num_retired = 0;
  };

  std::unordered_map<std::int64_t, std::shared_ptr<Page>> pages_;
  Page* newest_ = nullptr;
  KeyMap<std::int64_t> num_of_key_;
};

struct Attempt {
  Update update;
  Admission admission;
};

/// Keeps a run that the chain has turned away from doing its work.
class Guard final : public Step {
 public:
  Guard(Consumer& consumer, DenseMap<Attempt>& attempts)
      : Step(consumer), attempts_(attempts), paused_(consumer.run().scheduler.bind<&Guard::on_paused>(this)) {
    consumer.add_step(*this, Order::admission);
  }

  void begin(Id delivery) override {
    const Admission admission = attempts_[delivery].admission;
    admission.works ? pass_on(delivery) : consumer().run().scheduler.after(admission.pause, paused_, delivery);
  }

 private:
  void on_paused(Id delivery) { consumer().finish_early(delivery, !attempts_[delivery].admission.acks); }

  DenseMap<Attempt>& attempts_;
  Action paused_;
};

/// Feeds one subscription's runs to the handlers that its consumers share.
class SimulatedHandlers final : public Observer {
 public:
  explicit SimulatedHandlers(Subscription& subscription)
      : run_(subscription.run()),
        chain_(subscription.consumers()[0]->section(), {.warm_up = run_.scenario().run().time("warm_up")}),
        memory_limit_(static_cast<std::size_t>(run_.scenario().run().number("memory_limit") /
                                               subscription.section().number("count"))) {
    subscription.topic().watch([this, &subscription](const Message& message) {
      labels_.add(message);
      if (!subscription.filters_out(message)) chain_.expect({.id = message.sequence, .key = message.key});
    });
    if (!chain_.is_guarded()) return;
    for (Consumer* consumer : subscription.consumers()) guards_.emplace_back(*consumer, attempts_);
  }

  void observe(const Sighting& sighting) override {
    if (sighting.stage == Stage::start) on_start(sighting);
    if (sighting.stage == Stage::finish) on_finish(sighting);
  }
  void retired(std::int64_t sequence) override { labels_.retire(sequence); }

  void finish() { chain_.close(); }
  void report(Row& row) const { chain_.report(row); }

 private:
  void on_start(const Sighting& sighting) {
    const Message& message = sighting.message;
    std::shared_ptr<Labels::Label> label = labels_.at(message.sequence);
    Id& copy = copies_[run_.deliveries[sighting.delivery].message];
    const bool is_new_copy = sighting.is_first || sighting.cause == Cause::publish_retry;
    if (is_new_copy) copy = label->num_copies++;

    Attempt& attempt = attempts_[sighting.delivery];
    Labels::Label& written = *label;
    attempt.update = {.id = message.sequence,
                      .number = written.number,
                      .key = message.key,
                      .copy = copy,
                      .worker = sighting.delivery,
                      .stamp = message.sent + run_.clock_offsets[message.source],
                      .started = run_.now(),
                      .truth = {{std::move(label), &written.fate}, message.sent}};
    attempt.admission = chain_.begin(attempt.update);
  }

  void on_finish(const Sighting& sighting) {
    Attempt& attempt = attempts_[sighting.delivery];
    Update update = std::move(attempt.update);
    if (!attempt.admission.works) return;
    if (sighting.failed) return chain_.abandon(update, run_.now(), run_.deliveries[sighting.delivery].orphaned);
    chain_.finish(std::move(update), run_.now());
    if (chain_.bytes() > memory_limit_) run_.cut("what the handlers store outgrew memory_limit");
  }

  Run& run_;
  Chain chain_;
  std::size_t memory_limit_;
  Labels labels_;
  DenseMap<Id> copies_;         ///< By message id.
  DenseMap<Attempt> attempts_;  ///< By delivery id.
  std::deque<Guard> guards_;
};

}  // namespace

void register_simulated_handlers(Catalog& catalog) {
  catalog.add_part([](Deployment& deployment) {
    return Watching<SimulatedHandlers>::where(deployment, [](const Subscription& subscription) {
      return !strategies_of(subscription.consumers()[0]->section()).empty();
    });
  });
}

}  // namespace latecomer
