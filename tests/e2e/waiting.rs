//! Tests of the `wait` action.

use crate::harness::{TestProject, assert_has};

#[test]
fn a_wait_uses_no_time_budget() {
    let workflow = "budget: {time: 2s}\n\
        states: [{name: rest, use: wait, with: {for: 3s}}, {name: after, run: 'true'}]";
    TestProject::empty().run_workflow(workflow, &[]).exits(0);
}

#[test]
fn a_wait_tries_its_command_until_it_succeeds() {
    let project = TestProject::empty();
    let workflow = "states: [{name: ci, use: wait, with: \
        {until: 'echo >> $OUT/tries; test $(wc -l < $OUT/tries) = 3', every: 10ms}}]";
    project.run_workflow(workflow, &[]).exits(0);
    assert_eq!(project.sh("wc -l < $OUT/tries"), "3");
}

#[test]
fn a_wait_keeps_its_deadline_across_a_kill() {
    let project = TestProject::empty();
    let workflow = project.write_workflow(
        "states: [{name: ci, use: wait, with: \
         {until: 'echo >> $OUT/tries; false', every: 200ms, for: 4s}}]",
    );
    let running = project.spawn(&["run", &workflow]);
    project.wait_for("tries");
    running.kill();
    project.sh("sleep 4; rm $OUT/tries");
    assert_has(&project.run(&["resume"]).exits(1).printed(), "after 4s");
    assert_eq!(project.sh("wc -l < $OUT/tries"), "1");
}
