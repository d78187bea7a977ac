import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from latecomer import _core

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks_of(page):
    return re.findall(r"^```(sh|python|toml)\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("page", [page for page in PAGES if blocks_of(page)], ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    names = {}
    for language, code in blocks_of(page):
        if language == "python":
            exec(compile(code, page.name, "exec"), names)
        elif language == "sh":
            done = subprocess.run(["bash", "-e", "-c", code], capture_output=True, text=True)
            assert done.returncode == 0, code + done.stderr
        elif named := re.match(r"# (\S+\.toml)\n", code):
            Path(named[1]).write_text(code)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text()):
        assert (page.parent / target).exists(), target


def test_the_settings_page_is_current():
    assert (ROOT / "docs" / "settings.md").read_text() == _core.settings_reference(), "run `make docs`"


def test_the_cpp_example_builds_against_the_installed_library(tmp_path):
    def run(*command):
        return subprocess.run(command, check=True, capture_output=True, text=True, cwd=tmp_path).stdout

    run("cmake", "--install", ROOT / "build", "--prefix", tmp_path / "prefix")
    run("cmake", "-S", ROOT / "examples" / "cpp", "-B", "build", f"-DCMAKE_PREFIX_PATH={tmp_path / 'prefix'}")
    run("cmake", "--build", "build")
    shares = [float(share) for share in re.findall(r"([\d.]+)%", run("build/reordering_by_rate"))]
    assert len(shares) == 3
    assert shares == sorted(shares)
