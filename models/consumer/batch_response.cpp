#include "models/consumer/batch_response.hpp"

#include "models/scenario/catalog.hpp"

namespace latecomer {

void register_batch_response(Catalog& catalog) {
  const Declarations consumer = catalog.declare(Kind::consumer);
  consumer.for_brokers({"sqs", "sqs-fifo", "kinesis"})
      .add("batch_response", Type::choice, "each", Basis::off,
           "Whether each message is answered when it is done, or one handler takes the batch as Lambda does. Then a "
           "failure brings back the whole batch, or with ReportBatchItemFailures only part.")
      .one_of({"each", "whole", "partial"});
  consumer.for_brokers({"sqs", "kinesis"})
      .add("batch_window", Type::duration, "0s", Basis::documented,
           "MaximumBatchingWindowInSeconds: how long messages wait for a batch to fill.")
      .range(0, 300);
}

BatchResponse batch_response_of(const Section& consumer) {
  const std::string& choice = consumer.text("batch_response");
  return choice == "each" ? BatchResponse::each : choice == "whole" ? BatchResponse::whole : BatchResponse::partial;
}

}  // namespace latecomer
