"""Connects what was found, and writes it as a scenario file."""

from __future__ import annotations

import json
import re
from collections import Counter
from dataclasses import dataclass
from decimal import Decimal
from typing import TYPE_CHECKING

from latecomer._importing.model import REQUIRED, Line, Notes, Resource, Value
from latecomer._importing.pubsub import Subscription, short_name

if TYPE_CHECKING:
    from latecomer._importing.services import Service

_KINDS = ("publisher", "topic", "subscription", "consumer")
_RESERVED = (*_KINDS, "downstream", "fault", "variation", REQUIRED)


@dataclass(eq=False)
class _Section:
    kind: str
    name: str
    lines: dict[str, Line]
    links: dict[str, _Section]


def _written(value: Value) -> str:
    if not isinstance(value, Decimal):
        return json.dumps(int(value) if isinstance(value, float) and value.is_integer() else value, ensure_ascii=False)
    if value > 0 and value % 86400 == 0:
        return f'"{value / 86400:.0f}d"'
    return f'"{(value * 1000).normalize():f}ms"' if 0 < value < 1 else f'"{value.normalize():f}s"'


class Writer:
    """Gives each topic that is read a publisher, and each subscription a consumer."""

    def __init__(self, topics: list[Resource], notes: Notes) -> None:
        self._notes = notes
        self._known_topics = topics
        self._sections: list[_Section] = []
        self._topics: dict[str, _Section] = {}
        self.preset = "pubsub-push"

    def write(self, pairs: list[tuple[Subscription, Service | None]]) -> str:
        """Return the file's text, below its opening comment."""
        if all(subscription.value("delivery") == "streaming-pull" for subscription, _ in pairs):
            self.preset = "pubsub-streaming-pull"
        self._add_topics([subscription for subscription, _ in pairs])
        for subscription, service in pairs:
            self._add_subscription(subscription, service)
        counts = Counter(section.kind for section in self._sections)
        self._choose_names(counts)
        self._sections.sort(key=lambda section: _KINDS.index(section.kind))
        blocks = [self._block(section, counts) for section in self._sections]
        return "\n\n".join([f'extends = "{self.preset}"', *filter(None, blocks)]) + "\n"

    def _add(self, kind: str, name: str, lines: dict[str, Line], **links: _Section) -> _Section:
        self._sections.append(_Section(kind, name, lines, links))
        return self._sections[-1]

    def _add_topics(self, subscriptions: list[Subscription]) -> None:
        # Terraform may name by its last part a topic that gcloud names in full.
        paths: dict[str, set[str]] = {}
        named = [path for each in subscriptions for path in (each.topic, each.dead_letter_topic)]
        for path in filter(lambda path: "/" in path, [*named, *(topic.name for topic in self._known_topics)]):
            paths.setdefault(short_name(path), set()).add(path)
        full = {name: min(choices) for name, choices in paths.items() if len(choices) == 1}
        for each in subscriptions:
            each.topic, each.dead_letter_topic = (full.get(path, path) for path in (each.topic, each.dead_letter_topic))
            if each.topic not in self._topics:
                self._topics[each.topic] = self._add("topic", short_name(each.topic), {})
            if each.topic_retention:
                self._topics[each.topic].lines["retention"] = each.topic_retention
        for topic in self._known_topics:
            if section := self._topics.get(full.get(topic.name, topic.name)):
                section.lines.update(topic.lines)
                topic.report(self._notes)
            else:
                self._notes.add("ignored", f"{topic.fields.origin}: no imported subscription reads this topic")

        # A topic that only dead letters reach needs no publisher.
        fed = set(self._topics) - {each.dead_letter_topic for each in subscriptions if self._forwards(each)}
        ordered = {each.topic for each in subscriptions if each.value("ordering")}
        for path, section in self._topics.items():
            if path in fed or not fed:
                lines = {"rate": Line(REQUIRED, 'Messages published, such as "50/s".')}
                if path in ordered:
                    lines["keys"] = Line(100, "How many ordering keys are in use.", "example")
                    self._notes.add("assumed", "there are 100 ordering keys; set the publisher's keys")
                self._add("publisher", f"{section.name}-publisher", lines, topic=section)

    def _forwards(self, subscription: Subscription) -> bool:
        is_read = subscription.dead_letter_topic in self._topics and subscription.dead_letter_topic != ""
        return is_read and isinstance(subscription.value("dead_letter.max_attempts"), int)

    def _add_subscription(self, subscription: Subscription, service: Service | None) -> None:
        section = self._add(
            "subscription", subscription.name, subscription.lines, topic=self._topics[subscription.topic]
        )
        if self._forwards(subscription):
            section.links["dead_letter.topic"] = self._topics[subscription.dead_letter_topic]
        lines = {"service_time": Line(REQUIRED, 'Such as "80ms", or { dist = "lognormal", p50 = "80ms", p99 = "2s" }.')}
        if subscription.value("delivery") == "streaming-pull":
            lines["client"] = Line("python", 'Or "java", "go", "node".', "example")
            lines |= self._pulling(service)
            self._notes.add("assumed", "pull subscribers use the Python library's defaults; set the consumer's client")
        elif service:
            lines |= service.lines
        else:
            self._notes.add(
                "assumed",
                "a push endpoint handles 1,000 requests at once; import its app.yaml or Cloud Run service too, "
                "or set the consumer's instances and concurrency",
            )
        self._add("consumer", f"{subscription.name}-consumer", lines, subscription=section)

    def _pulling(self, service: Service | None) -> dict[str, Line]:
        """No request reaches a service that pulls, so it stays at its minimum and its request limits do nothing."""
        if service is None:
            return {"instances": Line(1, "How many processes pull.", "example")}
        self._notes.add("ignored", f"{service.fields.origin}: scaling and limits on requests, since it pulls")
        count = service.value("instances") or service.value("min_instances") or REQUIRED
        kept = {key: line for key, line in service.lines.items() if key in ("vcpus", "memory", "instance_class")}
        return {"instances": Line(count, "How many processes pull."), **kept}

    def _choose_names(self, counts: Counter[str]) -> None:
        """Name a lone section after its kind, so that paths read as they do in the manual."""
        taken = set(_RESERVED)
        repeats: Counter[str] = Counter()
        for section in sorted(self._sections, key=lambda each: each.kind != "subscription"):
            if counts[section.kind] == 1:
                section.name = section.kind
                continue
            name = re.sub(r"[^\w-]", "_", section.name).lstrip("-").encode()[:220].decode(errors="ignore")
            stem = name = f"{name}-{section.kind}".lstrip("-") if name in taken or not name else name
            while name in taken:
                repeats[stem] += 1
                name = f"{stem}-{repeats[stem] + 1}"
            taken.add(name)
            section.name = name

    def _block(self, section: _Section, counts: Counter[str]) -> str:
        is_listed = counts[section.kind] > 1
        rows = [(f"name = {_written(section.name)}", "")] if is_listed else []
        for setting, other in section.links.items():
            if counts[other.kind] > 1 or setting == "dead_letter.topic":
                rows.append((f"{setting} = {_written(other.name)}", ""))
        for setting, line in section.lines.items():
            if line.value == REQUIRED:
                self._notes.add("required", f"{section.name}.{setting}")
            remark = line.remark if line.value == REQUIRED else f"[{line.basis}] {line.remark}".rstrip()
            rows.append((f"{setting} = {_written(line.value)}", remark))
        if not rows:
            return ""
        width = max((len(code) for code, remark in rows if remark), default=0)
        heading = f"[[{section.kind}]]" if is_listed else f"[{section.kind}]"
        return "\n".join([heading, *(f"{code:{width}}  # {remark}" if remark else code for code, remark in rows)])
