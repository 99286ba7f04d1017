//! Tests of the built-in `checklist`.

use serde_json::json;

use crate::harness::{CommandOutput, TestProject, assert_has, assert_lacks};

/// A worker script that does the task "Make NAME" by creating the file NAME.
const CREATE_NAMED_FILE: &str = "touch \"$(sed -n 's/^Make \\([a-z0-9]*\\).*/\\1/p' $PROMPT)\"";

/// Creates a project with this `TASKS.md` and no gates.
fn with_tasks(tasks: &str) -> TestProject {
    let project = TestProject::with_failing_gate();
    project
        .write("TASKS.md", tasks)
        .commit_config(json!({"gates": []}))
        .worker(CREATE_NAMED_FILE);
    project
}

fn run_checklist(project: &TestProject, flags: &[&str]) -> CommandOutput {
    project.run(&[&["run", "checklist"], flags].concat())
}

/// Returns the lines of `PROGRESS.md` without their timestamps, and asserts that each has one.
fn progress(project: &TestProject) -> Vec<String> {
    let line = |line: &str| {
        assert!(
            line.starts_with("- 20")
                && line[2..21].parse::<jiff::civil::DateTime>().is_ok()
                && line[12..].starts_with(' '),
            "{line}"
        );
        line[22..].to_owned()
    };
    project.read("PROGRESS.md").lines().map(line).collect()
}

#[test]
fn tasks_land_one_commit_each_in_file_order() {
    let tasks = "\u{feff}# Plan\r\n- [ ] Make a | verify: test -f a\r\n  with BODY\r\n\
        - [!] Make z | verify: touch $OUT/blocked-ran\r\n\
        - [ ] Make app | verify: test -f app.txt\r\n* [ ] Make b $HOME `x`";
    let project = with_tasks(tasks);
    project.write("RULES.md", "BE-BRIEF").commit_all();
    run_checklist(&project, &["--verify", "true", "--rules", "RULES.md"])
        .exits(0)
        .says("3 done, 0 blocked, 0 left");
    assert_eq!(project.read("TASKS.md"), tasks.replace("[ ]", "[x]"));
    let satisfied = "DONE: Make app (attempt 1, already satisfied: verify green with no change)";
    assert_eq!(
        progress(&project),
        [
            "DONE: Make a (attempt 1)",
            satisfied,
            "DONE: Make b $HOME `x` (attempt 1)",
            "LOOP END: 3 done, 0 blocked, 0 left"
        ]
    );
    assert_eq!(
        project.sh("git log -3 --format=%s"),
        "agent-task-loop: Make b $HOME `x`\nagent-task-loop: Make app\nagent-task-loop: Make a"
    );
    assert_eq!(
        (
            project.last_commit_files().as_str(),
            project.prompts("worker").len(),
            project.out("blocked-ran").exists()
        ),
        ("PROGRESS.md TASKS.md b", 2, false)
    );
    for part in ["with BODY", "BE-BRIEF", "test -f a"] {
        assert_has(&project.prompts("worker")[0], part);
    }
    project
        .run(&["audit", "--strict", "HEAD~3.."])
        .exits(0)
        .says("2 verified, 1 records");
    assert_has(
        &project.read(".loop/NOTIFICATIONS.txt"),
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
        let project = with_tasks(&format!(
            "- [ ] Hard | verify: {check}\n- [ ] Make b | verify: test -f b\n"
        ));
        project.worker(&format!(
            "if grep -qx Hard $PROMPT; then {behaviour}; else {CREATE_NAMED_FILE}; fi"
        ));
        run_checklist(&project, &[])
            .exits(1)
            .says("1 done, 1 blocked, 0 left");
        assert_eq!(
            project.read("TASKS.md"),
            format!(
                "- [!] Hard | verify: {check} <!-- loop: {reason} -->\n\
                 - [x] Make b | verify: test -f b\n"
            )
        );
        assert!(
            progress(&project).contains(&format!("BLOCKED: Hard - {reason}")),
            "{behaviour}"
        );
        assert_eq!(
            (
                project.prompts("worker").len(),
                project.commit_count(),
                project.last_commit_files().as_str()
            ),
            (calls + 1, 1, "PROGRESS.md TASKS.md b")
        );
        assert_eq!(
            (
                project.exists("junk"),
                project.saved_versions("junk").is_empty()
            ),
            (false, behaviour == "true")
        );
        assert_has(
            &project.read(".loop/NOTIFICATIONS.txt"),
            "agent-task-loop: task blocked: Hard",
        );
        run_checklist(&project, &[]).exits(0);
    }
}

#[test]
fn what_a_blocked_task_had_ignored_is_not_the_next_tasks_work() {
    let project = with_tasks("- [ ] Make a | verify: false\n- [ ] Make b | verify: test -e b\n");
    project.worker(&format!(
        "{CREATE_NAMED_FILE}; [ $CALL != 1 ] || {{ echo dist/ > .gitignore; mkdir dist; \
         touch dist/built; }}"
    ));
    run_checklist(&project, &["--max-attempts", "1"]).exits(1);
    assert_eq!(
        (project.last_commit_files().as_str(), project.exists("dist")),
        ("PROGRESS.md TASKS.md b", false)
    );
    project.sh(
        "git for-each-ref --format='%(refname):dist/built' refs/loopcraft | git cat-file \
         --batch-check | grep ' blob '",
    );
}

#[test]
fn a_retry_is_done_only_once_no_task_is_marked_as_blocked() {
    let project =
        with_tasks("- [ ] Make a | verify: test -e a\n- [ ] Make b | verify: test -e $OUT/go\n");
    run_checklist(&project, &["--max-attempts", "1"]).exits(1);
    project
        .run(&["resume", "--retry"])
        .exits(1)
        .says("1 done, 1 blocked");
    project
        .write(project.out("go"), "")
        .write("TASKS.md", &project.read("TASKS.md").replace("[!]", "[ ]"));
    project
        .run(&["resume", "--retry"])
        .exits(0)
        .says("2 done, 0 blocked");
}

#[test]
fn a_checklist_in_another_folder_can_run_in_the_background() {
    let mut project = with_tasks("- [ ] Make a | verify: test -e a\n");
    let root = project.dir.clone();
    project.dir = project.home();
    run_checklist(&project, &["--root", root.to_str().unwrap(), "--detach"]).exits(0);
    project.dir = root;
    crate::harness::eventually("the end", || project.status()["status"] == "done");
}

#[test]
fn a_passing_project_check_ticks_nothing_by_itself() {
    let project = with_tasks("- [ ] Make a\n- [ ] Make b\n");
    run_checklist(
        project.worker("echo Done."),
        &["--verify", "true", "--stop-on-block"],
    )
    .exits(1)
    .says("0 done, 1 blocked, 1 left");
    assert_eq!(project.commit_count(), 0);
}

#[test]
fn earlier_tasks_checks_must_keep_passing_and_each_runs_once() {
    let counted = "echo >> $OUT/runs; test ! -f spoilt";
    let tasks = format!(
        "- [x] One | verify: {counted}\n- [x] Two | verify: {counted}\n\
         - [ ] Make b | verify: test -f b\n"
    );
    let project = with_tasks(&tasks);
    run_checklist(
        project.worker("touch b spoilt; [ $CALL = 1 ] || rm spoilt"),
        &[],
    )
    .exits(0);
    assert_eq!(
        progress(&project)[..2],
        [
            "FAILED attempt 1: Make b (verify exit 1)",
            "DONE: Make b (attempt 2)"
        ]
    );
    assert_eq!(
        project.read(project.out("runs")).len(),
        3,
        "once at the start, and once for each attempt"
    );
    let project = with_tasks(&tasks);
    run_checklist(project.worker("touch b spoilt"), &["--no-regress"]).exits(0);
    assert!(!project.out("runs").exists());
}

#[test]
fn a_project_check_that_was_red_from_the_start_pauses_instead_of_blocking() {
    let project =
        with_tasks("- [ ] Make a | verify: test -f a\n- [ ] Make b | verify: test -f b\n");
    run_checklist(&project, &["--verify", "sh tests/app.sh"])
        .exits(3)
        .says("red from the start");
    assert_lacks(&project.read("TASKS.md"), "[!]");
    assert_has(
        progress(&project).last().unwrap(),
        "LOOP END: 0 done, 0 blocked, 2 left, paused: the project check",
    );
    project
        .write("app.txt", "fixed")
        .write("notes", "mine")
        .worker(&format!("grep -q '^Make a' $PROMPT || {CREATE_NAMED_FILE}"));
    project.run(&["resume"]).exits(1).says("1 done, 1 blocked");
    assert_eq!(
        project.sh("cat app.txt notes"),
        "fixedmine",
        "what the user did during the pause outlasts a blocked task"
    );
    assert_eq!(project.last_commit_files(), "PROGRESS.md TASKS.md b");
}

#[test]
fn a_task_edited_during_a_pause_is_held_to_its_new_check() {
    let project = with_tasks("- [ ] Make a | verify: test -f a\n");
    run_checklist(
        project.worker("touch a; [ $CALL != 1 ] || \"$LOOPCRAFT\" stop"),
        &[],
    )
    .exits(3);
    project
        .write(
            "TASKS.md",
            "- [ ] Make a | verify: test -f a && test -f b\n",
        )
        .write("notes", "mine")
        .run(&["resume"])
        .exits(1);
    assert_eq!(
        (
            &project.read("TASKS.md")[..5],
            project.commit_count(),
            project.read("notes").as_str()
        ),
        ("- [!]", 0, "mine")
    );
}

#[test]
fn what_could_never_work_is_refused_before_any_agent() {
    let project = with_tasks("- [ ] Make a | verify: test -f a\n- [ ] Make b\n");
    run_checklist(&project, &[])
        .exits(2)
        .says("\"Make b\" has no check");
    run_checklist(&project, &["--tasks", "NOPE.md"])
        .exits(2)
        .says("NOPE.md");
    project.sh("ln -s TASKS.md link.md; cp TASKS.md ../outside.md");
    for tasks in ["link.md", "../outside.md"] {
        run_checklist(&project, &["--tasks", tasks])
            .exits(2)
            .says("Name the file itself");
    }
    run_checklist(&project, &["--section", "Later"])
        .exits(2)
        .says("there is no section `Later`");
    run_checklist(&project, &["--verify", "true", "--rules", "NOPE.md"])
        .exits(2)
        .says("--rules");
    run_checklist(
        project.write("loop.config.json", r#"{"max-atempts": 2}"#),
        &[],
    )
    .exits(2)
    .says("did you mean `max_attempts`?");
    assert!(project.prompts("worker").is_empty() && !project.exists("PROGRESS.md"));
}

#[test]
fn list_shows_the_selection_and_needs_nothing_else() {
    let project = TestProject::empty();
    project.write(
        "TASKS.md",
        "## Now\n- [ ] A | verify: x\n- [x] B\n- [~] C\n## 🙋 Humans only\n- [ ] D\n```\n- [ ] E\n",
    );
    let listed = run_checklist(&project, &["--list", "--skip-section", "humans only"])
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
    run_checklist(&project, &["--list", "--section", "Humans only"])
        .exits(0)
        .says("TASKS.md:6: D");
    run_checklist(project.write("TASKS.md", "Nothing here."), &["--list"])
        .exits(2)
        .says("holds no task");
    assert!(!project.exists("PROGRESS.md"));
}

#[test]
fn a_config_of_the_original_tool_works_with_no_git_repository() {
    let project = TestProject::empty();
    project
        .write(
            "app/todo.md",
            "- [ ] Make a | verify: test -f a\n- [ ] Make b | verify: false\n- [ ] Make c\n",
        )
        .worker(CREATE_NAMED_FILE);
    let config = json!({
        "_comment": "x",
        "tasks": "todo.md",
        "agent": "worker < {prompt_file}",
        "verify": "test -f a",
        "max-attempts": 1,
        "agent_timeout": 600,
        "verify-timeout": 600,
        "max-hours": 0.5,
        "notify": "none",
        "git": true,
        "stop-on-block": false,
        "max-agent-errors": 2,
        "agent-error-wait": 0,
    });
    run_checklist(
        project.write("app/loop.config.json", &config.to_string()),
        &["--root", "app"],
    )
    .exits(1)
    .says("2 done, 1 blocked, 0 left");
    assert_eq!(
        project.sh("LC_ALL=C ls app app/.loop | tr '\\n' ' '"),
        "app: PROGRESS.md a c loop.config.json todo.md  app/.loop: state"
    );
}

#[test]
fn agent_errors_are_logged_and_cost_no_attempt() {
    let project = with_tasks("- [ ] Make a | verify: test -f a\n");
    project.agent(
        "flaky",
        "[ $CALL = 3 ] || { echo 'rate limited'; exit 7; }; touch a",
    );
    run_checklist(&project, &["--agent", "flaky", "--max-agent-errors", "2"]).exits(3);
    let lines = progress(&project);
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
        &project.read(".loop/NOTIFICATIONS.txt"),
        "agent-task-loop paused: ",
    );
    project.run(&["resume"]).exits(0);
    assert_eq!(progress(&project)[4], "DONE: Make a (attempt 1)");
}

#[test]
fn an_edit_of_the_checklist_during_a_step_is_saved_and_one_between_tasks_is_taken() {
    let project = with_tasks("- [ ] Make a | verify: test -f a\n");
    project.worker(&format!(
        "{CREATE_NAMED_FILE}; [ $CALL = 2 ] || echo '- [x] FORGED' > TASKS.md"
    ));
    project.git_hook(
        "post-commit",
        "grep -q 'Make b' TASKS.md || echo '- [ ] Make b | verify: test -f b' >> TASKS.md",
    );
    assert_has(
        &run_checklist(&project, &[]).exits(0).says("2 done").stdout,
        "warning: changes to TASKS.md were undone",
    );
    assert_has(&project.saved_versions("TASKS.md"), "FORGED");
}

#[test]
fn a_tick_lands_with_its_commit_or_not_at_all() {
    let project = with_tasks("- [ ] Make a | verify: test -f a\n");
    run_checklist(project.git_hook("commit-msg", "false"), &[])
        .exits(3)
        .says("refused the message");
    assert_eq!(
        project.read("TASKS.md"),
        "- [ ] Make a | verify: test -f a\n"
    );
    project
        .git_hook("commit-msg", "true")
        .git_hook("pre-commit", "echo NO; false")
        .run(&["resume"])
        .exits(1);
    assert!(project.read("TASKS.md").starts_with("- [!]") && project.commit_count() == 0);
    assert_lacks(&project.read("PROGRESS.md"), "DONE");
}

#[test]
#[cfg(debug_assertions)]
fn a_killed_run_ends_as_an_uninterrupted_one_does() {
    let set_up = || {
        with_tasks(
            "- [ ] Make a | verify: test -f a\n- [ ] Make b | verify: false\n\
             - [ ] Make c | verify: test -f c\n",
        )
    };
    let outcome = |project: &TestProject| {
        (
            progress(project),
            project.read("TASKS.md"),
            project.sh("git log --format=%s --name-only"),
        )
    };
    let unbroken = set_up();
    let killed = set_up();
    run_checklist(&unbroken, &[]).exits(1);
    assert!(killed.run_killed_throughout(&["run", "checklist"], 1) > 20);
    assert_eq!(outcome(&killed), outcome(&unbroken));
}

#[test]
fn a_notifier_that_is_missing_does_not_pause_the_run() {
    let project = with_tasks("- [ ] A | verify: false\n- [ ] B | verify: test -f b\n");
    project
        .write_executable(&project.bin().join("notify-send"), "exit 1")
        .worker("touch b");
    run_checklist(&project, &["--notify", "desktop"]).exits(1);
    assert_has(&project.read("TASKS.md"), "[x] B");
    assert_has(
        &project.read(".loop/NOTIFICATIONS.txt"),
        "could not be sent by desktop",
    );
}

#[test]
fn the_worker_gets_the_last_ten_lines_of_the_progress_file() {
    let project = with_tasks("- [ ] A | verify: test -f a\n");
    let lines: String = (1..=12)
        .map(|number| format!("- line {number}.\n"))
        .collect();
    project
        .write("PROGRESS.md", &lines)
        .commit_all()
        .worker("touch a");
    run_checklist(&project, &[]).exits(0);
    assert_has(&project.prompts("worker")[0], "<progress>\n- line 3.\n");
    assert_has(&project.prompts("worker")[0], "- line 12.\n</progress>");
}
