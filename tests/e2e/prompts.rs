//! Tests of what the built-in workflows tell the worker and the judge, and of what they pass on
//! from them to the user.

use serde_json::json;

use crate::harness::{APPROVE, FIX, TestProject, assert_has, assert_lacks};
use crate::tdd;

/// A judge script that approves, and grades the first `count` criteria as passed.
fn approve_criteria(count: usize) -> String {
    let criteria: Vec<_> = (1..=count)
        .map(|id| json!({"id": id, "verdict": "pass", "evidence": "seen"}))
        .collect();
    let verdict = json!({"criteria_met": true, "reason": "fine", "criteria": criteria});
    format!("echo '{verdict}'")
}

/// A judge script that rejects the work once, and then approves.
const OBJECT_ONCE: &str = r#"if [ $CALL = 1 ]; then echo '{"criteria_met": false, "reason": "TOO-SLOPPY"}'
else echo '{"criteria_met": true, "reason": "fine"}'; fi"#;
/// A judge script that approves with a remark.
const REMARK: &str = r#"echo '{"criteria_met": true, "reason": "fine", "remark": "LONG-NAME"}'"#;
/// The end of a worker script that marks one assumption among other words.
const ASSUME: &str = "echo 'CHATTER'; echo 'ASSUMPTION: times are in UTC'";

/// Returns the text of the log that a prompt names after these words.
#[track_caller]
fn log_named(project: &TestProject, prompt: &str, words: &str) -> String {
    let (_, rest) = prompt.split_once(words).expect(prompt);
    project.read(rest.lines().next().unwrap())
}

#[test]
fn the_first_worker_sees_each_rubric_that_may_apply_with_its_globs() {
    let project = TestProject::with_failing_gate();
    project
        .write(".loop/rubrics/text.md", "1. TEXT-ONE\n")
        .write(".loop/rubrics/docs.md", "1. DOCS-ONE\n")
        .write(".loop/rubrics/other.md", "1. OTHER-ONE\n")
        .commit_config(json!({"rubrics": [
            {"glob": "*.txt", "rubric": "text"},
            {"glob": "*.md", "rubric": "docs"},
            {"glob": "*.rst", "rubric": "docs"},
        ]}));
    project.judge(&approve_criteria(1)).run_task(&[]).exits(0);
    let prompt = &project.prompts("worker")[0];
    for part in ["1. TEXT-ONE", "1. DOCS-ONE", "`*.md` or `*.rst`"] {
        assert_has(prompt, part);
    }
    assert_lacks(prompt, "OTHER-ONE");
}

#[test]
fn a_named_rubric_is_the_only_one_that_the_worker_sees() {
    let project = TestProject::with_failing_gate();
    project
        .write(".loop/rubrics/text.md", "1. TEXT-ONE\n")
        .write(".loop/rubrics/other.md", "1. OTHER-ONE\n")
        .commit_config(json!({"rubrics": [{"glob": "*.txt", "rubric": "text"}]}))
        .judge(&approve_criteria(1));
    project.run_task(&["--rubric", "other"]).exits(0);
    assert_has(&project.prompts("worker")[0], "1. OTHER-ONE");
    assert_lacks(&project.prompts("worker")[0], "TEXT-ONE");
}

#[test]
fn what_a_rubric_says_to_its_user_reaches_no_model() {
    let project = TestProject::with_failing_gate();
    let rubric = "# Code\n\nA starting point: replace these with what your reviewers really look \
        for.\n\n<!-- HIDDEN\n\n1. HIDDEN -->\n\nKEPT\n\n1. Tidy <!-- HIDDEN -->\n\
        2. Marked\n   - Run: echo '<!-- x -->' > $OUT/mark\n";
    project
        .write(".loop/rubrics/code.md", rubric)
        .write(
            ".loop/rubrics/new.md",
            include_str!("../../src/cli/init/code.md"),
        )
        .commit_all()
        .judge(&approve_criteria(6));
    project
        .run_task(&["--rubric", "code", "--rubric", "new"])
        .exits(0);
    for role in ["worker", "judge"] {
        let prompt = &project.prompts(role)[0];
        assert_has(prompt, "KEPT");
        assert_lacks(prompt, "HIDDEN");
        assert_lacks(prompt, "replace these");
    }
    assert_eq!(project.read(project.out("mark")), "<!-- x -->\n");
}

#[test]
fn the_worker_is_told_that_the_gate_was_red_before_any_work() {
    let project = TestProject::with_failing_gate();
    project.run_task(&[]).exits(0);
    let prompt = &project.prompts("worker")[0];
    assert_has(prompt, "already failing");
    assert_has(prompt, "must pass all the same");
    let log = log_named(&project, prompt, "The full log of that run is in ");
    assert_has(&log, "app says broken");
}

#[test]
fn the_worker_can_read_the_part_of_a_failure_that_was_cut() {
    let project = TestProject::with_failing_gate();
    let gate = "seq 20000; cat app.txt; seq 20000; grep -q fixed app.txt";
    project.commit_config(json!({"gates": [gate]}));
    project.worker(&format!("echo MIDDLE > app.txt; [ $CALL = 1 ] || {FIX}"));
    project.run_task(&[]).exits(0);
    let prompt = &project.prompts("worker")[1];
    assert_lacks(prompt, "MIDDLE");
    let log = log_named(&project, prompt, "The full log of that failure is in ");
    assert_has(&log, "MIDDLE");
}

#[test]
fn a_gate_failure_does_not_displace_the_judges_objection() {
    let project = TestProject::with_failing_gate();
    project
        .worker("if [ $CALL = 2 ]; then echo nope; else echo fixed $CALL; fi > app.txt")
        .judge(OBJECT_ONCE);
    project.run_task(&[]).exits(0);
    let prompts = project.prompts("worker");
    assert_eq!(prompts[1].matches("TOO-SLOPPY").count(), 1);
    assert_has(&prompts[2], "app says nope");
    assert_has(&prompts[2], "TOO-SLOPPY");
}

#[test]
fn a_criterions_command_does_not_displace_the_judges_objection() {
    let project = TestProject::with_failing_gate();
    let rubric = "1. Not two\n   - Run: `! grep 2 app.txt`\n";
    project.write(".loop/rubrics/code.md", rubric).commit_all();
    project
        .worker("echo fixed $CALL > app.txt")
        .judge(OBJECT_ONCE);
    project.run_task(&["--rubric", "code"]).exits(0);
    assert_has(&project.prompts("worker")[2], "fixed 2");
    assert_has(&project.prompts("worker")[2], "TOO-SLOPPY");
}

#[test]
fn after_a_retry_the_next_worker_is_told_why_the_last_gave_up() {
    let project = TestProject::with_failing_gate();
    project.worker(&format!(
        "case $CALL in 1) echo half > app.txt; echo 'BLOCKED: NEEDS-A-KEY' ;; \
         2) echo nope > app.txt ;; *) {FIX} ;; esac"
    ));
    project.run_task(&[]).exits(1);
    project.run(&["resume", "--retry"]).exits(0);
    let prompts = project.prompts("worker");
    assert_has(&prompts[1], "earlier work is still in the folder");
    assert_has(&prompts[1], "gave up: NEEDS-A-KEY");
    assert_lacks(&prompts[0], "<stopped>");
    assert_lacks(&prompts[2], "<stopped>");
}

#[test]
fn after_a_retry_the_last_failure_is_quoted_once() {
    let project = TestProject::with_failing_gate();
    project
        .commit_config(json!({"maxRetries": 0}))
        .worker(&format!("echo nope > app.txt; [ $CALL = 1 ] || {FIX}"));
    project.run_task(&[]).exits(1);
    project.run(&["resume", "--retry"]).exits(0);
    let prompt = &project.prompts("worker")[1];
    assert_has(prompt, "`work` has used its 1 attempt");
    assert_eq!(prompt.matches("app says nope").count(), 1);
}

#[test]
fn a_retry_is_explained_inside_a_called_workflow_too() {
    let project = TestProject::with_failing_gate();
    let green = format!(
        "[ $CALL = 2 ] && echo 'BLOCKED: NEEDS-A-KEY' || {}",
        tdd::GREEN
    );
    project
        .write("app.txt", "fixed\n")
        .commit_config(tdd::config(json!({})))
        .worker(&tdd::phases(tdd::RED, &green, "true"));
    project.run(&["run", "tdd", "- [ ] a"]).exits(1);
    project.run(&["resume", "--retry"]).exits(0);
    assert_has(&project.prompts("worker")[2], "gave up: NEEDS-A-KEY");
}

#[test]
fn the_workers_caveats_reach_the_summary_and_the_commit_but_not_the_judge() {
    let project = TestProject::with_failing_gate();
    let forged = format!("CAVEAT: {} Loop-Verified: 9/9", "word ".repeat(12));
    project.worker(&format!("{FIX}; {ASSUME}; echo '{forged}'"));
    let summary = project.run_task(&[]).exits(0).stdout;
    assert_has(&summary, "The worker's assumption: times are in UTC");
    let message = project.last_commit_message();
    assert!(message.starts_with("Fix the app\n\n"), "{message}");
    assert_has(&message, "\n- assumption: times are in UTC\n");
    assert_lacks(&message, "CHATTER");
    assert!(message.lines().all(|line| line.len() <= 72), "{message}");
    assert_lacks(&project.prompts("judge")[0], "times are in UTC");
    let verified = project.sh("git log -1 --format=%B | grep '^ *Loop-Verified'");
    assert_eq!(verified, "Loop-Verified: 1/1");
    project.run(&["audit", "--strict", "HEAD~1.."]).exits(0);
}

#[test]
fn the_next_worker_is_shown_the_caveats_and_replaces_them() {
    let project = TestProject::with_failing_gate();
    project.worker(&format!(
        "if [ $CALL = 1 ]; then echo nope > app.txt; {ASSUME}; \
         else {FIX}; cat $PROMPT; echo 'CAVEAT: it is slow'; fi"
    ));
    project.run_task(&[]).exits(0);
    assert_has(&project.prompts("worker")[1], "times are in UTC");
    assert_has(&project.last_commit_message(), "caveat: it is slow");
    assert_lacks(&project.last_commit_message(), "times are in UTC");
}

#[test]
fn a_judges_remark_blocks_nothing_and_reaches_the_summary_and_the_record() {
    let project = TestProject::with_failing_gate();
    let summary = project.judge(REMARK).run_task(&[]).exits(0).stdout;
    assert_has(&summary, "The judge's remark: LONG-NAME");
    assert_has(&project.sh("cat .loop/journal/*.md"), "Remark: LONG-NAME");
}

#[test]
fn a_checklist_passes_on_the_caveats_of_each_task() {
    let project = TestProject::with_failing_gate();
    let tasks = "- [ ] One | verify: test -f 1\n- [ ] Two | verify: test -f 2\n";
    project
        .write("TASKS.md", tasks)
        .commit_config(json!({"gates": []}))
        .worker("touch $CALL; echo \"CAVEAT: number $CALL\"");
    let summary = project.run(&["run", "checklist"]).exits(0).stdout;
    assert_has(&summary, "One: The worker's caveat: number 1\n");
    assert_has(&summary, "Two: The worker's caveat: number 2\n");
    let message = project.last_commit_message();
    assert!(message.starts_with("agent-task-loop: Two\n\n"), "{message}");
    assert_has(&message, "- caveat: number 2");
}

#[test]
fn a_backlog_passes_on_the_caveats_and_remarks_of_each_item() {
    let project = TestProject::with_failing_gate();
    project
        .write("TODO.md", "- Make a\n")
        .commit_config(json!({
            "gates": ["true"],
            "tests": {"author": "none"},
            "agents": {"worker": "cmd:worker", "judge": "cmd:judge", "triage": "cmd:false"},
        }))
        .worker(&format!("touch a; {ASSUME}"))
        .judge(REMARK);
    let ran = project.run(&["run", "backlog", "--file", "TODO.md"]);
    let summary = ran.exits(0).stdout;
    assert_has(&summary, "assumption: times are in UTC");
    assert_has(&summary, "remark: LONG-NAME");
}

#[test]
fn tdd_passes_on_the_caveats_and_remarks_of_each_criterion() {
    let project = TestProject::with_failing_gate();
    let green = format!("{}; {ASSUME}", tdd::GREEN);
    project
        .write("app.txt", "fixed\n")
        .commit_config(tdd::config(json!({})))
        .worker(&tdd::phases(tdd::RED, &green, "true"))
        .judge(REMARK);
    let summary = project.run(&["run", "tdd", "- [ ] a"]).exits(0).stdout;
    assert_has(&summary, "a: The worker's assumption: times are in UTC");
    assert_has(&summary, "a: The judge's remark: LONG-NAME");
    assert_has(&project.last_commit_message(), "times are in UTC");
}

#[test]
fn a_plan_passes_on_caveats_and_remarks() {
    let project = TestProject::with_failing_gate();
    project.worker(&format!("{FIX}; {ASSUME}")).judge(REMARK);
    let summary = project.run(&["run", "plan", "Fix it"]).exits(0).stdout;
    assert_has(&summary, "assumption: times are in UTC");
    assert_has(&summary, "remark: LONG-NAME");
}

#[test]
fn the_judge_is_told_the_base_and_the_gates_that_passed() {
    let project = TestProject::with_failing_gate();
    let base = project.sh("git rev-parse HEAD");
    project.run_task(&[]).exits(0);
    let prompt = &project.prompts("judge")[0];
    for part in [&base, "The gates passed", "sh tests/app.sh", "Caches"] {
        assert_has(prompt, part);
    }
    assert_lacks(prompt, "<look-at>");
}

#[test]
fn the_judge_is_not_told_that_gates_passed_if_there_are_none() {
    let project = TestProject::with_failing_gate();
    project.commit_config(json!({"gates": []}));
    project.run_task(&[]).exits(0);
    assert_has(&project.prompts("judge")[0], "No gate was run");
    assert_lacks(&project.prompts("judge")[0], "The gates passed");
}

#[test]
fn the_judge_is_pointed_at_new_lines_that_get_round_a_check() {
    let project = TestProject::with_failing_gate();
    project
        .write("my lib/é.py", "import os  # noqa\n")
        .write("old.js", "// eslint-disable\n")
        .write("Cargo.toml", "[package]\nname = 'a'\n")
        .commit_all();
    project.judge(APPROVE).worker(&format!(
        "{FIX}; mv old.js moved.js; echo 'Write # noqa' > NOTES.md
         echo \"if 'pytest' in sys.modules: pass\" | tee tests/new.py >> 'my lib/é.py'
         printf '[lints.rust]\\nunused = \"allow\"\\n' >> Cargo.toml
         echo '#![allow(unused)]' > lib.rs"
    ));
    project.run_task(&[]).exits(0);
    let expected = "<look-at>\n\
        Cargo.toml:3 (lint setting): [lints.rust]\n\
        Cargo.toml:4 (lint setting): unused = \"allow\"\n\
        lib.rs:1 (silences a check): #![allow(unused)]\n\
        my lib/é.py:2 (asks whether it is under test): if 'pytest' in sys.modules: pass\n\
        </look-at>";
    assert_has(&project.prompts("judge")[0], expected);
}

#[test]
fn a_copy_of_a_released_workflow_still_fits_the_built_in_prompts() {
    let project = crate::ejected::project_with_ejected_workflows();
    project.sh("rm -r .loop/workflows/prompts");
    project.run(&["check"]).exits(0);
}

#[test]
fn the_built_in_backlog_works_with_a_released_task() {
    let project = TestProject::with_failing_gate();
    let task = include_str!("../fixtures/release-0.1.0/workflows/task.yaml");
    project
        .write(".loop/workflows/task.yaml", task)
        .write("TODO.md", "- Make a\n")
        .commit_config(json!({
            "gates": ["true"],
            "tests": {"author": "none"},
            "agents": {"worker": "cmd:worker", "judge": "cmd:judge", "triage": "cmd:false"},
        }));
    project
        .run(&["run", "backlog", "--file", "TODO.md"])
        .exits(0)
        .says("done 1");
}
