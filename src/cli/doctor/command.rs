//! `loopcraft doctor`: checks now what an unattended run will need later. It calls no model.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::Duration;

use clap::Args;
use serde::Serialize;
use serde_json::json;

use super::Exit;
use crate::config::{AgentSpec, CONFIG_FILE, Config, Provider};
use crate::engine::{self, Overrides, PinnedFiles};
use crate::language::definition::{SourceBundle, WORKER_ROLE, WorkflowLibrary, WorkflowOrigin};
use crate::language::parse_config;
use crate::process::{self, LaunchSpec, Launcher, ProcessEnd, ProcessResult, Supervisor};
use crate::run::{self, Project};
use crate::util::error::{Error, ErrorKind, IoContext, Result};
use crate::util::{files, text};
use crate::{agents, view};

/// The time limit for a command that only asks a program something, such as its version.
const QUERY_TIMEOUT: Duration = Duration::from_secs(30);
/// How much of the end of a failed gate's output is shown.
const GATE_OUTPUT_BYTES: usize = 600;

#[derive(Args)]
pub struct DoctorCommand {
    /// Also run the gates, and not only look for their programs
    #[arg(long)]
    gates: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl DoctorCommand {
    pub fn execute(self) -> Result<Exit> {
        let current_folder = std::env::current_dir().cannot("read", "the current folder")?;
        let project = Project::around(&current_folder);
        let scratch = tempfile::tempdir().cannot("create", "a temporary folder")?;
        process::catch_signals()?;
        let mut checker = SetupChecker {
            root: match &project {
                Ok(project) => &project.root,
                Err(_) => &current_folder,
            },
            scratch: scratch.path(),
            supervisor: Supervisor::start(scratch.path())?,
            checks: Vec::new(),
        };
        let git = project.as_ref().map_err(Error::clone).and_then(check_git);
        checker.record("git", SetupStatus::Problem, git);
        let config = checker.check_config();
        checker.check_workflows();
        checker.check_agent_clis(&config);
        checker.check_agent_commands(&config);
        let gate_check = if self.gates {
            GateCheck::Run
        } else {
            GateCheck::FindProgram
        };
        checker.check_gates(&config, gate_check);
        checker.record("plugin", SetupStatus::Warning, checker.find_plugin());

        let checks = &checker.checks;
        let is_ok = checks
            .iter()
            .all(|check| check.status != SetupStatus::Problem);
        if self.json {
            view::print_json(&json!({"ok": is_ok, "checks": checks}));
        } else {
            for check in checks {
                check.print();
            }
        }
        Ok(if is_ok { Exit::Done } else { Exit::Failed })
    }
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
enum SetupStatus {
    Ok,
    /// Something is missing, but a run can do without it.
    Warning,
    /// A run would fail, so `doctor` exits 1.
    Problem,
}

/// The result of one check, which is one entry of the output.
#[derive(Serialize)]
struct SetupCheck {
    name: String,
    status: SetupStatus,
    detail: String,
    hint: Option<String>,
}

impl SetupCheck {
    fn print(&self) {
        let symbol = match self.status {
            SetupStatus::Ok => "✓",
            SetupStatus::Warning => "!",
            SetupStatus::Problem => "✗",
        };
        view::print(format!("{symbol} {}: {}", self.name, self.detail));
        if let Some(hint) = &self.hint {
            view::print(text::indent(hint, "    "));
        }
    }
}

/// How far each gate is checked.
#[derive(Clone, Copy, PartialEq)]
enum GateCheck {
    FindProgram,
    Run,
}

/// Runs the checks, and collects their results in order.
struct SetupChecker<'a> {
    root: &'a Path,
    scratch: &'a Path,
    supervisor: Supervisor,
    checks: Vec<SetupCheck>,
}

impl SetupChecker<'_> {
    /// Adds the result of a check. `result` holds the text to show if the check passed.
    fn record(&mut self, name: &str, status_on_error: SetupStatus, result: Result<String>) {
        let name = name.to_owned();
        self.checks.push(match result {
            Ok(detail) => SetupCheck {
                name,
                status: SetupStatus::Ok,
                detail,
                hint: None,
            },
            Err(error) => SetupCheck {
                name,
                status: status_on_error,
                detail: error.message,
                hint: error.hint,
            },
        });
    }

    /// Runs a command in the project's root. Returns `None` if it could not be run.
    fn run(&self, argv: &[&str], timeout: Duration) -> Option<ProcessResult> {
        let launch = LaunchSpec {
            argv: argv.iter().map(Into::into).collect(),
            folder: self.root.to_owned(),
            env: Vec::new(),
            stdin: None,
            timeout,
            idle_timeout: timeout,
            log: self.scratch.join("log"),
            ignores_signals: false,
            may_change_files: true,
        };
        self.supervisor.run(&launch, None).ok()
    }

    /// Returns the config for the later checks. If it is not valid, they use the defaults.
    fn check_config(&mut self) -> Config {
        let config = match load_config(self.root) {
            Ok(config) => config,
            Err(error) => {
                self.record("config", SetupStatus::Problem, Err(error));
                return Config::default();
            }
        };
        let result = if self.root.join(CONFIG_FILE).exists() {
            Ok(CONFIG_FILE.to_owned())
        } else {
            Err(Error::new(ErrorKind::NotFound, "there is none")
                .hint("`loopcraft init` writes one."))
        };
        self.record("config", SetupStatus::Warning, result);
        config
    }

    fn check_workflows(&mut self) {
        let library = WorkflowLibrary::for_project(self.root);
        for (name, origin, path) in library.all() {
            if origin == WorkflowOrigin::BuiltIn {
                continue;
            }
            let program = engine::compile(path, &library).and_then(engine::program_of);
            let result = program.map(|_| view::relative_path(path));
            self.record(&format!("workflow {name}"), SetupStatus::Problem, result);
        }
    }

    /// A CLI has to work if the config names it, or if a run would choose it as the worker. Any
    /// other CLI that is installed is checked too, but only gives a warning.
    fn check_agent_clis(&mut self, config: &Config) {
        let mut needed: Vec<Provider> = agent_specs(config)
            .filter_map(AgentSpec::provider)
            .collect();
        if !config.agents.contains_key(WORKER_ROLE) {
            match agents::first_installed() {
                Some(default_worker) => needed.push(default_worker),
                None => self.record("agents", SetupStatus::Problem, Err(no_worker_error())),
            }
        }
        for provider in Provider::all() {
            let is_needed = needed.contains(&provider);
            let result = if agents::is_installed(&provider.into()) {
                agents::check_login(provider, &|argv| self.run(argv, QUERY_TIMEOUT))
            } else if is_needed {
                let message = "the config names it, and it is not installed";
                let hint = agents::install_command(provider);
                Err(Error::new(ErrorKind::MissingProgram, message).hint(hint))
            } else {
                continue;
            };
            let status_on_error = if is_needed {
                SetupStatus::Problem
            } else {
                SetupStatus::Warning
            };
            self.record(provider.name(), status_on_error, result);
        }
    }

    fn check_agent_commands(&mut self, config: &Config) {
        let commands: BTreeSet<&String> = agent_specs(config)
            .filter_map(|spec| match spec {
                AgentSpec::Command(command) => Some(command),
                AgentSpec::Cli { .. } => None,
            })
            .collect();
        for command in commands {
            self.record("agent", SetupStatus::Problem, self.find_program(command));
        }
    }

    /// Checks that the program of a shell command exists, and returns the command in a short form.
    fn find_program(&self, command: &str) -> Result<String> {
        let shown = format!("`{}`", text::subject_line(command));
        let Some(program) = plain_program_name(command) else {
            return Ok(shown);
        };
        let lookup = self.run(&["sh", "-c", "command -v \"$0\"", program], QUERY_TIMEOUT);
        if lookup.is_some_and(|process| process.end == ProcessEnd::Exited(0)) {
            return Ok(shown);
        }
        let message = format!("{shown} needs `{program}`, which is not there");
        Err(Error::new(ErrorKind::MissingProgram, message).hint("Install it, or put it on PATH."))
    }

    fn check_gates(&mut self, config: &Config, check: GateCheck) {
        if config.gates.is_empty() {
            let message = "there are none, so only a judge checks the work";
            let hint = format!("Add your test command to \"gates\" in {CONFIG_FILE}.");
            let error = Error::new(ErrorKind::Config, message).hint(hint);
            self.record("gates", SetupStatus::Warning, Err(error));
        }
        for gate in &config.gates {
            let result = self.check_gate(&gate.run, check, config.timeouts.step.0);
            self.record("gate", SetupStatus::Problem, result);
        }
    }

    fn check_gate(&self, gate: &str, check: GateCheck, timeout: Duration) -> Result<String> {
        let shown = self.find_program(gate)?;
        if check == GateCheck::FindProgram {
            return Ok(format!("{shown} (not run; --gates runs it)"));
        }
        let output = match self.run(&["sh", "-c", gate], timeout) {
            Some(process) if process.end == ProcessEnd::Exited(0) => {
                return Ok(format!("{shown} passes"));
            }
            Some(process) => process.output,
            None => String::new(),
        };
        Err(
            Error::new(ErrorKind::Command, format!("{shown} fails")).hint(text::head_and_tail(
                &output,
                0,
                GATE_OUTPUT_BYTES,
            )),
        )
    }

    /// Says which CLIs have the plugin. The plugin is optional, so an error is only a warning.
    fn find_plugin(&self) -> Result<String> {
        let clis: Vec<&str> = Provider::all()
            .into_iter()
            .filter(|provider| self.has_plugin(*provider))
            .map(Provider::name)
            .collect();
        if clis.is_empty() {
            let message = "it is not installed; only runs inside a session need it";
            return Err(Error::new(ErrorKind::NotFound, message));
        }
        if run::hooks_are_disabled() {
            let message = "LOOP_DISABLE=1 silences its hooks";
            return Err(Error::new(ErrorKind::Usage, message).hint("Unset it."));
        }
        if !files::is_on_path("loopcraft") {
            let message = "its hooks call `loopcraft`, which is not on PATH";
            return Err(Error::new(ErrorKind::MissingProgram, message).hint("Put it there."));
        }
        Ok(format!("installed in {}", clis.join(", ")))
    }

    fn has_plugin(&self, provider: Provider) -> bool {
        if !agents::supports_plugin(provider) || !agents::is_installed(&provider.into()) {
            return false;
        }
        let shows_plugin =
            |line: &str| line.contains("loopcraft@") && !line.contains("not installed");
        self.run(&[provider.name(), "plugin", "list"], QUERY_TIMEOUT)
            .is_some_and(|process| process.output.lines().any(shows_plugin))
    }
}

/// Checks that a commit can be made, and describes git's version and the current branch.
fn check_git(project: &Project) -> Result<String> {
    let repo = project.require_repo("most workflows commit")?;
    repo.ensure_can_commit()?;
    let version = repo.git().run(&["version"])?;
    let head = repo.git().head()?;
    Ok(format!("{version}, on {head}"))
}

/// Reads and checks the config and the rubrics in the same way as the start of a run does.
fn load_config(root: &Path) -> Result<Config> {
    let pinned = PinnedFiles::gather(root, SourceBundle::default(), Overrides::default())?;
    pinned.check_setup()?;
    parse_config(&pinned.config)
}

/// Returns every agent that the config names, for any role.
fn agent_specs(config: &Config) -> impl Iterator<Item = &AgentSpec> {
    let agents = config.agents.values().flat_map(|chain| &chain.0);
    agents.map(|agent| &agent.spec)
}

fn no_worker_error() -> Error {
    let message = format!("none of {} is on PATH", Provider::list("and"));
    let install = agents::install_command(Provider::preferred());
    let hint = format!("Install one ({install}), or name a `cmd:` agent in the config.");
    Error::new(ErrorKind::MissingProgram, message).hint(hint)
}

/// Returns the first word of a command after any `NAME=VALUE`. Returns `None` if that word uses
/// shell syntax, since it cannot be looked up then.
fn plain_program_name(command: &str) -> Option<&str> {
    let word = command
        .split_whitespace()
        .find(|word| !word.contains('='))?;
    let is_plain = |c: char| c.is_alphanumeric() || "._-/+".contains(c);
    word.chars().all(is_plain).then_some(word)
}
