//! Installing the plugin in a real client, and what its skills and hooks then bring to the model.

use std::os::unix::fs::symlink;

use serde_json::{Value, json};

use super::cli::{Cli, Retries, for_each_cli};
use super::server::{ModelServer, Request, Turn};
use crate::plugin::{AWKWARD, repository};
use crate::sandbox::{BINARY, FIX, Ran, Sandbox, assert_has, assert_lacks};

/// A project, and a client that has the plugin installed.
pub struct Session {
    pub cli: Cli,
    pub sandbox: Sandbox,
    pub server: ModelServer,
}

impl Session {
    /// The headless worker and the judge are the scripts of `Sandbox::project`.
    pub fn new(cli: Cli) -> Self {
        let (mut sandbox, server) = (Sandbox::project(), ModelServer::start());
        cli.install(&mut sandbox, &server, Retries::Off);
        symlink(BINARY, sandbox.bin().join("loopcraft")).unwrap();
        // Codex runs commands in a login shell, which resets PATH.
        sandbox.sh(r#"echo "PATH='$PATH'" > ~/.profile"#);
        let this = Self {
            cli,
            sandbox,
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
    fn client(&self, arguments: &[&str]) -> Ran {
        Ran::from(
            self.sandbox
                .program(self.cli.to_string())
                .args(arguments)
                .output()
                .unwrap(),
        )
        .exits(0)
    }

    /// Runs a new session until it stops. Claude Code may edit files, and run only what a skill allows and `echo`.
    #[track_caller]
    pub fn prompt(&self, text: &str) -> Ran {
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
        let state = self.sandbox.home().join(".local/state/loopcraft");
        std::fs::create_dir_all(&state).unwrap();
        self.client(&[
            "exec",
            "--dangerously-bypass-hook-trust",
            "--sandbox=workspace-write",
            // Its sandbox may otherwise write anywhere in /tmp, where this whole test lives.
            "--config=sandbox_workspace_write.exclude_slash_tmp=true",
            &format!("--add-dir={}", self.sandbox.dir.join(".git").display()),
            &format!("--add-dir={}", state.display()),
            text,
        ])
    }

    #[track_caller]
    pub fn skill(&self, name: &str, text: &str) -> Ran {
        self.prompt(&format!(
            "{}loopcraft:{name} {text}",
            if self.cli == Cli::Codex { '$' } else { '/' }
        ))
    }

    /// The turn of a model that obeys the skill: it runs the skill's command, with the arguments from the hook.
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
            Cli::Codex => Turn::Reading(|request| Cli::Codex.shell(&command(request))),
            _ => Turn::Reading(|request| Cli::Claude.shell(&command(request))),
        }
    }

    /// All that the model had been sent by the request of this number.
    pub fn seen(&self, request: usize) -> String {
        self.server.requests()[request].text()
    }
}

#[test]
#[ignore = "needs the agent CLIs; .ci/run installs them"]
fn claude_validates_the_plugin_and_the_marketplace_and_loads_every_part() {
    let session = Session::new(Cli::Claude);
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
    let session = Session::new(cli);
    session
        .sandbox
        .write(".loop/memory/INDEX.md", "# Index\n\nAn INDEX-LINE\n");
    session
        .sandbox
        .write(".loop/memory/STATE.md", "# State\n\nA STATE-LINE\n");
    session.server.script([Turn::say("Hello.")]);
    session.prompt("Hello");
    for part in ["<loopcraft-memory>", "INDEX-LINE", "STATE-LINE"] {
        assert_has(&session.seen(0), part);
    }
}

for_each_cli!(a_task_arrives_byte_for_byte_and_is_never_run: claude = Claude, codex = Codex);
fn a_task_arrives_byte_for_byte_and_is_never_run(cli: Cli) {
    let session = Session::new(cli);
    session
        .server
        .script([session.obey(), cli.shell(FIX), Turn::say("Done.")]);
    session.skill("loop-task", AWKWARD);
    let sandbox = &session.sandbox;
    assert_eq!(sandbox.read(sandbox.run_file("task.md")), AWKWARD);
    assert_has(&sandbox.prompts("judge")[0], AWKWARD);
    assert!(!sandbox.exists("ran"));
}

for_each_cli!(a_refusal_reaches_the_model_and_the_session_stops: claude = Claude, codex = Codex);
fn a_refusal_reaches_the_model_and_the_session_stops(cli: Cli) {
    let session = Session::new(cli);
    session.sandbox.config(json!({"gates": []}));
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
    let session = Session::new(Cli::Claude);
    std::fs::remove_file(session.sandbox.bin().join("loopcraft")).unwrap();
    session.server.script([Turn::say("Hello.")]);
    session
        .prompt("Hello")
        .says("cargo install --locked --path .");
    assert_lacks(&session.prompt("Hello").all(), "cargo install");
}

fn doctor_sees_the_login_and_the_plugin(cli: Cli) {
    let mut sandbox = Session::new(cli).sandbox;
    sandbox.config(json!({"agents": {"worker": cli.to_string()}}));
    sandbox
        .run(&["doctor"])
        .says(&format!("✓ plugin: installed in {cli}"));
    sandbox.env.retain(|(name, _)| !name.ends_with("_API_KEY"));
    sandbox
        .run(&["doctor"])
        .exits(1)
        .says(&format!("✗ {cli}: "))
        .says("no login was found");
    if cli == Cli::Codex {
        sandbox.sh("echo dummy-key | codex login --with-api-key");
    } else {
        sandbox
            .env
            .push(("CLAUDE_CODE_OAUTH_TOKEN".into(), "dummy-token".into()));
    }
    sandbox.sh(&format!(
        "{cli} plugin {} loopcraft@loopcraft",
        if cli == Cli::Codex {
            "remove"
        } else {
            "uninstall"
        }
    ));
    sandbox
        .run(&["doctor"])
        .exits(0)
        .says(", logged in")
        .says("! plugin: it is not installed");
}
for_each_cli!(doctor_sees_the_login_and_the_plugin: claude = Claude, codex = Codex);
