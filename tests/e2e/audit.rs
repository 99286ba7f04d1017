//! Tests of `loopcraft audit`.

use crate::harness::TestProject;

/// Audits the last commit, asserts the exit code, and returns the commit's status.
fn audit_status(project: &TestProject, exit: i32) -> String {
    project
        .run(&["audit", "HEAD^!", "--json"])
        .exits(exit)
        .json()[0]["status"]
        .as_str()
        .unwrap()
        .to_owned()
}

#[test]
fn a_fresh_clone_tells_verified_moved_changed_and_unverified_commits_apart() {
    let mut project = TestProject::with_failing_gate();
    project.write("long.txt", "1\n2\n3\n4\n5\n6\n").commit_all();
    project
        .worker(
            "echo fixed > app.txt; printf '1\\n2\\n3\\n4\\n  five\\n6\\n' > long.txt; \
             printf 'a\\0b' > blob.bin",
        )
        .run_task(&[])
        .exits(0);
    project.sh("git clone -q . $OUT/clone");
    project.dir = project.out("clone");
    assert_eq!(audit_status(&project, 0), "verified");
    project
        .run(&["audit"])
        .exits(0)
        .says("1 verified, 2 unverified");
    project.run(&["audit", "--strict"]).exits(1);
    project.run(&["audit", "--strict", "HEAD^.."]).exits(0);

    project.sh(
        "git checkout -qb moved main^; printf '0\\n1\\ntwo\\n3\\n4\\n5\\n6\\n' > long.txt; \
         git commit -qam Other; git cherry-pick -x main",
    );
    assert_eq!(audit_status(&project, 0), "rebased");
    for edit in [
        "echo more >> app.txt",
        "printf '1\\n2\\n3\\n4\\nfive\\n6\\n' > long.txt",
        "printf 'a\\0c' > blob.bin",
        "chmod +x app.txt",
    ] {
        project.sh(&format!(
            "git checkout -q --detach main; {edit}; git commit -qa --amend --no-edit"
        ));
        assert_eq!(audit_status(&project, 1), "changed", "{edit}");
    }
    project.sh("git checkout -q --detach main; git reset -q --soft HEAD~2; git commit -q -C main");
    assert_eq!(
        audit_status(&project, 1),
        "changed",
        "a squash keeps the tree but not the patch"
    );
    project.sh("echo x >> app.txt; git commit -qam Typed -m 'Loop-Verified: 3/3'");
    assert_eq!(audit_status(&project, 0), "unverified");
    project
        .write(".loop/memory/STATE.md", "notes")
        .commit_all()
        .run(&["audit", "--strict", "HEAD^.."])
        .exits(0)
        .says("records");
    project
        .run(&["audit", "nope..HEAD"])
        .exits(2)
        .says("main..HEAD");
}

#[test]
fn known_failures_are_shown() {
    let project = TestProject::with_failing_gate();
    project.sh("git commit -q --allow-empty -m Fix \
        -m 'Loop-Known-Failures: a::one\nLoop-Known-Failures: two'");
    project.run(&["audit"]).says("Fix (known failures)");
    let commits = project.run(&["audit", "--json"]).json();
    assert_eq!(
        commits[0]["known_failures"],
        serde_json::json!(["a::one", "two"])
    );
}
