"""Checks that bad and oversized inputs are refused in under 2 s of CPU, under a 1 GB cap on memory.

The command must exit with 2 and name the cause. From Python, one interpreter must survive every case, each with an
InputError. Ordinary jobs, and scenarios that can never finish, must give results under the same cap.
An argument picks the cases whose names match it, as a regular expression.
"""

import itertools
import json
import os
import re
import resource
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from measuring import SCRIPT
from refusal_cases import COMMON_FILES, JOBS, REFUSALS

MAX_CPU_S = 2
MEMORY_CAP = 10**9


def cap(cpu_s):
    """Do what `ulimit -v` does, and end a case that runs away."""
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY_CAP, MEMORY_CAP))
    resource.setrlimit(resource.RLIMIT_CPU, (cpu_s, cpu_s))


def save(files, folder):
    """Write files, of which the large ones are made only now."""
    for name, content in files.items():
        made = content() if callable(content) else content
        Path(folder, name).parent.mkdir(exist_ok=True)
        Path(folder, name).write_bytes(made if isinstance(made, bytes) else made.encode())


def run_capped(command, folder, most_cpu_s=10):
    """Return the exit status, the output, the errors, the CPU time and the peak resident MB."""
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
        process = subprocess.Popen(
            command,
            cwd=folder,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=errors,
            preexec_fn=lambda: cap(most_cpu_s),
        )
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        errors.seek(0)
        printed = [stream.read().decode(errors="replace") for stream in (output, errors)]
        return process.returncode, *printed, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def check_commands(cases, root, expected_status, endpoint):
    """Run each case's command, and return how many fell short."""
    num_failed, slowest, largest = 0, 0, 0
    for number, case in cases:
        folder = Path(root, str(number))
        before = {path: path.stat().st_mtime_ns for path in folder.rglob("*")}
        words = [word.replace("ENDPOINT", endpoint) for word in case.words]
        status, output, errors, cpu_s, peak_mb = run_capped([SCRIPT, *words], folder, 10 if expected_status else 60)
        is_right = status == expected_status and re.search(case.cause, errors if status else output + errors, re.I)
        if expected_status:
            is_untouched = before == {path: path.stat().st_mtime_ns for path in folder.rglob("*")}
            is_right = is_right and cpu_s < MAX_CPU_S and is_untouched and len(errors) < 2000
        num_failed += not is_right
        slowest, largest = max(slowest, cpu_s), max(largest, peak_mb)
        said = "" if is_right else f"  FAILED, status {status}: {errors.strip()[-300:]!r}"
        print(f"{case.name:44} {cpu_s:5.2f} s {peak_mb:4.0f} MB{said}", flush=True)
    print(f"== {len(cases) - num_failed} of {len(cases)}; at most {slowest:.2f} s and {largest:.0f} MB resident\n")
    return num_failed


def call_each(calls):
    """In the capped interpreter: make each call, and then show that it can still simulate."""
    import latecomer as lc

    num_failed, slowest = 0, 0
    for name, folder, call in calls:
        os.chdir(folder)
        start = time.process_time()
        try:
            eval(call, {"lc": lc})
            outcome = "no exception"
        except Exception as error:
            outcome = "" if isinstance(error, lc.InputError) else repr(error)[:200]
        cpu_s = time.process_time() - start
        slowest = max(slowest, cpu_s)
        if outcome or cpu_s >= MAX_CPU_S:
            num_failed += 1
            print(f"{name:44} {cpu_s:5.2f} s  FAILED from Python: {outcome}", flush=True)
    assert lc.run(lc.load("ideal").set({"messages": 10})).runs["acked"][0] == 10
    print(f"== From Python, {len(calls) - num_failed} of {len(calls)}; at most {slowest:.2f} s")
    return num_failed


def picked(word):
    """Give the refusals and the jobs, with the number of each one's folder."""
    cases = [(number, case) for number, case in enumerate(REFUSALS + JOBS) if re.search(word, case.name)]
    return [each for each in cases if each[0] < len(REFUSALS)], [each for each in cases if each[0] >= len(REFUSALS)]


def main(word=""):
    """Print a line for each case, and the totals."""
    refusals, jobs = picked(word)
    # A probe that failed to refuse would reach only this port, which accepts nothing.
    with tempfile.TemporaryDirectory() as root, socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        endpoint = f"127.0.0.1:{closed.getsockname()[1]}"
        # A process's peak memory starts at its parent's, so the large files are made in another.
        subprocess.run([sys.executable, __file__, "--save", word, root], check=True)
        num_failed = check_commands(refusals, root, 2, endpoint) + check_commands(jobs, root, 0, endpoint)
        calls = [
            (case.name, f"{root}/{number}", case.call.replace("ENDPOINT", endpoint))
            for number, case in refusals
            if case.call
        ]
        Path(root, "calls.json").write_text(json.dumps(calls))
        status, output, errors, _, peak_mb = run_capped([sys.executable, Path(__file__).resolve(), "--call"], root, 120)
        print(f"{output.rstrip()}, and {peak_mb:.0f} MB resident", errors[-500:] if status else "")
    return num_failed or status


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["--save", word, root]:
            for number, case in itertools.chain(*picked(word)):
                Path(root, str(number)).mkdir()
                save(COMMON_FILES | case.files, Path(root, str(number)))
        case ["--call"]:
            sys.exit(bool(call_each(json.loads(Path("calls.json").read_text()))))
        case words:
            sys.exit(bool(main(*words)))
