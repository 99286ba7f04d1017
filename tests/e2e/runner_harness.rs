//! Runs one gate with real tools, and tells what loopcraft saw of its tests.

use std::os::unix::fs::symlink;
use std::path::Path;

use serde_json::{Value, json};

use crate::harness::TestProject;

/// Puts a program from this machine's PATH on the project's.
pub fn provide(project: &TestProject, name: &str) {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let mut candidates = std::env::split_paths(&path).map(|folder| folder.join(name));
    let program = candidates.find(|program| program.is_file());
    let program = program.unwrap_or_else(|| panic!("{name} is not on PATH"));
    link(project, &program);
}

pub fn link(project: &TestProject, program: &Path) {
    symlink(program, project.bin().join(program.file_name().unwrap())).unwrap();
}

/// The outcome, the output and the data of an action that ran a gate.
pub struct GateState(pub Value);

impl GateState {
    /// Runs the gate once, as it is.
    pub fn of(project: &TestProject, gate: impl Into<Value>) -> Self {
        let action = "use: gates, with: {known_failures: forbid}, on: {fail: save}";
        Self::after(project, action, gate.into())
    }

    /// Runs the gate as a red base is run: past its failing tests.
    pub fn of_base(project: &TestProject, gate: &str) -> Self {
        Self::after(project, "use: gates.baseline", gate.into())
    }

    fn after(project: &TestProject, action: &str, gate: Value) -> Self {
        project.commit_config(json!({"gates": [gate], "tests": {"known_failures": "allow"}}));
        let save = "printf %s {{ states.gate | tojson }} > $OUT/state";
        let flow = format!("states:\n- {{name: gate, {action}}}\n- {{name: save, run: '{save}'}}");
        project.run_workflow(&flow, &[]).exits(0);
        Self(serde_json::from_str(&project.read(project.out("state"))).unwrap())
    }

    #[track_caller]
    pub fn has_results(self, passed: usize, failing: &[&str]) -> Self {
        let data = &self.0["data"];
        let seen = json!([data["passed"], data["failing"]]);
        assert_eq!(seen, json!([passed, failing]), "{:#}", self.0);
        self
    }

    #[track_caller]
    pub fn has_outcome(self, outcome: &str) -> Self {
        assert_eq!(self.0["outcome"], outcome, "{:#}", self.0);
        self
    }

    /// Asserts whether failing tests are all that is wrong with the base.
    #[track_caller]
    pub fn expect_tolerable(self, expected: bool) -> Self {
        let data = &self.0["data"];
        let seen = json!([data["red"], data["tolerable"]]);
        assert_eq!(seen, json!([true, expected]), "{:#}", self.0);
        self
    }

    pub fn summary(&self) -> &str {
        self.0["data"]["summary"].as_str().unwrap()
    }

    /// Returns the part of the output that names the failing tests and gives their messages.
    pub fn messages(&self) -> String {
        let lines = self.0["output"].as_str().unwrap().lines().skip(1);
        let is_listed = |line: &&str| line.is_empty() || line.starts_with(['-', ' ']);
        lines.take_while(is_listed).collect::<Vec<_>>().join("\n")
    }
}
