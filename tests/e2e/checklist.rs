//! The built-in `checklist`.

use serde_json::json;

use crate::sandbox::{Ran, Sandbox, assert_has, assert_lacks};

/// Does "Make NAME" by creating NAME.
const MAKER: &str = "touch \"$(sed -n 's/^Make \\([a-z0-9]*\\).*/\\1/p' $PROMPT)\"";

fn with_tasks(tasks: &str) -> Sandbox {
    let sandbox = Sandbox::project();
    sandbox
        .write("TASKS.md", tasks)
        .config(json!({"gates": []}))
        .worker(MAKER);
    sandbox
}

fn run(sandbox: &Sandbox, flags: &[&str]) -> Ran {
    sandbox.run(&[&["run", "checklist"], flags].concat())
}

/// PROGRESS.md without its times, which must be there.
fn progress(sandbox: &Sandbox) -> Vec<String> {
    let line = |line: &str| {
        assert!(
            line.starts_with("- 20")
                && line[2..21].parse::<jiff::civil::DateTime>().is_ok()
                && line[12..].starts_with(' '),
            "{line}"
        );
        line[22..].to_owned()
    };
    sandbox.read("PROGRESS.md").lines().map(line).collect()
}

#[test]
fn tasks_land_one_commit_each_in_file_order() {
    let tasks = "\u{feff}# Plan\r\n- [ ] Make a | verify: test -f a\r\n  with BODY\r\n- [!] Make z | verify: touch $OUT/blocked-ran\r\n- [ ] Make app | verify: test -f app.txt\r\n* [ ] Make b $HOME `x`";
    let sandbox = with_tasks(tasks);
    sandbox.write("RULES.md", "BE-BRIEF").commit_all();
    run(&sandbox, &["--verify", "true", "--rules", "RULES.md"])
        .exits(0)
        .says("3 done, 0 blocked, 0 left");
    assert_eq!(sandbox.read("TASKS.md"), tasks.replace("[ ]", "[x]"));
    let satisfied = "DONE: Make app (attempt 1, already satisfied: verify green with no change)";
    assert_eq!(
        progress(&sandbox),
        [
            "DONE: Make a (attempt 1)",
            satisfied,
            "DONE: Make b $HOME `x` (attempt 1)",
            "LOOP END: 3 done, 0 blocked, 0 left"
        ]
    );
    assert_eq!(
        sandbox.sh("git log -3 --format=%s"),
        "agent-task-loop: Make b $HOME `x`\nagent-task-loop: Make app\nagent-task-loop: Make a"
    );
    assert_eq!(
        (
            sandbox.committed().as_str(),
            sandbox.prompts("worker").len(),
            sandbox.out("blocked-ran").exists()
        ),
        ("PROGRESS.md TASKS.md b", 2, false)
    );
    ["with BODY", "BE-BRIEF", "test -f a"]
        .iter()
        .for_each(|part| assert_has(&sandbox.prompts("worker")[0], part));
    sandbox
        .run(&["audit", "--strict", "HEAD~3.."])
        .exits(0)
        .says("2 verified, 1 records");
    assert_has(
        &sandbox.read(".loop/NOTIFICATIONS.txt"),
        " agent-task-loop finished: 3 done, 0 blocked, 0 left\n",
    );
}

#[test]
fn each_way_of_blocking_saves_and_removes_the_edits_and_goes_on() {
    for (behaviour, check, reason, calls) in [
        (
            "echo $CALL > junk",
            "false",
            "the same verification failure happened twice in a row",
            2,
        ),
        (
            "true",
            "false",
            "the agent changed nothing twice in a row",
            2,
        ),
        (
            "echo $CALL > junk",
            "cat junk; false",
            "still failing after 3 attempts",
            3,
        ),
        (
            "echo 1 > junk; echo 'BLOCKED: needs a key'",
            "false",
            "the agent gave up: needs a key",
            1,
        ),
        (
            "echo $CALL > junk; echo true > tests/app.sh",
            "sh tests/app.sh",
            "the same verification failure happened twice in a row",
            2,
        ),
    ] {
        let sandbox = with_tasks(&format!(
            "- [ ] Hard | verify: {check}\n- [ ] Make b | verify: test -f b\n"
        ));
        sandbox.worker(&format!(
            "if grep -qx Hard $PROMPT; then {behaviour}; else {MAKER}; fi"
        ));
        run(&sandbox, &[])
            .exits(1)
            .says("1 done, 1 blocked, 0 left");
        assert_eq!(
            sandbox.read("TASKS.md"),
            format!(
                "- [!] Hard | verify: {check} <!-- loop: {reason} -->\n- [x] Make b | verify: test -f b\n"
            )
        );
        assert!(
            progress(&sandbox).contains(&format!("BLOCKED: Hard - {reason}")),
            "{behaviour}"
        );
        assert_eq!(
            (
                sandbox.prompts("worker").len(),
                sandbox.commits(),
                sandbox.committed().as_str()
            ),
            (calls + 1, 1, "PROGRESS.md TASKS.md b")
        );
        assert_eq!(
            (sandbox.exists("junk"), sandbox.saved("junk").is_empty()),
            (false, behaviour == "true")
        );
        assert_has(
            &sandbox.read(".loop/NOTIFICATIONS.txt"),
            "agent-task-loop: task blocked: Hard",
        );
        run(&sandbox, &[]).exits(0);
    }
}

#[test]
fn what_a_blocked_task_had_ignored_is_not_the_next_tasks_work() {
    let sandbox = with_tasks("- [ ] Make a | verify: false\n- [ ] Make b | verify: test -e b\n");
    sandbox.worker(&format!(
        "{MAKER}; [ $CALL != 1 ] || {{ echo dist/ > .gitignore; mkdir dist; touch dist/built; }}"
    ));
    run(&sandbox, &["--max-attempts", "1"]).exits(1);
    assert_eq!(
        (sandbox.committed().as_str(), sandbox.exists("dist")),
        ("PROGRESS.md TASKS.md b", false)
    );
    sandbox.sh(
        "git for-each-ref --format='%(refname):dist/built' refs/loopcraft | git cat-file --batch-check | grep ' blob '",
    );
}

#[test]
fn a_retry_is_done_only_once_no_task_is_marked_as_blocked() {
    let sandbox =
        with_tasks("- [ ] Make a | verify: test -e a\n- [ ] Make b | verify: test -e $OUT/go\n");
    run(&sandbox, &["--max-attempts", "1"]).exits(1);
    sandbox
        .run(&["resume", "--retry"])
        .exits(1)
        .says("1 done, 1 blocked");
    sandbox
        .write(sandbox.out("go"), "")
        .write("TASKS.md", &sandbox.read("TASKS.md").replace("[!]", "[ ]"));
    sandbox
        .run(&["resume", "--retry"])
        .exits(0)
        .says("2 done, 0 blocked");
}

#[test]
fn a_checklist_in_another_folder_can_run_in_the_background() {
    let mut sandbox = with_tasks("- [ ] Make a | verify: test -e a\n");
    let project = sandbox.dir.clone();
    sandbox.dir = sandbox.home();
    run(&sandbox, &["--root", project.to_str().unwrap(), "--detach"]).exits(0);
    sandbox.dir = project;
    crate::sandbox::eventually("the end", || sandbox.status()["status"] == "done");
}

#[test]
fn a_green_project_check_ticks_nothing_by_itself() {
    let sandbox = with_tasks("- [ ] Make a\n- [ ] Make b\n");
    run(
        sandbox.worker("echo Done."),
        &["--verify", "true", "--stop-on-block"],
    )
    .exits(1)
    .says("0 done, 1 blocked, 1 left");
    assert_eq!(sandbox.commits(), 0);
}

#[test]
fn earlier_tasks_checks_must_keep_passing_and_each_runs_once() {
    let counted = "echo >> $OUT/runs; test ! -f spoilt";
    let tasks = format!(
        "- [x] One | verify: {counted}\n- [x] Two | verify: {counted}\n- [ ] Make b | verify: test -f b\n"
    );
    let sandbox = with_tasks(&tasks);
    run(
        sandbox.worker("touch b spoilt; [ $CALL = 1 ] || rm spoilt"),
        &[],
    )
    .exits(0);
    assert_eq!(
        progress(&sandbox)[..2],
        [
            "FAILED attempt 1: Make b (verify exit 1)",
            "DONE: Make b (attempt 2)"
        ]
    );
    assert_eq!(
        sandbox.read(sandbox.out("runs")).len(),
        3,
        "once at the start, and once for each attempt"
    );
    let sandbox = with_tasks(&tasks);
    run(sandbox.worker("touch b spoilt"), &["--no-regress"]).exits(0);
    assert!(!sandbox.out("runs").exists());
}

#[test]
fn a_project_check_that_was_red_from_the_start_pauses_instead_of_blocking() {
    let sandbox =
        with_tasks("- [ ] Make a | verify: test -f a\n- [ ] Make b | verify: test -f b\n");
    run(&sandbox, &["--verify", "sh tests/app.sh"])
        .exits(3)
        .says("red from the start");
    assert_lacks(&sandbox.read("TASKS.md"), "[!]");
    assert_has(
        progress(&sandbox).last().unwrap(),
        "LOOP END: 0 done, 0 blocked, 2 left, paused: the project check",
    );
    sandbox
        .write("app.txt", "fixed")
        .write("notes", "mine")
        .worker(&format!("grep -q '^Make a' $PROMPT || {MAKER}"));
    sandbox.run(&["resume"]).exits(1).says("1 done, 1 blocked");
    assert_eq!(
        sandbox.sh("cat app.txt notes"),
        "fixedmine",
        "what the user did during the pause outlasts a blocked task"
    );
    assert_eq!(sandbox.committed(), "PROGRESS.md TASKS.md b");
}

#[test]
fn a_task_edited_during_a_pause_is_held_to_its_new_check() {
    let sandbox = with_tasks("- [ ] Make a | verify: test -f a\n");
    run(
        sandbox.worker("touch a; [ $CALL != 1 ] || \"$LOOPCRAFT\" stop"),
        &[],
    )
    .exits(3);
    sandbox
        .write(
            "TASKS.md",
            "- [ ] Make a | verify: test -f a && test -f b\n",
        )
        .write("notes", "mine")
        .run(&["resume"])
        .exits(1);
    assert_eq!(
        (
            &sandbox.read("TASKS.md")[..5],
            sandbox.commits(),
            sandbox.read("notes").as_str()
        ),
        ("- [!]", 0, "mine")
    );
}

#[test]
fn what_could_never_work_is_refused_before_any_agent() {
    let sandbox = with_tasks("- [ ] Make a | verify: test -f a\n- [ ] Make b\n");
    run(&sandbox, &[]).exits(2).says("\"Make b\" has no check");
    run(&sandbox, &["--tasks", "NOPE.md"])
        .exits(2)
        .says("NOPE.md");
    sandbox.sh("ln -s TASKS.md link.md; cp TASKS.md ../outside.md");
    for tasks in ["link.md", "../outside.md"] {
        run(&sandbox, &["--tasks", tasks])
            .exits(2)
            .says("Name the file itself");
    }
    run(&sandbox, &["--section", "Later"])
        .exits(2)
        .says("there is no section `Later`");
    run(&sandbox, &["--verify", "true", "--rules", "NOPE.md"])
        .exits(2)
        .says("--rules");
    run(
        sandbox.write("loop.config.json", r#"{"max-atempts": 2}"#),
        &[],
    )
    .exits(2)
    .says("did you mean `max_attempts`?");
    assert!(sandbox.prompts("worker").is_empty() && !sandbox.exists("PROGRESS.md"));
}

#[test]
fn list_shows_the_selection_and_needs_nothing_else() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "TASKS.md",
        "## Now\n- [ ] A | verify: x\n- [x] B\n- [~] C\n## 🙋 Humans only\n- [ ] D\n```\n- [ ] E\n",
    );
    let listed = run(&sandbox, &["--list", "--skip-section", "humans only"])
        .exits(0)
        .says("`[~]`")
        .says("never closed")
        .stdout;
    assert_eq!(
        listed
            .lines()
            .filter(|line| line.starts_with("TASKS.md"))
            .collect::<Vec<_>>(),
        ["TASKS.md:2: A | verify: x"]
    );
    run(&sandbox, &["--list", "--section", "Humans only"])
        .exits(0)
        .says("TASKS.md:6: D");
    run(sandbox.write("TASKS.md", "Nothing here."), &["--list"])
        .exits(0)
        .says("holds no task");
    assert!(!sandbox.exists("PROGRESS.md"));
}

#[test]
fn the_originals_config_works_with_no_git_repository() {
    let sandbox = Sandbox::new();
    sandbox
        .write(
            "app/todo.md",
            "- [ ] Make a | verify: test -f a\n- [ ] Make b | verify: false\n- [ ] Make c\n",
        )
        .worker(MAKER);
    let config = json!({
        "_comment": "x", "tasks": "todo.md", "agent": "worker < {prompt_file}", "verify": "test -f a", "max-attempts": 1, "agent_timeout": 600,
        "verify-timeout": 600, "max-hours": 0.5, "notify": "none", "git": true, "stop-on-block": false, "max-agent-errors": 2, "agent-error-wait": 0,
    });
    run(
        sandbox.write("app/loop.config.json", &config.to_string()),
        &["--root", "app"],
    )
    .exits(1)
    .says("2 done, 1 blocked, 0 left");
    assert_eq!(
        sandbox.sh("LC_ALL=C ls app app/.loop | tr '\\n' ' '"),
        "app: PROGRESS.md a c loop.config.json todo.md  app/.loop: state"
    );
}

#[test]
fn agent_errors_are_logged_and_cost_no_attempt() {
    let sandbox = with_tasks("- [ ] Make a | verify: test -f a\n");
    sandbox.agent(
        "flaky",
        "[ $CALL = 3 ] || { echo 'rate limited'; exit 7; }; touch a",
    );
    run(&sandbox, &["--agent", "flaky", "--max-agent-errors", "2"]).exits(3);
    let lines = progress(&sandbox);
    assert_eq!(
        lines[..2],
        [
            "AGENT ERROR 1 (exit 7): Make a - rate limited",
            "AGENT ERROR 2 (exit 7): Make a - rate limited"
        ]
    );
    assert!(
        lines[2].starts_with("LOOP PAUSED: ")
            && lines[3].starts_with("LOOP END: 0 done, 0 blocked, 1 left, paused: ")
    );
    assert_has(
        &sandbox.read(".loop/NOTIFICATIONS.txt"),
        "agent-task-loop paused: ",
    );
    sandbox.run(&["resume"]).exits(0);
    assert_eq!(progress(&sandbox)[4], "DONE: Make a (attempt 1)");
}

#[test]
fn an_edit_of_the_checklist_during_a_step_is_saved_and_one_between_tasks_is_taken() {
    let sandbox = with_tasks("- [ ] Make a | verify: test -f a\n");
    sandbox.worker(&format!(
        "{MAKER}; [ $CALL = 2 ] || echo '- [x] FORGED' > TASKS.md"
    ));
    sandbox.hook(
        "post-commit",
        "grep -q 'Make b' TASKS.md || echo '- [ ] Make b | verify: test -f b' >> TASKS.md",
    );
    assert_has(
        &run(&sandbox, &[]).exits(0).says("2 done").stdout,
        "warning: changes to TASKS.md were undone",
    );
    assert_has(&sandbox.saved("TASKS.md"), "FORGED");
}

#[test]
fn a_tick_lands_with_its_commit_or_not_at_all() {
    let sandbox = with_tasks("- [ ] Make a | verify: test -f a\n");
    run(sandbox.hook("commit-msg", "false"), &[])
        .exits(3)
        .says("refused the message");
    assert_eq!(
        sandbox.read("TASKS.md"),
        "- [ ] Make a | verify: test -f a\n"
    );
    sandbox
        .hook("commit-msg", "true")
        .hook("pre-commit", "echo NO; false")
        .run(&["resume"])
        .exits(1);
    assert!(sandbox.read("TASKS.md").starts_with("- [!]") && sandbox.commits() == 0);
    assert_lacks(&sandbox.read("PROGRESS.md"), "DONE");
}

#[test]
#[cfg(debug_assertions)]
fn a_killed_run_ends_as_an_unbroken_one_does() {
    let set_up = || {
        with_tasks(
            "- [ ] Make a | verify: test -f a\n- [ ] Make b | verify: false\n- [ ] Make c | verify: test -f c\n",
        )
    };
    let outcome = |sandbox: &Sandbox| {
        (
            progress(sandbox),
            sandbox.read("TASKS.md"),
            sandbox.sh("git log --format=%s --name-only"),
        )
    };
    let (unbroken, killed) = (set_up(), set_up());
    run(&unbroken, &[]).exits(1);
    assert!(killed.run_killed_throughout(&["run", "checklist"], 1) > 20);
    assert_eq!(outcome(&killed), outcome(&unbroken));
}
