"""Kafka through confluent-kafka: keyed messages, and one consumer group that handles them at least once."""

from __future__ import annotations

import logging
import os
import re
import time
from typing import TYPE_CHECKING, Any

from confluent_kafka import Consumer, KafkaError, KafkaException, Producer
from confluent_kafka.admin import AdminClient, NewTopic

from latecomer._core import InputError
from latecomer._probe._broker import PASSWORD_VARIABLE, Broker, Handler
from latecomer._probe._kafka_cluster import advertised_by

if TYPE_CHECKING:
    from latecomer._probe._plan import Target

_ADDRESS = re.compile(r"(\[[0-9a-f:.]+\]|[\w.-]+):(\d{1,5})")
_RESERVED = ("bootstrap.servers", "metadata.broker.list", "group.id", "transactional.id")
_HEARTBEAT_SECONDS = 3
_NOT_THERE = (KafkaError.UNKNOWN_TOPIC_OR_PART, KafkaError.GROUP_ID_NOT_FOUND)


class Client(Broker):
    """The probe's client for Kafka."""

    options = ("partitions", "lease", "follow_advertised", "client_options")

    def __init__(self, target: Target) -> None:
        super().__init__(target)
        self._addresses = [address.strip().lower() for address in target.endpoint.split(",")]
        if not all(map(_ADDRESS.fullmatch, self._addresses)):
            raise InputError("the endpoint must be HOST:PORT, or several with commas between them")
        for name in _RESERVED:
            if name in target.client_options:
                raise InputError(f"{name} cannot be a client option: the probe chooses where it connects and as what")
        self._partitions = target.partitions or target.consumers
        self._session_seconds = self.whole_lease(45, 1, 3600)
        self.redelivery_seconds = self._session_seconds + 2 * _HEARTBEAT_SECONDS
        self._last_error = "no answer"
        self._refusal: Any = None

    def _configure(self, own: dict[str, object]) -> dict[str, Any]:
        silent = logging.Logger("librdkafka")
        silent.disabled = True
        common = {"bootstrap.servers": ",".join(self._addresses), "logger": silent, "error_cb": self._on_error}
        password = os.environ.get(PASSWORD_VARIABLE)
        return common | own | ({"sasl.password": password} if password else {}) | self.target.client_options

    def _on_error(self, error: Any) -> None:
        if error.code() != KafkaError._ALL_BROKERS_DOWN:
            self._last_error = error.str()

    def _on_delivery(self, error: Any, _message: Any) -> None:
        self._refusal = self._refusal or error

    def _check_advertised(self) -> None:
        if self.target.client_options.get("security.protocol", "plaintext").lower() != "plaintext":
            raise InputError(
                "with TLS or SASL, the addresses that the cluster sends its clients on to cannot be checked first; "
                "allow them with --follow-advertised"
            )
        advertised = {other for address in self._addresses for other in advertised_by(address, self.request_seconds)}
        if others := sorted(advertised.difference(self._addresses)):
            raise InputError(
                f"the cluster sends its clients on to {','.join(others)}, which the endpoint does not name; "
                "name them there, or allow them with --follow-advertised"
            )

    def connect(self) -> None:
        if not self.target.follow_advertised:
            self._check_advertised()
        self._admin = AdminClient(self._configure({}))
        try:
            self._admin.list_topics(timeout=self.request_seconds)
        except KafkaException:
            self._admin.poll(0)
            del self._admin
            raise InputError(self._last_error) from None
        # These two make librdkafka place and retry messages as the Java client does by default.
        as_java = {"partitioner": "murmur2_random", "enable.idempotence": True}
        self._producer = Producer(self._configure({**as_java, "on_delivery": self._on_delivery}))

    def create(self) -> None:
        topic = NewTopic(self.name, num_partitions=self._partitions)
        self._admin.create_topics([topic], request_timeout=self.request_seconds)[self.name].result()

    def publish(self, key: str, body: bytes) -> None:
        self._producer.poll(0)
        while True:
            try:
                self._producer.produce(self.name, body, key)
            except BufferError:
                self._producer.poll(0.01)
            else:
                return

    def flush(self) -> None:
        deadline = time.monotonic() + self.target.patience
        while self._producer.flush(0.2):
            if time.monotonic() > deadline:
                raise InputError(self._last_error)
        if self._refusal:
            raise KafkaException(self._refusal)

    def remove(self) -> None:
        # A message sent after this could create the topic again.
        self._producer.purge()
        try:
            self._admin.delete_topics([self.name], request_timeout=self.request_seconds)[self.name].result()
        except KafkaException as error:
            if error.args[0].code() not in _NOT_THERE:
                raise

    def close(self) -> None:
        del self._producer, self._admin

    def consume(self, handle: Handler) -> None:
        own = {
            "group.id": self.name,
            "auto.offset.reset": "earliest",
            "session.timeout.ms": self._session_seconds * 1000,
            "max.poll.interval.ms": max(300, self._session_seconds) * 1000,
            # By default the offset is stored before the handler runs, so that a crash can lose a message.
            "enable.auto.offset.store": False,
        }
        consumer = Consumer(self._configure(own))
        consumer.subscribe(
            [self.name], on_assign=lambda *_: handle.set_ready(True), on_revoke=lambda *_: handle.set_ready(False)
        )
        while True:
            message = consumer.poll(1)
            if message is None:
                continue
            if error := message.error():
                # A new topic is not yet known to every broker.
                if error.code() in _NOT_THERE or error.retriable():
                    continue
                raise KafkaException(error)
            handle(message.value())
            try:
                consumer.store_offsets(message)
            except KafkaException as refusal:
                # The partition has moved, and its new owner will handle the message again.
                if refusal.args[0].code() != KafkaError._STATE:
                    raise

    def settings(self) -> dict[str, object]:
        return {
            "topic.partitions": self._partitions,
            "publisher.partitioner": "murmur2",
            "subscription.session_timeout": f"{self._session_seconds}s",
            "consumer.library": "librdkafka",
            "consumer.commit.by": "poll",
        }
