#include "models/slicing.hpp"

#include <algorithm>
#include <numeric>

#include "models/consumer/downstream.hpp"

namespace latecomer {

Slicing::Slicing(const Scenario& scenario, Id least_size)
    : scenario_(scenario),
      // Each slice sets these up again.
      least_size_(std::max<std::size_t>(
          least_size, scenario.sections(Kind::publisher).size() + scenario.sections(Kind::topic).size() - 1)),
      fan_outs_(scenario.sections(Kind::topic).size()),
      first_readers_(scenario.sections(Kind::subscription).size()) {
  const std::vector<Section>& subscriptions = scenario.sections(Kind::subscription);
  for (Id section = 0; section < subscriptions.size(); ++section) {
    const Id count = subscriptions[section].count("count");
    fan_outs_[subscriptions[section].parent()] += count;
    for (Id number = 0; number < count; ++number) copies_.push_back({section, number});
  }
  const std::vector<Section>& consumers = scenario.sections(Kind::consumer);
  for (Id section = 0; section < consumers.size(); ++section) {
    first_readers_[consumers[section].parent()].push_back({num_rows_, section, 0});
    num_rows_ += subscriptions[consumers[section].parent()].count("count");
  }

  const std::vector<bool> is_coupled = find_coupled();
  const auto independent = [&](const Copy& copy) { return !is_coupled[copy.section]; };
  end_ = copies_.size();
  if (static_cast<std::size_t>(std::ranges::count_if(copies_, independent)) > least_size_) {
    const auto first_independent = std::stable_partition(copies_.begin(), copies_.end(), std::not_fn(independent));
    end_ = static_cast<std::size_t>(first_independent - copies_.begin()) + least_size_;
  }
  list_readers();
}

/// By subscription section.
std::vector<bool> Slicing::find_coupled() {
  const std::vector<Section>& subscriptions = scenario_.sections(Kind::subscription);
  std::vector<bool> is_coupled(subscriptions.size());
  std::vector<bool> is_republished_to(fan_outs_.size());
  std::vector<bool> has_publisher(fan_outs_.size());
  for (const Section& publisher : scenario_.sections(Kind::publisher)) has_publisher[publisher.parent()] = true;

  const auto note_republishing = [&](const Section& section, std::string_view setting, std::size_t subscription) {
    if (section.text(setting).empty()) return;
    const std::size_t topic = scenario_.follow(section, setting, Kind::topic);
    is_chained_ = is_republished_to[topic] = true;
    if (fan_outs_[topic] > 0 || has_publisher[topic]) is_coupled[subscription] = true;
  };
  const bool all_call = all_call_downstream(scenario_);
  for (const Section& consumer : scenario_.sections(Kind::consumer)) {
    note_republishing(consumer, "publish_to", consumer.parent());
    if (all_call || !consumer.text("downstream").empty()) is_coupled[consumer.parent()] = true;
  }
  for (std::size_t index = 0; index < subscriptions.size(); ++index)
    note_republishing(subscriptions[index], "dead_letter.topic", index);
  for (std::size_t index = 0; index < subscriptions.size(); ++index) {
    if (is_republished_to[subscriptions[index].parent()]) is_coupled[index] = true;
  }
  return is_coupled;
}

void Slicing::list_readers() {
  readers_.clear();
  Id place = 0;
  for (const Copy& copy : subscriptions()) {
    for (const Reader& first : first_readers_[copy.section])
      readers_.push_back({first.row + copy.number, first.section, place});
    ++place;
  }
  std::sort(readers_.begin(), readers_.end(), [](const Reader& a, const Reader& b) { return a.row < b.row; });
}

bool Slicing::advance(const std::vector<double>& num_sent) {
  if (end_ == copies_.size()) return false;
  // A slice has a delivery for each message that it publishes again, so that repeating them stays a small part.
  double shortfall = std::accumulate(num_sent.begin(), num_sent.end(), 0.0);
  for (begin_ = end_; end_ < copies_.size() && (end_ - begin_ < least_size_ || shortfall > 0); ++end_)
    shortfall -= num_sent[scenario_.sections(Kind::subscription)[copies_[end_].section].parent()];
  list_readers();
  return true;
}

void Slicing::conclude(RunResult& result) {
  for (const auto& total : totals_) total->conclude(result);
}

}  // namespace latecomer
