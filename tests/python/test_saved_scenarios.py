"""A saved scenario answers every later change as the original does."""

import random
import sqlite3
from contextlib import closing

import latecomer as lc
import pytest

CHOICES = {
    "topic.broker": ["pubsub", "kafka", "rabbitmq", "sqs", "sqs-fifo", "kinesis"],
    "consumer.platform": ["fixed", "cloud-run", "cloud-functions", "app-engine-automatic", "kubernetes", "lambda"],
    "consumer.client": ["python", "java", "go"],
    "publisher.client": ["python", "java", "node"],
    "publisher.arrivals": ["poisson", "bursty"],
    "subscription.delivery": ["push", "pull", "streaming-pull"],
}


def values_of(scenario):
    explained = scenario._core.explain()
    return dict(zip(explained["setting"], explained["value"], strict=True))


def changed(scenario, change):
    try:
        return scenario.set(change)
    except lc.InputError:
        return None


def test_undoing_a_choice_brings_back_what_it_replaced():
    saved = lc.load("pubsub-push").set({"consumer.platform": "cloud-run"}).to_toml()
    assert lc.Scenario.from_toml(saved).number("consumer.concurrency") == 80
    assert lc.Scenario.from_toml(saved).set({"consumer.platform": "fixed"}).number("consumer.concurrency") == 1000
    own = lc.Scenario.from_toml(saved.replace("[consumer]\n", "[consumer]\nconcurrency = 5\n"))
    assert own.number("consumer.concurrency") == 5
    untagged = lc.Scenario.from_toml(saved.replace("unused.concurrency = 1000  # [example]", "unused.concurrency = 9"))
    assert untagged.number("consumer.concurrency") == 80


@pytest.mark.parametrize("preset", ["pubsub-push", "pubsub-streaming-pull", "kafka", "sqs-fifo", "cloud-run-spike"])
def test_saving_between_choices_changes_nothing(preset):
    draws = random.Random(preset)
    for _ in range(6):
        original = reloaded = lc.load(preset)
        for _ in range(10):
            path = draws.choice(list(CHOICES))
            change = {path: draws.choice(CHOICES[path])}
            saved = reloaded.to_toml()
            loaded = lc.Scenario.from_toml(saved)
            assert loaded.to_toml() == saved
            meant, found = changed(original, change), changed(loaded, change)
            assert (meant is None) == (found is None), (saved, change)
            if meant is not None:
                original, reloaded = meant, found
                assert values_of(reloaded) == values_of(original), (saved, change)


@pytest.mark.parametrize("broker", ["pubsub", "sqs"])
def test_set_on_the_command_line_leaves_the_broker_that_the_file_chose(cli, tmp_path, broker):
    (tmp_path / "mine.toml").write_text('topic.broker = "kafka"')
    in_python = lc.run(lc.load(tmp_path / "mine.toml").set({"topic.broker": broker}))
    assert cli("run", "mine.toml", "--set", f"topic.broker={broker}", "--format", "csv").stdout == in_python.to_csv()


def test_values_without_effect_are_no_part_of_a_stores_key(tmp_path):
    scenario = lc.load("pubsub-push").set({"consumer.platform": "cloud-run", "messages": 5})
    lines = scenario.to_toml().splitlines()
    earlier = "\n".join(line for line in lines if not line.startswith(("unused.", "set_in_order")))
    for each in (lc.Scenario.from_toml(earlier), scenario):
        lc.run(each, store=tmp_path / "runs.sqlite")
    with closing(sqlite3.connect(tmp_path / "runs.sqlite")) as store:
        assert store.execute("SELECT count(*) FROM runs").fetchone() == (1,)


def test_pinning_one_of_many_subscriptions_leaves_the_others_fitted(tmp_path):
    tables = "".join(
        f'[[subscription]]\nname = "s{n}"\n[[consumer]]\nname = "c{n}"\nsubscription = "s{n}"\n' for n in (1, 10, 2)
    )
    (tmp_path / "many.toml").write_text('extends = "pubsub-push"\n' + tables)
    lc.load(tmp_path / "many.toml").set({"s1.duplicate_probability": 0}).save(tmp_path / "saved.toml")
    fit = (tmp_path / "saved.toml").read_text().partition("[fit]")[2]
    assert [f"s{n}.duplicate_probability" in fit for n in (1, 10, 2)] == [False, True, True]
