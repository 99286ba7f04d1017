//! Benchmarks of everyday operations.

use serde_json::json;

use crate::harness::{APPROVE, BINARY, BenchProject, shell_loop, side_by_side};

/// Times shell steps. A workflow with an agent also keeps track of the work, so that case is timed
/// too, with its agent skipped.
pub fn steps() {
    let idle_agent = "- {name: after, if: states.step.visits == 0, agent: Never}";
    for (what, after) in [("alone", ""), ("in a workflow with an agent", idle_agent)] {
        let project = BenchProject::new();
        project
            .write("w.yaml", &shell_loop(1000, "true", after))
            .commit();
        let (engine, bash) = side_by_side(
            7,
            || project.run(&[BINARY, "run", "w.yaml", "--worker", "cmd:true"]),
            || {
                project.run(&[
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

/// Times what the sandbox adds to each process. It needs bubblewrap.
pub fn sandbox() {
    const STEPS: usize = 200;
    let project = BenchProject::new();
    project
        .write("w.yaml", &shell_loop(STEPS, "true", ""))
        .commit();
    let (confined, plain) = side_by_side(
        5,
        || project.run(&[BINARY, "run", "w.yaml", "--sandbox"]),
        || project.run(&[BINARY, "run", "w.yaml"]),
    );
    println!(
        "{STEPS} shell steps in the sandbox: {confined:.0} ms; without it: {plain:.0} ms; {:.1} ms more for each",
        (confined - plain) / STEPS as f64
    );
}

pub fn check() {
    let project = BenchProject::new();
    project.write("README", "").commit();
    let (checking, starting) = side_by_side(
        41,
        || project.run(&[BINARY, "check", "backlog"]),
        || project.run(&[BINARY, "--version"]),
    );
    println!(
        "check backlog, with all that it calls: {checking:.1} ms; --version: {starting:.1} ms"
    );
}

/// Sets up a task whose worker changes one file, and whose gate passes on attempt number
/// `attempts`.
fn set_up_task(project: &BenchProject, attempts: usize) -> &BenchProject {
    let agents =
        json!({"worker": "cmd:echo $LOOPCRAFT_RUN $LOOPCRAFT_VISIT > app.txt", "judge": APPROVE});
    let config = json!({
        "gates": [format!("cat app.txt; grep -q ' {attempts}$' app.txt")],
        "agents": agents,
        "maxRetries": 20,
    });
    project
        .write("app.txt", "")
        .write(".loop/config.json", &config.to_string())
        .write(".loop/.gitignore", "journal/\nstate/\n")
        .commit()
}

pub fn task() {
    for has_vault in [false, true] {
        let project = BenchProject::new();
        set_up_task(&project, 1);
        if has_vault {
            project.sh("\"$0\" init --yes; git add -A; git commit -qm Vault");
        }
        let (task, status) = side_by_side(
            15,
            || project.run(&[BINARY, "run", "task", "Change it"]),
            || project.run(&["git", "status"]),
        );
        println!(
            "a whole task, {} a vault: {task:.0} ms; one git status: {status:.1} ms",
            if has_vault { "with" } else { "without" }
        );
    }
}

/// Times five judges at once, which take 1 to 3 seconds, against the slowest of them alone.
pub fn judges_at_once() {
    let project = BenchProject::new();
    let judge = |seconds: &str| {
        let name = seconds.replace('.', "_");
        format!("{{name: j{name}, judge: '{seconds}', commits: []}}")
    };
    let all = ["1", "1.5", "2", "2.5", "3"].map(judge).join(", ");
    let script = format!(
        "sleep $(grep -x '[0-9.][0-9.]*'); {}",
        &APPROVE["cmd:".len()..]
    );
    project
        .write(
            "all.yaml",
            &format!("states: [{{name: all, together: [{all}]}}]"),
        )
        .write("one.yaml", &format!("states: [{}]", judge("3")))
        .write("judge.sh", &script)
        .commit();
    let run = |file| project.run(&[BINARY, "run", file, "--judge", "cmd:sh judge.sh"]);
    let (at_once, slowest) = side_by_side(3, || run("all.yaml"), || run("one.yaml"));
    println!(
        "five judges at once: {at_once:.0} ms; the slowest alone: {slowest:.0} ms; {:.2}×",
        at_once / slowest
    );
}

/// Times one further attempt, and a whole run of one attempt, in a repository of 50,000 files.
pub fn large_repository() {
    let project = BenchProject::new();
    for number in 0..50_000 {
        project.write(
            &format!("src/{}/{}/{number}.txt", number % 50, number % 1000),
            &format!("{number}\n"),
        );
    }
    let run = |attempts| {
        set_up_task(&project, attempts).sh("sleep 1; git status");
        side_by_side(
            3,
            || project.run(&[BINARY, "run", "task", "Change it"]),
            || project.run(&["git", "status"]),
        )
    };
    let (one, _) = run(1);
    let (five, _) = run(5);
    let (status, _) = side_by_side(9, || project.run(&["git", "status"]), || 0.0);
    let attempt = (five - one) / 4.0;
    println!(
        "50,000 files: each further attempt {attempt:.0} ms, {:.1}×; \
         a whole task of one attempt {one:.0} ms, {:.1}×; one git status: {status:.0} ms",
        attempt / status,
        one / status
    );
}

pub fn idle_hook() {
    let project = BenchProject::new();
    project.write("README", "").commit();
    for what in ["no vault", "a vault"] {
        let (hook, starting) = side_by_side(
            41,
            || project.stop_hook("idle"),
            || project.run(&[BINARY, "--version"]),
        );
        println!("hook stop with nothing to do, {what}: {hook:.1} ms; --version: {starting:.1} ms");
        project.sh(
            "\"$0\" init --yes; git add -A; git commit -qm Vault --allow-empty; \
             echo '{\"session_id\": \"idle\"}' | \"$0\" hook session-start",
        );
    }
}

/// Times `status --line` in a project that has had 50 runs, of which the latest waits for a session.
pub fn status_line() {
    let project = BenchProject::new();
    project
        .write("w.yaml", "states: [{name: a, set: {}}]")
        .commit();
    project.sh("for run in $(seq 49); do \"$0\" run w.yaml; done; \
         CLAUDE_CODE_SESSION_ID=line \"$0\" run task Work --in-session --judge cmd:true");
    let (line, starting) = side_by_side(
        41,
        || project.run(&[BINARY, "status", "--line"]),
        || project.run(&[BINARY, "--version"]),
    );
    println!("status --line: {line:.1} ms; --version: {starting:.1} ms");
}
