import json
import pickle
import random
from pathlib import Path

import latecomer as lc
import pytest
import yaml

pytestmark = pytest.mark.filterwarnings("ignore:notes on the import")

SAMPLES = Path(__file__).parent / "imports"
BLANKS = {"publisher.rate": 20, "consumer.service_time": "30ms", "duration": "5s"}
YAML = (SAMPLES / "subscription.yaml").read_text()


@pytest.fixture
def imported(tmp_path):
    """Imports texts, from files whose names say nothing of their kind."""

    def read(*texts, **options):
        paths = [tmp_path / f"file{index}" for index in range(len(texts))]
        for path, text in zip(paths, texts, strict=True):
            path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return lc.import_config(*paths, **options)

    return read


def subscription(name="s", topic="t", **fields):
    return json.dumps({"name": f"projects/p/subscriptions/{name}", "topic": f"projects/p/topics/{topic}", **fields})


def resource(body):
    return f'resource "google_pubsub_subscription" "s" {{\n topic = "t"\n {body}\n}}\n'


def values(scenario, section, *settings):
    return [scenario.number(f"{section}.{setting}") for setting in settings]


def noted(scenario, kind):
    return "\n".join(note for note in scenario.notes if note.startswith(kind))


@pytest.mark.parametrize("name", ["subscription.yaml", "subscription.json", "subscription.tf"])
def test_each_form_of_a_subscription(name):
    scenario = lc.import_config(SAMPLES / name)
    settings = ("ack_deadline", "retention", "retry.min_backoff", "retry.max_backoff", "dead_letter.max_attempts")
    assert values(scenario, "subscription", *settings) == [25, 259200, 2.5, 90, 7]
    assert (scenario["subscription.delivery"], scenario["subscription.ordering"]) == ("push", True)
    basis = scenario.explain().set_index("setting")["basis"]
    assert {basis[f"subscription.{setting}"] for setting in settings} == {"imported"}


def test_a_blank_refuses_to_run_until_it_is_filled(cli):
    done = cli("import", SAMPLES / "subscription.yaml", "--out", "s.toml")
    assert "expirationPolicy, pushConfig.oidcToken, state" in done.stderr
    assert "REQUIRED" in cli("explain", "s.toml").stdout
    assert "publisher.rate" in cli("run", "s.toml", status=2).stderr
    assert "consumer.service_time" in cli("run", "s.toml", "--set", "publisher.rate=5", status=2).stderr
    cli("run", "s.toml", "--set", "publisher.rate=5", "--set", "consumer.service_time=1ms")


def test_python_warns_and_gives_an_ordinary_scenario(tmp_path):
    with pytest.warns(UserWarning, match="expirationPolicy"):
        scenario = lc.import_config(SAMPLES / "subscription.yaml")
    scenario.save(tmp_path / "s.toml")
    assert lc.load(tmp_path / "s.toml") == scenario == pickle.loads(pickle.dumps(scenario))
    assert lc.run(scenario.set(BLANKS)).runs["acked"][0] > 50


def test_the_output_never_replaces_an_input(cli, tmp_path):
    (tmp_path / "s.yaml").write_text(YAML)
    assert "is an input" in cli("import", "s.yaml", "--out", "./s.yaml", status=2).stderr
    assert (tmp_path / "s.yaml").read_text() == YAML


def test_absent_fields_are_the_documented_defaults(imported):
    plain = imported(subscription(pushConfig={}))
    assert plain["subscription.delivery"] == "streaming-pull"
    assert values(plain, "subscription", "ack_deadline", "retention", "retry.min_backoff") == [10, 7 * 86400, 0]
    assert plain["subscription.dead_letter.max_attempts"] == "unlimited"
    policies = imported(subscription(retryPolicy={}, deadLetterPolicy={"deadLetterTopic": "d"}, ackDeadlineSeconds=0))
    settings = ("retry.min_backoff", "retry.max_backoff", "dead_letter.max_attempts", "ack_deadline")
    assert values(policies, "subscription", *settings) == [10, 600, 5, 10]
    assert imported(subscription(enableExactlyOnceDelivery=True)).number("subscription.ack_deadline") == 60


def test_a_filter_leaves_its_share_blank(imported):
    assert imported(subscription(filter='attributes.kind = "a"'))["subscription.filter_share"] == "REQUIRED"


@pytest.mark.parametrize(
    "saved",
    [
        YAML.replace("\n", "\r\n"),
        YAML.replace("\n", "\r"),
        YAML.encode("utf-8-sig"),
        YAML.encode("utf-16"),
        "# billing\n\n---\n" + YAML + "...\n",
        YAML.replace(": 25\n", ": '025'\n").replace("true", "Yes").replace("90s", "1m30s").replace("2.500s", "2500 MS"),
        YAML.replace("ackDeadlineSeconds", "ack_deadline_seconds").replace("retryPolicy", "RETRYPOLICY"),
        YAML.replace("retryPolicy:\n  maximumBackoff: 90s", "x: &r {maximumBackoff: 90s}\nretryPolicy:\n  <<: *r"),
        json.dumps([yaml.safe_load(YAML)], indent="\t"),
        json.dumps({"subscriptions": [yaml.safe_load(YAML)]}),
        "```yaml\n" + YAML.replace(" ", "\xa0") + "```\n",
        "// billing\n" + json.dumps(yaml.safe_load(YAML)),
    ],
    ids=range(12),
)
def test_files_as_people_save_them(imported, saved):
    assert imported(saved) == imported(YAML)


def test_a_list_becomes_a_topology(imported):
    push = {"pushEndpoint": "https://example.com"}
    dead = {"deadLetterTopic": "projects/p/topics/dead"}
    scenario = imported(
        "\n".join(
            [
                subscription("orders", "orders", pushConfig=push, deadLetterPolicy=dead),
                subscription("audit.v2", "orders"),
                subscription("triage", "dead"),
                subscription("archive", "orders", bigqueryConfig={"table": "a.b"}),
                json.dumps({"name": "projects/p/topics/orders", "messageRetentionDuration": "3600s"}),
            ]
        )
    )
    assert scenario.number("orders-topic.retention") == 3600
    assert scenario["audit_v2-consumer.concurrency"] == 10
    assert "archive" in noted(scenario, "ignored")
    blanks = {note.removeprefix("required: "): "1ms" for note in noted(scenario, "required").splitlines()}
    filled = scenario.set(blanks | {"publisher.rate": 2, "orders-consumer.poison_share": 0.05})
    runs = lc.run(filled).runs.set_index("consumer")
    assert runs["acked"]["triage-consumer"] == runs["dead_lettered"]["orders-consumer"] > 0


def test_one_subscription_of_many(imported):
    listed = subscription("a", ackDeadlineSeconds=11) + subscription("b", ackDeadlineSeconds=12)
    assert imported(listed, subscription="b").number("subscription.ack_deadline") == 12
    with pytest.raises(lc.InputError, match="have 'a', 'b'"):
        imported(listed, subscription="c")


def test_app_engine(imported):
    scenario = lc.import_config(SAMPLES / "subscription.yaml", SAMPLES / "app.yaml")
    assert (scenario["consumer.platform"], scenario["consumer.instance_class"]) == ("app-engine-automatic", "f4-1g")
    assert values(scenario, "consumer", "min_instances", "max_instances", "concurrency") == [1, 6, 20]
    scaling = values(scenario, "consumer.scaling", "target_cpu", "target_concurrency", "min_pending_latency")
    assert scaling == [0.75, 0.8, 0.03]
    assert lc.run(scenario.set(BLANKS)).runs["acked"][0] > 50
    basic = imported("runtime: go122\nbasic_scaling: {max_instances: 4, idle_timeout: 10m}")
    assert values(basic, "consumer", "max_instances", "idle_timeout") == [4, 600]
    assert imported("runtime: go122\nautomatic_scaling: {min_instances: 30}")["consumer.max_instances"] == "unlimited"
    assert imported("runtime: go122\nmanual_scaling: {instances: 3}")["consumer.instances"] == 3
    assert imported("runtime: go122\nautomatic_scaling: {max_instances: 0}")["consumer.max_instances"] == "unlimited"


@pytest.mark.parametrize(
    ("options", "concurrency"),
    [("", 1), ("-w 2 --threads=3", 6), ("-w4 --threads 8", 10), ("-k gevent", 10), ("-c conf.py", 10), ("-w $N", 10)],
)
def test_gunicorn_bounds_the_concurrency(imported, options, concurrency):
    app = f"runtime: python312\nentrypoint: gunicorn -b :$PORT {options} main:app"
    assert imported(app)["consumer.concurrency"] == concurrency
    assert concurrency == 10 or imported(app)["consumer.scaling.max_concurrent_requests"] == 10


def test_cloud_run():
    scenario = lc.import_config(SAMPLES / "service.yaml", SAMPLES / "subscription.json")
    settings = ("min_instances", "max_instances", "concurrency", "timeout", "vcpus", "memory")
    assert values(scenario, "consumer", *settings) == [2, 9, 16, 120, 2, 2**30]
    assert (scenario["consumer.platform"], scenario["consumer.billing"]) == ("cloud-run", "instance")
    assert lc.run(scenario.set(BLANKS)).runs["acked"][0] > 50


def test_a_service_goes_with_the_subscription_that_pushes_to_it(imported):
    other = subscription("other", pushConfig={"pushEndpoint": "https://billing-v2-k3xq7a2mfa-ew.a.run.app"})
    scenario = imported(other, YAML, (SAMPLES / "service.yaml").read_text())
    assert (scenario["billing-consumer.platform"], scenario["other-consumer.platform"]) == ("cloud-run", "fixed")


@pytest.mark.parametrize("name", ["app.yaml", "service.yaml"])
def test_a_service_that_pulls_stays_at_its_minimum(imported, name):
    scenario = imported(subscription(), (SAMPLES / name).read_text())
    runs = lc.run(scenario.set(BLANKS)).runs
    assert runs["instances_max"][0] == (1 if name == "app.yaml" else 2)


def test_secrets_are_never_copied(imported):
    hidden = 'variable "k" {\n default = "hunter2"\n sensitive = true\n}\n' + resource(
        'name = var.k\n push_config {\n push_endpoint = "https://u:hunter2@x.com/?t=hunter2${var.none}"\n}'
    )
    for texts in ([hidden], *([YAML, (SAMPLES / name).read_text()] for name in ("app.yaml", "service.yaml"))):
        scenario = imported(*texts)
        assert "hunter2" not in repr(scenario) + scenario.to_toml() + "".join(scenario.notes)
    for broken in ("a: [hunter2\nb: c: d", '{"a": "hunter2" "b"}', 'resource "a" "b" { x = "hunter2" ] }'):
        with pytest.raises(lc.InputError, match="not valid") as refusal:
            imported(broken)
        assert "hunter2" not in str(refusal.value)


def test_names_stay_text(imported):
    names = [
        'a"\nseed = 9\n#',
        "b # [fitted]",
        "REQUIRED",
        "consumer",
        "\x1b[2J\u2028",
        "\ud800",
        "é" * 400,
        "a.b",
        "a_b",
    ]
    scenario = imported("".join(subscription(name, name, **{name + "!": 1}) for name in names))
    assert scenario["seed"] == 1
    assert all(line.isprintable() for line in repr(scenario).split("\n"))
    assert len(noted(scenario, "required").splitlines()) == 2 * len(names)


def test_terraform_resolves_what_the_files_allow(tmp_path):
    (tmp_path / "variables.tf").write_text("""
variable "env" { default = "dev" }
variable "subs" {
  type = map(object({ deadline = optional(number, 45), retry = optional(object({ min = string })) }))
}
locals { scale = var.env == "prod" ? 2 : 1 }
""")
    (tmp_path / "terraform.tfvars").write_text(
        'env = "prod"\nsubs = { a = {}, b = { deadline = 20, retry = { min = "3s" } } }'
    )
    (tmp_path / "outputs.tf").write_text("# None yet.\n")
    (tmp_path / "main.tf").write_text("""
resource "google_pubsub_topic" "t" { name = format("%s-events", var.env) }
resource "google_storage_bucket" "logs" { name = "logs" }
resource "google_cloud_run_v2_service" "worker" {
  name = "worker"
  template {
    max_instance_request_concurrency = 4
    scaling { max_instance_count = 3 * local.scale }
  }
}
resource "google_pubsub_subscription" "off" {
  count = var.env == "dev" ? 1 : 0
  topic = "t"
}
resource "google_pubsub_subscription" "s" {
  for_each             = { for key, sub in var.subs : key => sub if key != "c" }
  name                 = "${var.env}-${each.key}"
  topic                = google_pubsub_topic.t.name
  ack_deadline_seconds = try(each.value.none, each.value.deadline) * local.scale
  dynamic "retry_policy" {
    for_each = each.value.retry == null ? [] : [each.value.retry]
    content { minimum_backoff = retry_policy.value.min }
  }
  dynamic "push_config" {
    for_each = each.key == "a" ? [1] : []
    content { push_endpoint = "${google_cloud_run_v2_service.worker.uri}/push" }
  }
}
""")
    scenario = lc.import_config(tmp_path)
    assert values(scenario, "prod-a", "ack_deadline", "retry.min_backoff") == [90, 0]
    assert values(scenario, "prod-b", "ack_deadline", "retry.min_backoff") == [40, 3]
    assert values(scenario, "prod-a-consumer", "concurrency", "max_instances") == [4, 6]
    assert scenario["prod-b.delivery"] == "streaming-pull"
    assert repr(scenario).count("[[subscription]]") == 2
    assert "google_storage_bucket.logs" in noted(scenario, "ignored")
    assert not noted(scenario, "unresolved")


@pytest.mark.parametrize(
    ("body", "setting", "cause"),
    [
        ("ack_deadline_seconds = var.none", "ack_deadline", "var.none"),
        ("ack_deadline_seconds = try(var.none, 20)", "ack_deadline", "var.none"),
        ("ack_deadline_seconds = local.loop", "ack_deadline", "local.loop"),
        ('ack_deadline_seconds = file("x")', "ack_deadline", "file()"),
        ('message_retention_duration = "${data.a.b.c}s"', "retention", "data.a"),
        ("enable_message_ordering = var.none", "ordering", "var.none"),
        ('dynamic "retry_policy" {\n for_each = var.none\n content {}\n}', "retry.min_backoff", "var.none"),
        ('dynamic "push_config" {\n for_each = var.none\n content {}\n}', "delivery", "var.none"),
        (
            'dynamic "dead_letter_policy" {\n for_each = var.none\n content {}\n}',
            "dead_letter.max_attempts",
            "var.none",
        ),
    ],
)
def test_what_is_not_resolved_is_blank_and_listed(imported, body, setting, cause):
    scenario = imported("locals { loop = local.loop + 1 }\n" + resource(body))
    assert scenario[f"subscription.{setting}"] == "REQUIRED"
    assert cause in noted(scenario, "unresolved")


def test_topics_that_are_not_resolved_stay_apart(imported):
    block = 'resource "google_pubsub_subscription" "{}" {{ topic = {} }}\n'.format
    topics = {"a": '"${var.env}-x"', "b": '"${var.env}-x"', "c": '"${var.env}-y"', "d": "google_pubsub_topic.z.id"}
    scenario = imported("".join(block(*each) for each in topics.items()))
    assert scenario["a.topic"] == scenario["b.topic"] != scenario["c.topic"] != scenario["d.topic"] == "z"


def test_terraform_as_json(imported):
    fields = {
        "name": "s",
        "topic": "t",
        "ack_deadline_seconds": 33,
        "push_config": [],
        "retry_policy": [],
        "filter": "",
    }
    kind = {"type": "google_pubsub_subscription", "name": "s"}
    module = {"child_modules": [{"resources": [kind | {"values": fields}]}]}
    for document in (
        {"format_version": "1.0", "values": {"root_module": module}},
        {"terraform_version": "1.9.0", "resources": [kind | {"instances": [{"attributes": fields}]}]},
        {"resource": {"google_pubsub_subscription": {"s": fields}}},
    ):
        assert imported(json.dumps(document)) == imported(subscription(ackDeadlineSeconds=33))


def test_a_plan_pushes_to_an_endpoint_that_does_not_exist_yet(imported):
    planned = {"name": "s", "push_config": [{"attributes": None}], "dead_letter_policy": [{}]}
    module = {"resources": [{"type": "google_pubsub_subscription", "name": "s", "values": planned}]}
    scenario = imported(json.dumps({"format_version": "1.2", "planned_values": {"root_module": module}}))
    assert (scenario["subscription.delivery"], scenario["subscription.dead_letter.max_attempts"]) == ("push", 5)


def doubling(first, step):
    lines = [f"a0 = {first}", *(f"a{n + 1} = " + step.replace("A", f"local.a{n}") for n in range(40))]
    return "locals {\n" + "\n".join(lines) + "\n}\n" + resource("filter = local.a40")


REFUSED = {
    "empty": ("\n# nothing\n", "is empty"),
    "binary": (b"\x89PNG\r\n\x1a\n\x00\xff", "not UTF-8"),
    "error output": ("Listed 0 items.", "plain text"),
    "another kind": ("apiVersion: v1\nkind: Service", "no kind that is known"),
    "run together": (YAML + YAML.replace("25", "30"), "given twice"),
    "twice in Terraform": (resource('topic = "u"'), "topic is given twice"),
    "tabs": (YAML.replace("  ", "\t"), "not tabs"),
    "trailing comma": ('{"topic": "t",\n}', "trailing comma"),
    "not a number": ('{"topic": "t", "ackDeadlineSeconds": NaN}', "expected a duration"),
    "wrong type": (YAML.replace("25", "soon"), "ackDeadlineSeconds: expected a duration"),
    "negative": (YAML.replace("25", "-25"), "ackDeadlineSeconds"),
    "impossible": (YAML + "enableExactlyOnceDelivery: true", "exactly-once only with pull"),
    "export": (subscription(bigqueryConfig={"table": "t"}), "no handler"),
    "two scalings": ("runtime: go\nbasic_scaling: {}\nmanual_scaling: {}", "one kind of scaling"),
    "module": ('module "pubsub" { source = "./x" }', "terraform show -json"),
    "large": ("#" * 10_000_001, "10 MB"),
    "large Terraform": ("a = 1\n" + "#\n" * 500_000, "words and signs"),
    "deep YAML": ("a: " + "[" * 100_000, "nest"),
    "deep JSON": ("[" * 100_000, "nested deeper"),
    "deep Terraform": ("a = " + "[" * 100_000, "nested deeper"),
    "long expression": ("a = " + "!" * 5000 + "true", "nested deeper"),
    "aliases": ("a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60)), "expands"),
    "own alias": ("a: &a [*a]", "no anchor"),
    "doubled text": (doubling('"xxxxxxxx"', '"${A}${A}"'), "expands"),
    "doubled list": (doubling("[1]", "[A, A]"), "expands"),
    "count": (resource("count = 1000000000"), "expands"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_bad_files_are_refused_with_the_cause(imported, name):
    text, cause = REFUSED[name]
    with pytest.raises(lc.InputError, match=cause):
        imported(text)


@pytest.mark.parametrize("name", sorted(path.name for path in SAMPLES.iterdir()))
def test_a_damaged_file_is_imported_or_refused(imported, name):
    chance = random.Random(name)
    original = (SAMPLES / name).read_text()
    pieces = ["", "[]", "{}", "null", "-1", "1e99", '"', "\n", ": ", "[1]", "{a: 1}", "${", "0", "var.x", "\0", "[[]]"]
    outcomes = set()
    for _ in range(150):
        words = original.split(" ")
        index = chance.randrange(len(words))
        words[index] = chance.choice(pieces) + "".join(words[index].partition("\n")[1:])
        try:
            outcomes.add(imported(" ".join(words))["consumer.service_time"])
        except lc.InputError:
            outcomes.add("refused")
    assert outcomes == {"REQUIRED", "refused"}
