import json
import pickle
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import latecomer as lc
import numpy as np
import pandas as pd
import pytest

DATA = Path(__file__).resolve().parents[2] / "data/pubsub-2020"
QUICK = {"members": 40, "rounds": 4}
JITTER = {"topic.latency.median": ("2ms", "200ms"), "topic.latency.sigma": (0.1, 2)}


def make_log(rates=(50,), count=600, seed=0, offset=0.0):
    """Poisson sending with lognormal latency (20 ms, 0.6), made by NumPy and not by the simulator."""
    random = np.random.default_rng(seed)
    sent = 1.7e9 + np.cumsum(np.concatenate([random.exponential(1 / rate, count) for rate in rates]))
    return pd.DataFrame({"sent": sent, "received": sent + offset + random.lognormal(np.log(0.02), 0.6, len(sent))})


@pytest.fixture(scope="module")
def fitted():
    return lc.calibrate("ideal", make_log(), fit=JITTER)


def test_recovers_the_latency_of_a_log(fitted):
    found = fitted.parameters.set_index("setting")
    assert found.loc["topic.latency.median", "estimate"] == pytest.approx(0.02, rel=0.08)
    assert found.loc["topic.latency.sigma", "estimate"] == pytest.approx(0.6, rel=0.1)
    assert set(found["status"]) == {"determined"}
    assert fitted.scenario["publisher.arrivals"] == "poisson"
    assert repr(fitted).startswith("This fit reproduces the data.")
    assert any("capacity is assumed" in caveat for caveat in fitted.caveats)


def test_the_result_pickles_plots_and_says_when_it_extrapolates(fitted):
    assert pickle.loads(pickle.dumps(fitted)).scenario == fitted.scenario
    assert len(fitted.plot().axes) == fitted.comparison["statistic"].nunique()
    assert "<table" in fitted._repr_html_()
    assert not any("calibrated" in caveat for caveat in lc.run(fitted.scenario).caveats)
    assert any("outside the calibrated range" in c for c in lc.run(fitted.scenario.set({"load_factor": 3})).caveats)


def test_threads_and_executors_give_the_same_bytes():
    log = make_log(count=100)
    alone = lc.calibrate("ideal", log, threads=1, **QUICK)
    with ThreadPoolExecutor(2) as executor:
        for options in ({"threads": 5}, {"executor": executor}):
            other = lc.calibrate("ideal", log, **options, **QUICK)
            assert (other.scenario, repr(other)) == (alone.scenario, repr(alone))


def test_a_long_log_is_split_by_rate_and_its_busiest_part_predicted():
    result = lc.calibrate("ideal", make_log((10, 40, 160), 1000), fit=JITTER, hold_out="busiest", **QUICK)
    rows = result.comparison.query("statistic == 'reordered_pct'")
    assert list(rows["nominal_rate"]) == pytest.approx([10, 40, 160], rel=0.15)
    assert list(rows["use"]) == ["fitted", "fitted", "held out"]
    assert abs(rows["error"].iloc[-1]) < 4
    assert result.left_out["condition"].nunique() == 2


def test_handler_times_give_the_service_time_and_queueing_is_not_taken_for_transit():
    slow = {"publisher.arrivals": "poisson", "publisher.rate": 20, "messages": 1000, "topic.latency": "2ms"}
    slow["consumer.service_time"] = {"dist": "lognormal", "mean": "30ms", "sigma": 0.5}
    log = lc.run(lc.load("ideal").set(slow), trace=True).trace[["sent", "received", "finished"]]
    scenario = lc.calibrate("ideal", log, members=70, rounds=6).scenario
    assert scenario.number("consumer.service_time.mean") == pytest.approx(0.03, rel=0.08)
    assert scenario.number("topic.latency.median") + scenario.number("topic.shared_delay.median") < 0.004


@pytest.mark.parametrize(
    ("gaps", "expected"),
    [
        (np.full(400, 0.02), {"publisher.arrivals": "periodic", "publisher.gap_sigma": 0}),
        (np.tile([1.0, *[0.001] * 9], 40), {"publisher.arrivals": "periodic", "publisher.burst.size": 10}),
    ],
)
def test_finds_the_pattern_of_arrivals(gaps, expected):
    sent = 1.7e9 + np.cumsum(gaps)
    log = pd.DataFrame({"sent": sent, "received": sent + np.random.default_rng(0).uniform(0.01, 0.02, len(sent))})
    scenario = lc.calibrate("ideal", log, **QUICK).scenario
    assert {path: scenario[path] for path in expected} == expected


def test_delay_with_many_quick_messages_is_fitted_as_a_weibull():
    random = np.random.default_rng(0)
    sent = 1.7e9 + np.cumsum(random.exponential(0.02, 2000))
    log = pd.DataFrame({"sent": sent, "received": sent + random.exponential(0.01, len(sent))})
    result = lc.calibrate("ideal", log, members=60, rounds=6)
    assert result.verdict.startswith("This fit reproduces the data.")
    assert result.scenario.number("topic.latency.shape") == pytest.approx(1, abs=0.1)
    assert result.scenario.number("topic.latency.mean") == pytest.approx(0.01, rel=0.1)


def test_sets_with_slow_messages_that_the_log_lacks_are_dropped():
    result = lc.calibrate("ideal", make_log(count=3000, seed=1), members=80, rounds=6)
    tail = result.comparison.set_index("statistic").loc["latency_p99_ms"]
    assert tail["band_low"] < tail["observed"] < tail["band_high"] < 1.25 * tail["observed"]


def test_refitting_without_each_condition_predicts_it():
    result = lc.calibrate(
        "ideal", make_log((10, 40, 160), 750), fit=JITTER, leave_one_out="refit", members=20, rounds=4
    )
    rows = result.left_out.query("statistic == 'reordered_pct'")
    assert len(rows) == 3
    assert list(rows["predicted"]) == pytest.approx(list(rows["observed"]), abs=4)


def test_negative_latencies_are_reported_as_skew():
    result = lc.calibrate("ideal", make_log(count=200, offset=-0.03), fit=JITTER, **QUICK)
    assert any("clocks disagree" in caveat for caveat in result.caveats)


def test_says_when_the_scenario_cannot_match():
    result = lc.calibrate("ideal", make_log(count=200), fit={"topic.latency": ("1ms", "2ms")}, **QUICK)
    assert result.verdict.startswith("Do not trust")


def test_each_log_can_have_its_own_settings():
    data = [(make_log(count=200), {}), (make_log(count=200, seed=1, offset=0.1), {"topic.shared_delay": "100ms"})]
    result = lc.calibrate("ideal", data, fit=JITTER, **QUICK)
    medians = result.comparison.query("statistic == 'latency_p50_ms'")["predicted"]
    assert sorted(medians) == pytest.approx([20, 120], rel=0.15)


def test_written_and_imported_values_stay():
    scenario = lc.Scenario.from_toml(
        'extends = "ideal"\n[topic]\nshared_delay = "1ms"  # [imported]\nslow.delay = "9ms"'
    )
    result = lc.calibrate(scenario, make_log(count=100), **QUICK)
    assert (result.scenario["topic.shared_delay"], result.scenario["topic.slow.delay"]) == ("1ms", "9ms")
    with pytest.raises(lc.InputError, match="imported"):
        lc.calibrate(scenario, make_log(count=100), fit="topic.shared_delay")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"fit": "topic.latnecy"}, "did you mean topic.latency"),
        ({"fit": "topic.broker"}, "not a number"),
        ({"fit": {"topic.latency": ("9ms", "1ms")}}, "low and high"),
        ({"fit": {"topic.slow.probability": (0.1, 2)}}, "range"),
        ({"hold_out": "busiest"}, "nothing to fit"),
        ({"hold_out": 7}, "no condition"),
        ({"when": {"sender=fast": {"topic.latency": "1ms"}}}, "no run of the data has sender=fast"),
        ({"members": 3}, "members must be"),
    ],
)
def test_refuses_bad_requests(options, message):
    with pytest.raises(lc.InputError, match=message):
        lc.calibrate("ideal", make_log(count=100), **options)


def test_the_command_writes_a_scenario_that_can_be_swept(cli, tmp_path):
    make_log(count=200).to_csv(tmp_path / "log.csv", index=False)
    options = ["--fit", "topic.latency.median=2ms..20ms..200ms", "--fit", "topic.latency.sigma", "--format", "json"]
    report = json.loads(cli("calibrate", "ideal", "--data", "log.csv", "--out", "fitted.toml", *options).stdout)
    assert [row["setting"] for row in report["parameters"]] == list(JITTER)
    assert 'data = ["log.csv"]' in (tmp_path / "fitted.toml").read_text()
    slow, fast = lc.sweep(tmp_path / "fitted.toml", {"publisher.rate": [5, 200]}, replications=2).summary[
        "reordered_pct"
    ]
    assert slow < 10 < 40 < fast
    cli("calibrate", "ideal", "--data", "log.csv", "--out", "log.csv", status=2)


def test_fits_a_real_queue_unaided(outside_file):
    result = lc.calibrate("ideal", outside_file("data/azure-queue-2022/every-100ms.csv"))
    assert lc.run(result.scenario, replications=20).runs["reordered_pct"].mean() == pytest.approx(15.2, abs=3)


def test_the_simulator_is_a_plain_function():
    scenario = lc.load("ideal").set({"messages": 200})
    simulate = pickle.loads(pickle.dumps(lc.simulator(scenario, list(JITTER), ["latency_p50_ms", "reordered_pct"])))
    both = simulate([[0.01, 0.1], [0.5, 1.0]])
    assert both[:, 0] == pytest.approx([10, 500], rel=0.2)
    assert both[0, 1] == 0 < both[1, 1]
    assert list(simulate([0.5, 1.0])) == list(both[1]) != list(simulate([0.5, 1.0], seed=2))


def test_the_preset_matches_the_2020_runs():
    runs = lc.sweep("pubsub-experiment-2020", {"publisher.rate": [1, 10, 50, 100]}, replications=20).runs
    means = runs.groupby("publisher.rate")[["out_of_order_pct", "achieved_rate"]].mean()
    assert means["out_of_order_pct"].between([0, 1, 13, 36], [0.5, 3, 24, 48]).all()
    assert means["achieved_rate"][[50, 100]].between(24, 33).all()


def test_the_presets_match_the_fast_sender():
    rig = lc.load("pubsub-experiment-2020").set({"publisher.cpu.quota": "unlimited"})
    push = lc.load("pubsub-push").set({"publisher.arrivals": "periodic", "publisher.rate": 88})
    for scenario, margin in ((rig, 1.5), (push, 2.5)):
        runs = lc.run(scenario, replications=12).runs
        assert 84 < runs["achieved_rate"].mean() < 93
        assert runs["late_1_pct"].mean() == pytest.approx(6.8, abs=margin)


def test_histories_show_the_bursts_and_races_of_real_ones():
    def history(rate):
        return lc.run(lc.load("pubsub-experiment-2020").set({"publisher.rate": rate})).history["history"][0]

    slow = history(10)
    phases = np.array([500 * mark.start() / len(slow) for mark in re.finditer("O", slow)]) % 121
    assert np.mean((phases > 108) | (phases < 5)) > 0.5
    real, simulated = json.loads((DATA / "2020-02-17.json").read_text())["20200217-17:5.hist"], history(100)
    shares = [np.mean([len(run) == 3 for run in re.findall("O+", each)]) for each in (real, simulated)]
    assert shares[1] == pytest.approx(shares[0], abs=0.15)
    assert ".II." in simulated


def test_uncalibrated_presets_name_their_assumptions():
    assert any("not calibrated" in caveat and "assumed" in caveat for caveat in lc.run("kafka").caveats)
    assert any("push delivery" in caveat for caveat in lc.run("pubsub-pull").caveats)
    assert not any("calibrated" in caveat for caveat in lc.run("ideal").caveats + lc.run("pubsub-push").caveats)
