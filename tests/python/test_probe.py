import json
import os
import signal
import subprocess
import sys
import threading
import time

import latecomer as lc
import pandas as pd
import pytest
import stand_ins
from latecomer._probe._plan import Load

SECRET = "wJalr-not-a-real-secret"


@pytest.fixture(autouse=True)
def sqs(tmp_path, monkeypatch):
    """A stand-in for SQS. It also poses as the metadata services, so that no mistake can reach another host."""
    with stand_ins.sqs() as service:
        for name in list(os.environ):
            if name.startswith(("AWS_", "GOOGLE_", "PUBSUB_", "LATECOMER_")) or name.lower().endswith("_proxy"):
                monkeypatch.delenv(name)
        address = service.endpoint.removeprefix("http://")
        variables = {
            "HOME": str(tmp_path),
            "CLOUDSDK_CONFIG": str(tmp_path),
            "AWS_ACCESS_KEY_ID": "AKIDEXAMPLE",
            "AWS_SECRET_ACCESS_KEY": SECRET,
            "AWS_EC2_METADATA_SERVICE_ENDPOINT": service.endpoint,
            "GCE_METADATA_HOST": address,
            "GCE_METADATA_IP": address,
        }
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        monkeypatch.chdir(tmp_path)
        yield service


@pytest.fixture
def pubsub():
    with stand_ins.pubsub() as service:
        yield service


def probe_sqs(service, broker="sqs", **options):
    return lc.probe(broker, endpoint=service.endpoint, region="eu-west-1", **options)


def sqs_words(service):
    return ["probe", "sqs", "--endpoint", service.endpoint, "--region", "eu-west-1", "--out", "log.csv"]


def refuse(words):
    def before(request):
        raise stand_ins.RefusalError("AccessDenied", words)

    return before


def read(path):
    return pd.read_csv(path, parse_dates=["sent", "received", "finished"])


def test_the_command_logs_each_rate_and_removes_only_its_own_queue(sqs, cli, tmp_path):
    delay = "{ dist = 'uniform', min = '2ms', max = '6ms' }"
    done = cli(*sqs_words(sqs), "--rate", "50,100/s", "--messages", 15, "--handler-time", delay, "--format", "json")

    log = read(tmp_path / "log.csv")
    assert list(log.sequence) == list(range(30))
    assert list(log.nominal_rate) == [50] * 15 + [100] * 15
    assert (log.sent < log.received).all()
    assert (log.finished - log.received >= pd.Timedelta("1.99ms")).all()
    for row, (_, run) in zip(json.loads(done.stdout), log.groupby("run"), strict=True):
        assert (row["published"], row["delivered"], row["duplicates"], row["missing"]) == (15, 15, 0, 0)
        assert row["achieved_rate"] == pytest.approx(14 / (run.sent.max() - run.sent.min()).total_seconds(), rel=1e-3)
    assert list(lc.analyze(tmp_path / "log.csv").runs.delivered) == [15, 15]
    assert list(sqs.queues) == ["someone-elses"]
    assert len(sqs.requests("CreateQueue")) == len(sqs.requests("DeleteQueue")) == 1
    assert not sqs.requests("metadata")


def test_a_slow_broker_shows_in_the_achieved_rate(sqs, capsys):
    sqs.before["SendMessage"] = lambda request: time.sleep(0.02)
    (run,) = probe_sqs(sqs, rates=1000, duration="300ms").counts
    assert run["achieved_rate"] <= 50
    assert run["delivered"] == run["published"] <= 20
    assert "of the 1000/s asked for" in capsys.readouterr().err


def test_what_a_killed_consumer_held_comes_again_in_its_groups_order(sqs):
    done = probe_sqs(
        sqs, "sqs-fifo", out="log.csv.gz", rates=100, messages=20, keys=4, consumers=2, handler_time="60ms",
        prefetch=2, kill_after="150ms", lease="1s",
    )  # fmt: skip

    log = read(done)
    assert done.runs.duplicates[0] == lc.analyze(done).runs.duplicates[0] == len(log) - 20
    assert done.scenario.number("subscription.visibility_timeout") == 1
    assert set(log.dropna().sequence) == set(range(20))
    assert set(log[log.finished.isna()].consumer) <= {0}
    assert log.consumer.iloc[-1] == 1
    assert log.drop_duplicates("sequence").groupby("key").sequence.is_monotonic_increasing.all()
    (created,) = sqs.requests("CreateQueue")
    assert created["QueueName"].endswith(".fifo")
    assert created["Attributes"] == {"FifoQueue": "true", "VisibilityTimeout": "1"}
    assert len({request["MessageDeduplicationId"] for request in sqs.requests("SendMessage")}) == 40


def test_the_log_survives_a_failed_clean_up_and_no_credential_is_shown(sqs, cli, tmp_path):
    sqs.before["DeleteQueue"] = refuse(f"{SECRET} may not delete")
    done = cli(*sqs_words(sqs), "--rate", 200, "--messages", 5, status=1)

    assert len(read(tmp_path / "log.csv")) == 5
    assert f"cannot remove {sqs.requests('CreateQueue')[0]['QueueName']}" in done.stderr
    assert "*** may not delete" in done.stderr
    assert SECRET not in done.stdout + done.stderr + (tmp_path / "log.csv").read_text()


def test_a_consumer_that_fails_ends_the_probe_and_leaves_nothing(sqs, tmp_path):
    sqs.before["ReceiveMessage"] = refuse(f"{SECRET} may not receive")
    with pytest.raises(lc.InputError, match=r"consumer 0 failed.*\*\*\* may not receive"):
        probe_sqs(sqs)
    assert list(sqs.queues) == ["someone-elses"]
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(("ending", "during"), [(signal.SIGINT, "SendMessage"), (signal.SIGTERM, "CreateQueue")])
def test_an_interrupt_leaves_nothing(sqs, tmp_path, ending, during):
    has_begun, has_ended = threading.Event(), threading.Event()

    def hold(request):
        sqs.queues.setdefault(request.get("QueueName", "someone-elses"), stand_ins.Queue(30))
        has_begun.set()
        has_ended.wait(60)
        raise stand_ins.RefusalError("AccessDenied", "too late")

    sqs.before[during] = hold
    # A test run in the background inherits an ignored SIGINT.
    code = "import signal, runpy; signal.signal(signal.SIGINT, signal.default_int_handler)\n"
    code += "runpy.run_module('latecomer', run_name='__main__')"
    with subprocess.Popen([sys.executable, "-c", code, *sqs_words(sqs)], stderr=subprocess.DEVNULL) as command:
        assert has_begun.wait(60)
        command.send_signal(ending)
        assert command.wait(60) == 130
    has_ended.set()
    assert list(sqs.queues) == ["someone-elses"]
    assert not list(tmp_path.iterdir())


def test_pubsub_goes_to_its_endpoint_whatever_the_environment_says(sqs, pubsub, monkeypatch):
    monkeypatch.setenv("PUBSUB_EMULATOR_HOST", sqs.endpoint.removeprefix("http://"))
    done = lc.probe("pubsub", endpoint=pubsub.endpoint, project="demo", rates=100, messages=12, keys=3, ordering=True)

    log = read(done)
    assert sorted(log.sequence) == list(range(12))
    assert log.groupby("key").sequence.is_monotonic_increasing.all()
    assert lc.run(done.scenario).runs.delivered[0] == 12
    assert pubsub.requests("CreateSubscription")[0].enable_message_ordering
    assert pubsub.requests("Publish")[-1].messages[0].ordering_key in {"0", "1", "2"}
    assert (pubsub.topics, list(pubsub.queues)) == ({"someone-elses"}, ["someone-elses"])
    assert not sqs.calls


def test_a_topic_is_removed_when_its_subscription_cannot_be_made(pubsub):
    pubsub.before["CreateSubscription"] = refuse("not allowed")
    with pytest.raises(lc.InputError, match=r"cannot create latecomer-probe-.*not allowed"):
        lc.probe("pubsub", endpoint=pubsub.endpoint, project="demo")
    assert len(pubsub.requests("CreateTopic")) == 1
    assert pubsub.topics == {"someone-elses"}


def test_no_metadata_service_is_asked_for_credentials_unless_that_is_allowed(sqs, monkeypatch):
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    with pytest.raises(lc.InputError, match="found no AWS credentials"):
        probe_sqs(sqs)
    with pytest.raises(lc.InputError, match="found no Google credentials"):
        lc.probe("pubsub", endpoint=sqs.endpoint.replace("http:", "https:"), project="demo")
    assert not sqs.calls

    with pytest.raises(lc.InputError, match="found no AWS credentials"):
        probe_sqs(sqs, instance_credentials=True)
    assert sqs.requests("metadata")


def test_kafka_is_not_followed_to_an_address_that_the_user_did_not_name():
    from confluent_kafka import Producer

    # librdkafka's own stand-in for a cluster, which listens on 127.0.0.1.
    owner = Producer({"test.mock.num.brokers": 3, "log_level": 0})
    first, *others = sorted(f"{one.host}:{one.port}" for one in owner.list_topics(timeout=30).brokers.values())
    with pytest.raises(lc.InputError, match=f"on to {','.join(others)}, which the endpoint does not name"):
        lc.probe("kafka", endpoint=first)
    with pytest.raises(lc.InputError, match="cannot be checked first"):
        lc.probe("kafka", endpoint=first, client_options={"security.protocol": "SSL"})


def test_there_is_no_default_target(cli):
    assert "--endpoint" in cli("probe", "kafka", status=2).stderr


@pytest.mark.parametrize(
    ("broker", "options", "cause"),
    [
        ("sqs", {"endpoint": " "}, "no default"),
        ("sqs", {"region": None}, "region"),
        ("sqs", {"endpoint": "http://{}/123/orders"}, "a queue of its own"),
        ("sqs", {"prefetch": 11}, "at most 10"),
        ("sqs", {"partitions": 3}, "partitions does not apply to sqs"),
        ("sqs", {"lease": "1.5s"}, "whole seconds"),
        ("sqs", {"rates": [10, 0]}, "more than 0"),
        ("sqs", {"rates": []}, "at least one rate"),
        ("sqs", {"rates": 1e6}, "at most 2,000,000"),
        ("sqs", {"rates": 0.01}, "fewer than 2"),
        ("sqs", {"duration": 30}, "duration: .*unit"),
        ("sqs", {"duration": "1s", "messages": 5}, "not both"),
        ("sqs", {"consumers": 1.5}, "consumers must be a whole number"),
        ("sqs", {"handler_time": {"dist": "bell"}}, "handler_time: "),
        ("sqs", {"kill_after": "1s"}, "at least 2 consumers"),
        ("sqs", {"kill_after": "1m", "consumers": 2}, "before publishing ends"),
        ("sqs", {"kill_after": "1s", "consumers": 2, "rates": "5,10"}, "a single rate"),
        ("sqs", {"out": "earlier.csv"}, "exists"),
        ("sqs", {"out": "nowhere/log.csv"}, "folder"),
        ("sqs", {"out": "log.parquet"}, "must end in .csv"),
        ("pubsub", {"region": None}, "name the project"),
        ("rabbitmq", {"region": None}, "must be a URL such as amqp"),
        ("rabbitmq", {"region": None, "endpoint": f"amqp://{{}}/{SECRET}@{{}}/"}, "special characters"),
        ("kafka", {"region": None}, "HOST:PORT"),
        ("kafka", {"region": None, "endpoint": "{}", "client_options": {"group.id": "orders"}}, "group.id cannot"),
        ("kinesis", {}, "must be one of"),
    ],
)
def test_bad_input_is_refused_before_anything_is_connected_to(sqs, tmp_path, broker, options, cause):
    (tmp_path / "earlier.csv").write_text("kept")
    options = {"endpoint": "http://{}", "region": "eu-west-1", **options}
    options["endpoint"] = options["endpoint"].replace("{}", sqs.endpoint.removeprefix("http://"))
    with pytest.raises(lc.InputError, match=cause) as refusal:
        lc.probe(broker, **options)
    assert SECRET not in str(refusal.value)
    assert not sqs.calls
    assert (tmp_path / "earlier.csv").read_text() == "kept"


def test_a_missing_client_library_is_named(sqs, monkeypatch):
    monkeypatch.delitem(sys.modules, "latecomer._probe._sqs", raising=False)
    monkeypatch.setitem(sys.modules, "boto3", None)
    with pytest.raises(lc.InputError, match=r"boto3: pip install 'latecomer\[sqs\]'"):
        probe_sqs(sqs)


@pytest.mark.parametrize("arrivals", ["periodic", "poisson"])
def test_the_schedule_has_the_rate_keys_and_handler_times_asked_for(arrivals):
    load = Load([500.0], 20.0, None, arrivals, 7, {"dist": "exponential", "mean": "8ms"}, None, 1)
    messages = pd.DataFrame(load.schedule(0))
    # Each tolerance is four standard errors.
    assert len(messages) == pytest.approx(10_000, rel=0.04)
    assert messages.due.diff().std() == pytest.approx(0.002 if arrivals == "poisson" else 0, abs=1.2e-4)
    assert messages.handler_time.mean() == pytest.approx(0.008, rel=0.04)
    assert set(messages.key) == set("0123456")
    assert load.schedule(0) == load.schedule(0)
