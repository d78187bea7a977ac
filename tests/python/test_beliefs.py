"""The manual's table of beliefs says what to run and what that shows."""

import re
from pathlib import Path

import latecomer as lc
import pytest

PAGE = (Path(__file__).resolve().parents[2] / "docs" / "brokers.md").read_text()
ROWS = re.findall(r"^\| ([^|]+) \| [^|]+ \| `([^`]+)` \| `(\w+)` > (\d+) \|$", PAGE, re.MULTILINE)


def test_every_belief_has_a_check():
    table = PAGE.split("| Belief |")[1].split("\n\n")[0]
    assert len(ROWS) == len(table.splitlines()) - 2 > 0


@pytest.mark.parametrize(("belief", "command", "column", "bound"), ROWS, ids=[row[0] for row in ROWS])
def test_the_preset_refutes_the_belief(belief, command, column, bound):
    preset, *settings = command.split(" --set ")
    scenario = lc.load(preset).set(dict(setting.split("=") for setting in settings))
    assert lc.run(scenario).runs[column].iloc[0] > int(bound), belief
