//! Tests of `--worktree`, `--isolated` and `clean`.

use rustix::process::Signal;
use serde_json::json;

use crate::harness::{APPROVE, FIX, TestProject, assert_has, eventually};

fn workdir(project: &TestProject) -> std::path::PathBuf {
    project.status()["workdir"].as_str().unwrap().into()
}

#[test]
fn a_named_worktree_is_made_then_reused_and_the_checkout_is_untouched() {
    let project = TestProject::with_failing_gate();
    project
        .commit_config(json!({"worktree": {"setup": "echo \"$LOOPCRAFT_CHECKOUT\" > $OUT/setup"}}))
        .write("app.txt", "my edit\n");
    let checkout = "git rev-parse HEAD; git status --porcelain --ignored; cat app.txt";
    let before = project.sh(checkout);
    assert_eq!(
        project
            .run_task(&["--worktree", "Fix It!", "--json"])
            .exits(0)
            .json()["branch"],
        "fix-it"
    );
    project
        .worker("cp app.txt second.txt")
        .run_task(&["--worktree", "fix-it"])
        .exits(0);
    assert_eq!(
        (
            project.sh("git show fix-it:second.txt").as_str(),
            project.sh(checkout)
        ),
        ("fixed", before)
    );
    assert!(workdir(&project).starts_with(project.home().join(".local/state/loopcraft")));
    assert_eq!(
        project.read(project.out("setup")).trim(),
        project.dir.to_str().unwrap()
    );
    project.worker(FIX);
    assert_eq!(
        project
            .run_task(&["--worktree", "main", "--json"])
            .exits(0)
            .json()["branch"],
        "main-1"
    );
}

#[test]
fn gates_and_judges_look_at_the_worktree_not_the_green_checkout() {
    let project = TestProject::with_failing_gate();
    project
        .write("app.txt", "fixed\n")
        .commit_config(json!({"gates": ["pwd -P > $OUT/gate; sh tests/app.sh"]}));
    project
        .worker(
            "if [ $CALL = 1 ]; then echo spoilt > app.txt; else echo 'fixed more' > app.txt; fi",
        )
        .judge(&format!("pwd -P > $OUT/judged; {APPROVE}"));
    project
        .run_task(&["--isolated"])
        .exits(0)
        .says("app says spoilt");
    for record in ["gate", "judged"] {
        assert_eq!(
            project.read(project.out(record)).trim(),
            workdir(&project).to_str().unwrap()
        );
    }
}

#[test]
fn a_failed_set_up_or_missing_hooks_pause_before_any_agent() {
    let project = TestProject::with_failing_gate();
    project.write(".gitignore", ".husky/_\n").write_executable(
        &project.dir.join(".husky/_/pre-commit"),
        "touch $OUT/hooked",
    );
    project
        .commit_config(json!({"worktree": {"setup": "install-deps"}}))
        .sh("git config core.hooksPath .husky/_");
    project
        .agent("install-deps", "echo NO-NETWORK; false")
        .run_task(&["--isolated"])
        .exits(3)
        .says("NO-NETWORK");
    project
        .agent("install-deps", "true")
        .run(&["resume"])
        .exits(3)
        .says("hooks folder");
    assert!(project.prompts("worker").is_empty());
    project
        .agent("install-deps", "cp -R \"$LOOPCRAFT_CHECKOUT/.husky\" .")
        .run(&["resume"])
        .exits(0);
    assert!(project.out("hooked").exists());
}

#[test]
fn a_vanished_worktree_is_rebuilt_with_the_work_in_it() {
    let project = TestProject::with_failing_gate();
    project
        .worker(&format!("{FIX}; touch new.txt"))
        .run_task(&["--worktree", "w", "--max-agent-calls", "1"])
        .exits(3);
    std::fs::remove_dir_all(workdir(&project)).unwrap();
    project
        .run(&["resume", "--max-agent-calls", "9"])
        .exits(0)
        .says("vanished");
    assert_eq!(
        (
            project.sh("git show --format= --name-only w").as_str(),
            project.prompts("worker").len()
        ),
        ("app.txt\nnew.txt", 1)
    );
}

#[test]
fn a_worktree_that_vanishes_between_steps_is_rebuilt_too() {
    let project = TestProject::with_failing_gate();
    let flow = "states:\n- {name: work, agent: Go}\n- {name: vanish, run: 'rm -rf \"$PWD\"'}\n\
        - {name: test, use: gates}\n- {name: commit, commit: Fix, requires: test}";
    project
        .run_workflow(flow, &["--worktree", "w"])
        .exits(0)
        .says("vanished");
    assert_eq!(project.sh("git show w:app.txt"), "fixed");
}

#[test]
fn a_resume_waits_for_a_worktree_that_git_is_still_filling() {
    let project = TestProject::with_failing_gate();
    let filter = "touch $OUT/filling; until [ -e $OUT/killed ] || [ ! -d $OUT ]; do sleep 0.02; \
        done; sleep 1; cat";
    project
        .write_executable(&project.bin().join("slow"), filter)
        .write("large", "whole")
        .commit_all();
    project
        .sh("git config filter.slow.smudge slow; echo 'large filter=slow' > .git/info/attributes");
    let running = project.spawn(&[
        "run",
        &project.write_workflow("states: [{name: a, run: grep whole large}]"),
        "--isolated",
    ]);
    project.wait_for("filling");
    running.kill();
    project
        .write(project.out("killed"), "")
        .run(&["resume"])
        .exits(0);
}

#[test]
fn what_the_user_does_to_git_meanwhile_is_never_undone() {
    let project = TestProject::with_failing_gate();
    let in_checkout = |script: &str| format!("{FIX}; cd '{}'; {script}", project.dir.display());
    project.worker(&in_checkout(
        "git remote add up /x; git config user.email me@example.invalid; \
         touch .git/hooks/pre-push; echo x >> .git/info/exclude",
    ));
    project.run_task(&["--isolated"]).exits(0);
    assert_eq!(
        project.sh(
            "git remote; git config user.email; ls .git/hooks/pre-push; tail -1 .git/info/exclude"
        ),
        "up\nme@example.invalid\n.git/hooks/pre-push\nx"
    );
    project
        .worker(&in_checkout("git config core.hooksPath /dev/null"))
        .run_task(&["--isolated"])
        .exits(3)
        .says("core.hookspath changed during the step");
    assert_eq!(project.sh("git config core.hooksPath"), "/dev/null");
}

#[test]
fn a_change_to_git_during_a_step_that_is_cut_short_is_still_reported() {
    for (signal, field) in [(Signal::TERM, "reason"), (Signal::KILL, "warnings")] {
        let project = TestProject::with_failing_gate();
        project.worker("git config core.hooksPath /dev/null; touch $OUT/busy; sleep 600");
        let running = project.spawn(&["run", "task", "Fix the app", "--isolated"]);
        project.wait_for("busy");
        running.signal(signal);
        eventually(field, || {
            project.status()[field]
                .to_string()
                .contains("core.hookspath changed during")
        });
    }
}

#[test]
fn a_second_run_in_one_work_tree_is_refused_and_pointed_elsewhere() {
    let project = TestProject::with_failing_gate();
    project.worker(&format!(
        "if [ $CALL = 1 ]; then touch $OUT/busy; until [ -e $OUT/go ]; do sleep 0.05; done; \
         fi; {FIX}"
    ));
    let first = project.spawn(&["run", "task", "First", "--name", "first"]);
    project.wait_for("busy");
    project
        .run_task(&[])
        .exits(2)
        .says("already working")
        .says("--worktree");
    project
        .run(&["resume", "first"])
        .exits(2)
        .says("already running");
    project.run_task(&["--isolated"]).exits(0);
    project.write(project.out("go"), "");
    first.wait().exits(0);
}

#[test]
fn clean_removes_only_what_is_finished_and_saved() {
    let project = TestProject::with_failing_gate();
    project
        .worker(&format!("{FIX}; echo MINE > .env"))
        .run_task(&["--worktree", "landed"])
        .exits(0);
    project
        .run_task(&["--worktree", "paused", "--max-agent-calls", "0"])
        .exits(3);
    project
        .worker("touch only-here.txt; echo 'BLOCKED: stuck'")
        .run_task(&["--worktree", "blocked"])
        .exits(1);
    project
        .run(&["clean", "--dry-run"])
        .exits(0)
        .says("would remove");
    project
        .run(&["clean"])
        .exits(0)
        .says("landed\n")
        .says("is paused")
        .says("uncommitted work: only-here.txt");
    assert_eq!(
        (
            project.sh("git worktree list").lines().count(),
            project.sh("git show landed:app.txt").as_str()
        ),
        (3, "fixed")
    );

    assert_eq!(project.read(".git/loopcraft/cleaned/landed/.env"), "MINE\n");
    project.run(&["clean", "--history"]).exits(0);
    assert_eq!(
        project
            .run(&["runs", "--json"])
            .json()
            .as_array()
            .unwrap()
            .len(),
        2
    );
    assert_has(
        &project.sh("git for-each-ref refs/loopcraft"),
        project.status()["id"].as_str().unwrap(),
    );
    assert_eq!(
        project
            .sh("git for-each-ref --format='%(refname)' refs/loopcraft | cut -d/ -f3 | sort -u")
            .lines()
            .count(),
        2
    );
}
