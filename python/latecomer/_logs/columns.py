"""Which of a log's columns holds what."""

from __future__ import annotations

import difflib
import json
import re
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from latecomer._core import InputError

if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator, Mapping

TIME_ROLES = ("sent", "published", "received", "finished")
ROLES = ("sequence", *TIME_ROLES, "id", "key", "source", "size", "by")


def _time_names(words: str, stems: str) -> list[str]:
    """Spell out names of times. A stem, such as "event", is one only with an ending."""
    endings = ("at", "time", "timestamp", "ts", "on", "datetime")
    names = [name for word in words.split() for name in (word, f"time{word}", f"t{word}", f"ts{word}")]
    names += [word + ending for word in (*words.split(), *stems.split()) for ending in endings]
    order = [*words.split(), *stems.split()]
    return sorted(names, key=lambda name: next(place for place, word in enumerate(order) if word in name))


# In lower case without separators, and the likeliest first.
_NAMES = {
    "sequence": [
        "sequence",
        "seq",
        "sequencenumber",
        "seqno",
        "seqnum",
        "seqnr",
        "sequenceno",
        "sequencenum",
        "sequenceid",
        "seqid",
        "counter",
    ],
    "sent": _time_names("sent send produced emitted created", "event produce create tx"),
    "published": _time_names("published enqueued", "publish enqueue broker approximatearrival"),
    "received": _time_names(
        "received receive recv handled started consumed arrived arrival",
        "start consume delivered delivery rx processed",
    ),
    "finished": _time_names("finished completed", "finish done end ended acked ack"),
    "id": ["messageid", "msgid", "eventid", "id", "uuid"],
    "key": ["key", "orderingkey", "partitionkey", "messagekey", "messagegroupid"],
    "source": ["source", "sourceid", "publisher", "publisherid", "producer", "producerid", "sender", "senderid"],
    "size": ["size", "sizebytes", "bytes"],
    "by": ["run", "subscription", "subscriptionname"],
    "nominal_rate": ["nominalrate"],
    "some_time": ["timestamp", "time", "ts", "datetime"],
}
# Only inside these does a field's name speak of the message; `user.id` does not.
_ENVELOPES = {
    "attributes",
    "jsonpayload",
    "payload",
    "message",
    "data",
    "body",
    "value",
    "headers",
    "labels",
    "metadata",
}
# Columns that may say which step of a delivery a row is about.
_LABELS = {"msg", "message", "event", "eventtype", "type", "action", "stage", "phase", "step", "direction", "kind"}
_COUNTS = {"outoforder", "ooo", "late1", "reordered"}
_KNOWN = {name for names in _NAMES.values() for name in names} | _ENVELOPES | _COUNTS | {"offset", "partition"}
_UNITS = {
    word: unit
    for unit, words in {
        "s": "s sec secs seconds",
        "ms": "ms msec millis milliseconds",
        "us": "us µs μs usec micros microseconds",
        "ns": "ns nsec nanos nanoseconds",
    }.items()
    for word in words.split()
}


def words_of(name: str) -> list[str]:
    """Split `publishTime` or `Publish time (ms)` into lower-case words."""
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-z])", " ", name).lower())


def _essence(name: str) -> str:
    """Reduce a name to what it says, without its unit."""
    words = words_of(name)
    while len(words) > 1 and (words[-1] in _UNITS or words[-1] in ("utc", "epoch", "unix", "iso")):
        words.pop()
    return "".join(words)


def count_familiar(header: Iterable[str], given: Iterable[str]) -> int:
    """Count the distinct cells of a line that are known or wanted as names of columns."""
    wanted = _KNOWN | {_essence(part) for name in given for part in (name, name.partition(".")[0])}
    short = [cell for cell in header if len(cell) < 200]
    return len(
        {_essence(cell) for cell in short} & wanted | {_essence(cell.partition(".")[0]) for cell in short} & _ENVELOPES
    )


def is_table_of_counts(header: Iterable[str]) -> bool:
    """Tell a row for each run from a row for each delivery, which would show the sending order."""
    names = {_essence(name) for name in header}
    shows_order = any(names.intersection(_NAMES[role]) for role in ("sequence", "sent", "published"))
    return bool(names & _COUNTS and names & {"received", "total", "deliveries"}) and not shows_order


@dataclass(frozen=True)
class Step:
    """One level down into JSON: a member of an object, or an entry of a list of `{label: name, "value": ...}`."""

    name: str
    label: str = ""


@dataclass(frozen=True)
class Field:
    """A column, or something nested in one."""

    column: str
    steps: tuple[Step, ...] = ()

    @property
    def name(self) -> str:
        """As users write it."""
        return ".".join([self.column, *(step.name for step in self.steps)])

    @property
    def unit(self) -> str:
        """The unit that its name ends in, if any."""
        return _UNITS.get(["", *words_of(self.name)[1:]][-1], "")

    @property
    def meaning(self) -> str:
        """The essence of its last part; empty if that is not about the message."""
        *outer, last = self.name.split(".")
        return _essence(last) if all(_essence(part) in _ENVELOPES for part in outer) else ""


def _nested(parent: Field, value: object) -> Iterator[Field]:
    yield parent
    if len(parent.steps) > 6:
        return
    if isinstance(value, str) and value.lstrip()[:1] in ("{", "["):
        try:
            value = json.loads(value)
        except ValueError, RecursionError:
            return
    if isinstance(value, dict):
        for name, inner in value.items():
            yield from _nested(Field(parent.column, (*parent.steps, Step(name))), inner)
    for entry in value if isinstance(value, list) else ():
        for label in ("key", "name"):
            if isinstance(entry, dict) and isinstance(entry.get(label), str) and "value" in entry:
                yield Field(parent.column, (*parent.steps, Step(entry[label], label)))


def fields_in(columns: Iterable[str], sample: Iterable[Mapping[str, object]]) -> list[Field]:
    """List the columns, and what some rows show to be nested in them."""
    found = dict.fromkeys(map(Field, columns))
    for row in sample:
        for column, value in row.items():
            if isinstance(value, dict | list) or (isinstance(value, str) and value.lstrip()[:1] in ("{", "[")):
                found.update(dict.fromkeys(_nested(Field(column), value)))
    return sorted(found, key=lambda each: len(each.steps))


def labels_in(fields: list[Field]) -> list[Field]:
    """List the fields that may tell one kind of row from another."""
    parents = {Field(each.column, each.steps[:-1]) for each in fields if each.steps}
    return [each for each in fields if each.meaning in _LABELS and each not in parents]


def _suggestion(fields: list[Field]) -> str:
    """Point out a likely field in a record that is not searched unaided."""
    for role in ("sequence", "sent", "published"):
        for each in fields:
            if _essence(each.name.rpartition(".")[2]) in _NAMES[role] and not each.meaning:
                return f", perhaps --{role} {each.name[:80]}"
    return ""


def _listing(fields: list[Field]) -> str:
    return ", ".join(each.name[:40] for each in fields[:30]) + (", ..." if len(fields) > 30 else "")


def find_field(name: str, fields: list[Field], origin: str) -> Field:
    """Find a field by its name, in any letter case, or by the end of its path."""
    wanted = "".join(words_of(name))
    for matches in (
        [each for each in fields if each.name == name],
        [each for each in fields if wanted and "".join(words_of(each.name)) == wanted],
        [each for each in fields if each.name.lower().endswith(f".{name.lower()}")],
    ):
        if len({each.name for each in matches}) > 1:
            raise InputError(f'{origin}: "{name}" is ambiguous; write one of {_listing(matches)}')
        if matches:
            return matches[0]
    nearest = difflib.get_close_matches(name, [each.name for each in fields[:2000]], 1)
    advice = f'Did you mean "{nearest[0]}"?' if nearest else f"It has {_listing(fields)}"
    raise InputError(f'{origin}: there is no column "{name}". {advice}')


@dataclass
class Choice:
    """The fields to read, by role, and what their names say of the log."""

    fields: dict[str, Field] = field(default_factory=dict)
    is_trace: bool = False
    guessed_received: str = ""
    numbered_per: str = ""
    notes: list[str] = field(default_factory=list)


def choose(fields: list[Field], given: Mapping[str, str], wants_sizes: bool, origin: str) -> Choice:
    """Take the columns that were named ("none" turns one off), and find the obvious ones for the other roles."""
    choice = Choice({role: find_field(name, fields, origin) for role, name in given.items() if name != "none"})
    chosen = choice.fields
    by_meaning = {each.meaning: each for each in reversed(fields) if each not in chosen.values()}
    names = {_essence(each.name) for each in fields}
    choice.is_trace = names >= {"consumer", "sequence", "attempt", "cause", "arrived", "instance", "result"}
    is_cloud_logging = bool(names & {"insertid", "logname", "jsonpayload"}) or (
        "receivetimestamp" in names and "timestamp" in names
    )
    if is_cloud_logging:
        # This is when Cloud Logging took in the entry, not when the handler took in the message.
        by_meaning.pop("receivetimestamp", None)

    def find(role: str) -> Field | None:
        return next((by_meaning[name] for name in _NAMES[role] if name in by_meaning), None)

    closed = set(given) | (set() if wants_sizes else {"size"}) | ({"nominal_rate"} if "by" in given else set())
    if chosen.keys() & {"sent", "published"} and "sequence" not in given:
        closed |= {"sequence", "sent"}
    for role in (*ROLES, "nominal_rate"):
        if role not in closed and (found := find(role)):
            chosen[role] = found
    if not (chosen.keys() | closed) & {"sequence", "source"} and {"offset", "partition"} <= by_meaning.keys():
        chosen.update(sequence=by_meaning["offset"], source=by_meaning["partition"])
        choice.numbered_per = "source"
    if choice.is_trace:
        chosen.update(cause=find_field("cause", fields, origin), ending=find_field("result", fields, origin))
        if "sequence" not in chosen and "id" not in given:
            chosen["id"] = find_field("sequence", fields, origin)

    if some_time := find("some_time"):
        has_send_time = bool(chosen.keys() & {"sent", "published"})
        if "received" not in chosen and "received" not in given:
            chosen["received"] = some_time
            choice.guessed_received = "" if has_send_time or is_cloud_logging else some_time.name
        elif not has_send_time and "sent" not in closed and not is_cloud_logging:
            chosen["sent"] = some_time
    is_bigquery_subscription = {"subscriptionname", "publishtime"} <= names and "published" in chosen
    if is_bigquery_subscription and "received" not in chosen and not given.keys() & {"received", "published"}:
        chosen["received"] = chosen.pop("published")
        choice.notes.append(
            "a BigQuery subscription's rows have no order and no receive time, so this is the order in which Pub/Sub "
            "got the messages; --received none takes the file's order"
        )
    if not chosen.keys() & {"sequence", "sent", "published"}:
        raise InputError(
            f"{origin}: no column shows the sending order. Name one with --sequence, --sent or --published"
            f"{_suggestion(fields)}. The header has {_listing(fields)}"
        )
    choice.fields = {role: chosen[role] for role in (*ROLES, "nominal_rate", "cause", "ending") if role in chosen}
    return choice
