"""Prints the figures of docs/handlers.md, and what each handler costs in CPU time."""

import time

import latecomer as lc

BROKERS = ["pubsub", "kafka", "rabbitmq", "sqs", "sqs-fifo", "kinesis"]
CHAINS = ["apply", "last-write-wins", ["deduplicate", "resequence"]]
STRATEGIES = [
    "none",
    "apply",
    "last-write-wins",
    "state-machine",
    "deduplicate",
    "claim",
    "resequence",
    "crdt",
    "replay",
    "workflow",
    "window",
]


def print_means(scenario, varied, columns, replications):
    """Print the columns' means at each point of a sweep."""
    runs = lc.sweep(scenario, varied, replications=replications).runs
    print(runs.groupby(list(varied), sort=False)[columns].mean().round(2).to_string(), end="\n\n")


def print_costs():
    """Print each strategy's CPU time for a message, with the simulation around it."""
    messages = 300_000
    scenario = lc.load("pubsub-push").set({"messages": messages, "publisher.rate": 2000, "publisher.keys": 1000})
    for name in STRATEGIES:
        start = time.process_time()
        lc.run(scenario.set({"consumer.handlers": name}))
        print(f"{name:16} {(time.process_time() - start) / messages * 1e9:5.0f} ns a message")


if __name__ == "__main__":
    print_means(
        "brokers-and-handlers",
        {"topic.broker": BROKERS, "consumer.handlers": CHAINS},
        ["wrong_states_pct", "duplicates", "applied_latency_p99_ms", "throughput"],
        replications=3,
    )
    print("The 2020 experiment at 100/s, behind a resequencer:")
    print_means(
        lc.load("pubsub-experiment-2020").set({"publisher.rate": 100, "consumer.handlers": "resequence"}),
        {"consumer.resequence.capacity": [0, 1, 2, 5]},
        ["handler_late_pct", "added_latency_mean_ms", "added_latency_p99_ms"],
        replications=20,
    )
    print_costs()
