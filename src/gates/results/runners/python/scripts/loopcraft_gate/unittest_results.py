"""Reports what a result object of unittest is told during a run."""

from __future__ import annotations

import os
import re
import sys
import traceback
from collections.abc import Callable, Iterator
from types import TracebackType
from typing import TYPE_CHECKING
from unittest import TestCase, TestResult, TestSuite

from . import report, settings
from .report import FAILED, PASSED, SKIPPED, Report

if TYPE_CHECKING:
    Error = tuple[type, BaseException, TracebackType]

# unittest describes the failure of a fixture as, for example, `setUpClass (module.Class)`.
FIXTURE = re.compile(r"(\w+) \((.+)\)")
TRACEBACK_FILE = re.compile(r'File "(.+?)", line')
MAX_FRAMES = 6


def describe(error: Error) -> str:
    """Returns the exception, after the last places in its traceback that are not unittest's."""
    kind, exception, trace = error
    places = [
        f"{frame.f_code.co_filename}:{line}: in {frame.f_code.co_name}\n"
        for frame, line in traceback.walk_tb(trace)
        if "__unittest" not in frame.f_globals and "/unittest/" not in frame.f_code.co_filename
    ]
    return "".join(places[-MAX_FRAMES:] + traceback.format_exception_only(kind, exception))


def class_name(test: TestCase) -> str:
    return f"{type(test).__module__}.{type(test).__qualname__}"


def waiting_tests(suite: object) -> Iterator[TestCase]:
    """Returns the tests that a suite still holds, without using up one that is a generator."""
    if isinstance(suite, TestCase):
        yield suite
    members = getattr(suite, "subsuites", None) or getattr(suite, "_tests", None)
    for member in members if isinstance(members, list) else []:
        yield from waiting_tests(member)


def unimported_file(module: str, error: Error) -> str | None:
    """Returns the file of a module that the loader could not import."""
    for folder in sys.path:
        for ending in (".py", "/__init__.py"):
            file = os.path.abspath(os.path.join(folder, module.replace(".", os.sep) + ending))
            if file.startswith(settings.TOP + os.sep) and os.path.isfile(file):
                return file
    # For a module that was asked for by name, the loader keeps only the last part of that.
    files = TRACEBACK_FILE.findall(str(error[1]))
    return next((file for file in files if f"/{module}" in file), None)


class ResultObserver:
    """Listens to one result object, so that a result which a test makes for itself is not heard.

    It shadows the object's methods, because a subclass need not call those of `TestResult`.
    """

    def __init__(self, suite: TestSuite | TestCase, result: TestResult, output: Report) -> None:
        self.suite = suite
        self.result = result
        self.report = output
        self.suites: dict[str, str] = {}
        self.shadowed: dict[str, object] = {}
        self.is_listening = True
        self.started: set[int] = set()
        # The status and the failure messages so far, of each test that has not ended.
        self.statuses: dict[int, str] = {}
        self.messages: dict[int, list[str]] = {}
        self.tests_ended = 0
        self.is_understood = True

    def attach(self) -> None:
        listeners = {
            "startTest": lambda test: self.started.add(id(test)),
            "stopTest": self.end,
            "addSuccess": lambda test: self.take(test, PASSED),
            "addFailure": lambda test, error: self.take(test, FAILED, error),
            "addError": lambda test, error: self.take(test, FAILED, error),
            "addSkip": lambda test, _reason: self.take(test, SKIPPED),
            "addExpectedFailure": lambda test, _error: self.take(test, SKIPPED),
            "addUnexpectedSuccess": lambda test: self.take(test, FAILED),
            "addSubTest": self.take_subtest,
        }
        for name, listener in listeners.items():
            if hasattr(self.result, name):
                self.shadowed[name] = vars(self.result).get(name)
                vars(self.result)[name] = self.heard(getattr(self.result, name), listener)

    def detach(self) -> None:
        for name, method in self.shadowed.items():
            vars(self.result).pop(name, None)
            if method is not None:
                vars(self.result)[name] = method

    def heard(self, method: Callable, listener: Callable) -> Callable:
        count = listener.__code__.co_argcount - hasattr(listener, "__self__")

        def call_both(*arguments: object, **options: object) -> object:
            # One method may call another, and a test may fork.
            if not self.is_listening or os.getpid() != self.report.process:
                return method(*arguments, **options)
            try:
                listener(*(*arguments, *options.values())[:count])
            except Exception:  # noqa: BLE001 - An unusual runner must not fail because of this.
                self.is_understood = False
            self.is_listening = False
            try:
                return method(*arguments, **options)
            finally:
                self.is_listening = True

        return call_both

    def take_subtest(self, test: TestCase, subtest: TestCase, error: Error | None) -> None:
        if error is not None:
            parameters = subtest.id().replace(test.id(), "", 1).strip()
            self.messages.setdefault(id(test), []).append(parameters)
        self.take(test, PASSED if error is None else FAILED, error)

    def take(self, test: TestCase, status: str, error: Error | None = None) -> None:
        kind = type(test).__name__
        if kind == "_SubTest":
            test = test.test_case
        if kind == "_ErrorHolder":
            self.take_fixture(test.description, status, describe(error) if error else "")
        elif type(test).__module__ == "unittest.loader":
            self.take_unloaded(test._testMethodName, error)
        else:
            self.statuses[id(test)] = report.worse(self.statuses.get(id(test)), status)
            if error is not None:
                self.messages.setdefault(id(test), []).append(describe(error))
            if id(test) not in self.started:
                self.end(test)

    def end(self, test: TestCase) -> None:
        self.started.discard(id(test))
        if id(test) in self.statuses:
            message = "\n".join(self.messages.pop(id(test), []))
            self.add(test, self.statuses.pop(id(test)), message)

    def take_fixture(self, description: str, status: str, message: str) -> None:
        """Gives the status to the tests that a fixture kept from running, as pytest does."""
        fixture, owner = FIXTURE.match(description).groups()
        tests = waiting_tests(self.suite) if fixture.startswith("setUp") else []
        tests = [test for test in tests if owner in (class_name(test), type(test).__module__)]
        for test in tests:
            self.add(test, status, message)
        if not tests and status == FAILED:
            while owner not in sys.modules and "." in owner:
                owner = owner.rpartition(".")[0]
            self.report.add_broken(self.suite_of(owner), f"{description}\n{message}")

    def take_unloaded(self, module: str, error: Error | None) -> None:
        """Takes the test that the loader puts in place of a module that is broken or skipped."""
        self.tests_ended += 1
        if error is None:
            return
        file = unimported_file(module, error)
        # A name that leads to no file is a mistake in the command.
        self.is_understood = self.is_understood and file is not None
        self.report.add_broken(report.suite_name(file) if file else module, str(error[1]))

    def suite_of(self, module: str) -> str:
        if module not in self.suites:
            file = getattr(sys.modules.get(module), "__file__", None)
            self.suites[module] = report.suite_name(file) if file else module
        return self.suites[module]

    def add(self, test: TestCase, status: str, message: str) -> None:
        self.tests_ended += 1
        doctest = getattr(test, "_dt_test", None)
        function = getattr(test, "_testFunc", None)
        if doctest is not None:
            suite = report.suite_name(doctest.filename or "")
            name = doctest.name
            declared = name.rpartition(".")[2]
        elif function is not None:
            suite = self.suite_of(function.__module__)
            name = declared = function.__name__
        else:
            suite = self.suite_of(type(test).__module__)
            name = test.id().replace(f"{class_name(test)}.", f"{type(test).__qualname__}::", 1)
            declared = getattr(test, "_testMethodName", name)
        self.report.add(status, suite, name, declared, message)
