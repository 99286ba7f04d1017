"""Reads what loopcraft wrote about this run of a gate."""

from __future__ import annotations

import os
from io import FileIO

# The folder that is on PYTHONPATH. The reports go there too.
FOLDER = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))

# While tests run, this variable holds FOLDER. A runner that finds it was started by a test.
NESTED_VARIABLE = "LOOPCRAFT_IN_PYTHON_TESTS"


def read_list(name: str) -> list[str]:
    """Reads a file in FOLDER whose entries each end with a zero byte."""
    # This may be called while a test has replaced `open`.
    with FileIO(os.path.join(FOLDER, name)) as file:
        return os.fsdecode(file.read()).split("\0")[:-1]


ROOT, TOP, FALLBACK_OPTION, _keeps_going, _had_python_path, *OTHER_TOPS = read_list("settings")
KEEPS_GOING = _keeps_going == "true"
HAD_PYTHON_PATH = _had_python_path == "true"
