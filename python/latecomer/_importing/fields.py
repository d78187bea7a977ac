"""Typed access to one resource's fields, which remembers what was never read."""

from __future__ import annotations

import re
from decimal import Decimal
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from latecomer._core import InputError

if TYPE_CHECKING:
    from collections.abc import Callable


_NUMBER = r"(\d{1,20}(?:\.\d{0,20})?|\.\d{1,20})"
_SECONDS = {"ms": Decimal("0.001"), "s": Decimal(1), "m": Decimal(60), "h": Decimal(3600), "d": Decimal(86400)}
_BYTES = {"": 1, "k": 10**3, "m": 10**6, "g": 10**9, "ki": 2**10, "mi": 2**20, "gi": 2**30}


class Unknown(Exception):  # noqa: N818 - it is passed around as a value too
    """A value that the files do not determine."""

    def __init__(self, cause: str, sketch: str = "") -> None:
        """`cause` names a reference or a function; `sketch` is the value's text, with references left in it."""
        super().__init__(cause)
        self.cause = cause
        self.sketch = sketch


@lru_cache(maxsize=1024)
def normal(key: str) -> str:
    """Make the API's camelCase and Terraform's snake_case the same."""
    return re.sub(r"[\s_-]", "", key).lower()


def to_number(value: object) -> Decimal:
    """Read a number that is not negative, which may be written as text."""
    if not re.fullmatch(_NUMBER + r"([eE][-+]?\d{1,2})?", str(value).strip().removeprefix("+")):
        raise ValueError("a number")
    number = Decimal(str(value).strip())
    if number >= 10**15:
        raise ValueError("a smaller number")
    return number


def to_count(value: object) -> int:
    """Read a whole number."""
    number = to_number(value)
    if number != int(number):
        raise ValueError("a whole number")
    return int(number)


def to_share(value: object) -> float:
    """Read a share."""
    if to_number(value) > 1:
        raise ValueError("a share from 0 to 1")
    return float(to_number(value))


def to_flag(value: object) -> bool:
    """Read any of YAML's words for true and false."""
    word = str(value).strip().lower()
    if word not in {"true", "yes", "on", "1", "false", "no", "off", "0"}:
        raise ValueError("true or false")
    return word in {"true", "yes", "on", "1"}


def to_text(value: object) -> str:
    """Read a single value as text."""
    if isinstance(value, dict | list):
        raise ValueError("text")
    return str(value).strip()


def to_seconds(value: object) -> Decimal:
    """Read a duration. Google's formats count in seconds where they give no unit."""
    if isinstance(value, dict) and set(value) <= {"seconds", "nanos"}:
        return to_number(value.get("seconds", 0)) + to_number(value.get("nanos", 0)) / 10**9
    text = str(value).lower().replace(" ", "")
    part = _NUMBER + "(ms|s|m|h|d)"
    if len(text) < 100 and re.fullmatch(f"(?:{part})+", text):
        return sum((Decimal(number) * _SECONDS[unit] for number, unit in re.findall(part, text)), Decimal(0))
    try:
        return to_number(value)
    except ValueError:
        raise ValueError('a duration such as "600s"') from None


def to_cores(value: object) -> float:
    """Read Kubernetes' notation, in which 500m is half a core."""
    text = str(value).strip()
    return float(to_number(text[:-1]) / 1000 if text.endswith("m") else to_number(text))


def to_bytes(value: object) -> int:
    """Read Kubernetes' notation, such as 512Mi."""
    match = re.fullmatch(_NUMBER + r" ?([kmg]i?|)b?", str(value).strip().lower())
    if not match:
        raise ValueError('a size such as "512Mi"')
    return int(Decimal(match[1]) * _BYTES[match[2]])


def _is_empty(value: object) -> bool:
    return value is None or value in ("", [], {})


class Fields:
    """A mapping from a file. Messages name its fields, and quote no value that could be a secret."""

    def __init__(self, data: dict[str, Any] | Unknown, origin: str, path: str = "") -> None:
        """`origin` names the file and the resource, and `path` the place of a nested mapping."""
        self.origin = origin
        self.unknown = data if isinstance(data, Unknown) else None
        self._path = path
        self._items: dict[str, tuple[str, Any]] = {}
        self._read: set[str] = set()
        self._children: dict[str, list[Fields]] = {}
        for key, value in ({} if isinstance(data, Unknown) else data).items():
            if self._items.setdefault(normal(key), (key, value))[1] is not value:
                raise InputError(f"{origin}: {path}{key[:80]} is given twice")

    def __contains__(self, key: str) -> bool:
        """Whether the field is there, even if it is empty."""
        return normal(key) in self._items

    def peek(self, key: str) -> Any:
        """Return a field as it is, without counting it as read."""
        return self.unknown or self._items.get(normal(key), ("", None))[1]

    def skip(self, *keys: str) -> None:
        """Count fields as read."""
        self._read.update(map(normal, keys))

    def get[T](self, key: str, convert: Callable[[object], T]) -> T | Unknown | None:
        """Return a field converted; None if it is absent or empty."""
        self.skip(key)
        value = self.peek(key)
        if isinstance(value, Unknown):
            return value
        try:
            return None if _is_empty(value) else convert(value)
        except ValueError as error:
            found = "a list or mapping" if isinstance(value, dict | list) else ascii(value)[:40]
            raise self.refusal(key, f"expected {error}, not {found}") from None

    def blocks(self, key: str) -> list[Fields]:
        """Return the mappings under a key. Terraform holds even a single block in a list."""
        if normal(key) not in self._children:
            self.skip(key)
            value = self.peek(key)
            values = value if isinstance(value, list) else [] if value is None or value == "" else [value]
            if not all(isinstance(each, dict | Unknown) for each in values):
                raise self.refusal(key, "expected a mapping of fields")
            self._children[normal(key)] = [Fields(each, self.origin, self.name_of(key) + ".") for each in values]
        return self._children[normal(key)]

    def block(self, key: str) -> Fields:
        """Return the one mapping under a key, which is empty if there is none."""
        blocks = self.blocks(key)
        if len(blocks) > 1:
            raise self.refusal(key, "it is given more than once")
        return blocks[0] if blocks else Fields({}, self.origin, self.name_of(key) + ".")

    def name_of(self, key: str) -> str:
        """Return a field's path, as the file spells it."""
        return self._path + self._items.get(normal(key), (key,))[0]

    def refusal(self, key: str, reason: str) -> InputError:
        """Make the error for a field."""
        return InputError(f"{self.origin}: {self.name_of(key)}: {reason}")

    def unread(self) -> list[str]:
        """Return the paths of fields that hold something and were never read."""
        paths = []
        for key, (name, value) in self._items.items():
            if key not in self._read and not _is_empty(value):
                paths.append(self._path + name)
            paths += [path for child in self._children.get(key, []) for path in child.unread()]
        return list(dict.fromkeys(paths))
