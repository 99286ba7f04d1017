//! `loopcraft doctor`: what a night's run will need, tried now. It calls no model.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::Duration;

use clap::Args;
use serde::Serialize;
use serde_json::json;

use super::Exit;
use crate::config::{AgentSpec, CONFIG_FILE, Config, Provider};
use crate::engine::{self, Overrides, PinnedFiles};
use crate::language::definition::{Bundle, Library, WorkflowOrigin};
use crate::process::{self, LaunchSpec, Launcher, ProcessEnd, ProcessResult, Supervisor};
use crate::run::Project;
use crate::util::error::{Error, IoContext, Result};
use crate::util::{files, text};
use crate::{agents, view};

const PATIENCE: Duration = Duration::from_secs(30);

#[derive(Args)]
pub struct Doctor {
    /// Also run the gates, and not only look for their programs
    #[arg(long)]
    gates: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Health {
    Ok,
    Warning,
    Problem,
}

#[derive(Serialize)]
struct Finding {
    name: String,
    status: Health,
    detail: String,
    hint: Option<String>,
}

struct Examination<'a> {
    root: &'a Path,
    scratch: &'a Path,
    supervisor: Supervisor,
    findings: Vec<Finding>,
}

impl Doctor {
    pub fn execute(self) -> Result<Exit> {
        let here = std::env::current_dir().cannot("read", "the current folder")?;
        let (project, scratch) = (
            Project::around(&here),
            tempfile::tempdir().cannot("create", "a temporary folder")?,
        );
        let root = project.as_ref().map_or(&here, |project| &project.root);
        process::catch_signals()?;
        let mut exam = Examination {
            root,
            scratch: scratch.path(),
            supervisor: Supervisor::start(scratch.path())?,
            findings: Vec::new(),
        };
        exam.note(
            "git",
            Health::Problem,
            project.as_ref().map_err(Error::clone).and_then(git),
        );
        let config = exam.config();
        exam.agents(&config);
        exam.gates(&config, self.gates);
        exam.plugin();

        let is_sound = exam
            .findings
            .iter()
            .all(|finding| finding.status != Health::Problem);
        if self.json {
            view::out_json(&json!({"ok": is_sound, "checks": exam.findings}));
        } else {
            for Finding {
                name,
                status,
                detail,
                hint,
            } in &exam.findings
            {
                view::out(format!(
                    "{} {name}: {detail}",
                    ["✓", "!", "✗"][*status as usize]
                ));
                hint.iter()
                    .for_each(|hint| view::out(text::indent(hint, "    ")));
            }
        }
        Ok(if is_sound { Exit::Done } else { Exit::Failed })
    }
}

fn git(project: &Project) -> Result<String> {
    let repo = project.require_repo("most workflows commit")?;
    repo.ensure_can_commit()?;
    Ok(format!(
        "{}, on {}",
        repo.git().read(&["version"])?,
        repo.git().head()?
    ))
}

impl Examination<'_> {
    fn note(&mut self, name: &str, if_wrong: Health, found: Result<String>) {
        let (status, detail, hint) = match found {
            Ok(detail) => (Health::Ok, detail, None),
            Err(Error { message, hint, .. }) => (if_wrong, message, hint),
        };
        self.findings.push(Finding {
            name: name.to_owned(),
            status,
            detail,
            hint,
        });
    }

    fn run(&self, argv: &[&str], patience: Duration) -> Option<ProcessResult> {
        let argv = argv.iter().map(Into::into).collect();
        let (folder, log) = (self.root.to_owned(), self.scratch.join("log"));
        self.supervisor
            .run(
                &LaunchSpec {
                    argv,
                    folder,
                    env: Vec::new(),
                    stdin: None,
                    timeout: patience,
                    idle: patience,
                    log,
                    is_shielded: false,
                },
                None,
            )
            .ok()
    }

    fn config(&mut self) -> Config {
        let pin = PinnedFiles::gather(self.root, Bundle::default(), Overrides::default());
        let config =
            pin.and_then(|pin| pin.check_setup().and_then(|()| Config::parse(&pin.config)));
        match &config {
            Ok(_) if !self.root.join(CONFIG_FILE).exists() => self.note(
                "config",
                Health::Warning,
                Err(Error::untyped("there is none").hint("`loopcraft init` writes one.")),
            ),
            config => self.note(
                "config",
                Health::Problem,
                config
                    .as_ref()
                    .map(|_| CONFIG_FILE.to_owned())
                    .map_err(Error::clone),
            ),
        }
        let library = Library::of(self.root);
        for (name, _, key) in library
            .all()
            .filter(|(_, origin, _)| *origin != WorkflowOrigin::BuiltIn)
        {
            let compiled = engine::compile(key, &library).and_then(engine::program_of);
            self.note(
                &format!("workflow {name}"),
                Health::Problem,
                compiled.map(|_| view::near(key)),
            );
        }
        config.unwrap_or_default()
    }

    /// One that the config names, or that a run would take, has to work.
    fn agents(&mut self, config: &Config) {
        let specs = || {
            config
                .agents
                .values()
                .flat_map(|chain| &chain.0)
                .map(|agent| &agent.spec)
        };
        let is_installed = |provider: &Provider| {
            agents::is_installed(&AgentSpec::Cli {
                provider: *provider,
                model: None,
            })
        };
        let taken = Provider::ALL.into_iter().find(is_installed).filter(|_| {
            !config
                .agents
                .contains_key(crate::language::definition::WORKER_ROLE)
        });
        if taken.is_none()
            && !config
                .agents
                .contains_key(crate::language::definition::WORKER_ROLE)
        {
            let hint = format!(
                "Install one ({}), or name a `cmd:` agent in the config.",
                agents::install_hint(Provider::Claude)
            );
            self.note(
                "agents",
                Health::Problem,
                Err(Error::untyped("none of claude, codex and gemini is on PATH").hint(hint)),
            );
        }
        for provider in Provider::ALL {
            let is_needed = taken == Some(provider)
                || specs().any(
                    |spec| matches!(spec, AgentSpec::Cli { provider: named, .. } if *named == provider),
                );
            let found = match is_installed(&provider) {
                true => agents::login(provider, &|argv| self.run(argv, PATIENCE)),
                false if is_needed => Err(Error::untyped(
                    "the config names it, and it is not installed",
                )
                .hint(agents::install_hint(provider))),
                false => continue,
            };
            self.note(
                &provider.to_string(),
                if is_needed {
                    Health::Problem
                } else {
                    Health::Warning
                },
                found,
            );
        }
        let commands: BTreeSet<&String> = specs()
            .filter_map(|spec| {
                if let AgentSpec::Command(command) = spec {
                    Some(command)
                } else {
                    None
                }
            })
            .collect();
        commands
            .into_iter()
            .for_each(|command| self.note("agent", Health::Problem, self.program_of(command)));
    }

    /// Only a plain first word can be looked for.
    fn program_of(&self, command: &str) -> Result<String> {
        let program = command
            .split_whitespace()
            .find(|word| !word.contains('='))
            .filter(|word| {
                word.chars()
                    .all(|c| c.is_alphanumeric() || "._-/+".contains(c))
            });
        let is_there = |program: &&str| {
            self.run(&["sh", "-c", "command -v \"$0\"", program], PATIENCE)
                .is_some_and(|found| found.end == ProcessEnd::Exited(0))
        };
        match program.filter(|program| !is_there(program)) {
            Some(program) => Err(Error::untyped(format!(
                "`{}` needs `{program}`, which is not there",
                text::subject(command)
            ))
            .hint("Install it, or put it on PATH.")),
            None => Ok(format!("`{}`", text::subject(command))),
        }
    }

    fn gates(&mut self, config: &Config, runs_them: bool) {
        if config.gates.is_empty() {
            let problem = Error::untyped("there are none, so only a judge checks the work").hint(
                format!("Add your test command to \"gates\" in {CONFIG_FILE}."),
            );
            self.note("gates", Health::Warning, Err(problem));
        }
        for gate in &config.gates {
            let found = self.program_of(gate).and_then(|shown| {
                match runs_them.then(|| self.run(&["sh", "-c", gate], config.timeouts.step.0)) {
                    None => Ok(format!("{shown} (not run; --gates runs it)")),
                    Some(Some(ProcessResult {
                        end: ProcessEnd::Exited(0),
                        ..
                    })) => Ok(format!("{shown} passes")),
                    Some(finished) => Err(Error::untyped(format!("{shown} fails")).hint(
                        text::head_and_tail(
                            &finished.map(|finished| finished.output).unwrap_or_default(),
                            0,
                            600,
                        ),
                    )),
                }
            });
            self.note("gate", Health::Problem, found);
        }
    }

    /// It is optional, so nothing here is a problem.
    fn plugin(&mut self) {
        let clients: Vec<&str> = ["claude", "codex"]
            .into_iter()
            .filter(|client| files::on_path(client))
            .collect();
        let has_it = |client: &&&str| {
            self.run(&[client, "plugin", "list"], PATIENCE)
                .is_some_and(|listed| {
                    listed
                        .output
                        .lines()
                        .any(|line| line.contains("loopcraft@") && !line.contains("not installed"))
                })
        };
        let found = match clients.iter().filter(has_it).collect::<Vec<_>>() {
            with if with.is_empty() => Err(Error::untyped(
                "it is not installed; only runs inside a session need it",
            )),
            _ if crate::run::hooks_are_disabled() => {
                Err(Error::untyped("LOOP_DISABLE=1 silences its hooks").hint("Unset it."))
            }
            _ if !files::on_path("loopcraft") => Err(Error::untyped(
                "its hooks call `loopcraft`, which is not on PATH",
            )
            .hint("Put it there.")),
            with => Ok(format!("installed in {}", text::list(with, 2))),
        };
        self.note("plugin", Health::Warning, found);
    }
}
