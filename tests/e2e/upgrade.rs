//! Tests that a run which version 0.1.0 left unfinished can be finished by this version.
//!
//! These tests need the released binary, and `.ci/run` gives it to them. To run them alone:
//!
//! ```sh
//! LOOPCRAFT_TEST_RELEASED=$(.ci/build-released) cargo test --test e2e -- --ignored upgrade::
//! ```

use std::io::Write;
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::ejected::{RELEASED_WORKFLOWS, project_with_ejected_workflows};
use crate::harness::{
    APPROVE, CommandOutput, FIX, RunningProcess, TestProject, assert_has, assert_lacks,
};

/// `.ci/build-released` adds a built-in workflow of this name, because the version number may be
/// the same as today's.
const MARK_OF_RELEASED_BUILD: &str = "built-from-375b160";

/// In an agent's script, this asks the run to pause once the current step has ended.
const REQUEST_PAUSE: &str = "\"$LOOPCRAFT\" stop >/dev/null 2>&1";

/// The released binary, set up to run in a test project. The methods of `TestProject` itself run
/// today's binary.
struct Released<'a> {
    project: &'a TestProject,
    binary: String,
}

impl<'a> Released<'a> {
    /// Fails unless one binary is the released build and the other is not.
    fn new(project: &'a TestProject) -> Self {
        let binary = std::env::var("LOOPCRAFT_TEST_RELEASED")
            .expect("LOOPCRAFT_TEST_RELEASED must hold the path that .ci/build-released prints");
        let released = Self { project, binary };
        assert_has(
            &released.run(&["list"]).exits(0).stdout,
            MARK_OF_RELEASED_BUILD,
        );
        assert_lacks(
            &project.run(&["list"]).exits(0).stdout,
            MARK_OF_RELEASED_BUILD,
        );
        released
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.project.program(&self.binary);
        command
            .args(arguments)
            .env("LOOPCRAFT", &self.binary)
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        command
    }

    fn run(&self, arguments: &[&str]) -> CommandOutput {
        self.command(arguments).output().unwrap().into()
    }

    fn spawn(&self, arguments: &[&str]) -> RunningProcess {
        RunningProcess(Some(self.command(arguments).spawn().unwrap()))
    }

    /// Runs a workflow until one of its agents asks for a pause.
    #[track_caller]
    fn run_until_paused(&self, arguments: &[&str]) {
        self.run(arguments).exits(3).says("stopped on request");
        assert_eq!(self.project.status()["status"], "paused");
    }

    /// Calls the stop hook, and returns its reply.
    fn stop_hook(&self, payload: &Value) -> Value {
        let mut child = self
            .command(&["hook", "stop"])
            .stdin(Stdio::piped())
            .spawn()
            .unwrap();
        child
            .stdin
            .take()
            .unwrap()
            .write_all(payload.to_string().as_bytes())
            .unwrap();
        RunningProcess(Some(child)).wait().exits(0).json()
    }
}

/// Resumes the latest run with today's binary, and returns its last status.
#[track_caller]
fn finish(project: &TestProject) -> Value {
    let status = project.run(&["resume", "--json"]).exits(0).json();
    assert_eq!(status["status"], "done");
    assert_history_is_readable(project);
    status
}

/// Asserts that the journal can be read, now that each version has written a part of it.
#[track_caller]
fn assert_history_is_readable(project: &TestProject) {
    project.run(&["logs"]).exits(0);
    project.run(&["report"]).exits(0);
}

/// Returns each verified commit on a branch as "subject: files", oldest first.
fn verified_commits(project: &TestProject, branch: &str) -> Vec<String> {
    let describe = |commit: &str| {
        let subject = project.sh(&format!("git log -1 --format=%s {commit}"));
        let files = project.sh(&format!("git show --format= --name-only {commit}"));
        format!("{subject}: {}", files.replace('\n', " "))
    };
    project
        .sh(&format!(
            "git log --reverse --format=%H --grep=^Loop-Verified {branch}"
        ))
        .lines()
        .map(describe)
        .collect()
}

#[test]
#[ignore = "needs the released binary"]
fn the_fixtures_are_what_the_released_binary_ejects() {
    let project = TestProject::with_failing_gate();
    let released = Released::new(&project);
    for name in RELEASED_WORKFLOWS {
        released.run(&["eject", name]).exits(0);
    }
    project.commit_all();

    let list_files = "git ls-tree -r HEAD .loop/workflows";
    assert_eq!(
        project.sh(list_files),
        project_with_ejected_workflows().sh(list_files)
    );
}

#[test]
#[ignore = "needs the released binary"]
fn a_task_paused_after_a_failed_attempt_is_finished() {
    let project = TestProject::with_failing_gate();
    project.worker(&format!(
        "if [ $CALL = 1 ]; then echo nope > app.txt; else {FIX}; {REQUEST_PAUSE}; fi"
    ));
    Released::new(&project).run_until_paused(&["run", "task", "Fix the app"]);
    assert_eq!(project.commit_count(), 0);

    let status = finish(&project);

    assert_eq!(verified_commits(&project, "main"), ["Fix the app: app.txt"]);
    assert_eq!(project.sh("git show HEAD:app.txt"), "fixed");
    assert_eq!(status["visits"]["work"], 2);
    assert_eq!(project.prompts("worker").len(), 2);
    project
        .run(&["audit", "--strict", "HEAD~1.."])
        .exits(0)
        .says("1 verified");
}

#[test]
#[ignore = "needs the released binary"]
fn a_task_killed_in_the_middle_of_a_step_is_finished() {
    let project = TestProject::with_failing_gate();
    project.worker(&format!(
        "if [ $CALL = 1 ]; then echo half > half.txt; touch $OUT/busy; sleep 600; fi; {FIX}"
    ));
    let running = Released::new(&project).spawn(&["run", "task", "Fix the app"]);
    project.wait_for("busy");
    running.kill();
    assert_eq!(project.status()["status"], "interrupted");

    let status = finish(&project);

    assert_eq!(
        verified_commits(&project, "main"),
        ["Fix the app: app.txt half.txt"]
    );
    assert_eq!(
        status["visits"]["work"], 1,
        "the step that was killed must not count as an attempt"
    );
    assert_eq!(project.prompts("worker").len(), 2);
}

#[test]
#[ignore = "needs the released binary"]
fn a_task_that_waits_for_a_live_session_is_finished_by_the_stop_hook() {
    let project = TestProject::with_failing_gate();
    let released = Released::new(&project);
    let mut start = released.command(&["run", "task", "Fix the app", "--in-session"]);
    CommandOutput::from(start.env("CLAUDE_CODE_SESSION_ID", "A").output().unwrap()).exits(0);
    let payload = json!({"session_id": "A", "last_assistant_message": "Done."});
    project.write("app.txt", "nope\n");
    let response = released.stop_hook(&payload);
    assert_has(response["reason"].as_str().unwrap(), "app says nope");
    assert_eq!(project.status()["status"], "waiting");

    project.sh(FIX);
    let response = project.session_hook("stop", &payload).json();

    assert!(
        response.get("decision").is_none(),
        "the session must be let go: {response}"
    );
    assert_eq!(project.status()["status"], "done");
    assert_eq!(verified_commits(&project, "main"), ["Fix the app: app.txt"]);
    assert_eq!(project.status()["visits"]["work"], 2);
    assert!(project.prompts("worker").is_empty());
    assert_history_is_readable(&project);
}

#[test]
#[ignore = "needs the released binary"]
fn a_checklist_paused_in_its_second_task_is_finished() {
    let project = TestProject::with_failing_gate();
    let tasks = "- [ ] Make a | verify: test -f a\n- [ ] Make b | verify: test -f b\n\
        - [ ] Make c | verify: test -f c\n";
    project
        .write("TASKS.md", tasks)
        .commit_config(json!({"gates": []}));
    project.worker(&format!(
        "case $CALL in 1) touch a ;; 2) touch b; {REQUEST_PAUSE} ;; 3) touch c ;; esac"
    ));
    Released::new(&project).run_until_paused(&["run", "checklist"]);
    assert_eq!(project.commit_count(), 1);

    finish(&project);

    let subjects = project.sh("git log --reverse --format=%s --grep=^Loop-Run: -- a b c");
    assert_eq!(
        subjects,
        "agent-task-loop: Make a\nagent-task-loop: Make b\nagent-task-loop: Make c"
    );
    assert_eq!(
        project.sh("git show HEAD:TASKS.md"),
        tasks.replace("[ ]", "[x]").trim_end()
    );
    assert_eq!(project.prompts("worker").len(), 3);
}

#[test]
#[ignore = "needs the released binary"]
fn a_plan_paused_after_a_refusal_is_finished() {
    let project = TestProject::with_failing_gate();
    let refuse = r#"echo '{"criteria_met": false, "reason": "a step is missing"}'"#;
    project.worker("echo round $CALL >> app.txt");
    project.judge(&format!(
        "if [ $CALL = 1 ]; then {REQUEST_PAUSE}; {refuse}; else {APPROVE}; fi"
    ));
    Released::new(&project).run_until_paused(&["run", "plan", "Fix the app"]);
    assert_eq!(project.prompts("worker").len(), 1);

    let status = finish(&project);

    assert_eq!(status["outputs"]["iterations"], 2);
    assert_has(&project.prompts("worker")[1], "a step is missing");
    assert_eq!(project.read("app.txt"), "broken\nround 1\nround 2\n");
    assert_eq!(project.commit_count(), 0, "`plan` commits nothing");
}

#[test]
#[ignore = "needs the released binary"]
fn tdd_paused_between_red_and_green_is_finished() {
    let project = TestProject::with_failing_gate();
    project.write("app.txt", "fixed\n");
    project
        .commit_config(json!({"gates": ["for test in tests/*.sh; do sh $test || exit 1; done"]}));
    project.worker(&format!(
        r#"criterion=$(sed -n '/<criterion>/{{n;p;}}' "$PROMPT")
case $LOOPCRAFT_STATE in
  red) echo "test -f $criterion" > tests/$criterion.sh; if [ $criterion = b ]; then {REQUEST_PAUSE}; fi ;;
  green) touch $criterion ;;
esac"#
    ));
    Released::new(&project).run_until_paused(&["run", "tdd", "- [ ] a\n- [ ] b"]);
    assert_eq!(verified_commits(&project, "main"), ["a: a tests/a.sh"]);

    finish(&project);

    assert_eq!(
        verified_commits(&project, "main"),
        ["a: a tests/a.sh", "b: b tests/b.sh"]
    );
    assert_eq!(
        project.prompts("worker").len(),
        6,
        "each criterion has three phases, and none is repeated"
    );
    project
        .run(&["audit", "--strict", "HEAD~2.."])
        .exits(0)
        .says("2 verified");
}

#[test]
#[ignore = "needs the released binary"]
fn distill_paused_after_its_investigation_is_finished() {
    let project = TestProject::with_failing_gate();
    let released = Released::new(&project);
    released.run(&["init", "--yes"]).exits(0);
    let lesson = json!({
        "title": "Stale caches break the build",
        "category": "environment",
        "tags": ["cache"],
        "diagnosis": "The cache was stale.",
        "rule": "Clear the cache first.",
        "command": "true",
        "expected": "exit 0",
        "merge_into": "",
    });
    project
        .commit_all()
        .worker(&format!("{REQUEST_PAUSE}; echo '{lesson}'"));
    released.run_until_paused(&["run", "distill", "The build broke"]);
    assert_eq!(project.commit_count(), 0);

    finish(&project);

    assert_eq!(project.commit_count(), 1);
    assert_eq!(
        project.sh("git log -1 --format=%s"),
        "docs: note stale-caches-break-the-build"
    );
    let note = project.sh("git show HEAD:.loop/memory/notes/stale-caches-break-the-build.md");
    assert_has(&note, "Clear the cache first.");
    assert_has(&note, "verified: true");
    assert_eq!(project.prompts("worker").len(), 1);
}

#[test]
#[ignore = "needs the released binary"]
fn a_backlog_paused_with_an_item_at_work_in_its_own_worktree_is_finished() {
    let project = TestProject::with_failing_gate();
    project
        .write("app.txt", "fixed\n")
        .write("BACKLOG.md", "- Make a\n- Make b\n- Make c\n");
    project.commit_config(json!({
        "agents": {"worker": "cmd:worker", "judge": "cmd:judge", "triage": "cmd:triage"},
        "tests": {"author": "none"},
        "backlog": {"file": "BACKLOG.md"},
    }));
    project.agent("triage", r#"echo '{"order": [], "skip": {}}'"#);
    project.worker(
        r#"name=$(sed -n '/^<task>/{n;s/^Make //p;q;}' "$PROMPT")
if [ $CALL = 2 ]; then echo half > half.txt; pwd > $OUT/worktree; touch $OUT/busy; sleep 600; fi
echo made > $name"#,
    );
    let released = Released::new(&project);
    let running = released.spawn(&["run", "backlog"]);
    project.wait_for("busy");
    released.run(&["stop", "--now"]).exits(0);
    running.wait().exits(3);

    let paused = project.status();
    let branch = paused["branch"].as_str().unwrap();
    let item_worktree = project.sh("cat $OUT/worktree");
    assert_eq!(verified_commits(&project, branch), ["Make a: a"]);
    assert_eq!(crate::night::results(&project), "done paused");
    assert_ne!(item_worktree, paused["workdir"].as_str().unwrap());
    assert_eq!(project.read(format!("{item_worktree}/half.txt")), "half\n");

    finish(&project);

    assert_eq!(
        verified_commits(&project, branch),
        ["Make a: a", "Make b: b half.txt", "Make c: c"]
    );
    assert!(
        !project.exists(&item_worktree),
        "the item's worktree must be removed once it has landed"
    );
    assert_eq!(
        project.prompts("worker").len(),
        4,
        "only the step that was stopped runs twice"
    );
    assert_eq!(
        project.commit_count(),
        0,
        "the user's branch must stay as it was"
    );
}
