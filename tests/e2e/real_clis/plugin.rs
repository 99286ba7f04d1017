//! Tests that install the plugin in a real client, and check what it then sends to the model.

use std::os::unix::fs::symlink;

use serde_json::{Value, json};

use super::cli::{Cli, Retries, for_each_cli};
use super::server::{ModelServer, Request, Turn};
use crate::harness::{BINARY, CommandOutput, FIX, TestProject, assert_has, assert_lacks};
use crate::plugin::{SPECIAL_CHARACTERS, repository};

/// A project, and a client that has the plugin installed.
pub struct PluginSession {
    pub cli: Cli,
    pub project: TestProject,
    pub server: ModelServer,
}

impl PluginSession {
    /// Installs the plugin. The headless worker and the judge are the scripts of
    /// [`TestProject::with_failing_gate`].
    pub fn new(cli: Cli) -> Self {
        let mut project = TestProject::with_failing_gate();
        let server = ModelServer::start();
        cli.install(&mut project, &server, Retries::Off);
        symlink(BINARY, project.bin().join("loopcraft")).unwrap();
        // Codex runs commands in a login shell, which resets PATH.
        project.sh(r#"echo "PATH='$PATH'" > ~/.profile"#);
        let this = Self {
            cli,
            project,
            server,
        };
        this.client(&[
            "plugin",
            "marketplace",
            "add",
            repository().to_str().unwrap(),
        ]);
        this.client(&[
            "plugin",
            if cli == Cli::Codex { "add" } else { "install" },
            "loopcraft@loopcraft",
        ]);
        this
    }

    #[track_caller]
    fn client(&self, arguments: &[&str]) -> CommandOutput {
        CommandOutput::from(
            self.project
                .program(self.cli.to_string())
                .args(arguments)
                .output()
                .unwrap(),
        )
        .exits(0)
    }

    /// Runs a new session until it stops. Claude Code may edit files, and run only what a skill
    /// allows and `echo`.
    #[track_caller]
    pub fn prompt(&self, text: &str) -> CommandOutput {
        if self.cli == Cli::Claude {
            let permissions = [
                "--permission-mode=acceptEdits",
                "--allowedTools=Bash(echo *)",
            ];
            return self.client(
                &[
                    &["-p", text, "--output-format=stream-json", "--verbose"],
                    &permissions[..],
                ]
                .concat(),
            );
        }
        let state = self.project.home().join(".local/state/loopcraft");
        std::fs::create_dir_all(&state).unwrap();
        self.client(&[
            "exec",
            "--dangerously-bypass-hook-trust",
            "--sandbox=workspace-write",
            // Codex's sandbox may otherwise write anywhere in /tmp, where this whole test lives.
            "--config=sandbox_workspace_write.exclude_slash_tmp=true",
            &format!("--add-dir={}", self.project.dir.join(".git").display()),
            &format!("--add-dir={}", state.display()),
            text,
        ])
    }

    #[track_caller]
    pub fn skill(&self, name: &str, text: &str) -> CommandOutput {
        self.prompt(&format!(
            "{}loopcraft:{name} {text}",
            if self.cli == Cli::Codex { '$' } else { '/' }
        ))
    }

    /// Returns the turn of a model that obeys the skill: it runs the skill's command, with the
    /// arguments from the hook.
    pub fn obey(&self) -> Turn {
        fn command(request: &Request) -> String {
            let text = request.text();
            let command = text
                .lines()
                .find_map(|line| line.strip_suffix(" ARGS"))
                .unwrap_or("echo no skill");
            let tagged = text
                .split_once("</loopcraft-arguments>")
                .and_then(|(before, _)| before.rsplit_once('>'));
            format!("{command} {}", tagged.unwrap_or_default().1)
        }
        match self.cli {
            Cli::Codex => Turn::FromRequest(|request| Cli::Codex.shell(&command(request))),
            _ => Turn::FromRequest(|request| Cli::Claude.shell(&command(request))),
        }
    }

    /// Returns all the text that the model was sent in the request with this index.
    pub fn seen(&self, request: usize) -> String {
        self.server.requests()[request].text()
    }
}

#[test]
#[ignore = "needs the agent CLIs; .ci/run installs them"]
fn claude_validates_the_plugin_and_the_marketplace_and_loads_every_part() {
    let session = PluginSession::new(Cli::Claude);
    for folder in [repository().into(), repository().join("plugin")] {
        session
            .client(&["plugin", "validate", "--strict", folder.to_str().unwrap()])
            .says("Validation passed");
    }
    session.server.script([Turn::say("Hello.")]);
    let ran = session.prompt("Hello");
    let mut events = ran
        .stdout
        .lines()
        .map(|line| serde_json::from_str::<Value>(line).unwrap());
    let start = events.find(|event| event["subtype"] == "init").unwrap();
    for skill in [
        "loop-init",
        "loop-task",
        "loop-run",
        "distill",
        "auto-loop",
        "agent-task-loop",
        "loop",
        "run",
        "status",
        "stop",
        "resume",
        "new-workflow",
    ] {
        assert_has(
            &start["slash_commands"].to_string(),
            &format!("\"loopcraft:{skill}\""),
        );
    }
    assert_has(&start["agents"].to_string(), "\"loopcraft:verifier\"");
    assert_eq!(
        session.server.requests().len(),
        1,
        "with no run, the session stops at once"
    );
}

for_each_cli!(the_memory_reaches_the_model_at_session_start: claude = Claude, codex = Codex);
fn the_memory_reaches_the_model_at_session_start(cli: Cli) {
    let session = PluginSession::new(cli);
    session
        .project
        .write(".loop/memory/INDEX.md", "# Index\n\nAn INDEX-LINE\n");
    session
        .project
        .write(".loop/memory/STATE.md", "# State\n\nA STATE-LINE\n");
    session.server.script([Turn::say("Hello.")]);
    session.prompt("Hello");
    for part in ["<loopcraft-memory>", "INDEX-LINE", "STATE-LINE"] {
        assert_has(&session.seen(0), part);
    }
}

for_each_cli!(a_task_arrives_byte_for_byte_and_is_never_run: claude = Claude, codex = Codex);
fn a_task_arrives_byte_for_byte_and_is_never_run(cli: Cli) {
    let session = PluginSession::new(cli);
    session
        .server
        .script([session.obey(), cli.shell(FIX), Turn::say("Done.")]);
    session.skill("loop-task", SPECIAL_CHARACTERS);
    let project = &session.project;
    assert_eq!(
        project.read(project.path_in_run("task.md")),
        SPECIAL_CHARACTERS
    );
    assert_has(&project.prompts("judge")[0], SPECIAL_CHARACTERS);
    assert!(!project.exists("ran"));
}

for_each_cli!(a_refusal_reaches_the_model_and_the_session_stops: claude = Claude, codex = Codex);
fn a_refusal_reaches_the_model_and_the_session_stops(cli: Cli) {
    let session = PluginSession::new(cli);
    session.project.commit_config(json!({"gates": []}));
    session
        .server
        .script([session.obey(), Turn::say("It refused.")]);
    session.skill("auto-loop", "Build it");
    assert_has(&session.seen(1), "tdd needs a test command");
    assert_eq!(session.server.requests().len(), 2);
}

#[test]
#[ignore = "needs the agent CLIs; .ci/run installs them"]
fn claude_tells_the_user_of_a_missing_program_in_the_first_session_only() {
    let session = PluginSession::new(Cli::Claude);
    std::fs::remove_file(session.project.bin().join("loopcraft")).unwrap();
    session.server.script([Turn::say("Hello.")]);
    session
        .prompt("Hello")
        .says("cargo install --locked --path .");
    assert_lacks(&session.prompt("Hello").printed(), "cargo install");
}

fn doctor_sees_the_login_and_the_plugin(cli: Cli) {
    let mut project = PluginSession::new(cli).project;
    project.commit_config(json!({"agents": {"worker": cli.to_string()}}));
    project
        .run(&["doctor"])
        .says(&format!("✓ plugin: installed in {cli}"));
    project.env.retain(|(name, _)| !name.ends_with("_KEY"));
    project
        .run(&["doctor"])
        .exits(1)
        .says(&format!("✗ {cli}: "))
        .says("no login was found");
    if cli == Cli::Codex {
        project.sh("echo dummy-key | codex login --with-api-key");
    } else {
        project
            .env
            .push(("CLAUDE_CODE_OAUTH_TOKEN".into(), "dummy-token".into()));
    }
    project.sh(&format!(
        "{cli} plugin {} loopcraft@loopcraft",
        if cli == Cli::Codex {
            "remove"
        } else {
            "uninstall"
        }
    ));
    project
        .run(&["doctor"])
        .exits(0)
        .says(", logged in")
        .says("! plugin: it is not installed");
}
for_each_cli!(doctor_sees_the_login_and_the_plugin: claude = Claude, codex = Codex);
