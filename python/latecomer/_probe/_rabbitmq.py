"""RabbitMQ through pika: competing consumers on one classic queue, with manual acknowledgements."""

from __future__ import annotations

import os
from contextlib import suppress
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

import pika

from latecomer._probe._broker import PASSWORD_VARIABLE, Broker, Handler, explaining

if TYPE_CHECKING:
    from latecomer._probe._plan import Target

# The broker removes the queue this long after its last use, should the probe itself be killed.
_EXPIRES_MS = 3_600_000


class Client(Broker):
    """The probe's client for RabbitMQ."""

    options = ("prefetch",)

    def __init__(self, target: Target) -> None:
        super().__init__(target)
        url = self.split_endpoint(("amqp", "amqps"), "amqp://USER:PASSWORD@HOST:5672/VHOST")
        with explaining("use the endpoint", target):
            self._parameters = pika.URLParameters(url._replace(netloc=url.netloc.rpartition("@")[2]).geturl())
        if url.username is not None:
            password = unquote(url.password) if url.password else os.environ.get(PASSWORD_VARIABLE, "")
            self._parameters.credentials = pika.PlainCredentials(unquote(url.username), password)
        # A blocking connection sends no heartbeats while a handler sleeps, and would be dropped.
        self._parameters.heartbeat = 0
        self._parameters.blocked_connection_timeout = target.patience
        self._parameters.socket_timeout = self._parameters.stack_timeout = self.request_seconds

    def connect(self) -> None:
        self._connection = pika.BlockingConnection(self._parameters)
        self._channel = self._connection.channel()

    def create(self) -> None:
        arguments = {"x-queue-type": "classic", "x-expires": _EXPIRES_MS}
        self._channel.queue_declare(self.name, durable=True, arguments=arguments)

    def publish(self, key: str, body: bytes) -> None:
        self._channel.basic_publish("", self.name, body)

    def flush(self) -> None:
        # A channel answers in order, so this returns after the messages, or raises what they caused.
        self._channel.queue_declare(self.name, passive=True)

    def remove(self) -> None:
        # Ctrl-C may have left the first connection halfway through a frame.
        with pika.BlockingConnection(self._parameters) as connection:
            connection.channel().queue_delete(self.name)

    def close(self) -> None:
        with suppress(pika.exceptions.AMQPError):
            self._connection.close()

    def consume(self, handle: Handler) -> None:
        def on_message(channel: Any, method: Any, _properties: Any, body: bytes) -> None:
            handle(body)
            channel.basic_ack(method.delivery_tag)

        self.connect()
        self._channel.basic_qos(prefetch_count=self.prefetch)
        self._channel.basic_consume(self.name, on_message)
        handle.set_ready(True)
        self._channel.start_consuming()

    def settings(self) -> dict[str, object]:
        return {"consumer.prefetch": self.prefetch, "subscription.queue_type": "classic"}
