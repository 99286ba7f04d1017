//! Observes pytest and unittest, and what Python imports.
//!
//! The files in `scripts/` are put on `PYTHONPATH`, where each Python process loads them as its
//! `sitecustomize`. They write their reports beside themselves. A gate that replaces that variable
//! never loads them, so pytest is also asked to print its results.

mod bytecode;
mod loaded;
mod printed;
mod records;

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use crate::gates::gate_text::gate_lines;
use crate::gates::python_path::PythonPathUse;
use crate::gates::results::environment::GateEnvironment;
use crate::gates::results::runner::{Observation, ObserverSetup, RunnerObserver, TestRunner};
use crate::git::{self, Git};
use crate::util::error::Result;
use crate::util::files;
use printed::PrintedResults;

macro_rules! scripts {
    ($($path:literal),* $(,)?) => { &[$(($path, include_str!(concat!("scripts/", $path)))),*] };
}

/// Each script's path in the observer's folder, and its text.
const SCRIPTS: &[(&str, &str)] = scripts![
    "sitecustomize.py",
    "loopcraft_gate/__init__.py",
    "loopcraft_gate/checkouts.py",
    "loopcraft_gate/imports.py",
    "loopcraft_gate/pytest_results.py",
    "loopcraft_gate/redirect.py",
    "loopcraft_gate/report.py",
    "loopcraft_gate/settings.py",
    "loopcraft_gate/startup.py",
    "loopcraft_gate/unittest_results.py",
    "loopcraft_gate/unittest_runs.py",
];

/// Makes pytest list its passed and failed tests. The scripts remove it wherever they are loaded.
const FALLBACK_OPTION: &str = "-rpfE";

inventory::submit!(TestRunner {
    name: "python",
    start,
});

struct PythonObserver {
    folder: PathBuf,
    printed: PrintedResults,
    /// Whether some of the gate's processes may run without the scripts, and others with them.
    drops_python_path: bool,
}

fn start(
    setup: ObserverSetup,
    environment: &mut GateEnvironment,
) -> Result<Box<dyn RunnerObserver>> {
    let cache_prefix = environment.get("PYTHONPYCACHEPREFIX");
    let source_folders = bytecode::source_folders(setup.top);
    let cache_prefix = cache_prefix.map(|prefix| setup.root.join(prefix));
    for folder in &source_folders {
        bytecode::remove_stale(folder, cache_prefix.as_deref())?;
    }

    let folder = setup.folder.join("python");
    for (path, text) in SCRIPTS {
        files::write(&folder.join(path), text)?;
    }
    let had_python_path = environment.get("PYTHONPATH").is_some();
    let redirected_tops = if source_folders.is_empty() {
        Vec::new()
    } else {
        write_ignored_paths(setup, &folder)?
    };
    write_settings(setup, &folder, had_python_path, &redirected_tops)?;

    let lines = gate_lines(setup.command, setup.root);
    let uses = lines.iter().map(|line| PythonPathUse::of(&line.text));
    let uses: Vec<PythonPathUse> = uses.flatten().collect();
    let gives_default = |used: &PythonPathUse| matches!(used, PythonPathUse::GivesDefault(_));
    if had_python_path || !uses.iter().any(gives_default) {
        environment.prepend_folder("PYTHONPATH", &folder);
    }
    // Without its terminal plugin, pytest would reject the option.
    if !lines.iter().any(|line| line.text.contains("no:terminal")) {
        environment.prepend_options("PYTEST_ADDOPTS", FALLBACK_OPTION);
    }
    Ok(Box::new(PythonObserver {
        folder,
        printed: PrintedResults::default(),
        drops_python_path: !uses.is_empty(),
    }))
}

impl RunnerObserver for PythonObserver {
    fn read_line(&mut self, line: &str, _found: &mut Observation) {
        self.printed.read_line(line);
    }

    fn finish(&mut self, setup: ObserverSetup, found: &mut Observation) -> Result<()> {
        let mut has_report = false;
        for report in files::list_folder(&self.folder) {
            if report.file_stem().is_some_and(|stem| stem == "results") {
                records::read_report(&report, found.results_mut())?;
                has_report = true;
            }
        }
        if !has_report || self.drops_python_path {
            self.printed.add_unreported(setup, found)?;
        }
        let foreign = loaded::foreign_files(&self.folder, setup)?;
        found.foreign_files.extend(foreign);
        Ok(())
    }
}

/// Lists what git ignores in the other checkouts, and returns the tops of those that it could list.
/// Another item's worktree may be removed at any moment.
fn write_ignored_paths(setup: ObserverSetup, folder: &Path) -> Result<Vec<PathBuf>> {
    let list = [
        "ls-files",
        "-z",
        "--others",
        "--ignored",
        "--exclude-standard",
        "--directory",
    ];
    let mut tops = Vec::new();
    let mut ignored = Vec::new();
    for top in setup.other_tops.iter().map(|top| real_path(top)) {
        if top != real_path(setup.top)
            && let Ok(paths) = Git::at(&top).run_for_list(&list)
        {
            let paths = paths.iter().map(|path| path.trim_end_matches('/'));
            ignored.extend(paths.map(|path| top.join(git::to_os_path(path))));
            tops.push(top);
        }
    }
    let entries = ignored.iter().map(|path| path.as_os_str());
    write_list(&folder.join("ignored"), entries)?;
    Ok(tops)
}

/// Writes the list that `settings.py` reads.
fn write_settings(
    setup: ObserverSetup,
    folder: &Path,
    had_python_path: bool,
    redirected_tops: &[PathBuf],
) -> Result<()> {
    let root = real_path(setup.root);
    let top = real_path(setup.top);
    let word = |flag: bool| OsStr::new(if flag { "true" } else { "false" });
    let settings = [
        root.as_os_str(),
        top.as_os_str(),
        OsStr::new(FALLBACK_OPTION),
        word(setup.keeps_going),
        word(had_python_path),
    ];
    let tops = redirected_tops.iter().map(|top| top.as_os_str());
    write_list(&folder.join("settings"), settings.into_iter().chain(tops))
}

fn write_list<'a>(file: &Path, entries: impl Iterator<Item = &'a OsStr>) -> Result<()> {
    let mut bytes = Vec::new();
    for entry in entries {
        bytes.extend(entry.as_encoded_bytes());
        bytes.push(0);
    }
    files::write(file, bytes)
}

fn real_path(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}
