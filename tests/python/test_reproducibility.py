import hashlib
import os
import subprocess
from pathlib import Path

import latecomer as lc
import pytest

ROOT = Path(__file__).resolve().parents[2]
NATIVE = ROOT / "build" / "latecomer"
PINNED = ("pubsub-experiment-2020", "pubsub-push", "pubsub-streaming-pull", "kafka", "sqs")
SWEEP = ["sweep", "pubsub-experiment-2020", "--vary=publisher.rate=10,100", "--replications=5", "--format=csv"]


def test_the_same_bytes_from_any_front_end_thread_count_and_cpu(cli):
    expected = cli(*SWEEP, "--threads=1").stdout
    plain_cpu = os.environ | {"GLIBC_TUNABLES": "glibc.cpu.hwcaps=-FMA,-FMA4,-AVX2"}
    assert cli(*SWEEP, "--threads=5", env=plain_cpu).stdout == expected
    assert subprocess.run([NATIVE, *SWEEP], capture_output=True, text=True).stdout == expected
    assert lc.sweep("pubsub-experiment-2020", {"publisher.rate": [10, 100]}, replications=5).to_csv() == expected
    assert cli(*SWEEP, "--seed=2").stdout != expected


def test_a_seeds_results_are_those_of_the_release(cli):
    """If this fails, say in CHANGELOG.md that seeds' results change, and raise the stores' results version."""
    rows = "".join(cli("run", name, "--format=csv").stdout for name in PINNED)
    assert hashlib.sha256(rows.encode()).hexdigest()[:16] == "3cd6df9ff278f0dc"


@pytest.mark.parametrize(("rate", "window", "handlers"), [(1000, 64, 16), (200, 4, 4), (1000, 64, 12), (2000, 32, 64)])
def test_the_reference_workload_agrees_with_an_independent_loop(rate, window, handlers, baseline):
    printed = subprocess.run(
        [baseline, "500000", str(rate), str(window), str(handlers)], capture_output=True, text=True
    )
    _, reordered, latency, expired = map(float, printed.stdout.splitlines()[1].split(","))
    settings = {"messages": 500_000, "publisher.rate": rate, "consumer.concurrency": handlers}
    settings["subscription.window"] = {"initial": window, "max": window}
    ours = lc.run(lc.load(ROOT / "bench" / "pipeline.toml").set(settings)).runs.iloc[0]
    assert expired == 0
    assert ours.reordered_pct == pytest.approx(reordered, abs=0.3)
    assert ours.latency_mean_ms == pytest.approx(latency, rel=0.01)


@pytest.fixture(scope="module")
def baseline(outside_file, tmp_path_factory):
    program = tmp_path_factory.mktemp("baseline") / "baseline"
    subprocess.run(["c++", "-O2", "-std=c++20", outside_file("bench/baseline.cpp"), "-o", program], check=True)
    return program
