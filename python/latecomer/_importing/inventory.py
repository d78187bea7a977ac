"""Finds the subscriptions, topics and services in a set of files, and which service handles which subscription."""

from typing import Any

from latecomer._core import InputError
from latecomer._importing import pubsub, reading, services, terraform, terraform_json
from latecomer._importing.fields import Fields
from latecomer._importing.model import Line, Notes, Resource
from latecomer._importing.pubsub import Subscription
from latecomer._importing.services import Service

MAX_SUBSCRIPTIONS = 10_000
MAX_SERVICES = 1000

_ACCEPTED = (
    "import reads gcloud's description of a subscription (--format=yaml or json), Terraform's "
    "google_pubsub_subscription, an app.yaml and a Cloud Run service's YAML"
)


class Inventory:
    """What the files describe."""

    def __init__(self, files: list[str], notes: Notes) -> None:
        self.topics: list[Resource] = []
        self._subscriptions: list[Subscription] = []
        self._services: list[Service] = []
        self._notes = notes
        self._files = files
        module = terraform.Module(notes)
        texts = reading.read_texts(files)
        hcl = {file: text for file, text in texts.items() if reading.is_hcl(text, file)}
        module.add_files(hcl)
        for file in (file for file in files if file not in hcl):
            documents = reading.parse_documents(texts[file], file)
            if not documents:
                raise InputError(f"{file} is empty; did the command that made it fail?")
            if file.endswith(".tfvars.json") and isinstance(documents[0], dict):
                module.add_inputs(documents[0])
            else:
                self._add_documents(documents, file)
        for kind, fields in module.resources():
            self._add(kind, fields)

    def _add_documents(self, documents: list[Any], file: str) -> None:
        for document in documents:
            if isinstance(document, list):
                self._add_documents(document, file)
            elif not isinstance(document, dict):
                raise InputError(f"{file} holds plain text where fields were expected; {_ACCEPTED}")
            elif terraform_json.is_terraform_json(document):
                for kind, fields in terraform_json.resources_in_json(document, file, self._notes):
                    self._add(kind, fields)
            else:
                self._add_document(document, file, is_alone=len(documents) == 1)

    def _add_document(self, document: dict[str, Any], file: str, is_alone: bool) -> None:
        fields = Fields(document, file)
        name = fields.peek("name")
        if not is_alone and isinstance(name, str):
            fields.origin = f"{file}: {pubsub.short_name(name)[:255]}"
        if services.is_cloud_run(fields):
            self._add("cloud-run", fields, has_own_file=True)
        elif services.is_app_engine(fields):
            self._add("app-engine", fields, has_own_file=True)
        elif pubsub.is_topic(fields):
            self._add("topic", fields)
        elif pubsub.is_subscription(fields):
            self._add("subscription", fields)
        elif listed := [fields.peek(key) for key in ("subscriptions", "topics", "services", "items") if key in fields]:
            self._add_documents(listed, file)
        elif is_alone:
            raise InputError(f"{file} is of no kind that is known; {_ACCEPTED}")
        else:
            self._notes.add("ignored", f"{fields.origin}: a document of another kind")

    def _add(self, kind: str, fields: Fields, has_own_file: bool = False) -> None:
        if kind == "topic":
            self.topics.append(pubsub.read_topic(fields))
        elif kind == "subscription":
            self._subscriptions.append(pubsub.read_subscription(fields))
        else:
            read = services.read_cloud_run if kind == "cloud-run" else services.read_app_engine
            self._services.append(read(fields))
            self._services[-1].has_own_file = has_own_file
        if max(len(self._subscriptions), len(self.topics)) > MAX_SUBSCRIPTIONS or len(self._services) > MAX_SERVICES:
            raise InputError(
                f"the files hold more than the limit of {MAX_SUBSCRIPTIONS:,} subscriptions or topics, "
                f"or {MAX_SERVICES:,} services"
            )

    def pairs(self, wanted: list[str]) -> list[tuple[Subscription, Service | None]]:
        """Return each wanted subscription with its service, and note all that is left out."""
        subscriptions = self._select(wanted)
        hosts = {subscription.host for subscription in subscriptions if subscription.host}
        serving = {host: next((each for each in self._services if each.serves(host)), None) for host in hosts}
        pairs = [(subscription, serving.get(subscription.host)) for subscription in subscriptions]
        given = [service for service in self._services if service.has_own_file]
        if len(given) == 1 and not any(service is given[0] for _, service in pairs):
            # Behind a domain of its own, a service shows no sign of being the endpoint.
            free = [index for index, (_, service) in enumerate(pairs) if service is None]
            candidates = [index for index in free if subscriptions[index].value("delivery") == "push"] or free
            if len(candidates) == 1:
                pairs[candidates[0]] = (subscriptions[candidates[0]], given[0])
                if self._subscriptions:
                    given[0].note("assumed", f"this service handles {subscriptions[candidates[0]].name}")

        for subscription in subscriptions:
            subscription.report(self._notes)
        for service in self._services:
            uses = sum(each is service for _, each in pairs)
            if uses > 1:
                service.note("assumed", f"each of its {uses} subscriptions has instances of its own")
            if uses:
                service.report(self._notes)
            else:
                self._notes.add(
                    "ignored",
                    f"{service.fields.origin}: no push endpoint leads to the service {service.name}; "
                    "to pair them, import it with one --subscription",
                )
        return pairs

    def _select(self, wanted: list[str]) -> list[Subscription]:
        names = [subscription.name for subscription in self._subscriptions]
        wanted = [pubsub.short_name(name) for name in wanted]
        for name in wanted:
            if name not in names:
                raise InputError(
                    f"no subscription is called {name!a}; the files have {ascii(names[:20])[1:-1] or 'none'}"
                )
        chosen = [each for each in self._subscriptions if not wanted or each.name in wanted]
        for export in (each for each in chosen if each.is_export):
            self._notes.add("ignored", f"{export.fields.origin}: it exports to a Google service, and has no handler")
        if kept := [each for each in chosen if not each.is_export]:
            return kept
        if chosen:
            raise InputError(f"{chosen[0].fields.origin}: a subscription that exports has no handler to simulate")
        if len(self._services) == 1:
            self._services[0].has_own_file = True
            self._notes.add("assumed", "a push subscription with Pub/Sub's defaults, since the files have none")
            return [Subscription(Fields({}, ""), "the subscription", {"delivery": Line("push", "", "example")})]
        found = "several services, but no subscription" if self._services else "no subscription or service"
        unresolved = [line for line in self._notes.lines() if line.startswith("unresolved")]
        raise InputError("\n".join([f"{', '.join(self._files[:5])}: found {found}; {_ACCEPTED}", *unresolved]))
