"""Writes the results of one run of a test runner, for loopcraft to read.

A record has five fields, each of which ends with a zero byte: the status, the suite, the test's
name, its declared name and a message. Each is written at once, so a run that dies leaves the rest.
"""

from __future__ import annotations

import io
import os
import re

from . import checkouts, settings

SKIPPED, PASSED, FAILED, BROKEN = STATUSES = ("skipped", "passed", "failed", "broken")
MESSAGE_END_CHARACTERS = 1000
ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")
# pytest escapes the letters of a parameter that are not ASCII.
TOP_SPELLINGS = (settings.TOP, settings.TOP.encode("unicode_escape").decode("ascii"))

runs_in_progress = 0


def is_nested() -> bool:
    """Returns whether tests are running already, in this process or in one that started it."""
    return runs_in_progress > 0 or os.environ.get(settings.NESTED_VARIABLE) == settings.FOLDER


def drop_fallback_option() -> None:
    """Removes the option that makes a pytest without this observer print its results."""
    options = os.environ.get("PYTEST_ADDOPTS", "")
    if options == settings.FALLBACK_OPTION:
        del os.environ["PYTEST_ADDOPTS"]
    elif settings.FALLBACK_OPTION + " " in options:
        os.environ["PYTEST_ADDOPTS"] = options.replace(settings.FALLBACK_OPTION + " ", "", 1)


def worse(first: str | None, second: str) -> str:
    return second if first is None else max(first, second, key=STATUSES.index)


def suite_name(file: str) -> str:
    """Returns a file's path from the project's root, in a form that is the same in any checkout."""
    path = os.path.normpath(os.path.join(checkouts.START_FOLDER, file))
    for spelling in (path, os.path.realpath(path)):
        if "/site-packages/" in spelling:
            return spelling.rpartition("/site-packages/")[2]
        if spelling.startswith(settings.TOP + os.sep):
            return os.path.relpath(spelling, settings.ROOT)
    return os.path.basename(path)


def stable_name(name: str) -> str:
    """Removes from a test's name what differs between runs: the work tree's path and addresses."""
    for top in TOP_SPELLINGS:
        name = name.replace(top, ".")
    return ADDRESS.sub("", name)


class Report:
    """The report of the outermost run. Any run that starts before `close` is nested in it."""

    def __init__(self) -> None:
        global runs_in_progress
        runs_in_progress += 1
        os.environ[settings.NESTED_VARIABLE] = settings.FOLDER
        drop_fallback_option()
        self.process = os.getpid()
        self.file: io.FileIO | None = None
        self.has_failures = False
        self.is_complete = True
        self.exit = os._exit

    def open(self) -> None:
        """Creates the file, which tells loopcraft that a runner was seen."""
        if self.file is None:
            try:
                self.file = io.FileIO(os.path.join(settings.FOLDER, f"results.{self.process}"), "a")
            except OSError:
                self.is_complete = False

    def add(self, status: str, suite: str, name: str, declared: str, message: str = "") -> None:
        if len(message) > 2 * MESSAGE_END_CHARACTERS:
            message = (
                f"{message[:MESSAGE_END_CHARACTERS]}\n...\n{message[-MESSAGE_END_CHARACTERS:]}"
            )
        message = message.replace(settings.ROOT + os.sep, "")
        fields = (status, suite, stable_name(name), declared, message)
        record = "".join(field.replace("\0", "\\0") + "\0" for field in fields)
        data = record.encode("utf-8", "backslashreplace")
        self.open()
        try:
            if self.file is None or self.file.write(data) != len(data):
                self.is_complete = False
        except OSError:
            self.is_complete = False
        if status in (FAILED, BROKEN) and not self.has_failures:
            self.has_failures = True
            if settings.KEEPS_GOING:
                os._exit = self.exit_red

    def add_broken(self, suite: str, message: str) -> None:
        self.add(BROKEN, suite, "", "", message)

    def exit_red(self, status: int) -> None:
        """A fail-fast run would have stopped before this exit, and so must not turn green by it."""
        self.exit(status or int(os.getpid() == self.process))

    def close(self) -> None:
        global runs_in_progress
        runs_in_progress -= 1
        os.environ.pop(settings.NESTED_VARIABLE, None)
        if os._exit == self.exit_red:
            os._exit = self.exit
        try:
            if self.file is not None:
                self.file.close()
        except OSError:
            self.is_complete = False
