"""Compares simulated bills with bills worked out by hand."""

import latecomer as lc

BATCHED = {"publisher.batch.max_messages": 100, "publisher.batch.max_delay": "5s"}
PULLED = {"subscription.delivery": "pull", "consumer.starts_at": "20s"}
BILLS = {
    "one by one, push": ({}, 100 * (1000 + 1000)),
    "batches of 100, push": (BATCHED, 100 * (136 + 1000)),
    "batches of 100, pull": (BATCHED | PULLED, 100 * (136 + 136)),
}


def print_bills():
    """Print Pub/Sub's bill for 100 messages a second of 100 bytes."""
    steady = lc.load("ideal").set({"duration": "10s", "publisher.rate": 100, "publisher.size": "100B"})
    for name, (settings, bytes_per_second) in BILLS.items():
        by_hand = 40 * (bytes_per_second * 730 * 3600 - 10 * 2**30) / 2**40
        simulated = lc.run(steady.set(settings)).runs["cost_pubsub_month_usd"][0]
        print(f"{name:24} by hand ${by_hand:8.4f}   simulated ${simulated:8.4f}")


if __name__ == "__main__":
    print_bills()
