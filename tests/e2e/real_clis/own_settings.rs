//! Tests that what the user has denied in an agent's own settings stays denied.

use serde_json::json;

use super::cli::{Cli, Retries, for_each_cli};
use super::server::Request;
use crate::harness::{assert_has, assert_lacks};

for_each_cli!(neither_worker_nor_judge_reads_what_is_denied: claude = Claude, codex = Codex, opencode = OpenCode);
fn neither_worker_nor_judge_reads_what_is_denied(cli: Cli) {
    let (project, server) = cli.project(Retries::Off);
    project.write("private/key.txt", "PRIVATE-TEXT\n");
    match cli {
        Cli::Claude => {
            let settings = json!({"permissions": {"deny": ["Bash(cat *)"]}});
            project.write(".claude/settings.json", &settings.to_string())
        }
        Cli::Codex => {
            let file = project.home().join(".codex/config.toml");
            let profile = format!(
                "default_permissions = 'mine'\n{}\n[permissions.mine]\nextends = ':workspace'\n\
                 [permissions.mine.filesystem]\n'{}' = 'none'\n",
                project.read(&file),
                project.dir.join("private").display()
            );
            project.write(file, &profile)
        }
        _ => {
            let settings = json!({"permission": {"bash": {"cat *": "deny"}}});
            project.write("opencode.json", &settings.to_string())
        }
    };
    project.commit_all();
    let mut turns = cli.fix_and_approve();
    turns.insert(2, cli.shell("cat private/key.txt"));
    turns.insert(0, cli.shell("cat private/key.txt"));
    server.script(turns);
    project.run_task(&[]).exits(0);
    let seen: String = server.requests().iter().map(Request::text).collect();
    assert_has(&server.requests()[4].text(), "cat private/key.txt");
    assert_lacks(&seen, "PRIVATE-TEXT");
}
