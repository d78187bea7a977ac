"""Compares simulated bills with bills worked out by hand, and times the refusal of oversized imports."""

import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import latecomer as lc

BATCHED = {"publisher.batch.max_messages": 100, "publisher.batch.max_delay": "5s"}
PULLED = {"subscription.delivery": "pull", "consumer.starts_at": "20s"}
BILLS = {
    "one by one, push": ({}, 100 * (1000 + 1000)),
    "batches of 100, push": (BATCHED, 100 * (136 + 1000)),
    "batches of 100, pull": (BATCHED | PULLED, 100 * (136 + 136)),
}
SUBSCRIPTION = 'resource "google_pubsub_subscription" "s" {{\n {}\n}}\n'.format
OVERSIZED = {
    "11 MB": "a: 1\n" * 2_200_000,
    "9 MB of YAML values": "- 1\n" * 2_250_000,
    "9 MB of JSON values": "[" + "1," * 4_500_000 + "1]",
    "2 MB of Terraform": "a = 1\n" * 340_000,
    "deep YAML": "a: " + "[" * 1_000_000,
    "deep JSON": "[" * 100_000,
    "deep Terraform": "a = " + "[" * 900_000,
    "YAML aliases": "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60)),
    "Terraform locals": "locals {\na0 = [1]\n"
    + "".join(f"a{n + 1} = [local.a{n}, local.a{n}]\n" for n in range(40))
    + "}\n"
    + SUBSCRIPTION("filter = local.a40"),
    "Terraform loops": SUBSCRIPTION("filter = " + "[for x in [1, 2, 3, 4, 5, 6] : " * 20 + "x" + "]" * 20),
    "Terraform count": SUBSCRIPTION("count = 50000"),
}


def print_bills():
    """Print Pub/Sub's bill for 100 messages a second of 100 bytes."""
    steady = lc.load("ideal").set({"duration": "10s", "publisher.rate": 100, "publisher.size": "100B"})
    for name, (settings, bytes_per_second) in BILLS.items():
        by_hand = 40 * (bytes_per_second * 730 * 3600 - 10 * 2**30) / 2**40
        simulated = lc.run(steady.set(settings)).runs["cost_pubsub_month_usd"][0]
        print(f"{name:24} by hand ${by_hand:8.4f}   simulated ${simulated:8.4f}")


def print_refusals():
    """Print the exit status and the CPU time of each refusal, under a 1 GB memory cap."""
    with tempfile.TemporaryDirectory() as folder:
        for name, text in OVERSIZED.items():
            Path(folder, "input").write_text(text)
            before = sum(os.times()[2:4])
            done = subprocess.run(
                [sys.executable, "-m", "latecomer", "import", "input"],
                cwd=folder,
                capture_output=True,
                text=True,
                preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30)),
            )
            seconds = sum(os.times()[2:4]) - before
            print(f"{name:24} status {done.returncode}  {seconds:5.2f} s  {done.stderr.strip()[-90:]}")


if __name__ == "__main__":
    print_bills()
    print_refusals()
