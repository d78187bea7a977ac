#include "models/scenario/catalog.hpp"

namespace latecomer {
namespace {

Setting::Defaults client_defaults(int messages, const char* bytes, const char* delay, const char* retry_total) {
  return {{"batch.max_messages", messages},
          {"batch.max_bytes", bytes},
          {"batch.max_delay", delay},
          {"retry.total", retry_total},
          {"ordered_in_flight", 1}};
}

Setting::Defaults retry_defaults(const char* timeout, const char* delay, double factor) {
  return {{"timeout", timeout}, {"retry.delay", delay}, {"retry.factor", factor}, {"timeout_factor", factor}};
}

void declare_batching(const Declarations& section, const std::string& prefix, const std::string& note) {
  section
      .add(prefix + "batch.max_messages", Type::count, 1, Basis::off,
           "The most messages in one publish request." + note)
      .positive()
      .or_unlimited();
  section
      .add(prefix + "batch.max_bytes", Type::bytes, "unlimited", Basis::off,
           "The most bytes in one publish request." + note)
      .positive()
      .or_unlimited();
  section.add(prefix + "batch.max_delay", Type::duration, "0s", Basis::off,
              "How long a batch waits for more messages." + note);
}

}  // namespace

void register_publish_client(Catalog& catalog) {
  const Declarations publisher = catalog.declare(Kind::publisher);
  declare_batching(publisher, "", "");
  declare_batching(catalog.declare(Kind::consumer), "publish.", " Unless it is set, the first publisher's.");
  publisher.add("latency", Type::delay, "0s", Basis::off,
                "From the client to storage, drawn for each request, and again for the reply.");
  publisher.add("region_latency", Type::delay, "0s", Basis::off,
                "Drawn once for each publisher, and added to all its requests.");
  publisher
      .add("timeout", Type::duration, "unlimited", Basis::off,
           "A request with no reply by then is sent again, though it may be stored.")
      .range(1e-4, 86400)
      .or_unlimited();
  publisher.add("error_probability", Type::probability, 0, Basis::off,
                "The chance that a request fails, unstored, and is retried.");
  publisher.add("lost_reply_probability", Type::probability, 0, Basis::off,
                "The chance that a request is stored but reported as failed.");
  publisher.add("retry.delay", Type::duration, "100ms", Basis::documented, "The longest wait before the first retry.");
  publisher.add("retry.factor", Type::number, 4, Basis::documented, "How much that wait grows with each retry.")
      .range(1, 100);
  publisher.add("retry.max_delay", Type::duration, "60s", Basis::documented, "The longest wait before any retry.");
  publisher
      .add("retry.total", Type::duration, "600s", Basis::documented,
           "How long a batch is retried before it is given up.")
      .or_unlimited();
  publisher.add("retry.max", Type::count, 10'000, Basis::assumed, "The most retries of one batch.").range(0, 10'000);

  publisher.for_brokers({"kafka", "kinesis"})
      .add("max_in_flight", Type::count, "unlimited", Basis::off,
           "The requests of one publisher that may be in flight; for Kafka, to one partition.")
      .positive()
      .or_unlimited();
  publisher.for_brokers({"pubsub", "sqs-fifo"})
      .add("ordered_in_flight", Type::count, "unlimited", Basis::off,
           "With ordering, the batches of one key that may be in flight.")
      .positive()
      .or_unlimited();
  publisher.for_brokers({"pubsub"})
      .add("timeout_factor", Type::number, 1, Basis::off, "How much the timeout grows with each retry, up to 60s.")
      .range(1, 100);
  // Python and Java send a batch without the message that would reach the limit, so 100 acts as 99 and 1,000 as 999.
  // In 2020, Python waited for up to twice its nominal 100 ms. Go's retries are those of its 2020 version.
  publisher.for_brokers({"pubsub"})
      .add("client", Type::choice, "none", Basis::off,
           "The client library, which brings its batching, timeout and retry defaults.")
      .one_of({"none"})
      .implies("python", Basis::documented, client_defaults(99, "1MB", "10ms", "600s"))
      .implies("python", Basis::documented, retry_defaults("60s", "100ms", 4))
      .implies("python-2020", Basis::documented, client_defaults(99, "1MB", "10ms", "60s"))
      .implies("python-2020", Basis::documented, retry_defaults("5s", "200ms", 1.3))
      .implies("java", Basis::documented, client_defaults(100, "999B", "1ms", "600s"))
      .implies("java", Basis::documented, retry_defaults("5s", "100ms", 4))
      .implies("go", Basis::documented, client_defaults(100, "1MB", "10ms", "60s"))
      .implies("go", Basis::assumed, retry_defaults("60s", "100ms", 1.3))
      .implies("node", Basis::documented, client_defaults(100, "1MiB", "10ms", "600s"))
      .implies("node", Basis::documented, retry_defaults("60s", "100ms", 4));
}

}  // namespace latecomer
