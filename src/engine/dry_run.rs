//! `run --dry-run`: the way that a run takes if every step goes well. It reads files, and writes
//! and starts nothing.

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use serde::Serialize;

use super::setup::{
    AgentsNeeded, ParsedPin, PinnedFiles, RunSettings, complete_inputs, now, run_context,
};
use super::start::{StartRequest, start_in_checkout};
use crate::actions;
use crate::journal::{RunEvent, RunFolder};
use crate::language::check::{self, CallBound};
use crate::language::definition::{Action, Outcome, StateKindName, WhenEvent};
use crate::machine::{
    AgentJob, Batch, Job, JobKind, RunContext, StepResult, WorkflowSettings, bind_inputs,
};
use crate::process::{LaunchSpec, Launcher, OutputReader, ProcessResult};
use crate::run::{Project, Spend};
use crate::simulate::{
    SimulatedResult, SimulatedStep, SimulationEnd, Simulator, default_result, simulate_run,
};
use crate::steps::{OrHalt, RoleAssignments, RoleKey, StepContext, StepHost};
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::ids::TreeId;
use crate::util::json::{self, Json, JsonMap};

/// A loop is shown for one round, which ends when an agent state comes up again. Other states may
/// be visited this often before that.
const MAX_VISITS: usize = 3;

/// What a run would do.
pub struct DryRun {
    pub steps: Vec<DryRunStep>,
    /// The states of the top workflow that the run passes through.
    pub path: Vec<String>,
    pub stop: SimulationEnd,
    /// The most agent calls that the run could make.
    pub bound: CallBound,
    /// The error that would keep the real run from starting.
    pub obstacle: Option<Error>,
}

/// One step of a dry run. Its JSON form is part of `run --dry-run --json`.
#[derive(Serialize)]
pub struct DryRunStep {
    pub state: String,
    pub kind: StateKindName,
    /// The action, or the role and its agent.
    #[serde(with = "json::empty_as_none")]
    pub by: Option<String>,
    /// The prompt, command, message or arguments that the step is given.
    pub text: String,
}

pub fn dry_run(project: Project, mut request: StartRequest) -> Result<DryRun> {
    let project = complete_inputs(project, &request.program, &mut request.inputs)?;
    let bundle = request.program.bundle().clone();
    let pin = PinnedFiles::gather(&project.root, bundle, request.overrides)?;
    let pinned = pin.parse_with(request.program)?;
    let folder = project.store.new_run();
    let start = start_in_checkout(&project, &pinned, &folder, request.name, request.inputs)?;
    let context = run_context(&project, &start, &folder, &pinned);
    let root = pinned.program.root();
    let now = now();
    let inputs = bind_inputs(root, &context, &start.inputs, &now)?;
    let declared = WorkflowSettings::new(root, &context, &inputs, &now);
    let bound = check::most_agent_calls(&pinned.program, &|node| declared.fixed_value(node));
    let in_session = request.session.is_some();
    let (roles, obstacle) = match RunSettings::resolve(
        &pinned,
        &context,
        &start.inputs,
        AgentsNeeded::for_run(in_session),
    ) {
        Ok(settings) => (settings.roles, None),
        Err(error) => (RoleAssignments::default(), Some(error)),
    };
    let mut simulator = DryRunSimulator {
        project: &project,
        pinned: &pinned,
        folder: &folder,
        roles,
        now: &now,
        calling_state: None,
        visits: HashMap::new(),
        steps: Vec::new(),
    };
    let run = simulate_run(
        &pinned.program,
        &context,
        &root.key,
        inputs,
        &now,
        &mut simulator,
    );
    Ok(DryRun {
        steps: simulator.steps,
        path: run.path,
        stop: run.end,
        bound,
        obstacle,
    })
}

/// Lists each step, and gives it the result that it has when all goes well.
struct DryRunSimulator<'a> {
    project: &'a Project,
    pinned: &'a ParsedPin,
    folder: &'a RunFolder,
    roles: RoleAssignments,
    now: &'a str,
    /// The path of the `call` state, while its first item is being simulated.
    calling_state: Option<String>,
    visits: HashMap<String, usize>,
    steps: Vec<DryRunStep>,
}

impl Simulator for DryRunSimulator<'_> {
    fn perform(&mut self, step: &SimulatedStep) -> Option<SimulatedResult> {
        let job = step.job;
        let state = match &self.calling_state {
            Some(caller) => format!("{caller}.{}", step.state_path),
            None => step.state_path.to_owned(),
        };
        let visits = self.visits.entry(state.clone()).or_default();
        *visits += 1;
        let is_agent = matches!(job.kind, JobKind::Agent(_));
        if *visits > MAX_VISITS || (is_agent && *visits > 1) {
            return None;
        }
        self.steps.push(self.describe(step, &state));

        let mut simulated = default_result(job);
        match &job.kind {
            JobKind::Each(batch) if !batch.items.is_empty() => {
                self.simulate_first_item(step, batch, state);
                // What a `then` does depends on how the item really ends.
                return batch.then.is_none().then_some(simulated);
            }
            JobKind::Action { action, arguments } => {
                if let Some(result) = self.action_result(job, *action, arguments) {
                    simulated.result = result;
                }
            }
            _ => {}
        }
        if self.expects_failure(job) {
            simulated.result.outcome = Outcome::Fail;
        }
        Some(simulated)
    }
}

impl DryRunSimulator<'_> {
    fn describe(&self, step: &SimulatedStep, state: &str) -> DryRunStep {
        let (kind, by) = match &step.job.kind {
            JobKind::Run { .. } => (StateKindName::Run, None),
            JobKind::Agent(AgentJob { role, .. }) => (
                StateKindName::Agent,
                Some(self.player(step.job, role, false)),
            ),
            JobKind::Judge(judge) => (
                StateKindName::Judge,
                Some(self.player(step.job, &judge.role, true)),
            ),
            JobKind::Together(_) => (StateKindName::Together, None),
            JobKind::Commit(_) => (StateKindName::Commit, None),
            JobKind::Ask { .. } => (StateKindName::Ask, None),
            JobKind::Each(_) | JobKind::Call(_) => (StateKindName::Call, None),
            JobKind::Action { action, .. } => (StateKindName::Use, Some(action.to_string())),
        };
        DryRunStep {
            state: state.to_owned(),
            kind,
            by,
            text: step.text(),
        }
    }

    /// Names the role, and its agent if that is known.
    fn player(&self, job: &Job, role: &str, is_judge: bool) -> String {
        if let Some((_, spec)) = job.agents.iter().rfind(|(named, _)| named == role) {
            return format!("{role}, {spec}");
        }
        let key = RoleKey {
            role: role.to_owned(),
            is_judge,
        };
        match self
            .roles
            .chains
            .get(&key)
            .and_then(|chain| chain.0.first())
        {
            Some(agent) => format!("{role}, {}", agent.spec),
            None => role.to_owned(),
        }
    }

    /// Returns whether the state has `expect: fail`, so that failing is what goes well for it.
    fn expects_failure(&self, job: &Job) -> bool {
        self.pinned
            .program
            .workflows()
            .filter(|checked| checked.workflow.name == job.workflow)
            .find_map(|checked| {
                checked.workflow.states[checked.position(&job.state)?]
                    .expect
                    .as_ref()
            })
            .is_some_and(|expect| expect.as_text() == Some("fail"))
    }

    fn simulate_first_item(&mut self, step: &SimulatedStep, batch: &Batch, state: String) {
        let first = &batch.items[0];
        let mut context = step.context.clone();
        context.item = first.item.clone();
        context.inherited_options.agents = [step.job.agents.as_slice(), &first.agents].concat();
        let context = Arc::new(context);
        let outer_caller = self.calling_state.replace(state);
        simulate_run(
            &self.pinned.program,
            &context,
            &batch.workflow,
            first.inputs.clone(),
            self.now,
            self,
        );
        self.calling_state = outer_caller;
    }

    fn action_result(&self, job: &Job, action: Action, arguments: &JsonMap) -> Option<StepResult> {
        let root = &self.project.root;
        let context = &mut StepContext {
            job,
            step_name: job.state.clone(),
            run_id: &self.folder.id(),
            folder: self.folder,
            root,
            checkout: root,
            vault_home: root,
            store: &self.project.store,
            config: &self.pinned.config,
            rubrics: &self.pinned.rubrics,
            roles: &self.roles,
            include_dirty: false,
            launcher: &NoopHost::default(),
            confinement: None,
            workspace: None,
            host: &NoopHost::default(),
            session_turn: None,
            shared_work: None,
        };
        actions::dry_run(context, action, arguments)
    }
}

/// Stands in for the engine in a dry run. It records nothing, and starts nothing.
#[derive(Default)]
struct NoopHost {
    context: RunContext,
}

impl Launcher for NoopHost {
    fn run(&self, _: &LaunchSpec, _: Option<&mut dyn OutputReader>) -> Result<ProcessResult> {
        Err(Error::new(
            ErrorKind::Internal,
            "a dry run starts no process",
        ))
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

    fn run_context(&self) -> &RunContext {
        &self.context
    }

    fn edited_inputs(&self) -> BTreeSet<String> {
        BTreeSet::new()
    }

    fn restore_run_files(&self) -> Result<Vec<String>> {
        Ok(Vec::new())
    }

    fn results_folder(&self) -> PathBuf {
        PathBuf::new()
    }

    fn gate_outcome(&self, _: &TreeId, _: bool, _: &str) -> Option<String> {
        None
    }

    fn spend(&self) -> Spend {
        Spend::default()
    }

    fn time_left(&self) -> Duration {
        Duration::MAX
    }

    fn check_for_stop(&self) -> OrHalt<()> {
        Ok(())
    }

    fn wait_began(&self, _: &str) -> Option<Timestamp> {
        None
    }

    fn reserve_agent_call(&self, _: &str, _: Option<&str>) -> OrHalt<u64> {
        Err(Error::new(ErrorKind::Internal, "a dry run calls no agent").into())
    }
}
