//! Deciding each setting of a run from the first of: a flag, an input, the config, the workflow.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::context::{now, run_context};
use super::pin::ParsedPin;
use super::roles::RoleResolver;
use crate::agents;
use crate::config::{AgentRetryPolicy, Budget};
use crate::journal::{RunFolder, RunStart};
use crate::language::definition::{Action, CommitScope, JudgeOptions, State, StateKind};
use crate::machine::{self, PathGlobs, RankedSettings, RunContext, WorkflowSettings, bind_inputs};
use crate::run::Project;
use crate::steps::RoleAssignments;
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::json::{self, Json, JsonMap};
use crate::util::text;

/// The settings that one engine goes by. They are resolved again at every resume, and whatever is
/// wrong with them is refused before any agent is paid.
pub struct RunSettings {
    /// The workflow's inputs, with their defaults.
    pub inputs: JsonMap,
    pub paths: PathGlobs,
    pub roles: RoleAssignments,
    pub budget: Budget,
    /// The value of `defaults.worktree`: true, false or a name.
    pub worktree: Json,
    /// The name that the workflow prefers for the branch of a fresh worktree.
    pub branch: Option<String>,
    /// Whether `worktree.setup` runs in the run's worktree.
    pub needs_setup: bool,
    /// Whether a fresh worktree is removed at the run's end, with its branch.
    pub is_worktree_temporary: bool,
    /// The workflow may commit the work.
    pub commits: bool,
    /// Some state needs snapshots of the work.
    pub needs_snapshots: bool,
    /// Warnings about roles that are not played by the agent that was meant.
    pub role_warnings: Vec<String>,
}

/// The roles for which an agent has to be installed.
#[derive(Clone, Copy, PartialEq)]
pub enum AgentsNeeded {
    All,
    /// A live session is the worker.
    AllButWorker,
    /// The engine will take no step.
    None,
}

impl AgentsNeeded {
    pub fn for_run(in_session: bool) -> Self {
        if in_session {
            Self::AllButWorker
        } else {
            Self::All
        }
    }
}

/// Returns the limits that a run has now.
pub fn budget_of(
    project: &Project,
    start: &RunStart,
    folder: &RunFolder,
    pinned: &ParsedPin,
) -> Result<Budget> {
    let context = run_context(project, start, folder, pinned);
    Ok(RunSettings::resolve(pinned, &context, &start.inputs, AgentsNeeded::None)?.budget)
}

impl RunSettings {
    pub fn resolve(
        pinned: &ParsedPin,
        context: &Arc<RunContext>,
        given: &JsonMap,
        agents: AgentsNeeded,
    ) -> Result<Self> {
        let in_session = agents == AgentsNeeded::AllButWorker;
        let ParsedPin {
            program,
            config,
            overrides,
            ..
        } = pinned;
        let now = now();
        let workflow = &program.root().workflow;
        let inputs = bind_inputs(program.root(), context, given, &now)?;
        let declared = WorkflowSettings::new(program.root(), context, &inputs, &now);
        let possible = declared.possible_states(program, context);
        let states: Vec<&State> = possible.iter().map(|(_, state)| *state).collect();
        let budget: RankedSettings<Budget> =
            declared.ranked_settings(&workflow.budget, given, "budget")?;
        let errors: RankedSettings<AgentRetryPolicy> = declared.ranked_settings(
            &workflow.defaults.agent_errors,
            given,
            "defaults.agent_errors",
        )?;
        check_rubrics(pinned, &states)?;
        if in_session && overrides.fleet.is_some() {
            let message = "a session cannot be the worker of items on other machines";
            return Err(Error::new(ErrorKind::Usage, message).hint("Leave out --in-session."));
        }
        if in_session && declared.max_parallel() > 1 {
            return Err(session_cannot_run_in_parallel());
        }

        let preferred =
            declared.ranked_settings(&workflow.defaults.agents, given, "defaults.agents")?;
        let resolver = RoleResolver::new(pinned, preferred)?;
        let own_thinking = declared.thinking()?.filter(|effort| !effort.is_empty());
        let roles = RoleAssignments {
            chains: match agents {
                AgentsNeeded::None => BTreeMap::new(),
                _ => resolver.chains_for(&states, in_session)?,
            },
            thinking: overrides.thinking.clone().or(own_thinking),
            retry_policy: errors
                .from_given_inputs
                .or(config.agent_errors)
                .or(errors.from_workflow),
            in_session,
        };
        let needs_snapshots = possible.iter().any(|(checked, state)| {
            needs_snapshots(state) || !checked.workflow.requires.is_empty()
        });
        Ok(Self {
            role_warnings: resolver.warnings(&roles.chains),
            paths: declared.paths()?,
            roles,
            budget: overrides
                .budget
                .or(budget.from_given_inputs)
                .or(config.budget)
                .or(budget.from_workflow),
            worktree: declared.worktree()?,
            branch: declared.branch()?,
            needs_setup: declared.needs_setup()?,
            is_worktree_temporary: declared.is_worktree_temporary()?,
            commits: states.iter().any(|state| commits_work(state)),
            needs_snapshots,
            inputs,
        })
    }

    /// Warns if the only budget is one of cost, and an agent reports no cost. It is said at the
    /// start, while someone is still there to read it.
    pub fn unknown_cost_warning(&self) -> Option<String> {
        let Budget {
            cost: Some(_),
            tokens: None,
            agent_calls: None,
            ..
        } = self.budget
        else {
            return None;
        };
        let mut all_agents = self.roles.chains.values().flat_map(|chain| &chain.0);
        let silent = all_agents.find(|agent| !agents::reports_cost(&agent.spec))?;
        let name = text::truncate(&silent.spec.to_string(), 60);
        let cause = match silent.spec.command() {
            Some(_) => format!("if {name} reports no cost, then"),
            None => format!("{name} reports no cost, so"),
        };
        Some(format!(
            "{cause} with only a cost budget the run pauses after calling it; \
             --max-agent-calls N lets it go on"
        ))
    }
}

pub fn session_cannot_run_in_parallel() -> Error {
    Error::new(
        ErrorKind::Usage,
        "a session can work on only one item at a time",
    )
    .hint("Leave out --in-session, or set `parallel` to 1.")
}

fn commits_work(state: &State) -> bool {
    matches!(
        state.kind,
        StateKind::Commit {
            scope: CommitScope::Work,
            ..
        }
    )
}

fn needs_snapshots(state: &State) -> bool {
    let by_kind = match &state.kind {
        StateKind::Agent { .. }
        | StateKind::Judge(_)
        | StateKind::Together { .. }
        | StateKind::Commit { .. } => true,
        StateKind::Run { access, .. } => access.protect.is_some() || access.readonly.is_some(),
        StateKind::Use { action, .. } => action
            .value
            .parse()
            .is_ok_and(|action: Action| action.signature().reads_work),
        StateKind::Ask { .. } | StateKind::Call { .. } | StateKind::Set { .. } => false,
    };
    by_kind || !state.requires.is_empty()
}

/// Fails if a rubric that the run could need cannot be read.
fn check_rubrics(pinned: &ParsedPin, states: &[&State]) -> Result<()> {
    for state in states {
        let names = match &state.kind {
            StateKind::Judge(JudgeOptions {
                rubric: Some(names),
                ..
            }) => names
                .literal_value()
                .map(|names| json::to_texts(&names))
                .unwrap_or_default(),
            _ if machine::selects_rubrics(state) => pinned
                .config
                .rubrics
                .iter()
                .map(|rule| rule.rubric.clone())
                .collect(),
            _ => Vec::new(),
        };
        for name in names {
            pinned.rubrics.get(&name)?;
        }
    }
    Ok(())
}
