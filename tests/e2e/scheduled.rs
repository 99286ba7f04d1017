//! Tests of the jobs that `init --ci` writes. None runs on a real CI service.

use serde_json::{Value, json};

use crate::backlog::{WORKER, with_items};
use crate::harness::{TestProject, assert_has};

fn with_job(service: &str) -> TestProject {
    let project = with_items(&["Make a", "Make b"], json!({}));
    project
        .run(&["init", "--yes", "--ci", service])
        .exits(0)
        .says("never run on the real service");
    project
}

fn lint(project: &TestProject, program: &str, arguments: &[&str]) {
    let mut linter = std::process::Command::new(program);
    let output = linter
        .args(arguments)
        .current_dir(&project.dir)
        .output()
        .unwrap();
    assert!(output.status.success(), "{output:?}");
}

#[test]
#[ignore = "needs actionlint"]
fn githubs_jobs_pass_its_linter() {
    let project = with_job("github");
    let files = [
        ".github/workflows/loopcraft.yml",
        ".github/workflows/loopcraft-audit.yml",
    ];
    lint(&project, "actionlint", &files);
}

#[test]
#[ignore = "needs LOOPCRAFT_TEST_FORGES"]
fn gitlabs_jobs_match_its_schema() {
    let project = with_job("gitlab");
    let checker = crate::mock_tracker::forge_program("check-jsonschema");
    let arguments = [
        "--builtin-schema",
        "vendor.gitlab-ci",
        ".gitlab/loopcraft.yml",
    ];
    lint(&project, checker.to_str().unwrap(), &arguments);
}

#[test]
#[ignore = "needs bubblewrap and jq"]
fn a_night_that_was_cut_off_goes_on_in_the_next_jobs_fresh_clone() {
    let mut project = with_job("github");
    let mut config: Value = serde_json::from_str(&project.read(".loop/config.json")).unwrap();
    config["sandbox"] = json!({"write": [project.out("")]});
    project.commit_config(config);
    project.sh("ln -s \"$LOOPCRAFT\" $OUT/../bin/loopcraft; git clone -q --bare . $OUT/remote.git");
    project.worker(&format!(
        "{WORKER}\nif [ $CALL = 2 ]; then touch $OUT/started; sleep 600; fi"
    ));
    project.dir = project.out("");
    let job = "rm -rf job ~/.local/state; git clone -q remote.git job; cd job; bash .loop/night.sh $OUT/cache";
    project.sh(&format!(
        "(until [ -e started ]; do sleep 0.1; done; kill $(cat job/.git/loopcraft/runs/*/lock)) &\n\
         {job} || true"
    ));
    project.sh(job);
    assert_eq!(
        project.sh("git -C job log --format=%s --branches='loop-run/*' --grep=^Loop-Verified"),
        "Make b\nMake a"
    );
    assert_eq!(project.prompts("worker").len(), 3);
    assert_has(&project.read("cache/report.html"), "Make b");
}
