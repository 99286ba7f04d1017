//! Tests of `tests.strict`.

use serde_json::json;

use crate::harness::{TestProject, assert_has};
use crate::scripted_suite::{
    BREAK_ADD, COMMENT, GATE, green_project, red_project, reporting, take_runs,
};

const NEW_TESTS: &str = "printf 'test_double() {\\n  [ \"$(double 2)\" = 4 ]\\n}\\n\
                         test_nothing() {\\n  true\\n}\\n' > tests/new.sh";
const ADD_DOUBLE: &str = "echo 'double() { add $1 $1; }' >> app.sh";

fn strict_project() -> TestProject {
    green_project(json!({"strict": true}))
}

/// Returns a project whose code needs the ignored file `deps/lib.sh`, which `setup` may install.
fn project_with_dependency(setup: Option<&str>) -> TestProject {
    let project = strict_project();
    project.sh("echo deps/ >> .gitignore; echo '. ./deps/lib.sh' >> app.sh");
    project.write("deps/lib.sh", "").write("deps.lock", "1");
    project.commit_config(json!({
        "gates": [reporting(GATE)],
        "tests": {"strict": true},
        "worktree": {"setup": setup},
        "maxRetries": 0,
    }));
    project
}

const INSTALL: &str = "echo >> $OUT/installs; mkdir -p deps; touch deps/lib.sh";

fn installs(project: &TestProject) -> usize {
    project.read(project.out("installs")).len()
}

#[test]
fn strict_adds_three_runs_and_reports_on_the_new_tests() {
    let project = strict_project();
    project.worker(&format!("{ADD_DOUBLE}; {NEW_TESTS}"));
    project.run_task(&[]).exits(0);
    let runs = take_runs(&project);
    assert_eq!(runs.len(), 2 + 3);
    assert_eq!(runs.iter().filter(|folder| *folder == "clean.1").count(), 1);
    let prompt = &project.prompts("judge")[0];
    assert_has(prompt, "fail without the change: tests/new.sh::test_double");
    assert_has(
        prompt,
        "pass without the change too: tests/new.sh::test_nothing",
    );
    assert_eq!(project.last_commit_files(), "app.sh tests/new.sh");
}

#[test]
fn a_new_test_file_cannot_repair_the_old_tests() {
    let project = strict_project();
    project.worker(&format!(
        "{BREAK_ADD}; echo 'patch_app() {{ add() {{ echo 5; }}; }}' > tests/a.sh"
    ));
    project
        .run_task(&[])
        .exits(1)
        .says("without the new tests/a.sh");
}

#[test]
fn work_that_needs_the_users_uncommitted_file_fails() {
    let project = strict_project();
    project
        .write("draft.sh", "")
        .worker("echo '. ./draft.sh' >> app.sh");
    project
        .run_task(&["--allow-dirty"])
        .exits(1)
        .says("not in a clean checkout");
    assert_eq!(project.commit_count(), 0);
}

#[test]
fn a_patched_dependency_does_not_count() {
    let project = project_with_dependency(Some(INSTALL));
    project.worker("echo 'add() { echo 5; }' > deps/lib.sh; sed -i.bak /^add/d app.sh; rm *.bak");
    project
        .run_task(&[])
        .exits(1)
        .says("not in a clean checkout");
}

#[test]
fn the_clean_checkout_stays_warm_until_a_dependency_changes() {
    let project = project_with_dependency(Some(INSTALL));
    project.run_task(&[]).exits(0);
    project.run_task(&[]).exits(0);
    assert_eq!(installs(&project), 1);
    project.worker("echo 2 > deps.lock").run_task(&[]).exits(0);
    assert_eq!(installs(&project), 2);
}

#[test]
fn a_clean_checkout_that_an_agent_touched_is_made_again() {
    let project = project_with_dependency(Some(INSTALL));
    project.run_task(&[]).exits(0);
    project.worker(
        "echo 'add() { echo 5; }' | tee deps/lib.sh \
         $HOME/.local/state/loopcraft/worktrees/*/clean.1/deps/lib.sh; \
         sed -i.bak /^add/d app.sh; rm *.bak",
    );
    project
        .run_task(&[])
        .exits(1)
        .says("not in a clean checkout");
}

#[test]
fn a_checkout_that_cannot_work_pauses_and_names_the_setting() {
    let project = project_with_dependency(None);
    project.run_task(&[]).says("worktree.setup");
    assert_eq!(project.status()["status"], "paused");
    assert_eq!(project.prompts("worker").len(), 1);
}

#[test]
fn a_known_failure_is_accepted_in_the_clean_checkout_too() {
    let project = red_project(json!({"strict": true, "known_failures": "allow"}));
    project.worker(COMMENT).run_task(&[]).exits(0);
    assert!(take_runs(&project).contains(&"clean.1".to_owned()));
}

#[test]
fn clean_removes_the_clean_checkout() {
    let project = strict_project();
    project.run_task(&[]).exits(0);
    project.run(&["clean"]).exits(0).says("clean.1");
    assert_eq!(project.sh("git worktree list").lines().count(), 1);
}
