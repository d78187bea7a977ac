"""Compares each broker's CPU time per delivery with that of Pub/Sub push, on one workload."""

import time

import latecomer as lc

PRESETS = ["pubsub-push", "kafka", "rabbitmq", "sqs", "sqs-fifo", "kinesis"]
WORKLOAD = {"messages": 500_000, "consumer.instances": 16, "consumer.concurrency": 1}
RATES = ["400/s", "1/min"]
ROUNDS = 5


def nanoseconds_per_delivery(scenario):
    """Run the scenario once, and return the CPU time for each start of a handler."""
    began = time.process_time()
    figures = lc.run(scenario).runs.iloc[0]
    return (time.process_time() - began) * 1e9 / figures["handler_runs"]


def main():
    """Print the best of several rounds, both under load and when nearly all the time is idle."""
    for rate in RATES:
        scenarios = {preset: lc.load(preset).set(WORKLOAD | {"publisher.rate": rate}) for preset in PRESETS}
        rounds = [{preset: nanoseconds_per_delivery(each) for preset, each in scenarios.items()} for _ in range(ROUNDS)]
        best = {preset: min(costs[preset] for costs in rounds) for preset in PRESETS}
        print(f"At {rate}:")
        for preset, cost in best.items():
            print(f"  {preset:12} {cost:5.0f} ns a delivery, {cost / best['pubsub-push']:.2f} times push")


if __name__ == "__main__":
    main()
