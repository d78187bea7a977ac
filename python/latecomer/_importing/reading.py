"""From files to plain data, within limits on size and nesting."""

import json
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from latecomer._core import InputError

MAX_FILES = 1000
MAX_BYTES = 10_000_000
MAX_DEPTH = 64
MAX_VALUES = 300_000

# The bound is on the memory that matching takes.
_COMMENTS = re.compile(r"\s*(?:(?:#.*|//.*|/\*(?s:.*?)\*/)\s*){0,50000}")
_HCL_START = re.compile(r'[\w-]+[ \t]*=|[\w-]+(?:[ \t]+(?:"[^"\n]*"|[\w-]+)){0,2}\s*\{')


def list_files(sources: list[str]) -> list[str]:
    """Replace each folder with the files that Terraform would read in it, in the order that it would."""
    files: list[str] = []
    for source in sources:
        if not source or not Path(source).is_dir():
            files.append(source)
            continue
        patterns = ("*.tf", "*.tf.json", "terraform.tfvars", "terraform.tfvars.json", "*.auto.tfvars*")
        found = [str(path) for pattern in patterns for path in sorted(Path(source).glob(pattern))]
        if not found:
            raise InputError(f"{source} is a folder with no Terraform files; name the files to import")
        files += found
    if not 0 < len(files) <= MAX_FILES:
        raise InputError(f"name from 1 to {MAX_FILES:,} files to import")
    return list({Path(file).absolute(): file for file in files}.values())


def read_texts(files: list[str]) -> dict[str, str]:
    """Return the text of each file."""
    texts = {}
    room = MAX_BYTES
    for file in files:
        try:
            with open(file, "rb") as stream:
                data = stream.read(room + 1)
            room -= len(data)
            if room < 0:
                raise InputError(f"{file}: the files are larger than the limit of {MAX_BYTES // 10**6} MB in all")
            texts[file] = _unpasted(data.decode(json.detect_encoding(data)))
        except OSError as error:
            raise InputError(f"cannot read {file}: {error.strerror}") from None
        except UnicodeDecodeError as error:
            raise InputError(f"{file} is not UTF-8 text (at byte {error.start}); save it as UTF-8") from None
    return texts


def _unpasted(text: str) -> str:
    """End lines with LF, and undo what copying from a web page adds: spaces that do not break, and a code fence."""
    return re.sub(r"(?m)^```\w*$", "", text.replace("\xa0", " ").replace("\r\n", "\n").replace("\r", "\n"))


def _body(text: str) -> str:
    comments = _COMMENTS.match(text)
    return text[comments.end() if comments else 0 :]


def is_hcl(text: str, file: str) -> bool:
    """Whether the text opens with a Terraform block or assignment, or is a Terraform file with nothing in it yet."""
    body = _body(text)
    return _HCL_START.match(body) is not None if body else file.endswith((".tf", ".tfvars"))


def parse_documents(text: str, file: str) -> list[Any]:
    """Return the documents of a JSON or YAML file."""
    body = _body(text)
    if not body.startswith(("{", "[")):
        return _parse_yaml(text, file) if body else []
    return _parse_json("\n" * text.count("\n", 0, len(text) - len(body)) + body, file)


def check_size(file: str, depth: int, num_values: int) -> None:
    """Refuse data that is past a limit."""
    if depth > MAX_DEPTH:
        raise InputError(f"{file} is nested deeper than the limit of {MAX_DEPTH}")
    if num_values > MAX_VALUES:
        raise InputError(f"{file} expands to more than the limit of {MAX_VALUES:,} values")


def _mapping(pairs: list[tuple[Any, Any]], place: str) -> dict[str, Any]:
    mapping: dict[str, Any] = {}
    for key, value in pairs:
        if isinstance(key, dict | list):
            raise InputError(f"{place}: a key must be text. If this is a template, render it first")
        if mapping.setdefault(str(key), value) != value:
            raise InputError(f"{place}: {str(key)[:80]!r} is given twice. Between YAML documents, put a line of ---")
    return mapping


def _parse_json(text: str, file: str) -> list[Any]:
    decoder = json.JSONDecoder(
        object_pairs_hook=lambda pairs: _mapping(pairs, file), parse_int=str, parse_float=str, parse_constant=str
    )
    check_size(file, 0, text.count("{") + text.count("["))
    documents: list[Any] = []
    end = 0
    next_word = re.compile(r"\S")
    try:
        while start := next_word.search(text, end):
            document, end = decoder.raw_decode(text, start.start())
            documents.append(document)
            check_size(file, 0, len(documents))
    except json.JSONDecodeError as error:
        cause = "it allows no comments" if text.startswith("/", error.pos) else error.msg
        raise InputError(f"{file}:{error.lineno}: not valid JSON: {cause} (column {error.colno})") from None
    except RecursionError:
        check_size(file, MAX_DEPTH + 1, 0)
    level, depth, num_values = documents, 0, 0
    while level:
        check_size(file, depth := depth + 1, num_values := num_values + len(level))
        nested = (each.values() if isinstance(each, dict) else each for each in level if isinstance(each, dict | list))
        level = [value for values in nested for value in values]
    return documents


@dataclass
class _Collection:
    start: Any
    values_before: int
    items: list[Any] = field(default_factory=list)

    def finish(self, file: str) -> Any:
        if isinstance(self.start, yaml.SequenceStartEvent):
            return self.items
        mapping = _mapping(list(zip(self.items[::2], self.items[1::2], strict=True)), file)
        merged = mapping.pop("<<", [])
        for other in merged if isinstance(merged, list) else [merged]:
            mapping = {**other, **mapping} if isinstance(other, dict) else mapping
        return mapping


def _parse_yaml(text: str, file: str) -> list[Any]:
    """Build from the parser's events, so that nesting and aliases are refused before they cost anything.

    Scalars stay text: YAML's own guesses would read 010 as 8.
    """
    stack = [_Collection(None, 0)]
    anchors: dict[str | None, tuple[Any, int]] = {}
    num_values = 0
    value: Any
    try:
        for event in yaml.parse(text, Loader=yaml.CBaseLoader):
            if isinstance(event, yaml.CollectionStartEvent):
                stack.append(_Collection(event, num_values))
                check_size(file, len(stack) - 1, num_values := num_values + 1)
                continue
            if isinstance(event, yaml.ScalarEvent):
                value = None if not event.style and event.value.lower() in ("", "~", "null") else event.value
                anchors[event.anchor] = (value, 1)
                num_values += bool(len(stack[-1].items) % 2 or not isinstance(stack[-1].start, yaml.MappingStartEvent))
            elif isinstance(event, yaml.AliasEvent):
                if event.anchor not in anchors:
                    raise InputError(f"{file}: an alias refers to no anchor before it")
                value, size = anchors[event.anchor]
                num_values += size
            elif isinstance(event, yaml.CollectionEndEvent):
                collection = stack.pop()
                value = collection.finish(file)
                anchors[collection.start.anchor] = (value, num_values - collection.values_before)
            else:
                continue
            check_size(file, 0, num_values)
            stack[-1].items.append(value)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        has_tab = "".join(text.split("\n", line)[line - 1 : line]).lstrip(" ").startswith("\t")
        cause = "YAML is indented with spaces, not tabs" if has_tab else error.problem
        raise InputError(f"{file}:{line}: not valid YAML, JSON or Terraform: {cause}") from None
    except yaml.YAMLError, UnicodeError:
        raise InputError(f"{file} is not a text file: it holds control characters") from None
    return [document for document in stack[0].items if document is not None]
