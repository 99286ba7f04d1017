"""Makes imports that lead to another checkout of the project come to this work tree.

What git ignores in that checkout is still imported from there, if this work tree lacks it. A
generated `_version.py` and an extension that was built in place are such files.
"""

from __future__ import annotations

import _frozen_importlib_external as machinery
import os
import sys

from . import checkouts, settings

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from importlib.machinery import FileFinder, ModuleSpec
    from types import ModuleType

    from .imports import ImportWatcher

# The checkouts from which something has been redirected.
sources: set[str] = set()
ignored_paths: set[str] | None = None


def start(watcher: ImportWatcher) -> None:
    if counterpart(checkouts.START_FOLDER):
        checkouts.note_use(checkouts.START_FOLDER)
    for entry in list(sys.path):
        here = counterpart(entry)
        if here:
            # The old entry stays, because the package's metadata may be only there.
            sys.path.insert(sys.path.index(entry), here)
    sys.path_hooks.insert(0, redirect_folder)
    for entry in list(sys.path_importer_cache):
        if counterpart(entry):
            del sys.path_importer_cache[entry]
    finders = [finder for finder in sys.meta_path if is_editable_finder(finder)]
    for finder in finders:
        redirect_finder(finder)
    sys.meta_path.append(IgnoredFileFinder())
    if sources or finders:
        watcher.after_import("subprocess", redirect_children)


def is_ignored(real_path: str) -> bool:
    global ignored_paths
    if ignored_paths is None:
        ignored_paths = set(settings.read_list("ignored"))
    while real_path and real_path not in ignored_paths:
        real_path = real_path.rpartition(os.sep)[0]
    return bool(real_path)


def counterpart(path: object) -> str | None:
    """Returns the same place in this work tree, if `path` is a source of another checkout."""
    if not isinstance(path, str) or not os.path.isabs(path) or checkouts.is_installed(path):
        return None
    real_path = os.path.realpath(path)
    top = checkouts.work_tree_of(real_path)
    if top not in settings.OTHER_TOPS or is_ignored(real_path):
        return None
    sources.add(top)
    return settings.TOP + real_path[len(top) :]


def file_finder(folder: str) -> FileFinder:
    return machinery.FileFinder(folder, *machinery._get_supported_file_loaders())


def redirect_folder(entry: str) -> FileFinder:
    """Is Python's first path hook, so it also covers entries that are added to a path later."""
    here = counterpart(entry)
    if here is None or not os.path.isdir(entry):
        raise ImportError("this is not a folder of another checkout")
    return file_finder(here)


def is_editable_finder(finder: object) -> bool:
    return "editable" in getattr(finder, "__module__", "") and hasattr(finder, "find_spec")


def redirect_finder(finder: object) -> None:
    """Corrects a finder that knows its modules' files, as those of setuptools and meson do."""
    find_spec = finder.find_spec

    def find_here(name: str, *arguments: object, **options: object) -> ModuleSpec | None:
        spec = find_spec(name, *arguments, **options)
        if spec is None or not spec.origin:
            return spec
        here = counterpart(spec.origin)
        if here is None:
            note_rebuilt_extension(spec)
            return spec
        return machinery.spec_from_file_location(name, here) if checkouts.exists(here) else None

    finder.find_spec = find_here


def note_rebuilt_extension(spec: ModuleSpec) -> None:
    """Such a finder builds an extension from the other checkout's sources when it is imported."""
    if isinstance(spec.loader, machinery.ExtensionFileLoader):
        top = checkouts.work_tree_of(os.path.realpath(spec.origin))
        if top in settings.OTHER_TOPS:
            checkouts.note_use(top)


class IgnoredFileFinder:
    """Is Python's last finder. It looks among the files that git ignores in the other checkouts."""

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, _target: ModuleType | None = None
    ) -> ModuleSpec | None:
        for top in sorted(sources):
            for entry in sys.path if path is None else path:
                if not isinstance(entry, str) or not (entry + "/").startswith(settings.TOP + "/"):
                    continue
                spec = file_finder(top + entry[len(settings.TOP) :]).find_spec(name)
                if spec and is_ignored(spec.origin or spec.submodule_search_locations[0]):
                    return spec
        return None


def redirect_children(subprocess: ModuleType) -> None:
    """Keeps the observer in a Python that is started with an environment of its own."""
    initialise = subprocess.Popen.__init__

    def initialise_observed(process: object, *arguments: object, **options: object) -> None:
        command = arguments[0] if arguments else options.get("args")
        environment = options.get("env")
        if starts_python(command):
            environment = observed(os.environ if environment is None else environment)
            if environment is not None:
                options["env"] = environment
        initialise(process, *arguments, **options)

    initialise_observed.__wrapped__ = initialise
    subprocess.Popen.__init__ = initialise_observed


def starts_python(command: object) -> bool:
    program = command[0] if isinstance(command, (list, tuple)) and command else command
    if not isinstance(program, (str, bytes, os.PathLike)):
        return False
    program = os.fsdecode(program)
    if "python" in program or "pytest" in program:
        return True
    # A package's own programs are beside the interpreter.
    folder = os.path.dirname(sys.executable or "")
    is_shared_folder = folder in ("/bin", "/usr/bin")
    return not is_shared_folder and os.path.isfile(os.path.join(folder, os.path.basename(program)))


def observed(environment: dict[str, str]) -> dict[str, str] | None:
    """Returns the environment with the observer added, or None if it needs no change."""
    python_path = os.fsdecode(environment.get("PYTHONPATH", ""))
    if settings.FOLDER in python_path:
        return None
    # With the `/.`, this entry is not taken to stand for the current folder.
    entries = filter(None, [settings.FOLDER + "/.", python_path])
    added = {"PYTHONPATH": os.pathsep.join(entries)}
    report = sys.modules.get(__package__ + ".report")
    if os.environ.get(settings.NESTED_VARIABLE) or (report and report.is_nested()):
        added[settings.NESTED_VARIABLE] = settings.FOLDER
    return {**environment, **added}
