//! Gathers the commands of all sources into one list of candidates.

use std::path::Path;

use super::build_files::{self, cargo, dotnet, go, java};
use super::commands::{EcosystemCommands, quoted};
use super::node::node;
use super::python::python;
use super::python_environment::PythonEnvironment;
use crate::cli::gate_commands::{ProjectFolder, find_watch_mode};
use crate::cli::init::candidate::{Candidate, Origin};
use crate::cli::init::ci::{self, CiCommand};
use crate::cli::init::known_checks;

/// The commands that may become a project's gates, before any has been tried.
#[derive(Default)]
pub(in crate::cli::init) struct Proposal {
    /// They are in the order in which they are to be considered. A later one is needed only if the
    /// earlier ones that were kept do not cover it.
    pub candidates: Vec<Candidate>,
    /// One line for each thing that was left out or changed.
    pub notes: Vec<String>,
}

impl Proposal {
    /// Reads the project at `root`, which is in the work tree at `top`.
    pub fn gather(root: &Path, top: &Path) -> Self {
        let mut proposal = Self::default();
        let ci_checks = ci::find_checks(top);
        proposal.notes = ci_checks.problems;
        for command in &ci_checks.commands {
            if let Some(gate) = gate_of_ci_command(command, root) {
                proposal.add(gate, Origin::CiFile, root);
            }
        }
        for gate in build_files::recipes(ProjectFolder(root)) {
            proposal.add(gate, Origin::Recipe, root);
        }
        for gate in ecosystems(root).flat_map(|found| found.gates) {
            proposal.add(gate, Origin::BuildFile, root);
        }
        // A `test` script that also lints has to come before the `lint` that it makes needless.
        let candidates = &mut proposal.candidates;
        candidates.sort_by_key(|it| (it.origin, std::cmp::Reverse((it.kind(), it.check_count()))));
        proposal
    }

    fn add(&mut self, mut command: String, origin: Origin, root: &Path) {
        if let Some(watch_mode) = find_watch_mode(&command, root) {
            let runner = watch_mode.runner;
            let Some(exiting) = watch_mode.exiting_command else {
                return self.note(format!(
                    "dropped `{command}`: `{runner}` runs in watch mode, and never exits"
                ));
            };
            command = exiting;
        }
        let candidate = Candidate::new(command, origin, root);
        if let Some(call) = candidate
            .calls
            .iter()
            .find(|it| known_checks::publishes(it))
        {
            return self.note(format!(
                "dropped `{}`: it runs `{}`, which is more than a check",
                candidate.command,
                call.words.join(" ")
            ));
        }
        if self
            .candidates
            .iter()
            .all(|it| it.command != candidate.command)
        {
            self.candidates.push(candidate);
        }
    }

    fn note(&mut self, note: String) {
        if !self.notes.contains(&note) {
            self.notes.push(note);
        }
    }

    /// Returns the gates that would be chosen if every command could run.
    pub fn untried_gates(&self) -> Vec<&Candidate> {
        let mut gates = Vec::new();
        for candidate in &self.candidates {
            if !candidate.is_covered_by(&gates) {
                gates.push(candidate);
            }
        }
        gates.sort_by_key(|gate| gate.kind());
        gates
    }
}

/// Returns a command as a gate of the project at `root`, or `None` if it is for another project.
fn gate_of_ci_command(command: &CiCommand, root: &Path) -> Option<String> {
    let real_root = root.canonicalize().ok()?;
    let folder = command.folder.strip_prefix(real_root).ok()?.to_str()?;
    let mut words = Vec::new();
    if !folder.is_empty() {
        words.push(format!("cd {} &&", quoted(folder)));
    }
    words.extend_from_slice(&command.assignments);
    words.push(PythonEnvironment::of(ProjectFolder(&command.folder)).adapt(&command.text));
    Some(words.join(" "))
}

fn ecosystems(folder: &Path) -> impl Iterator<Item = EcosystemCommands> {
    let detections = [cargo, node, python, go, java, dotnet];
    let detections = detections.into_iter();
    detections.filter_map(move |detect| detect(ProjectFolder(folder)))
}

pub(in crate::cli::init) fn has_build_file(folder: &Path) -> bool {
    ecosystems(folder).next().is_some() || !build_files::recipes(ProjectFolder(folder)).is_empty()
}

/// Returns the command that prepares a fresh worktree for the project at `root` and for `gates`.
pub(in crate::cli::init) fn setup_command(root: &Path, gates: &[&Candidate]) -> Option<String> {
    let mut commands: Vec<String> = ecosystems(root).flat_map(|found| found.setup).collect();
    for gate in gates.iter().filter(|gate| gate.folder != root) {
        let folder = gate.folder.strip_prefix(root).unwrap_or(&gate.folder);
        for setup in ecosystems(&gate.folder).flat_map(|found| found.setup) {
            let command = format!("(cd {} && {setup})", quoted(&folder.to_string_lossy()));
            if !commands.contains(&command) {
                commands.push(command);
            }
        }
    }
    (!commands.is_empty()).then(|| commands.join(" && "))
}
