import io
import math
import re
import sys

import latecomer as lc
import pandas as pd
import pytest
from studied import EXPONENTIAL, exact_rate_for

SCENARIO = lc.Scenario.from_toml(EXPONENTIAL)
QUEUE = SCENARIO.set({"publisher.rate": 100, "topic.latency": "0s", "consumer.service_time": "65ms"})


def test_solve_finds_the_rate_of_the_exact_formula_in_few_runs():
    solution = lc.solve(SCENARIO.set({"messages": 5000}), "publisher.rate", "reordered_pct <= 5")
    assert solution.value == pytest.approx(exact_rate_for(5), rel=0.03)
    assert solution.interval[0] < solution.value < solution.interval[1]
    # A grid with steps of 1%, over only the tenfold range that holds the answer.
    assert len(solution.runs) < 0.1 * 20 * math.log(10) / 0.01
    assert not any("monotonic" in caveat for caveat in solution.caveats)


def test_solve_adds_replications_where_runs_are_short_and_noisy():
    short = SCENARIO.set({"messages": 12})
    fixed = lc.solve(short, "publisher.rate", "reordered_pct <= 1", replications=20)
    free = lc.solve(short, "publisher.rate", "reordered_pct <= 1")
    assert fixed.runs["replication"].max() == 19 < free.runs["replication"].max()
    assert free.interval[0] >= 0.8 * free.interval[1]


def test_solve_lengthens_runs_of_no_stated_length_until_they_can_judge_the_target():
    # Every run begins with its forwarders cold, which in a minute at such rates is most of what it sees.
    solution = lc.solve("pubsub-push", "publisher.rate", "reordered_pct <= 1", between=(0.1, 1), replications=20)
    assert solution.runs["published"].min() > 2500
    at_answer = lc.load("pubsub-push").set({**solution.settings, "messages": 3000})
    assert lc.run(at_answer, replications=30, seed=2).runs["reordered_pct"].mean() == pytest.approx(1, abs=0.15)
    assert len(solution.trace) > 2500


def test_solve_keeps_the_minute_for_a_bound_on_a_total():
    assert lc.solve("ideal", "publisher.rate", "published <= 120", replications=1).value == pytest.approx(2, rel=0.01)


def test_runs_are_lengthened_only_if_no_length_is_stated_and_the_load_is_steady():
    def published(settings):
        return list(
            lc.sweep(lc.load("ideal").set(settings), {"publisher.rate": [1, 20]}, replications=1).runs.published
        )

    assert published({}) == [600, 1200]
    assert published({"duration": "60s"}) == [60, 1200]
    assert published({"publisher.spike.factor": 2}) == [70, 1400]
    assert "a run lasts 600s" in lc.run(lc.load("ideal").set({"publisher.rate": 1})).caveats[0]


def test_a_run_too_short_for_the_slow_spells_says_so():
    def says_so(duration):
        return any("slow spells" in each for each in lc.run(lc.load("pubsub-push").set({"duration": duration})).caveats)

    assert says_so("1min")
    assert not says_so("10min")


def test_the_csv_of_solve_is_one_row_from_the_command_and_from_python(cli, tmp_path):
    QUEUE.save(tmp_path / "s.toml")
    printed = cli(
        "solve", "s.toml", "--for", "consumer.concurrency", "--target", "latency_p99_ms<=1ms", "--format", "csv"
    )
    assert list(pd.read_csv(io.StringIO(printed.stdout))["consumer.concurrency"]) == [7]
    solution = lc.solve(QUEUE, "consumer.concurrency", "latency_p99_ms <= 1", threads=3)
    assert solution.to_csv() == printed.stdout
    assert lc.run(QUEUE.set(solution.settings)).runs["latency_p99_ms"][0] == 0


def test_solve_says_when_nothing_or_everything_meets_the_target():
    nothing = lc.solve(SCENARIO, "publisher.rate", "latency_p99_ms < 1", between=(1, 100))
    assert (nothing.status, nothing.value, nothing.settings) == ("never met", None, {})
    assert nothing.answer.startswith("Nothing meets")
    everything = lc.solve(SCENARIO, "publisher.rate", "reordered_pct < 50", between=(1, 100))
    assert (everything.status, everything.value) == ("always met", 100)
    cold = lc.load("pubsub-push").set({"messages": 50})
    assert lc.solve(cold, "publisher.rate", "latency_p50_ms < 10s", between=(0.01, 10)).value == 10


def test_solve_says_when_the_response_turns():
    # The share that is exactly one place late peaks at middling rates.
    solution = lc.solve(SCENARIO, "publisher.rate", "late_1_pct <= 8", between=(1, 10_000))
    assert "not monotonic" in solution.caveats[0]


def test_solve_finds_the_best_of_several_settings():
    ranges = {"consumer.instances": (1, 40), "consumer.concurrency": (1, 3)}
    solution = lc.solve(QUEUE, ranges, "latency_p99_ms <= 1", minimize="instances_mean", replications=2)
    assert solution.settings == {"consumer.instances": 3, "consumer.concurrency": 3}
    chosen = {"publisher.arrivals": ["poisson", "periodic"], "consumer.concurrency": None}
    solution = lc.solve(QUEUE, chosen, "latency_p99_ms <= 1", minimize="consumer.concurrency", replications=2)
    assert solution.settings == {"publisher.arrivals": "periodic", "consumer.concurrency": 7}


@pytest.mark.parametrize(
    ("settings", "target", "cause"),
    [
        ("publisher.rate", "reorderd_pct < 1", "did you mean reordered_pct"),
        ("publisher.rat", "reordered_pct < 1", "did you mean publisher.rate"),
        ("topic.latency", "reordered_pct < 1", "topic.latency.median"),
        ("publisher.arrivals", "reordered_pct < 1", "list the values"),
        (["publisher.rate", "load_factor"], "reordered_pct < 1", "minimize"),
        ({"consumer.concurrency": (0, 5)}, "reordered_pct < 1", "consumer.concurrency"),
    ],
)
def test_solve_refuses_bad_input(settings, target, cause):
    with pytest.raises(lc.InputError, match=cause):
        lc.solve(SCENARIO, settings, target)


def test_pairing_narrows_the_interval():
    slower = {"topic.latency.mean": "12ms"}
    rows = lc.compare(SCENARIO, {"paired": slower, "apart": {**slower, "seed": 2}}).differences
    rows = rows[rows["metric"] == "latency_mean_ms"].set_index("variant")
    assert rows["difference"]["paired"] == pytest.approx(0.2 * rows["baseline"]["paired"], rel=1e-4)
    widths = rows["difference_high"] - rows["difference_low"]
    assert widths["apart"] > 3 * widths["paired"]


def test_a_scenario_differs_from_itself_by_exactly_zero(cli):
    compared = lc.compare("pubsub-push", {"copy": "pubsub-push", "unchanged": {}}, replications=3, seed=5)
    rows = compared.differences.dropna(subset="baseline")
    assert (rows[["difference", "difference_low", "difference_high"]] == 0).all(axis=None)
    printed = cli("compare", "pubsub-push", "--with", "pubsub-push", "--set", "publisher.rate=3", "--seed", 5)
    assert "pubsub-push: no difference at all." in printed.stdout


def test_a_preset_is_compared_under_the_baselines_workload():
    mine = lc.load("pubsub-push").set({"publisher.rate": 200, "messages": 300, "consumer.service_time": "400ms"})
    compared = lc.compare(mine, {"kafka": "kafka", "as it is": lc.load("kafka")}, replications=6)
    means = compared.summary.set_index("variant")
    assert means["achieved_rate"]["kafka"] == pytest.approx(200, rel=0.15)
    assert means["published"]["kafka"] == 300
    assert compared.caveats[0].startswith("as it is publishes up to 10/s and the baseline up to 200/s")
    assert re.search("^kafka: [^\n]*latency_p99_ms \\+", compared.describe())


def test_each_with_is_one_variant(cli):
    changes = ["publisher.rate=5,consumer.concurrency=2", "publisher.rate=7"]
    printed = cli(
        "compare", "ideal", "--with", changes[0], "--with", changes[1], "--replications", 2, "--format", "csv"
    )
    runs = pd.read_csv(io.StringIO(printed.stdout))
    assert list(runs["variant"].unique()) == ["baseline", *changes]
    assert list(runs["consumer.concurrency"]) == [1, 1, 2, 2, 1, 1]
    assert "repeat --with" in cli("compare", "ideal", "--with", "publisher.rate=1,2", status=2).stderr


@pytest.mark.parametrize("method", ["morris", "sobol"])
def test_sensitivity_ranks_a_sum_of_delays_by_their_ranges(method):
    ranges = {"publisher.latency": ("0s", "10ms"), "consumer.service_time": ("0s", "1ms"), "topic.latency": "0s..30ms"}
    ranked = lc.sensitivity(SCENARIO.set({"messages": 5}), ranges, "latency_mean_ms", method=method, replications=1)
    assert list(ranked.ranking["setting"]) == ["topic.latency", "publisher.latency", "consumer.service_time"]
    expected = [30, 10, 0] if method == "morris" else [0.9, 0.1, 0]
    assert list(ranked.ranking["effect"]) == pytest.approx(expected, abs=0.05)


def test_sensitivity_chooses_settings_that_can_be_halved_and_doubled():
    narrow = {"consumer.service_time": {"dist": "lognormal", "p50": "8ms", "p99": "10ms"}, "messages": 20}
    ranked = lc.sensitivity(lc.load("pubsub-push").set(narrow), samples=2, replications=1)
    assert {"publisher.rate", "topic.latency.sigma"} <= set(ranked.ranking["setting"])


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "SALib.analyze", None)
    with pytest.raises(lc.InputError, match=r"latecomer\[sensitivity\]"):
        lc.sensitivity(SCENARIO)
