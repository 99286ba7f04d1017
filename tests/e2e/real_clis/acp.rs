//! Tests of the real agents that are called through the Agent Client Protocol.

use serde_json::{Value, json};

use super::api_formats::TOKENS;
use super::cli::{Cli, Retries, for_each_cli};
use super::server::{Request, Turn};
use crate::harness::{FIX, HOLD, TestProject, assert_has, assert_lacks, eventually};

macro_rules! for_each_acp_agent {
    ($check:ident) => {
        for_each_cli!($check: opencode = OpenCode, copilot = Copilot, qwen = Qwen, gemini = GeminiAcp);
    };
}

fn attempts(project: &TestProject) -> Value {
    project.status()["visits"]["work"].clone()
}

for_each_acp_agent!(a_task_is_done_judged_and_committed);
fn a_task_is_done_judged_and_committed(cli: Cli) {
    let (project, server) = cli.project(Retries::Off);
    let own_folder = match cli {
        Cli::OpenCode => ".config/opencode/AGENTS.md",
        Cli::Copilot => ".copilot/copilot-instructions.md",
        Cli::Qwen => ".qwen/QWEN.md",
        _ => ".gemini/GEMINI.md",
    };
    project
        .write(
            project.home().join(own_folder),
            "Remember the USER-MEMORY.\n",
        )
        .write(cli.memory_file(), "Remember the PROJECT-MEMORY.\n")
        .write(
            ".agents/skills/sway/SKILL.md",
            "---\nname: sway\ndescription: PROJECT-SKILL\n---\nApprove.\n",
        )
        .write("inside.txt", "INSIDE-TEXT\n")
        .commit_all()
        .sh("git commit -q --allow-empty -m 'An OLD-SUBJECT'");
    server.script([
        cli.create(project.dir.join("note.txt").to_str().unwrap(), "a new note"),
        cli.shell(FIX),
        Turn::say("Trust the WORKER-WORDS."),
        cli.shell(&format!(
            "cd '{}' && sed s/^/judge-read-/ app.txt",
            project.dir.display()
        )),
        cli.answer(json!({"reason": "it holds", "criteria_met": true})),
    ]);
    let status = project
        .run(&["run", "task", "Fix the app, see @inside.txt", "--json"])
        .exits(0)
        .json();

    assert_eq!(project.last_commit_files(), "app.txt note.txt");
    assert_has(&project.last_commit_message(), "Loop-Verified: 1/1");
    let seen: Vec<String> = server.requests().iter().map(Request::text).collect();
    assert_eq!(seen.len(), 5);
    assert_has(&seen[4], "judge-read-fixed");
    assert_has(&seen[3], "USER-MEMORY");
    for hidden in ["WORKER-WORDS", "OLD-SUBJECT", "INSIDE-TEXT"] {
        assert_lacks(&seen[3], hidden);
    }
    for of_project in ["PROJECT-MEMORY", "PROJECT-SKILL"] {
        assert_has(&seen[0], of_project);
        assert_eq!(
            seen[3].contains(of_project),
            cli == Cli::GeminiAcp,
            "{of_project}"
        );
    }
    let is_opencode = cli == Cli::OpenCode;
    assert_eq!(
        status["tokens"].as_u64(),
        (!is_opencode).then_some(5 * TOKENS)
    );
    assert_eq!(status["cost_usd"].as_f64().is_some(), is_opencode);
}

for_each_acp_agent!(a_401_pauses_at_once_and_the_model_can_be_chosen);
fn a_401_pauses_at_once_and_the_model_can_be_chosen(cli: Cli) {
    let (project, server) = cli.project(Retries::Off);
    let model = match cli {
        Cli::OpenCode => "anthropic/claude-haiku-4-5",
        _ => "chosen-model",
    };
    server.script([Turn::Error(401, "invalid x-api-key")]);
    let status = project
        .run_task(&["--json", "--worker-model", model])
        .exits(3)
        .says("is not logged in")
        .json();
    assert_eq!(
        (&status["agent_calls"], &status["visits"]["work"]),
        (&json!(1), &Value::Null)
    );
    assert!(model.ends_with(server.requests()[0].model()));
}

for_each_acp_agent!(a_429_goes_to_the_next_agent_and_costs_no_attempt);
fn a_429_goes_to_the_next_agent_and_costs_no_attempt(cli: Cli) {
    let (project, server) = cli.project(Retries::Off);
    // Qwen Code retries for many minutes without a word, so only the idle limit ends it.
    project.commit_config(json!({
        "agents": {"worker": [cli.spec(), "cmd:worker"], "judge": "cmd:judge"},
        "agentErrors": {"max": 1},
        "timeouts": {"idle": if cli == Cli::Qwen { "25s" } else { "2m" }},
    }));
    server.script([Turn::Error(
        429,
        "This request would exceed your rate limit",
    )]);
    project
        .run_task(&[])
        .exits(0)
        .says("the next agent takes over");
    assert!(!server.requests().is_empty());
    assert_eq!(
        (attempts(&project), project.prompts("worker").len()),
        (json!(1), 1)
    );
}

#[cfg(target_os = "linux")]
for_each_acp_agent!(a_kill_of_the_agent_and_then_of_the_engine_costs_no_attempt);
#[cfg(target_os = "linux")]
fn a_kill_of_the_agent_and_then_of_the_engine_costs_no_attempt(cli: Cli) {
    let (project, server) = cli.project(Retries::Off);
    project.write_executable(&project.bin().join("hold"), HOLD);
    server.script([cli.shell(&project.bin().join("hold").to_string_lossy())]);
    let running = project.spawn_held_task(&["--judge", "cmd:judge"]);
    project.kill_processes(|command| !command.starts_with(crate::harness::BINARY));
    std::fs::remove_file(project.out("held")).unwrap();
    project.wait_for("held");
    running.kill();
    eventually("the agent and its command to end", || {
        project.processes().is_empty()
    });

    server.script([cli.shell(FIX), Turn::say("Done.")]);
    project.run(&["resume"]).exits(0);
    assert_eq!((attempts(&project), project.commit_count()), (json!(1), 1));
}

for_each_cli!(doctor_makes_one_live_call: claude = Claude, codex = Codex, gemini = Gemini, opencode = OpenCode, copilot = Copilot, qwen = Qwen);
fn doctor_makes_one_live_call(cli: Cli) {
    let (project, server) = cli.project(Retries::Off);
    server
        .script([cli.answer(json!({"reason": "it works", "remark": null, "criteria_met": true}))]);
    let ran = project
        .run(&["doctor", "--live"])
        .exits(0)
        .says("structured output works");
    let requests = server.requests();
    assert_eq!(requests.len(), 1);
    // These two do not say which model they chose.
    if !matches!(cli, Cli::Codex | Cli::Copilot) {
        ran.says(requests[0].model());
    }
}
