import re
from collections import defaultdict
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def sources(*folders):
    return [path for folder in folders for path in (ROOT / folder).rglob("*.[ch]pp")]


def test_no_two_types_share_a_name():
    """The linker would silently give both the members of one."""
    homes = defaultdict(list)
    for path in sources("sim", "models", "cli", "python/bindings"):
        visible = re.sub(r"namespace \{.*?\}  // namespace\n", "", path.read_text(), flags=re.DOTALL)
        for name in re.findall(r"^(?:struct|class|enum class) (\w+)(?: final)?(?: :[^;{]*)? \{", visible, re.MULTILINE):
            homes[name].append(path.name)
    assert "Scenario" in homes
    assert {name: paths for name, paths in homes.items() if len(paths) > 1} == {}


def test_dependencies_point_one_way():
    for folder, forbidden in (("sim", "models|cli|python"), ("models", "cli|python")):
        assert [path.name for path in sources(folder) if re.search(f'#include "({forbidden})/', path.read_text())] == []
