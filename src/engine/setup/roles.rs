//! Deciding which agents play each role.

use std::collections::BTreeMap;

use super::pin::ParsedPin;
use crate::agents;
use crate::config::{AgentChain, AgentConfig, AgentSpec};
use crate::language::definition::{JUDGE_ROLE, State, StateKind, WORKER_ROLE};
use crate::machine::RankedSettings;
use crate::steps::RoleKey;
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::text;

type RoleChains = BTreeMap<RoleKey, AgentChain>;

/// Chooses a role's agents from the first of: its flag, an input, the config, the workflow's
/// preference, and the agents of the judge or the worker.
pub struct RoleResolver<'a> {
    pinned: &'a ParsedPin,
    /// The workflow's `defaults.agents`.
    preferred: RankedSettings<BTreeMap<String, AgentChain>>,
    /// Every role that the workflow has.
    known_roles: Vec<&'a str>,
}

impl<'a> RoleResolver<'a> {
    /// Fails if a flag names a role that the workflow does not have.
    pub fn new(
        pinned: &'a ParsedPin,
        preferred: RankedSettings<BTreeMap<String, AgentChain>>,
    ) -> Result<Self> {
        let named = pinned.program.roles();
        let known_roles: Vec<&str> = named.chain([WORKER_ROLE, JUDGE_ROLE]).collect();
        for role in pinned.overrides.roles.keys() {
            if !known_roles.contains(&role.as_str()) {
                let message = format!("this workflow has no role `{role}`");
                let hint = text::suggest(role, known_roles);
                return Err(Error::new(ErrorKind::Usage, message).hint(hint));
            }
        }
        Ok(Self {
            pinned,
            preferred,
            known_roles,
        })
    }

    /// Returns the installed agents for the role of each of `states`.
    pub fn chains_for(&self, states: &[&State], in_session: bool) -> Result<RoleChains> {
        let mut chains = RoleChains::new();
        for state in states {
            let Some(role) = state.kind.role() else {
                continue;
            };
            let is_judge = matches!(state.kind, StateKind::Judge(_));
            if state.kind.has_computed_role() {
                chains.extend(self.chains_of_every_role(is_judge));
            }
            if in_session && role == WORKER_ROLE && !is_judge {
                continue;
            }
            let chain = self.chain(role, is_judge);
            match chain.and_then(|chain| keep_installed(role, chain)) {
                Ok(chain) => {
                    chains.insert(
                        RoleKey {
                            role: role.to_owned(),
                            is_judge,
                        },
                        chain,
                    );
                }
                // With a fleet, the items' agents have to be on its workers and not here.
                Err(_) if self.pinned.overrides.fleet.is_some() => {}
                Err(error) => return Err(error),
            }
        }
        Ok(chains)
    }

    /// Returns the agents of each role that has any, since a computed role may be any of them.
    fn chains_of_every_role(&self, is_judge: bool) -> impl Iterator<Item = (RoleKey, AgentChain)> {
        let configured = self.pinned.config.agents.keys().map(String::as_str);
        let roles = self.known_roles.iter().copied().chain(configured);
        roles.filter_map(move |role| {
            let has_flags = self.pinned.overrides.roles.contains_key(role);
            if !has_flags && self.configured_chain(role).is_none() {
                return None;
            }
            let chain = keep_installed(role, self.chain(role, is_judge).ok()?).ok()?;
            Some((
                RoleKey {
                    role: role.to_owned(),
                    is_judge,
                },
                chain,
            ))
        })
    }

    pub fn warnings(&self, chains: &RoleChains) -> Vec<String> {
        let substitutions = chains
            .iter()
            .filter(|(key, _)| key.is_judge && key.role != JUDGE_ROLE)
            .filter_map(|(key, chain)| self.substitution_warning(&key.role, chain));
        let configured_roles = self.pinned.config.agents.keys();
        let misspellings = configured_roles.filter_map(|role| self.misspelling_warning(role));
        substitutions.chain(misspellings).collect()
    }

    /// Warns if the workflow wanted a particular agent for the role, and another has to play it.
    fn substitution_warning(&self, role: &str, chain: &AgentChain) -> Option<String> {
        let wanted = self.preferred.from_workflow.get(role)?;
        let is_chosen_by_user = self.pinned.config.agents.contains_key(role)
            || self.pinned.overrides.roles.contains_key(role);
        if is_chosen_by_user || any_is_installed(wanted) {
            return None;
        }
        Some(format!(
            "{} is not installed, so the role `{role}` is played by {}",
            wanted.0[0].spec, chain.0[0].spec
        ))
    }

    /// Warns if a role in the config looks like a misspelling of one that the workflow has. A name
    /// that contains the other, such as `judge2`, is probably meant for another workflow.
    fn misspelling_warning(&self, role: &str) -> Option<String> {
        let configured = &self.pinned.config.agents;
        let known = self.known_roles.iter().copied();
        let near =
            text::closest_match(role, known.filter(|known| !configured.contains_key(*known)))?;
        if self.known_roles.contains(&role) || role.contains(near) || near.contains(role) {
            return None;
        }
        Some(format!(
            "the config has an agent for `{role}`, and none for this workflow's `{near}`"
        ))
    }

    fn chain(&self, role: &str, is_judge: bool) -> Result<AgentChain> {
        let flags = self
            .pinned
            .overrides
            .roles
            .get(role)
            .cloned()
            .unwrap_or_default();
        let mut chain = match (flags.chain, self.configured_chain(role)) {
            (Some(chosen), Some(configured)) => with_details_from(chosen, configured),
            (Some(chosen), None) => chosen,
            (None, Some(configured)) => configured.clone(),
            (None, None) => self.default_chain(role, is_judge)?,
        };
        // The flags for the model and the arguments are for the agent that is called first.
        let first = chain.0.iter().position(is_installed).unwrap_or(0);
        let agent = &mut chain.0[first];
        agent.args.extend(flags.args);
        if let Some(chosen) = flags.model {
            let (AgentSpec::Cli { model, .. } | AgentSpec::Acp { model, .. }) = &mut agent.spec
            else {
                let message = format!("--{role}-model does not apply to a `cmd:` agent");
                let hint = "Put the model in the command.";
                return Err(Error::new(ErrorKind::Usage, message).hint(hint));
            };
            *model = Some(chosen);
        }
        Ok(chain)
    }

    /// The workflow's own preference counts only if one of its agents is installed.
    fn configured_chain(&self, role: &str) -> Option<&AgentChain> {
        let from_input = self.preferred.from_given_inputs.get(role);
        let from_config = self.pinned.config.agents.get(role);
        let from_workflow = || {
            self.preferred
                .from_workflow
                .get(role)
                .filter(|own| any_is_installed(own))
        };
        from_input.or(from_config).or_else(from_workflow)
    }

    fn default_chain(&self, role: &str, is_judge: bool) -> Result<AgentChain> {
        if role == WORKER_ROLE {
            let provider = agents::first_installed().ok_or_else(agents::no_agent_installed)?;
            return Ok(AgentChain(vec![AgentSpec::from(provider).into()]));
        }
        if is_judge && role != JUDGE_ROLE {
            return self.chain(JUDGE_ROLE, true);
        }
        let mut chain = self.chain(WORKER_ROLE, false)?;
        for agent in &mut chain.0 {
            // A CLI's arguments may grant permissions that are not meant for a judge. A command's
            // arguments are part of the command, and stay.
            if is_judge && matches!(agent.spec, AgentSpec::Cli { .. }) {
                agent.args.clear();
            }
        }
        Ok(chain)
    }
}

fn is_installed(agent: &AgentConfig) -> bool {
    agents::is_installed(&agent.spec)
}

fn any_is_installed(chain: &AgentChain) -> bool {
    chain.0.iter().any(is_installed)
}

/// A flag that names only a CLI keeps the model and the arguments that are configured for it.
fn with_details_from(mut chosen: AgentChain, configured: &AgentChain) -> AgentChain {
    for agent in &mut chosen.0 {
        let AgentSpec::Cli {
            provider: wanted,
            model: None,
        } = agent.spec
        else {
            continue;
        };
        let is_same_cli = |other: &&AgentConfig| matches!(other.spec, AgentSpec::Cli { provider, .. } if provider == wanted);
        if let Some(detailed) = configured.0.iter().find(is_same_cli) {
            *agent = detailed.clone();
        }
    }
    chosen
}

/// Drops the agents that are not installed, and fails if none is left.
fn keep_installed(role: &str, chain: AgentChain) -> Result<AgentChain> {
    let (installed, missing): (Vec<_>, Vec<_>) = chain.0.into_iter().partition(is_installed);
    if installed.is_empty()
        && let Some(AgentSpec::Cli { provider, .. }) = missing.first().map(|agent| &agent.spec)
    {
        let message = format!("{provider}, the agent for the role `{role}`, is not installed");
        let command = agents::install_command(*provider);
        return Err(Error::new(ErrorKind::MissingProgram, message)
            .hint(format!("Install it ({command}), or choose another agent.")));
    }
    Ok(AgentChain(installed))
}
