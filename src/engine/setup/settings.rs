//! Settling each setting from the first of: a flag, an input, the config, the workflow.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::pin::ParsedPin;
use crate::agents;
use crate::config::{AgentChain, AgentConfig, AgentErrors, AgentSpec, Budget, Provider};
use crate::engine::batch::executor::FleetOptions;
use crate::language::definition::{Action, CommitScope, JUDGE_ROLE, State, StateKind, WORKER_ROLE};
use crate::machine::{PathGlobs, Preference, RunContext, WorkflowSettings, bind_inputs};
use crate::steps::RoleAssignments;
use crate::util::error::{Error, Result};
use crate::util::json::{self, JsonMap};

/// What the flags of `run` and `resume` have said.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Overrides {
    pub roles: BTreeMap<String, RoleOverride>,
    pub thinking: Option<String>,
    pub budget: Budget,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fleet: Option<FleetOptions>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct RoleOverride {
    pub chain: Option<AgentChain>,
    pub model: Option<String>,
    pub args: Vec<String>,
}

impl Overrides {
    pub fn updated(mut self, newer: Self) -> Self {
        for (role, newer) in newer.roles {
            let old = self.roles.entry(role).or_default();
            // Another agent has no use for the old one's model and arguments.
            if newer.chain.is_some() {
                *old = newer;
            } else {
                old.model = newer.model.or(old.model.take());
                old.args.extend(newer.args);
            }
        }
        let fleet = newer.fleet.map(|newer| {
            let old = self.fleet.clone().unwrap_or_default();
            FleetOptions {
                address: if newer.address.is_empty() {
                    old.address
                } else {
                    newer.address
                },
                exchange: newer.exchange.or(old.exchange),
            }
        });
        Self {
            roles: self.roles,
            fleet: fleet.or(self.fleet),
            thinking: newer.thinking.or(self.thinking),
            budget: newer.budget.or(self.budget),
        }
    }
}

pub struct RunSettings {
    pub inputs: JsonMap,
    pub paths: PathGlobs,
    pub cast: RoleAssignments,
    pub budget: Budget,
    pub worktree: json::Json,
    /// The name that the workflow prefers for the branch of a fresh worktree.
    pub branch: Option<String>,
    pub commits: bool,
    /// Warnings of roles that are not played by the agent that was meant.
    pub stand_ins: Vec<String>,
    /// Some state needs snapshots of the work.
    pub watches: bool,
}

impl RunSettings {
    pub fn resolve(
        pinned: &ParsedPin,
        context: &Arc<RunContext>,
        given: &JsonMap,
        in_session: bool,
        now: &str,
    ) -> Result<Self> {
        let ParsedPin {
            program,
            config,
            overrides,
            ..
        } = pinned;
        let inputs = bind_inputs(program.root(), context, given, now)?;
        let setup = WorkflowSettings::new(program.root(), context, &inputs, now);
        let possible = setup.possible_states(program, context);
        let states: Vec<&State> = possible.iter().map(|(_, state)| *state).collect();
        let workflow = &program.root().workflow;
        let budget: Preference<Budget> = setup.preference(&workflow.budget, given, "budget")?;
        let errors: Preference<AgentErrors> = setup.preference(
            &workflow.defaults.agent_errors,
            given,
            "defaults.agent_errors",
        )?;
        check_rubrics(pinned, &states)?;
        if in_session && overrides.fleet.is_some() {
            return Err(Error::untyped(
                "a session cannot be the worker of items on other machines",
            )
            .hint("Leave out --in-session."));
        }
        if in_session && setup.width() > 1 {
            return Err(one_at_a_time());
        }

        let known: Vec<&str> = program
            .states()
            .filter_map(|state| state.kind.role())
            .chain([WORKER_ROLE, JUDGE_ROLE])
            .collect();
        if let Some(role) = overrides
            .roles
            .keys()
            .find(|role| !known.contains(&role.as_str()))
        {
            return Err(
                Error::untyped(format!("this workflow has no role `{role}`"))
                    .hint(crate::util::text::suggest(role, known.clone())),
            );
        }
        let roles = Roles {
            pinned,
            preferred: setup.preference(&workflow.defaults.agents, given, "defaults.agents")?,
        };
        let mut cast = RoleAssignments {
            thinking: overrides
                .thinking
                .clone()
                .or(setup.thinking()?.filter(|effort| !effort.is_empty())),
            errors: errors.asked.or(config.agent_errors).or(errors.own),
            chains: BTreeMap::new(),
            in_session,
        };
        for (role, is_judge) in states.iter().filter_map(|state| {
            Some((
                state.kind.role()?,
                matches!(state.kind, StateKind::Judge { .. }),
            ))
        }) {
            if in_session && role == WORKER_ROLE && !is_judge {
                continue;
            }
            let chain = match roles
                .chain(role, is_judge)
                .and_then(|chain| installed(role, chain))
            {
                // Its items' agents are on the workers.
                Err(_) if overrides.fleet.is_some() => continue,
                chain => chain?,
            };
            cast.chains.insert((role.to_owned(), is_judge), chain);
        }
        let stand_in = |((role, is_judge), chain): (&(String, bool), &AgentChain)| {
            let wanted = &roles
                .preferred
                .own
                .get(role)
                .filter(|_| *is_judge && role != JUDGE_ROLE)?
                .0;
            let is_chosen = config.agents.contains_key(role) || overrides.roles.contains_key(role);
            (!is_chosen
                && wanted
                    .iter()
                    .all(|agent| !agents::is_installed(&agent.spec)))
            .then(|| {
                format!(
                    "{} is not installed, so the role `{role}` is played by {}",
                    wanted[0].spec, chain.0[0].spec
                )
            })
        };
        let misspelt = |role: &String| {
            let unset = known
                .iter()
                .copied()
                .filter(|known| !config.agents.contains_key(*known));
            let near = crate::util::text::nearest(role, unset).filter(|near| {
                !known.contains(&role.as_str())
                    && !role.contains(near)
                    && !near.contains(role.as_str())
            })?;
            Some(format!(
                "the config has an agent for `{role}`, and none for this workflow's `{near}`"
            ))
        };
        Ok(Self {
            stand_ins: cast
                .chains
                .iter()
                .filter_map(stand_in)
                .chain(config.agents.keys().filter_map(misspelt))
                .collect(),
            paths: setup.paths()?,
            cast,
            budget: overrides
                .budget
                .or(budget.asked)
                .or(config.budget)
                .or(budget.own),
            worktree: setup.worktree()?,
            branch: setup.branch()?,
            commits: states.iter().any(|state| {
                matches!(
                    state.kind,
                    StateKind::Commit {
                        scope: CommitScope::Work,
                        ..
                    }
                )
            }),
            watches: possible
                .iter()
                .any(|(checked, state)| watches(state) || !checked.workflow.requires.is_empty()),
            inputs,
        })
    }

    /// Said at the start, while someone is still there to read it.
    pub fn blind_budget_warning(&self) -> Option<String> {
        let blind = self
            .cast
            .chains
            .values()
            .flat_map(|chain| &chain.0)
            .find(|agent| !agents::reports_cost(&agent.spec))?;
        matches!(self.budget, Budget { cost: Some(_), tokens: None, agent_calls: None, .. }).then(|| {
            format!("{} reports no cost, so with only a cost budget the run pauses after calling it; --max-agent-calls N lets it go on", crate::util::text::clip(&blind.spec.to_string(), 60))
        })
    }
}

pub fn one_at_a_time() -> Error {
    Error::untyped("a session can work on only one item at a time")
        .hint("Leave out --in-session, or set `parallel` to 1.")
}

fn watches(state: &State) -> bool {
    let by_kind = match &state.kind {
        StateKind::Agent { .. } | StateKind::Judge { .. } | StateKind::Commit { .. } => true,
        StateKind::Run { access, .. } => access.protect.is_some() || access.readonly.is_some(),
        StateKind::Use { action, .. } => action
            .value
            .parse()
            .is_ok_and(|action: Action| action.signature().reads_work),
        StateKind::Ask { .. } | StateKind::Call { .. } | StateKind::Set { .. } => false,
    };
    by_kind || !state.requires.is_empty()
}

/// A rubric that could come into play must be readable before any agent is paid.
fn check_rubrics(
    ParsedPin {
        config, rubrics, ..
    }: &ParsedPin,
    states: &[&State],
) -> Result<()> {
    for state in states {
        let names = match &state.kind {
            StateKind::Judge {
                rubric: Some(names),
                ..
            } => names
                .literal()
                .map(|names| json::to_texts(&names))
                .unwrap_or_default(),
            StateKind::Use { action, .. } if action.value.parse() == Ok(Action::RubricSelect) => {
                config
                    .rubrics
                    .iter()
                    .map(|rule| rule.rubric.clone())
                    .collect()
            }
            _ => Vec::new(),
        };
        names
            .iter()
            .try_for_each(|name| rubrics.get(name).map(drop))?;
    }
    Ok(())
}

struct Roles<'a> {
    pinned: &'a ParsedPin,
    preferred: Preference<BTreeMap<String, AgentChain>>,
}

impl Roles<'_> {
    fn chain(&self, role: &str, is_judge: bool) -> Result<AgentChain> {
        let flags = self
            .pinned
            .overrides
            .roles
            .get(role)
            .cloned()
            .unwrap_or_default();
        // A workflow's preference gives way where it is not installed.
        let preferred = || {
            self.preferred.own.get(role).filter(|chain| {
                chain
                    .0
                    .iter()
                    .any(|agent| agents::is_installed(&agent.spec))
            })
        };
        let configured = self
            .preferred
            .asked
            .get(role)
            .or(self.pinned.config.agents.get(role))
            .or_else(preferred);
        let mut chain = match flags
            .chain
            .map(|chosen| with_details_from(chosen, configured))
            .or(configured.cloned())
        {
            Some(own) => own,
            None if role == WORKER_ROLE => first_installed()?,
            None if is_judge && role != JUDGE_ROLE => self.chain(JUDGE_ROLE, true)?,
            None => {
                let mut workers = self.chain(WORKER_ROLE, false)?;
                // What a worker is allowed is not for a judge. A command's arguments are part of the command.
                workers
                    .0
                    .iter_mut()
                    .filter(|agent| is_judge && matches!(agent.spec, AgentSpec::Cli { .. }))
                    .for_each(|agent| agent.args.clear());
                workers
            }
        };
        let position = chain
            .0
            .iter()
            .position(|agent| agents::is_installed(&agent.spec))
            .unwrap_or(0);
        let first = &mut chain.0[position];
        first.args.extend(flags.args);
        match (&mut first.spec, flags.model) {
            (AgentSpec::Cli { model, .. }, Some(chosen)) => *model = Some(chosen),
            (AgentSpec::Command(_), Some(_)) => {
                return Err(Error::untyped(format!(
                    "--{role}-model does not apply to a `cmd:` agent"
                ))
                .hint("Put the model in the command."));
            }
            (_, None) => {}
        }
        Ok(chain)
    }
}

/// A flag that names only a CLI keeps the model and arguments already set for that CLI.
fn with_details_from(mut chosen: AgentChain, configured: Option<&AgentChain>) -> AgentChain {
    for agent in &mut chosen.0 {
        let AgentSpec::Cli {
            provider,
            model: None,
        } = agent.spec
        else {
            continue;
        };
        let is_same_cli = |other: &&AgentConfig| matches!(other.spec, AgentSpec::Cli { provider: other, .. } if other == provider);
        if let Some(detailed) = configured.and_then(|chain| chain.0.iter().find(is_same_cli)) {
            *agent = detailed.clone();
        }
    }
    chosen
}

fn first_installed() -> Result<AgentChain> {
    let spec = Provider::ALL
        .into_iter()
        .map(|provider| AgentSpec::Cli {
            provider,
            model: None,
        })
        .find(agents::is_installed);
    spec.map(|spec| AgentChain(vec![spec.into()]))
        .ok_or_else(|| {
            let hint = format!(
                "Install one ({}), or name any other with --worker 'cmd:COMMAND'.",
                agents::install_hint(Provider::Claude)
            );
            Error::untyped("no agent is installed: none of claude, codex and gemini is on PATH")
                .hint(hint)
        })
}

fn installed(role: &str, AgentChain(all): AgentChain) -> Result<AgentChain> {
    let (present, absent): (Vec<AgentConfig>, Vec<AgentConfig>) = all
        .into_iter()
        .partition(|agent| agents::is_installed(&agent.spec));
    match absent.first().map(|agent| &agent.spec) {
        Some(AgentSpec::Cli { provider, .. }) if present.is_empty() => Err(Error::untyped(
            format!("{provider}, the agent for the role `{role}`, is not installed"),
        )
        .hint(format!(
            "Install it ({}), or choose another agent.",
            agents::install_hint(*provider)
        ))),
        _ => Ok(AgentChain(present)),
    }
}
