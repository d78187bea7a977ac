import datetime
import io
import os
import pickle
import resource
import subprocess
import sys
from pathlib import Path

import latecomer as lc
import numpy as np
import pandas as pd
import pytest

ROOT = Path(__file__).resolve().parents[2]


def test_a_scenario_is_immutable_and_survives_pickling_and_saving(tmp_path):
    base = lc.load("pubsub-push")
    changed = base.set({"consumer.service_time": "40ms"})
    assert changed != base == lc.load("pubsub-push")
    changed.save(tmp_path / "saved.toml")
    for copy in (pickle.loads(pickle.dumps(changed)), lc.load(tmp_path / "saved.toml")):
        assert copy == changed
        assert lc.run(copy, replications=2).to_csv() == lc.run(changed, replications=2).to_csv()


@pytest.mark.parametrize(
    "value", [datetime.timedelta(milliseconds=40), np.timedelta64(40, "ms"), pd.Timedelta("40ms"), np.str_("40 MS")]
)
def test_durations_come_in_any_python_form(value):
    assert lc.load("ideal").set({"consumer.service_time": value}).number("consumer.service_time") == 0.04


def test_numpy_numbers_are_numbers():
    settings = {"publisher.rate": np.float32(2.5), "publisher.keys": np.int64(7), "subscription.ordering": np.True_}
    scenario = lc.load("ideal").set(settings)
    assert [scenario[path] for path in settings] == [2.5, 7, True]


def test_every_value_of_a_service_preset_says_where_it_comes_from():
    for name in ("pubsub-push", "pubsub-experiment-2020", "kafka", "rabbitmq", "sqs", "sqs-fifo", "kinesis"):
        settings = lc.load(name).explain().set_index("setting")
        delays = settings[settings.index.str.endswith(".latency")]
        assert set(delays.basis) <= {"documented", "fitted", "assumed", "off"}, name


def test_extends_is_relative_to_the_file(tmp_path):
    (tmp_path / "base.toml").write_text("\ufeffextends = 'ideal'\r\nmessages = 5\r\n")
    (tmp_path / "sub").mkdir()
    (tmp_path / "sub" / "child.toml").write_text("extends = '../base.toml'\npublisher.rate = 2")
    assert lc.run(tmp_path / "sub" / "child.toml").runs.published[0] == 5


@pytest.mark.parametrize("path", sorted((ROOT / "tests" / "python" / "stored").glob("*.toml")), ids=lambda p: p.name)
def test_a_stored_scenario_opens_whole(path):
    lines = {line for line in path.read_text().splitlines() if not line.startswith(("#", "format"))}
    assert lines <= set(lc.load(path).to_toml().splitlines())
    assert lc.run(path).runs.acked[0] > 0


PLAIN = '# Peak\nmessages = 5\n[publisher]\nrate = "3 per second"\nsize = "2 kB"  # [imported]\n'


@pytest.mark.parametrize(
    "saved",
    [
        PLAIN.replace("\n", "\r"),
        "\ufeff" + PLAIN.replace("\n", "\r\n"),
        PLAIN.replace(" ", "\u00a0"),
        PLAIN.replace("2 kB", "2\u202fkB"),
        f"```toml\n{PLAIN}```",
    ],
    ids=range(5),
)
def test_a_file_as_people_save_it_gives_the_same_scenario(saved, tmp_path):
    (tmp_path / "saved.toml").write_bytes(saved.encode())
    assert lc.load(tmp_path / "saved.toml").to_toml() == lc.Scenario.from_toml(PLAIN).to_toml()


def test_an_escaped_no_break_space_stays_in_a_name():
    scenario = lc.Scenario.from_toml('[consumer]\nname = "a\\u00A0b"')
    assert lc.run(lc.Scenario.from_toml(scenario.to_toml())).runs.consumer[0] == "a\u00a0b"


def test_a_mistyped_name_gets_a_suggestion(tmp_path):
    (tmp_path / "orders.toml").write_text(PLAIN)
    with pytest.raises(lc.InputError, match=r"nearest is .*orders\.toml"):
        lc.load(tmp_path / "orders.tml")
    with pytest.raises(lc.InputError, match=r"did you mean publisher\.size"):
        lc.load("ideal").set({"publisher.message_size": 1})


def cap_memory():
    resource.setrlimit(resource.RLIMIT_AS, (10**9, 10**9))


BAD_FILES = {
    "is empty": "",
    "extend itself": "extends = 'bad.toml'",
    "larger than the limit": "#" * 41_000_000,
    "values or lines": "a = [" + "1," * 3_200_000 + "]",
    "limit of 10000": "".join(f"[[subscription]]\nname = 's{index}'\n" for index in range(10_001)),
    "nested": "a = " + "[" * 100_000,
    "bad.toml:2: publisher.rate": "[publisher]\nrate = '1e12/s'",
    "10 billion": "duration = '3650d'\npublisher.rate = 1000",
    "bad.toml:1: duration": "duration = '1000000d'",
    "publisher.count": "publisher.count = 1e12",
    "<0xE2><0x80><0x9C>": "extends = \u201cideal\u201d",
    "no simulated time": "extends = 'ideal'\nconsumer.nack_probability = 1",
}


@pytest.mark.parametrize("cause", BAD_FILES)
def test_bad_input_is_refused_with_its_cause(cause, cli, tmp_path):
    (tmp_path / "bad.toml").write_text(BAD_FILES[cause])
    done = cli("run", "bad.toml", status=2, preexec_fn=cap_memory)
    assert cause in done.stderr
    assert done.stdout == ""
    with pytest.raises(lc.InputError, match=cause):
        lc.run(tmp_path / "bad.toml")


def test_an_unbounded_backlog_ends_with_a_diagnosis_under_a_memory_cap(cli):
    overload = ["--set=messages=1e10", "--set=consumer.service_time=1h", "--format=csv"]
    done = cli("run", "ideal", *overload, preexec_fn=cap_memory)
    assert "memory" in done.stderr
    assert pd.read_csv(io.StringIO(done.stdout)).pending[0] > 1e6


def test_an_output_never_replaces_an_input(cli, tmp_path):
    (tmp_path / "mine.toml").write_text("messages = 5")
    assert "is an input" in cli("run", "mine.toml", "--trace", "./mine.toml", status=2).stderr
    assert (tmp_path / "mine.toml").read_text() == "messages = 5"


def test_an_unwritable_output_is_refused_before_the_run(cli):
    assert "too long" in cli("run", "ideal", "--set=messages=1e10", "--report", "x" * 300, status=2, timeout=60).stderr


@pytest.mark.parametrize("length", ["messages=1e10", "duration=3000d"])
def test_a_trace_that_is_too_long_is_refused_before_the_run(cli, length):
    assert "20 million" in cli("run", "ideal", "--set", length, "--trace", "t.csv", status=2, timeout=60).stderr


def test_a_closed_pipe_ends_the_command_quietly():
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([sys.executable, "-m", "latecomer", "presets"], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert done.stderr == b""
