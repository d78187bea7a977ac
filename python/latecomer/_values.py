"""Turns the values that users pass into the plain data that the core reads."""

import datetime
import numbers
import os
from collections.abc import Iterable, Mapping
from typing import Any

from latecomer._core import InputError


def to_plain(value: Any) -> object:
    """Convert one level of a value that is not already a bool, number, string, list or dict."""
    if getattr(getattr(value, "dtype", None), "kind", "") == "m" and value.ndim == 0:
        return f"{value.astype('timedelta64[ns]').astype('int64')}ns"
    if isinstance(value, datetime.timedelta):
        nanoseconds = value // datetime.timedelta(microseconds=1) * 1000 + getattr(value, "nanoseconds", 0)
        return f"{nanoseconds / 1e9!r}s"
    if getattr(value, "ndim", None) == 0:
        return value.item()
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, numbers.Real):
        return float(value)
    if isinstance(value, Iterable) and not isinstance(value, bytes | set | frozenset):
        return list(value)
    raise InputError(f"a {type(value).__name__} cannot be the value of a setting")
