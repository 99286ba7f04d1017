//! Putting a real CLI in a sandbox, with a dummy key and nobody to talk to but the scripted server.

use std::os::unix::fs::symlink;
use std::path::Path;

use serde_json::{Value, json};

use super::server::{ModelServer, Turn};
use crate::sandbox::Sandbox;

#[derive(Clone, Copy, PartialEq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Cli {
    Claude,
    Codex,
    Gemini,
}

/// Whether the CLI repeats a failed request by itself.
#[derive(Clone, Copy, PartialEq)]
pub enum Retries {
    AsShipped,
    Off,
}

impl Cli {
    /// `Sandbox::project`, with this CLI as worker and judge.
    pub fn project(self, retries: Retries) -> (Sandbox, ModelServer) {
        let (mut sandbox, server) = (Sandbox::project(), ModelServer::start());
        self.install(&mut sandbox, &server, retries);
        sandbox.config(json!({"agents": {"worker": self.spec()}}));
        (sandbox, server)
    }

    pub fn install(self, sandbox: &mut Sandbox, server: &ModelServer, retries: Retries) {
        self.link(sandbox);
        let (url, home, is_hasty) = (server.url(), sandbox.home(), retries == Retries::Off);
        let mut env = Vec::new();
        match self {
            Self::Claude => {
                env.extend([("ANTHROPIC_API_KEY", "dummy"), ("ANTHROPIC_BASE_URL", &url)]);
                let quiet = [
                    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC",
                    "DISABLE_TELEMETRY",
                    "DISABLE_ERROR_REPORTING",
                    "DISABLE_AUTOUPDATER",
                ];
                env.extend(quiet.map(|name| (name, "1")));
                env.extend(is_hasty.then_some(("CLAUDE_CODE_MAX_RETRIES", "0")));
            }
            Self::Codex => {
                env.push(("SCRIPTED_KEY", "dummy"));
                let retries = if is_hasty {
                    "request_max_retries = 0\nstream_max_retries = 0\n"
                } else {
                    ""
                };
                let config = format!(
                    "model_provider = 'scripted'\ncheck_for_update_on_startup = false\nanalytics.enabled = false\n\
                     [model_providers.scripted]\nname = 'scripted'\nbase_url = '{url}/v1'\n\
                     env_key = 'SCRIPTED_KEY'\nwire_api = 'responses'\n{retries}"
                );
                sandbox.write(home.join(".codex/config.toml"), &config);
            }
            Self::Gemini => {
                env.extend([
                    ("GEMINI_API_KEY", "dummy"),
                    ("GOOGLE_GEMINI_BASE_URL", &url),
                ]);
                let mut settings = json!({
                    "security": {"auth": {"selectedType": "gemini-api-key"}},
                    "privacy": {"usageStatisticsEnabled": false},
                    "telemetry": {"enabled": false},
                    "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false},
                });
                if is_hasty {
                    settings["general"]["maxAttempts"] = 1.into();
                }
                sandbox.write(home.join(".gemini/settings.json"), &settings.to_string());
            }
        }
        sandbox.env.extend(
            env.into_iter()
                .map(|(name, value)| (name.into(), value.into())),
        );
    }

    fn link(self, sandbox: &Sandbox) {
        let prefix = std::env::var_os("LOOPCRAFT_TEST_AGENTS").expect(
            "set LOOPCRAFT_TEST_AGENTS to an npm prefix that holds the agent CLIs, as .ci/run does",
        );
        let program = Path::new(&prefix)
            .join("node_modules/.bin")
            .join(self.to_string());
        let program = program
            .canonicalize()
            .unwrap_or_else(|error| panic!("{}: {error}", program.display()));
        symlink(program, sandbox.bin().join(self.to_string())).unwrap();
        let path = std::env::var_os("PATH").unwrap_or_default();
        let node = std::env::split_paths(&path)
            .map(|folder| folder.join("node"))
            .find(|node| node.exists());
        let _already_there = symlink(
            node.expect("node is not on PATH"),
            sandbox.bin().join("node"),
        );
    }

    /// Given no model, Gemini would first ask a routing model.
    pub fn spec(self) -> String {
        match self {
            Self::Gemini => "gemini:gemini-scripted".into(),
            _ => self.to_string(),
        }
    }

    pub fn memory_file(self) -> &'static str {
        match self {
            Self::Claude => "CLAUDE.md",
            Self::Codex => "AGENTS.md",
            Self::Gemini => "GEMINI.md",
        }
    }

    pub fn shell(self, command: &str) -> Turn {
        match self {
            Self::Claude => Turn::Tool("Bash", json!({"command": command})),
            Self::Codex => Turn::Tool("exec_command", json!({"cmd": command})),
            Self::Gemini => Turn::Tool("run_shell_command", json!({"command": command})),
        }
    }

    /// Makes a file of one line with the CLI's own editing tool.
    pub fn create(self, path: &str, line: &str) -> Turn {
        let file = json!({"file_path": path, "content": format!("{line}\n")});
        match self {
            Self::Claude => Turn::Tool("Write", file),
            Self::Gemini => Turn::Tool("write_file", file),
            Self::Codex => {
                let patch = json!(format!(
                    "*** Begin Patch\n*** Add File: {path}\n+{line}\n*** End Patch\n"
                ));
                Turn::TextTool("exec", format!("text(await tools.apply_patch({patch}))"))
            }
        }
    }

    /// The last turn of a call that wants JSON.
    pub fn answer(self, object: Value) -> Turn {
        match self {
            Self::Claude => Turn::Tool("StructuredOutput", object),
            Self::Codex | Self::Gemini => Turn::Say(object.to_string()),
        }
    }

    /// All the turns of a task in `project` that passes at once.
    pub fn fix_and_approve(self) -> Vec<Turn> {
        let approval = self.answer(json!({"reason": "looks right", "criteria_met": true}));
        vec![
            self.shell(crate::sandbox::FIX),
            Turn::say("Done."),
            approval,
        ]
    }
}

/// A module of tests that call the function of the same name, one for each CLI.
macro_rules! for_each_cli {
    ($check:ident) => {
        for_each_cli!($check: claude = Claude, codex = Codex, gemini = Gemini);
    };
    ($check:ident: $($name:ident = $cli:ident),+) => {
        mod $check {
            $(
                #[test]
                #[ignore = "needs the agent CLIs; .ci/run installs them"]
                fn $name() {
                    super::$check($crate::real_clis::cli::Cli::$cli);
                }
            )+
        }
    };
}
pub(crate) use for_each_cli;
