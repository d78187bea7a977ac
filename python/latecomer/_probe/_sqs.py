"""SQS through boto3: a standard or FIFO queue, long polls, and a delete after each message."""

from __future__ import annotations

import re
from contextlib import suppress
from itertools import count
from typing import TYPE_CHECKING

import boto3
import botocore.session
from botocore.config import Config
from botocore.exceptions import ClientError

from latecomer._core import InputError
from latecomer._probe._broker import Broker, Handler

if TYPE_CHECKING:
    from latecomer._probe._plan import Target

_REGION_IN_HOST = re.compile(r"(?:^|\.)sqs(?:-fips)?\.([a-z]+(?:-[a-z]+)+-\d+)\.")
_LONG_POLL_SECONDS = 20


class Client(Broker):
    """The probe's client for SQS."""

    options = ("prefetch", "lease", "region", "instance_credentials")

    def __init__(self, target: Target) -> None:
        super().__init__(target)
        url = self.split_endpoint(("https", "http"), "https://sqs.eu-west-1.amazonaws.com")
        if url.path.strip("/") or url.username:
            raise InputError("the endpoint is the service's address alone; the probe creates a queue of its own")
        in_host = _REGION_IN_HOST.search(url.hostname or "")
        self._region = target.region or (in_host and in_host[1])
        if not self._region:
            raise InputError("the endpoint does not name a region, so give one")
        if self.prefetch > 10:
            raise InputError("SQS hands out at most 10 messages at a time, so that is the largest prefetch")
        self._is_fifo = target.broker == "sqs-fifo"
        self.name += ".fifo" if self._is_fifo else ""
        self.redelivery_seconds = self.whole_lease(30, 1, 43_200)
        self._url: str | None = None
        self._numbers = count()

    def connect(self) -> None:
        core = botocore.session.get_session()
        core.set_config_variable("region", self._region)
        # The mode "auto" asks the metadata service for its region.
        core.set_config_variable("defaults_mode", "legacy")
        if not self.target.instance_credentials:
            for source in ("iam-role", "container-role"):
                core.get_component("credential_provider").remove(source)
        if core.get_credentials() is None:
            raise InputError(
                "found no AWS credentials in the environment or the profile; "
                "--instance-credentials allows those of this machine's metadata service"
            )
        config = Config(
            connect_timeout=self.request_seconds,
            read_timeout=self.request_seconds + _LONG_POLL_SECONDS,
            retries={"mode": "standard"},
        )
        self._sqs = boto3.Session(botocore_session=core).client("sqs", endpoint_url=self.target.endpoint, config=config)

    def create(self) -> None:
        attributes = {"VisibilityTimeout": str(self.redelivery_seconds)}
        if self._is_fifo:
            attributes["FifoQueue"] = "true"
        self._url = self._sqs.create_queue(QueueName=self.name, Attributes=attributes)["QueueUrl"]

    def _find_url(self) -> str:
        url: str = self._url or self._sqs.get_queue_url(QueueName=self.name)["QueueUrl"]
        return url

    def publish(self, key: str, body: bytes) -> None:
        fifo = {"MessageGroupId": key, "MessageDeduplicationId": str(next(self._numbers))} if self._is_fifo else {}
        self._sqs.send_message(QueueUrl=self._url, MessageBody=body.decode(), **fifo)

    def flush(self) -> None:
        """Each send has already waited for its answer."""

    def remove(self) -> None:
        with suppress(self._sqs.exceptions.QueueDoesNotExist):
            self._sqs.delete_queue(QueueUrl=self._find_url())

    def close(self) -> None:
        self._sqs.close()

    def consume(self, handle: Handler) -> None:
        self.connect()
        url = self._find_url()
        handle.set_ready(True)
        while True:
            batch = self._sqs.receive_message(
                QueueUrl=url, MaxNumberOfMessages=self.prefetch, WaitTimeSeconds=_LONG_POLL_SECONDS
            )
            for message in batch.get("Messages", []):
                handle(message["Body"].encode())
                try:
                    self._sqs.delete_message(QueueUrl=url, ReceiptHandle=message["ReceiptHandle"])
                except ClientError as error:
                    # The visibility timeout has passed, so the message comes again, which is what is being measured.
                    if error.response["Error"]["Code"] not in ("ReceiptHandleIsInvalid", "InvalidParameterValue"):
                        raise

    def settings(self) -> dict[str, object]:
        return {
            "consumer.max_messages": self.prefetch,
            "subscription.visibility_timeout": f"{self.redelivery_seconds}s",
        }
