//! Tests of what could keep a run from ever ending.

use serde_json::json;

use crate::harness::{APPROVE, FIX, TestProject, assert_has};

fn is_resumed_after_a_rename(flags: &[&str]) {
    let mut project = TestProject::with_failing_gate();
    project.judge("exit 1").run_task(flags).exits(3);
    let renamed = project.dir.with_file_name("renamed");
    std::fs::rename(&project.dir, &renamed).unwrap();
    project.dir = renamed;
    project.judge(APPROVE).run(&["resume"]).exits(0);
    assert_has(
        &project.sh("git log --branches --format=%B"),
        "Loop-Verified",
    );
    assert_eq!(project.prompts("worker").len(), 1);
}

#[test]
fn a_run_is_resumed_in_a_renamed_repository() {
    is_resumed_after_a_rename(&[]);
}

#[test]
fn a_worktree_run_is_resumed_in_a_renamed_repository() {
    is_resumed_after_a_rename(&["--isolated"]);
}

#[test]
fn runs_that_start_at_once_get_different_branches() {
    let project = TestProject::with_failing_gate();
    project.git_hook("reference-transaction", "[ $1 != prepared ] || sleep 0.1");
    let flow = project.write_workflow(
        "defaults: {worktree: true, branch: night}\n\
         states: [{name: a, run: touch new}, {name: b, commit: Add it}]",
    );
    for running in [(); 4].map(|()| project.spawn(&["run", &flow])) {
        running.wait().exits(0);
    }
    assert_eq!(project.sh("git branch --list 'night*'").lines().count(), 4);
}

#[test]
fn a_hook_that_times_out_is_called_that_and_costs_no_attempt() {
    let project = TestProject::with_failing_gate();
    project
        .git_hook("pre-commit", "sleep 600")
        .write("app.txt", "old\n");
    let flow = "states: [{name: a, run: touch new}, {name: b, commit: Add it, timeout: 1s}]";
    let ran = project.run_workflow(flow, &["--allow-dirty"]);
    ran.exits(3).says("the pre-commit hook timed out after 1s");
}

#[test]
fn a_filter_that_hangs_pauses_the_run() {
    let project = TestProject::with_failing_gate();
    project.write(".gitattributes", "*.slow filter=slow\n");
    project.commit_config(json!({"timeouts": {"step": "10s"}}));
    project.sh("git config filter.slow.clean 'sleep 600'");
    project.worker(&format!("echo x > a.slow; {FIX}"));
    project
        .run_task(&[])
        .exits(3)
        .says("`git update-index` timed out after 10s");
}

#[test]
#[ignore = "needs the `script` of util-linux"]
fn a_prompt_for_a_passphrase_is_named_at_once() {
    let project = TestProject::with_failing_gate();
    project.write_executable(&project.bin().join("signer"), "read passphrase < /dev/tty");
    project.sh("git config commit.gpgsign true; git config gpg.program signer");
    let printed = project.sh("script -qc '\"$LOOPCRAFT\" run task Fix --quiet' /dev/null");
    assert_has(&printed, "asked for input on the terminal");
}

#[test]
fn vars_that_double_meet_a_limit() {
    let flow = "states:\n- {name: i, set: {x: [1]}}\n\
                - {name: a, max: 40, set: {x: '{{ vars.x + vars.x }}'}, on: {ok: a}}";
    let ran = TestProject::empty().run_workflow(flow, &["--quiet"]);
    ran.exits(3).says("`vars` would be larger than the limit");
}

#[test]
#[ignore = "needs user namespaces"]
fn a_read_only_folder_does_not_stop_the_removal_of_a_worktree() {
    let project = TestProject::with_failing_gate();
    project.write(".gitignore", "cache/\n").commit_all();
    project.worker(&format!(
        "mkdir -p cache/a; touch cache/a/b; chmod 555 cache/a; {FIX}"
    ));
    project.run_task(&["--isolated"]).exits(0);
    let worktree = project.status()["workdir"].as_str().unwrap().to_owned();
    project.run_as_user(1000, &["clean"]).exits(0);
    assert!(!project.exists(worktree));
}

fn project_whose_set_up_rewrites_a_file() -> TestProject {
    let project = TestProject::with_failing_gate();
    let config = json!({"worktree": {"setup": "echo a > deps.lock"}});
    project
        .write("deps.lock", "a extra\n")
        .commit_config(config);
    project
}

#[test]
fn the_work_may_change_a_file_that_the_set_up_rewrote() {
    let project = project_whose_set_up_rewrites_a_file();
    project.worker(&format!("echo b >> deps.lock; {FIX}"));
    project.run_task(&["--worktree", "work"]).exits(0);
    assert_eq!(project.sh("git show work:deps.lock"), "a\nb");
    assert_eq!(project.warnings(), "");
}

#[test]
fn what_the_set_up_rewrote_is_not_committed_and_keeps_no_worktree() {
    let project = project_whose_set_up_rewrites_a_file();
    project.run_task(&["--worktree", "work"]).exits(0);
    project
        .worker("touch more")
        .run_task(&["--worktree", "work"])
        .exits(0);
    assert_eq!(project.sh("git show work:deps.lock"), "a extra");
    assert_eq!(
        project.run(&["clean", "--json"]).exits(0).json()["kept"],
        json!([])
    );
}
