"""Pub/Sub through google-cloud-pubsub: a topic, and one subscription that is read by streaming pull."""

from __future__ import annotations

import os
import re
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any

import google.auth
import google.auth.compute_engine
import grpc
from google.api_core.exceptions import NotFound
from google.api_core.retry import Retry
from google.cloud import pubsub_v1
from google.cloud.pubsub_v1.subscriber.scheduler import ThreadScheduler
from google.pubsub_v1.services.publisher.transports import PublisherGrpcTransport
from google.pubsub_v1.services.subscriber.transports import SubscriberGrpcTransport

from latecomer._core import InputError
from latecomer._probe._broker import Broker, Handler

if TYPE_CHECKING:
    from latecomer._probe._plan import Target

_PROJECT = re.compile(r"[\w.:-]+")


class Client(Broker):
    """The probe's client for Pub/Sub."""

    options = ("prefetch", "lease", "project", "ordering", "instance_credentials")

    def __init__(self, target: Target) -> None:
        super().__init__(target)
        url = self.split_endpoint(
            ("https", "http"), "https://pubsub.googleapis.com, or http://HOST:PORT to an emulator"
        )
        if url.path.strip("/") or url.username:
            raise InputError("the endpoint is the service's address alone; the probe creates a topic of its own")
        if not _PROJECT.fullmatch(target.project or ""):
            raise InputError("name the project to create the topic in, by its id; there is no default")
        self.preset = "pubsub-streaming-pull"
        self._is_emulator = url.scheme == "http"
        self._address = url.netloc if url.port else f"{url.netloc}:{80 if self._is_emulator else 443}"
        self._topic = f"projects/{target.project}/topics/{self.name}"
        self._subscription = f"projects/{target.project}/subscriptions/{self.name}"
        self.redelivery_seconds = self.whole_lease(10, 10, 600)
        self._bounded = {"timeout": self.request_seconds, "retry": Retry(timeout=self.request_seconds)}
        self._unanswered: deque[Any] = deque()

    def _find_credentials(self) -> Any:
        # google.auth.default would go on to the metadata service without being asked.
        gcloud = Path(os.environ.get("CLOUDSDK_CONFIG", "~/.config/gcloud")).expanduser()
        named = os.environ.get("GOOGLE_APPLICATION_CREDENTIALS")
        file = Path(named) if named else gcloud / "application_default_credentials.json"
        if named or file.exists():
            return google.auth.load_credentials_from_file(str(file))[0]
        if self.target.instance_credentials:
            return google.auth.compute_engine.Credentials()
        raise InputError(
            "found no Google credentials in GOOGLE_APPLICATION_CREDENTIALS or from gcloud's application-default login; "
            "--instance-credentials allows those of this machine's metadata service"
        )

    def connect(self) -> None:
        # The channel is made here so that no variable, such as PUBSUB_EMULATOR_HOST, can send it elsewhere.
        if self._is_emulator:
            self._channel = grpc.insecure_channel(self._address)
        else:
            self._channel = PublisherGrpcTransport.create_channel(self._address, self._find_credentials())
        self._publisher = pubsub_v1.PublisherClient(
            publisher_options=pubsub_v1.types.PublisherOptions(enable_message_ordering=self.target.ordering),
            transport=PublisherGrpcTransport(channel=self._channel),
        )
        self._subscriber = pubsub_v1.SubscriberClient(transport=SubscriberGrpcTransport(channel=self._channel))

    def create(self) -> None:
        self._publisher.create_topic(name=self._topic, **self._bounded)
        subscription = {
            "name": self._subscription,
            "topic": self._topic,
            "ack_deadline_seconds": self.redelivery_seconds,
            "enable_message_ordering": self.target.ordering,
            # Should the probe itself be killed, the subscription goes away by itself.
            "message_retention_duration": timedelta(days=1),
            "expiration_policy": {"ttl": timedelta(days=2)},
        }
        self._subscriber.create_subscription(subscription, **self._bounded)

    def publish(self, key: str, body: bytes) -> None:
        self._unanswered.append(self._publisher.publish(self._topic, body, key if self.target.ordering else ""))
        while self._unanswered and self._unanswered[0].done():
            self._unanswered.popleft().result()

    def flush(self) -> None:
        while self._unanswered:
            self._unanswered.popleft().result(self.target.patience)

    def remove(self) -> None:
        try:
            with suppress(NotFound):
                self._subscriber.delete_subscription(subscription=self._subscription, **self._bounded)
        finally:
            with suppress(NotFound):
                self._publisher.delete_topic(topic=self._topic, **self._bounded)

    def close(self) -> None:
        self._publisher.stop()
        self._channel.close()

    def consume(self, handle: Handler) -> None:
        def on_message(message: Any) -> None:
            handle(message.data)
            message.ack()

        self.connect()
        flow_control = pubsub_v1.types.FlowControl(
            max_messages=self.prefetch,
            min_duration_per_lease_extension=self.redelivery_seconds,
            max_duration_per_lease_extension=self.redelivery_seconds,
        )
        scheduler = ThreadScheduler(ThreadPoolExecutor(max_workers=1))
        stream = self._subscriber.subscribe(self._subscription, on_message, flow_control, scheduler)
        handle.set_ready(True)
        stream.result()

    def settings(self) -> dict[str, object]:
        return {
            "consumer.max_outstanding": self.prefetch,
            "subscription.ack_deadline": f"{self.redelivery_seconds}s",
            "subscription.ordering": self.target.ordering,
        }
