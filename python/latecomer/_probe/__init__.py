"""The ordering experiment on a real broker."""

from __future__ import annotations

import math
import os
import secrets
import sys
import time
from dataclasses import dataclass
from typing import TYPE_CHECKING

from latecomer import _core
from latecomer._core import InputError
from latecomer._probe._broker import CLIENTS, Broker, explaining, make_broker
from latecomer._probe._consumers import Consumers
from latecomer._probe._driver import Driver, Run
from latecomer._probe._log import count_runs, write_log
from latecomer._probe._plan import MAX_MESSAGES, Load, Target, to_count, to_rates, to_seconds

if TYPE_CHECKING:
    from collections.abc import Mapping

    import pandas as pd

    from latecomer._scenario import Scenario


@dataclass(frozen=True)
class Probe:
    """A finished probe. It serves as the path of its log, so `analyze` and `calibrate` take it as it is."""

    path: str
    preset: str
    settings: dict[str, object]
    """What to set on that preset for it to describe this experiment."""
    counts: list[dict[str, float]]
    left_behind: str | None
    """The name of the topic or queue, if it could not be removed."""

    @property
    def runs(self) -> pd.DataFrame:
        """Give a row for each rate: the rate achieved, and the messages published, delivered, repeated and missing."""
        import pandas as pd

        return pd.DataFrame(self.counts)

    @property
    def scenario(self) -> Scenario:
        """Give the scenario that describes this experiment, ready to calibrate."""
        from latecomer._scenario import load

        return load(self.preset).set(self.settings)

    def __fspath__(self) -> str:
        return self.path

    def __repr__(self) -> str:
        return f"Probe, logged in {self.path}\n{self.runs.to_string(index=False)}"


def probe(
    broker: str,
    *,
    endpoint: str,
    out: str | os.PathLike[str] | None = None,
    rates: object = 10,
    duration: object = None,
    messages: int | None = None,
    arrivals: str = "periodic",
    keys: int = 100,
    consumers: int = 1,
    handler_time: object = "0s",
    prefetch: int | None = None,
    partitions: int | None = None,
    kill_after: object = None,
    lease: object = None,
    patience: object = "2m",
    seed: int = 1,
    project: str | None = None,
    region: str | None = None,
    client_options: Mapping[str, object] | None = None,
    ordering: bool = False,
    follow_advertised: bool = False,
    instance_credentials: bool = False,
) -> Probe:
    """Publish numbered messages to a real broker, consume them, and write a log for `analyze` and `calibrate`.

    It creates one topic or queue with a new name, and removes it again, also after Ctrl-C or a failure.

    Args:
        broker: "pubsub", "kafka", "rabbitmq", "sqs" or "sqs-fifo".
        endpoint: Where the broker is: "HOST:PORT" for Kafka, an amqp:// URL, or an https:// URL.
        out: The log to write, .csv or .csv.gz. By default it has a new name, in the current folder.
        rates: Messages a second. Several run one after another.
        duration: How long to publish at each rate; 30 s by default.
        messages: How many to publish at each rate, in place of `duration`.
        arrivals: "periodic" or "poisson".
        keys: How many keys. Each message gets one at random.
        consumers: How many consumer processes, each of which handles one message at a time.
        handler_time: How long the handler sleeps: a delay, as in a scenario.
        prefetch: Messages that one consumer may hold; 10 by default. Not for Kafka.
        partitions: Kafka: by default, one for each consumer.
        kill_after: Kill one consumer this long after publishing begins.
        lease: Kafka's session timeout, SQS's visibility timeout or Pub/Sub's ack deadline.
        patience: Give up when nothing has happened for this long.
        seed: Chooses the keys, gaps and handler times.
        project: Pub/Sub: the project to create the topic in.
        region: SQS: the region, if the endpoint does not name it.
        client_options: Kafka: settings for librdkafka, such as those of TLS and SASL.
        ordering: Pub/Sub: use the keys as ordering keys.
        follow_advertised: Kafka: also use brokers that the cluster names but `endpoint` does not.
        instance_credentials: Pub/Sub and SQS: allow credentials from the machine's metadata service.

    """
    if broker not in CLIENTS:
        raise InputError(f"the broker must be one of {', '.join(CLIENTS)}")
    if not isinstance(endpoint, str) or not endpoint.strip():
        raise InputError("name the broker's endpoint; there is no default")
    if duration is not None and messages is not None:
        raise InputError("give duration or messages, not both")
    load = Load(
        rates=to_rates(rates),
        duration=to_seconds("duration", "30s" if duration is None else duration) if messages is None else math.inf,
        messages=None if messages is None else to_count("messages", messages, 2, MAX_MESSAGES),
        arrivals=arrivals,
        keys=to_count("keys", keys, 1, 10_000_000),
        handler_time=handler_time,
        kill_after=None if kill_after is None else to_seconds("kill_after", kill_after),
        seed=to_count("seed", seed, 0, 2**53),
    )
    target = Target(
        broker=broker,
        name=f"latecomer-probe-{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(6)}",
        endpoint=endpoint.strip(),
        client_options={name: str(value) for name, value in (client_options or {}).items()},
        consumers=to_count("consumers", consumers, 1, 256),
        patience=to_seconds("patience", patience),
        prefetch=None if prefetch is None else to_count("prefetch", prefetch, 1, 65_535),
        partitions=None if partitions is None else to_count("partitions", partitions, 1, 4096),
        lease=None if lease is None else to_seconds("lease", lease),
        project=project,
        region=region,
        ordering=bool(ordering),
        follow_advertised=bool(follow_advertised),
        instance_credentials=bool(instance_credentials),
    )
    if load.kill_after is not None and target.consumers < 2:
        raise InputError("kill_after needs at least 2 consumers, so that one is left")
    client = make_broker(target)
    path = _check_log_path(f"{target.name}.csv" if out is None else os.fspath(out))

    with explaining(f"connect to {broker}", target):
        client.connect()
    try:
        counts = _measure(client, load, path)
    finally:
        is_removed = _remove(client)
    return Probe(path, client.preset, _describe(client, load), counts, None if is_removed else client.name)


def _check_log_path(path: str) -> str:
    _core.check_output(path, [])
    if not path.endswith((".csv", ".csv.gz")):
        raise InputError(f"the log is CSV, so {path} must end in .csv or .csv.gz")
    # A measurement cannot be made again, so it is never replaced.
    if os.path.exists(path):
        raise InputError(f"{path} exists; choose another name for the log")
    if not os.access(os.path.dirname(os.path.abspath(path)), os.W_OK):
        raise InputError(f"cannot write {path}: its folder is read-only")
    return path


def _measure(client: Broker, load: Load, path: str) -> list[dict[str, float]]:
    note(f"creating {client.name}")
    with explaining(f"create {client.name}", client.target):
        client.create()
    consumers = Consumers()
    runs: list[Run] = []
    try:
        consumers.start(client.target)
        driver = Driver(client, consumers, load)
        driver.warm_up()
        for number, rate in enumerate(load.rates):
            note(f"publishing at {rate:g}/s")
            runs.append(driver.run(number, runs[-1].sequences.stop if runs else 0))
    finally:
        consumers.stop()
    write_log(path, runs, consumers.deliveries)
    counts = count_runs(runs, consumers.deliveries)
    for run, row in zip(runs, counts, strict=True):
        if row["missing"]:
            note(f"at {run.nominal_rate:g}/s, {row['missing']} messages had not arrived when patience ran out")
        if load.arrivals == "periodic" and run.achieved_rate < 0.95 * run.nominal_rate:
            note(f"the publisher managed {run.achieved_rate:.4g}/s of the {run.nominal_rate:g}/s asked for")
    return counts


def _remove(client: Broker) -> bool:
    try:
        with explaining(f"remove {client.name}", client.target):
            try:
                client.remove()
            finally:
                client.close()
    except InputError as error:
        note(f"{error}; if it exists, remove it yourself")
        return False
    return True


def _describe(client: Broker, load: Load) -> dict[str, object]:
    return {
        **({"messages": load.messages} if load.messages else {"duration": f"{load.duration:g}s"}),
        "publisher.rate": load.rates[0],
        "publisher.arrivals": load.arrivals,
        "publisher.keys": load.keys,
        "consumer.instances": client.target.consumers,
        "consumer.concurrency": 1,
        "consumer.service_time": load.handler_time,
        **client.settings(),
    }


def note(words: str) -> None:
    """Tell the user, on standard error."""
    print(f"note: {words}", file=sys.stderr, flush=True)
