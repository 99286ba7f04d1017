//! Starting a run. Whatever can be refused is refused before anything is written or paid for.

use std::fs::File;

use std::sync::Arc;

use super::batch::executor::{self, ConnectFleet, ItemExecutor};
use super::recorder::{Observer, Recorder};
use super::runner::{self, Engine, EngineExit, ResumeOptions};
use super::setup::inputs;
use super::setup::pin::{ParsedPin, PinnedFiles};
use super::setup::settings::RunSettings;
use super::{Overrides, worktree};
use crate::git::Repo;
use crate::journal::{FORMAT, RunEvent, RunFolder, RunStart};
use crate::language::check::Program;
use crate::process::Supervisor;
use crate::run::Project;
use crate::util::error::{Error, Result};
use crate::util::ids::SessionId;
use crate::util::json::{self, Json, JsonMap};
use crate::util::{secrets, text};
use crate::workspace::{PathRules, WorkLog};

#[derive(Debug, Clone, PartialEq)]
pub enum Isolation {
    Named(String),
    Fresh,
}

pub struct StartRequest {
    pub program: Program,
    pub inputs: JsonMap,
    pub name: Option<String>,
    pub isolation: Option<Isolation>,
    pub allow_dirty: bool,
    /// The live session that is to be the worker.
    pub session: Option<SessionId>,
    pub overrides: Overrides,
}

/// A run that is in the journal and has yet to take a step.
pub struct StartedRun {
    project: Project,
    recorder: Arc<Recorder>,
    pinned: ParsedPin,
    settings: RunSettings,
    observer: Observer,
    crew: Box<dyn ItemExecutor>,
    locks: Vec<File>,
}

/// For a run in the user's checkout.
pub fn first_line(
    project: &Project,
    pinned: &ParsedPin,
    folder: &RunFolder,
    name: Option<String>,
    inputs: JsonMap,
) -> Result<RunStart> {
    let root = pinned.program.root();
    Ok(RunStart {
        format: FORMAT,
        id: folder.id(),
        name: name.unwrap_or_else(|| root.workflow.name.clone()),
        workflow: root.workflow.name.clone(),
        source: root.key.clone(),
        inputs,
        checkout: project.root.clone(),
        workdir: project.root.clone(),
        worktree: None,
        base: project
            .repo
            .as_ref()
            .map(|repo| repo.git().head())
            .transpose()?
            .and_then(|head| head.commit),
        item: Json::Null,
    })
}

pub fn start(
    project: Project,
    request: StartRequest,
    observer: Observer,
    hire: ConnectFleet,
) -> Result<StartedRun> {
    let StartRequest {
        program,
        mut inputs,
        name,
        isolation,
        allow_dirty,
        session: live,
        overrides,
    } = request;
    let project = inputs::complete(project, &program, &mut inputs)?;
    let pin = PinnedFiles::gather(&project.root, program.bundle().clone(), overrides)?;
    let pinned = pin.parse(Some(program))?;
    let crew = executor::hired(hire, pinned.overrides.fleet.as_ref(), &project)?;
    let folder = project.store.fresh();
    let mut start = first_line(&project, &pinned, &folder, name, inputs)?;
    let context = runner::context(&start, &folder, &pinned, project.repo.is_some());
    let masked = mask_inputs(&mut start.inputs);
    let settings = RunSettings::resolve(
        &pinned,
        &context,
        &start.inputs,
        live.is_some(),
        &runner::now(),
    )?;

    live.iter().try_for_each(|live| live.ensure_free(&folder))?;
    if settings.commits {
        project
            .require_repo("this workflow commits")?
            .ensure_can_commit()?;
    }
    let preferred = match &settings.worktree {
        Json::Bool(is_wanted) => is_wanted.then_some(Isolation::Fresh),
        other => Some(json::to_text(other))
            .filter(|name| !name.is_empty())
            .map(Isolation::Named),
    };
    if let Some(isolation) = isolation.or(preferred) {
        let worktree = worktree::choose(&project, &isolation, &start, settings.branch.as_deref())?;
        start.workdir = project.root_in(&worktree.path);
        start.worktree = Some(worktree);
    }
    let mut locks = Vec::from_iter(runner::claim(&project, &start, &settings)?);
    if settings.commits
        && start.workdir.exists()
        && let Some(repo) = if start.worktree.is_some() {
            Repo::discover(&start.workdir)?
        } else {
            project.repo.clone()
        }
    {
        refuse_unready(
            &repo,
            &PathRules::new(&repo.top, &start.workdir, &settings.paths, &[], &[])?,
            allow_dirty || live.is_some(),
        )?;
    }

    let left_behind = left_behind(&project, &start, &settings)?;
    folder.create()?;
    locks.push(folder.lock()?);
    pin.write(&folder, 1)?;
    let recorder = Arc::new(Recorder::create(&folder, start, Arc::clone(&observer))?);
    if let Some(live) = live {
        recorder.record(RunEvent::Bound {
            session: Some(live.to_string()),
        })?;
        live.bind(&folder)?;
    }
    left_behind
        .into_iter()
        .chain(settings.stand_ins.clone())
        .try_for_each(|warning| recorder.warn(warning))?;
    for warning in masked.into_iter().chain(settings.blind_budget_warning()) {
        recorder.notice(warning)?;
    }
    Ok(StartedRun {
        project,
        recorder,
        pinned,
        settings,
        observer,
        crew,
        locks,
    })
}

impl StartedRun {
    pub fn folder(&self) -> &RunFolder {
        &self.recorder.folder
    }

    pub fn drive(self) -> Result<EngineExit> {
        let Self {
            project,
            recorder,
            pinned,
            settings,
            observer,
            crew,
            locks,
        } = self;
        let supervisor = Supervisor::start(recorder.folder.path())?;
        let engine = Engine {
            project: &project,
            top: &recorder,
            pinned: &pinned,
            settings: &settings,
            supervisor: &supervisor,
            observer,
            crew: crew.as_ref(),
            errand: None,
        };
        let stopped = engine.run(ResumeOptions::default());
        drop(locks);
        Ok(stopped)
    }
}

/// Masked from the start, so that a run behaves the same before and after a resume.
fn mask_inputs(inputs: &mut JsonMap) -> Vec<String> {
    let mask = |(name, value): (&String, &mut Json)| {
        let before = value.clone();
        secrets::mask_json(value);
        (*value != before).then(|| format!("input `{name}` holds the value of a secret variable, which is masked; a command can read the variable itself"))
    };
    inputs.iter_mut().filter_map(mask).collect()
}

/// A new worktree starts from HEAD, which surprises someone who has just edited a checklist.
fn left_behind(
    project: &Project,
    start: &RunStart,
    settings: &RunSettings,
) -> Result<Option<String>> {
    let Some(repo) = project
        .repo
        .as_ref()
        .filter(|_| !start.workdir.exists() && !settings.paths.records.is_empty())
    else {
        return Ok(None);
    };
    let (rules, status) = (
        PathRules::new(&repo.top, &project.root, &settings.paths, &[], &[])?,
        repo.git().status_here()?,
    );
    let records: Vec<String> = [status.staged, status.modified, status.untracked]
        .concat()
        .into_iter()
        .filter(|path| rules.is_record(path))
        .collect();
    Ok((!records.is_empty()).then(|| {
        format!(
            "the worktree starts from your last commit, without your uncommitted {}",
            text::list(records, 5)
        )
    }))
}

fn refuse_unready(repo: &Repo, rules: &PathRules, allow_dirty: bool) -> Result<()> {
    if let Some(operation) = repo.unfinished_operation() {
        return Err(
            Error::untyped(format!("a git {operation} is in progress here"))
                .hint("Finish or abort it, or use --worktree NAME."),
        );
    }
    if allow_dirty {
        return Ok(());
    }
    let dirty: Vec<String> = repo
        .git()
        .uncommitted()?
        .into_iter()
        .filter(|path| !rules.is_kept(path) && !rules.is_named_scratch(path))
        .collect();
    if dirty.is_empty() {
        return Ok(());
    }
    Err(Error::untyped(format!("there are uncommitted changes to {}", text::list(dirty, 8)))
        .hint("Commit them, or work beside them with --worktree NAME, or over them with --allow-dirty, which keeps them out of the commit."))
}
