//! The bundled adapters on their own: Jira's against a mock, and GitHub's through the real `gh` against one.

use serde_json::{Value, json};

use crate::sandbox::{Ran, Sandbox, assert_has, assert_lacks};
use crate::tracker::{Paging, TOKEN, Tracker, error};

fn adapter(sandbox: &Sandbox, words: &[&str], env: &[(&str, &str)]) -> Ran {
    let ran = Ran::from(
        sandbox
            .command(&[&["adapter"], words].concat())
            .envs(env.iter().copied())
            .output()
            .unwrap(),
    );
    assert_lacks(&ran.all(), TOKEN);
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
fn jira_lists_are_whole_however_the_server_pages() {
    let mut sandbox = Sandbox::new();
    let jira = Tracker::jira(&mut sandbox);
    for _ in 0..130 {
        jira.add("Do it", &["loop-ready"]);
    }
    let jql = "summary ~ \"a&b=c\" AND labels = 한 #x";
    for paging in [Paging::Tokens, Paging::RepeatsOnce, Paging::DataCenter] {
        jira.world().paging = paging;
        let listed = ids(&adapter(&sandbox, &["jira", "list", "--jql", jql], &[])
            .exits(0)
            .json());
        assert_eq!(
            listed,
            (1..=130)
                .map(|number| format!("ABC-{number}"))
                .collect::<Vec<_>>()
        );
    }
    assert_has(&jira.world().requests[0], "a%26b%3Dc");
    assert_has(
        &jira.world().requests[0],
        " Basic bWVAZXhhbXBsZS5pbnZhbGlkOnMzY3IzdC10MGtlbi12YWx1ZQ==",
    );
    jira.world().paging = Paging::Stuck;
    adapter(&sandbox, &["jira", "list"], &[])
        .exits(1)
        .says("after 80 of 130");
    jira.world().issues.truncate(80);
    assert_eq!(
        ids(
            &adapter(&sandbox, &["jira", "list"], &[("JIRA_AUTH", "bearer")])
                .exits(0)
                .json()
        )
        .len(),
        80
    );
    assert!(
        jira.world()
            .requests
            .last()
            .unwrap()
            .ends_with(&format!(" Bearer {TOKEN}"))
    );
    jira.world().paging = Paging::StuckAndCannotCount;
    for _ in 0..10 {
        jira.add("Out of reach", &["loop-ready"]);
    }
    assert_eq!(
        adapter(&sandbox, &["jira", "list"], &[])
            .exits(1)
            .says("after 80 issues")
            .stdout,
        ""
    );
}

#[test]
fn jira_errors_are_errors_and_limits_are_waited_out() {
    let mut sandbox = Sandbox::new();
    let jira = Tracker::jira(&mut sandbox);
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
        (vec![(200, vec![], json!("<html>"))], "holds no list"),
        (
            vec![(302, vec![("Location", "/login".into())], json!({}))],
            "redirect",
        ),
        (
            vec![(429, vec![("Retry-After", "9000".into())], json!({}))],
            "try again in 2h 30m",
        ),
    ] {
        jira.world().faults = faults.into();
        assert_eq!(
            adapter(&sandbox, &["jira", "list"], &[])
                .exits(1)
                .says(said)
                .stdout,
            ""
        );
    }
    jira.add("One", &["loop-ready", "loop-blocked", "loop-manual"])
        .world()
        .faults = [429, 503]
        .map(|status| (status, vec![("Retry-After", "0".into())], json!({})))
        .into();
    let item = adapter(&sandbox, &["jira", "get", "abc-1"], &[])
        .exits(0)
        .json();
    assert_eq!(
        (&item["skipReason"], &item["ready"], &item["body"]),
        (&json!("manual"), &json!(false), &json!(""))
    );
    assert!(item["ref"].as_str().unwrap().ends_with("/browse/ABC-1"));

    adapter(&sandbox, &["jira", "get", "ABC-9"], &[]).exits(1);
    for words in [
        &["jira", "get", "ABC-1/../x"][..],
        &["jira", "get"],
        &["jira", "pr"],
        &["jira", "report"],
    ] {
        adapter(&sandbox, words, &[]).exits(2);
    }
    adapter(&sandbox, &["jira", "list"], &[("JIRA_EMAIL", "")])
        .exits(2)
        .says("JIRA_EMAIL is not set");
}

fn reports_once_and_as_text(
    sandbox: &Sandbox,
    tracker: &Tracker,
    name: &str,
    id: &str,
) -> Vec<String> {
    tracker.world().issues[0].comments = vec!["chatter".into(); 50];
    let report = |event, note| {
        let env = [
            ("LOOP_ITEM_ID", id),
            ("LOOP_EVENT", event),
            ("LOOP_NOTE", note),
            ("LOOP_VERDICT", "3/3"),
            ("LOOP_COMMIT", "abc"),
            ("LOOP_BRANCH", "loop/1"),
        ];
        adapter(sandbox, &[name, "report"], &env)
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
    let issue = &tracker.world().issues[0];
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
fn jira_reports_once_and_as_text() {
    let mut sandbox = Sandbox::new();
    let jira = Tracker::jira(&mut sandbox);
    let rest =
        reports_once_and_as_text(&sandbox, jira.add("One", &["loop-ready"]), "jira", "ABC-1");
    assert_eq!(
        rest,
        ["loopcraft: escalated — {noformat}@all [~boss] `x` { noformat}{noformat}"]
    );
}

#[test]
#[ignore = "needs gh"]
fn github_reports_once_and_as_text() {
    let mut sandbox = Sandbox::new();
    let github = Tracker::github(&mut sandbox);
    let rest =
        reports_once_and_as_text(&sandbox, github.add("One", &["loop:ready"]), "github", "#1");
    assert_eq!(
        rest,
        ["loopcraft: escalated — `` @all [~boss] `x` {noformat} ``"]
    );
}

#[test]
#[ignore = "needs gh"]
fn github_lists_are_whole_and_its_errors_are_errors() {
    let mut sandbox = Sandbox::new();
    let github = Tracker::github(&mut sandbox);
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
    github.world().issues[1].is_pull = true;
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
    github.world().faults = [
        limited(0),
        (403, vec![("Retry-After", "0".into())], json!({})),
    ]
    .into();
    assert_eq!(
        ids(
            &adapter(&sandbox, &["github", "list", "--label", "loop:ready"], &[])
                .exits(0)
                .json()
        )
        .len(),
        124
    );
    assert_eq!(
        adapter(&sandbox, &["github", "get", "#4"], &[])
            .exits(0)
            .json()["ready"],
        true
    );
    assert_eq!(
        adapter(&sandbox, &["github", "get", "3"], &[])
            .exits(0)
            .json()["ready"],
        false
    );
    adapter(&sandbox, &["github", "get", "2"], &[])
        .exits(1)
        .says("pull request");
    for (fault, said) in [
        (error(401, "Bad credentials"), "gh auth login"),
        (error(410, "Issues are disabled"), "disabled"),
        (limited(4_000_000_000), "rate limit"),
    ] {
        github.world().faults = [fault].into();
        assert_eq!(
            adapter(&sandbox, &["github", "list"], &[])
                .exits(1)
                .says(said)
                .stdout,
            ""
        );
    }
    adapter(&sandbox, &["github", "list"], &[("GH_TOKEN", "")])
        .exits(1)
        .says("gh auth");
}

#[test]
#[ignore = "needs gh"]
fn only_githubs_own_issue_is_closed_by_a_pull_request() {
    let mut sandbox = Sandbox::new();
    let github = Tracker::github(&mut sandbox);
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
                adapter(&sandbox, &["github", "pr"], &env).exits(0).stdout,
                format!("https://github.com/o/r/pull/{}\n", number + 1)
            );
        }
        assert_eq!(
            github.world().pulls[number]["body"]
                .as_str()
                .unwrap()
                .contains("Closes"),
            closes
        );
    }
    assert_eq!(
        github.world().pulls[0],
        json!({"title": "loopcraft: #1", "body": "Closes #1\n\nloopcraft verified 2/2.", "head": "loop/0", "base": "main", "draft": true})
    );
}

#[test]
fn init_leaves_a_config_alone_and_says_which_keys_to_add() {
    let sandbox = Sandbox::project();
    let before = sandbox.read(".loop/config.json");
    sandbox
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
    sandbox
        .run(&["init", "--yes", "--backlog", "jira"])
        .exits(0)
        .says("bash .loop/adapters/jira.sh list --jql");
    assert_eq!(sandbox.read(".loop/config.json"), before);
    assert_has(
        &sandbox.sh("LOOPCRAFT_BIN=$LOOPCRAFT .loop/adapters/jira.sh list 2>&1 || echo exit $?"),
        "exit 2",
    );
}
