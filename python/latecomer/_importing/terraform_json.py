"""The resources in Terraform's JSON: states, plans and configurations."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from latecomer._importing.fields import Fields, Unknown
from latecomer._importing.terraform import KINDS

if TYPE_CHECKING:
    from collections.abc import Iterator

    from latecomer._importing.model import Notes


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
