//! The command, and its checks of git, the config, the workflows, the agents and the plugin.

use std::collections::BTreeSet;
use std::path::Path;

use clap::Args;
use serde_json::json;

use super::gates::GateChecker;
use super::live;
use super::programs::{QUERY_TIMEOUT, find_adapter, find_program};
use super::setup_check::{SetupCheck, SetupStatus};
use crate::cli::Exit;
use crate::cli::gate_commands::CommandRunner;
use crate::config::{AgentSpec, CONFIG_FILE, Config, Provider, VAULT_FOLDER};
use crate::engine::{self, Overrides, PinnedFiles};
use crate::gates::rubric::RubricSet;
use crate::git::Git;
use crate::language::definition::{SourceBundle, WORKER_ROLE, WorkflowLibrary, WorkflowOrigin};
use crate::language::parse_config;
use crate::memory::{STATE_FILE, Vault};
use crate::process::{self, ProcessResult};
use crate::run::{self, Project};
use crate::util::error::{Error, ErrorKind, IoContext, Result};
use crate::util::files;
use crate::{agents, view};

#[derive(Args)]
pub struct DoctorCommand {
    /// Also run the gates, and not only look for their programs
    #[arg(long)]
    gates: bool,
    /// Also make one tiny real call to each configured agent, which costs a little
    #[arg(long)]
    live: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl DoctorCommand {
    pub fn execute(self) -> Result<Exit> {
        let current_folder = std::env::current_dir().cannot("read", "the current folder")?;
        let project = Project::around(&current_folder);
        let runner = CommandRunner::start()?;
        let mut checker = SetupChecker {
            root: match &project {
                Ok(project) => &project.root,
                Err(_) => &current_folder,
            },
            runner: &runner,
            checks: Vec::new(),
        };
        let git = project.as_ref().map_err(Error::clone).and_then(check_git);
        checker.record("git", SetupStatus::Problem, git);
        let (config, rubrics) = checker.check_config();
        checker.check_vault();
        checker.check_workflows();
        checker.check_agent_clis(&config);
        checker.check_agent_commands(&config);
        checker.check_adapters(&config);
        checker.check_sandbox(&config, project.as_ref().ok());
        if self.live {
            checker
                .checks
                .extend(live::check_agents(&config, project.as_ref().ok(), &runner));
        }
        let gate_checker = GateChecker {
            root: checker.root,
            top: project.as_ref().map_or(checker.root, Project::top),
            runner: &runner,
            runs_gates: self.gates,
        };
        checker.checks.extend(gate_checker.check(&config, &rubrics));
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

/// Runs the checks, and collects their results in order.
struct SetupChecker<'a> {
    root: &'a Path,
    runner: &'a CommandRunner,
    checks: Vec<SetupCheck>,
}

impl SetupChecker<'_> {
    fn record(&mut self, name: &str, status_on_error: SetupStatus, result: Result<String>) {
        self.checks
            .push(SetupCheck::new(name, status_on_error, result));
    }

    /// Asks a program something. Returns `None` if it could not be run.
    fn query(&self, argv: &[&str]) -> Option<ProcessResult> {
        let argv = argv.iter().map(Into::into).collect();
        self.runner.run(argv, self.root, QUERY_TIMEOUT).ok()
    }

    /// Returns the config and the rubrics, or the defaults if they are not valid.
    fn check_config(&mut self) -> (Config, RubricSet) {
        let loaded = match load_config(self.root) {
            Ok(loaded) => loaded,
            Err(error) => {
                self.record("config", SetupStatus::Problem, Err(error));
                return Default::default();
            }
        };
        let result = if self.root.join(CONFIG_FILE).exists() {
            Ok(CONFIG_FILE.to_owned())
        } else {
            Err(Error::new(ErrorKind::NotFound, "there is none")
                .hint("`loopcraft init` writes one."))
        };
        self.record("config", SetupStatus::Warning, result);
        loaded
    }

    fn check_vault(&mut self) {
        let state = format!("{VAULT_FOLDER}/{STATE_FILE}");
        let ignore_rule = Git::at(self.root).try_run(&["check-ignore", &state]);
        if Vault::find(self.root).is_some() && matches!(ignore_rule, Ok(Some(_))) {
            let message = "git ignores it, so runs do not commit what they learn";
            let hint = format!(
                "To share it, run `git add -f {VAULT_FOLDER}` and add `!.loop/` to .gitignore."
            );
            let error = Error::new(ErrorKind::Config, message).hint(hint);
            self.record("vault", SetupStatus::Warning, Err(error));
        }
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
                agents::check_login(provider, &|argv| self.query(argv))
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
        let commands: BTreeSet<&str> = agent_specs(config).filter_map(AgentSpec::command).collect();
        for command in commands {
            let found = find_program(command, process::shell_argv, self.root, self.runner);
            self.record("agent", SetupStatus::Problem, found);
        }
    }

    fn check_adapters(&mut self, config: &Config) {
        let commands = [
            ("backlog.list", &config.backlog.list),
            ("backlog.get", &config.backlog.get),
            ("backlog.report", &config.backlog.report),
            ("backlog.comments", &config.backlog.comments),
            ("pr", &config.pr),
            ("pull_request.command", &config.pull_request.command),
        ];
        for (key, command) in commands {
            if let Some(command) = command.as_deref().filter(|it| !it.trim().is_empty()) {
                let found = find_adapter(command, self.root, self.runner);
                self.record(key, SetupStatus::Problem, found);
            }
        }
    }

    /// If the sandbox is on and works, the gates are tried in it.
    fn check_sandbox(&mut self, config: &Config, project: Option<&Project>) {
        if config.sandbox.is_on {
            let result = engine::require_sandbox().and_then(|()| {
                if let Some(project) = project {
                    self.runner
                        .confine_gates(project, &config.sandbox.options)?;
                }
                Ok("on, and it refused a write".into())
            });
            return self.record("sandbox", SetupStatus::Problem, result);
        }
        let message = "it is off, so agents can read your keys and write wherever you can";
        let hint = format!("Add \"sandbox\": true to {CONFIG_FILE}.");
        let advice = Error::new(ErrorKind::Sandbox, message).hint(hint);
        self.record("sandbox", SetupStatus::Warning, Err(advice));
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
        self.query(&[provider.name(), "plugin", "list"])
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
fn load_config(root: &Path) -> Result<(Config, RubricSet)> {
    let pinned = PinnedFiles::gather(root, SourceBundle::default(), Overrides::default())?;
    pinned.check_setup()?;
    let config = parse_config(&pinned.config)?;
    Ok((config, RubricSet::parse(&pinned.rubrics)))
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
