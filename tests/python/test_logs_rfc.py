"""The worked examples of RFC 4737 and RFC 5236 through `analyze`."""

import json
from collections import Counter
from pathlib import Path

import latecomer as lc
import pandas as pd
import pytest

EXAMPLES = json.loads((Path(__file__).parents[1] / "data" / "rfc-examples.json").read_text())
BOTH = {"metrics": ["rfc4737", "rfc5236"]}


def density(log, metric):
    rows = log.densities[log.densities.metric == metric]
    return dict(zip(rows.value, rows["count"], strict=True))


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda example: example["id"])
def test_example(example):
    frame = pd.DataFrame({"sequence": example["arrivals"], "size": example.get("payload_bytes", 1)})
    if "dst_time_ms" in example:
        frame = frame.assign(sent_ms=example["src_time_ms"], received_ms=example["dst_time_ms"])
    thresholds = {"displacement_threshold": example.get("DT", "unlimited"), "buffer_threshold": example.get("BT", 9999)}
    log = lc.analyze(frame, first=1, settings=BOTH | thresholds)
    figures, expect = log.runs.iloc[0], example["expect"]

    assert figures.delivered == expect.get("received_count", len(set(example["arrivals"])))
    if "reordered_count" in expect:
        assert figures.reordered_pct == pytest.approx(100 * expect["reordered_count"] / figures.delivered)
    for name, metric in {"FD": "displacement", "FB": "occupancy"}.items():
        if name in expect:
            assert density(log, metric) == {int(value): count for value, count in expect[name].items()}
    for name, metric in {"extent": "extent", "n_max": "n_reordering"}.items():
        if name in expect:
            assert density(log, metric) == Counter(value for value in expect[name] if value is not None)
    if "delay_ms" in expect:
        assert figures.latency_mean_ms == pytest.approx(sum(expect["delay_ms"]) / len(frame))
        assert figures.byte_offset_max == max(filter(None, expect["byte_offset"]))
        assert figures.late_time_max_ms == max(filter(None, expect["late_time_ms"]))
    if "lost_seqs" in expect:
        missing = [number for gap in log.gaps.itertuples() for number in range(gap.first, gap.last + 1)]
        assert missing == expect["lost_seqs"]
        assert figures.lost == len(missing)


@pytest.mark.parametrize("seed", range(3))
def test_a_trace_gives_the_figures_of_its_run(cli, seed):
    settings = [
        *("messages=3000", "publisher.rate=300", "publisher.keys=7", "publisher.count=3", "publisher.arrivals=poisson"),
        *("consumer.nack_probability=0.01", "consumer.concurrency=8", "consumer.service_time=5ms"),
        *('topic.latency={dist="exponential",mean="20ms"}', 'metrics=["rfc4737","rfc5236"]'),
    ]
    arguments = [word for setting in settings for word in ("--set", setting)]
    ran = cli("run", "ideal", *arguments, "--seed", seed, "--trace", "trace.csv", "--format", "json")
    analyzed = cli("analyze", "trace.csv", "--set", settings[-1], "--format", "json")
    (run,), (log,) = (json.loads(done.stdout)["runs"] for done in (ran, analyzed))
    shared = {name: value for name, value in log.items() if name in run and value is not None}
    assert {"duplicates_nack", "byte_offset_max", "occupancy_mean", "key_reordered_pct", "watermark_p99_ms"} <= set(
        shared
    )
    assert run["duplicates"] > 0
    assert shared == {name: run[name] for name in shared}


def test_each_subscription_of_a_trace_is_a_run():
    scenario = lc.load("pubsub-push").set({"messages": 500, "publisher.rate": 200, "subscription.count": 2})
    result = lc.run(scenario, trace=True)
    assert sorted(lc.analyze(result.trace).runs.reordered_pct) == sorted(result.runs.reordered_pct)


def test_the_metrics_leave_a_run_as_it_is_and_skip_its_warm_up():
    scenario = lc.load("pubsub-push").set({"duration": "5s", "publisher.rate": 200, "warm_up": "2s"})
    plain, measured = lc.run(scenario).runs, lc.run(scenario.set(BOTH)).runs
    pd.testing.assert_frame_equal(measured[plain.columns], plain)
    assert 0 < measured.occupancy_mean[0] < 20
    assert 0 < measured.n_reordered_1_pct[0] <= plain.reordered_pct[0]
