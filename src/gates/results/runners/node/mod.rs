//! node:test, jest and vitest.
//!
//! `NODE_OPTIONS` makes each Node process of the gate load `observe.cjs`. If the process turns out
//! to be a test runner, the scripts beside this file write a report, which [`report`] reads.

mod report;

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use serde_json::json;

use super::watch_mode::GATE_MARK;
use crate::gates::results::environment::GateEnvironment;
use crate::gates::results::runner::{Observation, ObserverSetup, RunnerObserver, TestRunner};
use crate::util::error::{IoContext, Result};
use crate::util::files;

/// Coverage tools leave out whatever is in `node_modules`, so the scripts lower no one's coverage.
const SCRIPTS_FOLDER: &str = "node_modules/loopcraft-observer";
const SCRIPTS: [(&str, &str); 9] = [
    ("detect.cjs", include_str!("detect.cjs")),
    ("foreign.cjs", include_str!("foreign.cjs")),
    ("inside.cjs", include_str!("inside.cjs")),
    ("jest.cjs", include_str!("jest.cjs")),
    ("nesting.cjs", include_str!("nesting.cjs")),
    ("node_test.cjs", include_str!("node_test.cjs")),
    ("observe.cjs", include_str!("observe.cjs")),
    ("report.cjs", include_str!("report.cjs")),
    ("vitest.cjs", include_str!("vitest.cjs")),
];
/// The files in which a project says how its tests are started.
const COMMAND_FILES: [&str; 4] = ["package.json", ".npmrc", "Makefile", ".loop/config.json"];

inventory::submit! { TestRunner { name: "node", start } }

struct NodeObserver {
    /// Each process that has something to report makes a file in this folder.
    reports: PathBuf,
}

impl RunnerObserver for NodeObserver {
    fn finish(&mut self, _setup: ObserverSetup, found: &mut Observation) -> Result<()> {
        for entry in fs::read_dir(&self.reports).cannot("read", &self.reports)? {
            report::read(&entry.cannot("read", &self.reports)?.path(), found)?;
        }
        Ok(())
    }
}

fn start(
    setup: ObserverSetup,
    environment: &mut GateEnvironment,
) -> Result<Box<dyn RunnerObserver>> {
    let scripts = real_path(setup.folder).join(SCRIPTS_FOLDER);
    let reports = scripts.join("reports");
    fs::create_dir_all(&reports).cannot("create", &reports)?;
    // Node reads its options as UTF-8, and would not start if it could not find the script.
    if let Some(script) = scripts.join("observe.cjs").to_str() {
        let option = require_option(script);
        write_scripts(setup, &scripts, &reports, &option)?;
        environment.prepend_options("NODE_OPTIONS", &option);
        if replaces_node_options(setup.root) && files::is_on_path("node") {
            add_wrapper(&scripts, &option, environment)?;
        }
    }
    Ok(Box::new(NodeObserver { reports }))
}

fn write_scripts(setup: ObserverSetup, scripts: &Path, reports: &Path, option: &str) -> Result<()> {
    for (name, text) in SCRIPTS {
        write(&scripts.join(name), text)?;
    }
    let text_of = |path: &Path| real_path(path).to_string_lossy().into_owned();
    let other_tops: Vec<String> = setup.other_tops.iter().map(|top| text_of(top)).collect();
    let settings = json!({
        "root": text_of(setup.root),
        "top": text_of(setup.top),
        "otherTops": other_tops,
        "reports": text_of(reports),
        "option": option,
        "keepsGoing": setup.keeps_going,
        "gateMark": GATE_MARK,
    });
    write(&scripts.join("settings.json"), &settings.to_string())
}

/// Tells whether the project may have a command such as `NODE_OPTIONS=--no-warnings jest`.
fn replaces_node_options(root: &Path) -> bool {
    COMMAND_FILES.iter().any(|name| {
        files::read_text(&root.join(name))
            .is_ok_and(|text| text.contains("NODE_OPTIONS") || text.contains("node-options"))
    })
}

/// Puts a `node` on `PATH` that adds `option` again. Other projects are spared it, since a tool may
/// expect to find more of Node's files beside that program.
fn add_wrapper(scripts: &Path, option: &str, environment: &mut GateEnvironment) -> Result<()> {
    let folder = scripts.join("bin");
    let wrapper = folder.join("node");
    fs::create_dir(&folder).cannot("create", &folder)?;
    write(&scripts.join("option"), &format!("{option}\n"))?;
    write(&wrapper, include_str!("wrapper.sh"))?;
    fs::set_permissions(&wrapper, Permissions::from_mode(0o755)).cannot("write", &wrapper)?;
    environment.prepend_folder("PATH", &folder);
    Ok(())
}

/// These files are not part of the work, so the workspace need not hear of them.
fn write(path: &Path, text: &str) -> Result<()> {
    fs::write(path, text).cannot("write", path)
}

/// Node resolves the links in every path, so the paths that it compares must have none.
fn real_path(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}

fn require_option(script: &str) -> String {
    let escaped = script.replace('\\', "\\\\").replace('"', "\\\"");
    format!("--require \"{escaped}\"")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_is_quoted_as_node_reads_it() {
        assert_eq!(
            require_option(r#"/my "own"\folder/a.cjs"#),
            r#"--require "/my \"own\"\\folder/a.cjs""#
        );
    }
}
