//! The harness for benchmarks: a temporary project, and functions that time commands in it.

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::Instant;

pub const BINARY: &str = env!("CARGO_BIN_EXE_loopcraft");
pub const APPROVE: &str = r#"cmd:echo '{"criteria_met": true, "reason": "fine"}'"#;

/// A temporary project with its own home folder, in which commands run with a cleared environment.
/// All times are in milliseconds.
pub struct BenchProject {
    root: tempfile::TempDir,
}

impl BenchProject {
    /// Creates the project under `TMPDIR`. That must be on a disk, because a sync costs nothing in
    /// memory.
    pub fn new() -> Self {
        let root = tempfile::tempdir().unwrap();
        let project = Self { root };
        project.write(
            "../home/.gitconfig",
            "[user]\nname = B\nemail = b@example.invalid\n[gc]\nauto = 0\n[maintenance]\n\
             auto = false\n",
        );
        project
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.root.path().join("project").join(name)
    }

    pub fn write(&self, name: &str, text: &str) -> &Self {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
        self
    }

    /// Commits all files, after creating the repository if there is none.
    pub fn commit(&self) -> &Self {
        self.sh("git init -q; git add -A; git commit -qm Start");
        self
    }

    /// Returns a command whose output is discarded. The first word is the program.
    pub fn command(&self, words: &[&str]) -> Command {
        let mut command = Command::new(words[0]);
        command
            .args(&words[1..])
            .current_dir(self.path(""))
            .env_clear()
            .env("HOME", self.root.path().join("home"));
        command
            .envs(std::env::var_os("PATH").map(|path| ("PATH", path)))
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        command
    }

    /// Times a shell script, in which `$0` is the loopcraft binary. It must succeed.
    pub fn sh(&self, script: &str) -> f64 {
        time(&mut self.command(&["sh", "-ec", script, BINARY]), 0)
    }

    /// Times a command. It must succeed.
    pub fn run(&self, words: &[&str]) -> f64 {
        time(&mut self.command(words), 0)
    }

    /// Times `loopcraft hook stop` for this session.
    pub fn stop_hook(&self, session: &str) -> f64 {
        self.write(
            "../payload",
            &format!(r#"{{"session_id": "{session}", "last_assistant_message": "Done"}}"#),
        );
        time(
            self.command(&[BINARY, "hook", "stop"])
                .stdin(fs::File::open(self.path("../payload")).unwrap()),
            0,
        )
    }
}

/// Returns how many milliseconds the command takes. It must exit with `code`.
pub fn time(command: &mut Command, code: i32) -> f64 {
    let started = Instant::now();
    assert_eq!(command.status().unwrap().code(), Some(code), "{command:?}");
    started.elapsed().as_secs_f64() * 1000.0
}

/// Runs a measurement and its baseline in turns, and returns the median of each.
pub fn side_by_side(
    rounds: usize,
    mut measure: impl FnMut() -> f64,
    mut baseline: impl FnMut() -> f64,
) -> (f64, f64) {
    let median = |mut times: Vec<f64>| {
        times.sort_by(f64::total_cmp);
        times[times.len() / 2]
    };
    let (measured, baselines) = (0..rounds).map(|_| (measure(), baseline())).unzip();
    (median(measured), median(baselines))
}

/// Returns a workflow that runs `command` `steps` times. If `after` is not empty, it defines a
/// state named `after`, which runs next.
pub fn shell_loop(steps: usize, command: &str, after: &str) -> String {
    let end = if after.is_empty() { "done" } else { "after" };
    format!(
        "states:\n- {{name: step, run: '{command}', max: {steps}, \
         on: {{ok: step, exhausted: {end}}}}}\n{after}"
    )
}
