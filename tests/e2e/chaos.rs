//! Seeded tests that mix kills, `git gc` and a user's edits and git commands into each built-in.
//!
//! The seed chooses the events and the waits between them. `LOOPCRAFT_TEST_SEED` sets another.

use std::time::Duration;

use rustix::process::{Signal, kill_process};
use serde_json::json;

use crate::harness::{APPROVE, RunningProcess, TestProject, eventually};

const EVENTS: usize = 30;
/// A run may pause to ask about a moved HEAD or about uncertain files, and then goes on.
const RESUMES_TO_FINISH: usize = 6;

/// Its agents take a moment, so that events fall inside steps too.
fn project() -> TestProject {
    let project = TestProject::with_failing_gate();
    project.run(&["init", "--yes"]).exits(0);
    let lesson = json!({
        "title": "A lesson", "category": "debugging", "tags": [], "diagnosis": "d", "rule": "r",
        "command": "sleep 0.1", "expected": "exit 0", "merge_into": "",
    });
    project.worker(&format!(
        r#"sleep 0.05
case $LOOPCRAFT_STATE in
  *investigate) echo '{lesson}' ;;
  red) echo "test -f made-$CALL" > tests/$CALL.sh; echo $CALL > "$OUT/red" ;;
  green) touch made-$(cat "$OUT/red") ;;
  *) echo $CALL > work-$CALL.txt ;;
esac
sleep 0.05"#
    ));
    project.judge(&format!("sleep 0.05; {APPROVE}"));
    project.agent("triage", r#"echo '{"order": [], "skip": {}}'"#);
    let tasks = "- [ ] One | verify: true\n- [ ] Two | verify: true\n- [ ] Three | verify: true\n";
    project
        .write("TASKS.md", tasks)
        .write("BACKLOG.md", "- One\n- Two\n");
    project
        .write("app.txt", "fixed\n")
        .write("diary.md", "")
        .commit_config(json!({
            "gates": ["for test in tests/*.sh; do sh $test || exit 1; done"],
            "agents": {"worker": "cmd:worker", "judge": "cmd:judge", "triage": "cmd:triage"},
            "tests": {"author": "none"},
            "backlog": {"file": "BACKLOG.md"},
        }));
    project
}

/// A user who disturbs a run, and remembers what they wrote.
struct ChaosUser<'a> {
    project: &'a TestProject,
    random: fastrand::Rng,
    written: Vec<String>,
    /// What has happened so far, for the message of a failure.
    log: Vec<String>,
}

impl ChaosUser<'_> {
    fn disturb(&mut self, engine: &mut RunningProcess) {
        let event = self.random.u8(..9);
        self.log.push(format!("event {event}"));
        match event {
            0 => engine.0.as_mut().unwrap().kill().unwrap(),
            1 => self.project.kill_processes(|_| true),
            2 => {
                let choice = self.random.usize(..);
                let processes = self.project.processes();
                if let Some((pid, command)) = processes.get(choice % processes.len().max(1)) {
                    self.log.push(command.replace('\0', " "));
                    // The process may have ended by itself.
                    let _ = kill_process(*pid, Signal::KILL);
                }
            }
            3 | 4 => self.try_git("git gc -q --prune=now"),
            5 => self.write("diary.md", ""),
            6 => self.write("", ""),
            7 => self.write("", "git add $file && git commit -qm Mine $file"),
            _ => self.write("", "git stash push -qu $file; git tag tag-$file"),
        }
    }

    /// Appends a new text to `file`, or writes a new file, and then runs `git_commands`.
    fn write(&mut self, file: &str, git_commands: &str) {
        let text = format!("user-wrote-{}-end", self.written.len());
        let file = if file.is_empty() { &text } else { file };
        self.project.sh(&format!("echo {text} >> {file}"));
        self.try_git(&format!("file={file}; {git_commands}"));
        self.log.push(text.clone());
        self.written.push(text);
    }

    /// The user's git may fail on a lock that the run holds.
    fn try_git(&self, script: &str) {
        self.project
            .program("sh")
            .args(["-c", script])
            .output()
            .unwrap();
    }

    /// Asserts that each text is in the work tree, in the user's own stash, or in a ref or a
    /// file that a summary names.
    fn assert_nothing_is_lost(&self, summaries: &str) {
        let project = self.project;
        project.sh("git fsck --no-dangling");
        let mut found = project.sh(
            "grep -rh --exclude-dir=.git user-wrote . || true
             for id in $(git stash list --format=%H); do git grep -h user-wrote $id $id^3 || true; done",
        );
        for reference in project
            .sh("git for-each-ref --format='%(refname)' refs/loopcraft")
            .lines()
        {
            if summaries.contains(reference) {
                found += &project.sh(&format!("git grep -h user-wrote {reference} || true"));
            }
        }
        for file in project
            .sh("find .git/loopcraft -type f -path '*/saved/*'")
            .lines()
        {
            if summaries.contains(file) {
                // Git's index may be among them, and is not text.
                found += &String::from_utf8_lossy(&std::fs::read(project.dir.join(file)).unwrap());
            }
        }
        for text in &self.written {
            assert!(
                found.contains(text),
                "{text} is lost after:\n{}",
                self.log.join("\n")
            );
        }
    }
}

fn survives_chaos(arguments: &[&str]) {
    let seed = std::env::var("LOOPCRAFT_TEST_SEED").map_or(1, |seed| seed.parse().unwrap());
    let project = project();
    let mut user = ChaosUser {
        project: &project,
        random: fastrand::Rng::with_seed(
            seed + u64::from(crc32fast::hash(arguments.concat().as_bytes())),
        ),
        written: Vec::new(),
        log: Vec::new(),
    };
    let start = [&["run"], arguments, &["--allow-dirty"]].concat();
    let resume = ["resume", "--include-dirty"];
    // A run may have ended, or have been killed before it began, so another is started then.
    let is_unfinished = || {
        let status = project.run(&["status", "--json"]);
        status.code == Some(0)
            && ["paused", "interrupted"].contains(&status.json()["status"].as_str().unwrap())
    };
    let mut engine = project.spawn(&start);
    for _ in 0..EVENTS {
        std::thread::sleep(Duration::from_millis(user.random.u64(..200)));
        user.disturb(&mut engine);
        if engine.0.as_mut().unwrap().try_wait().unwrap().is_some() {
            user.log.push(engine.wait().printed());
            engine = project.spawn(if is_unfinished() { &resume } else { &start });
        }
    }
    user.log.push(engine.wait().printed());
    for _ in 0..RESUMES_TO_FINISH {
        if is_unfinished() {
            user.log.push(project.run(&resume).printed());
        }
    }
    assert!(
        !is_unfinished(),
        "the run is stuck after:\n{}",
        user.log.join("\n")
    );
    eventually("the run's processes to end", || {
        project.processes().is_empty()
    });
    user.assert_nothing_is_lost(&project.run(&["runs", "--json"]).exits(0).stdout);
}

#[test]
fn task_survives() {
    survives_chaos(&["task", "Add a file"]);
}

#[test]
fn task_in_a_worktree_survives() {
    survives_chaos(&["task", "Add a file", "--isolated"]);
}

#[test]
fn checklist_survives() {
    survives_chaos(&["checklist"]);
}

#[test]
fn plan_survives() {
    survives_chaos(&["plan", "Add a file"]);
}

#[test]
fn tdd_survives() {
    survives_chaos(&["tdd", "- [ ] a\n- [ ] b"]);
}

#[test]
fn distill_survives() {
    survives_chaos(&["distill", "The build broke"]);
}

#[test]
fn backlog_survives() {
    survives_chaos(&["backlog"]);
}
