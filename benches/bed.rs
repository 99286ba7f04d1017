//! A folder to measure in, with a home of its own and a cleared environment.

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::Instant;

pub const BINARY: &str = env!("CARGO_BIN_EXE_loopcraft");
pub const APPROVE: &str = r#"cmd:echo '{"criteria_met": true, "reason": "fine"}'"#;

pub struct Bed {
    root: tempfile::TempDir,
}

impl Bed {
    /// Under `TMPDIR`, which must be on a disk: in memory a sync is free.
    pub fn new() -> Self {
        let root = tempfile::tempdir().unwrap();
        let bed = Self { root };
        bed.write(
            "../home/.gitconfig",
            "[user]\nname = B\nemail = b@example.invalid\n[gc]\nauto = 0\n[maintenance]\nauto = false\n",
        );
        bed
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.root.path().join("project").join(name)
    }

    pub fn write(&self, name: &str, text: &str) -> &Self {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
        self
    }

    pub fn commit(&self) -> &Self {
        self.sh("git init -q; git add -A; git commit -qm Start");
        self
    }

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

    /// A shell command with the binary as `$0`.
    pub fn sh(&self, script: &str) -> f64 {
        time(&mut self.command(&["sh", "-ec", script, BINARY]), 0)
    }

    pub fn run(&self, words: &[&str]) -> f64 {
        time(&mut self.command(words), 0)
    }

    /// `hook stop`, for this session.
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

/// In milliseconds. It must exit with `code`.
pub fn time(command: &mut Command, code: i32) -> f64 {
    let started = Instant::now();
    assert_eq!(command.status().unwrap().code(), Some(code), "{command:?}");
    started.elapsed().as_secs_f64() * 1000.0
}

/// The medians of a measure and its baseline, taken in turns.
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

/// One shell step, entered `steps` times, and then whatever follows.
pub fn shell_loop(steps: usize, command: &str, after: &str) -> String {
    let end = if after.is_empty() { "done" } else { "after" };
    format!(
        "states:\n- {{name: step, run: '{command}', max: {steps}, on: {{ok: step, exhausted: {end}}}}}\n{after}"
    )
}
