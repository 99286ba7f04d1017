//! Tests of the bundled adapters alone: Jira's against a mock, and GitHub's through the real `gh`
//! against a mock.

use serde_json::{Value, json};

use crate::harness::{CommandOutput, TestProject, assert_has, assert_lacks};
use crate::mock_tracker::{MockTracker, Paging, TOKEN, error};

/// Runs `loopcraft adapter`, and asserts that it does not print the token.
pub fn run_adapter(project: &TestProject, words: &[&str], env: &[(&str, &str)]) -> CommandOutput {
    let ran = CommandOutput::from(
        project
            .command(&[&["adapter"], words].concat())
            .envs(env.iter().copied())
            .output()
            .unwrap(),
    );
    assert_lacks(&ran.printed(), TOKEN);
    ran
}

fn ids(list: &Value) -> Vec<String> {
    list.as_array()
        .unwrap()
        .iter()
        .map(|item| item["id"].as_str().unwrap().to_owned())
        .collect()
}

#[test]
fn jira_lists_are_complete_however_the_server_pages() {
    let mut project = TestProject::empty();
    let jira = MockTracker::jira(&mut project);
    for _ in 0..130 {
        jira.add("Do it", &["loop-ready"]);
    }
    let jql = "summary ~ \"a&b=c\" AND labels = 한 #x";
    for paging in [Paging::Tokens, Paging::RepeatsOnce, Paging::DataCenter] {
        jira.state().paging = paging;
        let listed = ids(&run_adapter(&project, &["jira", "list", "--jql", jql], &[])
            .exits(0)
            .json());
        assert_eq!(
            listed,
            (1..=130)
                .map(|number| format!("ABC-{number}"))
                .collect::<Vec<_>>()
        );
    }
    assert_has(&jira.state().requests[0], "a%26b%3Dc");
    assert_has(
        &jira.state().requests[0],
        " Basic bWVAZXhhbXBsZS5pbnZhbGlkOnMzY3IzdC10MGtlbi12YWx1ZQ==",
    );
    jira.state().paging = Paging::Stuck;
    run_adapter(&project, &["jira", "list"], &[])
        .exits(1)
        .says("after 80 of 130");
    jira.state().issues.truncate(80);
    assert_eq!(
        ids(
            &run_adapter(&project, &["jira", "list"], &[("JIRA_AUTH", "bearer")])
                .exits(0)
                .json()
        )
        .len(),
        80
    );
    assert!(
        jira.state()
            .requests
            .last()
            .unwrap()
            .ends_with(&format!(" Bearer {TOKEN}"))
    );
    jira.state().paging = Paging::StuckAndCannotCount;
    for _ in 0..10 {
        jira.add("Out of reach", &["loop-ready"]);
    }
    assert_eq!(
        run_adapter(&project, &["jira", "list"], &[])
            .exits(1)
            .says("after 80 issues")
            .stdout,
        ""
    );
}

#[test]
fn jira_errors_are_reported_and_rate_limits_are_waited_out() {
    let mut project = TestProject::empty();
    let jira = MockTracker::jira(&mut project);
    let nothing = || json!({"issues": [], "isLast": true});
    for (faults, said) in [
        (vec![error(410, "Gone")], "410: Gone"),
        (vec![error(401, "No")], "JIRA_TOKEN"),
        (
            vec![(
                200,
                vec![("X-Seraph-LoginReason", "AUTHENTICATED_FAILED".into())],
                nothing(),
            )],
            "refused the login",
        ),
        (
            vec![(200, vec![], nothing()), error(401, "No")],
            "refused the login",
        ),
        (vec![(200, vec![], json!("<html>"))], "holds no JSON"),
        (
            vec![(302, vec![("Location", "/login".into())], json!({}))],
            "redirect",
        ),
        (
            vec![(429, vec![("Retry-After", "9000".into())], json!({}))],
            "try again in 2h 30m",
        ),
    ] {
        jira.state().faults = faults.into();
        assert_eq!(
            run_adapter(&project, &["jira", "list"], &[])
                .exits(1)
                .says(said)
                .stdout,
            ""
        );
    }
    jira.add("One", &["loop-ready", "loop-blocked", "loop-manual"])
        .state()
        .faults = [429, 503]
        .map(|status| (status, vec![("Retry-After", "0".into())], json!({})))
        .into();
    let item = run_adapter(&project, &["jira", "get", "abc-1"], &[])
        .exits(0)
        .json();
    assert_eq!(
        (&item["skipReason"], &item["ready"], &item["body"]),
        (&json!("manual"), &json!(false), &json!(""))
    );
    assert!(item["ref"].as_str().unwrap().ends_with("/browse/ABC-1"));

    run_adapter(&project, &["jira", "get", "ABC-9"], &[]).exits(1);
    for words in [
        &["jira", "get", "ABC-1/../x"][..],
        &["jira", "get"],
        &["jira", "pr"],
        &["jira", "report"],
    ] {
        run_adapter(&project, words, &[]).exits(2);
    }
    run_adapter(&project, &["jira", "list"], &[("JIRA_EMAIL", "")])
        .exits(2)
        .says("JIRA_EMAIL is not set");
}

/// Reports each event twice, and asserts that each is posted once. Returns the remaining comments,
/// in which the caller checks how markup was escaped.
fn assert_reports_once(
    project: &TestProject,
    tracker: &MockTracker,
    name: &str,
    id: &str,
) -> Vec<String> {
    tracker.state().issues[0].comments = vec!["chatter".into(); 50];
    let report = |event, note| {
        let env = [
            ("LOOP_ITEM_ID", id),
            ("LOOP_EVENT", event),
            ("LOOP_NOTE", note),
            ("LOOP_VERDICT", "3/3"),
            ("LOOP_COMMIT", "abc"),
            ("LOOP_BRANCH", "loop/1"),
        ];
        run_adapter(project, &[name, "report"], &env)
    };
    report("finished", "").exits(2);
    for (event, note) in [
        ("started", ""),
        ("verified", ""),
        ("escalated", "tests fail"),
        ("escalated", "@all [~boss] `x` {noformat}"),
    ]
    .repeat(2)
    {
        report(event, note).exits(0);
    }
    let issue = &tracker.state().issues[0];
    assert_eq!(
        issue.comments[50..52],
        [
            "loopcraft: verified 3/3 · commit abc · branch loop/1",
            "loopcraft: escalated — tests fail"
        ]
    );
    assert!(
        issue.labels.iter().all(|label| label.ends_with("blocked")) && !issue.labels.is_empty()
    );
    issue.comments[52..].to_vec()
}

#[test]
fn jira_posts_each_report_once_and_escapes_its_markup() {
    let mut project = TestProject::empty();
    let jira = MockTracker::jira(&mut project);
    let rest = assert_reports_once(&project, jira.add("One", &["loop-ready"]), "jira", "ABC-1");
    assert_eq!(
        rest,
        ["loopcraft: escalated — {noformat}@all [~boss] `x` { noformat}{noformat}"]
    );
}

#[test]
#[ignore = "needs gh"]
fn github_posts_each_report_once_and_escapes_its_markup() {
    let mut project = TestProject::empty();
    let github = MockTracker::github(&mut project);
    let rest = assert_reports_once(&project, github.add("One", &["loop:ready"]), "github", "#1");
    assert_eq!(
        rest,
        ["loopcraft: escalated — `@all` `[~boss]` `x` `{noformat}`"]
    );
}

#[test]
#[ignore = "needs gh"]
fn github_lists_are_complete_and_its_errors_are_reported() {
    let mut project = TestProject::empty();
    let github = MockTracker::github(&mut project);
    for number in 1..=250 {
        github.add(
            "Do it",
            if number % 2 == 0 {
                &["loop:ready"]
            } else {
                &[]
            },
        );
    }
    github.state().issues[1].is_pull = true;
    let limited = |reset: i64| {
        (
            403,
            vec![
                ("X-RateLimit-Remaining", "0".into()),
                ("X-RateLimit-Reset", reset.to_string()),
            ],
            json!({"message": "API rate limit exceeded"}),
        )
    };
    github.state().faults = [
        limited(0),
        (403, vec![("Retry-After", "0".into())], json!({})),
    ]
    .into();
    assert_eq!(
        ids(
            &run_adapter(&project, &["github", "list", "--label", "loop:ready"], &[])
                .exits(0)
                .json()
        )
        .len(),
        124
    );
    assert_eq!(
        run_adapter(&project, &["github", "get", "#4"], &[])
            .exits(0)
            .json()["ready"],
        true
    );
    assert_eq!(
        run_adapter(&project, &["github", "get", "3"], &[])
            .exits(0)
            .json()["ready"],
        false
    );
    run_adapter(&project, &["github", "get", "2"], &[])
        .exits(1)
        .says("pull request");
    for (fault, said) in [
        (error(401, "Bad credentials"), "gh auth login"),
        (error(410, "Issues are disabled"), "disabled"),
        (limited(4_000_000_000), "rate limit"),
    ] {
        github.state().faults = [fault].into();
        assert_eq!(
            run_adapter(&project, &["github", "list"], &[])
                .exits(1)
                .says(said)
                .stdout,
            ""
        );
    }
    run_adapter(&project, &["github", "list"], &[("GH_TOKEN", "")])
        .exits(1)
        .says("gh auth");
}

#[test]
#[ignore = "needs gh"]
fn only_githubs_own_issue_is_closed_by_a_pull_request() {
    let mut project = TestProject::empty();
    let github = MockTracker::github(&mut project);
    github.add("One", &[]);
    let cases = [
        ("1", "https://github.com/o/r/issues/1", true),
        ("ABC-1", "", false),
        ("1", "https://tracker.invalid/issues/1", false),
    ];
    for (number, (id, reference, closes)) in cases.into_iter().enumerate() {
        let branch = format!("loop/{number}");
        let env = [
            ("LOOP_ITEM_ID", id),
            ("LOOP_ITEM_REF", reference),
            ("LOOP_BRANCH", &branch),
            ("LOOP_BASE", "main"),
            ("LOOP_VERDICT", "2/2"),
        ];
        for _again in 0..2 {
            assert_eq!(
                run_adapter(&project, &["github", "pr"], &env)
                    .exits(0)
                    .stdout,
                format!("https://github.com/o/r/pull/{}\n", number + 501)
            );
        }
        assert_eq!(
            github.state().pulls[number]["body"]
                .as_str()
                .unwrap()
                .contains("Closes"),
            closes
        );
    }
    assert_eq!(
        github.state().pulls[0],
        json!({
            "title": "loopcraft: #1",
            "body": "Closes #1\n\nloopcraft verified 2/2.",
            "head": "loop/0",
            "base": "main",
            "draft": true,
        })
    );
}

#[test]
fn init_leaves_a_config_alone_and_says_which_keys_to_add() {
    let project = TestProject::with_failing_gate();
    let before = project.read(".loop/config.json");
    project
        .run(&[
            "init",
            "--yes",
            "--backlog",
            "jira",
            "--writeback",
            "draft-pr",
        ])
        .exits(2)
        .says("no remote");
    project
        .run(&["init", "--yes", "--backlog", "jira"])
        .exits(0)
        .says("bash .loop/adapters/jira.sh list --jql");
    assert_eq!(project.read(".loop/config.json"), before);
    assert_has(
        &project.sh("LOOPCRAFT_BIN=$LOOPCRAFT .loop/adapters/jira.sh list 2>&1 || echo exit $?"),
        "exit 2",
    );
}
