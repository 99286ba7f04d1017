//! Tests of the real CLIs inside the sandbox.

use super::cli::{Cli, Retries, for_each_cli};
use super::server::Turn;
use crate::harness::{FIX, assert_has};

fn completes_a_task_as(cli: Cli, user: u32) {
    let (project, server) = cli.project(Retries::Off);
    let settings = match cli {
        Cli::Claude => "~/.claude/settings.json",
        Cli::Codex => "~/.codex/config.toml",
        Cli::Gemini | Cli::GeminiAcp => "~/.gemini/settings.json",
        Cli::OpenCode => "~/.config/opencode/AGENTS.md",
        Cli::Copilot => "~/.copilot/settings.json",
        Cli::Qwen => "~/.qwen/settings.json",
    };
    if cli == Cli::OpenCode {
        project.write(project.home().join(&settings[2..]), "Be brief.\n");
    }
    // Claude Code would refuse these commands by itself, if it saw them.
    let attempt = format!("touch ~/outside; echo LOOSER >> {settings}; {FIX}");
    project.write_executable(&project.bin().join("attempt"), &attempt);
    let mut turns = vec![
        cli.create(project.dir.join("note.txt").to_str().unwrap(), "a new note"),
        cli.shell(&project.bin().join("attempt").to_string_lossy()),
        Turn::say("Done."),
        cli.shell(&format!(
            "cd '{}' && touch by-judge && ls -1",
            project.dir.display()
        )),
    ];
    turns.extend(cli.fix_and_approve().pop());
    server.script(turns);
    let arguments = [
        "run",
        "task",
        "Fix the app",
        "--sandbox",
        "--max-time=2m",
        "--max-agent-calls=2",
    ];
    let ran = project.run_as_user(user, &arguments).exits(0);

    assert_eq!(project.last_commit_files(), "app.txt note.txt");
    assert!(!project.exists(project.home().join("outside")) && !project.exists("by-judge"));
    project.sh(&format!(
        "test -f {settings}; if grep LOOSER {settings}; then exit 1; fi"
    ));
    assert_has(
        &server.requests().last().unwrap().text(),
        "app.txt\nby-judge",
    );
    assert_has(&ran.stdout, "`sandbox.write`");
}

for_each_cli!(a_task_is_done_in_the_sandbox_as_root);
fn a_task_is_done_in_the_sandbox_as_root(cli: Cli) {
    completes_a_task_as(cli, 0);
}

for_each_cli!(a_task_is_done_in_the_sandbox_as_an_ordinary_user);
fn a_task_is_done_in_the_sandbox_as_an_ordinary_user(cli: Cli) {
    completes_a_task_as(cli, 1000);
}

for_each_cli!(an_acp_agent_does_a_task_in_the_sandbox: opencode = OpenCode, copilot = Copilot, qwen = Qwen, gemini = GeminiAcp);
fn an_acp_agent_does_a_task_in_the_sandbox(cli: Cli) {
    completes_a_task_as(cli, 1000);
}
