#include "models/handlers/chain.hpp"

namespace latecomer {

Time Handler::now() const { return chain_.now_; }

Score& Handler::score() const { return chain_.score_; }

void Handler::wake_at(Time time, Id key, std::int64_t number) {
  if (time != never) chain_.timers_.push({time, chain_.num_timers_++, this, key, number});
}

void Handler::apply(const Update& update, KeyState& state) {
  state = updated(state, score().effect(), update.payload());
  score().applied(update, now());
}

Chain::Chain(const Section& consumer, Timing timing) : strategies_(strategies_of(consumer)), score_(consumer, timing) {
  for (const Strategy* strategy : strategies_) {
    std::unique_ptr<Handler> handler = strategy->make(*this, consumer);
    if (!handlers_.empty()) handlers_.back()->next_ = handler.get();
    handlers_.push_back(std::move(handler));
  }
}

Admission Chain::begin(const Update& update) {
  advance(update.started);
  const Admission admission = handlers_[0]->admit(update);
  admission.works ? score_.began(update) : score_.turned_away();
  return admission;
}

void Chain::finish(Update update, Time time) {
  advance(time);
  update.truth.finished = now_;
  score_.ended(update, true);
  handlers_[0]->receive(update);
  note_memory();
}

void Chain::abandon(const Update& update, Time time, bool crashed) {
  advance(time);
  note_memory();
  score_.ended(update, false);
  handlers_[0]->abandon(update, crashed);
}

void Chain::close() {
  for (const auto& handler : handlers_) {
    handler->close();
    run_timers(never);
  }
}

void Chain::run_timers(Time until) {
  while (!timers_.empty() && timers_.top().time <= until) {
    const Timer timer = timers_.top();
    timers_.pop();
    now_ = timer.time;
    timer.handler->wake(timer.key, timer.number);
    note_memory();
  }
}

void Chain::advance(Time time) {
  run_timers(time);
  now_ = time;
}

void Chain::note_memory() {
  std::int64_t num_held = 0;
  for (const auto& handler : handlers_) num_held += handler->num_held();
  score_.holding(num_held);
}

std::size_t Chain::bytes() const {
  std::size_t bytes = timers_.size() * sizeof(Timer);
  for (const auto& handler : handlers_) bytes += handler->bytes();
  return bytes;
}

void Chain::report(Row& row) const {
  score_.report([&](Id key) { return handlers_.back()->state_of(key); }, row);
}

}  // namespace latecomer
