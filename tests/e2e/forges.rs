//! Tests of how the adapters find a forge, and of what they read from it.

use serde_json::{Value, json};

use crate::adapters::run_adapter;
use crate::harness::{TestProject, assert_has};
use crate::mock_tracker::{MockTracker, TOKEN};

const DRAFT: [(&str, &str); 3] = [
    ("LOOP_ITEM_ID", "1"),
    ("LOOP_BRANCH", "loop/1"),
    ("LOOP_BASE", "main"),
];

fn with_remote(url: &str) -> TestProject {
    let project = TestProject::with_failing_gate();
    project.sh(&format!(
        "rm .loop/config.json; git remote add origin {url}"
    ));
    project
}

/// Creates a project whose GitHub is known only from its remote.
fn on_github(url: &str) -> (TestProject, MockTracker) {
    let mut project = with_remote(url);
    let github = MockTracker::github(&mut project);
    project.env.retain(|(name, _)| name != "GH_REPO");
    project
        .env
        .push(("GH_ENTERPRISE_TOKEN".into(), TOKEN.into()));
    github.add("One", &["loop:ready"]);
    (project, github)
}

fn assert_blockers_become_after(forge: fn(&mut TestProject) -> MockTracker, name: &str) {
    let mut project = TestProject::empty();
    let forge = forge(&mut project);
    for number in 0..45 {
        forge.add(&format!("Item {number}"), &["loop:ready"]);
    }
    forge.state().issues[44].blockers = vec![2];
    let items = run_adapter(&project, &[name, "list"], &[]).exits(0).json();
    assert_eq!(items[44]["after"], json!(["2"]));
}

#[test]
fn gitlabs_blockers_become_after() {
    assert_blockers_become_after(MockTracker::gitlab, "gitlab");
}

#[test]
#[ignore = "needs gh"]
fn githubs_blockers_become_after() {
    assert_blockers_become_after(MockTracker::github, "github");
}

#[test]
#[ignore = "needs gh"]
fn a_companys_github_gets_every_request() {
    let (project, github) = on_github("git@git.company.invalid:o/r.git");
    run_adapter(&project, &["github", "list"], &[]).exits(0);
    run_adapter(&project, &["github", "pr"], &DRAFT).exits(0);
    run_adapter(&project, &["github", "pull", "501"], &[]).exits(0);
    github.state().hosts.dedup();
    assert_eq!(github.state().hosts, ["git.company.invalid"]);
}

#[test]
#[ignore = "needs gh"]
fn a_forks_branch_is_offered_to_the_upstream_once() {
    let (project, github) = on_github("https://github.com/mine/r.git");
    project.sh("git remote add upstream https://github.com/o/r.git");
    for _again in 0..2 {
        run_adapter(&project, &["github", "pr"], &DRAFT).exits(0);
    }
    let heads = Vec::from_iter(github.state().pulls.iter().map(|pull| pull["head"].clone()));
    assert_eq!(heads, ["mine:loop/1"]);
}

#[test]
#[ignore = "needs gh"]
fn a_write_follows_a_renamed_repository() {
    let (project, github) = on_github("https://github.com/o/r.git");
    let location = vec![(
        "Location",
        "https://api.github.com/repositories/1/labels".into(),
    )];
    github
        .state()
        .faults
        .extend([(200, Vec::new(), json!([])), (307, location, json!({}))]);
    run_adapter(&project, &["github", "labels"], &[]).exits(0);
    assert_eq!(github.state().labels.len(), 3);
}

#[test]
fn a_forge_that_is_down_is_an_error_and_no_empty_list() {
    let closed = std::net::TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap();
    let project = with_remote(&format!("http://{closed}/o/r.git"));
    for (name, token) in [("gitlab", "GITLAB_TOKEN"), ("gitea", "GITEA_TOKEN")] {
        let ran = run_adapter(&project, &[name, "list"], &[(token, TOKEN)]);
        assert_eq!(ran.stdout, "");
        ran.exits(1).says("cannot reach");
    }
}

#[test]
fn init_finds_the_forge_from_the_remote() {
    for (url, name) in [
        ("git@github.com:o/r.git", "github"),
        ("https://gitlab.company.invalid/o/sub/r.git", "gitlab"),
        ("ssh://git@codeberg.org/o/r", "gitea"),
    ] {
        let project = with_remote(url);
        project
            .run(&[
                "init",
                "--yes",
                "--backlog",
                "auto",
                "--writeback",
                "draft-pr",
            ])
            .exits(0);
        let config: Value = serde_json::from_str(&project.read(".loop/config.json")).unwrap();
        assert_eq!(config["backlog"]["source"], name);
        assert_has(config["pull_request"]["command"].as_str().unwrap(), name);
    }
}

#[test]
fn init_asks_for_a_name_if_the_remote_is_no_forge() {
    with_remote("/srv/app.git")
        .run(&["init", "--yes", "--backlog", "auto"])
        .exits(2)
        .says("--backlog gitlab");
}
