//! How long everyday things take.

use serde_json::json;

use crate::bed::{APPROVE, BINARY, Bed, shell_loop, side_by_side};

/// A workflow with an agent also keeps track of the work, so it is timed too. Its agent is skipped.
pub fn steps() {
    let idle_agent = "- {name: after, if: states.step.visits == 0, agent: Never}";
    for (what, after) in [("alone", ""), ("in a workflow with an agent", idle_agent)] {
        let bed = Bed::new();
        bed.write("w.yaml", &shell_loop(1000, "true", after))
            .commit();
        let (engine, bash) = side_by_side(
            7,
            || bed.run(&[BINARY, "run", "w.yaml", "--worker", "cmd:true"]),
            || {
                bed.run(&[
                    "bash",
                    "-c",
                    "for ((i = 0; i < 1000; i++)); do sh -c true; done",
                ])
            },
        );
        println!(
            "1,000 shell steps {what}: {engine:.0} ms; bash loop of sh -c: {bash:.0} ms; {:.2}×",
            engine / bash
        );
    }
}

pub fn check() {
    let bed = Bed::new();
    bed.write("README", "").commit();
    let (checking, starting) = side_by_side(
        41,
        || bed.run(&[BINARY, "check", "backlog"]),
        || bed.run(&[BINARY, "--version"]),
    );
    println!(
        "check backlog, with all that it calls: {checking:.1} ms; --version: {starting:.1} ms"
    );
}

/// The worker changes one file, and the gate passes on the `attempts`th visit.
fn task_project(bed: &Bed, attempts: usize) -> &Bed {
    let agents =
        json!({"worker": "cmd:echo $LOOPCRAFT_RUN $LOOPCRAFT_VISIT > app.txt", "judge": APPROVE});
    let config = json!({"gates": [format!("cat app.txt; grep -q ' {attempts}$' app.txt")], "agents": agents, "maxRetries": 20});
    bed.write("app.txt", "")
        .write(".loop/config.json", &config.to_string())
        .write(".loop/.gitignore", "journal/\nstate/\n")
        .commit()
}

pub fn task() {
    for has_vault in [false, true] {
        let bed = Bed::new();
        task_project(&bed, 1);
        if has_vault {
            bed.sh("\"$0\" init --yes; git add -A; git commit -qm Vault");
        }
        let (task, status) = side_by_side(
            15,
            || bed.run(&[BINARY, "run", "task", "Change it"]),
            || bed.run(&["git", "status"]),
        );
        println!(
            "a whole task, {} a vault: {task:.0} ms; one git status: {status:.1} ms",
            if has_vault { "with" } else { "without" }
        );
    }
}

/// What one more attempt costs, and what a run of one attempt costs in all.
pub fn large_repository() {
    let bed = Bed::new();
    for number in 0..50_000 {
        bed.write(
            &format!("src/{}/{}/{number}.txt", number % 50, number % 1000),
            &format!("{number}\n"),
        );
    }
    let run = |attempts| {
        task_project(&bed, attempts).sh("sleep 1; git status");
        side_by_side(
            3,
            || bed.run(&[BINARY, "run", "task", "Change it"]),
            || bed.run(&["git", "status"]),
        )
    };
    let ((one, _), (five, _)) = (run(1), run(5));
    let (status, _) = side_by_side(9, || bed.run(&["git", "status"]), || 0.0);
    let attempt = (five - one) / 4.0;
    println!(
        "50,000 files: each further attempt {attempt:.0} ms, {:.1}×; a whole task of one attempt {one:.0} ms, {:.1}×; one git status: {status:.0} ms",
        attempt / status,
        one / status
    );
}

pub fn idle_hook() {
    let bed = Bed::new();
    bed.write("README", "").commit();
    for what in ["no vault", "a vault"] {
        let (hook, starting) = side_by_side(
            41,
            || bed.stop_hook("idle"),
            || bed.run(&[BINARY, "--version"]),
        );
        println!("hook stop with nothing to do, {what}: {hook:.1} ms; --version: {starting:.1} ms");
        bed.sh("\"$0\" init --yes; git add -A; git commit -qm Vault --allow-empty; echo '{\"session_id\": \"idle\"}' | \"$0\" hook session-start");
    }
}
