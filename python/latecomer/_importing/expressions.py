"""Evaluates Terraform's expressions, from python-hcl2's parse tree, as far as the files allow."""

from __future__ import annotations

import math
import operator
import re
from typing import TYPE_CHECKING, Any

from latecomer._core import InputError
from latecomer._importing.fields import Unknown
from latecomer._importing.reading import check_size

if TYPE_CHECKING:
    from collections.abc import Callable, Iterable

Tree = Any
Scope = dict[str, Any]


class Absent(Unknown):
    """An expression that Terraform itself would fail on, and that `try` therefore passes over."""


def parts_of(tree: Tree) -> list[Tree]:
    """Return a node's children, without punctuation and comments."""
    return [child for child in tree.children if getattr(child, "data", "new_line_or_comment") != "new_line_or_comment"]


def _source(tree: Tree) -> str:
    return tree if isinstance(tree, str) else "".join(map(_source, tree.children))


def word_of(tree: Tree) -> str:
    """Return the text of a name, a label or an operator."""
    return _source(tree).strip('"')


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
    """Each method named after a rule of the grammar evaluates that rule."""

    def __init__(self, look_up: Callable[[str, str], Any]) -> None:
        """`look_up` resolves the first two words of a reference, such as ("var", "region")."""
        self._look_up = look_up
        self._work = 0

    def value(self, tree: Tree, scope: Scope) -> Any:
        """Return plain data, with an `Unknown` for each part that cannot be worked out."""
        self.spend(2)
        try:
            method = getattr(self, f"_{tree.data}", None)
            return method(tree, scope) if method else Unknown("an expression that import does not evaluate")
        except Unknown as unknown:
            return unknown.with_traceback(None)
        except InputError:
            raise
        except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError):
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

    def _expr_term(self, tree: Tree, scope: Scope) -> Any:
        return self.value(parts_of(tree)[0], scope)

    _interpolation = _braces_index = _expr_term

    def _int_lit(self, tree: Tree, _: Scope) -> float:
        return float(word_of(tree))

    _float_lit = _int_lit

    def _short_index(self, tree: Tree, _: Scope) -> float:
        return float(tree.children[1])

    def _literal_value(self, tree: Tree, _: Scope) -> bool | None:
        return {"true": True, "false": False, "null": None}[word_of(tree)]

    def _identifier(self, tree: Tree, scope: Scope) -> Any:
        return scope.get(word_of(tree), Unknown(word_of(tree)))

    def _heredoc_template(self, tree: Tree, _: Scope) -> Any:
        text = "\n".join(word_of(tree).strip().splitlines()[1:-1])
        return Unknown("a template") if "${" in text or "%{" in text else text

    _heredoc_template_trim = _heredoc_template

    def _string(self, tree: Tree, scope: Scope) -> Any:
        pieces = [part.children[0] for part in parts_of(tree)]
        values = [str(piece) if isinstance(piece, str) else self.value(piece, scope) for piece in pieces]
        if len(values) == 1:
            return values[0]
        text = "".join(
            (value.sketch or f"${{{value.cause}}}") if isinstance(value, Unknown) else _text(value)
            for value in self._weighed(values)
        )
        return next((type(value)(value.cause, text) for value in values if isinstance(value, Unknown)), text)

    def _tuple(self, tree: Tree, scope: Scope) -> Any:
        return self._weighed([self.value(part, scope) for part in parts_of(tree)])

    def _object(self, tree: Tree, scope: Scope) -> Any:
        mapping = {}
        for element in parts_of(tree):
            key, value = parts_of(element)
            is_bare = re.fullmatch(r"[\w-]+", _source(key))
            mapping[word_of(key) if is_bare else _text(self._expr_term(key, scope))] = self.value(value, scope)
        return self._weighed(mapping)

    def _get_attr_expr_term(self, tree: Tree, scope: Scope) -> Any:
        owner, attribute = parts_of(tree)
        name = word_of(attribute).lstrip(".")
        if parts_of(owner)[0].data == "identifier" and word_of(owner) not in scope:
            return self._look_up(word_of(owner), name)
        return self._item(self.value(owner, scope), name)

    def _index_expr_term(self, tree: Tree, scope: Scope) -> Any:
        owner, index = parts_of(tree)
        return self._item(self.value(owner, scope), _text(self.value(index, scope)))

    @staticmethod
    def _item(owner: Any, key: str) -> Any:
        if isinstance(owner, Unknown):
            return type(owner)(owner.cause, f"{owner.sketch or owner.cause}.{key}")
        try:
            return owner[int(key) if isinstance(owner, list) else key]
        except (LookupError, TypeError, ValueError):
            return Absent("a field that is not there")

    def _conditional(self, tree: Tree, scope: Scope) -> Any:
        condition, if_true, if_false = parts_of(tree)
        return self.value(if_true if _flag(self.value(condition, scope)) else if_false, scope)

    def _unary_op(self, tree: Tree, scope: Scope) -> Any:
        value = known(self._expr_term(tree, scope))
        return -float(value) if tree.children[0] == "-" else not _flag(value)

    def _binary_op(self, tree: Tree, scope: Scope) -> Any:
        first, term = parts_of(tree)
        sign, second = parts_of(term)
        symbol, left = word_of(sign), known(self.value(first, scope))
        if symbol in ("&&", "||"):
            return _flag(left) if _flag(left) == (symbol == "||") else _flag(self.value(second, scope))
        right = known(self.value(second, scope))
        if symbol in ("==", "!="):
            return (left == right) == (symbol == "==")
        return _ARITHMETIC[symbol](float(left), float(right))

    def _function_call(self, tree: Tree, scope: Scope) -> Any:
        name, *rest = parts_of(tree)
        function = word_of(name)
        values = [self.value(part, scope) for part in parts_of(rest[-1])] if rest else []
        if function == "try":
            return next((value for value in values if not isinstance(value, Absent)), values[-1])
        if function == "can":
            return not isinstance(values[0], Absent) and known(values[0]) is values[0]
        if function not in _FUNCTIONS:
            return Unknown(f"{function}()")
        if rest and "..." in rest[-1].children:
            values += known(values.pop())
        result = _FUNCTIONS[function](*map(known, values))
        return result if function == "lookup" else self._weighed(result)

    def _loop(self, tree: Tree, scope: Scope) -> Iterable[list[Any]]:
        intro, *outputs = parts_of(tree)
        condition = outputs.pop() if outputs[-1].data == "for_cond" else None
        *names, collection = parts_of(intro)
        for pair in pairs_of(self.value(collection, scope)):
            inner = scope | dict(zip(map(word_of, names), pair[-len(names) :], strict=True))
            if condition is None or _flag(self._expr_term(condition, inner)):
                yield [self.value(output, inner) for output in outputs]

    def _for_tuple_expr(self, tree: Tree, scope: Scope) -> Any:
        return self._weighed([value for (value,) in self._loop(tree, scope)])

    def _for_object_expr(self, tree: Tree, scope: Scope) -> Any:
        if "..." in tree.children:
            return Unknown("a grouping for")
        return self._weighed({_text(key): value for key, value in self._loop(tree, scope)})
