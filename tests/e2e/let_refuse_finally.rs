//! Tests of the top-level keys `let`, `refuse` and `finally`.

use crate::harness::{TestProject, assert_has};

#[test]
fn a_named_expression_is_worked_out_each_time_it_is_read() {
    let project = TestProject::empty();
    let workflow = "let: {twice: '{{ vars.n * 2 }}'}\nstates:\n\
        - {name: one, set: {n: 1}}\n- {name: a, run: 'echo {{ vars.twice }} >> $OUT/seen'}\n\
        - {name: two, set: {n: 2}}\n- {name: b, run: 'echo {{ vars.twice }} >> $OUT/seen'}";
    project.run_workflow(workflow, &[]).exits(0);
    assert_eq!(project.sh("xargs < $OUT/seen"), "2 4");
}

#[test]
fn a_precondition_refuses_before_any_state() {
    let project = TestProject::empty();
    let workflow = "inputs: {n: {type: int}}\n\
        refuse: [{if: inputs.n < 1, reason: '{{ inputs.n }} is too few'}]\n\
        states: [{name: go, run: 'touch $OUT/ran'}]";
    project
        .run_workflow(workflow, &["0"])
        .exits(2)
        .says("0 is too few");
    assert!(!project.out("ran").exists());
}

#[test]
fn final_states_run_at_every_ending_and_cannot_change_it() {
    for (ending, code) in [("done", 0), ("failed", 1), ("blocked", 1)] {
        let project = TestProject::empty();
        let workflow = format!(
            "states: [{{name: go, run: 'true', on: {{ok: {ending}}}}}]\n\
             finally: [{{name: broken, run: 'false'}}, \
             {{name: tell, run: 'echo {{{{ run.ending }}}} > $OUT/told'}}]"
        );
        project.run_workflow(&workflow, &[]).exits(code);
        assert_eq!(project.sh("cat $OUT/told"), ending);
        assert_has(&project.warnings(), "`broken` failed");
    }
}

#[test]
fn a_final_state_that_changes_the_checked_work_takes_away_done() {
    let project = TestProject::with_failing_gate();
    let workflow = "requires: [test]\n\
        states: [{name: work, agent: Go}, {name: test, run: sh tests/app.sh}]\n\
        finally: [{name: tidy, run: 'echo broken again > app.txt'}]";
    project.run_workflow(workflow, &[]).exits(1);
}

#[test]
fn kdl_has_the_same_keys() {
    let project = TestProject::with_failing_gate();
    project.write(
        ".loop/workflows/w.kdl",
        r#"input n type=int
           refuse if="inputs.n < 1" reason="too few"
           let twice="{{ inputs.n * 2 }}"
           state checks need=any {
               together { state a { run "false" }; state b { run "true" } }
           }
           finally { state tell { run "echo {{ vars.twice }} {{ run.ending }} > $OUT/told" } }"#,
    );
    project.run(&["run", "w", "0"]).exits(2).says("too few");
    project.run(&["run", "w", "2"]).exits(0);
    assert_eq!(project.sh("cat $OUT/told"), "4 done");
}
