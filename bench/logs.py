"""Times `latecomer analyze` on 10 million rows, and its refusals under a 1 GB cap. Takes another row count."""

import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

# A child's peak memory starts from its parent's, so the logs are written by a process of their own.
WRITE = """
import sys, duckdb
folder, rows = sys.argv[1], int(sys.argv[2])
duckdb.sql("SET enable_progress_bar = false")
duckdb.sql(f'''CREATE TABLE log AS SELECT n AS sequence, 'm' || n AS message_id, 'user-' || hash(n, 1) % 10000 AS key,
    1774360799000000 + 100 * n AS sent, sent + 5000 + (hash(n) % 20000)::BIGINT AS received
    FROM range({rows}) AS numbers(n) ORDER BY received''')
iso = "make_timestamp(sent) AS sent, make_timestamp(received) AS received"
duckdb.sql(f"COPY (SELECT sequence, key, sent, received FROM log) TO '{folder}/epoch.csv'")
duckdb.sql(f"COPY (SELECT message_id, key, {iso} FROM log) TO '{folder}/iso-ids.csv'")
duckdb.sql(f"COPY (SELECT sequence, key, {iso} FROM log ORDER BY hash(sequence)) TO '{folder}/shuffled.parquet'")
duckdb.sql(f"COPY (SELECT sequence, key, sent, received FROM log) TO '{folder}/lines.jsonl'")
"""
BAD = {
    "binary.csv": bytes(range(256)) * 4000,
    "one-line.csv": b"x" * 50_000_000,
    "wide.csv": b"sequence" + b",a" * 50_000 + b"\n1\n",
    "deep.json": b'{"a":' * 100_000,
    "dump.json": b'{"20200217-12:0.hist": "' + b"." * 30_000_000 + b'"}',
    "bad-cell.csv": b"sequence\nten\n" + b"1\n" * 10_000_000,
    "ambiguous.csv": b"sent\n03/04/2026 10:00:00\n",
}


def analyze(path: Path, cap: int | None = None) -> None:
    """Run the command, and print what it took."""
    start = time.perf_counter()
    with subprocess.Popen(
        [sys.executable, "-m", "latecomer", "analyze", path.name],
        cwd=path.parent,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=(lambda: resource.setrlimit(resource.RLIMIT_AS, (cap, cap))) if cap else None,
    ) as child:
        message = child.stderr.read().strip().rpartition("\n")[2]
        _, status, usage = os.wait4(child.pid, 0)
    print(
        f"{path.name:17} {time.perf_counter() - start:5.1f} s  {usage.ru_utime + usage.ru_stime:5.1f} s of CPU"
        f"  {usage.ru_maxrss / 1e3:4.0f} MB  exit {os.waitstatus_to_exitcode(status)}",
        message[:90] if status else "",
        flush=True,
    )


def main() -> None:
    """Write the logs to a scratch folder, and analyze each."""
    with tempfile.TemporaryDirectory() as scratch:
        subprocess.run([sys.executable, "-c", WRITE, scratch, (*sys.argv, "10000000")[1]], check=True, cwd=scratch)
        for path in sorted(Path(scratch).iterdir()):
            analyze(path)
        for name, content in BAD.items():
            Path(scratch, name).write_bytes(content)
            analyze(Path(scratch, name), cap=10**9)


if __name__ == "__main__":
    main()
