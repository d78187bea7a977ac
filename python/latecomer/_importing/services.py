"""The services that handle messages: App Engine's app.yaml, and Cloud Run."""

import re
from dataclasses import dataclass, field

from latecomer._importing.fields import (
    Fields,
    Unknown,
    to_bytes,
    to_cores,
    to_count,
    to_flag,
    to_seconds,
    to_share,
    to_text,
)
from latecomer._importing.model import REQUIRED, Line, Resource, Value
from latecomer._importing.pubsub import short_name

_SCALINGS = ("automatic_scaling", "basic_scaling", "manual_scaling")
_MOST_INSTANCES = 100_000
_USUAL_MOST_INSTANCES = 20


@dataclass
class Service(Resource):
    """`hosts` are patterns for the host of a push endpoint that leads to it."""

    hosts: list[re.Pattern[str]] = field(default_factory=list)
    has_own_file: bool = False

    def serves(self, host: str) -> bool:
        """Whether a push endpoint's host is this service's."""
        return any(pattern.fullmatch(host) for pattern in self.hosts)


def is_app_engine(fields: Fields) -> bool:
    """Whether a document is an app.yaml."""
    return any(key in fields for key in ("runtime", "instance_class", *_SCALINGS))


def is_cloud_run(fields: Fields) -> bool:
    """Whether a document is a Cloud Run service, in either version of the API."""
    if "kind" in fields:
        return str(fields.peek("kind")).lower() == "service" and "knative" in str(fields.peek("api_version")).lower()
    return "/services/" in str(fields.peek("name")) and "template" in fields


def _to_limit(value: object) -> Value:
    return to_count(value) if 0 < to_count(value) <= _MOST_INSTANCES else "unlimited"


def _to_class(value: object) -> str:
    return to_text(value).lower().replace("_", "-")


def _is_automatic(fields: Fields, key: str) -> bool:
    if str(fields.peek(key)).strip().lower() != "automatic":
        return False
    fields.skip(key)
    return True


def read_app_engine(fields: Fields) -> Service:
    """Return the service of an app.yaml."""
    service = Service(fields, str(fields.get("service", to_text) or "default"))
    name = re.escape(service.name.lower()[:253])
    service.hosts = [re.compile(rf"(.*-dot-|.*\.)?{name}(-dot-|\.).*\.appspot\.com")]
    if service.name == "default":
        service.hosts.append(re.compile(r"(?!.*-dot-).*\.appspot\.com"))
    scalings = [key for key in _SCALINGS if key in fields]
    if len(scalings) > 1:
        raise fields.refusal(scalings[1], f"App Engine takes one kind of scaling, and {scalings[0]} is also given")
    kind = (scalings or _SCALINGS)[0]
    scaling = fields.block(kind)
    if str(fields.get("env", to_text)).lower().startswith("flex"):
        service.note("assumed", "the flexible environment's scaling is not modelled, so its instances are fixed")
        service.take("instances", scaling, "instances", to_count)
        service.lines.setdefault("instances", Line(REQUIRED, "How many usually run."))
        return service

    service.lines["platform"] = Line("app-engine-" + kind.removesuffix("_scaling"))
    default_class = "f1" if kind == "automatic_scaling" else "b2"
    service.take("instance_class", fields, "instance_class", _to_class, default_class)
    if kind == "automatic_scaling":
        _read_automatic_scaling(service, scaling)
    elif kind == "basic_scaling":
        service.take("max_instances", scaling, "max_instances", _to_limit, REQUIRED)
        service.take("idle_timeout", scaling, "idle_timeout", to_seconds)
    else:
        service.take("instances", scaling, "instances", to_count, REQUIRED)
    _read_workers(service)
    return service


def _read_automatic_scaling(service: Service, scaling: Fields) -> None:
    service.take("concurrency", scaling, "max_concurrent_requests", to_count, 10)
    # `gcloud app versions describe` holds these one level down.
    for block in (scaling, scaling.block("standard_scheduler_settings")):
        service.take("min_instances", block, "min_instances", to_count)
        service.take("max_instances", block, "max_instances", _to_limit)
        service.take("scaling.target_cpu", block, "target_cpu_utilization", to_share)
        service.take("scaling.target_concurrency", block, "target_throughput_utilization", to_share)
    for key, convert in (
        ("min_idle_instances", to_count),
        ("min_pending_latency", to_seconds),
        ("max_pending_latency", to_seconds),
    ):
        if not _is_automatic(scaling, key):
            service.take(f"scaling.{key}", scaling, key, convert)
    _is_automatic(scaling, "max_idle_instances")
    if "max_instances" in service.lines:
        return
    # Projects made since March 2025 have a default maximum, and older ones have none.
    if isinstance(least := service.value("min_instances"), int) and least > _USUAL_MOST_INSTANCES:
        service.lines["max_instances"] = Line("unlimited", "The default of older projects.")
    else:
        service.note("assumed", f"at most {_USUAL_MOST_INSTANCES} instances; projects from before 2025 have no maximum")


def _read_workers(service: Service) -> None:
    """Bound the concurrency by gunicorn's threads, however many requests App Engine sends an instance."""
    entrypoint = service.fields.peek("entrypoint")
    if not isinstance(entrypoint, str) or "gunicorn" not in entrypoint:
        return

    def option(names: str, default: str) -> str:
        found = re.findall(rf"\s(?:{names})[\s=]*[\"']?([^\s\"']+)", entrypoint)
        return found[-1] if found else default

    service.fields.skip("entrypoint")
    if option("-k|--worker-class", "sync") not in ("sync", "gthread"):
        return
    workers, threads = option("-w|--workers", "1"), option("--threads", "1")
    variables = service.fields.peek("env_variables")
    is_set_elsewhere = isinstance(variables, dict) and {"WEB_CONCURRENCY", "GUNICORN_CMD_ARGS"} & set(variables)
    if (
        is_set_elsewhere
        or option("-c|--config", "")
        or not re.fullmatch(r"[1-9]\d{0,5} \d{1,6}", f"{workers} {threads}")
    ):
        service.note("unresolved", "gunicorn's workers and threads; if they are few, lower the consumer's concurrency")
        return
    slots = int(workers) * max(1, int(threads))
    allowed = service.value("concurrency")
    if isinstance(allowed, int):
        if slots >= allowed:
            return
        service.lines["scaling.max_concurrent_requests"] = service.lines["concurrency"]
    service.lines["concurrency"] = Line(slots, f"The entrypoint's gunicorn: workers x threads = {workers} x {threads}.")


def read_cloud_run(fields: Fields) -> Service:
    """Return a Cloud Run service, from Knative's form or from version 2 of the API."""
    fields.skip("api_version", "kind")
    metadata = fields.block("metadata")
    name = fields.get("name", to_text) or metadata.get("name", to_text)
    service = Service(fields, short_name(name) if isinstance(name, str) else "service")
    service.hosts = [
        re.compile(rf"(.*---)?{re.escape(service.name.lower()[:253])}-(\d+\.[\w-]+|\w+-\w+\.a|0)\.run\.app")
    ]
    service.lines["platform"] = Line("cloud-run")

    template = (fields.block("spec") if "spec" in fields else fields).block("template")
    spec = template.block("spec") if "spec" in template else template
    is_v2 = "spec" not in template and "metadata" not in template
    limits = _read_container(service, spec, is_v2)
    service.take("vcpus", limits, "cpu", to_cores, 1)
    service.take("memory", limits, "memory", lambda value: f"{to_bytes(value) / 2**20:.10g}MiB")

    vcpus = service.value("vcpus")
    # gcloud and Terraform choose it by the cores. Below one core, Cloud Run allows only one request at a time.
    usual = min(1000, 80 * int(vcpus) or 1) if isinstance(vcpus, int | float) else REQUIRED
    key = "max_instance_request_concurrency" if is_v2 else "container_concurrency"
    service.take("concurrency", spec, key, lambda value: to_count(value) or usual, usual)
    service.take("timeout", spec, "timeout" if is_v2 else "timeout_seconds", to_seconds)
    _read_instances(service, template, is_v2)
    return service


def _read_container(service: Service, spec: Fields, is_v2: bool) -> Fields:
    """Return the limits of the container that takes the requests."""
    containers = spec.blocks("containers") or [spec.block("containers")]
    container = next((each for each in containers if each.peek("ports")), containers[0])
    if len(containers) > 1:
        service.note("ignored", "the cores and memory of sidecar containers")
    resources = container.block("resources")
    # Version 2 bills by instance where resources are given without cpu_idle.
    if is_v2 and container.blocks("resources"):
        service.take("billing", resources, "cpu_idle", _to_billing, "instance")
    return resources.block("limits")


def _to_billing(is_throttled: object) -> str:
    return "request" if to_flag(is_throttled) else "instance"


def _read_instances(service: Service, template: Fields, is_v2: bool) -> None:
    """Take the tighter of the revision's limits and the service's."""
    if is_v2:
        revision, whole = template.block("scaling"), service.fields.block("scaling")
        keys = dict.fromkeys((revision, whole), "{}_instance_count")
        mode, count = "scaling_mode", "manual_instance_count"
    else:
        revision = template.block("metadata").block("annotations")
        whole = service.fields.block("metadata").block("annotations")
        keys = {revision: "autoscaling.knative.dev/{}Scale", whole: "run.googleapis.com/{}Scale"}
        mode, count = "run.googleapis.com/scalingMode", "run.googleapis.com/manualInstanceCount"
        service.take("billing", revision, "run.googleapis.com/cpu-throttling", _to_billing)

    for end, tighter in (("min", max), ("max", min)):
        found = {block.name_of(key.format(end)): block.get(key.format(end), to_count) for block, key in keys.items()}
        if counts := [each for each in found.values() if isinstance(each, int) and each > 0]:
            service.lines[f"{end}_instances"] = Line(tighter(counts))
        for name, unknown in found.items():
            if isinstance(unknown, Unknown):
                service.leave_blank(f"{end}_instances", name, unknown)
    if str(whole.get(mode, to_text)).lower() == "manual":
        for setting in ("min_instances", "max_instances"):
            service.take(setting, whole, count, to_count)
        service.lines["billing"] = Line("instance")
