//! `run --dry-run`: the way that a run takes if every step goes well. Files are read; nothing is written or started.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;
use serde_json::json;

use super::runner;
use super::setup::inputs;
use super::setup::pin::{ParsedPin, PinnedFiles};
use super::setup::settings::RunSettings;
use super::start::{self, StartRequest};
use crate::actions;
use crate::journal::{RunEvent, RunFolder};
use crate::language::check::{self, CallBound};
use crate::language::definition::{Action, Outcome, StateKindName, WhenEvent};
use crate::machine::{Batch, JobKind, RunContext, StepResult, WorkflowSettings, bind_inputs};
use crate::process::{LaunchSpec, Launcher, OutputReader, ProcessResult};
use crate::run::Project;
use crate::simulate::{SimulatedStep, Simulator, Stop, made_up, play};
use crate::steps::{Halt, OrHalt, RoleAssignments, StepContext, StepHost};
use crate::util::error::{Error, Result};
use crate::util::json::Json;

/// A loop is shown once round. Bookkeeping may come up again before that is through.
const MOST_VISITS: usize = 3;

pub struct DryRun {
    pub steps: Vec<DryRunStep>,
    /// The workflow's own states.
    pub path: Vec<String>,
    pub stop: Stop,
    pub bound: CallBound,
    /// What would keep the real run from starting.
    pub obstacle: Option<Error>,
}

/// Its JSON form is part of `run --dry-run --json`.
#[derive(Serialize)]
pub struct DryRunStep {
    pub state: String,
    pub kind: StateKindName,
    /// The action, or the role and its agent.
    pub by: String,
    pub text: String,
}

struct DryRunSimulator<'a> {
    project: &'a Project,
    pinned: &'a ParsedPin,
    folder: &'a RunFolder,
    cast: RoleAssignments,
    now: &'a str,
    /// Leads to the item that is being played.
    prefix: String,
    visits: HashMap<String, usize>,
    steps: Vec<DryRunStep>,
}

pub fn dry_run(project: Project, mut request: StartRequest) -> Result<DryRun> {
    let project = inputs::complete(project, &request.program, &mut request.inputs)?;
    let pin = PinnedFiles::gather(
        &project.root,
        request.program.bundle().clone(),
        request.overrides,
    )?;
    let pinned = pin.parse(Some(request.program))?;
    let (folder, root, now) = (project.store.fresh(), pinned.program.root(), runner::now());
    let start = start::first_line(&project, &pinned, &folder, request.name, request.inputs)?;
    let context = runner::context(&start, &folder, &pinned, project.repo.is_some());
    let inputs = bind_inputs(root, &context, &start.inputs, &now)?;
    let setup = WorkflowSettings::new(root, &context, &inputs, &now);
    let bound = check::agent_calls(&pinned.program, &|node| setup.settled(node));
    let (cast, obstacle) = match RunSettings::resolve(
        &pinned,
        &context,
        &start.inputs,
        request.session.is_some(),
        &now,
    ) {
        Ok(settings) => (settings.cast, None),
        Err(problem) => (RoleAssignments::default(), Some(problem)),
    };
    let mut dry = DryRunSimulator {
        project: &project,
        pinned: &pinned,
        folder: &folder,
        cast,
        now: &now,
        prefix: String::new(),
        visits: HashMap::new(),
        steps: Vec::new(),
    };
    let played = play(
        &pinned.program,
        &context,
        (&root.key, inputs),
        &now,
        &mut dry,
    );
    Ok(DryRun {
        steps: dry.steps,
        path: played.path,
        stop: played.stop,
        bound,
        obstacle,
    })
}

impl Simulator for DryRunSimulator<'_> {
    fn perform(&mut self, cue: &SimulatedStep) -> Option<(StepResult, bool)> {
        let (state, work) = (format!("{}{}", self.prefix, cue.place), &cue.job.kind);
        let visits = *self
            .visits
            .entry(state.clone())
            .and_modify(|visits| *visits += 1)
            .or_insert(1);
        if visits
            > if matches!(work, JobKind::Agent { .. }) {
                1
            } else {
                MOST_VISITS
            }
        {
            return None;
        }
        let played_by = |role: &String, is_judge| match self
            .cast
            .chains
            .get(&(role.clone(), is_judge))
            .and_then(|chain| chain.0.first())
        {
            Some(agent) => format!("{role}, {}", agent.spec),
            None => role.clone(),
        };
        let (kind, by) = match work {
            JobKind::Run { .. } => (StateKindName::Run, String::new()),
            JobKind::Agent { role, .. } => (StateKindName::Agent, played_by(role, false)),
            JobKind::Judge { role, .. } => (StateKindName::Judge, played_by(role, true)),
            JobKind::Commit(_) => (StateKindName::Commit, String::new()),
            JobKind::Ask { .. } => (StateKindName::Ask, String::new()),
            JobKind::Each(_) | JobKind::Call(_) => (StateKindName::Call, String::new()),
            JobKind::Action { action, .. } => (StateKindName::Use, action.to_string()),
        };
        self.steps.push(DryRunStep {
            state: state.clone(),
            kind,
            by,
            text: cue.text(),
        });
        let (mut result, changes) = made_up(cue.job);
        match work {
            JobKind::Each(batch) if !batch.items.is_empty() => {
                return self.first_item(cue, batch, state);
            }
            JobKind::Action { action, arguments } if action.only_reads() => {
                result = self.read(cue, *action, arguments)
            }
            JobKind::Action {
                action: Action::RubricSelect,
                ..
            } => result.data = json!({"gates": self.pinned.config.gates}),
            JobKind::Action {
                action: Action::FileRemove,
                ..
            } => result.outcome = Outcome::Skipped,
            _ => {}
        }
        // All goes well for a check that is meant to fail when it does.
        let checked = self
            .pinned
            .program
            .workflows()
            .filter(|checked| checked.workflow.name == cue.job.workflow);
        let expect = checked
            .filter_map(|checked| {
                checked.workflow.states[checked.position(&cue.job.state)?]
                    .expect
                    .as_ref()
            })
            .next();
        if expect.is_some_and(|expect| expect.as_text() == Some("fail")) {
            result.outcome = Outcome::Fail;
        }
        Some((result, changes))
    }
}

impl DryRunSimulator<'_> {
    /// Plays the first item. What follows a list depends on how its items end.
    fn first_item(
        &mut self,
        cue: &SimulatedStep,
        batch: &Batch,
        state: String,
    ) -> Option<(StepResult, bool)> {
        let (item, outer) = (
            &batch.items[0],
            std::mem::replace(&mut self.prefix, format!("{state}.")),
        );
        let context = Arc::new(RunContext {
            item: item.item.clone(),
            ..cue.context.clone()
        });
        play(
            &self.pinned.program,
            &context,
            (&batch.workflow, item.inputs.clone()),
            self.now,
            self,
        );
        self.prefix = outer;
        batch.then.is_none().then(|| made_up(cue.job))
    }

    fn read(
        &self,
        cue: &SimulatedStep,
        action: Action,
        arguments: &crate::util::json::JsonMap,
    ) -> StepResult {
        let is_command = matches!(action, Action::BacklogList | Action::BacklogGet)
            && arguments.get("file").is_none_or(|file| file == "");
        if is_command {
            let item = json!({"id": "<id>", "title": "<title>", "body": "<body>", "ref": "", "skip": false, "skipReason": ""});
            return StepResult::ok().with_data(json!({"items": [item], "ready": 1, "item": item}));
        }
        let root = &self.project.root;
        let stage = &mut StepContext {
            job: cue.job,
            name: String::new(),
            run_id: &self.folder.id(),
            folder: self.folder,
            root,
            checkout: root,
            vault_home: root,
            store: &self.project.store,
            config: &self.pinned.config,
            rubrics: &self.pinned.rubrics,
            roles: &self.cast,
            include_dirty: false,
            supervisor: &NoopHost,
            workspace: None,
            host: &NoopHost,
            turn: None,
        };
        match actions::look(stage, action, arguments) {
            Ok(result) => result,
            Err(Halt::Error(problem) | Halt::Pause(problem)) => {
                StepResult::new(Outcome::Error, problem.full_text())
            }
            Err(_) => made_up(cue.job).0,
        }
    }
}

/// Records nothing, and starts nothing.
struct NoopHost;

impl Launcher for NoopHost {
    fn run(&self, _: &LaunchSpec, _: Option<&mut dyn OutputReader>) -> Result<ProcessResult> {
        Err(Error::untyped("a dry run starts no process"))
    }
}

impl StepHost for NoopHost {
    fn record(&self, _: RunEvent) -> Result<()> {
        Ok(())
    }

    fn run_when_commands(&self, _: WhenEvent, _: &Json) {}

    fn notes_folder(&self) -> PathBuf {
        PathBuf::new()
    }

    fn time_left(&self) -> Duration {
        Duration::MAX
    }

    fn check_for_stop(&self) -> OrHalt<()> {
        Ok(())
    }

    fn reserve_agent_call(&self, _: &str) -> OrHalt<u64> {
        Err(Error::untyped("a dry run calls no agent").into())
    }
}
