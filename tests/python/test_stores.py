import json
import os
import random
import resource
import shlex
import shutil
import signal
import sqlite3
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import closing, suppress
from multiprocessing import get_context
from pathlib import Path

import latecomer as lc
import pytest
from studied import EXPONENTIAL

SCENARIO = lc.Scenario.from_toml(EXPONENTIAL)
RATES = {"publisher.rate": [10, 50, 100]}
SWEEP = shlex.split("sweep s.toml --vary publisher.rate=10..100:10 --replications 8 --threads 1 --format csv")


class CountingExecutor(ThreadPoolExecutor):
    """Counts the runs that were not found in the store."""

    num_runs = 0

    def submit(self, function, task):
        self.num_runs += sum(len(point["replications"]) for point in json.loads(task)["points"])
        return super().submit(function, task)


def count_new_runs(scenario, varied, **options):
    with CountingExecutor(1) as executor:
        result = lc.sweep(scenario, varied, executor=executor, **options)
    assert result.to_json() == lc.sweep(scenario, varied, **{**options, "store": None}).to_json()
    return executor.num_runs


def query(path, sql):
    with closing(sqlite3.connect(path, timeout=30)) as database, database:
        return database.execute(sql).fetchall()


def count_stored(path):
    with suppress(sqlite3.OperationalError):
        return query(path, "SELECT count(*) FROM runs")[0][0] if path.exists() else 0
    return 0


def start(folder, *arguments, **options):
    command = [sys.executable, "-m", "latecomer", *arguments]
    return subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options)


def wait_for_runs(process, store, count):
    while process.poll() is None and count_stored(store) < count:
        time.sleep(0.01)


def test_a_store_resumes_and_extends_but_never_mixes_settings(tmp_path):
    store = tmp_path / "runs.db"
    assert count_new_runs(SCENARIO, RATES, replications=2, store=store) == 6
    assert count_new_runs(SCENARIO, RATES, replications=2, store=store, seed=1) == 0
    assert count_new_runs(SCENARIO, {"publisher.rate": ["50/s", 70]}, replications=3, store=store) == 4
    assert count_new_runs(SCENARIO, RATES, replications=2, store=store, seed=2) == 6
    assert count_new_runs(SCENARIO.set({"topic.latency.mean": "10.001ms"}), RATES, replications=2, store=store) == 6
    query(store, "UPDATE runs SET results_version = 'another'")
    assert count_new_runs(SCENARIO, RATES, replications=2, store=store) == 6


def test_a_killed_sweep_resumes_to_the_same_bytes(cli, tmp_path):
    SCENARIO.set({"messages": 40_000}).save(tmp_path / "s.toml")
    store, chance = tmp_path / "runs.db", random.Random(1)
    for _ in range(3):
        with start(tmp_path, *SWEEP, "--store", "runs.db") as process:
            wait_for_runs(process, store, count_stored(store) + 1)
            time.sleep(chance.uniform(0, 0.05))
            process.kill()
    kept = query(store, "SELECT * FROM runs")
    assert cli(*SWEEP, "--store", "runs.db").stdout == cli(*SWEEP).stdout
    assert kept == query(store, "SELECT * FROM runs")[: len(kept)]
    assert count_stored(store) == 80


def test_ctrl_c_prints_and_stores_what_has_finished(tmp_path):
    arguments = shlex.split("sweep ideal --vary messages=5,1e10 --replications 2 --threads 1 --store a.db --format csv")
    with start(tmp_path, *arguments, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)) as process:
        wait_for_runs(process, tmp_path / "a.db", 2)
        process.send_signal(signal.SIGINT)
        printed, notes = process.communicate()
    assert (process.returncode, len(printed.splitlines())) == (130, 3)
    assert "Interrupted after 2 of 4" in notes


def test_two_processes_share_a_store(tmp_path):
    SCENARIO.set({"messages": 10_000}).save(tmp_path / "s.toml")
    processes = [start(tmp_path, *SWEEP, "--store", "runs.db") for _ in range(2)]
    first, second = (process.communicate()[0] for process in processes)
    assert [process.returncode for process in processes] == [0, 0]
    assert first == second
    assert count_stored(tmp_path / "runs.db") == 80


def test_a_full_disk_is_a_clear_error_and_leaves_the_store_readable(cli, tmp_path):
    SCENARIO.save(tmp_path / "s.toml")
    store = tmp_path / "runs.db"
    cli("run", "s.toml", "--store", store)
    size = store.stat().st_size
    full = cli(
        *SWEEP, "--store", store, status=2, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))
    )
    assert "make room on the disk" in full.stderr
    assert query(store, "PRAGMA integrity_check") == [("ok",)]
    assert count_stored(store) >= 1
    assert cli(*SWEEP, "--store", store).stdout == cli(*SWEEP).stdout


def test_other_files_are_not_taken_for_stores(tmp_path):
    (tmp_path / "notes.txt").write_text("Not a database. " * 100)
    query(tmp_path / "other.db", "CREATE TABLE mine (x)")
    lc.run(SCENARIO, store=tmp_path / "newer.db")
    query(tmp_path / "newer.db", "PRAGMA user_version = 2")
    for name, cause in [
        ("notes.txt", "not a latecomer store"),
        ("other.db", "another program"),
        ("newer.db", "upgrade"),
    ]:
        before = (tmp_path / name).read_bytes()
        with pytest.raises(lc.InputError, match=cause):
            lc.run(SCENARIO, store=tmp_path / name)
        assert (tmp_path / name).read_bytes() == before


def test_no_output_replaces_the_store(cli):
    assert "named twice" in cli("run", "ideal", "--store", "a.db", "--trace", "./a.db", status=2).stderr


def test_a_store_of_the_first_release_opens_and_extends(tmp_path):
    store = Path(shutil.copy(Path(__file__).parent / "fixtures" / "store-format-1.sqlite", tmp_path))
    before = query(store, "SELECT * FROM runs")
    assert len(before) == 4
    assert count_new_runs(SCENARIO, RATES, replications=2, store=store) == 6
    assert query(store, "SELECT * FROM runs")[:4] == before


def test_processes_give_the_same_bytes_as_threads():
    varied = {"consumer.nack_probability": [0, 1], "publisher.rate": [10, 100]}
    with ProcessPoolExecutor(2, get_context("spawn")) as executor:
        spread = lc.sweep(SCENARIO, varied, replications=2, executor=executor)
        solved = lc.solve(SCENARIO, "publisher.rate", "reordered_pct < 5", executor=executor)
    assert spread.to_json() == lc.sweep(SCENARIO, varied, replications=2).to_json()
    assert solved.to_json() == lc.solve(SCENARIO, "publisher.rate", "reordered_pct < 5").to_json()


@pytest.mark.parametrize("preset", lc.presets().iloc[:, 0])
def test_a_worker_resolves_every_preset_as_the_caller_does(preset):
    scenario = lc.load(preset).set({"messages": 20, "drain_limit": "60s"})
    with ThreadPoolExecutor(1) as executor:
        assert lc.run(scenario, executor=executor).to_json() == lc.run(scenario).to_json()


def test_a_dask_cluster_that_loses_a_worker_gives_the_same_bytes(cli, tmp_path):
    distributed = pytest.importorskip("distributed")
    SCENARIO.set({"messages": 40_000}).save(tmp_path / "s.toml")
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(**options, local_directory=str(tmp_path)) as cluster, cluster.get_client() as client:
        victim = min(client.run(os.getpid).values())
        with start(tmp_path, *SWEEP, "--scheduler", cluster.scheduler_address, "--store", "runs.db") as process:
            wait_for_runs(process, tmp_path / "runs.db", 1)
            os.kill(victim, signal.SIGKILL)
            printed, notes = process.communicate()
        assert printed == cli(*SWEEP).stdout, notes
        lc.run(SCENARIO, trace=True).trace[:100].to_csv(tmp_path / "log.csv", index=False)
        fit = [
            "calibrate",
            "ideal",
            "--data=log.csv",
            "--out=fit.toml",
            "--fit=topic.latency",
            "--members=16",
            "--rounds=3",
        ]
        assert cli(*fit, "--scheduler", cluster.scheduler_address).stdout == cli(*fit).stdout
        brokers = ["sweep", "pubsub-push", "--vary", "topic.broker=sqs,rabbitmq", "--format", "json"]
        assert cli(*brokers, "--scheduler", cluster.scheduler_address).stdout == cli(*brokers).stdout
        assert lc.sweep(SCENARIO, RATES, executor=client).to_json() == lc.sweep(SCENARIO, RATES).to_json()
