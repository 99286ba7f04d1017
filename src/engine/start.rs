//! Starting a run. Whatever can be refused is refused before anything is written or paid for.

use std::fs::File;
use std::sync::Arc;

use super::environment::Engine;
use super::executor::{ConnectFleet, ItemExecutor, choose_executor};
use super::lifetime::{EngineExit, run_until_stopped};
use super::recorder::{Observer, Recorder};
use super::resume::bind_session;
use super::resume_options::ResumeOptions;
use super::sandbox::require_sandbox;
use super::setup::{
    AgentsNeeded, Overrides, ParsedPin, PinnedFiles, RunSettings, complete_inputs, run_context,
};
use super::work_tree;
use super::worktree_setup::no_commit_to_start_from;
use crate::git::Repo;
use crate::journal::{FORMAT, RunFolder, RunStart};
use crate::language::check::Program;
use crate::process::Supervisor;
use crate::run::Project;
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::ids::SessionId;
use crate::util::json::{self, Json, JsonMap};
use crate::util::{secrets, text};
use crate::workspace::{PathRules, SetupWrites, WorkLog, Worktree};

/// The kind of worktree that a run is to work in.
#[derive(Debug, Clone, PartialEq)]
pub enum Isolation {
    /// Later runs can use the same worktree, by giving the same name.
    Named(String),
    /// The worktree is made for this run alone.
    Fresh,
}

/// What `loopcraft run` was given.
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

/// A run that is in the journal and has yet to take a step. Call [`StartedRun::drive`], or drop it
/// to free its locks for an engine in the background.
pub struct StartedRun {
    project: Project,
    recorder: Arc<Recorder>,
    pinned: ParsedPin,
    settings: RunSettings,
    observer: Observer,
    executor: Box<dyn ItemExecutor>,
    _work_tree_claim: Option<File>,
    _run_lock: File,
}

/// Checks that the run can start, pins its files and writes the first line of its journal.
pub fn start(
    project: Project,
    mut request: StartRequest,
    observer: Observer,
    connect_fleet: ConnectFleet,
) -> Result<StartedRun> {
    let project = complete_inputs(project, &request.program, &mut request.inputs)?;
    let bundle = request.program.bundle().clone();
    let pin = PinnedFiles::gather(&project.root, bundle, request.overrides)?;
    let pinned = pin.parse_with(request.program)?;
    let executor = choose_executor(connect_fleet, pinned.overrides.fleet.as_ref(), &project)?;
    let folder = project.store.new_run();
    let mut start = start_in_checkout(&project, &pinned, &folder, request.name, request.inputs)?;
    let context = run_context(&project, &start, &folder, &pinned);
    let masking_notices = mask_inputs(&mut start.inputs);
    let in_session = request.session.is_some();
    let settings = RunSettings::resolve(
        &pinned,
        &context,
        &start.inputs,
        AgentsNeeded::for_run(in_session),
    )?;

    if let Some(session) = &request.session {
        session.ensure_free(&folder)?;
    }
    if pinned.sandbox().is_some() {
        require_sandbox()?;
    }
    if settings.commits {
        project
            .require_repo("this workflow commits")?
            .ensure_can_commit()?;
    }
    let isolation = request.isolation.or_else(|| preferred_isolation(&settings));
    let wanted = isolation.map(|isolation| WantedWorktree::new(&isolation, &start, &settings));
    if let Some(wanted) = &wanted {
        let worktrees = project.worktrees()?;
        start.base.as_ref().ok_or_else(no_commit_to_start_from)?;
        let worktree = worktrees.plan(&wanted.name, &wanted.branch)?;
        start.workdir = project.root_in(&worktree.path);
        start.worktree = Some(worktree);
    }
    let claim = work_tree::claim_if_needed(&project, &start, &settings)?;
    if settings.commits {
        let allow_dirty = request.allow_dirty || in_session;
        require_ready_to_commit(
            &project,
            &start,
            &settings,
            &pinned.config.scratch,
            allow_dirty,
        )?;
    }
    let records_warning = uncommitted_records_warning(&project, &start, &settings)?;

    if let (Some(wanted), Some(base)) = (&wanted, &start.base) {
        let worktrees = project.worktrees()?;
        start.worktree = Some(worktrees.reserve(&wanted.name, &wanted.branch, base)?);
    }
    folder.create()?;
    let lock = folder.lock()?;
    let stored_pin = pin.write(&folder, 1)?;
    start.pin_checksum = Some(stored_pin.checksum());
    let recorder = Arc::new(Recorder::create(&folder, start, Arc::clone(&observer))?);
    recorder.guard_pin(stored_pin)?;
    bind_session(&recorder, request.session)?;
    for warning in records_warning.iter().chain(&settings.role_warnings) {
        recorder.warn(warning.clone())?;
    }
    for notice in masking_notices
        .into_iter()
        .chain(settings.unknown_cost_warning())
    {
        recorder.notice(notice)?;
    }
    Ok(StartedRun {
        project,
        recorder,
        pinned,
        settings,
        observer,
        executor,
        _work_tree_claim: claim,
        _run_lock: lock,
    })
}

impl StartedRun {
    pub fn folder(&self) -> &RunFolder {
        &self.recorder.folder
    }

    /// Drives the run in this process until it stops.
    pub fn drive(self) -> Result<EngineExit> {
        let supervisor = Supervisor::start(self.folder().path())?;
        let engine = Engine {
            project: &self.project,
            start: self.recorder.read(|run| run.start.clone()),
            top: &self.recorder,
            pinned: &self.pinned,
            settings: &self.settings,
            supervisor: &supervisor,
            observer: Arc::clone(&self.observer),
            executor: self.executor.as_ref(),
            item: None,
        };
        Ok(run_until_stopped(&engine, ResumeOptions::default()))
    }
}

/// Describes a run that works in the user's checkout.
pub(super) fn start_in_checkout(
    project: &Project,
    pinned: &ParsedPin,
    folder: &RunFolder,
    name: Option<String>,
    inputs: JsonMap,
) -> Result<RunStart> {
    let root = pinned.program.root();
    let base = match &project.repo {
        Some(repo) => repo.git().head()?.commit,
        None => None,
    };
    Ok(RunStart {
        format: FORMAT,
        version: None,
        id: folder.id(),
        name: name.unwrap_or_else(|| root.workflow.name.clone()),
        workflow: root.workflow.name.clone(),
        source: root.key.clone(),
        pin_checksum: None,
        inputs,
        checkout: project.root.clone(),
        store: Some(project.store.path().to_owned()),
        workdir: project.root.clone(),
        worktree: None,
        base,
        item: Json::Null,
    })
}

/// Masks secrets in the inputs, and returns a notice for each input that held one. The journal
/// masks them anyway, and the run must behave the same before and after a resume.
fn mask_inputs(inputs: &mut JsonMap) -> Vec<String> {
    let mut notices = Vec::new();
    for (name, value) in inputs {
        let before = value.clone();
        secrets::mask_json(value);
        if *value != before {
            notices.push(format!(
                "input `{name}` holds the value of a secret variable, which is masked; a command \
                 can read the variable itself"
            ));
        }
    }
    notices
}

fn preferred_isolation(settings: &RunSettings) -> Option<Isolation> {
    if let Json::Bool(is_wanted) = settings.worktree {
        return is_wanted.then_some(Isolation::Fresh);
    }
    let name = json::to_text(&settings.worktree);
    (!name.is_empty()).then_some(Isolation::Named(name))
}

/// The name of a run's worktree, and the name that its branch gets if that is free.
struct WantedWorktree {
    name: String,
    branch: String,
}

impl WantedWorktree {
    fn new(isolation: &Isolation, start: &RunStart, settings: &RunSettings) -> Self {
        let (name, branch) = match isolation {
            Isolation::Named(name) => (text::slug(name), None),
            Isolation::Fresh => (Worktree::name_for(&start.id), settings.branch.clone()),
        };
        Self {
            branch: branch.unwrap_or_else(|| name.clone()),
            name,
        }
    }
}

/// Fails if git is in the middle of something in the run's work tree, or there are uncommitted
/// changes. A worktree that does not exist yet has neither.
fn require_ready_to_commit(
    project: &Project,
    start: &RunStart,
    settings: &RunSettings,
    scratch: &[String],
    allow_dirty: bool,
) -> Result<()> {
    if !start.workdir.exists() {
        return Ok(());
    }
    let repo = match start.worktree {
        Some(_) => Repo::discover(&start.workdir)?,
        None => project.repo.clone(),
    };
    let Some(repo) = repo else { return Ok(()) };
    let rules = PathRules::new(&repo.top, &start.workdir, &settings.paths, &[], &[])?
        .with_config_scratch(scratch)?;
    if let Some(operation) = repo.unfinished_operation() {
        let message = format!("a git {operation} is in progress here");
        return Err(Error::new(ErrorKind::Repository, message)
            .hint("Finish or abort it, or use --worktree NAME."));
    }
    if allow_dirty {
        return Ok(());
    }
    let mut dirty = repo.git().uncommitted_paths()?;
    dirty.retain(|path| !rules.is_record_or_vault(path) && !rules.is_named_scratch(path));
    dirty.retain(|path| !rules.is_config_scratch(path));
    let by_setup = SetupWrites::load(&repo);
    dirty.retain(|path| !by_setup.contains(path));
    if dirty.is_empty() {
        return Ok(());
    }
    let message = format!("there are uncommitted changes to {}", text::list(dirty, 8));
    Err(Error::new(ErrorKind::Repository, message).hint(
        "If a run that has not finished made them, use `loopcraft resume`. Otherwise commit them, \
         use --worktree NAME to work in another folder, or use --allow-dirty to work here and \
         keep them out of the commit.",
    ))
}

/// A new worktree starts from HEAD, which surprises someone who has just edited a checklist.
fn uncommitted_records_warning(
    project: &Project,
    start: &RunStart,
    settings: &RunSettings,
) -> Result<Option<String>> {
    let Some(repo) = &project.repo else {
        return Ok(None);
    };
    if start.workdir.exists() || settings.paths.records.is_empty() {
        return Ok(None);
    }
    let rules = PathRules::new(&repo.top, &project.root, &settings.paths, &[], &[])?;
    let status = repo.git().status_of_folder()?;
    let mut records = [status.staged, status.modified, status.untracked].concat();
    records.retain(|path| rules.is_record(path));
    if records.is_empty() {
        return Ok(None);
    }
    Ok(Some(format!(
        "the worktree starts from your last commit, without your uncommitted {}",
        text::list(records, 5)
    )))
}
