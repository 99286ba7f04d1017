"""Sets the observer up. This runs in every Python process, so it loads as little as it can."""

from __future__ import annotations

import os
import sys

from . import checkouts, settings
from .imports import ImportWatcher

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import ModuleType


def start() -> None:
    keep_current_folder()
    watcher = ImportWatcher()
    if settings.OTHER_TOPS:
        from . import redirect

        redirect.start(watcher)
    checkouts.watch_loads()
    watcher.after_import("_pytest.config", observe_pytest)
    watcher.after_import("unittest", observe_unittest)
    watcher.after_import("django.test.runner", observe_django)
    sys.meta_path.insert(0, watcher)


def keep_current_folder() -> None:
    """Puts the current folder on the search path if it would be there without loopcraft.

    When the variable has no value, `PYTHONPATH=src:$PYTHONPATH` leaves an empty entry. Python takes
    that for the current folder, and projects come to depend on it.
    """
    entries = os.environ.get("PYTHONPATH", "").split(os.pathsep)
    was_extended = len(entries) > 1 and settings.FOLDER in entries
    current = checkouts.START_FOLDER
    if was_extended and not settings.HAD_PYTHON_PATH and current and settings.FOLDER in sys.path:
        sys.path.insert(sys.path.index(settings.FOLDER), current)


# A project may have a module of its own with one of these names, which lacks what is looked for.


def observe_pytest(config: ModuleType) -> None:
    if hasattr(config, "get_config"):
        from . import pytest_results

        pytest_results.install(config)


def observe_unittest(unittest: ModuleType) -> None:
    if hasattr(unittest, "BaseTestSuite"):
        from . import unittest_runs

        unittest_runs.install(unittest)


def observe_django(runner: ModuleType) -> None:
    if settings.KEEPS_GOING and hasattr(runner, "DiscoverRunner"):
        from . import unittest_runs

        unittest_runs.keep_django_going(runner.DiscoverRunner)
