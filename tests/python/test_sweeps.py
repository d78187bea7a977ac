import datetime
import io
import json
import pickle
import shlex
import signal
import threading

import latecomer as lc
import numpy as np
import pandas as pd
import pytest
from studied import EXPONENTIAL

SCENARIO = lc.Scenario.from_toml(EXPONENTIAL)


def test_the_command_and_python_give_the_same_bytes_on_any_threads(cli, tmp_path):
    SCENARIO.save(tmp_path / "s.toml")
    varied = {"publisher.rate": np.array([1, 50]), "topic.latency.mean": [datetime.timedelta(milliseconds=5), "0.02s"]}
    result = lc.sweep(SCENARIO, varied, replications=3, threads=1)
    command = shlex.split(
        "sweep s.toml --vary publisher.rate=60/min,50 --vary topic.latency.mean=5ms,20ms --replications 3"
    )
    assert cli(*command, "--threads", 5, "--format", "csv").stdout == result.to_csv()
    assert cli(*command, "--format", "json").stdout == result.to_json()
    assert cli(*command).stdout == result.describe()
    read = pd.read_csv(io.StringIO(result.to_csv()))
    pd.testing.assert_frame_equal(read, result.runs, check_dtype=False)
    assert list(result.runs["topic.latency.mean"].unique()) == [0.005, 0.02]


def test_a_point_of_a_sweep_is_the_run_with_those_settings():
    swept = lc.sweep(SCENARIO, {"publisher.rate": [20, 70]}, replications=2, seed=9).runs
    alone = lc.run(SCENARIO.set({"publisher.rate": 70}), replications=2, seed=9).runs
    assert list(swept["reordered_pct"][2:]) == list(alone["reordered_pct"])


@pytest.mark.parametrize(
    ("path", "typed", "values"),
    [
        ("publisher.rate", "1..1000:4:log", [1, 10, 100, 1000]),
        ("publisher.rate", "10..30:3", [10, 20, 30]),
        ("consumer.concurrency", "1..4", [1, 2, 3, 4]),
        ("consumer.concurrency", "1..4:9:log", [1, 2, 3, 4]),
        ("consumer.service_time", "0s..3ms:4", [0, 0.001, 0.002, 0.003]),
    ],
)
def test_ranges(path, typed, values):
    assert list(lc.sweep(SCENARIO, {path: typed}, replications=1).runs[path]) == values


@pytest.mark.parametrize("sample", ["sobol", "lhs"])
def test_samples_cover_their_ranges_evenly(sample):
    varied = {
        "publisher.rate": (10, 170),
        "consumer.concurrency": "1..4",
        "publisher.arrivals": ["periodic", "poisson"],
    }
    runs = lc.sweep(SCENARIO, varied, sample=sample, points=16, replications=1).runs
    assert sorted(runs["publisher.rate"] // 10) == list(range(1, 17))
    assert list(runs["consumer.concurrency"].value_counts()) == [4] * 4
    assert list(runs["publisher.arrivals"].value_counts()) == [8, 8]


def test_a_frame_of_points_keeps_the_scenarios_value_in_an_empty_cell():
    points = pd.DataFrame({"publisher.rate": [5, None], "consumer.service_time": pd.to_timedelta([1, 2], unit="ms")})
    runs = lc.sweep(SCENARIO, points, replications=1).runs
    assert list(runs["publisher.rate"]) == [5, 10]
    assert list(runs["consumer.service_time"]) == [0.001, 0.002]


def test_noisy_points_get_more_replications_until_the_precision_is_reached():
    varied = {"publisher.rate": [1, 100]}
    summary = lc.sweep(SCENARIO, varied, replications=5, precision={"reordered_pct": 0.5}).summary
    assert (summary["reordered_pct_high"] - summary["reordered_pct"] <= 0.5).all()
    assert summary["replications"][0] == 5 < summary["replications"][1]
    short = lc.sweep(SCENARIO, varied, replications=5, precision={"reordered_pct": "0.1%"}, max_replications=12)
    assert "not reached in 12 replications at 1 of 2 points" in short.caveats[-1]


def test_a_failed_point_is_a_row_with_its_reason():
    result = lc.sweep(SCENARIO, {"consumer.nack_probability": [1, 0]}, replications=2)
    assert ["loop" in reason for reason in result.runs["error"]] == [True, True, False, False]
    assert list(result.summary["replications"]) == [0, 2]
    assert "(At consumer.nack_probability=1.)" in result.caveats[0]
    with pytest.raises(lc.InputError, match="loop"):
        lc.run(SCENARIO.set({"consumer.nack_probability": 1}))


def test_good_values_that_do_not_go_together_fail_only_their_point():
    runs = lc.sweep(SCENARIO, {"topic.broker": ["pubsub", "kafka"], "topic.partitions": [4]}, replications=1).runs
    assert "no such setting" in runs["error"][0]
    assert runs["acked"][1] == 300


@pytest.mark.parametrize(
    ("varied", "cause"),
    [
        ({"publisher.rat": [1]}, "did you mean publisher.rate"),
        ({"publisher.rate": [1, -1]}, "-1/s"),
        ({"publisher.rate": []}, "at least one value"),
        ({"publisher.rate": "9..1"}, "lower number to a higher"),
        ({"publisher.rate": "0..9:log"}, "above 0"),
        ({"consumer.service_time": ["1ms", 2]}, "with its unit"),
        ({"publisher.arrivals": "1..2"}, "not a range"),
        ({"publisher.rate": "1..9:1000", "load_factor": "1..9:9999"}, "limit"),
    ],
)
def test_bad_input_is_refused_before_any_run(varied, cause, tmp_path):
    with pytest.raises(lc.InputError, match=cause):
        lc.sweep(SCENARIO, varied, store=tmp_path / "runs.db")
    assert not (tmp_path / "runs.db").exists()


def test_rows_may_have_different_columns():
    result = lc.sweep(SCENARIO, {"publisher.tenants": [1, 3]}, replications=2)
    assert list(result.runs["small_tenant_latency_p99_ms"].isna()) == [True, True, False, False]
    for name in ("small_tenant_latency_p99_ms", "duplicates", "lost", "pending", "acked"):
        assert name in result.describe()
    assert "duplicates" not in result.describe("small_*")


def test_a_high_rate_leads_with_order_within_keys():
    assert lc.run(SCENARIO).describe().splitlines()[1].startswith("reordered_pct")
    assert lc.run(SCENARIO.set({"publisher.rate": 5000})).describe().splitlines()[1].startswith("key_reordered_pct")


def test_wait_for_agrees_with_the_trace():
    result = lc.run(SCENARIO.set({"publisher.rate": 500, "messages": 5000}), trace=True)
    behind = result.trace["sent"].cummax() - result.trace["sent"]
    assert result.wait_for(0.999).total_seconds() == pytest.approx(behind.quantile(0.999, "lower"), rel=0.005)
    assert result.wait_for(0.99).total_seconds() * 1e3 == pytest.approx(result.runs["watermark_p99_ms"][0], rel=1e-4)
    swept = lc.sweep(SCENARIO, {"publisher.rate": [1, 500]}, replications=3)
    assert swept.wait_for(0.99)[1] == pd.Timedelta(0) < swept.wait_for(0.99)[500]
    assert swept.waits["count"].sum() == swept.runs["delivered"].sum()


def test_details_are_reachable_from_the_command(cli):
    shown = json.loads(cli("run", "ideal", "--set", "messages=5", "--show", "history", "--format", "json").stdout)
    assert shown["history"] == [{"consumer": "consumer", "history": "....."}]
    assert "backlog" in cli("run", "ideal", "--show", "timeline", "--format", "csv").stdout.splitlines()[0]


def test_a_result_pickles_with_what_reproduces_it():
    result = lc.sweep(SCENARIO, {"publisher.rate": [5, 50]}, replications=2, seed=4)
    copy = pickle.loads(pickle.dumps(result))
    assert (copy.seed, copy.release, copy.scenario) == (4, lc.__version__, result.scenario)
    assert (copy.to_json(), repr(copy)) == (result.to_json(), repr(result))
    pd.testing.assert_frame_equal(copy.trace, result.trace)


def test_ctrl_c_stops_a_long_run_and_keeps_what_has_finished():
    timer = threading.Timer(1, signal.raise_signal, [signal.SIGINT])
    timer.start()
    with pytest.raises(KeyboardInterrupt) as interrupt:
        lc.sweep(SCENARIO, {"messages": [10, 10**10]}, replications=2, threads=1)
    assert list(interrupt.value.result.runs["published"]) == [10, 10]
    assert "Interrupted after 2 of 4" in interrupt.value.result.caveats[0]


@pytest.mark.parametrize(("values", "cause"), [(range(1, 10**9), "limit of 1000000"), ("1..1e12:900000", "expected")])
def test_an_axis_past_a_limit_is_refused_before_it_is_listed(values, cause):
    with pytest.raises(lc.InputError, match=cause):
        lc.sweep("ideal", {"publisher.rate": values}, replications=1)


def test_a_trace_too_long_to_keep_is_refused_before_the_run():
    with pytest.raises(lc.InputError, match="20 million"):
        lc.run(lc.load("ideal").set({"messages": 10**9}), trace=True)
