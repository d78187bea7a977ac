#include <cmath>
#include <deque>

#include "models/cost/compute.hpp"
#include "models/cost/quotas.hpp"
#include "models/scenario/catalog.hpp"
#include "models/topic/topic.hpp"

namespace latecomer {
namespace {

bool is_sqs(const Section& section) { return section.broker().starts_with("sqs"); }

struct CostColumn {
  std::string_view name;
  Meter first;
  Meter last;
  std::vector<std::string> brokers;  ///< For any other it is undefined. Empty for all.
};

const std::vector<CostColumn>& cost_columns() {
  static const std::vector<CostColumn> columns = {
      {"cost_month_usd", Meter::pubsub_bytes, Meter::dollars, {"pubsub", "sqs", "sqs-fifo"}},
      {"cost_pubsub_month_usd", Meter::pubsub_bytes, Meter::pubsub_bytes, {"pubsub"}},
      {"cost_storage_month_usd", Meter::pubsub_stored_bytes, Meter::pubsub_stored_bytes, {"pubsub"}},
      {"cost_sqs_month_usd", Meter::sqs_requests, Meter::sqs_fifo_requests, {"sqs", "sqs-fifo"}},
      {"cost_compute_month_usd", Meter::app_engine_f_hours, Meter::dollars, {}},
  };
  return columns;
}

/// The month's bill. Each consumer pays for its instances and for its share of its subscription and topic, at the
/// average price of the whole account, so the rows add up and each free tier counts once.
struct Bill final : RunTotal {
  struct Item {
    std::size_t row;
    const Section* consumer;
    Readings usage;
  };

  void conclude(RunResult& result) override {
    Readings total;
    for (Item& item : items) {
      item.usage.add(unread, 1 / static_cast<double>(items.size()));
      total.add(item.usage);
    }
    const Readings prices = average_prices(total, has_free_tier);
    for (const Item& item : items) {
      for (const CostColumn& column : cost_columns()) {
        if (!column.brokers.empty() && !contains(column.brokers, item.consumer->broker())) continue;
        double usd = 0;
        for (auto meter = static_cast<std::size_t>(column.first); meter <= static_cast<std::size_t>(column.last);
             ++meter)
          usd += item.usage.values[meter] * prices.values[meter];
        result.rows[item.row].figures.set(column.name, usd);
      }
    }
  }

  std::vector<Item> items;
  Readings unread;  ///< Topics that nothing reads are shared by all.
  bool has_free_tier = true;
};

/// Adds a slice's usage to the bill.
class Cost final : public Part {
 public:
  explicit Cost(Deployment& deployment) : deployment_(deployment), traffic_(deployment) {
    for (const auto& consumer : deployment.consumers()) meters_.emplace_back(deployment.run(), *consumer);
  }

  void finish() override {
    traffic_.finish();
    Bill& bill = deployment_.slicing().total<Bill>();
    bill.has_free_tier = deployment_.scenario().run().flag("free_tier");
    for (const auto& topic : deployment_.topics()) {
      if (topic->fan_out() == 0 && deployment_.counts_usage_of(*topic)) bill.unread.add(publishing(*topic));
    }
    for (std::size_t index = 0; index < deployment_.subscriptions().size(); ++index) {
      const Subscription& subscription = *deployment_.subscriptions()[index];
      const Topic& topic = subscription.topic();
      const double per_second = traffic_.per_second(index);
      Readings shared = delivering(subscription, per_second);
      // Each SQS queue is sent its own copy.
      shared.add(publishing(topic), is_sqs(topic.section()) ? 1 : 1.0 / topic.fan_out());
      for (const Consumer* consumer : subscription.consumers()) {
        Readings usage = meters_[consumer->id()].monthly_usage(per_second);
        usage.add(shared, 1 / static_cast<double>(subscription.consumers().size()));
        bill.items.push_back({deployment_.slicing().consumers()[consumer->id()].row, &consumer->section(), usage});
      }
    }
  }

  /// Keeps the columns' places until the prices are known.
  void report(const Consumer& /*consumer*/, Row& row) override {
    for (const CostColumn& column : cost_columns()) row.add(column.name, undefined);
  }

  void conclude(RunResult& result) override {
    check_quotas(deployment_, traffic_, result);
    for (std::size_t index = 0; index < deployment_.subscriptions().size(); ++index) {
      const Subscription& subscription = *deployment_.subscriptions()[index];
      const bool is_priced = contains(cost_columns()[0].brokers, subscription.section().broker());
      if (!is_priced || !traffic_.is_bounded(index) || std::isnan(traffic_.per_second(index))) continue;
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

  /// Each free handler has a long poll open, which is renewed after 20 s if nothing comes.
  double polls_per_second(const Subscription& subscription, double per_second) const {
    constexpr double longest_poll = 20;
    double num_free = 0;
    for (const Consumer* consumer : subscription.consumers()) {
      const Section& section = consumer->section();
      const double slots = section.number("concurrency") == unlimited ? 1 : section.number("concurrency");
      const double busy = static_cast<double>(consumer->num_starts()) * per_second *
                          section.distribution("service_time").mean() / second;
      num_free += std::max(0.0, meters_[consumer->id()].mean_instances() * slots - busy);
    }
    return num_free / longest_poll;
  }

  Readings delivering(const Subscription& subscription, double per_second) const {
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
      const double empty_receives = polls_per_second(subscription, per_second) * month() - receives;
      if (empty_receives > 0) add_sqs_requests(usage, subscription.section(), empty_receives, 0);
    }
    return usage;
  }

  Deployment& deployment_;
  Traffic traffic_;
  std::deque<ComputeMeter> meters_;
};

}  // namespace

void register_cost(Catalog& catalog) {
  catalog.declare(Kind::run).add("free_tier", Type::flag, true, Basis::documented,
                                 "Whether the month's free usage comes off the cost. Not if other work uses it up.");
  catalog.add_part([](Deployment& deployment) -> std::unique_ptr<Part> { return std::make_unique<Cost>(deployment); });
}

}  // namespace latecomer
