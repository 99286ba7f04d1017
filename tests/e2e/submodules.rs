//! Tests of submodules in a run's worktrees.

use serde_json::{Value, json};

use crate::harness::{FIX, TestProject, assert_has};

const COMMIT_IN_LIB: &str =
    "cd lib; echo new > part; git commit -qam New; git rev-parse HEAD > \"$OUT/commit\"";

/// The submodule `lib` has the file `part`. Its remote is gone, as it is without a network.
fn project_with_submodule(config: Value) -> TestProject {
    let project = TestProject::with_failing_gate();
    project.sh("git init -q \"$OUT/lib\"; (cd \"$OUT/lib\"; echo old > part; git add part; git commit -qm Old)
         git -c protocol.file.allow=always submodule add -q \"$OUT/lib\" lib; mv \"$OUT/lib\" \"$OUT/gone\"");
    project.commit_config(config);
    project
}

#[test]
fn a_submodule_is_checked_out_in_a_worktree_and_in_the_clean_checkout() {
    let config = json!({"gates": ["grep -q old lib/part"], "tests": {"strict": true}});
    let ran = project_with_submodule(config).run_task(&["--isolated"]);
    ran.exits(0).says("the gates pass in a clean checkout");
}

#[test]
fn the_users_uncommitted_work_in_a_submodule_is_put_back() {
    let project = project_with_submodule(json!({}));
    project
        .write("lib/part", "edited\n")
        .write("lib/notes", "new\n");
    project.worker(&format!(
        "git submodule foreach 'git reset --hard; git clean -fdx'; {FIX}"
    ));
    project.run_task(&["--allow-dirty"]).exits(0);
    assert_eq!(project.sh("cat lib/part lib/notes"), "edited\nnew");
}

#[test]
fn a_commit_in_a_worktrees_submodule_is_saved_in_the_users() {
    let project = project_with_submodule(json!({"gates": ["grep -q new lib/part"]}));
    project
        .worker(COMMIT_IN_LIB)
        .run_task(&["--worktree", "work"])
        .exits(0);
    assert_has(&project.warnings(), "of the submodule lib is not pushed");
    project.run(&["clean"]).exits(0).says("removed");
    let part =
        project.sh("git -C lib gc -q --prune=now; git -C lib show $(git rev-parse work:lib):part");
    assert_eq!(part, "new");
}

#[test]
fn an_items_commit_in_a_submodule_is_checked_and_lands() {
    let project = project_with_submodule(json!({
        "gates": ["cat lib/part >> \"$OUT/seen\""],
        "agents": {"worker": "cmd:worker", "judge": "cmd:judge", "triage": "cmd:triage"},
        "tests": {"author": "none"},
        "backlog": {"file": "BACKLOG.md"},
    }));
    project
        .write("BACKLOG.md", "- Renew the part\n- Add a file\n")
        .commit_all();
    project.agent("triage", r#"echo '{"order": [], "skip": {}}'"#);
    project.worker(&format!(
        "if [ $CALL = 1 ]; then {COMMIT_IN_LIB}; else cp lib/part copy; fi"
    ));
    let status = project.run(&["run", "backlog", "--json"]).exits(0).json();
    let branch = status["branch"].as_str().unwrap();
    let part = project.sh(&format!(
        "git -C lib show $(git rev-parse {branch}:lib):part"
    ));
    assert_eq!(part, "new");
    assert_eq!(project.sh(&format!("git show {branch}:copy")), "new");
}

#[test]
fn a_clone_that_the_user_lacks_is_kept_with_its_commit() {
    let setup = "git -c protocol.file.allow=always submodule update --init -q";
    let project = project_with_submodule(json!({"gates": [], "worktree": {"setup": setup}}));
    project
        .sh("git submodule deinit -q -f lib; rm -rf .git/modules; mv \"$OUT/gone\" \"$OUT/lib\"");
    project
        .worker(COMMIT_IN_LIB)
        .run_task(&["--worktree", "work"])
        .exits(0);
    project.run(&["clean"]).exits(0).says("cleaned/work");
    let git = "git --git-dir=.git/loopcraft/cleaned/work/submodules.git/lib --work-tree=.";
    assert_eq!(
        project.sh(&format!("{git} show $(cat \"$OUT/commit\"):part")),
        "new"
    );
}
