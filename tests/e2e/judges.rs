//! Tests of what a judge is shown and returns, of judges that run at once, and of roles that are
//! chosen during a run.

use serde_json::json;

use crate::harness::{APPROVE, FIX, TestProject, assert_has, assert_lacks};
use crate::session::{assert_session_stops, in_session, stop};

const REJECT: &str = r#"echo '{"criteria_met": false, "reason": "it leaks"}'"#;
const MAJORITY: &str = include_str!("../../docs/examples/majority.yaml");

/// Creates a project whose roles `first`, `second` and `third` run these scripts.
fn project_with_three_judges(scripts: [&str; 3]) -> TestProject {
    let project = TestProject::with_failing_gate();
    let mut agents = json!({"worker": "cmd:worker", "judge": "cmd:judge"});
    for (role, script) in ["first", "second", "third"].into_iter().zip(scripts) {
        project.agent(role, script);
        agents[role] = format!("cmd:{role}").into();
    }
    project.commit_config(json!({"agents": agents}));
    project
}

#[test]
fn a_judge_sees_what_was_committed_since_the_branch_forked() {
    let project = TestProject::with_failing_gate();
    project.sh(
        "git branch old; echo committed > new.txt; git add -A; git commit -qm New; \
         git checkout -q old; echo elsewhere > other.txt; git add -A; git commit -qm Other; \
         git checkout -q -",
    );
    project
        .run_workflow("states: [{name: look, judge: Good?, since: old}]", &[])
        .exits(0);
    let prompt = &project.prompts("judge")[0];
    assert_has(prompt, "+committed");
    assert_lacks(prompt, "elsewhere");
}

#[test]
fn a_judge_with_no_change_since_a_commit_fails_unasked() {
    let project = TestProject::with_failing_gate();
    project
        .run_workflow("states: [{name: look, judge: Good?, since: HEAD}]", &[])
        .exits(1);
    assert!(project.prompts("judge").is_empty());
}

#[test]
fn a_pass_on_an_empty_diff_is_warned_of() {
    let project = TestProject::with_failing_gate();
    project
        .run_workflow("states: [{name: look, judge: Good?}]", &[])
        .exits(0);
    assert_has(&project.warnings(), "since");
}

#[test]
fn a_judge_is_asked_again_if_a_returned_field_has_the_wrong_shape() {
    let project = TestProject::with_failing_gate();
    project.judge(
        r#"[ $CALL = 1 ] && line='"seven"' || line=7
           echo "{\"criteria_met\": true, \"reason\": \"r\", \"found\": [{\"line\": $line}]}""#,
    );
    let workflow = "outputs: {line: '{{ states.look.data.found[0].line }}'}\n\
        states: [{name: look, judge: Good?, commits: [], returns: {found: [{line: int}]}}]";
    let status = project.run_workflow(workflow, &["--json"]).exits(0).json();
    assert_eq!(status["outputs"]["line"], 7);
    assert_has(&project.prompts("judge")[1], "`found[0].line` is not");
}

#[test]
fn judges_run_at_once_and_a_majority_commits_with_a_warning() {
    let meet = |then: &str| {
        format!(
            "until [ -e $OUT/first.1 -a -e $OUT/second.1 -a -e $OUT/third.1 ]; \
             do sleep 0.02; done; {then}"
        )
    };
    let project = project_with_three_judges([&meet(APPROVE), &meet(REJECT), &meet(APPROVE)]);
    project.run_workflow(MAJORITY, &["Fix it"]).exits(0);
    assert_eq!(project.last_commit_files(), "app.txt");
    assert_has(&project.warnings(), "passed without `codex`: it leaks");
}

#[test]
fn a_minority_commits_nothing_and_the_worker_hears_the_objections() {
    let project = project_with_three_judges([REJECT, REJECT, APPROVE]);
    let commits = project.commit_count();
    project.run_workflow(MAJORITY, &["Fix it"]).exits(1);
    assert_eq!(project.commit_count(), commits);
    assert_has(&project.prompts("worker")[1], "`codex`: it leaks");
}

#[test]
fn a_judge_that_edits_the_work_loses_its_vote_and_the_others_keep_theirs() {
    let edit = format!("echo fixed by me > app.txt; {APPROVE}");
    let project = project_with_three_judges([&edit, APPROVE, APPROVE]);
    project.run_workflow(MAJORITY, &["Fix it"]).exits(0);
    assert_eq!(project.sh("git show HEAD:app.txt"), "fixed");
    assert_has(&project.warnings(), "passed without `claude`");
}

#[test]
fn an_outvoted_member_is_no_evidence() {
    let project = project_with_three_judges([APPROVE, REJECT, APPROVE]);
    let workflow = MAJORITY.replace("[gates, vote]", "[gates, codex]");
    project
        .run_workflow(&workflow, &["Fix it"])
        .exits(2)
        .says("missing-evidence");
}

#[test]
#[cfg(debug_assertions)]
fn a_vote_survives_kills_throughout() {
    let project = project_with_three_judges([APPROVE, REJECT, APPROVE]);
    let commits = project.commit_count();
    let workflow = project.write_workflow(MAJORITY);
    assert!(project.run_killed_within(90, &["run", &workflow, "Fix it"], 0) > 1);
    assert_eq!(project.commit_count(), commits + 1);
}

#[test]
fn a_vote_decides_on_a_live_sessions_work() {
    let project = project_with_three_judges([APPROVE, REJECT, APPROVE]);
    let workflow = project.write_workflow(MAJORITY);
    in_session(&project, "A", &["run", &workflow, "Fix it"]).exits(0);
    project.sh(FIX);
    assert_session_stops(&stop(&project, "A", "It is fixed."), "done");
    assert_eq!(project.last_commit_files(), "app.txt");
}

#[test]
fn the_third_attempt_goes_to_the_stronger_agent() {
    let project = TestProject::with_failing_gate();
    project
        .agent("cheap", "echo broken $CALL > app.txt")
        .agent("strong", FIX)
        .commit_config(json!({"agents": {"cheap": "cmd:cheap", "strong": "cmd:strong", "worker": "cmd:worker"}}));
    let workflow = include_str!("../../docs/examples/escalate.yaml");
    project.run_workflow(workflow, &["Fix it"]).exits(0);
    let calls = ["cheap", "strong"].map(|name| project.prompts(name).len());
    assert_eq!(calls, [2, 1]);
}
