"""Adds a plugin to pytest that reports each test's result."""

from __future__ import annotations

import functools
import os
import re
from collections.abc import Callable, Generator
from types import ModuleType
from typing import TYPE_CHECKING

from . import report, settings
from .report import FAILED, PASSED, SKIPPED, Report

if TYPE_CHECKING:
    from pluggy import Result
    from pytest import CollectReport, Config, Session, TestReport
    from xdist.workermanage import WorkerController

WORKER_KEEPS_GOING = "loopcraft_keeps_going"


def install(config_module: ModuleType) -> None:
    """Registers the plugin directly, so that no option or variable can turn it off."""
    get_config = config_module.get_config

    @functools.wraps(get_config)
    def get_observed_config(*arguments: object, **options: object) -> Config:
        report.drop_fallback_option()
        config = get_config(*arguments, **options)
        if not report.is_nested():
            config.pluginmanager.register(ResultPlugin(config), "loopcraft")
        elif settings.KEEPS_GOING and "PYTEST_XDIST_WORKER" in os.environ:
            config.pluginmanager.register(WorkerPlugin(), "loopcraft")
        return config

    config_module.get_config = get_observed_config


def hook(**options: bool) -> Callable:
    """Does what `pytest.hookimpl` does, which cannot be imported while pytest is still loading."""
    from pluggy import HookimplMarker

    return HookimplMarker("pytest")(**options)


def keep_going(config: Config) -> None:
    config.option.maxfail = 0
    config.option.continue_on_collection_errors = True
    # pytest-cov would skip its threshold because of the very failures that are to be excused.
    coverage = config.pluginmanager.getplugin("_cov")
    if hasattr(coverage, "options"):
        coverage.options.no_cov_on_fail = False


def describe(failure: TestReport | CollectReport) -> str:
    """Returns the assertion and its place, or else all that pytest says of the failure."""
    crash = getattr(failure.longrepr, "reprcrash", None)
    if crash is None:
        return str(failure.longrepr)
    entries = getattr(getattr(failure.longrepr, "reprtraceback", None), "reprentries", [])
    places = [entry.reprfileloc for entry in entries if getattr(entry, "reprfileloc", None)]
    *callers, last = places or [crash]
    message = f"{last.path}:{last.lineno}: {crash.message}"
    return f"{callers[0].path}:{callers[0].lineno}: in the test\n{message}" if callers else message


def declared_name(name: str) -> str:
    """Removes the parameters, xdist's group, the classes, and the module of a doctest."""
    return re.split(r"[\[@]", name)[0].rpartition("::")[2].rpartition(".")[2]


class WorkerPlugin:
    """A worker of xdist reads the options anew. Its results are reported by the main process."""

    @hook(tryfirst=True)
    def pytest_configure(self, config: Config) -> None:
        if getattr(config, "workerinput", {}).get(WORKER_KEEPS_GOING):
            keep_going(config)


class ResultPlugin:
    """Reports the results of the outermost run of pytest."""

    def __init__(self, config: Config) -> None:
        self.config = config
        self.report: Report | None = None
        self.suites: dict[str, str] = {}
        # The status and the failure messages so far, of each test that has not ended.
        self.statuses: dict[str, str] = {}
        self.messages: dict[str, list[str]] = {}
        self.finished: set[str] = set()
        self.session: Session | None = None
        self.failed_reports = 0
        # How much of the session's count of failures is due to those reports.
        self.excusable = 0
        self.has_crashed = False
        self.has_run_all = False

    def begin(self) -> Report:
        if self.report is None:
            self.report = Report()
            self.config.add_cleanup(self.report.close)
        return self.report

    def suite_of(self, result: TestReport | CollectReport) -> str:
        file = result.nodeid.partition("::")[0]
        if file in self.suites:
            return self.suites[file]
        root = str(getattr(self.config, "rootpath", None) or self.config.rootdir)
        path = os.path.join(root, file)
        # The id of a test outside pytest's root folder does not hold the whole path.
        if not os.path.isfile(path) and getattr(result, "location", None):
            return report.suite_name(os.path.join(root, result.location[0]))
        self.suites[file] = report.suite_name(path)
        return self.suites[file]

    @hook(hookwrapper=True)
    def pytest_load_initial_conftests(self) -> Generator[None, Result, None]:
        outcome = yield
        error = outcome.excinfo[1] if outcome.excinfo else None
        if type(error).__name__ == "ConftestImportFailure":
            failed = Report()
            failed.add_broken(report.suite_name(str(error.path)), str(error))
            failed.close()

    @hook(tryfirst=True)
    def pytest_configure(self, config: Config) -> None:
        self.begin()
        if settings.KEEPS_GOING:
            keep_going(config)

    @hook(optionalhook=True)
    def pytest_configure_node(self, node: WorkerController) -> None:
        node.workerinput[WORKER_KEEPS_GOING] = settings.KEEPS_GOING

    @hook(optionalhook=True)
    def pytest_testnodedown(self, error: object) -> None:
        self.has_crashed = self.has_crashed or bool(error)

    def pytest_collectreport(self, report: CollectReport) -> None:
        if report.failed:
            self.failed_reports += 1
            self.begin().add_broken(self.suite_of(report), str(report.longrepr))

    def pytest_runtest_logreport(self, report: TestReport) -> None:
        self.take_phase(report)

    @hook(trylast=True)
    def pytest_runtest_logfinish(self) -> None:
        # A plugin that runs a test again may have taken a failure off the session's count.
        if self.session is not None:
            self.excusable = min(self.failed_reports, self.session.testsfailed)

    def take_phase(self, phase: TestReport) -> None:
        test = phase.nodeid
        is_expected_to_fail = hasattr(phase, "wasxfail")
        if phase.outcome not in (PASSED, FAILED, SKIPPED):
            # A plugin will run the test again, and the last try counts.
            self.statuses.pop(test, None)
            self.messages.pop(test, None)
            return
        if phase.failed and not is_expected_to_fail:
            self.failed_reports += 1
            self.statuses[test] = FAILED
            self.messages.setdefault(test, []).append(describe(phase))
        elif phase.skipped or phase.when == "call":
            status = SKIPPED if phase.skipped or is_expected_to_fail else PASSED
            self.statuses[test] = report.worse(self.statuses.get(test), status)
        # A test whose worker crashed has a report that belongs to no phase.
        if phase.when not in ("setup", "call") and test in self.statuses:
            name = test.partition("::")[2] or os.path.basename(test)
            message = "\n".join(self.messages.pop(test, []))
            status = self.statuses.pop(test)
            self.begin().add(status, self.suite_of(phase), name, declared_name(name), message)
            self.finished.add(test)

    @hook(hookwrapper=True, tryfirst=True)
    def pytest_runtestloop(self, session: Session) -> Generator[None, Result, None]:
        self.session = session
        if not self.config.option.collectonly:
            self.begin().open()
        outcome = yield
        self.has_run_all = (
            outcome.excinfo is None
            and not (session.shouldstop or session.shouldfail or self.has_crashed)
            and len(self.finished) >= session.testscollected > 0
        )
        # The exit code comes from this count, to which a coverage threshold adds one of its own.
        # Lowering it here lets the hooks that follow fail the run for their own reasons.
        if settings.KEEPS_GOING and self.has_run_all and self.begin().is_complete:
            session.testsfailed = max(0, session.testsfailed - self.excusable)

    @hook(trylast=True)
    def pytest_sessionfinish(self, session: Session) -> None:
        # A fail-fast run would not have come to the `pytest.exit` that set this status.
        if settings.KEEPS_GOING and self.failed_reports and not self.has_run_all:
            session.exitstatus = session.exitstatus or 1
