//! Tests that kill the engine at any point, truncate its journal at any byte, or fill its disk.

use serde_json::{Value, json};

use crate::harness::{APPROVE, TestProject};

/// Creates a project in which `task` makes every kind of write: it has a rejected attempt, an
/// edited test and a git hook. Its agents give the same result when a step is repeated.
#[cfg(debug_assertions)]
fn project_with_every_kind_of_write() -> TestProject {
    let project = TestProject::with_failing_gate();
    project
        .git_hook("pre-commit", "true")
        .write("untracked.txt", "mine");
    project.worker(
        "echo $LOOPCRAFT_VISIT >> $OUT/visits; echo \"fixed $LOOPCRAFT_VISIT\" > app.txt; \
         [ $LOOPCRAFT_VISIT = 1 ] || echo 'grep fixed app.txt' > tests/app.sh",
    );
    project.judge(&format!(
        "if grep -q 1 app.txt; then echo '{{\"criteria_met\": false, \"reason\": \"again\"}}'; \
         else {APPROVE}; fi"
    ));
    project
}

fn events(project: &TestProject) -> Vec<Value> {
    project
        .run(&["logs", "--json"])
        .exits(0)
        .stdout
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

/// Returns what must not depend on where the engine died: the git history and status, the finished
/// steps, and the visit counts.
#[cfg(debug_assertions)]
fn outcome(project: &TestProject) -> (String, Vec<Value>, Value) {
    let history =
        project.sh("git log --format='%T%n%B' | grep -v ^Loop-Run; git status --porcelain");
    let finished = events(project)
        .into_iter()
        .filter(|event| event["event"] == "finished")
        .map(|event| json!([event["state"], event["outcome"]]))
        .collect();
    (history, finished, project.status()["visits"].clone())
}

/// Kills `task` at crash point `first` and at every `stride`th point after it, each time in a new
/// project. Asserts that the resumed run ends as an uninterrupted one does.
#[cfg(debug_assertions)]
fn kill_at_every_point(first: u64, stride: usize) {
    let unbroken = project_with_every_kind_of_write();
    unbroken.run_task(&[]).exits(0);
    let expected = outcome(&unbroken);
    let crashing = |project: &TestProject, arguments: &[&str], point: u64| {
        project
            .command(arguments)
            .env("LOOPCRAFT_TEST_CRASH_AT", point.to_string())
            .output()
            .unwrap()
            .status
    };
    for point in (first..).step_by(stride) {
        let project = project_with_every_kind_of_write();
        if crashing(&project, &["run", "task", "Fix the app"], point).success() {
            assert!(point > 100, "only {point} crash points were reached");
            return;
        }
        if point == 1 {
            project.run(&["resume"]).exits(2).says("no run");
            continue;
        }
        // The first resume is killed too, at an early crash point.
        crashing(&project, &["resume"], 1 + point % 13);
        println!("killed at point {point}");
        let status = project.run(&["resume", "--json"]).exits(0).json();
        assert_eq!(outcome(&project), expected, "killed at point {point}");
        assert_eq!(
            status["commits"],
            json!([project.sh("git rev-parse HEAD")]),
            "killed at point {point}"
        );

        // An agent runs again only for a step that had not finished.
        let mut finished = 0;
        let mut worker_calls = 0;
        for event in events(&project)
            .iter()
            .filter(|event| event["state"] == "work")
        {
            finished += usize::from(event["event"] == "finished");
            worker_calls += usize::from(event["event"] == "agent_called");
            assert!(
                event["event"] != "agent_called" || finished < 2,
                "killed at point {point}"
            );
        }
        assert!(
            project.prompts("worker").len() <= worker_calls && worker_calls <= 4,
            "killed at point {point}"
        );
        assert!(
            status["agent_calls"].as_u64().unwrap() >= 4,
            "budgets carry over"
        );
    }
}

#[test]
#[cfg(debug_assertions)]
fn a_kill_before_any_journal_or_git_write_changes_nothing_in_the_end() {
    kill_at_every_point(1, 2);
}

#[test]
#[cfg(debug_assertions)]
fn a_kill_after_any_journal_or_git_write_changes_nothing_in_the_end() {
    kill_at_every_point(2, 2);
}

#[test]
fn a_journal_truncated_at_any_byte_resumes_to_the_same_end() {
    let project = TestProject::empty();
    project.write(
        project.out("inner.yaml"),
        "inputs: {n: {type: int}}\noutputs: {odd: '{{ inputs.n % 2 }}'}\n\
         states: [{name: say, run: 'echo 한글 {{ inputs.n }}'}]",
    );
    let flow = r#"
outputs: { sum: "{{ vars.sum }}" }
states:
  - { name: begin, set: { sum: 0 } }
  - { name: inner, call: ./inner.yaml, with: { n: "{{ states.add.visits }}" }, max: 4, on: { exhausted: done } }
  - { name: add, set: { sum: "{{ vars.sum + states.inner.data.odd }}" } }
  - { name: flop, run: "false", on: { fail: inner } }
"#;
    let expected = project.run_workflow(flow, &["--json"]).exits(0).json();
    let path = project.path_in_run("journal.jsonl");
    let whole = std::fs::read(&path).unwrap();
    let line_ends: Vec<usize> = (0..whole.len())
        .filter(|at| whole[*at] == b'\n')
        .map(|at| at + 1)
        .collect();
    let mut random = fastrand::Rng::with_seed(2026);
    for cut in line_ends
        .iter()
        .copied()
        .chain(std::iter::repeat_with(|| random.usize(line_ends[0]..whole.len())).take(40))
    {
        std::fs::write(&path, &whole[..cut]).unwrap();
        // A power cut shortens the backup too. From a whole one, the journal would be put back.
        std::fs::write(path.with_file_name("backup/journal"), &whole[..cut / 2]).unwrap();
        let status = project.run(&["resume", "--json"]).exits(0).json();
        assert_eq!(
            (&status["outputs"], &status["visits"]),
            (&json!({"sum": 2}), &expected["visits"]),
            "cut at byte {cut}"
        );
    }
}

#[test]
fn a_journal_that_cannot_grow_stops_the_run_cleanly() {
    let project = TestProject::empty();
    let flow = project.write_workflow(
        "states: [{name: a, run: 'echo $LOOPCRAFT_VISIT >> $OUT/seen; \
         seq 500', max: 60, on: {ok: a, exhausted: done}}]",
    );
    let limited = project
        .program("sh")
        .args(["-c", "ulimit -f 100; exec \"$LOOPCRAFT\" run \"$0\"", &flow])
        .output()
        .unwrap();
    crate::harness::CommandOutput::from(limited)
        .exits(3)
        .says("journal.jsonl");
    project.run(&["resume"]).exits(0);
    assert_eq!(
        (
            project.sh("sort -nu $OUT/seen | wc -l").trim(),
            &project.status()["visits"]["a"]
        ),
        ("60", &json!(60))
    );
}

#[test]
#[ignore = "needs the right to mount a small disk"]
fn a_full_disk_pauses_and_the_run_resumes_once_there_is_room() {
    for filler in ["worker", "judge"] {
        let project = TestProject::with_failing_gate();
        let job = if filler == "worker" {
            crate::harness::FIX
        } else {
            APPROVE
        };
        project.agent(
            filler,
            &format!("{job}; [ $CALL != 1 ] || cat /dev/zero > ../filler 2>/dev/null; true"),
        );
        let script = r#"mkdir $OUT/disk; mount -t tmpfs -o size=4m none $OUT/disk; cp -R . $OUT/disk/repo; cd $OUT/disk/repo
            "$LOOPCRAFT" run task Fix && exit 9 || echo "exit $?"; "$LOOPCRAFT" status
            rm ../filler; "$LOOPCRAFT" resume; git fsck --no-dangling; git show HEAD:app.txt; "$LOOPCRAFT" audit HEAD^.."#;
        let ran = crate::harness::CommandOutput::from(
            project
                .program("unshare")
                .args(["-rm", "sh", "-ec", script])
                .output()
                .unwrap(),
        );
        ran.exits(0)
            .says("exit 3\npaused")
            .says("space")
            .says("\nfixed\n")
            .says("1 verified");
    }
}

#[test]
fn the_locks_that_a_killed_git_leaves_in_the_runs_folder_do_not_stop_a_resume() {
    let project = TestProject::with_failing_gate();
    project.run_task(&["--max-agent-calls", "1"]).exits(3);
    for lock in ["index.lock", "tree.index.lock", "commit.index.lock"] {
        project.write(project.path_in_run(lock), "");
    }
    project
        .write("app.txt", "fixed by hand\n")
        .run(&["resume", "--max-agent-calls", "9"])
        .exits(0);
    assert_eq!(project.sh("git show HEAD:app.txt"), "fixed by hand");
}

#[test]
#[ignore = "needs the right to mount a small disk"]
fn a_pause_is_recorded_though_the_journal_has_used_the_last_of_the_disk() {
    let project = TestProject::empty();
    let flow = r#"
states:
  - { name: fill, run: "cat /dev/zero > filler 2>/dev/null; true" }
  - { name: spin, run: "true", max: 99, on: { ok: spin } }
"#;
    // The reason for the pause names the journal's path. This path is so long that the reason
    // cannot fit in the space that was too small for a step's record.
    let folder = vec!["x".repeat(200); 4].join("/");
    let script = format!(
        r#"mkdir $OUT/disk; mount -t tmpfs -o size=1m none $OUT/disk; mkdir -p $OUT/disk/{folder}; cd $OUT/disk/{folder}
        "$LOOPCRAFT" run "$0" || "$LOOPCRAFT" status --json"#
    );
    let output = project
        .program("unshare")
        .args(["-rm", "sh", "-ec", &script, &project.write_workflow(flow)])
        .output();
    let status = crate::harness::CommandOutput::from(output.unwrap())
        .exits(0)
        .says("No space left")
        .json();
    assert_eq!(status["status"], "paused");
}
