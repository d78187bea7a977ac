import subprocess
import sys
from pathlib import Path

import matplotlib
import pytest

matplotlib.use("Agg")

ROOT = Path(__file__).resolve().parent.parent


@pytest.fixture(scope="session")
def outside_file():
    """Finds reference data that may not ship with the project, and skips the test where it is absent."""

    def find(relative):
        path = ROOT.parent / "shared" / relative
        if not path.exists():
            pytest.skip(f"{relative} does not ship with the project, and is not beside it")
        return path

    return find


@pytest.fixture
def cli(tmp_path):
    """Runs the `latecomer` command in the test's own folder, and checks its exit status."""

    def run(*arguments, status=0, **options):
        command = [sys.executable, "-m", "latecomer", *map(str, arguments)]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, **options)
        assert done.returncode == status, done.stderr
        return done

    return run
