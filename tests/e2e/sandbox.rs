//! A sealed place to run loopcraft: its own home, a cleared environment, and no agent CLI on PATH.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

pub const BINARY: &str = env!("CARGO_BIN_EXE_loopcraft");
pub const APPROVE: &str = r#"echo '{"criteria_met": true, "reason": "looks right"}'"#;
/// Makes the gate of `Sandbox::project` pass.
pub const FIX: &str = "echo fixed > app.txt";
/// Only a hang takes this long.
const PATIENCE: Duration = Duration::from_secs(120);

/// The system's programs and this machine's git, without any agent CLI.
static TOOLS: LazyLock<PathBuf> = LazyLock::new(|| {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("tools");
    fs::create_dir_all(&folder).unwrap();
    let path = std::env::var_os("PATH").unwrap_or_default();
    let git = std::env::split_paths(&path)
        .map(|folder| folder.join("git"))
        .find(|git| git.exists());
    let system = ["/usr/bin", "/bin"]
        .into_iter()
        .flat_map(|folder| fs::read_dir(folder).unwrap())
        .map(|entry| entry.unwrap().path());
    for program in git.into_iter().chain(system) {
        let name = program.file_name().unwrap();
        if !["claude", "codex", "gemini", "loopcraft"]
            .iter()
            .any(|agent| name == *agent)
        {
            let _already_there = symlink(&program, folder.join(name));
        }
    }
    folder
});

pub struct Sandbox {
    _temporary: tempfile::TempDir,
    root: PathBuf,
    /// Where commands run.
    pub dir: PathBuf,
    pub env: Vec<(String, String)>,
}

impl Sandbox {
    /// An empty folder outside git. Its path has a space and another script in it, so every test covers those.
    pub fn new() -> Self {
        let temporary = tempfile::tempdir().unwrap();
        let root = temporary.path().canonicalize().unwrap();
        let dir = root.join("my 프로젝트");
        for folder in [
            &dir,
            &root.join("home"),
            &root.join("bin"),
            &root.join("out"),
        ] {
            fs::create_dir(folder).unwrap();
        }
        let identity = "[user]\nname = Tester\nemail = tester@example.invalid\n[init]\ndefaultBranch = main\n[gc]\nauto = 0\n[maintenance]\nauto = false\n";
        fs::write(root.join("home/.gitconfig"), identity).unwrap();
        Self {
            _temporary: temporary,
            root,
            dir,
            env: Vec::new(),
        }
    }

    /// A repository whose gate is red until `app.txt` says "fixed", with a worker that fixes it and a judge that approves.
    pub fn project() -> Self {
        Self::project_with("git init -q")
    }

    pub fn project_with(init: &str) -> Self {
        let sandbox = Self::new();
        sandbox.sh(init);
        sandbox.write("app.txt", "broken\n");
        sandbox.write(
            "tests/app.sh",
            "grep -q fixed app.txt || { echo \"app says $(cat app.txt)\"; exit 2; }\n",
        );
        sandbox.write(".loop/.gitignore", "journal/\nstate/\n");
        sandbox.worker(FIX).judge(APPROVE).config(json!({}));
        sandbox
    }

    /// Commits a config with the scripted agents, no waiting, and these keys on top.
    pub fn config(&self, extra: Value) -> &Self {
        let mut config = json!({"gates": ["sh tests/app.sh"], "agents": {"worker": "cmd:worker", "judge": "cmd:judge"}, "agentErrors": {"wait": "0s"}});
        config
            .as_object_mut()
            .unwrap()
            .extend(extra.as_object().unwrap().clone());
        self.write(".loop/config.json", &format!("{config:#}\n"))
            .commit_all()
    }

    pub fn commit_all(&self) -> &Self {
        self.sh("git add -A && git commit -q --no-verify --allow-empty -m 'Set up'");
        self
    }

    pub fn worker(&self, script: &str) -> &Self {
        self.agent("worker", script)
    }

    pub fn judge(&self, script: &str) -> &Self {
        self.agent("judge", script)
    }

    /// A program that keeps its prompt, and runs `script` with `$CALL` counting from 1 and `$PROMPT` naming that file.
    pub fn agent(&self, name: &str, script: &str) -> &Self {
        let record = format!(
            "CALL=1; until (set -C; : > \"$OUT/{name}.$CALL\") 2>/dev/null; do CALL=$((CALL + 1)); done\nPROMPT=\"$OUT/{name}.$CALL\"; cat > \"$PROMPT\""
        );
        self.executable(
            &self.root.join("bin").join(name),
            &format!("{record}\n{script}"),
        )
    }

    pub fn hook(&self, name: &str, script: &str) -> &Self {
        self.executable(&self.dir.join(".git/hooks").join(name), script)
    }

    /// Written by a child, since a file that any thread here has open for writing cannot be executed.
    pub fn executable(&self, path: &Path, script: &str) -> &Self {
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        let write = self
            .program("sh")
            .args(["-c", "printf '#!/bin/sh\\n%s\\n' \"$1\" > \"$0\""])
            .arg(path)
            .arg(script)
            .status();
        assert!(write.unwrap().success());
        fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
        self
    }

    /// The prompts that this agent has had, in order.
    pub fn prompts(&self, name: &str) -> Vec<String> {
        (1..)
            .map_while(|call| fs::read_to_string(self.out(&format!("{name}.{call}"))).ok())
            .collect()
    }

    /// A file outside the project; scripts know the folder as `$OUT`.
    pub fn out(&self, name: &str) -> PathBuf {
        self.root.join("out").join(name)
    }

    pub fn home(&self) -> PathBuf {
        self.root.join("home")
    }

    /// First on PATH.
    pub fn bin(&self) -> PathBuf {
        self.root.join("bin")
    }

    pub fn write(&self, path: impl AsRef<Path>, text: &str) -> &Self {
        let path = self.dir.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
        self
    }

    #[track_caller]
    pub fn read(&self, path: impl AsRef<Path>) -> String {
        let path = self.dir.join(path);
        fs::read_to_string(&path).unwrap_or_else(|error| panic!("{}: {error}", path.display()))
    }

    pub fn exists(&self, path: impl AsRef<Path>) -> bool {
        self.dir.join(path).exists()
    }

    pub fn program(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        command
            .env_clear()
            .current_dir(&self.dir)
            .stdin(Stdio::null());
        command
            .env(
                "PATH",
                std::env::join_paths([&self.bin(), &*TOOLS]).unwrap(),
            )
            .env("HOME", self.home())
            .env("OUT", self.root.join("out"));
        command
            .env("TMPDIR", self.root.join("out"))
            .env("GIT_CONFIG_NOSYSTEM", "1")
            .env("TZ", "UTC")
            .env("LOOPCRAFT", BINARY)
            .envs(self.env.iter().cloned());
        command
    }

    /// Its stdout, trimmed. It must succeed.
    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        Ran::from(self.program("sh").args(["-ec", script]).output().unwrap())
            .exits(0)
            .stdout
            .trim_end()
            .to_owned()
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.program(BINARY);
        command
            .args(arguments)
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Ran {
        self.command(arguments).output().unwrap().into()
    }

    /// `loopcraft hook EVENT`, with a pipe that stays open after the payload. It must exit 0.
    #[track_caller]
    pub fn session_hook(&self, event: &str, payload: impl ToString) -> Ran {
        let mut child = self
            .command(&["hook", event])
            .stdin(Stdio::piped())
            .spawn()
            .unwrap();
        let mut pipe = child.stdin.take().unwrap();
        let _may_not_be_read = std::io::Write::write_all(&mut pipe, payload.to_string().as_bytes());
        Running(Some(child)).wait().exits(0)
    }

    /// Commits an empty vault.
    pub fn vault(&self) -> &Self {
        self.run(&["init", "--yes"]).exits(0);
        self.commit_all()
    }

    pub fn spawn(&self, arguments: &[&str]) -> Running {
        Running(Some(self.command(arguments).spawn().unwrap()))
    }

    /// Kills the engine every few writes and resumes it, until it exits by itself with `code`. Gives the number of kills.
    #[cfg(debug_assertions)]
    pub fn run_killed_throughout(&self, arguments: &[&str], code: i32) -> usize {
        let mut random = fastrand::Rng::with_seed(4);
        for kills in 0..1000 {
            let mut command = self.command(if kills == 0 { arguments } else { &["resume"] });
            let ran = Ran::from(
                command
                    .env("LOOPCRAFT_TEST_CRASH_AT", random.u32(6..45).to_string())
                    .output()
                    .unwrap(),
            );
            if ran.code.is_some() {
                ran.exits(code);
                return kills;
            }
        }
        panic!("the run made no headway");
    }

    pub fn task(&self, flags: &[&str]) -> Ran {
        self.run(&[&["run", "task", "Fix the app"], flags].concat())
    }

    /// Runs this YAML, kept outside the project.
    pub fn flow(&self, yaml: &str, flags: &[&str]) -> Ran {
        self.run(&[&["run", &self.flow_file(yaml)], flags].concat())
    }

    pub fn flow_file(&self, yaml: &str) -> String {
        self.write(self.out("flow.yaml"), yaml);
        self.out("flow.yaml").display().to_string()
    }

    #[track_caller]
    pub fn status(&self) -> Value {
        self.run(&["status", "--json"]).exits(0).json()
    }

    /// A file in the latest run's folder.
    pub fn run_file(&self, name: &str) -> PathBuf {
        Path::new(self.status()["dir"].as_str().unwrap()).join(name)
    }

    /// How many commits loopcraft has made on this branch.
    pub fn commits(&self) -> usize {
        self.sh("git log --format=%H --grep='^Loop-Run:'")
            .lines()
            .count()
    }

    pub fn message(&self) -> String {
        self.sh("git log -1 --format=%B")
    }

    /// The files that the latest commit changed.
    pub fn committed(&self) -> String {
        self.sh("git -c core.quotePath=false show --format= --name-only")
            .replace('\n', " ")
    }

    /// Every version of a file that is saved under refs/loopcraft/.
    pub fn saved(&self, path: &str) -> String {
        self.sh(&format!("for ref in $(git for-each-ref --format='%(refname)' refs/loopcraft); do git show \"$ref:{path}\" 2>/dev/null || true; done"))
    }

    /// Waits for a script to create this file in `$OUT`.
    #[track_caller]
    pub fn wait_for(&self, name: &str) {
        eventually(name, || self.out(name).exists());
    }
}

#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < PATIENCE, "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// A zombie counts as gone.
pub fn is_alive(pid: &str) -> bool {
    match fs::read_to_string(format!("/proc/{}/stat", pid.trim())) {
        Ok(stat) => !stat.contains(") Z"),
        Err(_) => {
            !Path::new("/proc/self").exists()
                && rustix::process::test_kill_process(
                    rustix::process::Pid::from_raw(pid.trim().parse().unwrap()).unwrap(),
                )
                .is_ok()
        }
    }
}

/// Killed if the test ends first.
pub struct Running(pub Option<Child>);

impl Running {
    pub fn signal(self, signal: rustix::process::Signal) -> Ran {
        rustix::process::kill_process(
            rustix::process::Pid::from_child(self.0.as_ref().unwrap()),
            signal,
        )
        .unwrap();
        self.wait()
    }

    pub fn kill(self) -> Ran {
        self.signal(rustix::process::Signal::KILL)
    }

    pub fn wait(mut self) -> Ran {
        self.0.take().unwrap().wait_with_output().unwrap().into()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if let Some(mut child) = self.0.take() {
            let _ = child.kill().and_then(|()| child.wait());
        }
    }
}

pub struct Ran {
    /// `None` if a signal ended it.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self {
            code: output.status.code(),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }
}

impl Ran {
    pub fn all(&self) -> String {
        format!("{}{}", self.stderr, self.stdout)
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "it printed:\n{}", self.all());
        self
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert_has(&self.all(), text);
        self
    }

    /// The last line of stdout.
    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(self.stdout.lines().last().unwrap_or_default())
            .unwrap_or_else(|error| panic!("{error} in:\n{}", self.all()))
    }
}

#[track_caller]
pub fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "expected {part:?} in:\n{text}");
}

#[track_caller]
pub fn assert_lacks(text: &str, part: &str) {
    assert!(!text.contains(part), "did not expect {part:?} in:\n{text}");
}
