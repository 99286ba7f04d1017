"""Finds the work tree that a file is in, and reports the files that are loaded from another."""

from __future__ import annotations

import atexit
import os
import sys

# This is `importlib.machinery`, which is always loaded under this name.
from _frozen_importlib_external import SourceFileLoader
from os import F_OK, access

from . import settings

STANDARD_LIBRARY = os.path.dirname(os.__file__) + os.sep

try:
    START_FOLDER = os.getcwd()
except OSError:
    START_FOLDER = ""

work_trees: dict[str, str | None] = {}
noted: set[str] = set()


def is_installed(path: str) -> bool:
    is_package = "/site-packages" in path or "/dist-packages" in path
    return is_package or path.startswith((STANDARD_LIBRARY, settings.FOLDER))


def exists(path: str) -> bool:
    """Does what `os.path.exists` does, which tests often replace."""
    return access(path, F_OK)


def work_tree_of(real_path: str) -> str | None:
    """Returns the top of the work tree that holds a path. A virtual environment is in none."""
    if real_path not in work_trees:
        parent = os.path.dirname(real_path)
        if exists(real_path + "/.git"):
            work_trees[real_path] = real_path
        elif (
            parent == real_path or real_path.endswith("/.git") or exists(real_path + "/pyvenv.cfg")
        ):
            work_trees[real_path] = None
        else:
            work_trees[real_path] = work_tree_of(parent)
    return work_trees[real_path]


def note_use(path: object) -> None:
    """Reports a path that is in another work tree. loopcraft decides whether that matters."""
    if not isinstance(path, str) or path in noted or is_installed(path):
        return
    noted.add(path)
    try:
        real_path = os.path.realpath(path)
        if work_tree_of(real_path) not in (None, settings.TOP):
            report_path(real_path)
    except Exception:  # noqa: BLE001, S110 - A test may have replaced any function of `os`.
        pass


def report_path(real_path: str) -> None:
    flags = os.O_WRONLY | os.O_APPEND | os.O_CREAT
    descriptor = os.open(os.path.join(settings.FOLDER, "loaded"), flags, 0o666)
    try:
        os.write(descriptor, os.fsencode(real_path) + b"\0")
    finally:
        os.close(descriptor)


def note_loaded_modules() -> None:
    for module in list(sys.modules.values()):
        # Asking a lazy module for an attribute would load it.
        if type(module) is type(sys):
            note_use(module.__dict__.get("__file__"))


def watch_loads() -> None:
    """Notes each source file as it is loaded, since the process may be killed before it exits."""
    path_stats = SourceFileLoader.path_stats

    def noting_path_stats(loader: SourceFileLoader, path: str) -> object:
        note_use(path)
        return path_stats(loader, path)

    SourceFileLoader.path_stats = noting_path_stats
    script = getattr(sys, "argv", [""])[0]
    if script and exists(script):
        note_use(script)
    # This finds what other loaders have loaded, such as pytest's.
    atexit.register(note_loaded_modules)
