"""Finds the outermost run of unittest's tests, whichever runner makes it."""

from __future__ import annotations

import functools
import sys
from types import ModuleType

from . import report, settings

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from unittest import TestCase, TestProgram, TestResult, TestSuite

# unittest leaves the frames of a module with this name out of its tracebacks.
__unittest = True

# The result of the latest run, if that ran every test and all of its failures were reported.
excused_result: TestResult | None = None


def install(unittest: ModuleType) -> None:
    # A suite that overrides `run`, as Django's parallel one does, is still entered by a call.
    unittest.BaseTestSuite.__call__ = observed(unittest.BaseTestSuite.__call__)
    unittest.TestSuite.run = observed(unittest.TestSuite.run)
    unittest.TextTestRunner.run = with_suite(unittest.TextTestRunner.run, unittest)
    if settings.KEEPS_GOING:
        unittest.TestProgram.runTests = excusing(unittest.TestProgram.runTests)


def observed(run: Callable) -> Callable:
    @functools.wraps(run)
    def run_observed(suite: TestSuite, *arguments: object, **options: object) -> object:
        global excused_result
        result = arguments[0] if arguments else options.get("result")
        # `TestSuite.debug` passes a result that cannot take any.
        if report.is_nested() or not (hasattr(result, "addError") and hasattr(result, "__dict__")):
            return run(suite, *arguments, **options)
        from .unittest_results import ResultObserver

        output = report.Report()
        output.open()
        observer = ResultObserver(suite, result, output)
        observer.attach()
        if settings.KEEPS_GOING:
            result.failfast = False
        try:
            returned = run(suite, *arguments, **options)
        finally:
            observer.detach()
            output.close()
        is_whole = output.is_complete and observer.is_understood
        if settings.KEEPS_GOING and output.has_failures and is_whole:
            was_stopped = getattr(result, "shouldStop", False)
            if not was_stopped and observer.tests_ended >= suite.countTestCases():
                excused_result = result
        return returned

    return run_observed


def with_suite(run: Callable, unittest: ModuleType) -> Callable:
    """Observes a runner that is given a single test, and no suite."""

    @functools.wraps(run)
    def run_observed(runner: object, test: TestSuite | TestCase) -> object:
        if isinstance(test, unittest.TestCase) and not report.is_nested():
            return run(runner, functools.partial(observed(type(test).__call__), test))
        return run(runner, test)

    return run_observed


def is_excused(result: TestResult | None) -> bool:
    """A runner with its own idea of success may have a reason to fail that is not a test."""
    if result is None or result is not excused_result:
        return False
    return type(result).wasSuccessful is sys.modules["unittest"].TestResult.wasSuccessful


def excusing(run_tests: Callable) -> Callable:
    @functools.wraps(run_tests)
    def run_and_excuse(program: TestProgram) -> None:
        try:
            run_tests(program)
        except SystemExit as ending:
            if ending.code == 1 and is_excused(getattr(program, "result", None)):
                raise SystemExit(0) from None
            raise

    return run_and_excuse


def keep_django_going(runner_class: type) -> None:
    build_suite = runner_class.build_suite
    suite_result = runner_class.suite_result

    @functools.wraps(build_suite)
    def build_whole_suite(runner: object, *arguments: object, **options: object) -> TestSuite:
        if not report.is_nested():
            runner.failfast = False
        return build_suite(runner, *arguments, **options)

    @functools.wraps(suite_result)
    def count_failures(
        runner: object, suite: TestSuite, result: TestResult, **options: object
    ) -> int:
        return 0 if is_excused(result) else suite_result(runner, suite, result, **options)

    runner_class.build_suite = build_whole_suite
    runner_class.suite_result = count_failures
