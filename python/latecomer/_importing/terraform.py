"""The resources that a set of Terraform files declares."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Any

from latecomer._core import InputError
from latecomer._importing.expressions import Evaluator, Scope, pairs_of
from latecomer._importing.fields import Fields, Unknown
from latecomer._importing.hcl import Body, Expression, Parser
from latecomer._importing.reading import MAX_DEPTH, check_size

if TYPE_CHECKING:
    from collections.abc import Iterator

    from latecomer._importing.model import Notes

KINDS = {
    "google_pubsub_subscription": "subscription",
    "google_pubsub_topic": "topic",
    "google_cloud_run_service": "cloud-run",
    "google_cloud_run_v2_service": "cloud-run",
}


class Module:
    """Terraform files that share their variables, locals and resources."""

    def __init__(self, notes: Notes) -> None:
        self._notes = notes
        self._evaluator = Evaluator(self._look_up)
        self._declared: dict[tuple[str, str], tuple[str, Any]] = {}
        self._inputs: dict[str, Any] = {}
        self._values: dict[tuple[str, str], Any] = {}

    def add_files(self, texts: dict[str, str]) -> None:
        """Read configurations, and the values of variables."""
        parser = Parser()
        for file, text in texts.items():
            try:
                self._add_body(parser.parse(text, file), file)
            except RecursionError:
                check_size(file, MAX_DEPTH + 1, 0)

    def add_inputs(self, values: dict[str, Any]) -> None:
        """Set variables, as a .tfvars file does."""
        self._inputs.update(values)

    def _add_body(self, body: Body, file: str) -> None:
        self.add_inputs({name: self._evaluator.value(tree, {}) for name, tree in body.attributes.items()})
        others = []
        for labels, inner in body.blocks:
            match labels:
                case ["variable", name]:
                    self._declare("var", name, file, inner)
                case ["locals"]:
                    for name, tree in inner.attributes.items():
                        self._declare("local", name, file, tree)
                case ["resource", kind, name] if kind in KINDS:
                    self._declare(kind, name, file, inner)
                case ["module", name]:
                    self._notes.add("unresolved", f"{file}: module.{name}; see it with `terraform show -json`")
                case _:
                    others.append(".".join(labels[1:] if labels[0] == "resource" else labels))
        self._notes.ignore(file, others)

    def _declare(self, kind: str, name: str, file: str, definition: Body | Expression) -> None:
        if (kind, name) in self._declared:
            raise InputError(f"{file}: {kind}.{name} is also declared in {self._declared[kind, name][0]}")
        self._declared[kind, name] = (file, definition)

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

    def _instances(self, body: Body) -> dict[Any, Scope] | Unknown:
        attributes = body.attributes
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

    def _name(self, label: str, key: object, body: Body, scope: Scope) -> str:
        """Return the resource's name, or its address if the name is not known."""
        tree = body.attributes.get("name")
        name = tree and self._evaluator.value(tree, scope)
        return name if isinstance(name, str) else f"{label}-{key}".rstrip("-")

    def _evaluate(self, body: Body, scope: Scope) -> dict[str, Any]:
        data: dict[str, Any] = {}
        for labels, inner in body.blocks:
            blocks = (
                self._expand(labels[-1], inner, scope) if labels[0] == "dynamic" else [self._evaluate(inner, scope)]
            )
            data.setdefault(labels[-1], []).extend(blocks)
        return data | {name: self._evaluator.value(tree, scope) for name, tree in body.attributes.items()}

    def _expand(self, label: str, body: Body, scope: Scope) -> list[Any]:
        attributes = body.attributes
        many = self._evaluator.value(attributes["for_each"], scope) if "for_each" in attributes else None
        if not isinstance(many, dict | list):
            return [many if isinstance(many, Unknown) else Unknown("for_each")]
        iterator = str(attributes["iterator"][1]) if "iterator" in attributes else label
        self._evaluator.spend(len(many))
        return [
            self._evaluate(content, scope | {iterator: {"key": key, "value": value}})
            for key, value in pairs_of(many)
            for _, content in body.blocks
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

    def _resolve(self, kind: str, name: str, tree: Any) -> Any:
        if kind == "local":
            return self._evaluator.value(tree, {})
        if kind == "var":
            attributes = tree.attributes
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

    def _outputs(self, kind: str, label: str, key: object, body: Body, scope: Scope) -> dict[str, Any]:
        """Return what a reference can see. Ids and addresses serve only to tell which resource is meant."""
        name = self._name(label, key, body, scope)
        url = f"https://{name}-0.run.app"
        outputs = {"name": name, "id": name}
        if KINDS[kind] == "cloud-run":
            return outputs | {"uri": url, "status": [{"url": url}]}
        return {each: self._evaluator.value(tree, scope) for each, tree in body.attributes.items()} | outputs

    def _with_defaults(self, value: Any, constraint: Expression) -> Any:
        """Fill in the optional fields of a variable's type."""
        if constraint[0] != "call" or not constraint[2]:
            return value
        _, name, arguments, _ = constraint
        if name == "optional":
            if value is None and len(arguments) > 1:
                value = self._evaluator.value(arguments[1], {})
            return self._with_defaults(value, arguments[0])
        if name == "object" and isinstance(value, dict) and arguments[0][0] == "object":
            types = {str(key[1]): each for key, each in arguments[0][1]}
            return {key: self._with_defaults(value.get(key), each) for key, each in types.items()}
        if name == "map" and isinstance(value, dict):
            return {key: self._with_defaults(each, arguments[0]) for key, each in value.items()}
        if name in ("list", "set") and isinstance(value, list):
            return [self._with_defaults(each, arguments[0]) for each in value]
        return value
