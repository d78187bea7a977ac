"""Memory and cost at the extremes: long runs, deep backlogs, many subscriptions and many keys."""

from measuring import PIPELINE, run


def nanoseconds(settings: dict[str, object], deliveries: float) -> float:
    """Return the CPU time of each delivery, set-up included."""
    return run(PIPELINE, settings, repeats=2).cpu_s / deliveries * 1e9


if __name__ == "__main__":
    long_run = run(PIPELINE, {"messages": 100_000_000})
    print(f"100 million messages: {long_run.cpu_s:.1f} s, {long_run.peak_mb:.0f} MB")

    outage = {"fault.kind": "outage", "fault.at": "1min", "fault.duration": "6d"}
    backlog = run("pubsub-push", {"duration": "6d", "publisher.rate": 100} | outage)
    print(
        f"6-day outage at 100/s: backlog {backlog.figure('backlog_max'):,.0f}, {backlog.figure('pending'):.0f} left "
        f"pending, {backlog.cpu_s:.1f} s, {backlog.peak_mb:.0f} MB"
    )

    few, many = (nanoseconds({"subscription.count": n, "messages": 10_000_000 // n}, 1e7) for n in (10, 10_000))
    print(f"10 and 10,000 subscriptions: {few:.0f} and {many:.0f} ns a delivery, {many / few:.2f}x")
    for ordering in ("false", "true"):
        settings = {"messages": 3_000_000, "publisher.key_choice": "random", "subscription.ordering": ordering}
        settings |= {"publisher.rate": 300}
        few, many = (nanoseconds(settings | {"publisher.keys": n}, 3e6) for n in (10, 1_000_000))
        print(f"10 and a million keys, ordering={ordering}: {few:.0f} and {many:.0f} ns a delivery, {many / few:.2f}x")
