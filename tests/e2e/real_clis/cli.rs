//! Installs a real CLI in a test project, with a dummy key and the scripted server as its API.

use std::os::unix::fs::symlink;
use std::path::Path;

use serde_json::{Value, json};

use super::server::{ModelServer, Turn};
use crate::harness::TestProject;

/// One of the real agent programs.
#[derive(Clone, Copy, PartialEq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Cli {
    Claude,
    Codex,
    Gemini,
    /// Gemini CLI as an `acp:` agent.
    #[strum(to_string = "gemini")]
    GeminiAcp,
    OpenCode,
    Copilot,
    Qwen,
}

/// Whether the CLI repeats a failed request by itself.
#[derive(Clone, Copy, PartialEq)]
pub enum Retries {
    AsShipped,
    Off,
}

impl Cli {
    /// Creates a project as [`TestProject::with_failing_gate`] does, with this CLI as worker and
    /// judge, and starts its model server.
    pub fn project(self, retries: Retries) -> (TestProject, ModelServer) {
        let mut project = TestProject::with_failing_gate();
        let server = ModelServer::start();
        self.install(&mut project, &server, retries);
        project.commit_config(json!({"agents": {"worker": self.spec()}}));
        (project, server)
    }

    /// Puts this CLI on the project's PATH, and configures it to use `server`.
    pub fn install(self, project: &mut TestProject, server: &ModelServer, retries: Retries) {
        self.link(project);
        let url = server.url();
        let home = project.home();
        let skips_retries = retries == Retries::Off;
        let opencode_config = json!({
            "model": "anthropic/claude-sonnet-4-5",
            "enabled_providers": ["anthropic"],
            "share": "disabled",
            "provider": {"anthropic": {"options": {"baseURL": format!("{url}/v1"), "apiKey": "dummy"}}},
        })
        .to_string();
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
                if skips_retries {
                    env.push(("CLAUDE_CODE_MAX_RETRIES", "0"));
                }
            }
            Self::Codex => {
                env.push(("SCRIPTED_KEY", "dummy"));
                let retries = if skips_retries {
                    "request_max_retries = 0\nstream_max_retries = 0\n"
                } else {
                    ""
                };
                let config = format!(
                    "model_provider = 'scripted'\ncheck_for_update_on_startup = false\n\
                     analytics.enabled = false\n\
                     [model_providers.scripted]\nname = 'scripted'\nbase_url = '{url}/v1'\n\
                     env_key = 'SCRIPTED_KEY'\nwire_api = 'responses'\n{retries}"
                );
                project.write(home.join(".codex/config.toml"), &config);
            }
            Self::OpenCode => env.extend([
                ("OPENCODE_CONFIG_CONTENT", opencode_config.as_str()),
                ("OPENCODE_DISABLE_MODELS_FETCH", "1"),
                ("OPENCODE_DISABLE_AUTOUPDATE", "1"),
                ("OPENCODE_DISABLE_DEFAULT_PLUGINS", "1"),
                ("OPENCODE_DISABLE_LSP_DOWNLOAD", "1"),
                ("npm_config_offline", "true"),
            ]),
            Self::Copilot => env.extend([
                ("COPILOT_OFFLINE", "true"),
                ("COPILOT_PROVIDER_TYPE", "anthropic"),
                ("COPILOT_PROVIDER_BASE_URL", &url),
                ("COPILOT_PROVIDER_API_KEY", "dummy"),
                ("COPILOT_MODEL", "claude-sonnet-4.5"),
            ]),
            Self::Qwen => {
                env.extend([
                    ("ANTHROPIC_BASE_URL", url.as_str()),
                    ("ANTHROPIC_API_KEY", "dummy"),
                    ("ANTHROPIC_MODEL", "scripted"),
                ]);
                let settings = json!({
                    "security": {"auth": {"selectedType": "anthropic"}},
                    "privacy": {"usageStatisticsEnabled": false},
                    "general": {"enableAutoUpdate": false},
                    "memory": {"enableManagedAutoMemory": false},
                    "ui": {"enableFollowupSuggestions": false},
                    // In its own default mode, it asks the model whether each command is safe.
                    "tools": {"approvalMode": "default"},
                });
                project.write(home.join(".qwen/settings.json"), &settings.to_string());
            }
            Self::Gemini | Self::GeminiAcp => {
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
                if skips_retries {
                    settings["general"]["maxAttempts"] = 1.into();
                }
                project.write(home.join(".gemini/settings.json"), &settings.to_string());
            }
        }
        project.env.extend(
            env.into_iter()
                .map(|(name, value)| (name.into(), value.into())),
        );
    }

    fn link(self, project: &TestProject) {
        let prefix = std::env::var_os("LOOPCRAFT_TEST_AGENTS").expect(
            "set LOOPCRAFT_TEST_AGENTS to an npm prefix that holds the agent CLIs, as .ci/run does",
        );
        let program = Path::new(&prefix)
            .join("node_modules/.bin")
            .join(self.to_string());
        let program = program
            .canonicalize()
            .unwrap_or_else(|error| panic!("{}: {error}", program.display()));
        symlink(program, project.bin().join(self.to_string())).unwrap();
        let path = std::env::var_os("PATH").unwrap_or_default();
        let node = std::env::split_paths(&path)
            .map(|folder| folder.join("node"))
            .find(|node| node.exists());
        // The link may already exist.
        let _ = symlink(
            node.expect("node is not on PATH"),
            project.bin().join("node"),
        );
    }

    /// Returns this CLI's agent string for the config. Gemini gets a model, because it would
    /// otherwise first ask a routing model.
    pub fn spec(self) -> String {
        match self {
            Self::Gemini => "gemini:gemini-scripted".into(),
            Self::GeminiAcp => "acp:gemini --acp --skip-trust -m gemini-scripted".into(),
            _ => self.to_string(),
        }
    }

    pub fn memory_file(self) -> &'static str {
        match self {
            Self::Claude => "CLAUDE.md",
            Self::Codex | Self::OpenCode | Self::Copilot => "AGENTS.md",
            Self::Gemini | Self::GeminiAcp => "GEMINI.md",
            Self::Qwen => "QWEN.md",
        }
    }

    /// Returns a turn that runs a command with the CLI's own shell tool.
    pub fn shell(self, command: &str) -> Turn {
        match self {
            Self::Claude => Turn::Tool("Bash", json!({"command": command})),
            Self::Codex => Turn::Tool("exec_command", json!({"cmd": command})),
            Self::Gemini | Self::GeminiAcp | Self::Qwen => {
                Turn::Tool("run_shell_command", json!({"command": command}))
            }
            Self::OpenCode | Self::Copilot => {
                Turn::Tool("bash", json!({"command": command, "description": "Run it"}))
            }
        }
    }

    /// Returns a turn that creates a file of one line with the CLI's own editing tool.
    pub fn create(self, path: &str, line: &str) -> Turn {
        let file = json!({"file_path": path, "content": format!("{line}\n")});
        match self {
            Self::Claude => Turn::Tool("Write", file),
            Self::Gemini | Self::GeminiAcp | Self::Qwen => Turn::Tool("write_file", file),
            Self::OpenCode => Turn::Tool(
                "write",
                json!({"filePath": path, "content": file["content"]}),
            ),
            Self::Copilot => Turn::Tool(
                "create",
                json!({"path": path, "file_text": file["content"]}),
            ),
            Self::Codex => {
                let patch = json!(format!(
                    "*** Begin Patch\n*** Add File: {path}\n+{line}\n*** End Patch\n"
                ));
                Turn::TextTool("exec", format!("text(await tools.apply_patch({patch}))"))
            }
        }
    }

    /// Returns the last turn of a call that asks for JSON.
    pub fn answer(self, object: Value) -> Turn {
        match self {
            Self::Claude => Turn::Tool("StructuredOutput", object),
            _ => Turn::Say(object.to_string()),
        }
    }

    /// Returns all the turns of a task that passes on its first attempt.
    pub fn fix_and_approve(self) -> Vec<Turn> {
        let approval = self.answer(json!({"reason": "looks right", "criteria_met": true}));
        vec![
            self.shell(crate::harness::FIX),
            Turn::say("Done."),
            approval,
        ]
    }
}

/// Declares a module with one test for each CLI. Each test calls the function that has the module's
/// name.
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
