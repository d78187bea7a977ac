"""Pub/Sub's subscriptions and topics, as the API and Terraform describe them."""

import re
from dataclasses import dataclass
from decimal import Decimal

from latecomer._importing.fields import Fields, Unknown, to_count, to_flag, to_seconds, to_text
from latecomer._importing.model import REQUIRED, Line, Resource

_EXPORTS = ("bigquery_config", "cloud_storage_config", "bigtable_config")


@dataclass
class Subscription(Resource):
    """Topics are named by their paths. Of a push endpoint only the host is kept, and it is never written out."""

    topic: str = ""
    dead_letter_topic: str = ""
    host: str = ""
    topic_retention: Line | None = None
    is_export: bool = False


def is_subscription(fields: Fields) -> bool:
    """Whether a document describes a subscription."""
    keys = ("ack_deadline_seconds", "push_config", "retry_policy", "dead_letter_policy", "enable_message_ordering")
    return "/subscriptions/" in str(fields.peek("name")) or any(key in fields for key in ("topic", *keys))


def is_topic(fields: Fields) -> bool:
    """Whether a document describes a topic."""
    return "/topics/" in str(fields.peek("name"))


def short_name(path: str) -> str:
    """Return the last part of a resource's path."""
    return path.rpartition("/")[2]


def _reference(resource: Resource, fields: Fields, key: str) -> str:
    """Return a name. References that read alike are taken to mean the same thing, even if they are not resolved."""
    value = fields.get(key, to_text)
    if not isinstance(value, Unknown):
        return value or ""
    resource.note("unresolved", f"{fields.name_of(key)} depends on {value.cause}; only a name is missing")
    if not value.sketch and not re.fullmatch(r"[\w.-]+", value.cause):
        return f"{resource.name}-{key}"
    return re.sub(
        r"^(data\.)?google_pubsub_topic\.|\.(id|name)$", "", re.sub(r"[${}]", "", value.sketch or value.cause)
    )


def read_topic(fields: Fields) -> Resource:
    """Return a topic, named by its path."""
    topic = Resource(fields, "topic")
    topic.name = _reference(topic, fields, "name")
    topic.take("retention", fields, "message_retention_duration", to_seconds)
    return topic


def read_subscription(fields: Fields) -> Subscription:
    """Return a subscription, with the service's defaults for what is absent."""
    subscription = Subscription(fields, "subscription")
    subscription.name = short_name(_reference(subscription, fields, "name")) or "subscription"
    subscription.topic = _reference(subscription, fields, "topic")
    subscription.is_export = any(
        block.unknown is None and block.unread() for key in _EXPORTS for block in fields.blocks(key)
    )
    for key in _EXPORTS:
        if unknown := fields.block(key).unknown:
            subscription.note("assumed", f"there is no {key}, which depends on {unknown.cause}")
    if subscription.topic == "_deleted-topic_" or fields.get("detached", to_flag) is True:
        subscription.note("assumed", "it has no topic any more, and is modelled as if it had")

    subscription.take("exactly_once", fields, "enable_exactly_once_delivery", to_flag)
    _read_delivery(subscription)
    _read_deadline(subscription)
    subscription.take("ordering", fields, "enable_message_ordering", to_flag)
    subscription.take("retention", fields, "message_retention_duration", to_seconds)
    if isinstance(retention := fields.get("topic_message_retention_duration", to_seconds), Decimal):
        subscription.topic_retention = Line(retention)
    if fields.get("filter", to_text):
        subscription.lines["filter_share"] = Line(REQUIRED, "The share of messages that match the filter, such as 0.2.")
    _read_failures(subscription)
    return subscription


def _read_delivery(subscription: Subscription) -> None:
    push = subscription.fields.block("push_config")
    endpoint = push.get("push_endpoint", to_text)
    address = endpoint.sketch if isinstance(endpoint, Unknown) else endpoint or ""
    if match := re.match(r"https?://(?:[^/@]*@)?([^/:?#]*)", address.lower()):
        subscription.host = match[1][:253]
    if push.unknown and subscription.value("exactly_once") is not True:
        subscription.leave_blank("delivery", "push_config", push.unknown)
    elif endpoint and not push.unknown:
        subscription.lines["delivery"] = Line("push")
    else:
        subscription.lines["delivery"] = Line("streaming-pull", 'Or "pull", if your code calls Pull itself.')


def _read_deadline(subscription: Subscription) -> None:
    subscription.take("ack_deadline", subscription.fields, "ack_deadline_seconds", to_seconds)
    if subscription.value("ack_deadline"):
        return
    exactly_once = subscription.value("exactly_once")
    if exactly_once == REQUIRED:
        subscription.lines["ack_deadline"] = Line(REQUIRED, 'By default "10s", or "60s" with exactly-once.')
    else:
        subscription.lines["ack_deadline"] = Line(Decimal(60 if exactly_once else 10), "The service's default.")


def _read_failures(subscription: Subscription) -> None:
    fields = subscription.fields
    if fields.blocks("retry_policy"):
        retry = fields.block("retry_policy")
        subscription.take("retry.min_backoff", retry, "minimum_backoff", to_seconds, Decimal(10))
        subscription.take("retry.max_backoff", retry, "maximum_backoff", to_seconds, Decimal(600))
    dead_letter = fields.block("dead_letter_policy")
    subscription.dead_letter_topic = _reference(subscription, dead_letter, "dead_letter_topic")
    if subscription.dead_letter_topic or dead_letter.peek("max_delivery_attempts") not in (None, "", 0, "0"):
        subscription.take(
            "dead_letter.max_attempts", dead_letter, "max_delivery_attempts", lambda value: to_count(value) or 5, 5
        )
