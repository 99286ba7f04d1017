//! Notices a program that says that it waits for changes, and so will never exit.
//!
//! jest, node:test and karma say no such thing when their output is piped. The scripts in `node/`
//! see their options, and those of vitest.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use crate::gates::results::environment::GateEnvironment;
use crate::gates::results::runner::{Observation, ObserverSetup, RunnerObserver, TestRunner};
use crate::util::error::Result;

/// The processes of one run of a gate have the same value in this variable. The scripts in `node/`
/// take it away from the processes that tests start.
pub(super) const GATE_MARK: &str = "LOOPCRAFT_GATE_MARK";
/// Each search reads the table of processes, so a gate that prints prompts without end gets no
/// more than this many.
const MAX_SEARCHES: usize = 200;
/// No prompt is longer than this.
const MAX_PROMPT_BYTES: usize = 400;

inventory::submit! { TestRunner { name: "watch mode", start } }

struct WatchObserver {
    /// The value of [`GATE_MARK`].
    mark: PathBuf,
    searches: usize,
}

fn start(
    setup: ObserverSetup,
    environment: &mut GateEnvironment,
) -> Result<Box<dyn RunnerObserver>> {
    environment.set(GATE_MARK, setup.folder);
    Ok(Box::new(WatchObserver {
        mark: setup.folder.to_owned(),
        searches: 0,
    }))
}

impl RunnerObserver for WatchObserver {
    fn read_line(&mut self, line: &str, found: &mut Observation) {
        let Some(programs) = programs_that_print(line) else {
            return;
        };
        self.searches += 1;
        // A test may print the same words, so the program must really be running.
        if self.searches <= MAX_SEARCHES && gate_runs_one_of(programs, &self.mark) {
            found.watch_prompt = Some(line.trim().to_owned());
        }
    }
}

/// Returns the names of the programs that print this line when they wait for changes.
fn programs_that_print(line: &str) -> Option<&'static [&'static str]> {
    if line.len() > MAX_PROMPT_BYTES {
        None
    } else if line.ends_with(". Watching for file changes.") {
        Some(&["tsc", "vue-tsc"])
    } else if line.ends_with("[mocha] waiting for changes...") {
        Some(&["mocha", "_mocha"])
    } else if line.ends_with("  Waiting for file changes...")
        || line.ends_with("Tests failed. Watching for file changes...")
    {
        Some(&["vitest"])
    } else if line.starts_with("[nodemon] ") && line.contains(" - waiting for ") {
        Some(&["nodemon"])
    } else if line.starts_with("Completed running '") || line.starts_with("Failed running '") {
        // This is `node --watch`, which is known by its option.
        Some(&["--watch", "--watch-path"])
    } else if line.starts_with("[Finished running") {
        Some(&["cargo-watch"])
    } else if line.starts_with("[ptw] ") || (line.starts_with('[') && line.contains("] Running: "))
    {
        // These two programs always watch, so a line from their start is enough.
        Some(&[
            "ptw",
            "pytest-watch",
            "pytest_watch",
            "pytest-watcher",
            "pytest_watcher",
        ])
    } else {
        None
    }
}

/// Tells whether one word of a command line, such as `/usr/lib/tsc.js`, names one of the programs.
fn names_one_of(programs: &[&str], word: &str) -> bool {
    let word = word.split_once('=').map_or(word, |(option, _)| option);
    let name = Path::new(word).file_stem().and_then(OsStr::to_str);
    name.is_some_and(|name| programs.contains(&name))
}

#[cfg(target_os = "linux")]
fn gate_runs_one_of(programs: &[&str], mark: &Path) -> bool {
    let mark = format!("{GATE_MARK}={}", mark.display());
    let any_entry = |file: PathBuf, matches: &dyn Fn(&str) -> bool| {
        let entries = std::fs::read(file).unwrap_or_default();
        String::from_utf8_lossy(&entries).split('\0').any(matches)
    };
    let Ok(processes) = std::fs::read_dir("/proc") else {
        return false;
    };
    processes.flatten().any(|process| {
        let folder = process.path();
        any_entry(folder.join("cmdline"), &|word| names_one_of(programs, word))
            && any_entry(folder.join("environ"), &|entry| entry == mark)
    })
}

/// Does the same as the Linux version. `ps` prints the environment after the command line.
#[cfg(not(target_os = "linux"))]
fn gate_runs_one_of(programs: &[&str], mark: &Path) -> bool {
    let mark = format!(" {GATE_MARK}={}", mark.display());
    let listing = duct::cmd!("ps", "-axEww", "-o", "command=").read();
    listing.unwrap_or_default().lines().any(|process| {
        process.contains(&mark) && process.split(' ').any(|word| names_one_of(programs, word))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_prompt_leads_to_its_program() {
        let prompts = [
            (
                "/bin/tsc",
                "1:20:25 PM - Found 0 errors. Watching for file changes.",
            ),
            ("lib/mocha.js", "ℹ [mocha] waiting for changes..."),
            ("vitest.mjs", " PASS  Waiting for file changes..."),
            (
                "nodemon",
                "[nodemon] clean exit - waiting for changes before restart",
            ),
            ("--watch-path=src", "Completed running 's.js'"),
            ("cargo-watch", "[Finished running. Exit status: 101]"),
            ("ptw", "[Sat Dec 26 12:21:49 2026] Running: py.test"),
            ("ptw", "[ptw] Unable to initialize terminal state"),
        ];
        for (word, line) in prompts {
            let programs = programs_that_print(line).unwrap();
            assert!(names_one_of(programs, word), "{line}");
        }
    }

    #[test]
    fn a_server_that_nodemon_has_started_is_not_waiting() {
        assert_eq!(programs_that_print("[nodemon] watching path(s): *.*"), None);
    }

    #[test]
    fn a_script_that_mentions_a_program_does_not_name_it() {
        assert!(!names_one_of(&["tsc"], "echo tsc --watch"));
    }
}
