//! What `resume` goes by, and what it leaves alone.

use serde_json::json;

use crate::sandbox::{APPROVE, FIX, Sandbox, assert_has, assert_lacks, eventually};

/// Kills the engine while the worker's first call, having run `before`, is still going.
fn kill_during(sandbox: &Sandbox, before: &str) {
    sandbox.worker(&format!(
        "if [ $CALL = 1 ]; then {before}; touch $OUT/busy; sleep 600; fi; {FIX}"
    ));
    let running = sandbox.spawn(&["run", "task", "Fix the app"]);
    sandbox.wait_for("busy");
    assert_eq!(sandbox.status()["status"], "running");
    running.kill();
    assert_eq!(sandbox.status()["status"], "interrupted");
}

/// Until the guardian has tidied up, as it has by the time a person looks.
fn wait_for_guardian(sandbox: &Sandbox) {
    let lock = std::fs::File::open(sandbox.run_file("guardian.lock")).unwrap();
    eventually("the guardian", || lock.try_lock().is_ok());
}

fn paused_before_judging() -> Sandbox {
    let sandbox = Sandbox::project();
    sandbox.judge("exit 1").task(&[]).exits(3);
    sandbox.judge(APPROVE);
    sandbox
}

#[test]
fn the_step_in_flight_runs_again_over_the_files_as_they_were_left() {
    let sandbox = Sandbox::project();
    // An edit of the set-up in the last milliseconds before a kill could be the user's, so this one comes earlier.
    kill_during(
        &sandbox,
        "touch half.txt; git add -A; git commit -qm Half; echo {} > .loop/config.json; sleep 0.05",
    );
    assert_eq!(
        sandbox.run(&["resume", "--json"]).exits(0).json()["visits"]["work"],
        1
    );
    assert_eq!(
        (
            sandbox.committed().as_str(),
            sandbox.sh("git log --format=%s").as_str()
        ),
        ("app.txt half.txt", "Fix the app\nSet up")
    );
}

#[test]
fn discard_saves_and_rolls_back_the_half_done_step() {
    let sandbox = Sandbox::project();
    kill_during(&sandbox, "echo HALF > half.txt");
    sandbox
        .run(&["resume", "--discard"])
        .exits(0)
        .says("rolled back half.txt");
    assert_eq!(
        (sandbox.committed().as_str(), sandbox.exists("half.txt")),
        ("app.txt", false)
    );
    assert_has(&sandbox.saved("half.txt"), "HALF");
}

#[test]
fn what_the_user_does_after_a_kill_is_theirs() {
    let sandbox = Sandbox::project();
    kill_during(&sandbox, "true");
    wait_for_guardian(&sandbox);
    sandbox
        .config(json!({"maxRetries": 7}))
        .run(&["resume"])
        .exits(0)
        .says("moved forward")
        .says("--reload");
    assert_has(&sandbox.read(".loop/config.json"), "maxRetries");
    assert_eq!(
        (
            sandbox.committed().as_str(),
            sandbox.sh("git rev-list --count HEAD").as_str()
        ),
        ("app.txt", "3")
    );
}

#[test]
fn a_commit_that_an_agent_makes_as_it_is_ended_is_not_taken_for_the_users() {
    let sandbox = Sandbox::project();
    kill_during(
        &sandbox,
        "trap 'sleep 0.2; touch sly; git add sly; git commit -qm Sly && touch $OUT/committed; exit' TERM; exec >/dev/null 2>&1",
    );
    sandbox.wait_for("committed");
    wait_for_guardian(&sandbox);
    sandbox.run(&["resume"]).exits(0).says(&format!(
        "run {}: resumed",
        sandbox.status()["id"].as_str().unwrap()
    ));
    assert_eq!(sandbox.committed(), "app.txt sly");
    assert_has(&sandbox.prompts("judge")[0], "sly");
}

#[test]
fn damage_to_a_long_journal_is_reported_though_its_size_stays() {
    let sandbox = Sandbox::new();
    let flow = "states: [{name: a, set: {big: \"{{ 'x' * 20000 }}\"}, max: 60, on: {ok: a, exhausted: b}}, {name: b, use: pause}]";
    sandbox.flow(flow, &[]).exits(3);
    let journal = sandbox.run_file("journal.jsonl");
    let whole = sandbox.read(&journal);
    assert!(whole.len() > 1 << 20);
    sandbox.write(&journal, &whole.replacen("\"seq\":4,", "\"seq\":5,", 1));
    sandbox
        .run(&["status"])
        .exits(2)
        .says("journal.jsonl:4: the journal is damaged");
}

#[test]
fn an_edited_definition_is_taken_only_on_reload() {
    let sandbox = Sandbox::new();
    let flow = |word: &str| {
        format!(
            "inputs: {{{word}: {{default: {word}}}}}\nstates:\n- {{name: a, use: pause}}\n- {{name: b, run: 'echo {{{{ inputs.{word} }}}} >> said'}}\n- {{name: c, use: pause, max: 3, on: {{ok: b}}}}"
        )
    };
    sandbox.flow(&flow("old"), &[]).exits(3);
    sandbox.flow_file(&flow("new"));
    sandbox
        .run(&["resume"])
        .exits(3)
        .says("pinned version")
        .says("--reload");
    sandbox.run(&["resume", "--reload"]).exits(3);
    assert_eq!(sandbox.read("said"), "old\nnew\n");
    sandbox.flow_file("states: [{name: other, run: 'true'}]");
    sandbox
        .run(&["resume", "--reload"])
        .exits(2)
        .says("the run is at `c`");
}

#[test]
fn a_new_run_has_nothing_of_the_one_before() {
    let sandbox = Sandbox::project();
    let first = sandbox
        .worker("echo 'BLOCKED: ALPHA-REASON'")
        .run(&["run", "task", "ALPHA", "--json"])
        .exits(1)
        .json();
    let second = sandbox
        .worker(FIX)
        .run(&["run", "task", "BETA", "--json"])
        .exits(0)
        .json();
    assert_ne!(first["id"], second["id"]);
    assert_lacks(&sandbox.prompts("worker")[1], "ALPHA");
    assert_eq!(
        sandbox
            .run(&["status", &first["id"].as_str().unwrap()[..6], "--json"])
            .json()["status"],
        "blocked"
    );
    sandbox.run(&["resume"]).exits(0).says("done");
    assert_eq!(sandbox.prompts("worker").len(), 2);
}

#[test]
fn retry_gives_a_blocked_run_fresh_attempts_and_the_last_failure() {
    let sandbox = Sandbox::project();
    sandbox.config(json!({"maxRetries": 1})).worker(&format!(
        "if [ $CALL -lt 4 ]; then echo \"wrong $CALL\" > app.txt; else {FIX}; fi"
    ));
    sandbox.task(&[]).exits(1);
    sandbox.run(&["resume"]).exits(1).says("--retry");
    sandbox
        .run(&["resume", "--retry"])
        .exits(0)
        .says("attempt 4 of 4");
    assert_has(&sandbox.prompts("worker")[2], "app says wrong 2");
    sandbox
        .run(&["resume", "--retry"])
        .exits(2)
        .says("this one is done");
}

#[test]
fn an_edit_during_a_pause_is_kept_and_checked() {
    let sandbox = paused_before_judging();
    sandbox
        .write("app.txt", "by hand\n")
        .worker("echo fixed >> app.txt")
        .run(&["resume"])
        .exits(0)
        .says("app says by hand");
    assert_eq!(sandbox.sh("git show HEAD:app.txt"), "by hand\nfixed");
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
        let sandbox = paused_before_judging();
        sandbox.sh(away);
        sandbox.run(&["resume"]).exits(3).says("other than forward");
        sandbox.sh(back);
        sandbox.run(&["resume"]).exits(0);
    }
}

#[test]
fn an_interrupted_once_step_is_for_a_person_to_decide() {
    for (answer, calls, exit) in [("ok", 1, 0), ("fail", 1, 1), ("again", 2, 0)] {
        let sandbox = Sandbox::new();
        sandbox.agent("deploy", "[ $CALL = 2 ] || { touch $OUT/busy; sleep 600; }");
        let running = sandbox.spawn(&[
            "run",
            &sandbox.flow_file("states: [{name: deploy, run: deploy, once: true}]"),
        ]);
        sandbox.wait_for("busy");
        running.kill();
        assert_eq!(
            sandbox
                .run(&["resume", "--json"])
                .exits(3)
                .says("again|ok|fail")
                .json()["status"],
            "paused"
        );
        sandbox.run(&["answer", answer]).exits(exit);
        assert_eq!(sandbox.prompts("deploy").len(), calls);
    }
}

#[test]
fn damage_in_the_middle_of_a_journal_is_reported_and_left_alone() {
    let sandbox = paused_before_judging();
    let journal = sandbox.run_file("journal.jsonl");
    let whole = sandbox.read(&journal);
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
        sandbox
            .write(&journal, &damaged)
            .run(&["resume"])
            .exits(2)
            .says(message);
        assert_eq!(sandbox.read(&journal), damaged);
    }
    sandbox
        .write(&journal, &format!("{whole}{{\"seq\":"))
        .write(journal.with_file_name("checkpoint.json"), "junk")
        .write(journal.with_file_name("index"), "junk");
    sandbox.run(&["resume"]).exits(0);
}

#[test]
fn a_file_that_the_user_adds_before_any_work_stays_out_of_the_commit() {
    let sandbox = Sandbox::project();
    let flow =
        "states: [{name: wait, use: pause}, {name: work, agent: Go}, {name: commit, commit: Fix}]";
    sandbox.flow(flow, &[]).exits(3);
    sandbox.write("mine.txt", "mine").run(&["resume"]).exits(0);
    assert_eq!(sandbox.committed(), "app.txt");
    assert_eq!(sandbox.sh("git status --porcelain"), "?? mine.txt");
}

#[test]
fn rolling_back_the_work_leaves_a_file_that_the_user_added_during_a_pause() {
    let sandbox = Sandbox::project();
    let flow = "states: [{name: work, agent: Go}, {name: wait, use: pause}, {name: undo, use: work.restore}]";
    sandbox.flow(flow, &[]).exits(3);
    sandbox.write("mine.txt", "mine").run(&["resume"]).exits(0);
    assert_eq!(sandbox.sh("git status --porcelain"), "?? mine.txt");
}

#[test]
fn discard_also_saves_an_edit_that_was_made_after_the_kill() {
    let sandbox = Sandbox::project();
    kill_during(&sandbox, "echo HALF > half.txt");
    wait_for_guardian(&sandbox);
    sandbox
        .write("half.txt", "BY-HAND\n")
        .run(&["resume", "--discard"])
        .exits(0)
        .says("rolled back half.txt");
    assert_has(&sandbox.saved("half.txt"), "BY-HAND");
}

#[test]
fn a_damaged_checkpoint_is_not_believed_though_it_is_valid_json() {
    let sandbox = Sandbox::new();
    sandbox
        .flow(
            "states: [{name: wait, use: pause, with: {reason: TRUE-REASON}}]",
            &[],
        )
        .exits(3);
    let path = sandbox.run_file("checkpoint.json");
    let checkpoint = sandbox.read(&path);
    assert_has(&checkpoint, "TRUE-REASON");
    sandbox.write(&path, &checkpoint.replace("TRUE-REASON", "FALSE-REASON"));
    assert_eq!(sandbox.status()["reason"], "TRUE-REASON");
}
