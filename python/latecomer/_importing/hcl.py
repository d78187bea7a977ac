"""Parses HCL's native syntax, in which Terraform is written.

The libraries do not meet the limit on refusals: python-hcl2 reads 100 kB a second, and tree-sitter's recovery from
errors can take a gigabyte. This parser makes one pass, and stops at the first error.
"""

import json
import re
from dataclasses import dataclass, field
from typing import Any, NoReturn

from latecomer._core import InputError
from latecomer._importing.reading import MAX_DEPTH, check_size

MAX_TOKENS = 500_000

# The name of a method of `Evaluator`, then that method's arguments.
Expression = tuple[Any, ...]

_TOKEN = re.compile(
    r"""(\s*)
    (?: (?P<name>[^\W\d][\w-]*(?:::[\w-]+){0,9})
      | (?P<comment>\#.*|//.*|/\*[\s\S]*?\*/)
      | (?P<number>\d+(?:\.\d+)?(?:[eE][-+]?\d+)?)
      | (?P<string>"[^"\\\n$%]*")
      | (?P<heredoc><<-?[\w-]+[ \t]*\n)
      | (?P<sign>[=!<>]=|&&|\|\||=>|\.\.\.|.|\Z))""",
    re.VERBOSE,
)
_PIECE = re.compile(r'[^"\\\n$%]+|\\(?:u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8}|[nrt"\\])|\$\$\{|%%\{|[$%]\{~?|[$%"]')
_LONE_WORD = re.compile(r"^[ \t]*([\w-]+)[ \t]*$", re.MULTILINE)
_LEVELS = ("||", "&&", "== !=", "< <= > >=", "+ -", "* / %")
_PRECEDENCE = {sign: level for level, signs in enumerate(_LEVELS) for sign in signs.split()}
_CONSTANTS = {"true": True, "false": False, "null": None}


@dataclass(slots=True)
class Body:
    """What a file or a block holds. A block comes with its type and its labels."""

    attributes: dict[str, Expression] = field(default_factory=dict)
    blocks: list[tuple[list[str], Body]] = field(default_factory=list)


def _unescaped(piece: str) -> str:
    if piece.startswith("\\U"):
        return chr(min(int(piece[2:], 16), 0x10FFFF))
    return json.loads(f'"{piece}"') if piece.startswith("\\") else piece[1:] if piece in ("$${", "%%{") else piece


class Parser:
    """Reads files that share one limit on their size. Its messages quote no value, which could be a secret."""

    def __init__(self) -> None:
        self._num_tokens = 0

    def parse(self, text: str, file: str) -> Body:
        """Return the body of a file whose lines end in LF."""
        self._text, self._file = text, file
        self._end = self._depth = 0
        # Within ( ), [ ] and for expressions a line's end means nothing; elsewhere it ends an item.
        self._joins_lines = False
        self._word = ""
        self._take()
        return self._body(closer="")

    def _take(self) -> str:
        """Return the token in hand, and read the next."""
        word, self._starts_line = self._word, False
        while match := _TOKEN.match(self._text, self._end):
            self._kind, self._end = match.lastgroup, match.end()
            self._starts_line |= "\n" in match[1]
            self._count()
            if self._kind != "comment":
                self._word = match[match.lastindex or 0]
                break
        return word

    def _count(self) -> None:
        self._num_tokens += 1
        if self._num_tokens > MAX_TOKENS:
            raise InputError(
                f"{self._file}: the Terraform files have more than the limit of {MAX_TOKENS:,} words and signs in all; "
                "name only those with subscriptions and their variables"
            )

    def _refuse(self, reason: str) -> NoReturn:
        start = self._end - len(self._word)
        line, column = self._text.count("\n", 0, start) + 1, start - self._text.rfind("\n", 0, start)
        hint = "; text goes in straight double quotes" if self._word and self._word in "'‘’“”„" else ""
        raise InputError(f"{self._file}:{line}: not valid Terraform: {reason} (column {column}){hint}")

    def _accept(self, word: str) -> bool:
        return self._word == word and bool(self._take())

    def _expect(self, word: str) -> None:
        if not self._accept(word):
            self._refuse(f"expected {word}")

    def _name(self) -> str:
        return self._take() if self._kind == "name" else self._refuse("expected a name")

    def _goes_on(self) -> bool:
        return self._joins_lines or not self._starts_line

    def _enter(self, joins_lines: bool) -> bool:
        self._depth += 1
        if self._depth > MAX_DEPTH:
            check_size(self._file, self._depth, 0)
        outer, self._joins_lines = self._joins_lines, joins_lines
        return outer

    def _leave(self, outer: bool) -> None:
        self._depth -= 1
        self._joins_lines = outer

    def _body(self, closer: str) -> Body:
        body, outer = Body(), self._enter(joins_lines=False)
        while self._word != closer:
            name = self._name() if self._word else self._refuse("a block is not closed")
            if self._word == "=":
                if name in body.attributes:
                    self._refuse(f"{name[:80]} is given twice")
                self._take()
                body.attributes[name] = self._expression()
            else:
                labels = [name]
                while self._kind in ("name", "string") and not self._starts_line:
                    labels.append(self._take().strip('"'))
                if not self._accept("{"):
                    self._refuse("expected = or {")
                body.blocks.append((labels, self._body(closer="}")))
                self._take()
            if not self._starts_line and self._word not in (closer, ""):
                self._refuse("expected a new line")
        self._leave(outer)
        return body

    def _expression(self) -> Expression:
        condition = self._operation(0)
        if not (self._word == "?" and self._goes_on()):
            return condition
        self._take()
        outer = self._enter(self._joins_lines)
        if_true = self._expression()
        self._expect(":")
        if_false = self._expression()
        self._leave(outer)
        return ("conditional", condition, if_true, if_false)

    def _operation(self, lowest: int) -> Expression:
        left = self._term()
        while _PRECEDENCE.get(self._word, -1) >= lowest and self._goes_on():
            sign = self._take()
            left = ("binary", sign, left, self._operation(_PRECEDENCE[sign] + 1))
        return left

    def _term(self) -> Expression:
        if self._word in ("!", "-"):
            outer = self._enter(self._joins_lines)
            term: Expression = ("unary", self._take(), self._term())
            self._leave(outer)
            return term
        term = self._primary()
        while self._word in (".", "[") and self._goes_on():
            if self._take() == "[":
                index = None if self._accept("*") else self._enclosed()
                self._expect("]")
                term = ("index", term, index) if index else ("unevaluated", "a splat")
            elif self._accept("*"):
                term = ("unevaluated", "a splat")
            else:
                # In a.0.1, the two indexes look like one number.
                for name in (self._take() if self._kind == "number" else self._name()).split("."):
                    term = ("attribute", term, name)
        return term

    def _enclosed(self) -> Expression:
        outer = self._enter(joins_lines=True)
        inner = self._expression()
        self._leave(outer)
        return inner

    def _primary(self) -> Expression:
        if self._kind == "string":
            return ("constant", self._take()[1:-1])
        if self._kind == "number":
            return ("constant", float(self._take()))
        if self._kind == "name":
            name = self._take()
            if self._goes_on() and self._accept("("):
                return ("call", name, *self._list(")"))
            return ("constant", _CONSTANTS[name]) if name in _CONSTANTS else ("variable", name)
        if self._kind == "heredoc":
            return self._heredoc()
        if self._word == '"':
            return self._template()
        if self._accept("["):
            return self._loop("]") if self._accept("for") else ("tuple", self._list("]")[0])
        if self._accept("{"):
            return self._loop("}") if self._accept("for") else self._object()
        if not self._accept("("):
            self._refuse("expected a value")
        inner = self._enclosed()
        self._expect(")")
        return ("group", inner)

    def _list(self, closer: str) -> tuple[list[Expression], bool]:
        """Return the items, and whether the last is spread."""
        items, is_spread = [], False
        while self._word != closer and not is_spread:
            items.append(self._enclosed())
            is_spread = closer == ")" and self._accept("...")
            if not self._accept(","):
                break
        self._expect(closer)
        return items, is_spread

    def _object(self) -> Expression:
        pairs, outer = [], self._enter(joins_lines=False)
        while not self._accept("}"):
            key = self._expression()
            if not self._accept(":"):
                self._expect("=")
            pairs.append((("constant", key[1]) if key[0] == "variable" else key, self._expression()))
            if not (self._accept(",") or self._starts_line or self._word == "}"):
                self._refuse("expected a comma or a new line")
        self._leave(outer)
        return ("object", pairs)

    def _loop(self, closer: str) -> Expression:
        names = self._loop_names()
        collection = self._enclosed()
        self._expect(":")
        outputs = [self._enclosed()]
        if closer == "}":
            self._expect("=>")
            outputs.append(self._enclosed())
        is_grouping = closer == "}" and self._accept("...")
        condition = self._enclosed() if self._accept("if") else ("constant", True)
        self._expect(closer)
        return ("unevaluated", "a grouping for") if is_grouping else ("loop", names, collection, condition, outputs)

    def _heredoc(self) -> Expression:
        marker = self._word.lstrip("<-").strip()
        last = next((line for line in _LONE_WORD.finditer(self._text, self._end) if line[1] == marker), None)
        if last is None:
            self._refuse("a heredoc is not closed")
        text, self._end = self._text[self._end : last.start()], last.end()
        self._take()
        return ("unevaluated", "a template") if "${" in text or "%{" in text else ("constant", text)

    def _template(self) -> Expression:
        parts: list[Expression] = []
        has_directive = False
        while True:
            match = _PIECE.match(self._text, self._end)
            if match is None:
                self._refuse("a bad escape" if self._text.startswith("\\", self._end) else "a quote is not closed")
            piece, self._end = match[0], match.end()
            if piece == '"':
                self._take()
                return ("unevaluated", "a template") if has_directive else ("template", parts)
            if piece.startswith(("${", "%{")):
                has_directive |= piece[0] == "%" or piece[-1] == "~"
                self._take()
                if piece[0] == "$":
                    parts.append(self._enclosed())
                else:
                    self._directive()
                has_directive |= self._accept("~")
                # What follows the brace is text again, so no token is read beyond it.
                if self._word != "}":
                    self._refuse("expected }")
            else:
                self._count()
                parts.append(("constant", _unescaped(piece)))

    def _directive(self) -> None:
        keyword = self._name()
        if keyword == "for":
            self._loop_names()
        if keyword in ("for", "if"):
            self._enclosed()

    def _loop_names(self) -> list[str]:
        names = [self._name()]
        if self._accept(","):
            names.append(self._name())
        self._expect("in")
        return names
