//! `--worktree`, `--isolated` and `clean`.

use rustix::process::Signal;
use serde_json::json;

use crate::sandbox::{APPROVE, FIX, Sandbox, assert_has, eventually};

fn workdir(sandbox: &Sandbox) -> std::path::PathBuf {
    sandbox.status()["workdir"].as_str().unwrap().into()
}

#[test]
fn a_named_worktree_is_made_then_reused_and_the_checkout_is_untouched() {
    let sandbox = Sandbox::project();
    sandbox
        .config(json!({"worktree": {"setup": "echo \"$LOOPCRAFT_CHECKOUT\" > $OUT/setup"}}))
        .write("app.txt", "my edit\n");
    let checkout = "git rev-parse HEAD; git status --porcelain --ignored; cat app.txt";
    let before = sandbox.sh(checkout);
    assert_eq!(
        sandbox
            .task(&["--worktree", "Fix It!", "--json"])
            .exits(0)
            .json()["branch"],
        "fix-it"
    );
    sandbox
        .worker("cp app.txt second.txt")
        .task(&["--worktree", "fix-it"])
        .exits(0);
    assert_eq!(
        (
            sandbox.sh("git show fix-it:second.txt").as_str(),
            sandbox.sh(checkout)
        ),
        ("fixed", before)
    );
    assert!(workdir(&sandbox).starts_with(sandbox.home().join(".local/state/loopcraft")));
    assert_eq!(
        sandbox.read(sandbox.out("setup")).trim(),
        sandbox.dir.to_str().unwrap()
    );
    sandbox.worker(FIX);
    assert_eq!(
        sandbox
            .task(&["--worktree", "main", "--json"])
            .exits(0)
            .json()["branch"],
        "main-1"
    );
}

#[test]
fn gates_and_judges_look_at_the_worktree_not_the_green_checkout() {
    let sandbox = Sandbox::project();
    sandbox
        .write("app.txt", "fixed\n")
        .config(json!({"gates": ["pwd -P > $OUT/gate; sh tests/app.sh"]}));
    sandbox
        .worker(
            "if [ $CALL = 1 ]; then echo spoilt > app.txt; else echo 'fixed more' > app.txt; fi",
        )
        .judge(&format!("pwd -P > $OUT/judged; {APPROVE}"));
    sandbox
        .task(&["--isolated"])
        .exits(0)
        .says("app says spoilt");
    for record in ["gate", "judged"] {
        assert_eq!(
            sandbox.read(sandbox.out(record)).trim(),
            workdir(&sandbox).to_str().unwrap()
        );
    }
}

#[test]
fn a_failed_set_up_or_missing_hooks_pause_before_any_agent() {
    let sandbox = Sandbox::project();
    sandbox.write(".gitignore", ".husky/_\n").executable(
        &sandbox.dir.join(".husky/_/pre-commit"),
        "touch $OUT/hooked",
    );
    sandbox
        .config(json!({"worktree": {"setup": "install-deps"}}))
        .sh("git config core.hooksPath .husky/_");
    sandbox
        .agent("install-deps", "echo NO-NETWORK; false")
        .task(&["--isolated"])
        .exits(3)
        .says("NO-NETWORK");
    sandbox
        .agent("install-deps", "true")
        .run(&["resume"])
        .exits(3)
        .says("hooks folder");
    assert!(sandbox.prompts("worker").is_empty());
    sandbox
        .agent("install-deps", "cp -R \"$LOOPCRAFT_CHECKOUT/.husky\" .")
        .run(&["resume"])
        .exits(0);
    assert!(sandbox.out("hooked").exists());
}

#[test]
fn a_vanished_worktree_is_rebuilt_with_the_work_in_it() {
    let sandbox = Sandbox::project();
    sandbox
        .worker(&format!("{FIX}; touch new.txt"))
        .task(&["--worktree", "w", "--max-agent-calls", "1"])
        .exits(3);
    std::fs::remove_dir_all(workdir(&sandbox)).unwrap();
    sandbox
        .run(&["resume", "--max-agent-calls", "9"])
        .exits(0)
        .says("vanished");
    assert_eq!(
        (
            sandbox.sh("git show --format= --name-only w").as_str(),
            sandbox.prompts("worker").len()
        ),
        ("app.txt\nnew.txt", 1)
    );
}

#[test]
fn a_worktree_that_vanishes_between_steps_is_rebuilt_too() {
    let sandbox = Sandbox::project();
    let flow = "states:\n- {name: work, agent: Go}\n- {name: vanish, run: 'rm -rf \"$PWD\"'}\n- {name: test, use: gates}\n- {name: commit, commit: Fix, requires: test}";
    sandbox
        .flow(flow, &["--worktree", "w"])
        .exits(0)
        .says("vanished");
    assert_eq!(sandbox.sh("git show w:app.txt"), "fixed");
}

#[test]
fn a_resume_waits_for_a_worktree_that_git_is_still_filling() {
    let sandbox = Sandbox::project();
    let filter = "touch $OUT/filling; until [ -e $OUT/killed ] || [ ! -d $OUT ]; do sleep 0.02; done; sleep 1; cat";
    sandbox
        .executable(&sandbox.bin().join("slow"), filter)
        .write("large", "whole")
        .commit_all();
    sandbox
        .sh("git config filter.slow.smudge slow; echo 'large filter=slow' > .git/info/attributes");
    let running = sandbox.spawn(&[
        "run",
        &sandbox.flow_file("states: [{name: a, run: grep whole large}]"),
        "--isolated",
    ]);
    sandbox.wait_for("filling");
    running.kill();
    sandbox
        .write(sandbox.out("killed"), "")
        .run(&["resume"])
        .exits(0);
}

#[test]
fn what_the_user_does_to_git_meanwhile_is_never_undone() {
    let sandbox = Sandbox::project();
    let in_checkout = |script: &str| format!("{FIX}; cd '{}'; {script}", sandbox.dir.display());
    sandbox.worker(&in_checkout("git remote add up /x; git config user.email me@example.invalid; touch .git/hooks/pre-push; echo x >> .git/info/exclude"));
    sandbox.task(&["--isolated"]).exits(0);
    assert_eq!(
        sandbox.sh(
            "git remote; git config user.email; ls .git/hooks/pre-push; tail -1 .git/info/exclude"
        ),
        "up\nme@example.invalid\n.git/hooks/pre-push\nx"
    );
    sandbox
        .worker(&in_checkout("git config core.hooksPath /dev/null"))
        .task(&["--isolated"])
        .exits(3)
        .says("core.hookspath changed during the step");
    assert_eq!(sandbox.sh("git config core.hooksPath"), "/dev/null");
}

#[test]
fn a_change_to_git_during_a_step_that_is_cut_short_is_still_reported() {
    for (signal, field) in [(Signal::TERM, "reason"), (Signal::KILL, "warnings")] {
        let sandbox = Sandbox::project();
        sandbox.worker("git config core.hooksPath /dev/null; touch $OUT/busy; sleep 600");
        let running = sandbox.spawn(&["run", "task", "Fix the app", "--isolated"]);
        sandbox.wait_for("busy");
        running.signal(signal);
        eventually(field, || {
            sandbox.status()[field]
                .to_string()
                .contains("core.hookspath changed during")
        });
    }
}

#[test]
fn a_second_run_in_one_work_tree_is_refused_and_pointed_elsewhere() {
    let sandbox = Sandbox::project();
    sandbox.worker(&format!(
        "if [ $CALL = 1 ]; then touch $OUT/busy; until [ -e $OUT/go ]; do sleep 0.05; done; fi; {FIX}"
    ));
    let first = sandbox.spawn(&["run", "task", "First", "--name", "first"]);
    sandbox.wait_for("busy");
    sandbox
        .task(&[])
        .exits(2)
        .says("already working")
        .says("--worktree");
    sandbox
        .run(&["resume", "first"])
        .exits(2)
        .says("already running");
    sandbox.task(&["--isolated"]).exits(0);
    sandbox.write(sandbox.out("go"), "");
    first.wait().exits(0);
}

#[test]
fn clean_removes_only_what_is_finished_and_saved() {
    let sandbox = Sandbox::project();
    sandbox
        .worker(&format!("{FIX}; echo MINE > .env"))
        .task(&["--worktree", "landed"])
        .exits(0);
    sandbox
        .task(&["--worktree", "paused", "--max-agent-calls", "0"])
        .exits(3);
    sandbox
        .worker("touch only-here.txt; echo 'BLOCKED: stuck'")
        .task(&["--worktree", "blocked"])
        .exits(1);
    sandbox
        .run(&["clean", "--dry-run"])
        .exits(0)
        .says("would remove");
    sandbox
        .run(&["clean"])
        .exits(0)
        .says("landed\n")
        .says("is paused")
        .says("uncommitted work: only-here.txt");
    assert_eq!(
        (
            sandbox.sh("git worktree list").lines().count(),
            sandbox.sh("git show landed:app.txt").as_str()
        ),
        (3, "fixed")
    );

    assert_eq!(sandbox.read(".git/loopcraft/cleaned/landed/.env"), "MINE\n");
    sandbox.run(&["clean", "--history"]).exits(0);
    assert_eq!(
        sandbox
            .run(&["runs", "--json"])
            .json()
            .as_array()
            .unwrap()
            .len(),
        2
    );
    assert_has(
        &sandbox.sh("git for-each-ref refs/loopcraft"),
        sandbox.status()["id"].as_str().unwrap(),
    );
    assert_eq!(
        sandbox
            .sh("git for-each-ref --format='%(refname)' refs/loopcraft | cut -d/ -f3 | sort -u")
            .lines()
            .count(),
        2
    );
}
