//! Tests of what `resume` continues from, and of what it leaves unchanged.

use serde_json::json;

use crate::harness::{APPROVE, FIX, TestProject, assert_has, assert_lacks, eventually};

/// Starts `task`, and kills the engine during the worker's first call, after that call has run the
/// script `before`.
fn kill_during(project: &TestProject, before: &str) {
    project.worker(&format!(
        "if [ $CALL = 1 ]; then {before}; touch $OUT/busy; sleep 600; fi; {FIX}"
    ));
    let running = project.spawn(&["run", "task", "Fix the app"]);
    project.wait_for("busy");
    assert_eq!(project.status()["status"], "running");
    running.kill();
    assert_eq!(project.status()["status"], "interrupted");
}

/// Waits until the guardian has cleaned up, as it has by the time a person looks.
pub fn wait_for_guardian(project: &TestProject) {
    let lock = std::fs::File::open(project.path_in_run("guardian.lock")).unwrap();
    eventually("the guardian", || lock.try_lock().is_ok());
}

fn paused_before_judging() -> TestProject {
    let project = TestProject::with_failing_gate();
    project.judge("exit 1").run_task(&[]).exits(3);
    project.judge(APPROVE);
    project
}

#[test]
fn the_interrupted_step_runs_again_on_the_files_as_they_were_left() {
    let project = TestProject::with_failing_gate();
    kill_during(
        &project,
        "touch half.txt; git add -A; git commit -qm Half; echo {} > .loop/config.json",
    );
    assert_eq!(
        project.run(&["resume", "--json"]).exits(0).json()["visits"]["work"],
        1
    );
    assert_eq!(
        (
            project.last_commit_files().as_str(),
            project.sh("git log --format=%s").as_str()
        ),
        ("app.txt half.txt", "Fix the app\nSet up")
    );
}

#[test]
fn discard_saves_and_rolls_back_the_half_done_step() {
    let project = TestProject::with_failing_gate();
    kill_during(&project, "echo HALF > half.txt");
    project
        .run(&["resume", "--discard"])
        .exits(0)
        .says("rolled back half.txt");
    assert_eq!(
        (
            project.last_commit_files().as_str(),
            project.exists("half.txt")
        ),
        ("app.txt", false)
    );
    assert_has(&project.saved_versions("half.txt"), "HALF");
}

#[test]
fn changes_that_the_user_makes_after_a_kill_are_not_taken_for_the_agents() {
    let project = TestProject::with_failing_gate();
    kill_during(&project, "true");
    wait_for_guardian(&project);
    project
        .commit_config(json!({"maxRetries": 7}))
        .run(&["resume"])
        .exits(0)
        .says("moved forward")
        .says("--reload");
    assert_has(&project.read(".loop/config.json"), "maxRetries");
    assert_eq!(
        (
            project.last_commit_files().as_str(),
            project.sh("git rev-list --count HEAD").as_str()
        ),
        ("app.txt", "3")
    );
}

#[test]
fn a_commit_that_an_agent_makes_as_it_is_ended_is_not_taken_for_the_users() {
    let project = TestProject::with_failing_gate();
    kill_during(
        &project,
        "trap 'sleep 0.2; touch sly; git add sly; git commit -qm Sly && touch $OUT/committed; \
         exit' TERM; exec >/dev/null 2>&1",
    );
    project.wait_for("committed");
    wait_for_guardian(&project);
    project.run(&["resume"]).exits(0).says(&format!(
        "run {}: resumed",
        project.status()["id"].as_str().unwrap()
    ));
    assert_eq!(project.last_commit_files(), "app.txt sly");
    assert_has(&project.prompts("judge")[0], "sly");
}

#[test]
fn damage_to_a_long_journal_is_reported_though_its_size_stays() {
    let project = TestProject::empty();
    let flow = "states: [{name: a, set: {big: \"{{ 'x' * 20000 }}\"}, \
        max: 60, on: {ok: a, exhausted: b}}, {name: b, use: pause}]";
    project.run_workflow(flow, &[]).exits(3);
    let journal = project.path_in_run("journal.jsonl");
    let whole = project.read(&journal);
    assert!(whole.len() > 1 << 20);
    project.write(&journal, &whole.replacen("\"seq\":4,", "\"seq\":5,", 1));
    project
        .run(&["status"])
        .exits(2)
        .says("journal.jsonl:4: the journal is damaged");
}

#[test]
fn an_edited_definition_is_taken_only_on_reload() {
    let project = TestProject::empty();
    let flow = |word: &str| {
        format!(
            "inputs: {{{word}: {{default: {word}}}}}\nstates:\n- {{name: a, use: pause}}\n\
             - {{name: b, run: 'echo {{{{ inputs.{word} }}}} >> said'}}\n\
             - {{name: c, use: pause, max: 3, on: {{ok: b}}}}"
        )
    };
    project.run_workflow(&flow("old"), &[]).exits(3);
    project.write_workflow(&flow("new"));
    project
        .run(&["resume"])
        .exits(3)
        .says("pinned version")
        .says("--reload");
    project.run(&["resume", "--reload"]).exits(3);
    assert_eq!(project.read("said"), "old\nnew\n");
    project.write_workflow("states: [{name: other, run: 'true'}]");
    project
        .run(&["resume", "--reload"])
        .exits(2)
        .says("the run is at `c`");
}

#[test]
fn a_new_run_inherits_nothing_from_the_previous_one() {
    let project = TestProject::with_failing_gate();
    let first = project
        .worker("echo 'BLOCKED: ALPHA-REASON'")
        .run(&["run", "task", "ALPHA", "--json"])
        .exits(1)
        .json();
    let second = project
        .worker(FIX)
        .run(&["run", "task", "BETA", "--json"])
        .exits(0)
        .json();
    assert_ne!(first["id"], second["id"]);
    assert_lacks(&project.prompts("worker")[1], "ALPHA");
    assert_eq!(
        project
            .run(&["status", &first["id"].as_str().unwrap()[..6], "--json"])
            .json()["status"],
        "blocked"
    );
    project.run(&["resume"]).exits(0).says("done");
    assert_eq!(project.prompts("worker").len(), 2);
}

#[test]
fn retry_gives_a_blocked_run_fresh_attempts_and_the_last_failure() {
    let project = TestProject::with_failing_gate();
    project
        .commit_config(json!({"maxRetries": 1}))
        .worker(&format!(
            "if [ $CALL -lt 4 ]; then echo \"wrong $CALL\" > app.txt; else {FIX}; fi"
        ));
    project.run_task(&[]).exits(1);
    project.run(&["resume"]).exits(1).says("--retry");
    project
        .run(&["resume", "--retry"])
        .exits(0)
        .says("attempt 4 of 4");
    assert_has(&project.prompts("worker")[2], "app says wrong 2");
    project
        .run(&["resume", "--retry"])
        .exits(2)
        .says("this one is done");
}

#[test]
fn an_edit_during_a_pause_is_kept_and_checked() {
    let project = paused_before_judging();
    project
        .write("app.txt", "by hand\n")
        .worker("echo fixed >> app.txt")
        .run(&["resume"])
        .exits(0)
        .says("app says by hand");
    assert_eq!(project.sh("git show HEAD:app.txt"), "by hand\nfixed");
}

#[test]
fn a_branch_that_moved_other_than_forward_keeps_the_run_paused() {
    for (away, back) in [
        (
            "git commit -q --amend -m Other",
            "git reset -q --soft HEAD@{1}",
        ),
        ("git checkout -qb other", "git checkout -q main"),
    ] {
        let project = paused_before_judging();
        project.sh(away);
        project.run(&["resume"]).exits(3).says("other than forward");
        project.sh(back);
        project.run(&["resume"]).exits(0);
    }
}

#[test]
fn an_interrupted_once_step_is_for_a_person_to_decide() {
    for (answer, calls, exit) in [("ok", 1, 0), ("fail", 1, 1), ("again", 2, 0)] {
        let project = TestProject::empty();
        project.agent("deploy", "[ $CALL = 2 ] || { touch $OUT/busy; sleep 600; }");
        let running = project.spawn(&[
            "run",
            &project.write_workflow("states: [{name: deploy, run: deploy, once: true}]"),
        ]);
        project.wait_for("busy");
        running.kill();
        assert_eq!(
            project
                .run(&["resume", "--json"])
                .exits(3)
                .says("again|ok|fail")
                .json()["status"],
            "paused"
        );
        project.run(&["answer", answer]).exits(exit);
        assert_eq!(project.prompts("deploy").len(), calls);
    }
}

#[test]
fn damage_in_the_middle_of_a_journal_is_reported_and_left_alone() {
    let project = paused_before_judging();
    let journal = project.path_in_run("journal.jsonl");
    let whole = project.read(&journal);
    let lines: Vec<&str> = whole.split_inclusive('\n').collect();
    for (damaged, message) in [
        (
            [&lines[..3], &["garbage\n"], &lines[4..]].concat().concat(),
            "journal.jsonl:4: the journal is damaged",
        ),
        (
            [&lines[..3], &lines[4..]].concat().concat(),
            "journal.jsonl:4: the journal is damaged",
        ),
        (
            whole.replacen("\"format\":1", "\"format\":2", 1),
            "newer loopcraft",
        ),
    ] {
        project
            .write(&journal, &damaged)
            .run(&["resume"])
            .exits(2)
            .says(message);
        assert_eq!(project.read(&journal), damaged);
    }
    project
        .write(&journal, &format!("{whole}{{\"seq\":"))
        .write(journal.with_file_name("checkpoint.json"), "junk")
        .write(journal.with_file_name("index"), "junk");
    project.run(&["resume"]).exits(0);
}

#[test]
fn a_file_that_the_user_adds_before_any_work_stays_out_of_the_commit() {
    let project = TestProject::with_failing_gate();
    let flow =
        "states: [{name: wait, use: pause}, {name: work, agent: Go}, {name: commit, commit: Fix}]";
    project.run_workflow(flow, &[]).exits(3);
    project.write("mine.txt", "mine").run(&["resume"]).exits(0);
    assert_eq!(project.last_commit_files(), "app.txt");
    assert_eq!(project.sh("git status --porcelain"), "?? mine.txt");
}

#[test]
fn rolling_back_the_work_leaves_a_file_that_the_user_added_during_a_pause() {
    let project = TestProject::with_failing_gate();
    let flow = "states: [{name: work, agent: Go}, {name: wait, use: pause}, \
        {name: undo, use: work.restore}]";
    project.run_workflow(flow, &[]).exits(3);
    project.write("mine.txt", "mine").run(&["resume"]).exits(0);
    assert_eq!(project.sh("git status --porcelain"), "?? mine.txt");
}

#[test]
fn discard_keeps_the_edits_that_were_made_after_the_kill() {
    let project = TestProject::with_failing_gate();
    kill_during(&project, "echo HALF | tee half.txt > other.txt");
    wait_for_guardian(&project);
    project
        .write("half.txt", "BY-HAND\n")
        .write("mine.txt", "MINE\n")
        .run(&["resume", "--discard"])
        .exits(0)
        .says("rolled back other.txt;");
    assert_eq!(project.sh("cat half.txt mine.txt"), "BY-HAND\nMINE");
}

#[test]
fn a_damaged_checkpoint_is_not_trusted_though_it_is_valid_json() {
    let project = TestProject::empty();
    project
        .run_workflow(
            "states: [{name: wait, use: pause, with: {reason: TRUE-REASON}}]",
            &[],
        )
        .exits(3);
    let path = project.path_in_run("checkpoint.json");
    let checkpoint = project.read(&path);
    assert_has(&checkpoint, "TRUE-REASON");
    project.write(&path, &checkpoint.replace("TRUE-REASON", "FALSE-REASON"));
    assert_eq!(project.status()["reason"], "TRUE-REASON");
}
