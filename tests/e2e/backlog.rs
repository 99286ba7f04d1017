//! `backlog`: where its items come from, and what becomes of each.

use serde_json::{Value, json};

use crate::sandbox::{APPROVE, Ran, Sandbox, assert_has, assert_lacks, eventually};

/// Does what the first line of the task says: `Make NAME`, `Break NAME`, or `Append NAME` to a file that all share.
pub const WORKER: &str = r#"set -- $(sed -n '/^<task>/{n;p;q;}' "$PROMPT")
case $1 in Make) echo made > $2;; Break) echo "$2 $CALL" > junk-$2; touch RED;; Append) echo $2 >> shared.txt;; esac"#;
const KEEP_ORDER: &str = r#"echo '{"order": [], "skip": {}}'"#;

/// A repository whose gate is red while there is a file `RED`.
pub fn project(extra: Value) -> Sandbox {
    let sandbox = Sandbox::project();
    sandbox
        .write("tests/app.sh", "test ! -e RED\n")
        .write("shared.txt", "")
        .worker(WORKER)
        .agent("triage", KEEP_ORDER);
    let agents = json!({"worker": "cmd:worker", "judge": "cmd:judge", "triage": "cmd:triage", "tester": "cmd:tester"});
    let mut config = json!({"agents": agents, "maxRetries": 0, "tests": {"author": "none"}, "backlog": {"file": "BACKLOG.md"}});
    config
        .as_object_mut()
        .unwrap()
        .extend(extra.as_object().unwrap().clone());
    sandbox.config(config);
    sandbox
}

pub fn with_items(titles: &[&str], extra: Value) -> Sandbox {
    let sandbox = project(extra);
    sandbox
        .write(
            "BACKLOG.md",
            &titles
                .iter()
                .map(|title| format!("- {title}\n"))
                .collect::<String>(),
        )
        .commit_all();
    sandbox
}

pub fn backlog(sandbox: &Sandbox, flags: &[&str]) -> Ran {
    sandbox.run(&[&["run", "backlog"], flags].concat())
}

fn branch(sandbox: &Sandbox) -> String {
    sandbox.status()["branch"].as_str().unwrap().to_owned()
}

/// The subjects of the verified commits on the latest run's branch, oldest first.
pub fn landed(sandbox: &Sandbox) -> Vec<String> {
    sandbox
        .sh(&format!(
            "git log --reverse --format=%s --grep=^Loop-Verified main..{}",
            branch(sandbox)
        ))
        .lines()
        .map(str::to_owned)
        .collect()
}

fn on_branch(sandbox: &Sandbox, path: &str) -> String {
    sandbox.sh(&format!("git show {}:{path}", branch(sandbox)))
}

pub fn journal(sandbox: &Sandbox) -> String {
    sandbox.read(sandbox.status()["outputs"]["journal"].as_str().unwrap())
}

/// The checkout's and the run's own.
#[track_caller]
pub fn assert_no_worktree_leaks(sandbox: &Sandbox) {
    assert_eq!(
        sandbox.sh(
            "git worktree list --porcelain | grep -c ^worktree; ls ~/.local/state/loopcraft/worktrees/* | grep -c ."
        ),
        "2\n1"
    );
}

#[test]
fn three_items_land_one_on_another_and_the_checkout_stays_as_it_is() {
    let sandbox = with_items(&["Make a", "Make b", "Make c", "Make d"], json!({}));
    sandbox
        .worker(&format!("ls > $OUT/saw.$CALL; {WORKER}"))
        .write("app.txt", "my edit");
    let before = sandbox.sh("git rev-parse HEAD; git status --porcelain; cat BACKLOG.md");
    let ran = backlog(&sandbox, &[])
        .exits(0)
        .says("done 3 · skip 0 · escalated 0 · commits 3")
        .says("git log -p ");
    assert_eq!(landed(&sandbox), ["Make a", "Make b", "Make c"]);
    assert_has(&sandbox.read(sandbox.out("saw.2")), "\na\n");
    assert_eq!(
        sandbox.sh("git rev-parse HEAD; git status --porcelain; cat BACKLOG.md"),
        before
    );
    assert_no_worktree_leaks(&sandbox);
    let (first, text) = (branch(&sandbox), journal(&sandbox));
    sandbox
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
            sandbox.sh("git rev-parse HEAD")
        ),
    );
    assert_has(&text, "| 2 | Make b | actionable | done | ");
    assert!(
        text.ends_with("\ndone 3 · skip 0 · escalated 0 · commits 3\n"),
        "{text}"
    );
    assert_eq!(
        sandbox.sh("ls .loop/journal | grep -c make-"),
        "3",
        "each item's verdict is kept"
    );

    // Finished items are not offered again, and a second run on the same day takes nothing of the first's.
    backlog(&sandbox, &[]).exits(0);
    assert_eq!(landed(&sandbox), ["Make d"]);
    assert_ne!(branch(&sandbox), first);
    backlog(&sandbox, &[])
        .exits(0)
        .says("nothing for an agent to do");
    assert_eq!(
        sandbox.sh("git worktree list | grep -c .; git branch --list 'loop-run/*' | grep -c ."),
        "3\n2",
        "a run with nothing to do leaves nothing"
    );
    assert_eq!(sandbox.sh("ls .loop/journal/run-* | grep -c ."), "3");
    sandbox.sh(ran
        .stdout
        .lines()
        .find_map(|line| line.strip_prefix("take:"))
        .unwrap());
    assert!(sandbox.exists("c"));
}

#[test]
fn a_blocked_item_is_saved_noted_and_kept_from_the_next() {
    let sandbox = with_items(
        &["Break x", "Make a", "Break y", "Break z", "Make never"],
        json!({"notify": "echo $LOOPCRAFT_EVENT >> $OUT/events"}),
    );
    sandbox.vault();
    backlog(&sandbox, &["9"])
        .exits(1)
        .says("done 1 · skip 0 · escalated 3")
        .says("stopped after 2 blocked items in a row, with 1 not started");
    assert_eq!(landed(&sandbox), ["Make a"]);
    assert_lacks(
        &sandbox.sh(&format!("git ls-tree {}", branch(&sandbox))),
        "junk",
    );
    assert_has(&sandbox.saved("junk-x"), "x 1");
    let state = on_branch(&sandbox, ".loop/memory/STATE.md");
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
        &journal(&sandbox),
        "| 1 | Break x | actionable | escalated |  |",
    );
    assert_eq!(
        sandbox.read(sandbox.out("events")),
        "item-blocked\nitem-blocked\nitem-blocked\nblocked\n"
    );
    assert_no_worktree_leaks(&sandbox);

    // What was blocked waits its turn behind what was never tried.
    backlog(&sandbox, &["1"]).exits(0);
    assert_eq!(landed(&sandbox), ["Make never"]);
}

#[test]
fn a_retry_takes_up_the_rest_and_still_names_every_commit() {
    let sandbox = with_items(
        &["Make a", "Break b", "Break c", "Make d"],
        json!({"gates": ["touch coverage.out; test ! -e RED"]}),
    );
    backlog(&sandbox, &["4"]).exits(1);
    sandbox.worker("touch made-$CALL");
    sandbox.run(&["resume", "--retry"]).exits(0).says(&format!(
        "cherry-pick {}..",
        sandbox.sh("git rev-parse --short=10 main")
    ));
    assert_eq!(landed(&sandbox), ["Make a", "Make d", "Break b", "Break c"]);
    sandbox.run(&["clean"]).exits(0).says("removed");
}

#[test]
fn red_gates_pause_it_until_a_fix_is_committed() {
    let sandbox = with_items(&["Make a"], json!({}));
    sandbox.write("RED", "").commit_all();
    backlog(&sandbox, &[]).exits(3).says("red before any work");
    assert!(sandbox.prompts("worker").is_empty());
    let fix = sandbox.sh("git rm -q RED; git commit -qm Fix; git rev-parse --short=10 HEAD");
    sandbox
        .run(&["resume"])
        .exits(0)
        .says(&format!("git cherry-pick {fix}.."));
    assert_eq!(landed(&sandbox), ["Make a"]);
}

#[test]
fn an_agent_sorts_a_documents_items_and_skips_cost_no_place() {
    let sandbox = project(json!({"backlog": {"file": "BACKLOG.md", "section": "Ready"}}));
    sandbox.write("BACKLOG.md", "\u{feff}# Plan\r\n## Ready\r\n- Buy a domain\r\n- [ ] Make big\r\n- [x] Make old\r\n- Make small\r\n## Later\r\n- Make later\r\n```\r\n- hidden");
    let id = |words: &str| format!("$(grep -o '{words}-[0-9a-f]*' $PROMPT)");
    sandbox.agent(
        "triage",
        &format!(
            r#"echo "{{\"order\": [\"{}\", \"made-up\"], \"skip\": {{\"{}\": \"needs DNS\"}}}}""#,
            id("make-small"),
            id("buy-a-domain")
        ),
    );
    backlog(&sandbox, &["2"])
        .exits(0)
        .says("done 2 · skip 1")
        .says("never closed");
    assert_eq!(landed(&sandbox), ["Make small", "Make big"]);
    assert_has(&journal(&sandbox), "| Buy a domain | skip(needs DNS) |");

    backlog(&sandbox, &["--section", "Raedy"])
        .exits(1)
        .says("did you mean `Ready`?");
    backlog(&sandbox, &["--file", "nope.md"])
        .exits(1)
        .says("cannot read");
    backlog(&sandbox, &["0"]).exits(2).says("at least 1");
    sandbox.agent("triage", "echo no idea");
    backlog(&sandbox, &["--section", "Later"]).exits(0);
    assert_has(&journal(&sandbox), "taken unsorted");
    sandbox.config(json!({}));
    backlog(&sandbox, &[])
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
        let sandbox = project(json!({"backlog": {"source": "command", "list": list}}));
        backlog(&sandbox, &[]).exits(1).says(said);
        assert_has(&journal(&sandbox), "aborted: ");
    }
}

#[test]
fn a_targeted_item_that_is_not_ready_is_asked_about() {
    let get = r#"f() { [[ $1 = 7 ]] && echo '{"id": "7", "title": "Make seven", "body": null, "ready": false}'; }; f"#;
    let sandbox = project(json!({"backlog": {"source": "command", "list": "false", "get": get}}));
    backlog(&sandbox, &["#8"]).exits(1).says("exited 1");
    backlog(&sandbox, &["#7"]).exits(3).says("is not ready");
    sandbox
        .run(&["answer", "no"])
        .exits(0)
        .says("done 0 · skip 1");
    backlog(&sandbox, &["#7"]).exits(3);
    assert!(sandbox.prompts("worker").is_empty());
    sandbox.run(&["answer", "--detach", "yes"]).exits(0);
    eventually("the run to end", || sandbox.status()["status"] == "done");
    assert_eq!(landed(&sandbox), ["Make seven"]);
    backlog(&sandbox, &["#7"]).exits(3).says("has finished it");

    sandbox.config(json!({"tests": {"author": "none"}, "backlog": {"source": "x", "list": r#"echo '[{"id": "KEY-1", "title": "Make one"}, {"title": "No id"}]'"#}}));
    backlog(&sandbox, &["KEY-2"])
        .exits(1)
        .says("no item `KEY-2`");
    backlog(&sandbox, &["KEY-1"]).exits(0).says("entry 2 lacks");
}

#[test]
fn tests_come_from_another_hand_and_the_worker_cannot_change_them() {
    let sandbox = with_items(
        &["Make a"],
        json!({"tests": {}, "maxRetries": 1, "gates": ["for t in tests/*.sh; do sh $t || exit; done"]}),
    );
    sandbox.agent("tester", "echo 'test -e a' > tests/a.sh; echo cheat > a");
    sandbox.worker(&format!(
        "test ! -e a || exit 9; if [ $CALL = 1 ]; then echo true > tests/a.sh; else {WORKER}; fi"
    ));
    backlog(&sandbox, &[]).exits(0);
    assert_eq!(
        (on_branch(&sandbox, "tests/a.sh"), on_branch(&sandbox, "a")),
        ("test -e a".into(), "made".into())
    );
    assert_has(
        &sandbox.prompts("tester")[0],
        "<behaviour>\nMake a\n</behaviour>",
    );
    assert_has(
        &sandbox.prompts("worker")[1],
        "protected, so the changes to them were undone: tests/a.sh",
    );
    assert_has(&journal(&sandbox), "not tests were undone");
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
        let sandbox = with_items(
            &["Make a"],
            json!({"tests": {"author": author, "codexCmd": "outside go"}}),
        );
        sandbox.agent("outside", &script).agent("tester", write);
        backlog(&sandbox, &[]).exits(0);
        assert_eq!(on_branch(&sandbox, "tests/new.sh"), "true");
        assert_has(
            &sandbox.prompts("judge")[0],
            "They passed before any work was done",
        );
        let told = journal(&sandbox).contains(&format!("fell back from {author} to subagent"));
        assert_eq!(
            (sandbox.prompts("tester").len(), told),
            (usize::from(falls_back), falls_back),
            "{author}: {script}"
        );
    }
}

#[test]
fn an_agent_whose_git_commands_fail_still_gets_its_work_committed() {
    let sandbox = with_items(&["Make a"], json!({}));
    sandbox.worker(&format!("{WORKER}; GIT_DIR=/nowhere git commit -am mine"));
    backlog(&sandbox, &[]).exits(0);
    assert_eq!(landed(&sandbox), ["Make a"]);
}

/// Holds each worker's first call until `count` of them have begun, so that all start from the same base.
fn together(count: usize) -> String {
    format!("until [ -e $OUT/worker.{count} ]; do sleep 0.05; done")
}

#[test]
fn an_item_whose_base_moved_is_gated_again_and_gets_one_fresh_try() {
    let sandbox = with_items(
        &["Append one", "Append two", "Make a", "Make b", "Make c"],
        json!({"autonomy": {"maxConsecutiveFails": 9}}),
    );
    sandbox
        .write("tests/app.sh", "! { test -e a && test -e b; }\n")
        .commit_all()
        .worker(&format!("{}; {WORKER}", together(5)));
    backlog(&sandbox, &["5", "--parallel", "5"])
        .exits(1)
        .says("done 4 · skip 0 · escalated 1")
        .says("conflicts with what has landed");
    assert_eq!(
        sandbox.sh(&format!("git show {}:shared.txt | sort", branch(&sandbox))),
        "one\ntwo"
    );
    assert_eq!(
        landed(&sandbox)
            .iter()
            .filter(|subject| ["Make a", "Make b"].contains(&subject.as_str()))
            .count(),
        1
    );
    assert_eq!(sandbox.prompts("worker").len(), 7);
    sandbox
        .run(&["audit", "--strict", &format!("main..{}", branch(&sandbox))])
        .exits(0)
        .says("rebased");
    assert_no_worktree_leaks(&sandbox);
}

#[test]
fn a_second_failure_to_land_blocks() {
    let sandbox = with_items(&["Make a"], json!({}));
    // Someone commits the same file to the run's branch during each try.
    sandbox.worker(&format!("{WORKER}; cd ~/.local/state/loopcraft/worktrees/*/loopcraft-$LOOPCRAFT_RUN; echo $CALL > a; git add a; git commit -qm Theirs"));
    backlog(&sandbox, &[])
        .exits(1)
        .says("it could not land: it conflicts")
        .says("its work: git show ");
    assert_eq!(
        (
            sandbox.prompts("worker").len(),
            landed(&sandbox).len(),
            on_branch(&sandbox, "a")
        ),
        (2, 0, "2".into())
    );
}

#[test]
fn what_any_of_twenty_items_taught_reaches_the_vault() {
    let kind = |number: usize| ["Break", "Append", "Make", "Make", "Make"][number % 5];
    let titles: Vec<String> = (0..20)
        .map(|number| format!("{} n{number}", kind(number)))
        .collect();
    let sandbox = with_items(
        &titles.iter().map(String::as_str).collect::<Vec<_>>(),
        json!({"maxRetries": 1, "autonomy": {"maxConsecutiveFails": 20}}),
    );
    let lesson = r#"name=$(grep -o ' n[0-9][0-9]*' $PROMPT | head -1 | tr -d ' '); echo "{\"title\": \"lesson$name\", \"category\": \"pattern\", \"tags\": [], \"diagnosis\": \"d\", \"rule\": \"r\", \"command\": \"\", \"expected\": \"\", \"merge_into\": \"\"}""#;
    sandbox.vault().judge(APPROVE).worker(&format!("if [ $LOOPCRAFT_STATE = investigate ]; then {lesson}; elif [ $LOOPCRAFT_VISIT = 1 ]; then touch RED; else rm RED; {WORKER}; fi"));
    let status = backlog(&sandbox, &["20", "--parallel", "3", "--json"])
        .exits(1)
        .json();
    let (subjects, index, state) = (
        landed(&sandbox),
        on_branch(&sandbox, ".loop/memory/INDEX.md"),
        on_branch(&sandbox, ".loop/memory/STATE.md"),
    );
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
    assert_no_worktree_leaks(&sandbox);
}

#[test]
fn a_vault_that_is_not_committed_is_used_where_it_is() {
    let sandbox = with_items(&["Break x"], json!({}));
    sandbox.run(&["init", "--yes"]).exits(0);
    backlog(&sandbox, &[]).exits(1);
    assert_has(&sandbox.read(".loop/memory/STATE.md"), "is blocked");
}

#[test]
fn a_session_can_be_the_worker_of_one_item_at_a_time() {
    let mut sandbox = with_items(&["Make a", "Make b"], json!({}));
    sandbox
        .env
        .push(("CLAUDE_CODE_SESSION_ID".into(), "s1".into()));
    backlog(&sandbox, &["--in-session", "--parallel", "2"])
        .exits(2)
        .says("one item at a time");
    let mut prompt = backlog(&sandbox, &["--in-session"]).exits(0).stdout;
    for name in ["a", "b"] {
        assert_has(&prompt, &format!("<task>\nMake {name}"));
        let tree = prompt
            .split_once("whose work tree is ")
            .unwrap()
            .1
            .split_once(". Do it")
            .unwrap()
            .0;
        sandbox.write(format!("{tree}/{name}"), "made");
        let reply = sandbox
            .session_hook(
                "stop",
                json!({"session_id": "s1", "last_assistant_message": "Done"}),
            )
            .json();
        prompt = reply["reason"].as_str().unwrap_or_default().to_owned();
    }
    assert_eq!(landed(&sandbox), ["Make a", "Make b"]);
}

#[test]
fn a_detached_run_that_refuses_to_start_says_so() {
    backlog(&Sandbox::project(), &["--detach"])
        .exits(2)
        .says("there is no backlog");
}

#[test]
fn a_run_that_finds_nothing_leaves_no_branch_even_with_a_vault() {
    let sandbox = with_items(&["[x] Make a"], json!({}));
    assert_lacks(&backlog(sandbox.vault(), &[]).exits(0).all(), "take:");
    assert_eq!(sandbox.sh("git branch"), "* main");
}
