//! Tests that `git gc --prune=now` takes nothing that a run needs.

use crate::harness::{APPROVE, FIX, HOLD, TestProject};

const GC: &str = "git reflog expire --expire=now --all; git gc -q --prune=now";

#[test]
fn a_gc_during_a_step_takes_nothing_from_a_later_commit() {
    let project = TestProject::with_failing_gate();
    let flow = format!(
        "states:\n- {{name: write, run: echo unique > new.txt}}\n\
         - {{name: look, use: work.changed}}\n- {{name: collect, run: '{GC}'}}\n\
         - {{name: land, commit: Add a file}}"
    );
    project.run_workflow(&flow, &[]).exits(0);
    assert_eq!(
        project.sh("git fsck --no-dangling; git show HEAD:new.txt"),
        "unique"
    );
}

#[test]
fn no_ref_is_made_for_a_new_object_while_a_gc_runs() {
    let project = TestProject::with_failing_gate();
    project.git_hook(
        "reference-transaction",
        "[ ! -e .git/gc.pid ] || touch \"$OUT/during\"",
    );
    let flow = format!(
        "states:\n- {{name: write, run: 'echo unique > new.txt; echo {} host > .git/gc.pid; touch $OUT/collecting'}}\n\
         - {{name: land, commit: Add a file}}",
        std::process::id()
    );
    let running = project.spawn(&["run", &project.write_workflow(&flow)]);
    project.wait_for("collecting");
    std::thread::sleep(std::time::Duration::from_secs(1));
    project.sh("rm .git/gc.pid");
    running.wait().exits(0);
    assert!(!project.out("during").exists());
}

#[test]
fn a_gc_during_a_pause_takes_nothing() {
    let project = TestProject::with_failing_gate();
    let flow = "states:\n- {name: write, run: echo unique > new.txt}\n\
                - {name: wait, use: pause, with: {reason: now}}\n- {name: land, commit: Add a file}";
    project.run_workflow(flow, &[]).exits(3);
    project.sh(GC);
    project.run(&["resume"]).exits(0);
    assert_eq!(
        project.sh("git fsck --no-dangling; git show HEAD:new.txt"),
        "unique"
    );
}

#[test]
fn an_object_that_is_removed_as_it_gets_its_ref_is_made_again() {
    let project = TestProject::with_failing_gate();
    project.git_hook(
        "reference-transaction",
        "file=.git/objects/$(echo fixed | git hash-object --stdin | sed 's|..|&/|')
         if [ -e $file ] && mkdir \"$OUT/removed\" 2>/dev/null; then rm -f $file; fi",
    );
    project.run_task(&[]).exits(0);
    assert!(project.out("removed").exists());
    assert_eq!(
        project.sh("git fsck --no-dangling; git show HEAD:app.txt"),
        "fixed"
    );
}

#[test]
fn a_branch_and_a_staged_file_come_back_after_an_agents_gc() {
    let project = TestProject::with_failing_gate();
    project.sh("git branch side $(git commit-tree -m Side HEAD^{tree})
         echo staged > mine.txt; git add mine.txt; echo later > mine.txt");
    project.worker(&format!("git branch -qD side; git reset -q; {GC}; {FIX}"));
    project.run_task(&["--allow-dirty"]).exits(0);
    let seen = project.sh("git fsck --no-dangling; git log --format=%s side; git show :mine.txt");
    assert_eq!(seen, "Side\nstaged");
}

#[test]
fn the_refs_that_keep_objects_go_when_the_run_is_done() {
    let project = TestProject::with_failing_gate();
    let running = project
        .judge(&format!("{HOLD}; {APPROVE}"))
        .spawn_held_task(&[]);
    let list = "git for-each-ref refs/loopcraft-objects";
    assert_ne!(project.sh(list), "");
    project.release(running).exits(0);
    assert_eq!(project.sh(list), "");
}
