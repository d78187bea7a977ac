"""What the driver needs of a broker."""

from __future__ import annotations

import os
from abc import ABC, abstractmethod
from contextlib import contextmanager
from importlib import import_module
from typing import TYPE_CHECKING, ClassVar, Protocol
from urllib.parse import SplitResult, unquote, urlsplit

from latecomer._core import InputError

if TYPE_CHECKING:
    from collections.abc import Iterator

    from latecomer._probe._plan import Target

# Each broker's module, which is also the name of its extra, and the package that the extra installs.
CLIENTS = {
    "pubsub": ("pubsub", "google-cloud-pubsub"),
    "kafka": ("kafka", "confluent-kafka"),
    "rabbitmq": ("rabbitmq", "pika"),
    "sqs": ("sqs", "boto3"),
    "sqs-fifo": ("sqs", "boto3"),
}
PASSWORD_VARIABLE = "LATECOMER_PASSWORD"
REQUEST_SECONDS = 20.0

_OPTIONAL = (
    *("prefetch", "partitions", "lease", "project", "region"),
    *("ordering", "follow_advertised", "instance_credentials", "client_options"),
)
_SECRET_VARIABLES = (PASSWORD_VARIABLE, "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN")
_SECRET_WORDS = ("password", "secret", "key", "token", "jaas", "oauthbearer")


class Handler(Protocol):
    """The part of a consumer that is the same for every broker."""

    def __call__(self, body: bytes) -> None:
        """Handle a message. Acknowledge it afterwards."""

    def set_ready(self, is_ready: bool) -> None:
        """Say whether this consumer is now getting its share of the messages."""


class Broker(ABC):
    """One broker's client. The constructor checks the target and connects to nothing."""

    options: ClassVar[tuple[str, ...]]
    """The optional parts of a target that this broker has."""

    redelivery_seconds = 0.0
    """The longest that the broker takes to hand out a dead consumer's messages again."""

    def __init__(self, target: Target) -> None:
        for name in _OPTIONAL:
            if getattr(target, name) and name not in self.options:
                raise InputError(f"{name} does not apply to {target.broker}")
        self.target = target
        self.name = target.name
        self.preset = target.broker
        self.prefetch = target.prefetch or 10
        self.request_seconds = min(REQUEST_SECONDS, target.patience)

    @abstractmethod
    def connect(self) -> None:
        """Make the clients for `create`, `publish` and `remove`."""

    @abstractmethod
    def create(self) -> None:
        """Create the topic or queue called `name`."""

    @abstractmethod
    def publish(self, key: str, body: bytes) -> None:
        """Hand a message to the client."""

    @abstractmethod
    def flush(self) -> None:
        """Wait until the broker has all that was published, and raise if it refused any."""

    @abstractmethod
    def remove(self) -> None:
        """Remove whatever `create` has made, even if that was cut short."""

    @abstractmethod
    def close(self) -> None:
        """Let go of what `connect` made."""

    @abstractmethod
    def consume(self, handle: Handler) -> None:
        """Connect, in a process of its own, and handle one message at a time for ever."""

    @abstractmethod
    def settings(self) -> dict[str, object]:
        """Give the settings by which this set-up differs from the scenario `preset`."""

    def split_endpoint(self, schemes: tuple[str, ...], example: str) -> SplitResult:
        """Read the endpoint as a URL that names a host. It is never repeated, since it may hold a password."""
        try:
            url = urlsplit(self.target.endpoint)
            is_sound = url.scheme in schemes and url.hostname and url.port != 0
        except ValueError:
            is_sound = False
        # An unescaped "/" in a password would make the user's name the host.
        if not is_sound or self.target.endpoint.count("@") != url.netloc.count("@"):
            raise InputError(f"the endpoint must be a URL such as {example}, with any special characters escaped")
        return url

    def whole_lease(self, default: int, low: int, high: int) -> int:
        """Give the lease for a broker that counts it in whole seconds."""
        lease = self.target.lease or default
        if lease != int(lease) or not low <= lease <= high:
            raise InputError(f"the lease of {self.target.broker} is whole seconds from {low}s to {high}s")
        return int(lease)


def make_broker(target: Target) -> Broker:
    """Give the client for a target, or name the extra that it needs."""
    extra, package = CLIENTS[target.broker]
    try:
        module = import_module(f"latecomer._probe._{extra}")
    except ImportError as error:
        raise InputError(f"probing {target.broker} needs {package}: pip install 'latecomer[{extra}]'") from error
    broker: Broker = module.Client(target)
    return broker


def describe_failure(error: BaseException, target: Target) -> str:
    """Say what a client library raised, without any credential that it quotes."""
    words = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {str(error) or repr(error)}"
    in_url = target.endpoint.rpartition("@")[0].partition("//")[2].partition(":")[2]
    secrets = [in_url, unquote(in_url), *(os.environ.get(name, "") for name in _SECRET_VARIABLES)]
    secrets += [value for name, value in target.client_options.items() if any(word in name for word in _SECRET_WORDS)]
    for secret in sorted(filter(None, secrets), key=len, reverse=True):
        words = words.replace(secret, "***")
    return words


@contextmanager
def explaining(step: str, target: Target) -> Iterator[None]:
    """Turn whatever a client library raises into an `InputError` that is safe to print."""
    try:
        yield
    except Exception as error:
        raise InputError(f"cannot {step}: {describe_failure(error, target)}") from None
