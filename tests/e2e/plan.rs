//! The built-in `plan`, and `loopcraft say`.

use serde_json::json;

use crate::sandbox::{APPROVE, FIX, Ran, Sandbox, assert_has, assert_lacks};

fn run(sandbox: &Sandbox, flags: &[&str]) -> Ran {
    sandbox.run(
        &[
            &["run", "plan", "--plan", "Mend it", "--name", "mend"],
            flags,
        ]
        .concat(),
    )
}

/// Refuses with a numbered reason until its `accepting`th call.
fn judge_accepting(sandbox: &Sandbox, accepting: u32) {
    sandbox.judge(&format!("if [ $CALL -lt {accepting} ]; then printf '{{\"criteria_met\": false, \"reason\": \"gap\\\\n%s\"}}' $CALL; else {APPROVE}; fi"));
}

#[test]
fn worker_and_judge_alternate_until_the_plan_is_met() {
    let sandbox = Sandbox::project();
    judge_accepting(&sandbox, 3);
    sandbox
        .write("app.txt", "uncommitted")
        .worker("echo WORKER-WORDS; echo $CALL > app.txt");
    run(&sandbox, &[])
        .exits(0)
        .says("mend-work-3")
        .says("mend-verify-3")
        .says("plan.md");
    let workers = sandbox.prompts("worker");
    assert_has(&workers[0], "<plan>\nMend it\n</plan>");
    assert_lacks(&workers[0], "<previous-verification-failure>");
    assert_has(
        &workers[2],
        "<previous-verification-failure>\ngap\n2\n</previous-verification-failure>",
    );
    assert_lacks(&sandbox.prompts("judge")[2], "WORKER-WORDS");
    assert_eq!(
        (
            sandbox.commits(),
            sandbox.read(sandbox.run_file("last_reason.md")).as_str()
        ),
        (0, "gap\n2\n")
    );
    let history = sandbox.read(sandbox.run_file("history.log"));
    let lines: Vec<&str> = history
        .lines()
        .inspect(|line| assert!(line[1..21].parse::<jiff::Timestamp>().is_ok()))
        .map(|line| &line[20..])
        .collect();
    assert_eq!(
        lines[1..],
        [
            "Z] iteration=2 worker_id=mend-work-2 judge=mend-verify-2 criteria_met=false reason=gap 2",
            "Z] iteration=3 worker_id=mend-work-3 judge=mend-verify-3 criteria_met=true reason=looks right"
        ]
    );
}

#[test]
fn it_blocks_after_exactly_its_iterations_or_when_the_worker_gives_up() {
    for (flags, calls) in [(&["--max-iterations", "3"][..], 3), (&[], 10)] {
        let sandbox = Sandbox::project();
        judge_accepting(&sandbox, 99);
        run(&sandbox, flags).exits(1).says("blocked");
        assert_eq!(
            (
                sandbox.prompts("worker").len(),
                sandbox.prompts("judge").len()
            ),
            (calls, calls)
        );
    }
    run(Sandbox::project().worker("echo 'BLOCKED: no access'"), &[])
        .exits(1)
        .says("no access");
}

#[test]
fn checks_come_before_the_judge() {
    let sandbox = Sandbox::project();
    run(
        sandbox.worker(&format!("[ $CALL = 1 ] || {FIX}")),
        &[
            "--check",
            "true",
            "--check",
            "sh tests/app.sh",
            "--worktree",
            "w",
        ],
    )
    .exits(0);
    assert_has(&sandbox.prompts("worker")[1], "app says broken");
    assert_eq!(
        (
            sandbox.prompts("judge").len(),
            sandbox.read("app.txt").as_str()
        ),
        (1, "broken\n")
    );
}

#[test]
fn by_default_codex_works_and_sonnet_judges_where_they_are_installed() {
    let sandbox = Sandbox::project();
    let verdict = json!({"type": "result", "subtype": "success", "structured_output": {"criteria_met": true, "reason": "ok"}});
    sandbox.config(json!({"agents": {}})).agent(
        "claude",
        &format!("echo claude \"$@\" >> $OUT/calls; echo '{verdict}'"),
    );
    let calls = |flags: &[&str]| {
        run(&sandbox, flags).exits(0);
        sandbox.sh("grep -oE '^[a-z]+|(--model|-m|--effort) [a-z0-9]+|effort=.[a-z]+' $OUT/calls | tr '\\n' ' '; rm $OUT/calls")
    };
    assert_eq!(calls(&[]), "claude --effort medium claude --model sonnet");
    sandbox.agent(
        "codex",
        r#"echo codex "$@" >> $OUT/calls; echo '{"type": "turn.completed"}'"#,
    );
    assert_eq!(
        calls(&["--judge-provider", "claude"]),
        "codex effort=\"medium claude --model sonnet"
    );
    assert_eq!(
        calls(&[
            "--worker-model",
            "m1",
            "--judge-model",
            "m2",
            "--thinking",
            "high"
        ]),
        "codex effort=\"high -m m1 claude --model m2"
    );
}

#[test]
fn a_note_reaches_one_worker_and_an_amendment_reaches_everyone() {
    let sandbox = Sandbox::project();
    judge_accepting(&sandbox, 3);
    run(
        sandbox.worker(
            "[ $CALL != 1 ] || { \"$LOOPCRAFT\" say 'NOTE {{ x }}'; \"$LOOPCRAFT\" say mend --amend AMENDED; }",
        ),
        &[],
    )
    .exits(0);
    let has = |agent: &str, word: &str| {
        sandbox
            .prompts(agent)
            .iter()
            .map(|prompt| prompt.contains(word))
            .collect::<Vec<_>>()
    };
    assert_eq!(
        (has("worker", "NOTE {{ x }}"), has("judge", "NOTE")),
        (vec![false, true, false], vec![false; 3])
    );
    assert_eq!(
        (has("worker", "Mend it\n\nAMENDED"), has("judge", "AMENDED")),
        (vec![false, true, true], vec![true; 3])
    );
    sandbox.run(&["say", "late"]).exits(2).says("has ended");
}

#[test]
fn a_note_outlasts_a_kill_of_the_worker_that_had_it() {
    let sandbox = Sandbox::project();
    sandbox
        .worker("[ $CALL = 2 ] || { touch $OUT/busy; sleep 600; }")
        .flow("states: [{name: a, use: pause}, {name: b, agent: Go}]", &[])
        .exits(3);
    sandbox
        .run(&["say", "--amend", "x"])
        .exits(2)
        .says("no live input");
    sandbox.run(&["say", "NOTE"]).exits(0);
    let running = sandbox.spawn(&["resume"]);
    sandbox.wait_for("busy");
    running.kill();
    sandbox.run(&["resume"]).exits(0);
    assert_has(&sandbox.prompts("worker")[1], "NOTE");
}

#[test]
#[cfg(debug_assertions)]
fn a_killed_run_logs_each_iteration_once() {
    let sandbox = Sandbox::project();
    sandbox.worker("echo $LOOPCRAFT_VISIT > app.txt").judge(&format!(
        "if grep -q 3 app.txt; then {APPROVE}; else echo '{{\"criteria_met\": false, \"reason\": \"no\"}}'; fi"
    ));
    assert!(sandbox.run_killed_throughout(&["run", "plan", "Mend it"], 0) > 5);
    assert_eq!(
        sandbox
            .read(sandbox.run_file("history.log"))
            .lines()
            .map(|line| &line[23..34])
            .collect::<Vec<_>>(),
        ["iteration=1", "iteration=2", "iteration=3"]
    );
}
