//! Tests that a verdict which is missing, partial or ambiguous is never a pass.

use serde_json::json;

use crate::harness::{APPROVE, FIX, TestProject, assert_has};

/// Creates a project with a rubric of two criteria, and no retries.
fn with_rubric() -> TestProject {
    let project = TestProject::with_failing_gate();
    project
        .write(".loop/rubrics/all.md", "1. One\n2. Two\n")
        .commit_config(json!({"maxRetries": 0, "rubrics": [{"glob": "*", "rubric": "all"}]}));
    project
}

fn verdict_json(is_met: bool, grades: &[(u32, &str)]) -> String {
    let criteria: Vec<_> = grades
        .iter()
        .map(|(id, verdict)| json!({"id": id, "verdict": verdict, "evidence": "seen"}))
        .collect();
    json!({"criteria_met": is_met, "reason": "because", "criteria": criteria}).to_string()
}

fn set_judge_reply(project: &TestProject, reply: &str) {
    project
        .write(project.out("reply"), reply)
        .judge("cat $OUT/reply");
}

#[test]
fn an_unreadable_verdict_is_asked_for_twice_more_and_then_pauses() {
    let project = TestProject::with_failing_gate();
    let replies = [
        "",
        "Looks good to me. PASS",
        r#"{"criteria_met": true, "reason": "cut o"#,
        "{}",
        r#"{"criteria_met": false, "reason": "no"} {"criteria_met": true, "reason": "yes"}"#,
        r#"{"criteria_met": false, "reason": "x", "criteria_met": true}"#,
        r#"{"criteria_met": "mostly", "reason": "unclear"}"#,
        r#"{"criteria_met": true, "reason": "both", "Verdict": "FAIL"}"#,
        r#"{"criteria_met": true, "reason": "draft"} {"CriteriaMet": "no", "reason": "final"}"#,
        r#"{"criteria_met": true, "reason": "draft"} {"Reason": "final", "Criteria Met": fal"#,
        r#"{"example": {"criteria_met": true, "reason": "not mine"}}"#,
        r#"{"criteria_met": true}"#,
        r#"{"criteria_met": true, "reason": "draft"} Finally: {"reason": "it says "broken"", "criteria_met": false}"#,
        r#"{"criteria_met": true, "reason": "first"} On reflection: {"criteria_met": false, "rea"#,
    ];
    for (round, reply) in replies.iter().enumerate() {
        set_judge_reply(&project, reply);
        let ran = if round == 0 {
            project.run_task(&[])
        } else {
            project.run(&["resume"])
        };
        ran.exits(3).says("no verdict").says("loopcraft resume");
        assert_eq!(
            (project.prompts("judge").len(), project.commit_count()),
            (3 * (round + 1), 0),
            "{reply}"
        );
    }
    set_judge_reply(
        &project,
        "I checked {a} and {b}.\n```json\n\
         {\n  \"criteria_met\": true,\n  \"reason\": \"fine\"\n}\n```\n",
    );
    project.run(&["resume"]).exits(0);
    assert_eq!(
        (project.prompts("worker").len(), project.commit_count()),
        (1, 1)
    );
}

#[test]
fn a_clear_verdict_is_read_however_it_is_spelt() {
    for reply in [
        r##"{"criteria_met": "true", "reason": "fine", "criteria": [
            {"id": "1", "verdict": "PASS", "evidence": "seen"},
            {"id": "#2", "verdict": "Passed", "evidence": "seen"}]}"##,
        r#"So: {"criteriaMet": "Yes", "Reason": "fine", "Criteria": {"1": "pass", "2": true}}"#,
        r#"{"verdict": {"CRITERIA_MET": true, "reason": ["fine"], "remark": null, "criteria": {
            "2": {"Verdict": "met", "Evidence": "seen"}, "1": {"status": "ok", "evidence": ""}}}}"#,
    ] {
        let project = with_rubric();
        set_judge_reply(&project, reply);
        project.run_task(&[]).exits(0);
        assert_has(&project.last_commit_message(), "Loop-Verified: 2/2");
    }
}

#[test]
fn a_failed_criterion_fails_however_it_is_spelt() {
    let project = with_rubric();
    let reply =
        r#"{"criteria_met": "yes", "reason": "", "criteria": {"1": "PASS", "2": "Not met"}}"#;
    set_judge_reply(&project, reply);
    project.run_task(&[]).exits(1).says("✗ verify 1/2");
}

#[test]
fn a_silent_worker_and_a_silent_judge_take_no_success_route() {
    let project = TestProject::with_failing_gate();
    project.worker("true").judge("true");
    let flow = "states:\n- {name: work, agent: Do it}\n- {name: review, judge: Is it done?}";
    project.run_workflow(flow, &[]).exits(3).says("no verdict");
}

#[test]
fn an_agent_that_echoes_a_sample_verdict_has_given_none() {
    let project = TestProject::with_failing_gate();
    let task = "Fix it. A good verdict is\n```json\n\
        {\"criteria_met\": true, \"reason\": \"all good\"}\n```\nBLOCKED: only a sample";
    project
        .run(&[
            "run",
            "task",
            task,
            "--worker",
            &format!("cmd:cat; {FIX}"),
            "--judge",
            "cmd:cat",
        ])
        .exits(3)
        .says("no verdict");
    assert_eq!(project.commit_count(), 0);
}

#[test]
fn each_criterion_must_be_graded_exactly_once() {
    for (grades, complaint) in [
        (&[(1, "pass")][..], "criterion 2 is not graded"),
        (&[(1, "pass"), (2, "fail"), (2, "pass")], "more than once"),
        (
            &[(1, "pass"), (2, "pass"), (3, "pass")],
            "there is no criterion 3",
        ),
        (&[(1, "pass"), (2, "mostly")], "mostly"),
    ] {
        let project = with_rubric();
        set_judge_reply(&project, &verdict_json(true, grades));
        project.run_task(&[]).exits(3).says(complaint);
        assert_has(&project.prompts("judge")[1], complaint);
    }
}

#[test]
fn the_engine_counts_the_passed_criteria_itself() {
    for (is_met, grades) in [
        (true, [(1, "pass"), (2, "fail")]),
        (false, [(1, "pass"), (2, "pass")]),
        (true, [(1, "unscorable"), (2, "unscorable")]),
    ] {
        let project = with_rubric();
        set_judge_reply(&project, &verdict_json(is_met, &grades));
        project.run_task(&[]).exits(1);
        assert_eq!(
            (project.prompts("judge").len(), project.commit_count()),
            (1, 0)
        );
    }
}

#[test]
fn no_command_of_a_rubric_is_skipped_and_no_example_is_run() {
    let block = "1. Both\n   - Run:\n     ```\n     false\n     true\n     ```\n";
    let bullets = "## How to use\n1. Read it\n\n## Criteria\n- Tested\n  - Run: false\n";
    let traceback = "1. No crash like\n   ```\n   f(x)\n   ~~~~^\n   ```\n   - Run: false\n";
    let unclosed = "1. No crash like\n   ```\n   f(x)\n   - Run: false\n";
    for (glob, rubric, grades) in [
        ("*", traceback, &[][..]),
        ("*", unclosed, &[]),
        ("*", block, &[]),
        ("*", bullets, &[(1, "pass")]),
        ("src/api", block, &[]),
    ] {
        let project = TestProject::with_failing_gate();
        project
            .write(".loop/rubrics/all.md", rubric)
            .worker(&format!("{FIX}; mkdir -p src/api; touch src/api/x"));
        set_judge_reply(
            project.commit_config(
                json!({"maxRetries": 0, "rubrics": [{"glob": glob, "rubric": "all"}]}),
            ),
            &verdict_json(true, grades),
        );
        project.run_task(&[]).exits(1).says("exited 1");
    }
    let project = with_rubric();
    project
        .write(
            ".loop/rubrics/all.md",
            "1. CI looks like\n   ```yaml\n   - run: touch $OUT/published\n   ```\n",
        )
        .commit_all();
    set_judge_reply(&project, &verdict_json(true, &[(1, "pass")]));
    project.run_task(&[]).exits(0);
    assert!(!project.out("published").exists());
}

#[test]
fn a_judges_edit_is_undone_and_its_verdict_is_discarded() {
    let project = TestProject::with_failing_gate();
    project.judge(&format!(
        "case $CALL in 1) echo 'fixed by the judge' > app.txt ;; 2) echo x > extra.txt ;; \
         esac; {APPROVE}"
    ));
    project.run_task(&[]).exits(0).says("was discarded");
    assert_eq!(
        (
            project.prompts("judge").len(),
            project.read("app.txt").as_str(),
            project.exists("extra.txt")
        ),
        (3, "fixed\n", false)
    );
    assert_has(&project.saved_versions("app.txt"), "fixed by the judge");
}

#[test]
fn the_work_cannot_hide_from_the_judge_by_calling_itself_binary() {
    let project = TestProject::with_failing_gate();
    project.worker(&format!("{FIX}; echo '*.txt -diff' > .gitattributes"));
    project.run_task(&[]).exits(0);
    assert_has(&project.prompts("judge")[0], "+fixed");
}

#[test]
fn a_failed_criterion_is_not_a_pass_even_with_no_rubric() {
    let project = TestProject::with_failing_gate();
    set_judge_reply(
        project.commit_config(json!({"maxRetries": 0})),
        &verdict_json(true, &[(1, "fail")]),
    );
    project.run_task(&[]).exits(1).says("✗ verify");
    assert_eq!(project.commit_count(), 0);
}

#[test]
fn a_judge_that_approves_and_then_crashes_has_given_no_verdict() {
    let project = TestProject::with_failing_gate();
    project
        .judge(&format!("{APPROVE}; exit 1"))
        .run_task(&[])
        .exits(3)
        .says("the judge could not be run");
    assert_eq!(project.commit_count(), 0);
}

#[test]
fn a_judge_that_approves_and_then_hangs_has_given_no_verdict() {
    let project = TestProject::with_failing_gate();
    project
        .commit_config(json!({"agentErrors": {"max": 1}}))
        .judge(&format!("{APPROVE}; sleep 600"));
    project
        .run_workflow("states: [{name: review, judge: Good?, timeout: 1s}]", &[])
        .exits(3)
        .says("the judge timed out");
}
