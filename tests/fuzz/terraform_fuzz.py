"""A libFuzzer program, through Atheris, for the Terraform parser and all that `import` does with its result."""

import contextlib
import sys
import tempfile
from pathlib import Path

import atheris
from latecomer._core import InputError
from latecomer._importing import ImportedScenario


def feed(file, data):
    file.write_bytes(data)
    with contextlib.suppress(InputError):
        ImportedScenario([str(file)], [])


if __name__ == "__main__":
    # An editable install's loader hides its modules from instrument_imports.
    atheris.instrument_all()
    with tempfile.TemporaryDirectory() as folder:
        atheris.Setup(sys.argv, lambda data: feed(Path(folder) / "main.tf", data))
        atheris.Fuzz()
