"""What `analyze` makes of a log's rows."""

import json
import random

import latecomer as lc
import numpy as np
import pandas as pd
import pytest


def figures(columns, **options):
    return lc.analyze(pd.DataFrame(columns), **options).runs.iloc[0]


@pytest.mark.parametrize(
    ("name", "rows", "reordered", "within_device"), [("d-1.csv", 9600, 1544, 7), ("d-2.csv", 10800, 3666, 2)]
)
def test_the_phone_data_give_their_authors_counts(outside_file, name, rows, reordered, within_device):
    path = outside_file(f"data/phones-2014/{name}")
    for received in ("S.Message.received.time.ms", "S.Message.received.time"):
        run = lc.analyze(path, sent="S.Client.Detection.Time", received=received, source="S.Device.ID").runs.iloc[0]
        assert run.delivered == rows
        assert run.reordered_pct == pytest.approx(100 * reordered / rows)
        assert run.source_reordered_pct == pytest.approx(100 * within_device / rows)


def test_the_azure_log_needs_no_options(outside_file):
    run = lc.analyze(outside_file("data/azure-queue-2022/every-100ms.csv")).runs.iloc[0]
    assert run.reordered_pct == pytest.approx(100 * 76 / 499)


def test_state_dumps_agree_with_the_table_of_counts(outside_file):
    folder = outside_file("data/pubsub-2020")
    dumped = lc.analyze(folder / "*.json").runs.set_index("log")
    counted = lc.analyze(folder / "figures.csv").runs.set_index("log").loc[dumped.index]
    assert len(dumped) == 18
    columns = ["nominal_rate", "deliveries", "out_of_order_pct", "out_of_index_pct"]
    pd.testing.assert_frame_equal(dumped[columns], counted[columns], check_dtype=False)


def test_a_state_dump(tmp_path):
    dump = {"20200101-00:3.hist": "..OOOI", "20200101-00:3.total": "6", "20200101-00:3.ooo": "3"}
    dump |= {"20200101-00:3.ooi": "1", "20200101-00:3.max": "5", "L-20200101-00:3.offs": ["1", "4"]}
    (tmp_path / "dump.json").write_text(json.dumps(dump))
    log = lc.analyze(tmp_path / "dump.json")
    run = log.runs.iloc[0]
    assert (run.nominal_rate, run.duplicates, run.out_of_order_pct, run.late_2_pct) == (10, 1, 50, 0)
    assert run.late_1_pct == run.late_3plus_pct == pytest.approx(100 / 6)
    assert log.history == "..OOOI"
    (tmp_path / "dump.json").write_text(json.dumps(dump | {"20200101-00:3.ooo": "7"}))
    with pytest.raises(lc.InputError, match="6 deliveries"):
        lc.analyze(tmp_path / "dump.json")


def test_a_table_of_counts():
    counts = {
        "Run": ["a", "b", "Total"],
        "duration_s": [10, 20, 30],
        "received": [200, 400, 600],
        "out_of_order": [10, None, 10],
    }
    log = lc.analyze(pd.DataFrame(counts))
    assert log.runs.achieved_rate.tolist() == [20, 20]
    assert log["a"].runs.out_of_order_pct[0] == 5
    assert np.isnan(log[-1].runs.out_of_order_pct[0])


@pytest.mark.parametrize("seed", range(4))
def test_random_logs_agree_with_the_definitions(seed):
    generator = np.random.default_rng(seed)
    sent = pd.DataFrame(
        {"id": range(400), "sent": generator.integers(0, 2000, 400), "key": generator.integers(0, 5, 400)}
    )
    frame = pd.concat([sent, sent.sample(30, random_state=seed)])
    frame["received"] = frame.sent + generator.integers(0, 60, len(frame))
    frame = frame.sample(frac=1, random_state=seed)
    log = lc.analyze(frame, time_unit="ms")
    firsts = frame.sort_values("received", kind="stable").drop_duplicates("id")
    behind = firsts.sent.cummax() - firsts.sent
    run = log.runs.iloc[0]
    assert (run.delivered, run.duplicates) == (400, 30)
    assert run.reordered_pct == pytest.approx(100 * (behind > 0).mean())
    assert run.key_reordered_pct == pytest.approx(100 * (firsts.groupby("key").sent.cummax() > firsts.sent).mean())
    assert run.latency_mean_ms == pytest.approx((firsts.received - firsts.sent).mean())
    assert log.wait_for(0.9) / pd.Timedelta("1ms") == pytest.approx(
        np.quantile(behind, 0.9, method="inverted_cdf"), rel=0.004
    )
    assert log.lateness["count"].sum() == 400


def test_duplicates_gaps_and_the_history():
    log = lc.analyze(pd.DataFrame({"Seq": [1, 2, 4, 3, 5, 5, 9]}))
    run = log.runs.iloc[0]
    assert (run.published, run.delivered, run.duplicates, run.lost) == (9, 6, 1, 3)
    assert log.history == "..OOOOO"
    assert log.gaps[["first", "last"]].values.tolist() == [[6, 8]]


@pytest.mark.parametrize("start", [-3, 2**63 - 6, 2**64 - 6, 18_849_496_460_467_696_128])
def test_sequence_numbers_of_any_size(start):
    run = figures({"seq": [str(start + step) for step in (0, 2, 1, 3, 4)]})
    assert (run.reordered_pct, run.lateness_p99, run.lost) == (20, 1, 0)


def test_numbers_far_apart_give_an_order_and_no_loss():
    numbers = [step * 2**58 for step in (0, 2, 1, *range(3, 20))]
    log = lc.analyze(pd.DataFrame({"seq": numbers}), settings={"metrics": ["rfc4737", "rfc5236"]})
    assert (log.runs.reordered_pct[0], log.runs.lateness_p999[0]) == (5, 1)
    assert "lost" not in log.runs
    assert figures({"seq": [0, 2**63 - 1, 1]}).reordered_pct == pytest.approx(100 / 3)


def test_an_id_gives_no_order_and_naming_send_times_sets_the_sequence_aside():
    with pytest.raises(lc.InputError, match="no column shows the sending order"):
        figures({"id": [1, 3, 2], "received": [1, 2, 3]})
    columns = {"seq": [1, 3, 2], "event_time": [1, 2, 3], "id": ["01", "1", "1.0"]}
    assert figures(columns).reordered_pct > 0
    assert figures(columns, sent="event_time")[["reordered_pct", "duplicates"]].tolist() == [0, 0]


def test_equal_receive_times_keep_the_order_of_the_file():
    frame = pd.DataFrame({"seq": [1, 3, 2, 4, 5, 6, 7], "received": [1, 2, 2, 3, 3, 4, 5]})
    assert lc.analyze(frame).history == lc.analyze(frame[::-1]).history == ".OOO..."
    assert lc.analyze(frame[::-1][["seq"]], rows="newest-first").history == ".OOO..."


def test_each_source_may_count_for_itself():
    columns = {"source": list("ababab"), "seq": [1, 1, 3, 2, 2, 4]}
    run = figures(columns)
    assert (run.duplicates, run.lost, run.source_reordered_pct) == (0, 1, pytest.approx(100 / 6))
    assert np.isnan(run.reordered_pct)
    assert figures(columns | {"sent": [1, 2, 5, 4, 3, 6]}).reordered_pct == pytest.approx(100 / 3)
    kafka = figures({"partition": [0, 1, 0, 1], "offset": [900, 5, 901, 6]})
    assert (kafka.source_reordered_pct, kafka.lost) == (0, 0)


def test_one_odd_row_does_not_make_each_key_count_for_itself():
    run = figures({"seq": [*range(30), 7], "key": [*"abc" * 10, "z"]})
    assert (run.duplicates, run.lost) == (1, 0)


def test_loss_at_the_start_counts_if_the_first_number_is_known():
    assert [figures({"seq": [3, 4, 6]}, first=first).lost for first in (None, 1)] == [1, 3]


def test_duplicates_by_id_or_by_number():
    assert figures({"seq": [1, 2, 2, 3], "message_id": list("abcd")}).duplicates == 1
    assert figures({"seq": [1, 2, 3, 4], "message_id": list("abac")}).duplicates == 1
    assert figures({"seq": [1, 2, 3, 4], "id": list("abac")}).duplicates == 0


def test_a_counter_that_restarts_makes_no_duplicates():
    run = figures({"seq": [1, 2, 3, 1, 2, 3], "sent": [1, 2, 3, 4, 5, 6]})
    assert (run.duplicates, run.reordered_pct) == (0, 0)


def stream(count=2000):
    generator = random.Random(1)
    rows = [(number, number * 10, number * 10 + generator.randrange(400)) for number in range(count) if number != 1000]
    return pd.DataFrame(rows, columns=["seq", "sent_ms", "received_ms"]).sort_values("received_ms")


def test_the_edges_of_a_window_are_not_loss():
    frame = stream()
    chosen = lc.analyze(frame, since=5000, until=15000).runs.iloc[0]
    assert (chosen.delivered, chosen.lost, chosen.pending) == (999, 1, 0)
    exported = lc.analyze(frame[frame.received_ms.between(5000, 15000)]).runs.iloc[0]
    assert exported.lost == 1
    assert exported.pending > 10


def test_a_message_with_no_receive_time_is_lost():
    log = lc.analyze(pd.DataFrame({"sent": [1, 2, 3, 4], "received": [1.5, None, 3.5, 4.5]}))
    assert log.runs[["published", "delivered", "lost"]].values.tolist() == [[4, 3, 1]]


def test_a_hole_in_the_send_times_costs_only_that_row():
    columns = {"seq": [1, 3, 2, 4], "sent_ms": [10, 30, 20, None], "received_ms": [15, 35, 40, 45]}
    run = figures(columns)
    assert (run.delivered, run.reordered_pct, run.latency_mean_ms) == (4, 25, 10)
    assert run.watermark_p99_ms == pytest.approx(10, rel=0.004)
    with pytest.raises(lc.InputError, match="data row 4: sent_ms is empty"):
        figures(columns, sent="sent_ms")
    assert figures(columns, sent="sent_ms", bad_rows="skip").delivered == 3


def test_handlers_run_on_a_log():
    def wrong_states(*handlers):
        return lc.analyze(frame, settings={"consumer.handlers": handlers}).runs.wrong_states[0]

    frame = pd.DataFrame({"seq": [1, 3, 2], "received_ms": [10, 20, 30]})
    assert (wrong_states("deduplicate"), wrong_states("deduplicate", "resequence")) == (1, 0)


def test_clock_skew_keeps_its_sign():
    log = lc.analyze(pd.DataFrame({"sent_ms": [10, 20, 30], "received_ms": [8, 19, 36]}))
    run = log.runs.iloc[0]
    assert (run.negative_latencies, run.latency_mean_ms, run.latency_p50_ms) == (2, 1, pytest.approx(-1, rel=0.004))
    assert "clock skew" in repr(log)


def test_runs_are_measured_apart():
    frame = pd.DataFrame({"run": [1, 1, 2, 2], "nominal_rate": [0.5, 0.5, 50, 50], "sequence": [0, 1, 1, 0]})
    log = lc.analyze(frame)
    assert log.runs[["nominal_rate", "reordered_pct"]].values.tolist() == [[0.5, 0], [50, 50]]
    assert lc.analyze(frame, by="none").runs.duplicates[0] == 2


def test_a_replay_sends_what_the_log_did(cli, tmp_path):
    frame = stream(50).assign(key=lambda rows: rows.seq // 20, source=lambda rows: rows.seq % 2)
    frame.to_csv(tmp_path / "log.csv", index=False)
    cli("analyze", "log.csv", "--replay-out", "replay.toml", "--replay-in", "ideal")
    assert lc.load(tmp_path / "replay.toml") == lc.analyze(frame).replay("ideal")
    trace = lc.run(tmp_path / "replay.toml", trace=True).trace
    expected = frame.sort_values("seq")
    assert (trace.sent * 1000).round().tolist() == expected.sent_ms.tolist()
    assert trace[["key", "source"]].values.tolist() == expected[["key", "source"]].values.tolist()
    cli("analyze", "log.*", "--replay-out", "log.csv", status=2)


def test_the_command_prints_what_python_returns(cli, tmp_path, monkeypatch):
    stream(50).to_csv(tmp_path / "log.csv", index=False)
    monkeypatch.chdir(tmp_path)
    done = cli("analyze", "log.csv", "--format", "csv")
    assert done.stdout == lc.analyze("log.csv").to_csv()
    assert "columns: sequence = seq, sent = sent_ms, received = received_ms" in done.stderr
    piped = cli("analyze", "-", "--show", "gaps", "--format", "csv", input="seq\n1\n4\n")
    assert piped.stdout == "log,first,last,lost,pending\nstdin,2,3,2,0\n"


def test_names_stay_text_in_a_notebook():
    frame = pd.DataFrame({"<b>": [1, 2], "run": ["<i>", "<u>"]})
    shown = lc.analyze(frame, sequence="<b>")._repr_html_()
    assert "reordered_pct" in shown
    assert "<b>" not in shown
    assert "<i>" not in shown
