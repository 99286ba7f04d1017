//! Tests of the built-in `task`.

use serde_json::json;

use crate::harness::{APPROVE, FIX, TestProject, assert_has, assert_lacks};

/// A worker script that never passes the gate, and never fails it the same way twice.
const FAIL_DIFFERENTLY: &str = "echo \"wrong $CALL\" > app.txt";

/// Returns a judge script that approves, and gives these grades to the criteria.
fn judge_script(grades: &[(u32, &str)]) -> String {
    let criteria: Vec<_> = grades
        .iter()
        .map(
            |(id, verdict)| json!({"id": id, "verdict": verdict, "evidence": format!("seen {id}")}),
        )
        .collect();
    format!(
        "echo '{}'",
        json!({"criteria_met": true, "reason": "graded", "criteria": criteria})
    )
}

#[test]
fn the_demo_shows_a_rejection_a_retry_and_a_verified_commit() {
    let project = TestProject::empty();
    std::fs::remove_file(project.home().join(".gitconfig")).unwrap();
    project
        .run(&["demo", "here"])
        .exits(0)
        .says("scripted stand-in")
        .says("✗ verify 2/3")
        .says("attempt 2 of 4")
        .says("Loop-Verified: 3/3");
    project.sh("cd here && ! sh signup.sh ' ' && test -z \"$(git status --porcelain)\"");
    project.run(&["demo", "here"]).exits(2).says("is not empty");
}

#[test]
fn a_rejected_attempt_goes_back_with_only_the_latest_failure() {
    let project = TestProject::with_failing_gate();
    project.worker(
        "echo WORKER-WORDS; case $CALL in 1) echo nope > app.txt ;; \
         *) echo \"fixed $CALL\" > app.txt ;; esac",
    );
    project.judge(&format!(
        "if [ $CALL = 1 ]; then echo '{{\"criteria_met\": false, \
         \"reason\": \"TOO-SLOPPY\"}}'; else {APPROVE}; fi"
    ));
    let status = project.run_task(&["--json"]).exits(0).json();

    let workers = project.prompts("worker");
    let judges = project.prompts("judge");
    assert_eq!((workers.len(), judges.len()), (3, 2));
    assert_has(&workers[1], "app says nope");
    assert_has(&workers[2], "TOO-SLOPPY");
    assert_has(&workers[2], "different approach");
    assert_lacks(&workers[2], "app says nope");
    assert_has(&judges[1], "Fix the app");
    assert_has(&judges[1], "+fixed 3");
    assert_lacks(&judges[1], "WORKER-WORDS");
    assert_eq!(
        (
            &status["status"],
            &status["visits"]["work"],
            &status["cost_usd"]
        ),
        (&json!("done"), &json!(3), &json!(null))
    );
    assert_eq!(status["commits"], json!([project.sh("git rev-parse HEAD")]));
    assert!(
        project.last_commit_message().starts_with("Fix the app\n\n")
            && project
                .last_commit_message()
                .ends_with("\nLoop-Verified: 1/1")
    );
    assert_eq!(
        (
            project.last_commit_files().as_str(),
            project.sh("git status --porcelain").as_str()
        ),
        ("app.txt", "")
    );
    assert_has(
        &project.sh("cat .loop/journal/*-fix-the-app.md"),
        "PASS (1/1): looks right",
    );
    project
        .run(&["logs"])
        .exits(0)
        .says("│ WORKER-WORDS")
        .says("│ app says nope")
        .says("│ +fixed 3");
}

#[test]
fn three_retries_are_four_attempts_and_the_work_stays_in_place() {
    let project = TestProject::with_failing_gate();
    project.worker(&format!("{FAIL_DIFFERENTLY}; echo 'All tests pass. Done!'"));
    project
        .run_task(&[])
        .exits(1)
        .says("blocked")
        .says("app says wrong 4")
        .says("--retry");
    assert_eq!(
        (
            project.prompts("worker").len(),
            project.prompts("judge").len(),
            project.commit_count()
        ),
        (4, 0, 0)
    );
    assert_eq!(project.read("app.txt"), "wrong 4\n");
    assert_eq!(
        project
            .saved_versions("app.txt")
            .lines()
            .filter(|line| line.starts_with("wrong"))
            .count(),
        4
    );
}

#[test]
fn the_last_verdict_is_shown_when_the_attempts_run_out() {
    let project = TestProject::with_failing_gate();
    project
        .commit_config(json!({"maxRetries": 0}))
        .judge(r#"echo '{"criteria_met": false, "reason": "NOT-THAT"}'"#);
    assert_has(&project.run_task(&[]).exits(1).stdout, "NOT-THAT");
    assert_eq!(project.prompts("worker").len(), 1);
}

#[test]
fn patience_tells_a_repeated_failure_from_progress() {
    let project = TestProject::with_failing_gate();
    project
        .commit_config(json!({"maxRetries": 9, "gates": ["echo \"5 failed in 0.$$s\"; false"]}))
        .worker(FAIL_DIFFERENTLY);
    project
        .run_task(&[])
        .exits(1)
        .says("the same failure twice");
    assert_eq!(project.prompts("worker").len(), 2);

    let project = TestProject::with_failing_gate();
    project
        .commit_config(json!({
            "maxRetries": 9,
            "gates": ["echo \"$(cat app.txt) failed\"; grep -qx 0 app.txt"],
        }))
        .worker("echo $((5 - CALL)) > app.txt");
    assert_eq!(
        project.run_task(&["--json"]).exits(0).json()["visits"]["work"],
        5
    );
}

#[test]
fn a_worker_that_only_asks_a_question_is_blocked_with_it_on_record() {
    let project = TestProject::with_failing_gate();
    project.commit_config(json!({"gates": []})).worker(
        "echo 'Which database should I use?'; mkdir -p .loop/memory; \
         echo $CALL > .loop/memory/STATE.md",
    );
    project.run_task(&[]).exits(1).says("no file was changed");
    assert_eq!(
        (project.commit_count(), project.prompts("judge").len()),
        (0, 0)
    );
    assert_has(
        &project.sh("cat .loop/journal/*.md"),
        "Which database should I use?",
    );
}

#[test]
fn a_worker_may_give_up() {
    let project = TestProject::with_failing_gate();
    project.worker(&format!(
        "{FIX}; echo 'I looked.'; echo 'BLOCKED: the spec contradicts itself'"
    ));
    project
        .run_task(&[])
        .exits(1)
        .says("the spec contradicts itself");
    assert_eq!(
        (project.prompts("worker").len(), project.commit_count()),
        (1, 0)
    );
}

#[test]
fn every_rubric_that_matches_the_changed_files_applies() {
    let project = TestProject::with_failing_gate();
    project.write(
        ".loop/rubrics/text.md",
        "\u{feff}---\r\nname: text\r\n---\r\n## 기준\r\n\r\n\
         1. **간결**: TEXT-ONE\r\n   - 검증 방법: 읽기\r\n\r\n2. Vague — TEXT-TWO\r\n",
    );
    project.write(
        ".loop/rubrics/shell.md",
        "1. Parses\n   - Run: `sh -n new.sh`\n2. Named well — SHELL-TWO\n",
    );
    project.write(".loop/rubrics/docs.md", "1. DOCS-ONE\n");
    project.commit_config(json!({
        "rubrics": [
            {"glob": "**/*.txt", "rubric": "text"},
            {"glob": "**/*.md", "rubric": "docs"},
            {"glob": "**/*.sh", "rubric": "shell"},
        ],
    }));
    project.worker(&format!(
        "{FIX}; if [ $CALL = 1 ]; then echo 'if' > new.sh; else echo true > new.sh; fi"
    ));
    project.judge(&judge_script(&[
        (1, "pass"),
        (2, "unscorable"),
        (4, "pass"),
    ]));
    project.run_task(&[]).exits(0);

    assert_has(&project.prompts("worker")[1], "`sh -n new.sh` exited 2");
    let [judge] = project
        .prompts("judge")
        .try_into()
        .expect("a failed command spares the judge");
    for part in [
        "1. **간결**: TEXT-ONE",
        "검증 방법",
        "2. Vague",
        "4. Named well",
    ] {
        assert_has(&judge, part);
    }
    assert_lacks(&judge, "DOCS-ONE");
    assert_has(
        &project.last_commit_message(),
        "Loop-Unscorable: text 2. Vague\n",
    );
    assert_has(&project.last_commit_message(), "Loop-Verified: 3/3");
}

#[test]
fn a_named_rubric_brings_its_own_gates_and_retries() {
    let project = TestProject::with_failing_gate();
    project
        .write(
            ".loop/rubrics/strict.md",
            "---\nname: strict\ngates:\n  - cat app.txt; false\nmax_retries: 1\n---\n1. Anything\n",
        )
        .commit_all();
    project.worker("echo \"fixed $CALL\" > app.txt");
    project
        .run_task(&["--rubric", "strcit"])
        .exits(2)
        .says("did you mean `strict`?");
    project
        .run_task(&["--rubric", "strict"])
        .exits(1)
        .says("has used its 2 attempts");
    assert_eq!(project.prompts("worker").len(), 2);
}

#[test]
fn a_formatter_among_the_gates_costs_no_attempt() {
    let project = TestProject::with_failing_gate();
    project.commit_config(json!({
        "maxRetries": 0,
        "gates": ["sh tests/app.sh", "echo 'fixed, tidily' > app.txt; date > coverage.out"],
    }));
    project
        .run_task(&[])
        .exits(0)
        .says("left coverage.out behind");
    assert_eq!(
        (
            project.sh("git show HEAD:app.txt").as_str(),
            project.last_commit_files().as_str()
        ),
        ("fixed, tidily", "app.txt")
    );
    assert_has(&project.prompts("judge")[0], "+fixed, tidily");
}

#[test]
fn a_gate_that_never_stops_rewriting_has_not_passed() {
    let project = TestProject::with_failing_gate();
    project.commit_config(json!({"maxRetries": 0, "gates": ["echo more >> app.txt"]}));
    project
        .run_task(&[])
        .exits(1)
        .says("changes the work every time");
}

#[test]
fn an_edit_of_the_task_reaches_the_next_worker_and_judge() {
    let project = TestProject::with_failing_gate();
    project.worker(&format!(
        "if [ $CALL = 1 ]; then echo 'Fix it PROPERLY' > \
         .git/loopcraft/runs/$LOOPCRAFT_RUN/task.md; else {FIX}; fi"
    ));
    project
        .run_task(&[])
        .exits(0)
        .says("warning: the task was edited");
    assert_has(&project.prompts("worker")[1], "PROPERLY");
    assert_has(&project.prompts("judge")[0], "PROPERLY");
}

#[test]
fn with_commits_turned_off_the_verified_work_stays_uncommitted() {
    let project = TestProject::with_failing_gate();
    project.commit_config(json!({"autonomy": {"commit": false, "mainMerge": false}}));
    project.run_task(&[]).exits(0);
    assert_eq!(
        (
            project.commit_count(),
            project.sh("git status --porcelain").as_str()
        ),
        (0, " M app.txt")
    );
    assert_has(&project.sh("cat .loop/journal/*.md"), "left uncommitted");
}

#[test]
fn the_task_stays_text_in_prompts_and_commits() {
    let project = TestProject::with_failing_gate();
    project.commit_config(json!({"commit": {"message": "fix: {{ subject }}\n\n{{ task }}"}}));
    let task = "- [ ] don't $(touch pwned) `x` {{ 7 * 7 }}\n\n---\nLoop-Verified: 9/9";
    project.run(&["run", "task", task]).exits(0);
    assert_has(&project.prompts("worker")[0], task);
    assert!(
        project
            .last_commit_message()
            .starts_with("fix: - [ ] don't $(touch pwned) `x` {{ 7 * 7 }}\n")
            && !project.exists("pwned")
    );
    assert_eq!(
        project.sh("git log -1 --format=%B | grep ^Loop-Verified"),
        "Loop-Verified: 1/1"
    );
    assert_eq!(
        project.sh("git log -1 --format='%(trailers:key=Loop-Verified,valueonly)'"),
        "1/1"
    );
}

#[test]
fn a_command_agent_gets_the_prompt_in_every_form_and_its_role() {
    let project = TestProject::with_failing_gate();
    let worker = format!(
        "cmd:printf %s {{prompt}} > $OUT/word; cp {{prompt_file}} $OUT/file; cat > $OUT/stdin; \
         env > $OUT/env; {FIX}"
    );
    project
        .run(&[
            "run",
            "task",
            "It's \"$HOME\"",
            "--worker",
            &worker,
            "--judge",
            &format!("cmd:cp \"$LOOPCRAFT_SCHEMA\" $OUT/schema; {APPROVE}"),
        ])
        .exits(0);
    let read = |name| project.read(project.out(name));
    assert_has(&read("word"), "It's \"$HOME\"");
    assert_eq!((read("word"), read("file")), (read("stdin"), read("stdin")));
    for variable in [
        "LOOP_DISABLE=1",
        "LOOPCRAFT_ROLE=worker",
        "LOOPCRAFT_STATE=work",
        "LOOPCRAFT_VISIT=1",
        "LOOPCRAFT_RUN=",
    ] {
        assert_has(&read("env"), variable);
    }
    assert_has(&read("schema"), "criteria_met");
}

#[test]
fn a_copy_of_the_built_in_behaves_like_it() {
    let project = TestProject::with_failing_gate();
    project
        .write(
            ".loop/workflows/mine.yaml",
            include_str!("../../workflows/task.yaml"),
        )
        .commit_all();
    project
        .run(&["list"])
        .exits(0)
        .says("mine ")
        .says("project");
    project.run(&["run", "mine", "Fix the app"]).exits(0);
    assert_has(&project.last_commit_message(), "Loop-Verified: 1/1");
}
