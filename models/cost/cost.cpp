#include <cmath>
#include <deque>

#include "models/cost/compute.hpp"
#include "models/cost/quotas.hpp"
#include "models/scenario/catalog.hpp"
#include "models/topic/topic.hpp"

namespace latecomer {
namespace {

bool is_sqs(const Section& section) { return section.broker().starts_with("sqs"); }

/// The month's bill. Each consumer pays for its instances and for its share of its subscription and topic, at the
/// average price of the whole account, so the rows add up and each free tier counts once.
class Cost final : public Part {
 public:
  explicit Cost(Deployment& deployment) : deployment_(deployment), traffic_(deployment) {
    for (const auto& consumer : deployment.consumers()) meters_.emplace_back(deployment.run(), *consumer);
  }

  void finish() override {
    traffic_.finish();
    usages_.resize(meters_.size());
    // Topics that nothing reads are shared by all.
    Readings unread;
    for (const auto& topic : deployment_.topics()) {
      if (topic->subscriptions().empty()) unread.add(publishing(*topic));
    }
    Readings total;
    for (std::size_t index = 0; index < deployment_.subscriptions().size(); ++index) {
      const Subscription& subscription = *deployment_.subscriptions()[index];
      const Topic& topic = subscription.topic();
      const double per_second = traffic_.per_second(index);
      Readings shared = delivering(subscription, per_second);
      // Each SQS queue is sent its own copy.
      shared.add(publishing(topic),
                 is_sqs(topic.section()) ? 1 : 1 / static_cast<double>(topic.subscriptions().size()));
      for (const Consumer* consumer : subscription.consumers()) {
        Readings& usage = usages_[consumer->id()] = meters_[consumer->id()].monthly_usage(per_second);
        usage.add(shared, 1 / static_cast<double>(subscription.consumers().size()));
        usage.add(unread, 1 / static_cast<double>(usages_.size()));
        total.add(usage);
      }
    }
    prices_ = average_prices(total, deployment_.scenario().run().flag("free_tier"));
  }

  void report(const Consumer& consumer, Row& row) override {
    const auto cost_of = [&](Meter first, Meter last) {
      double usd = 0;
      for (auto index = static_cast<std::size_t>(first); index <= static_cast<std::size_t>(last); ++index)
        usd += usages_[consumer.id()].values[index] * prices_.values[index];
      return usd;
    };
    const bool on_pubsub = consumer.section().broker() == "pubsub";
    const bool on_sqs = is_sqs(consumer.section());
    row.add("cost_month_usd", on_pubsub || on_sqs ? cost_of(Meter::pubsub_bytes, Meter::dollars) : undefined);
    row.add("cost_pubsub_month_usd", on_pubsub ? cost_of(Meter::pubsub_bytes, Meter::pubsub_bytes) : undefined);
    row.add("cost_storage_month_usd",
            on_pubsub ? cost_of(Meter::pubsub_stored_bytes, Meter::pubsub_stored_bytes) : undefined);
    row.add("cost_sqs_month_usd", on_sqs ? cost_of(Meter::sqs_requests, Meter::sqs_fifo_requests) : undefined);
    row.add("cost_compute_month_usd", cost_of(Meter::app_engine_f_hours, Meter::dollars));
  }

  void conclude(RunResult& result) override {
    check_quotas(deployment_, traffic_, result);
    for (std::size_t index = 0; index < deployment_.subscriptions().size(); ++index) {
      const Subscription& subscription = *deployment_.subscriptions()[index];
      if (!traffic_.is_bounded(index) ||
          std::isnan(result.rows[subscription.consumers()[0]->id()].figures["cost_month_usd"]))
        continue;
      add_caveat(result.caveats, {"cost", text("Many redeliveries of {} came after publishing ended, and the month's "
                                               "cost leaves some out. A longer run counts them.",
                                               subscription.name())});
    }
  }

 private:
  static double month() { return hours_per_month() * 3600; }

  static void add_sqs_requests(Readings& usage, const Section& section, double requests, double bytes) {
    const double chunks =
        requests > 0 ? std::ceil(bytes / requests / price_list()["sqs"]["bytes_per_request"].real) : 1;
    usage[section.broker() == "sqs" ? Meter::sqs_requests : Meter::sqs_fifo_requests] +=
        requests * std::max(1.0, chunks);
  }

  Readings publishing(const Topic& topic) const {
    const double scale = traffic_.per_second(topic) * month();
    const Topic::Usage& sent = topic.usage();
    Readings usage;
    if (topic.section().broker() == "pubsub") {
      usage[Meter::pubsub_bytes] = static_cast<double>(sent.billed_bytes) * scale;
      if (const double retention = topic.section().number("retention"); retention > 0) {
        const auto bytes = static_cast<double>(sent.bytes + billed_overhead * sent.messages);
        usage[Meter::pubsub_stored_bytes] = bytes * traffic_.per_second(topic) * retention;
      }
    } else if (is_sqs(topic.section())) {
      add_sqs_requests(usage, topic.section(), static_cast<double>(sent.requests) * scale,
                       static_cast<double>(sent.bytes) * scale);
    }
    return usage;
  }

  static Readings delivering(const Subscription& subscription, double per_second) {
    const Ledger& ledger = subscription.ledger();
    const double bytes = static_cast<double>(ledger.billed_bytes()) * per_second * month();
    Readings usage;
    if (subscription.section().broker() == "pubsub") {
      usage[Meter::pubsub_bytes] = bytes;
      // By Little's law, the mean number of bytes in storage.
      usage[Meter::pubsub_stored_bytes] = ledger.stored_byte_seconds() * per_second;
    } else if (is_sqs(subscription.section())) {
      const double receives = static_cast<double>(ledger.num_responses()) * per_second * month();
      add_sqs_requests(usage, subscription.section(), receives, bytes);
      // What one receive returns is taken to be deleted in one batch.
      add_sqs_requests(usage, subscription.section(), receives, 0);
    }
    return usage;
  }

  Deployment& deployment_;
  Traffic traffic_;
  std::deque<ComputeMeter> meters_;
  std::vector<Readings> usages_;  ///< By consumer.
  Readings prices_;
};

}  // namespace

void register_cost(Catalog& catalog) {
  catalog.declare(Kind::run).add("free_tier", Type::flag, true, Basis::documented,
                                 "Whether the month's free usage comes off the cost. Not if other work uses it up.");
  catalog.add_part([](Deployment& deployment) -> std::unique_ptr<Part> { return std::make_unique<Cost>(deployment); });
}

}  // namespace latecomer
