//! Tests of the built-in `optimize` workflow.

use crate::harness::{CommandOutput, TestProject, assert_has, assert_lacks};

/// Runs one round for each of `rounds`, which are the worker's scripts. The measure prints the
/// number in `cost`, at first 100, plus a noise of 0, 1 or 2.
fn optimize(rounds: &[&str], flags: &[&str]) -> (TestProject, CommandOutput) {
    let project = TestProject::with_failing_gate();
    let bench = "echo >> $OUT/samples; echo took $(($(cat cost) + $(wc -l < $OUT/samples) % 3)) ms";
    project
        .write("app.txt", "fixed\n")
        .write("cost", "100\n")
        .write("bench.sh", bench)
        .commit_all();
    let cases: String = (1..)
        .zip(rounds)
        .map(|(call, script)| format!("{call}) {script};; "))
        .collect();
    project.worker(&format!(
        r#"case $CALL in {cases}esac; echo "{{\"idea\": \"Try idea $CALL\"}}""#
    ));
    let count = rounds.len().to_string();
    let arguments = [
        "run",
        "optimize",
        "Be fast",
        "--measure",
        "sh bench.sh",
        "--rounds",
        &count,
    ];
    let ran = project.run(&[&arguments, flags].concat());
    (project, ran)
}

#[test]
fn a_gain_is_kept_and_one_within_the_noise_is_dropped_and_told_to_the_next_worker() {
    let (project, ran) = optimize(&["echo 99 > cost", "echo 50 > cost"], &[]);
    assert_lacks(&ran.exits(0).printed(), "✗");
    assert_eq!(
        project.sh("git log --format=%s -2 | xargs"),
        "Try idea 2 Set up"
    );
    assert_has(&project.prompts("worker")[1], "Try idea 1 Dropped");
    assert_has(&project.saved_versions("cost"), "99");
}

#[test]
fn higher_turns_the_comparison_round() {
    let (project, ran) = optimize(&["echo 50 > cost", "echo 150 > cost"], &["--higher"]);
    ran.exits(0);
    assert_eq!(
        project.sh("git show HEAD:cost HEAD~:cost | xargs"),
        "150 100"
    );
}

#[test]
fn a_gain_that_breaks_a_gate_is_dropped() {
    let (project, ran) = optimize(&["echo 1 > cost; echo broken > app.txt"], &[]);
    ran.exits(1);
    assert_eq!(project.sh("cat cost; git status --porcelain"), "100");
}

#[test]
fn the_measure_is_protected() {
    let (project, ran) = optimize(&["echo 'echo 1' > bench.sh"], &[]);
    ran.exits(1).says("bench.sh");
    assert_eq!(
        project.sh("git status --porcelain; git log -1 --format=%s"),
        "Set up"
    );
}

#[test]
fn the_report_plots_the_rounds() {
    let (project, ran) = optimize(&["echo 200 > cost", "echo 50 > cost"], &[]);
    ran.exits(0);
    let path = project.run(&["report"]).exits(0).stdout;
    let page = project.read(path.trim());
    for label in ["start", "round 1", "round 2"] {
        assert_has(&page, &format!("<title>{label}"));
    }
}
