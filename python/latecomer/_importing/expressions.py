"""Evaluates Terraform's expressions as far as the files allow."""

from __future__ import annotations

import math
import operator
import re
from typing import TYPE_CHECKING, Any

from latecomer._core import InputError
from latecomer._importing.fields import Unknown
from latecomer._importing.reading import check_size

if TYPE_CHECKING:
    from collections.abc import Callable

    from latecomer._importing.hcl import Expression

Scope = dict[str, Any]


class Absent(Unknown):
    """An expression that Terraform itself would fail on, and that `try` therefore passes over."""


def known(value: Any) -> Any:
    """Return the value, or raise it if it is unknown."""
    if isinstance(value, Unknown):
        raise value
    return value


def _text(value: Any) -> str:
    if isinstance(known(value), bool):
        return str(value).lower()
    if value is None or isinstance(value, dict | list):
        raise TypeError
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def _flag(value: Any) -> bool:
    return {"true": True, "false": False}[_text(value)]


def _format(pattern: str, *values: Any) -> str:
    if re.search(r"%[^sdv]", pattern):
        raise Unknown("format()")
    check_size("the Terraform", 0, sum(len(_text(value)) for value in values) // 10)
    return re.sub(r"%[dv]", "%s", pattern) % tuple(map(_text, values))


def _join(separator: str, values: list[Any]) -> str:
    check_size("the Terraform", 0, len(separator) * len(values) // 10)
    return separator.join(map(_text, values))


def _flatten(values: list[Any]) -> list[Any]:
    return [leaf for value in values for leaf in (_flatten(value) if isinstance(known(value), list) else [value])]


def pairs_of(collection: Any) -> list[tuple[Any, Any]]:
    """Return keys and values in the order that Terraform visits them."""
    return sorted(collection.items()) if isinstance(known(collection), dict) else list(enumerate(collection))


_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "coalesce": lambda *values: [value for value in values if value not in (None, "")][0],  # noqa: RUF015
    "concat": lambda *lists: [value for each in lists for value in each],
    "contains": lambda values, value: value in map(known, values),
    "flatten": _flatten,
    "format": _format,
    "join": _join,
    "keys": sorted,
    "length": len,
    "lookup": lambda mapping, key, *default: mapping[key] if key in mapping else default[0],
    "lower": str.lower,
    "max": lambda *values: max(map(float, values)),
    "merge": lambda *maps: {key: value for each in maps for key, value in (each or {}).items()},
    "min": lambda *values: min(map(float, values)),
    "tobool": lambda value: None if value is None else _flag(value),
    "tolist": list,
    "tomap": dict,
    "tonumber": lambda value: None if value is None else float(value),
    "toset": lambda values: {
        _text(value): value for value in (values.values() if isinstance(values, dict) else values)
    },
    "tostring": lambda value: None if value is None else _text(value),
    "upper": str.upper,
    "values": lambda mapping: [value for _, value in pairs_of(mapping)],
}
_ARITHMETIC: dict[str, Callable[[float, float], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "%": math.fmod,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


class Evaluator:
    """Has a method for each kind of `Expression`."""

    def __init__(self, look_up: Callable[[str, str], Any]) -> None:
        """`look_up` resolves the first two words of a reference, such as ("var", "region")."""
        self._look_up = look_up
        self._work = 0

    def value(self, expression: Expression, scope: Scope) -> Any:
        """Return plain data, with an `Unknown` for each part that cannot be worked out."""
        self.spend(2)
        try:
            return getattr(self, f"_{expression[0]}")(scope, *expression[1:])
        except Unknown as unknown:
            return unknown.with_traceback(None)
        except InputError:
            raise
        except ArithmeticError, AttributeError, LookupError, TypeError, ValueError:
            return Absent("an expression that fails")

    def spend(self, work: int) -> None:
        """Refuse files whose expressions multiply without bound."""
        self._work += work
        check_size("the Terraform", 0, self._work // 2)

    def _weighed(self, value: Any) -> Any:
        self.spend(1 + len(value) // 50 if isinstance(value, str) else 1)
        for item in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
            self._weighed(item)
        return value

    def _constant(self, _: Scope, value: Any) -> Any:
        return value

    def _unevaluated(self, _: Scope, what: str) -> Any:
        return Unknown(what)

    def _group(self, scope: Scope, inner: Expression) -> Any:
        return self.value(inner, scope)

    def _variable(self, scope: Scope, name: str) -> Any:
        return scope.get(name, Unknown(name))

    def _template(self, scope: Scope, parts: list[Expression]) -> Any:
        values = [self.value(part, scope) for part in parts]
        if len(values) == 1:
            return values[0]
        text = "".join(
            (value.sketch or f"${{{value.cause}}}") if isinstance(value, Unknown) else _text(value)
            for value in self._weighed(values)
        )
        return next((type(value)(value.cause, text) for value in values if isinstance(value, Unknown)), text)

    def _tuple(self, scope: Scope, items: list[Expression]) -> Any:
        return self._weighed([self.value(item, scope) for item in items])

    def _object(self, scope: Scope, pairs: list[tuple[Expression, Expression]]) -> Any:
        return self._weighed({_text(self.value(key, scope)): self.value(value, scope) for key, value in pairs})

    def _attribute(self, scope: Scope, owner: Expression, name: str) -> Any:
        if owner[0] == "variable" and owner[1] not in scope:
            return self._look_up(owner[1], name)
        return self._item(self.value(owner, scope), name)

    def _index(self, scope: Scope, owner: Expression, index: Expression) -> Any:
        return self._item(self.value(owner, scope), _text(self.value(index, scope)))

    @staticmethod
    def _item(owner: Any, key: str) -> Any:
        if isinstance(owner, Unknown):
            return type(owner)(owner.cause, f"{owner.sketch or owner.cause}.{key}")
        try:
            return owner[int(key) if isinstance(owner, list) else key]
        except LookupError, TypeError, ValueError:
            return Absent("a field that is not there")

    def _conditional(self, scope: Scope, condition: Expression, if_true: Expression, if_false: Expression) -> Any:
        return self.value(if_true if _flag(self.value(condition, scope)) else if_false, scope)

    def _unary(self, scope: Scope, sign: str, operand: Expression) -> Any:
        value = known(self.value(operand, scope))
        return -float(value) if sign == "-" else not _flag(value)

    def _binary(self, scope: Scope, sign: str, first: Expression, second: Expression) -> Any:
        left = known(self.value(first, scope))
        if sign in ("&&", "||"):
            return _flag(left) if _flag(left) == (sign == "||") else _flag(self.value(second, scope))
        right = known(self.value(second, scope))
        if sign in ("==", "!="):
            return (left == right) == (sign == "==")
        return _ARITHMETIC[sign](float(left), float(right))

    def _call(self, scope: Scope, function: str, arguments: list[Expression], is_spread: bool) -> Any:
        values = [self.value(argument, scope) for argument in arguments]
        if function == "try":
            return next((value for value in values if not isinstance(value, Absent)), values[-1])
        if function == "can":
            return not isinstance(values[0], Absent) and known(values[0]) is values[0]
        if function not in _FUNCTIONS:
            return Unknown(f"{function}()")
        if is_spread:
            values += known(values.pop())
        result = _FUNCTIONS[function](*map(known, values))
        return result if function == "lookup" else self._weighed(result)

    def _loop(
        self, scope: Scope, names: list[str], collection: Expression, condition: Expression, outputs: list[Expression]
    ) -> Any:
        rows = []
        for pair in pairs_of(self.value(collection, scope)):
            inner = scope | dict(zip(names, pair[-len(names) :], strict=True))
            if _flag(self.value(condition, inner)):
                rows.append([self.value(output, inner) for output in outputs])
        return self._weighed([row[0] for row in rows] if len(outputs) == 1 else {_text(k): v for k, v in rows})
