"""The resources that a set of Terraform files declares."""

from __future__ import annotations

import re
from collections import Counter
from typing import TYPE_CHECKING, Any

from latecomer._core import InputError
from latecomer._importing.expressions import Evaluator, Scope, Tree, pairs_of, parts_of, word_of
from latecomer._importing.fields import Fields, Unknown
from latecomer._importing.reading import MAX_DEPTH, check_size

if TYPE_CHECKING:
    from collections.abc import Iterator

    from latecomer._importing.model import Notes

MAX_BYTES = 1_000_000
KINDS = {
    "google_pubsub_subscription": "subscription",
    "google_pubsub_topic": "topic",
    "google_cloud_run_service": "cloud-run",
    "google_cloud_run_v2_service": "cloud-run",
}

_TOKENS = re.compile(r'"(?:[^"\\\n]|\\.)*"?|#.*|//.*|[][(){}]')


def _parse(text: str, file: str) -> Tree:
    depth = 0
    for token in _TOKENS.findall(text):
        depth = max(0, depth + (token in "[({") - (token in "])}"))
        check_size(file, depth, 0)
    import hcl2
    from lark import UnexpectedInput

    try:
        tree = hcl2.parses_to_tree(text)
    except UnexpectedInput as error:
        raise InputError(f"{file}:{error.line}: not valid Terraform (column {error.column})") from None
    for body in tree.find_data("body"):
        names = Counter(word_of(parts_of(part)[0]) for part in parts_of(body) if part.data == "attribute")
        for name, count in names.most_common(1):
            if count > 1:
                raise InputError(f"{file}: {name} is given twice in the block at line {body.meta.line}")
    return tree.children[0]


def _attributes(body: Tree) -> dict[str, Tree]:
    return {word_of(parts_of(part)[0]): parts_of(part)[1] for part in parts_of(body) if part.data == "attribute"}


def _blocks(body: Tree) -> Iterator[tuple[list[str], Tree]]:
    for part in parts_of(body):
        if part.data == "block":
            *labels, inner = parts_of(part)
            yield [word_of(label) for label in labels], inner


class Module:
    """Terraform files that share their variables, locals and resources."""

    def __init__(self, notes: Notes) -> None:
        self._notes = notes
        self._evaluator = Evaluator(self._look_up)
        self._declared: dict[tuple[str, str], tuple[str, Tree]] = {}
        self._inputs: dict[str, Any] = {}
        self._values: dict[tuple[str, str], Any] = {}

    def add_files(self, texts: dict[str, str]) -> None:
        """Read configurations, and the values of variables."""
        if sum(map(len, texts.values())) > MAX_BYTES:
            raise InputError(
                f"the Terraform files are larger than the limit of {MAX_BYTES // 10**6} MB in all; "
                "name only those with subscriptions and their variables"
            )
        for file, text in texts.items():
            try:
                self._add_body(_parse(text, file), file)
            except RecursionError:
                check_size(file, MAX_DEPTH + 1, 0)

    def add_inputs(self, values: dict[str, Any]) -> None:
        """Set variables, as a .tfvars file does."""
        self._inputs.update(values)

    def _add_body(self, body: Tree, file: str) -> None:
        self.add_inputs({name: self._evaluator.value(tree, {}) for name, tree in _attributes(body).items()})
        others = []
        for labels, inner in _blocks(body):
            match labels:
                case ["variable", name]:
                    self._declare("var", name, file, inner)
                case ["locals"]:
                    for name, tree in _attributes(inner).items():
                        self._declare("local", name, file, tree)
                case ["resource", kind, name] if kind in KINDS:
                    self._declare(kind, name, file, inner)
                case ["module", name]:
                    self._notes.add("unresolved", f"{file}: module.{name}; see it with `terraform show -json`")
                case _:
                    others.append(".".join(labels[1:] if labels[0] == "resource" else labels))
        self._notes.ignore(file, others)

    def _declare(self, kind: str, name: str, file: str, tree: Tree) -> None:
        if (kind, name) in self._declared:
            raise InputError(f"{file}: {kind}.{name} is also declared in {self._declared[kind, name][0]}")
        self._declared[kind, name] = (file, tree)

    def resources(self) -> Iterator[tuple[str, Fields]]:
        """Yield the kind and the fields of each instance of each resource."""
        for (kind, name), (file, body) in self._declared.items():
            if kind not in KINDS:
                continue
            try:
                instances = self._instances(body)
                if isinstance(instances, Unknown):
                    self._notes.add(
                        "unresolved",
                        f"{file}: how many of {kind}.{name} there are ({instances.cause}); one is imported",
                    )
                    instances = {"": {"each": instances, "count": instances}}
                for key, scope in instances.items():
                    data = self._evaluate(body, scope) | {"name": self._name(name, key, body, scope)}
                    fields = Fields(data, f"{file}: {kind}.{name}" + (f"[{key}]" if key != "" else ""))
                    fields.skip("count", "for_each")
                    yield KINDS[kind], fields
            except RecursionError:
                check_size(file, MAX_DEPTH + 1, 0)

    def _instances(self, body: Tree) -> dict[Any, Scope] | Unknown:
        attributes = _attributes(body)
        if not {"count", "for_each"} & set(attributes):
            return {"": {}}
        many = self._evaluator.value(attributes.get("count") or attributes["for_each"], {})
        if "count" in attributes and re.fullmatch(r"\d+(\.0)?", str(many)):
            self._evaluator.spend(30 * int(float(many)))
            return {index: {"count": {"index": index}} for index in range(int(float(many)))}
        if isinstance(many, list) and all(isinstance(each, str) for each in many):
            many = {each: each for each in many}
        if isinstance(many, dict):
            return {key: {"each": {"key": key, "value": value}} for key, value in pairs_of(many)}
        return many if isinstance(many, Unknown) else Unknown("count or for_each")

    def _name(self, label: str, key: object, body: Tree, scope: Scope) -> str:
        """Return the resource's name, or its address if the name is not known."""
        tree = _attributes(body).get("name")
        name = tree and self._evaluator.value(tree, scope)
        return name if isinstance(name, str) else f"{label}-{key}".rstrip("-")

    def _evaluate(self, body: Tree, scope: Scope) -> dict[str, Any]:
        data: dict[str, Any] = {}
        for labels, inner in _blocks(body):
            blocks = (
                self._expand(labels[-1], inner, scope) if labels[0] == "dynamic" else [self._evaluate(inner, scope)]
            )
            data.setdefault(labels[-1], []).extend(blocks)
        return data | {name: self._evaluator.value(tree, scope) for name, tree in _attributes(body).items()}

    def _expand(self, label: str, body: Tree, scope: Scope) -> list[Any]:
        attributes = _attributes(body)
        many = self._evaluator.value(attributes["for_each"], scope) if "for_each" in attributes else None
        if not isinstance(many, dict | list):
            return [many if isinstance(many, Unknown) else Unknown("for_each")]
        iterator = word_of(attributes["iterator"]) if "iterator" in attributes else label
        self._evaluator.spend(len(many))
        return [
            self._evaluate(content, scope | {iterator: {"key": key, "value": value}})
            for key, value in pairs_of(many)
            for _, content in _blocks(body)
        ]

    def _look_up(self, kind: str, name: str) -> Any:
        if (kind, name) not in self._values:
            # It stays unknown if it is not declared, or if it depends on itself.
            self._values[kind, name] = Unknown(f"{kind}.{name}")
            if (kind, name) in self._declared:
                self._values[kind, name] = self._resolve(kind, name, self._declared[kind, name][1])
            elif kind == "var" and name in self._inputs:
                self._values[kind, name] = self._inputs[name]
        return self._values[kind, name]

    def _resolve(self, kind: str, name: str, tree: Tree) -> Any:
        if kind == "local":
            return self._evaluator.value(tree, {})
        if kind == "var":
            attributes = _attributes(tree)
            if "sensitive" in attributes and self._evaluator.value(attributes["sensitive"], {}):
                return Unknown(f"the sensitive var.{name}")
            if name not in self._inputs and "default" not in attributes:
                return Unknown(f"var.{name}")
            value = self._inputs[name] if name in self._inputs else self._evaluator.value(attributes["default"], {})
            return self._with_defaults(value, attributes["type"]) if "type" in attributes else value
        instances = self._instances(tree)
        if isinstance(instances, Unknown):
            return Unknown(f"{kind}.{name}")
        outputs = {str(key): self._outputs(kind, name, key, tree, scope) for key, scope in instances.items()}
        return outputs.get("", outputs)

    def _outputs(self, kind: str, label: str, key: object, body: Tree, scope: Scope) -> dict[str, Any]:
        """Return what a reference can see. Ids and addresses serve only to tell which resource is meant."""
        name = self._name(label, key, body, scope)
        url = f"https://{name}-0.run.app"
        outputs = {"name": name, "id": name}
        if KINDS[kind] == "cloud-run":
            return outputs | {"uri": url, "status": [{"url": url}]}
        return {each: self._evaluator.value(tree, scope) for each, tree in _attributes(body).items()} | outputs

    def _with_defaults(self, value: Any, constraint: Tree) -> Any:
        """Fill in the optional fields of a variable's type."""
        name, arguments = _call_in(constraint)
        if not arguments:
            return value
        if name == "optional":
            if value is None and len(arguments) > 1:
                value = self._evaluator.value(arguments[1], {})
            return self._with_defaults(value, arguments[0])
        if name == "object" and isinstance(value, dict):
            types = [parts_of(element) for element in parts_of(parts_of(arguments[0])[0])]
            return {word_of(key): self._with_defaults(value.get(word_of(key)), each) for key, each in types}
        if name == "map" and isinstance(value, dict):
            return {key: self._with_defaults(each, arguments[0]) for key, each in value.items()}
        if name in ("list", "set") and isinstance(value, list):
            return [self._with_defaults(each, arguments[0]) for each in value]
        return value


def _call_in(expression: Tree) -> tuple[str, list[Tree]]:
    call = parts_of(expression)[0]
    if call.data != "function_call" or len(parts_of(call)) != 2:
        return "", []
    return word_of(parts_of(call)[0]), parts_of(parts_of(call)[1])


def is_terraform_json(document: dict[str, Any]) -> bool:
    """Whether a JSON document is a state, a plan or a configuration."""
    return bool({"terraform_version", "format_version", "resource", "variable", "provider"} & set(document))


def resources_in_json(document: dict[str, Any], file: str, notes: Notes) -> Iterator[tuple[str, Fields]]:
    """Yield the resources of a state file, of `terraform show -json`, or of a .tf.json file."""
    top = Fields(document, file)
    found = [
        (kind, name, _without_templates(data))
        for kind, named in _items(top.peek("resource"))
        for name, data in _items(named)
    ]
    modules = [top, top.block("planned_values" if "planned_values" in top else "values").block("root_module")]
    for module in modules:
        modules += module.blocks("child_modules")
        for resource in module.blocks("resources"):
            states = [each.peek("attributes") for each in resource.blocks("instances")] or [resource.peek("values")]
            found += [(str(resource.peek("type")), resource.peek("name"), state) for state in states]
    notes.ignore(file, [f"{kind}.{name}" for kind, name, _ in found if kind not in KINDS])
    for kind, name, data in found:
        if kind in KINDS and isinstance(data, dict):
            if "planned_values" in top and KINDS[kind] == "subscription":
                _restore_unknowns(data, f"{name}-topic")
            yield KINDS[kind], Fields(data, f"{file}: {kind}.{name}")


def _restore_unknowns(subscription: dict[str, Any], topic: str) -> None:
    """Mark what a plan leaves out until it is applied. With no endpoint, push would pass for pull."""
    subscription.setdefault("topic", Unknown("a resource that is yet to be made", topic))
    for key, field in (("push_config", "push_endpoint"), ("dead_letter_policy", "dead_letter_topic")):
        blocks = subscription.get(key)
        for block in blocks if isinstance(blocks, list) else []:
            if isinstance(block, dict):
                block.setdefault(field, Unknown("a resource that is yet to be made"))


def _items(value: Any) -> list[tuple[str, Any]]:
    mappings = value if isinstance(value, list) else [value]
    return [item for mapping in mappings if isinstance(mapping, dict) for item in mapping.items()]


def _without_templates(value: Any) -> Any:
    if isinstance(value, dict):
        expanded = {key: Unknown("a dynamic block") for key, _ in _items(value.get("dynamic"))}
        return {key: _without_templates(each) for key, each in value.items() if key != "dynamic"} | expanded
    if isinstance(value, list):
        return [_without_templates(each) for each in value]
    return Unknown("a template in JSON", value) if isinstance(value, str) and "${" in value else value
