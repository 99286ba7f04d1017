//! The harness that every end-to-end test is written with. Start at [`TestProject`].

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

/// The path of the loopcraft binary under test.
pub const BINARY: &str = env!("CARGO_BIN_EXE_loopcraft");
/// A judge script that approves of anything.
pub const APPROVE: &str = r#"echo '{"criteria_met": true, "reason": "looks right"}'"#;
/// A worker script that makes the gate of [`TestProject::with_failing_gate`] pass.
pub const FIX: &str = "echo fixed > app.txt";
/// Shell code that creates `$OUT/held`, and then waits until the test creates `$OUT/go`.
pub const HOLD: &str = "touch \"$OUT/held\"; until [ -e \"$OUT/go\" ]; do sleep 0.02; done";
/// How long [`eventually`] waits. Only a hang takes this long.
const WAIT_TIMEOUT: Duration = Duration::from_secs(120);

/// A folder of links to the system's programs and to this machine's git. It leaves out the agent
/// CLIs and any installed loopcraft, so that no test can call them by accident.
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
        if ![
            "claude",
            "codex",
            "gemini",
            "opencode",
            "copilot",
            "qwen",
            "loopcraft",
        ]
        .iter()
        .any(|agent| name == *agent)
        {
            // The link may already exist.
            let _ = symlink(&program, folder.join(name));
        }
    }
    folder
});

/// A temporary project in which a test runs the real loopcraft binary.
///
/// Commands get their own home folder, a cleared environment, and a PATH with no agent CLI on it.
/// Everything is deleted when this value is dropped. The temporary folder holds:
///
/// - the project itself, [`dir`](Self::dir), where commands run;
/// - `home/`, which is `$HOME`;
/// - `bin/`, which is first on PATH and holds the scripted agents;
/// - `out/`, which is `$OUT`, where scripts and the test exchange files that git must not see.
///
/// A test scripts the agents, runs loopcraft, and asserts on the result:
///
/// ```ignore
/// let project = TestProject::with_failing_gate();
/// project.worker("echo fixed > app.txt");
/// project.run_task(&[]).exits(0);
/// assert_eq!(project.last_commit_files(), "app.txt");
/// ```
///
/// The set-up methods return `&Self`, so they can be chained. Methods panic on any error.
pub struct TestProject {
    _temporary: tempfile::TempDir,
    root: PathBuf,
    /// The folder in which commands run. A test may point it elsewhere, such as at a subfolder.
    pub dir: PathBuf,
    /// Extra environment variables for every command.
    pub env: Vec<(String, String)>,
}

impl TestProject {
    /// Creates an empty project that is not a git repository. Its path contains a space and
    /// non-ASCII letters, so that every test covers those.
    pub fn empty() -> Self {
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
        let identity = "[user]\nname = Tester\nemail = tester@example.invalid\n[init]\n\
            defaultBranch = main\n[gc]\nauto = 0\n[maintenance]\nauto = false\n";
        fs::write(root.join("home/.gitconfig"), identity).unwrap();
        Self {
            _temporary: temporary,
            root,
            dir,
            env: Vec::new(),
        }
    }

    /// Creates a git repository in which `task` succeeds on its first attempt.
    ///
    /// Its gate, `tests/app.sh`, fails until `app.txt` says "fixed". Its worker runs [`FIX`], and
    /// its judge runs [`APPROVE`]. All files are committed.
    pub fn with_failing_gate() -> Self {
        Self::with_failing_gate_after("git init -q")
    }

    /// Does the same as [`Self::with_failing_gate`], but creates the repository with the shell
    /// command `init`.
    pub fn with_failing_gate_after(init: &str) -> Self {
        let project = Self::empty();
        project.sh(init);
        project.write("app.txt", "broken\n");
        project.write(
            "tests/app.sh",
            "grep -q fixed app.txt || { echo \"app says $(cat app.txt)\"; exit 2; }\n",
        );
        project.write(".loop/.gitignore", "journal/\nstate/\n");
        project.worker(FIX).judge(APPROVE).commit_config(json!({}));
        project
    }

    /// Writes `.loop/config.json`, and commits it along with every other change.
    ///
    /// The config has the gate `tests/app.sh`, the scripted worker and judge, and no wait after an
    /// agent error. Each top-level key of `extra` is added, or replaces the default whole.
    pub fn commit_config(&self, extra: Value) -> &Self {
        let mut config = json!({
            "gates": ["sh tests/app.sh"],
            "agents": {"worker": "cmd:worker", "judge": "cmd:judge"},
            "agentErrors": {"wait": "0s"},
        });
        config
            .as_object_mut()
            .unwrap()
            .extend(extra.as_object().unwrap().clone());
        self.write(".loop/config.json", &format!("{config:#}\n"))
            .commit_all()
    }

    /// Commits every change, skipping the pre-commit and commit-msg hooks.
    pub fn commit_all(&self) -> &Self {
        self.sh("git add -A && git commit -q --no-verify --allow-empty -m 'Set up'");
        self
    }

    /// Sets the worker's script. See [`Self::agent`].
    pub fn worker(&self, script: &str) -> &Self {
        self.agent("worker", script)
    }

    /// Sets the judge's script. See [`Self::agent`].
    pub fn judge(&self, script: &str) -> &Self {
        self.agent("judge", script)
    }

    /// Puts a scripted agent called `name` on PATH, replacing any earlier one.
    ///
    /// On each call it saves its prompt for [`Self::prompts`], and then runs the shell code in
    /// `script`. There, `$CALL` is the number of the call, counted from 1, and `$PROMPT` is the
    /// path of the saved prompt.
    pub fn agent(&self, name: &str, script: &str) -> &Self {
        let record = format!(
            "CALL=1; until (set -C; : > \"$OUT/{name}.$CALL\") 2>/dev/null; \
             do CALL=$((CALL + 1)); done\nPROMPT=\"$OUT/{name}.$CALL\"; cat > \"$PROMPT\""
        );
        self.write_executable(
            &self.root.join("bin").join(name),
            &format!("{record}\n{script}"),
        )
    }

    /// Installs a shell script as the git hook `name`.
    pub fn git_hook(&self, name: &str, script: &str) -> &Self {
        self.write_executable(&self.dir.join(".git/hooks").join(name), script)
    }

    /// Writes an executable shell script.
    ///
    /// A child process does the writing, because a file cannot be executed while any thread of this
    /// process has it open for writing.
    pub fn write_executable(&self, path: &Path, script: &str) -> &Self {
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

    /// Returns the prompts that the scripted agent `name` has received, in order.
    pub fn prompts(&self, name: &str) -> Vec<String> {
        (1..)
            .map_while(|call| fs::read_to_string(self.out(&format!("{name}.{call}"))).ok())
            .collect()
    }

    /// Returns the path of a file in `$OUT`, which is outside the project.
    pub fn out(&self, name: &str) -> PathBuf {
        self.root.join("out").join(name)
    }

    /// Returns the folder that commands see as `$HOME`.
    pub fn home(&self) -> PathBuf {
        self.root.join("home")
    }

    /// Returns the folder that is first on PATH.
    pub fn bin(&self) -> PathBuf {
        self.root.join("bin")
    }

    /// Writes a file, and creates its folders. A relative path starts at [`Self::dir`].
    pub fn write(&self, path: impl AsRef<Path>, text: &str) -> &Self {
        let path = self.dir.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
        self
    }

    /// Reads a text file. A relative path starts at [`Self::dir`].
    #[track_caller]
    pub fn read(&self, path: impl AsRef<Path>) -> String {
        let path = self.dir.join(path);
        fs::read_to_string(&path).unwrap_or_else(|error| panic!("{}: {error}", path.display()))
    }

    /// Returns whether a file exists. A relative path starts at [`Self::dir`].
    pub fn exists(&self, path: impl AsRef<Path>) -> bool {
        self.dir.join(path).exists()
    }

    /// Returns a command for any program, with the project's folder and environment. `$LOOPCRAFT`
    /// is the path of the binary under test.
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

    /// Runs a script with `sh -e`, asserts that it succeeds, and returns its stdout without
    /// trailing white space.
    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        CommandOutput::from(self.program("sh").args(["-ec", script]).output().unwrap())
            .exits(0)
            .stdout
            .trim_end()
            .to_owned()
    }

    /// Returns a loopcraft command that has not started yet, for a test that must adjust it.
    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.program(BINARY);
        command
            .args(arguments)
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        command
    }

    /// Runs loopcraft until it exits. Assert the exit code with [`CommandOutput::exits`].
    pub fn run(&self, arguments: &[&str]) -> CommandOutput {
        self.command(arguments).output().unwrap().into()
    }

    /// Runs loopcraft as the user with this id, who owns the project. That user is root or has no
    /// privileges, whoever runs the tests. It needs user namespaces.
    pub fn run_as_user(&self, id: u32, arguments: &[&str]) -> CommandOutput {
        let mut command = self.program("unshare");
        command.args([format!("--map-user={id}"), format!("--map-group={id}")]);
        command.arg(BINARY).args(arguments).output().unwrap().into()
    }

    /// Runs `loopcraft hook EVENT`, and asserts that it exits 0. Its stdin stays open after the
    /// payload, so a hook that waits for the end of its input hangs.
    #[track_caller]
    pub fn session_hook(&self, event: &str, payload: impl ToString) -> CommandOutput {
        let mut child = self
            .command(&["hook", event])
            .stdin(Stdio::piped())
            .spawn()
            .unwrap();
        let mut pipe = child.stdin.take().unwrap();
        // The hook may exit without reading its input.
        let _ = std::io::Write::write_all(&mut pipe, payload.to_string().as_bytes());
        RunningProcess(Some(child)).wait().exits(0)
    }

    /// Creates an empty vault with `loopcraft init`, and commits it.
    pub fn init_vault(&self) -> &Self {
        self.run(&["init", "--yes"]).exits(0);
        self.commit_all()
    }

    /// Starts loopcraft, and returns without waiting for it.
    pub fn spawn(&self, arguments: &[&str]) -> RunningProcess {
        RunningProcess(Some(self.command(arguments).spawn().unwrap()))
    }

    /// Runs loopcraft, killing the engine every few writes and resuming it, until it exits by
    /// itself. Asserts that it exits with `code`, and returns the number of kills.
    #[cfg(debug_assertions)]
    pub fn run_killed_throughout(&self, arguments: &[&str], code: i32) -> usize {
        self.run_killed_within(45, arguments, code)
    }

    /// Runs loopcraft again and again, killing it at a later write each time and then resuming it
    /// to an exit with `code`. `check` looks at each result, and sets the project up for the next
    /// run. Returns the number of kills.
    ///
    /// It takes every `stride`th write, or every one if `LOOPCRAFT_TEST_EVERY_WRITE` is set.
    #[cfg(debug_assertions)]
    pub fn kill_at_writes(
        &self,
        stride: usize,
        arguments: &[&str],
        code: i32,
        check: impl Fn(&Self),
    ) -> usize {
        let stride = std::env::var_os("LOOPCRAFT_TEST_EVERY_WRITE").map_or(stride, |_| 1);
        let run_count = || {
            self.run(&["runs", "--json"])
                .json()
                .as_array()
                .unwrap()
                .len()
        };
        for (kills, write) in (1..).step_by(stride).enumerate() {
            let runs_before = run_count();
            let mut command = self.command(arguments);
            command.env("LOOPCRAFT_TEST_CRASH_AT", write.to_string());
            let ran = CommandOutput::from(command.output().unwrap());
            if !ran.was_killed() {
                ran.exits(code);
                check(self);
                return kills;
            }
            if run_count() == runs_before {
                self.run(arguments).exits(code);
            } else if self.status()["status"] != "done" {
                self.run(&["resume"]).exits(code);
            }
            check(self);
        }
        unreachable!("the loop has no end")
    }

    /// Does the same as [`Self::run_killed_throughout`], with fewer than `points` crash points between two kills. That has to be more
    /// than the longest step takes.
    #[cfg(debug_assertions)]
    pub fn run_killed_within(&self, points: u32, arguments: &[&str], code: i32) -> usize {
        let mut random = fastrand::Rng::with_seed(4);
        for kills in 0..1000 {
            let mut command = self.command(if kills == 0 { arguments } else { &["resume"] });
            let ran = CommandOutput::from(
                command
                    .env("LOOPCRAFT_TEST_CRASH_AT", random.u32(6..points).to_string())
                    .output()
                    .unwrap(),
            );
            if !ran.was_killed() {
                ran.exits(code);
                return kills;
            }
        }
        panic!("the run made no headway");
    }

    /// Runs `loopcraft run task "Fix the app"` with these flags.
    pub fn run_task(&self, flags: &[&str]) -> CommandOutput {
        self.run(&[&["run", "task", "Fix the app"], flags].concat())
    }

    /// Runs the workflow whose text is `yaml`, with these flags.
    pub fn run_workflow(&self, yaml: &str, flags: &[&str]) -> CommandOutput {
        self.run(&[&["run", &self.write_workflow(yaml)], flags].concat())
    }

    /// Writes a workflow to `$OUT/flow.yaml`, outside the project, and returns that path.
    pub fn write_workflow(&self, yaml: &str) -> String {
        self.write(self.out("flow.yaml"), yaml);
        self.out("flow.yaml").display().to_string()
    }

    /// Returns the output of `loopcraft status --json`, which describes the latest run.
    #[track_caller]
    pub fn status(&self) -> Value {
        self.run(&["status", "--json"]).exits(0).json()
    }

    /// Returns the warnings in the latest run's summary, one on each line.
    #[track_caller]
    pub fn warnings(&self) -> String {
        let warnings: Vec<String> =
            serde_json::from_value(self.status()["warnings"].clone()).unwrap();
        warnings.join("\n")
    }

    /// Runs the command that the warning with these words gives in backticks.
    #[track_caller]
    pub fn follow_warning(&self, words: &str) {
        let warnings = self.warnings();
        let warning = warnings.lines().find(|line| line.contains(words));
        self.sh(warning
            .and_then(|line| line.split('`').nth(1))
            .expect(&warnings));
    }

    /// Starts `task` with these flags, and returns once a script has reached [`HOLD`].
    pub fn spawn_held_task(&self, flags: &[&str]) -> RunningProcess {
        let running = self.spawn(&[&["run", "task", "Fix the app"], flags].concat());
        self.wait_for("held");
        running
    }

    /// Lets the script go on from [`HOLD`], and waits for the run to exit.
    pub fn release(&self, running: RunningProcess) -> CommandOutput {
        self.write(self.out("go"), "");
        running.wait()
    }

    /// Returns the id and the command line of each process of this project, which are those that
    /// have its `$OUT`.
    #[cfg(target_os = "linux")]
    pub fn processes(&self) -> Vec<(rustix::process::Pid, String)> {
        let marker = format!("OUT={}\0", self.root.join("out").display());
        let read = |entry: fs::DirEntry| {
            let text = |name| {
                Some(String::from_utf8_lossy(&fs::read(entry.path().join(name)).ok()?).into_owned())
            };
            let pid = rustix::process::Pid::from_raw(entry.file_name().to_str()?.parse().ok()?)?;
            text("environ")?
                .contains(&marker)
                .then_some((pid, text("cmdline")?))
        };
        fs::read_dir("/proc")
            .unwrap()
            .flatten()
            .filter_map(read)
            .collect()
    }

    /// Kills, all at once, those processes of this project whose command line `matches`.
    #[cfg(target_os = "linux")]
    pub fn kill_processes(&self, matches: impl Fn(&str) -> bool) {
        use rustix::process::{Signal, kill_process};
        // They are stopped first, so that none can react to the end of another.
        for signal in [Signal::STOP, Signal::STOP, Signal::KILL] {
            let mut processes = self.processes();
            // When loopcraft dies, the system wakes its stopped children with a hang-up.
            processes.sort_by_key(|(_, line)| line.starts_with(BINARY));
            for (pid, _) in processes.iter().filter(|(_, line)| matches(line)) {
                // The process may have ended by itself.
                let _ = kill_process(*pid, signal);
            }
        }
    }

    /// Returns the path of a file in the latest run's folder.
    pub fn path_in_run(&self, name: &str) -> PathBuf {
        Path::new(self.status()["dir"].as_str().unwrap()).join(name)
    }

    /// Counts the commits that loopcraft has made on the current branch.
    pub fn commit_count(&self) -> usize {
        self.sh("git log --format=%H --grep='^Loop-Run:'")
            .lines()
            .count()
    }

    /// Returns the whole message of the last commit, with its trailers.
    pub fn last_commit_message(&self) -> String {
        self.sh("git log -1 --format=%B")
    }

    /// Returns the paths that the last commit changed, separated by spaces.
    pub fn last_commit_files(&self) -> String {
        self.sh("git -c core.quotePath=false show --format= --name-only")
            .replace('\n', " ")
    }

    /// Returns the text of every version of a file that is saved under `refs/loopcraft/`.
    pub fn saved_versions(&self, path: &str) -> String {
        self.sh(&format!(
            "for ref in $(git for-each-ref --format='%(refname)' refs/loopcraft); \
             do git show \"$ref:{path}\" 2>/dev/null || true; done"
        ))
    }

    /// Waits until a script has created this file in `$OUT`.
    #[track_caller]
    pub fn wait_for(&self, name: &str) {
        eventually(name, || self.out(name).exists());
    }
}

/// Polls until `holds` returns true. After [`WAIT_TIMEOUT`] it panics, naming `what`.
#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(
            started.elapsed() < WAIT_TIMEOUT,
            "gave up waiting for {what}"
        );
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// Returns whether the process with this id is running. A zombie counts as not running.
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

/// A process in the background. It is killed if the test ends first.
pub struct RunningProcess(pub Option<Child>);

impl RunningProcess {
    /// Sends the signal, and waits for the process to exit.
    pub fn signal(self, signal: rustix::process::Signal) -> CommandOutput {
        rustix::process::kill_process(
            rustix::process::Pid::from_child(self.0.as_ref().unwrap()),
            signal,
        )
        .unwrap();
        self.wait()
    }

    /// Sends SIGKILL, and waits for the process to exit.
    pub fn kill(self) -> CommandOutput {
        self.signal(rustix::process::Signal::KILL)
    }

    /// Waits for the process to exit, and returns its output.
    pub fn wait(mut self) -> CommandOutput {
        self.0.take().unwrap().wait_with_output().unwrap().into()
    }
}

impl Drop for RunningProcess {
    fn drop(&mut self) {
        if let Some(mut child) = self.0.take() {
            let _ = child.kill().and_then(|()| child.wait());
        }
    }
}

/// The exit code and the output of a finished command. Its assertions can be chained.
pub struct CommandOutput {
    /// The exit code, or `None` if a signal ended the process.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for CommandOutput {
    fn from(output: Output) -> Self {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self {
            code: output.status.code(),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }
}

impl CommandOutput {
    /// Returns whether the engine was killed, or that of one of its items.
    #[cfg(debug_assertions)]
    fn was_killed(&self) -> bool {
        self.code.is_none() || self.printed().contains("its engine was killed")
    }

    /// Returns stderr followed by stdout.
    pub fn printed(&self) -> String {
        format!("{}{}", self.stderr, self.stdout)
    }

    /// Asserts that the command exited with this code.
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "it printed:\n{}", self.printed());
        self
    }

    /// Asserts that stderr or stdout contains `text`.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert_has(&self.printed(), text);
        self
    }

    /// Parses the last line of stdout as JSON.
    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(self.stdout.lines().last().unwrap_or_default())
            .unwrap_or_else(|error| panic!("{error} in:\n{}", self.printed()))
    }
}

/// Asserts that `text` contains `part`.
#[track_caller]
pub fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "expected {part:?} in:\n{text}");
}

/// Asserts that `text` does not contain `part`.
#[track_caller]
pub fn assert_lacks(text: &str, part: &str) {
    assert!(!text.contains(part), "did not expect {part:?} in:\n{text}");
}
