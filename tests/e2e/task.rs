//! The built-in `task`.

use serde_json::json;

use crate::sandbox::{APPROVE, FIX, Sandbox, assert_has, assert_lacks};

/// Never passes the gate, and never fails it the same way twice.
const FLAIL: &str = "echo \"wrong $CALL\" > app.txt";

fn grades(grades: &[(u32, &str)]) -> String {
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
    let sandbox = Sandbox::new();
    std::fs::remove_file(sandbox.home().join(".gitconfig")).unwrap();
    sandbox
        .run(&["demo", "here"])
        .exits(0)
        .says("scripted stand-in")
        .says("✗ verify 2/3")
        .says("attempt 2 of 4")
        .says("Loop-Verified: 3/3");
    sandbox.sh("cd here && ! sh signup.sh ' ' && test -z \"$(git status --porcelain)\"");
    sandbox.run(&["demo", "here"]).exits(2).says("is not empty");
}

#[test]
fn a_rejected_attempt_goes_back_with_only_the_latest_failure() {
    let sandbox = Sandbox::project();
    sandbox
        .worker("echo WORKER-WORDS; case $CALL in 1) echo nope > app.txt ;; *) echo \"fixed $CALL\" > app.txt ;; esac");
    sandbox.judge(&format!(
        "if [ $CALL = 1 ]; then echo '{{\"criteria_met\": false, \"reason\": \"TOO-SLOPPY\"}}'; else {APPROVE}; fi"
    ));
    let status = sandbox.task(&["--json"]).exits(0).json();

    let (workers, judges) = (sandbox.prompts("worker"), sandbox.prompts("judge"));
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
    assert_eq!(status["commits"], json!([sandbox.sh("git rev-parse HEAD")]));
    assert!(
        sandbox.message().starts_with("Fix the app\n\n")
            && sandbox.message().ends_with("\nLoop-Verified: 1/1")
    );
    assert_eq!(
        (
            sandbox.committed().as_str(),
            sandbox.sh("git status --porcelain").as_str()
        ),
        ("app.txt", "")
    );
    assert_has(
        &sandbox.sh("cat .loop/journal/*-fix-the-app.md"),
        "PASS (1/1): looks right",
    );
    sandbox
        .run(&["logs"])
        .exits(0)
        .says("│ WORKER-WORDS")
        .says("│ app says nope")
        .says("│ +fixed 3");
}

#[test]
fn three_retries_are_four_attempts_and_the_work_stays_in_place() {
    let sandbox = Sandbox::project();
    sandbox.worker(&format!("{FLAIL}; echo 'All tests pass. Done!'"));
    sandbox
        .task(&[])
        .exits(1)
        .says("blocked")
        .says("app says wrong 4")
        .says("--retry");
    assert_eq!(
        (
            sandbox.prompts("worker").len(),
            sandbox.prompts("judge").len(),
            sandbox.commits()
        ),
        (4, 0, 0)
    );
    assert_eq!(sandbox.read("app.txt"), "wrong 4\n");
    assert_eq!(
        sandbox
            .saved("app.txt")
            .lines()
            .filter(|line| line.starts_with("wrong"))
            .count(),
        4
    );
}

#[test]
fn the_last_verdict_is_shown_when_the_attempts_run_out() {
    let sandbox = Sandbox::project();
    sandbox
        .config(json!({"maxRetries": 0}))
        .judge(r#"echo '{"criteria_met": false, "reason": "NOT-THAT"}'"#);
    assert_has(&sandbox.task(&[]).exits(1).stdout, "NOT-THAT");
    assert_eq!(sandbox.prompts("worker").len(), 1);
}

#[test]
fn patience_tells_a_circle_from_progress() {
    let sandbox = Sandbox::project();
    sandbox
        .config(json!({"maxRetries": 9, "gates": ["echo \"5 failed in 0.$$s\"; false"]}))
        .worker(FLAIL);
    sandbox.task(&[]).exits(1).says("the same failure twice");
    assert_eq!(sandbox.prompts("worker").len(), 2);

    let sandbox = Sandbox::project();
    sandbox
        .config(json!({"maxRetries": 9, "gates": ["echo \"$(cat app.txt) failed\"; grep -qx 0 app.txt"]}))
        .worker("echo $((5 - CALL)) > app.txt");
    assert_eq!(
        sandbox.task(&["--json"]).exits(0).json()["visits"]["work"],
        5
    );
}

#[test]
fn a_worker_that_only_asks_a_question_is_blocked_with_it_on_record() {
    let sandbox = Sandbox::project();
    sandbox
        .config(json!({"gates": []}))
        .worker("echo 'Which database should I use?'; mkdir -p .loop/memory; echo $CALL > .loop/memory/STATE.md");
    sandbox.task(&[]).exits(1).says("no file was changed");
    assert_eq!((sandbox.commits(), sandbox.prompts("judge").len()), (0, 0));
    assert_has(
        &sandbox.sh("cat .loop/journal/*.md"),
        "Which database should I use?",
    );
}

#[test]
fn a_worker_may_give_up() {
    let sandbox = Sandbox::project();
    sandbox.worker(&format!(
        "{FIX}; echo 'I looked.'; echo 'BLOCKED: the spec contradicts itself'"
    ));
    sandbox
        .task(&[])
        .exits(1)
        .says("the spec contradicts itself");
    assert_eq!((sandbox.prompts("worker").len(), sandbox.commits()), (1, 0));
}

#[test]
fn every_rubric_that_matches_the_changed_files_applies() {
    let sandbox = Sandbox::project();
    sandbox.write(".loop/rubrics/text.md", "\u{feff}---\r\nname: text\r\n---\r\n## 기준\r\n\r\n1. **간결**: TEXT-ONE\r\n   - 검증 방법: 읽기\r\n\r\n2. Vague — TEXT-TWO\r\n");
    sandbox.write(
        ".loop/rubrics/shell.md",
        "1. Parses\n   - Run: `sh -n new.sh`\n2. Named well — SHELL-TWO\n",
    );
    sandbox.write(".loop/rubrics/docs.md", "1. DOCS-ONE\n");
    sandbox.config(json!({"rubrics": [{"glob": "**/*.txt", "rubric": "text"}, {"glob": "**/*.md", "rubric": "docs"}, {"glob": "**/*.sh", "rubric": "shell"}]}));
    sandbox.worker(&format!(
        "{FIX}; if [ $CALL = 1 ]; then echo 'if' > new.sh; else echo true > new.sh; fi"
    ));
    sandbox.judge(&grades(&[(1, "pass"), (2, "unscorable"), (4, "pass")]));
    sandbox.task(&[]).exits(0);

    assert_has(&sandbox.prompts("worker")[1], "`sh -n new.sh` exited 2");
    let [judge] = sandbox
        .prompts("judge")
        .try_into()
        .expect("a failed command spares the judge");
    [
        "1. **간결**: TEXT-ONE",
        "검증 방법",
        "2. Vague",
        "4. Named well",
    ]
    .iter()
    .for_each(|part| assert_has(&judge, part));
    assert_lacks(&judge, "DOCS-ONE");
    assert_has(&sandbox.message(), "Loop-Unscorable: text 2. Vague\n");
    assert_has(&sandbox.message(), "Loop-Verified: 3/3");
}

#[test]
fn a_named_rubric_brings_its_own_gates_and_retries() {
    let sandbox = Sandbox::project();
    sandbox
        .write(
            ".loop/rubrics/strict.md",
            "---\nname: strict\ngates:\n  - cat app.txt; false\nmax_retries: 1\n---\n1. Anything\n",
        )
        .commit_all();
    sandbox.worker("echo \"fixed $CALL\" > app.txt");
    sandbox
        .task(&["--rubric", "strcit"])
        .exits(2)
        .says("did you mean `strict`?");
    sandbox
        .task(&["--rubric", "strict"])
        .exits(1)
        .says("has used its 2 attempts");
    assert_eq!(sandbox.prompts("worker").len(), 2);
}

#[test]
fn a_formatter_among_the_gates_costs_no_attempt() {
    let sandbox = Sandbox::project();
    sandbox.config(
        json!({"maxRetries": 0, "gates": ["sh tests/app.sh", "echo 'fixed, tidily' > app.txt; date > coverage.out"]}),
    );
    sandbox.task(&[]).exits(0).says("left coverage.out behind");
    assert_eq!(
        (
            sandbox.sh("git show HEAD:app.txt").as_str(),
            sandbox.committed().as_str()
        ),
        ("fixed, tidily", "app.txt")
    );
    assert_has(&sandbox.prompts("judge")[0], "+fixed, tidily");
}

#[test]
fn a_gate_that_never_stops_rewriting_has_not_passed() {
    let sandbox = Sandbox::project();
    sandbox.config(json!({"maxRetries": 0, "gates": ["echo more >> app.txt"]}));
    sandbox
        .task(&[])
        .exits(1)
        .says("changes the work every time");
}

#[test]
fn an_edit_of_the_task_reaches_the_next_worker_and_judge() {
    let sandbox = Sandbox::project();
    sandbox.worker(&format!(
        "if [ $CALL = 1 ]; then echo 'Fix it PROPERLY' > .git/loopcraft/runs/$LOOPCRAFT_RUN/task.md; else {FIX}; fi"
    ));
    sandbox
        .task(&[])
        .exits(0)
        .says("warning: the task was edited");
    assert_has(&sandbox.prompts("worker")[1], "PROPERLY");
    assert_has(&sandbox.prompts("judge")[0], "PROPERLY");
}

#[test]
fn without_leave_to_commit_the_verified_work_stays_uncommitted() {
    let sandbox = Sandbox::project();
    sandbox.config(json!({"autonomy": {"commit": false, "mainMerge": false}}));
    sandbox.task(&[]).exits(0);
    assert_eq!(
        (
            sandbox.commits(),
            sandbox.sh("git status --porcelain").as_str()
        ),
        (0, " M app.txt")
    );
    assert_has(&sandbox.sh("cat .loop/journal/*.md"), "left uncommitted");
}

#[test]
fn the_task_stays_text_in_prompts_and_commits() {
    let sandbox = Sandbox::project();
    sandbox.config(json!({"commit": {"message": "fix: {{ subject }}\n\n{{ task }}"}}));
    let task = "- [ ] don't $(touch pwned) `x` {{ 7 * 7 }}\n\n---\nLoop-Verified: 9/9";
    sandbox.run(&["run", "task", task]).exits(0);
    assert_has(&sandbox.prompts("worker")[0], task);
    assert!(
        sandbox
            .message()
            .starts_with("fix: - [ ] don't $(touch pwned) `x` {{ 7 * 7 }}\n")
            && !sandbox.exists("pwned")
    );
    assert_eq!(
        sandbox.sh("git log -1 --format=%B | grep ^Loop-Verified"),
        "Loop-Verified: 1/1"
    );
    assert_eq!(
        sandbox.sh("git log -1 --format='%(trailers:key=Loop-Verified,valueonly)'"),
        "1/1"
    );
}

#[test]
fn a_command_agent_gets_the_prompt_and_its_part_in_every_form() {
    let sandbox = Sandbox::project();
    let worker = format!(
        "cmd:printf %s {{prompt}} > $OUT/word; cp {{prompt_file}} $OUT/file; cat > $OUT/stdin; env > $OUT/env; {FIX}"
    );
    sandbox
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
    let read = |name| sandbox.read(sandbox.out(name));
    assert_has(&read("word"), "It's \"$HOME\"");
    assert_eq!((read("word"), read("file")), (read("stdin"), read("stdin")));
    [
        "LOOP_DISABLE=1",
        "LOOPCRAFT_ROLE=worker",
        "LOOPCRAFT_STATE=work",
        "LOOPCRAFT_VISIT=1",
        "LOOPCRAFT_RUN=",
    ]
    .iter()
    .for_each(|variable| assert_has(&read("env"), variable));
    assert_has(&read("schema"), "criteria_met");
}

#[test]
fn a_copy_of_the_built_in_behaves_like_it() {
    let sandbox = Sandbox::project();
    sandbox
        .write(
            ".loop/workflows/mine.yaml",
            include_str!("../../workflows/task.yaml"),
        )
        .commit_all();
    sandbox
        .run(&["list"])
        .exits(0)
        .says("mine ")
        .says("project");
    sandbox.run(&["run", "mine", "Fix the app"]).exits(0);
    assert_has(&sandbox.message(), "Loop-Verified: 1/1");
}
