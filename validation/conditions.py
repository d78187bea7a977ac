"""The experiment: what is measured on each broker. Only the first condition of each is seen by calibration."""

from dataclasses import dataclass

CONSUMERS = 4
# A mean of 48 ms, so that four consumers can handle 83 messages a second.
HANDLER_TIME = {"dist": "lognormal", "median": "40ms", "sigma": 0.6}
KEYS = 1000
SECONDS = 180
KILL_RUN_SECONDS = 30
KAFKA_SESSION = "10s"
# The kills are spread evenly over Kafka's commit interval, since what they cost depends on where in it they fall.
FIRST_KILL_SECONDS = 10
KILL_SPREAD_SECONDS = 5
NUM_KILLS = 10


@dataclass(frozen=True)
class Condition:
    """One run of the probe."""

    broker: str
    rate: int
    width: int
    """RabbitMQ's prefetch, or Kafka's partitions."""
    kill: int | None = None
    """Which of the kills this is, if any."""

    @property
    def option(self) -> str:
        """Name the probe's option for the width."""
        return "prefetch" if self.broker == "rabbitmq" else "partitions"

    @property
    def file(self) -> str:
        """Name its log."""
        kill = "" if self.kill is None else f"-kill{self.kill}"
        return f"{self.broker}-rate{self.rate}-{self.option}{self.width}{kill}.csv.gz"

    @property
    def seconds(self) -> int:
        """Give how long it publishes."""
        return SECONDS if self.kill is None else KILL_RUN_SECONDS


def steady(broker: str) -> list[Condition]:
    """List the conditions without a kill: the calibrated one, two other rates, then two other widths."""
    if broker == "rabbitmq":
        points = [(45, 10), (25, 10), (65, 10), (65, 1), (65, 2)]
    else:
        points = [(45, 8), (25, 8), (65, 8), (45, 3), (45, 6)]
    return [Condition(broker, rate, width) for rate, width in points]


def kills(broker: str) -> list[Condition]:
    """List the runs in which a consumer is killed, at the calibrated rate and width."""
    calibrated = steady(broker)[0]
    return [Condition(broker, calibrated.rate, calibrated.width, kill) for kill in range(NUM_KILLS)]


def kill_time(condition: Condition) -> str:
    """Give how long after publishing begins the consumer is killed."""
    return f"{FIRST_KILL_SECONDS + KILL_SPREAD_SECONDS * (condition.kill + 0.5) / NUM_KILLS:g}s"
