//! `run --dry-run`: the way that a run takes if every step goes well. Files are read; nothing is written or started.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;
use serde_json::json;

use super::pin::{Pin, Pinned};
use super::settings::Settings;
use super::start::{self, Request};
use super::{Project, inputs, session};
use crate::actions;
use crate::check::{self, Bound};
use crate::definition::{Action, KindName, Occasion, Outcome};
use crate::error::{Problem, Result};
use crate::journal::{RunEvent, RunFolder};
use crate::json::Json;
use crate::machine::{Batch, Context, Setup, StepResult, Work, bind_inputs};
use crate::process::{Finished, Launch, Launcher, Reader};
use crate::rehearsal::{Cue, Stop, World, made_up, play};
use crate::steps::{Cast, Halt, Host, Performed, Stage};

/// A loop is shown once round. Bookkeeping may come up again before that is through.
const MOST_VISITS: usize = 3;

pub struct Forecast {
    pub steps: Vec<Foreseen>,
    /// The workflow's own states.
    pub path: Vec<String>,
    pub stop: Stop,
    pub bound: Bound,
    /// What would keep the real run from starting.
    pub obstacle: Option<Problem>,
}

/// Its JSON form is part of `run --dry-run --json`.
#[derive(Serialize)]
pub struct Foreseen {
    pub state: String,
    pub kind: KindName,
    /// The action, or the role and its agent.
    pub by: String,
    pub text: String,
}

struct Dry<'a> {
    project: &'a Project,
    pinned: &'a Pinned,
    folder: &'a RunFolder,
    cast: Cast,
    now: &'a str,
    /// Leads to the item that is being played.
    prefix: String,
    visits: HashMap<String, usize>,
    steps: Vec<Foreseen>,
}

pub fn forecast(project: Project, mut request: Request) -> Result<Forecast> {
    let project = inputs::complete(project, &request.program, &mut request.inputs)?;
    let pin = Pin::gather(&project.root, request.program.bundle().clone(), request.overrides)?;
    let pinned = pin.parse(Some(request.program))?;
    let (folder, root, now) = (project.store.fresh(), pinned.program.root(), session::now());
    let start = start::first_line(&project, &pinned, &folder, request.name, request.inputs)?;
    let context = session::context(&start, &folder, &pinned, project.repo.is_some());
    let inputs = bind_inputs(root, &context, &start.inputs, &now)?;
    let setup = Setup::new(root, &context, &inputs, &now);
    let bound = check::agent_calls(&pinned.program, &|node| setup.settled(node));
    let (cast, obstacle) = match Settings::resolve(&pinned, &context, &start.inputs, request.session.is_some(), &now) {
        Ok(settings) => (settings.cast, None),
        Err(problem) => (Cast::default(), Some(problem)),
    };
    let mut dry = Dry {
        project: &project,
        pinned: &pinned,
        folder: &folder,
        cast,
        now: &now,
        prefix: String::new(),
        visits: HashMap::new(),
        steps: Vec::new(),
    };
    let played = play(&pinned.program, &context, (&root.key, inputs), &now, &mut dry);
    Ok(Forecast { steps: dry.steps, path: played.path, stop: played.stop, bound, obstacle })
}

impl World for Dry<'_> {
    fn perform(&mut self, cue: &Cue) -> Option<(StepResult, bool)> {
        let (state, work) = (format!("{}{}", self.prefix, cue.place), &cue.job.work);
        let visits = *self.visits.entry(state.clone()).and_modify(|visits| *visits += 1).or_insert(1);
        if visits > if matches!(work, Work::Agent { .. }) { 1 } else { MOST_VISITS } {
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
            Work::Run { .. } => (KindName::Run, String::new()),
            Work::Agent { role, .. } => (KindName::Agent, played_by(role, false)),
            Work::Judge { role, .. } => (KindName::Judge, played_by(role, true)),
            Work::Commit(_) => (KindName::Commit, String::new()),
            Work::Ask { .. } => (KindName::Ask, String::new()),
            Work::Each(_) | Work::Call(_) => (KindName::Call, String::new()),
            Work::Action { action, .. } => (KindName::Use, action.to_string()),
        };
        self.steps.push(Foreseen { state: state.clone(), kind, by, text: cue.text() });
        let (mut result, changes) = made_up(cue.job);
        match work {
            Work::Each(batch) if !batch.items.is_empty() => return self.first_item(cue, batch, state),
            Work::Action { action, arguments } if action.only_reads() => result = self.read(cue, *action, arguments),
            Work::Action { action: Action::RubricSelect, .. } => {
                result.data = json!({"gates": self.pinned.config.gates})
            }
            Work::Action { action: Action::FileRemove, .. } => result.outcome = Outcome::Skipped,
            _ => {}
        }
        // All goes well for a check that is meant to fail when it does.
        let checked = self.pinned.program.workflows().filter(|checked| checked.workflow.name == cue.job.workflow);
        let expect = checked
            .filter_map(|checked| checked.workflow.states[checked.position(&cue.job.state)?].expect.as_ref())
            .next();
        if expect.is_some_and(|expect| expect.as_text() == Some("fail")) {
            result.outcome = Outcome::Fail;
        }
        Some((result, changes))
    }
}

impl Dry<'_> {
    /// Plays the first item. What follows a list depends on how its items end.
    fn first_item(&mut self, cue: &Cue, batch: &Batch, state: String) -> Option<(StepResult, bool)> {
        let (item, outer) = (&batch.items[0], std::mem::replace(&mut self.prefix, format!("{state}.")));
        let context = Arc::new(Context { item: item.item.clone(), ..cue.context.clone() });
        play(&self.pinned.program, &context, (&batch.workflow, item.inputs.clone()), self.now, self);
        self.prefix = outer;
        batch.then.is_none().then(|| made_up(cue.job))
    }

    fn read(&self, cue: &Cue, action: Action, arguments: &crate::json::Map) -> StepResult {
        let is_command = matches!(action, Action::BacklogList | Action::BacklogGet)
            && arguments.get("file").is_none_or(|file| file == "");
        if is_command {
            let item =
                json!({"id": "<id>", "title": "<title>", "body": "<body>", "ref": "", "skip": false, "skipReason": ""});
            return StepResult::ok().with_data(json!({"items": [item], "ready": 1, "item": item}));
        }
        let root = &self.project.root;
        let stage = &mut Stage {
            job: cue.job,
            name: String::new(),
            run_id: &cue.context.id,
            folder: self.folder,
            root,
            checkout: root,
            vault_home: root,
            store: &self.project.store,
            config: &self.pinned.config,
            rubrics: &self.pinned.rubrics,
            cast: &self.cast,
            include_dirty: false,
            supervisor: &Nobody,
            workspace: None,
            host: &Nobody,
            turn: None,
        };
        match actions::look(stage, action, arguments) {
            Ok(result) => result,
            Err(Halt::Error(problem) | Halt::Pause(problem)) => StepResult::new(Outcome::Error, problem.explained()),
            Err(_) => made_up(cue.job).0,
        }
    }
}

/// Records nothing, and starts nothing.
struct Nobody;

impl Launcher for Nobody {
    fn run(&self, _: &Launch, _: Option<&mut dyn Reader>) -> Result<Finished> {
        Err(Problem::new("a dry run starts no process"))
    }
}

impl Host for Nobody {
    fn record(&self, _: RunEvent) -> Result<()> {
        Ok(())
    }

    fn react(&self, _: Occasion, _: &Json) {}

    fn notes(&self) -> PathBuf {
        PathBuf::new()
    }

    fn time_left(&self) -> Duration {
        Duration::MAX
    }

    fn may_go_on(&self) -> Performed<()> {
        Ok(())
    }

    fn may_call_agent(&self, _: &str) -> Performed<u64> {
        Err(Problem::new("a dry run calls no agent").into())
    }
}
