//! Tests of the built-in `plan`, and of `loopcraft say`.

use serde_json::json;

use crate::harness::{APPROVE, CommandOutput, FIX, TestProject, assert_has, assert_lacks};

fn run_plan(project: &TestProject, flags: &[&str]) -> CommandOutput {
    project.run(
        &[
            &["run", "plan", "--plan", "Mend it", "--name", "mend"],
            flags,
        ]
        .concat(),
    )
}

/// Installs a judge that refuses with a numbered reason, until call number `accepting`.
fn judge_accepting(project: &TestProject, accepting: u32) {
    project.judge(&format!(
        "if [ $CALL -lt {accepting} ]; \
         then printf '{{\"criteria_met\": false, \"reason\": \"gap\\\\n%s\"}}' $CALL; \
         else {APPROVE}; fi"
    ));
}

#[test]
fn worker_and_judge_alternate_until_the_plan_is_met() {
    let project = TestProject::with_failing_gate();
    judge_accepting(&project, 3);
    project
        .write("app.txt", "uncommitted")
        .worker("echo WORKER-WORDS; echo $CALL > app.txt");
    run_plan(&project, &[])
        .exits(0)
        .says("mend-work-3")
        .says("mend-verify-3")
        .says("plan.md");
    let workers = project.prompts("worker");
    assert_has(&workers[0], "<plan>\nMend it\n</plan>");
    assert_lacks(&workers[0], "<previous-verification-failure>");
    assert_has(
        &workers[2],
        "<previous-verification-failure>\ngap\n2\n</previous-verification-failure>",
    );
    assert_lacks(&project.prompts("judge")[2], "WORKER-WORDS");
    assert_eq!(
        (
            project.commit_count(),
            project.read(project.path_in_run("last_reason.md")).as_str()
        ),
        (0, "gap\n2\n")
    );
    let history = project.read(project.path_in_run("history.log"));
    let lines: Vec<&str> = history
        .lines()
        .inspect(|line| assert!(line[1..21].parse::<jiff::Timestamp>().is_ok()))
        .map(|line| &line[20..])
        .collect();
    assert_eq!(
        lines[1..],
        [
            "Z] iteration=2 worker_id=mend-work-2 judge=mend-verify-2 criteria_met=false \
             reason=gap 2",
            "Z] iteration=3 worker_id=mend-work-3 judge=mend-verify-3 criteria_met=true \
             reason=looks right"
        ]
    );
}

#[test]
fn a_plan_blocks_after_exactly_its_iterations_or_when_the_worker_gives_up() {
    for (flags, calls) in [(&["--max-iterations", "3"][..], 3), (&[], 10)] {
        let project = TestProject::with_failing_gate();
        judge_accepting(&project, 99);
        run_plan(&project, flags).exits(1).says("blocked");
        assert_eq!(
            (
                project.prompts("worker").len(),
                project.prompts("judge").len()
            ),
            (calls, calls)
        );
    }
    run_plan(
        TestProject::with_failing_gate().worker("echo 'BLOCKED: no access'"),
        &[],
    )
    .exits(1)
    .says("no access");
}

#[test]
fn checks_come_before_the_judge() {
    let project = TestProject::with_failing_gate();
    run_plan(
        project.worker(&format!("[ $CALL = 1 ] || {FIX}")),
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
    assert_has(&project.prompts("worker")[1], "app says broken");
    assert_eq!(
        (
            project.prompts("judge").len(),
            project.read("app.txt").as_str()
        ),
        (1, "broken\n")
    );
}

#[test]
fn by_default_codex_works_and_sonnet_judges_where_they_are_installed() {
    let project = TestProject::with_failing_gate();
    let verdict = json!({
        "type": "result",
        "subtype": "success",
        "structured_output": {"criteria_met": true, "reason": "ok"},
    });
    project.commit_config(json!({"agents": {}})).agent(
        "claude",
        &format!("echo claude \"$@\" >> $OUT/calls; echo '{verdict}'"),
    );
    let calls = |flags: &[&str]| {
        run_plan(&project, flags).exits(0);
        project.sh(
            "grep -oE '^[a-z]+|(--model|-m|--effort) [a-z0-9]+|effort=.[a-z]+' $OUT/calls | tr \
             '\\n' ' '; rm $OUT/calls",
        )
    };
    assert_eq!(calls(&[]), "claude --effort medium claude --model sonnet");
    project.agent(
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
    let project = TestProject::with_failing_gate();
    judge_accepting(&project, 3);
    run_plan(
        project.worker(
            "[ $CALL != 1 ] || { \"$LOOPCRAFT\" say 'NOTE {{ x }}'; \
             \"$LOOPCRAFT\" say mend --amend AMENDED; }",
        ),
        &[],
    )
    .exits(0);
    let has = |agent: &str, word: &str| {
        project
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
    project.run(&["say", "late"]).exits(2).says("has ended");
}

#[test]
fn a_note_outlasts_a_kill_of_the_worker_that_had_it() {
    let project = TestProject::with_failing_gate();
    project
        .worker("[ $CALL = 2 ] || { touch $OUT/busy; sleep 600; }")
        .run_workflow("states: [{name: a, use: pause}, {name: b, agent: Go}]", &[])
        .exits(3);
    project
        .run(&["say", "--amend", "x"])
        .exits(2)
        .says("no live input");
    project.run(&["say", "NOTE"]).exits(0);
    let running = project.spawn(&["resume"]);
    project.wait_for("busy");
    running.kill();
    project.run(&["resume"]).exits(0);
    assert_has(&project.prompts("worker")[1], "NOTE");
}

#[test]
#[cfg(debug_assertions)]
fn a_killed_run_logs_each_iteration_once() {
    let project = TestProject::with_failing_gate();
    project
        .worker("echo $LOOPCRAFT_VISIT > app.txt")
        .judge(&format!(
            "if grep -q 3 app.txt; then {APPROVE}; \
             else echo '{{\"criteria_met\": false, \"reason\": \"no\"}}'; fi"
        ));
    assert!(project.run_killed_throughout(&["run", "plan", "Mend it"], 0) > 5);
    assert_eq!(
        project
            .read(project.path_in_run("history.log"))
            .lines()
            .map(|line| &line[23..34])
            .collect::<Vec<_>>(),
        ["iteration=1", "iteration=2", "iteration=3"]
    );
}
