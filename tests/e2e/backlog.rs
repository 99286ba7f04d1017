//! Tests of the built-in `backlog`: where its items come from, and what happens to each.

use serde_json::{Value, json};

use crate::harness::{APPROVE, CommandOutput, TestProject, assert_has, assert_lacks, eventually};

/// A worker script that does what the first line of its task says: `Make NAME`, `Break NAME`, or
/// `Append NAME` to a file that all items share.
pub const WORKER: &str = r#"set -- $(sed -n '/^<task>/{n;p;q;}' "$PROMPT")
case $1 in Make) echo made > $2;; Break) echo "$2 $CALL" > junk-$2; touch RED;; Append) echo $2 >> shared.txt;; esac"#;
/// A triage script that neither reorders nor skips any item.
const KEEP_ORDER: &str = r#"echo '{"order": [], "skip": {}}'"#;

/// Creates a repository whose gate fails while a file `RED` exists. The keys of `extra` override
/// the config's.
pub fn backlog_project(extra: Value) -> TestProject {
    let project = TestProject::with_failing_gate();
    project
        .write("tests/app.sh", "test ! -e RED\n")
        .write("shared.txt", "")
        .worker(WORKER)
        .agent("triage", KEEP_ORDER);
    let agents = json!({
        "worker": "cmd:worker",
        "judge": "cmd:judge",
        "triage": "cmd:triage",
        "tester": "cmd:tester",
    });
    let mut config = json!({
        "agents": agents,
        "maxRetries": 0,
        "tests": {"author": "none"},
        "backlog": {"file": "BACKLOG.md"},
    });
    config
        .as_object_mut()
        .unwrap()
        .extend(extra.as_object().unwrap().clone());
    project.commit_config(config);
    project
}

/// Creates a [`backlog_project`] with these items in its `BACKLOG.md`.
pub fn with_items(titles: &[&str], extra: Value) -> TestProject {
    let project = backlog_project(extra);
    project
        .write(
            "BACKLOG.md",
            &titles
                .iter()
                .map(|title| format!("- {title}\n"))
                .collect::<String>(),
        )
        .commit_all();
    project
}

pub fn run_backlog(project: &TestProject, flags: &[&str]) -> CommandOutput {
    project.run(&[&["run", "backlog"], flags].concat())
}

fn run_branch(project: &TestProject) -> String {
    project.status()["branch"].as_str().unwrap().to_owned()
}

/// Returns the subjects of the verified commits on the latest run's branch, oldest first.
pub fn landed_subjects(project: &TestProject) -> Vec<String> {
    project
        .sh(&format!(
            "git log --reverse --format=%s --grep=^Loop-Verified main..{}",
            run_branch(project)
        ))
        .lines()
        .map(str::to_owned)
        .collect()
}

fn read_on_run_branch(project: &TestProject, path: &str) -> String {
    project.sh(&format!("git show {}:{path}", run_branch(project)))
}

/// Returns the Markdown summary that the latest run names in its `journal` output.
pub fn journal(project: &TestProject) -> String {
    project.read(project.status()["outputs"]["journal"].as_str().unwrap())
}

/// Asserts that the only work trees left are the checkout and the run's own.
#[track_caller]
pub fn assert_no_worktree_leaks(project: &TestProject) {
    assert_eq!(
        project.sh("git worktree list --porcelain | grep -c ^worktree; \
            ls ~/.local/state/loopcraft/worktrees/* | grep -c ."),
        "2\n1"
    );
}

#[test]
fn three_items_land_one_on_another_and_the_checkout_stays_as_it_is() {
    let project = with_items(&["Make a", "Make b", "Make c", "Make d"], json!({}));
    project
        .worker(&format!("ls > $OUT/saw.$CALL; {WORKER}"))
        .write("app.txt", "my edit");
    let before = project.sh("git rev-parse HEAD; git status --porcelain; cat BACKLOG.md");
    let ran = run_backlog(&project, &[])
        .exits(0)
        .says("done 3 · skip 0 · escalated 0 · commits 3")
        .says("git log -p ");
    assert_eq!(landed_subjects(&project), ["Make a", "Make b", "Make c"]);
    assert_has(&project.read(project.out("saw.2")), "\na\n");
    assert_eq!(
        project.sh("git rev-parse HEAD; git status --porcelain; cat BACKLOG.md"),
        before
    );
    assert_no_worktree_leaks(&project);
    let first = run_branch(&project);
    let text = journal(&project);
    project
        .run(&["audit", "--strict", &format!("main..{first}")])
        .exits(0)
        .says("3 verified");
    assert!(
        first.starts_with("loop-run/20") && text.starts_with("# Loop-Run 20"),
        "{text}"
    );
    assert_has(
        &text,
        &format!(
            " | branch: {first} | start HEAD: {}\n\n| # | item | class | result | commit |\n",
            project.sh("git rev-parse HEAD")
        ),
    );
    assert_has(&text, "| 2 | Make b | actionable | done | ");
    assert!(
        text.ends_with("\ndone 3 · skip 0 · escalated 0 · commits 3\n"),
        "{text}"
    );
    assert_eq!(
        project.sh("ls .loop/journal | grep -c make-"),
        "3",
        "each item's verdict is kept"
    );

    // Finished items are not offered again, and a second run on the same day reuses nothing of the
    // first run's.
    run_backlog(&project, &[]).exits(0);
    assert_eq!(landed_subjects(&project), ["Make d"]);
    assert_ne!(run_branch(&project), first);
    run_backlog(&project, &[])
        .exits(0)
        .says("nothing for an agent to do");
    assert_eq!(
        project.sh("git worktree list | grep -c .; git branch --list 'loop-run/*' | grep -c ."),
        "3\n2",
        "a run with nothing to do leaves nothing"
    );
    assert_eq!(project.sh("ls .loop/journal/run-* | grep -c ."), "3");
    let take = ran
        .stdout
        .lines()
        .find_map(|line| line.strip_prefix("take:    loopcraft "));
    project
        .run(&Vec::from_iter(take.unwrap().split(' ')))
        .exits(0);
    assert!(project.exists("c"));
}

#[test]
fn a_blocked_item_is_saved_noted_and_kept_from_the_next() {
    let project = with_items(
        &["Break x", "Make a", "Break y", "Break z", "Make never"],
        json!({"notify": "echo $LOOPCRAFT_EVENT >> $OUT/events"}),
    );
    project.init_vault();
    run_backlog(&project, &["9"])
        .exits(1)
        .says("done 1 · skip 0 · escalated 3")
        .says("stopped after 2 blocked items in a row, with 1 not started");
    assert_eq!(landed_subjects(&project), ["Make a"]);
    assert_lacks(
        &project.sh(&format!("git ls-tree {}", run_branch(&project))),
        "junk",
    );
    assert_has(&project.saved_versions("junk-x"), "x 1");
    let state = read_on_run_branch(&project, ".loop/memory/STATE.md");
    assert_eq!(
        (
            state
                .matches("is blocked, with its work in refs/loopcraft/")
                .count(),
            state.matches("Break x").count()
        ),
        (3, 1),
        "{state}"
    );
    assert_has(
        &journal(&project),
        "| 1 | Break x | actionable | escalated |  |",
    );
    assert_eq!(
        project.read(project.out("events")),
        "item-blocked\nitem-blocked\nitem-blocked\nblocked\n"
    );
    assert_no_worktree_leaks(&project);

    // An item that was blocked is queued behind the items that were never tried.
    run_backlog(&project, &["1"]).exits(0);
    assert_eq!(landed_subjects(&project), ["Make never"]);
}

#[test]
fn a_retry_runs_the_remaining_items_and_still_names_every_commit() {
    let project = with_items(
        &["Make a", "Break b", "Break c", "Make d"],
        json!({"gates": ["touch coverage.out; test ! -e RED"]}),
    );
    run_backlog(&project, &["4"]).exits(1);
    project.worker("touch made-$CALL");
    project
        .run(&["resume", "--retry"])
        .exits(0)
        .says("✓ 1. Make a: ")
        .says("commits 4");
    assert_eq!(
        landed_subjects(&project),
        ["Make a", "Make d", "Break b", "Break c"]
    );
    project.run(&["clean"]).exits(0).says("removed");
}

#[test]
fn failing_gates_pause_the_run_until_a_fix_is_committed() {
    let project = with_items(&["Make a"], json!({}));
    project.write("RED", "").commit_all();
    run_backlog(&project, &[])
        .exits(3)
        .says("red before any work");
    assert!(project.prompts("worker").is_empty());
    project.sh("git rm -q RED; git commit -qm Fix");
    project.run(&["resume"]).exits(0);
    project.run(&["take", "1"]).exits(0);
    assert_eq!(project.sh("git log -2 --format=%s"), "Make a\nFix");
}

#[test]
fn an_agent_sorts_a_documents_items_and_skipped_ones_do_not_count_toward_the_limit() {
    let project = backlog_project(json!({"backlog": {"file": "BACKLOG.md", "section": "Ready"}}));
    project.write(
        "BACKLOG.md",
        "\u{feff}# Plan\r\n## Ready\r\n- [ ] Buy a domain\r\n- [ ] Make big\r\n- [x] Make old\r\n\
         - [ ] Make small\r\n## Later\r\n- Make later\r\n```\r\n- hidden",
    );
    let id = |words: &str| format!("$(grep -o '{words}-[0-9a-f]*' $PROMPT)");
    project.agent(
        "triage",
        &format!(
            r#"echo "{{\"order\": [\"{}\", \"made-up\"], \"skip\": {{\"{}\": \"needs DNS\"}}}}""#,
            id("make-small"),
            id("buy-a-domain")
        ),
    );
    run_backlog(&project, &["2"])
        .exits(0)
        .says("done 2 · skip 1")
        .says("never closed");
    assert_eq!(landed_subjects(&project), ["Make small", "Make big"]);
    assert_has(&journal(&project), "| Buy a domain | skip(needs DNS) |");

    run_backlog(&project, &["--section", "Raedy"])
        .exits(1)
        .says("did you mean `Ready`?");
    run_backlog(&project, &["--file", "nope.md"])
        .exits(1)
        .says("cannot read");
    run_backlog(&project, &["0"]).exits(2).says("at least 1");
    project.agent("triage", "echo no idea");
    run_backlog(&project, &["--section", "Later"]).exits(0);
    assert_has(&journal(&project), "taken unsorted");
    project.commit_config(json!({}));
    run_backlog(&project, &[])
        .exits(2)
        .says("loopcraft init --backlog");
}

#[test]
fn a_failing_source_is_never_an_empty_queue() {
    for (list, said) in [
        ("echo '[]'; echo 'HTTP 401' >&2; exit 1", "HTTP 401"),
        ("true", "did not print JSON"),
        ("echo '{\"error\": 1}'", "no JSON array"),
        ("echo '[{\"key\": 1}]'", "no entry"),
        ("nosuchprogram", "nosuchprogram"),
    ] {
        let project = backlog_project(json!({"backlog": {"source": "command", "list": list}}));
        run_backlog(&project, &[]).exits(1).says(said);
        assert_has(&journal(&project), "aborted: ");
    }
}

#[test]
fn a_targeted_item_that_is_not_ready_is_asked_about() {
    let get = r#"f() { [[ $1 = 7 ]] && echo '{"id": "7", "title": "Make seven", "body": null, "ready": false}'; }; f"#;
    let project =
        backlog_project(json!({"backlog": {"source": "command", "list": "false", "get": get}}));
    run_backlog(&project, &["#8"]).exits(1).says("exited 1");
    run_backlog(&project, &["#7"]).exits(3).says("is not ready");
    project
        .run(&["answer", "no"])
        .exits(0)
        .says("done 0 · skip 1");
    run_backlog(&project, &["#7"]).exits(3);
    assert!(project.prompts("worker").is_empty());
    project.run(&["answer", "--detach", "yes"]).exits(0);
    eventually("the run to end", || project.status()["status"] == "done");
    assert_eq!(landed_subjects(&project), ["Make seven"]);
    run_backlog(&project, &["#7"])
        .exits(3)
        .says("has finished it");

    project.commit_config(json!({
        "tests": {"author": "none"},
        "backlog": {
            "source": "x",
            "list": r#"echo '[{"id": "KEY-1", "title": "Make one"}, {"title": "No id"}]'"#,
        },
    }));
    run_backlog(&project, &["KEY-2"])
        .exits(1)
        .says("no item `KEY-2`");
    run_backlog(&project, &["KEY-1"])
        .exits(0)
        .says("entry 2 lacks");
}

#[test]
fn another_agent_writes_the_tests_and_the_worker_cannot_change_them() {
    let project = with_items(
        &["Make a"],
        json!({
            "tests": {},
            "maxRetries": 1,
            "gates": ["for t in tests/*.sh; do sh $t || exit; done"],
        }),
    );
    project.agent("tester", "echo 'test -e a' > tests/a.sh; echo cheat > a");
    project.worker(&format!(
        "test ! -e a || exit 9; if [ $CALL = 1 ]; then echo true > tests/a.sh; else {WORKER}; fi"
    ));
    run_backlog(&project, &[]).exits(0);
    assert_eq!(
        (
            read_on_run_branch(&project, "tests/a.sh"),
            read_on_run_branch(&project, "a")
        ),
        ("test -e a".into(), "made".into())
    );
    assert_has(
        &project.prompts("tester")[0],
        "<behaviour>\nMake a\n</behaviour>",
    );
    assert_has(
        &project.prompts("worker")[1],
        "protected, so the changes to them were undone: tests/a.sh",
    );
    assert_has(&journal(&project), "not tests were undone");
}

#[test]
fn another_test_author_is_used_as_written_or_fallen_back_from() {
    let write = "echo true > tests/new.sh";
    for (author, script, falls_back) in [
        (
            "codex-cli",
            format!("test \"$1\" = go; echo \"$2\" | grep -q 'Make a' && {write}"),
            false,
        ),
        ("codex-cli", "exit 1".into(), true),
        ("codex-cli", "true".into(), true),
        ("codex-plugin", String::new(), true),
    ] {
        let project = with_items(
            &["Make a"],
            json!({"tests": {"author": author, "codexCmd": "outside go"}}),
        );
        project.agent("outside", &script).agent("tester", write);
        run_backlog(&project, &[]).exits(0);
        assert_eq!(read_on_run_branch(&project, "tests/new.sh"), "true");
        assert_has(
            &project.prompts("judge")[0],
            "They passed before any work was done",
        );
        let told = journal(&project).contains(&format!("fell back from {author} to subagent"));
        assert_eq!(
            (project.prompts("tester").len(), told),
            (usize::from(falls_back), falls_back),
            "{author}: {script}"
        );
    }
}

#[test]
fn an_agent_whose_git_commands_fail_still_gets_its_work_committed() {
    let project = with_items(&["Make a"], json!({}));
    project.worker(&format!("{WORKER}; GIT_DIR=/nowhere git commit -am mine"));
    run_backlog(&project, &[]).exits(0);
    assert_eq!(landed_subjects(&project), ["Make a"]);
}

/// Returns a script that holds each worker's first call until `count` calls have begun, so that all
/// start from the same base.
fn wait_for_workers(count: usize) -> String {
    format!("until [ -e $OUT/worker.{count} ]; do sleep 0.05; done")
}

#[test]
fn an_item_whose_base_moved_is_gated_again_and_gets_one_fresh_try() {
    let project = with_items(
        &["Append one", "Append two", "Make a", "Make b", "Make c"],
        json!({"autonomy": {"maxConsecutiveFails": 9}}),
    );
    project
        .write("tests/app.sh", "! { test -e a && test -e b; }\n")
        .commit_all()
        .worker(&format!("{}; {WORKER}", wait_for_workers(5)));
    run_backlog(&project, &["5", "--parallel", "5"])
        .exits(1)
        .says("done 4 · skip 0 · escalated 1")
        .says("conflicts with what has landed");
    assert_eq!(
        project.sh(&format!(
            "git show {}:shared.txt | sort",
            run_branch(&project)
        )),
        "one\ntwo"
    );
    assert_eq!(
        landed_subjects(&project)
            .iter()
            .filter(|subject| ["Make a", "Make b"].contains(&subject.as_str()))
            .count(),
        1
    );
    assert_eq!(project.prompts("worker").len(), 7);
    project
        .run(&[
            "audit",
            "--strict",
            &format!("main..{}", run_branch(&project)),
        ])
        .exits(0)
        .says("rebased");
    assert_no_worktree_leaks(&project);
}

#[test]
fn a_second_failure_to_land_blocks() {
    let project = with_items(&["Make a"], json!({}));
    // Someone commits the same file to the run's branch during each try.
    project.worker(&format!(
        "{WORKER}; cd ~/.local/state/loopcraft/worktrees/*/loopcraft-$LOOPCRAFT_RUN; \
         echo $CALL > a; git add a; git commit -qm Theirs"
    ));
    run_backlog(&project, &[])
        .exits(1)
        .says("✗ 1. Make a: it conflicts");
    project.run(&["diff", "1"]).exits(0).says("+made");
    assert_eq!(
        (
            project.prompts("worker").len(),
            landed_subjects(&project).len(),
            read_on_run_branch(&project, "a")
        ),
        (2, 0, "2".into())
    );
}

#[test]
fn the_lessons_of_twenty_items_all_reach_the_vault() {
    let kind = |number: usize| ["Break", "Append", "Make", "Make", "Make"][number % 5];
    let titles: Vec<String> = (0..20)
        .map(|number| format!("{} n{number}", kind(number)))
        .collect();
    let project = with_items(
        &titles.iter().map(String::as_str).collect::<Vec<_>>(),
        json!({"maxRetries": 1, "autonomy": {"maxConsecutiveFails": 20}}),
    );
    let lesson = r#"name=$(grep -o ' n[0-9][0-9]*' $PROMPT | head -1 | tr -d ' '); echo "{\"title\": \"lesson$name\", \"category\": \"pattern\", \"tags\": [], \"diagnosis\": \"d\", \"rule\": \"r\", \"command\": \"\", \"expected\": \"\", \"merge_into\": \"\"}""#;
    project.init_vault().judge(APPROVE).worker(&format!(
        "if [ $LOOPCRAFT_STATE = investigate ]; then {lesson}; elif [ $LOOPCRAFT_VISIT = 1 ]; \
         then touch RED; else rm RED; {WORKER}; fi"
    ));
    let status = run_backlog(&project, &["20", "--parallel", "3", "--json"])
        .exits(1)
        .json();
    let subjects = landed_subjects(&project);
    let index = read_on_run_branch(&project, ".loop/memory/INDEX.md");
    let state = read_on_run_branch(&project, ".loop/memory/STATE.md");
    for (row, number) in status["outputs"]["items"]
        .as_array()
        .unwrap()
        .iter()
        .zip(0..)
    {
        let is_done = row["result"] == "done";
        assert_eq!(
            subjects
                .iter()
                .filter(|subject| row["title"] == **subject)
                .count(),
            usize::from(is_done),
            "{row}"
        );
        assert!(
            kind(number) == "Append" || is_done == (kind(number) == "Make"),
            "{row}"
        );
        assert_has(
            &if is_done {
                index.clone()
            } else {
                state.clone()
            },
            &if is_done {
                format!("[[lessonn{number}]]")
            } else {
                format!(" n{number} (")
            },
        );
    }
    assert_eq!(status["outputs"]["items"].as_array().unwrap().len(), 20);
    assert_no_worktree_leaks(&project);
}

#[test]
fn a_vault_that_is_not_committed_is_used_where_it_is() {
    let project = with_items(&["Break x"], json!({}));
    project.run(&["init", "--yes"]).exits(0);
    run_backlog(&project, &[]).exits(1);
    assert_has(&project.read(".loop/memory/STATE.md"), "is blocked");
}

#[test]
fn a_session_can_be_the_worker_of_one_item_at_a_time() {
    let mut project = with_items(&["Make a", "Make b"], json!({}));
    project
        .env
        .push(("CLAUDE_CODE_SESSION_ID".into(), "s1".into()));
    run_backlog(&project, &["--in-session", "--parallel", "2"])
        .exits(2)
        .says("one item at a time");
    let mut prompt = run_backlog(&project, &["--in-session"]).exits(0).stdout;
    for name in ["a", "b"] {
        assert_has(&prompt, &format!("<task>\nMake {name}"));
        let tree = prompt
            .split_once("whose work tree is ")
            .unwrap()
            .1
            .split_once(". Do it")
            .unwrap()
            .0;
        project.write(format!("{tree}/{name}"), "made");
        let reply = project
            .session_hook(
                "stop",
                json!({"session_id": "s1", "last_assistant_message": "Done"}),
            )
            .json();
        prompt = reply["reason"].as_str().unwrap_or_default().to_owned();
    }
    assert_eq!(landed_subjects(&project), ["Make a", "Make b"]);
}

#[test]
fn a_detached_run_that_refuses_to_start_says_so() {
    run_backlog(&TestProject::with_failing_gate(), &["--detach"])
        .exits(2)
        .says("there is no backlog");
}

#[test]
fn a_run_that_finds_nothing_leaves_no_branch_even_with_a_vault() {
    let project = with_items(&["[x] Make a"], json!({}));
    assert_lacks(
        &run_backlog(project.init_vault(), &[]).exits(0).printed(),
        "take:",
    );
    assert_eq!(project.sh("git branch"), "* main");
}
