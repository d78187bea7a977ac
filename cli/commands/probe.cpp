#include <algorithm>
#include <map>

#include "cli/options.hpp"
#include "sim/base/error.hpp"

namespace latecomer {
namespace {

struct Options {
  std::string broker;
  std::vector<std::string> rates;
  std::vector<std::string> client_options;
  /// By the name of the argument of `lc.probe`, which holds the defaults and the checks.
  std::map<std::string, std::string> texts;
  std::map<std::string, bool> flags;
  FormatOptions output;
};

std::string to_option_name(std::string argument) {
  std::replace(argument.begin(), argument.end(), '_', '-');
  return "--" + argument;
}

Node to_arguments(const Options& options) {
  Node arguments = Node::table();
  arguments.set("broker", options.broker);
  for (const auto& [name, typed] : options.texts) {
    if (!typed.empty()) arguments.set(name, name == "handler_time" ? parse_value(typed) : Node(typed));
  }
  for (const auto& [name, is_set] : options.flags) arguments.set(name, is_set);
  if (!options.rates.empty()) arguments.set("rates", Node::list(options.rates));
  Node client_options = Node::table();
  for (const std::string& typed : options.client_options) {
    const std::size_t equals = typed.find('=');
    // What was typed may be a password, so it is not repeated.
    if (equals == std::string::npos) refuse("--client-option takes NAME=VALUE, such as security.protocol=SSL");
    client_options.set(typed.substr(0, equals), typed.substr(equals + 1));
  }
  return arguments.set("client_options", client_options);
}

void run(const Options& options, const Host& host) {
  const Node outcome = call_python(host, "probe", "_probe._command:run", to_arguments(options));
  Table runs;
  for (const Node& run : outcome["runs"].items) {
    runs.add_row();
    for (const Node& cell : run.items) runs.set(cell.key, cell.real);
  }
  options.output.print(host, runs);
  if (outcome["failed"].integer != 0) throw ExitStatus{1};
}

}  // namespace

void add_probe(Command& program) {
  const auto options = std::make_shared<Options>();
  Command command = program.subcommand("probe", "Run the ordering experiment on a real broker, and log it");
  const auto text_option = [&](const std::string& name, const std::string& help, bool required = false) {
    command.option(to_option_name(name), options->texts[name], help, required);
  };
  const auto flag = [&](const std::string& name, const std::string& help) {
    command.flag(to_option_name(name), options->flags[name], help);
  };
  command.choice("broker", options->broker, {"pubsub", "kafka", "rabbitmq", "sqs", "sqs-fifo"}, "The kind of broker");
  text_option("endpoint", "Where it is: HOST:PORT for Kafka, an amqp:// URL, or an https:// URL. No default", true);
  text_option("out", "The log to write, .csv or .csv.gz (default: a new name)");
  command.option("--rate", options->rates, "Messages a second; several, as in 10,50, run in turn (default 10)");
  text_option("duration", "How long to publish at each rate (default 30s)");
  text_option("messages", "How many to publish at each rate, in place of --duration");
  text_option("arrivals", "periodic (default) or poisson");
  text_option("keys", "How many keys, chosen at random (default 100)");
  text_option("consumers", "How many consumer processes, each with one handler (default 1)");
  text_option("handler_time", "How long the handler sleeps: a delay, as in a scenario (default 0s)");
  text_option("prefetch", "Messages that one consumer may hold (default 10; not Kafka)");
  text_option("partitions", "Kafka: the topic's partitions (default: one for each consumer)");
  text_option("kill_after", "Kill one consumer this long after publishing begins");
  text_option("lease", "Kafka's session timeout, SQS's visibility timeout or Pub/Sub's ack deadline");
  text_option("patience", "Give up when nothing has happened for this long (default 2m)");
  text_option("seed", "Choose other keys, gaps and handler times (default 1)");
  text_option("project", "Pub/Sub: the project to create the topic in");
  text_option("region", "SQS: the region, if the endpoint does not name it");
  command.option("--client-option", options->client_options, "Kafka: NAME=VALUE for librdkafka (repeatable)");
  flag("ordering", "Pub/Sub: use the keys as ordering keys");
  flag("follow_advertised", "Kafka: also use brokers that the cluster names but --endpoint does not");
  flag("instance_credentials", "Pub/Sub and SQS: allow credentials from the machine's metadata service");
  options->output.add_to(command);
  command.on_run([options](const Host& host) { run(*options, host); });
}

}  // namespace latecomer
