//! The flags that `run` and `resume` share: the output, the agents, the budgets and the fleet.

use std::collections::BTreeSet;

use clap::{Arg, ArgAction, ArgMatches, value_parser};

use super::flags::{is_on, option, switch, value, values};
use crate::config::{AgentChain, AgentSpec, Budget, Provider};
use crate::engine::{FleetOptions, Overrides, RoleOverride};
use crate::language::definition::{JUDGE_ROLE, WORKER_ROLE};
use crate::util::duration::HumanDuration;
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::ids::SessionId;
use crate::util::text;
use crate::view::OutputFormat;
use crate::view::watch::Verbosity;

/// The shared flags for a set of roles.
///
/// Each role has flags of its own, such as `--judge-model`, and the roles depend on the workflow.
/// Add [`Self::arguments`] to a command, parse it, and pass the result to [`Self::overrides`].
pub struct EngineFlags {
    roles: BTreeSet<String>,
}

impl EngineFlags {
    /// Makes the flags for `roles`, and for the worker and the judge, which always have flags.
    pub fn for_roles<'a>(roles: impl IntoIterator<Item = &'a str>) -> Self {
        let roles = roles.into_iter().chain([WORKER_ROLE, JUDGE_ROLE]);
        Self {
            roles: roles.map(str::to_owned).collect(),
        }
    }

    /// Makes the flags for the roles that `words` name, for when the workflow is not known yet.
    pub fn for_roles_named_in(words: &[String]) -> Self {
        let roles: Vec<String> = words.iter().filter_map(|word| role_of_flag(word)).collect();
        Self::for_roles(roles.iter().map(String::as_str))
    }

    pub fn arguments(&self) -> Vec<Arg> {
        let mut arguments = vec![
            switch("detach", "Run in the background"),
            switch(
                "in-session",
                "Make the calling Claude Code or Codex session the worker",
            )
            .conflicts_with("detach"),
            switch(
                "sandbox",
                "Confine agents and commands, whatever the config says",
            ),
            switch(
                "no-sandbox",
                "Do not confine them, whatever the config says",
            )
            .conflicts_with("sandbox"),
            switch("quiet", "Show no progress, only the summary"),
            switch("json", "End with the run's status as one line of JSON"),
        ];
        let sections = [
            ("Agents", self.agent_arguments()),
            ("Budgets (reaching one pauses the run)", budget_arguments()),
            ("Fleet", fleet_arguments()),
        ];
        for (heading, section) in sections {
            arguments.extend(section.into_iter().map(|flag| flag.help_heading(heading)));
        }
        arguments
    }

    fn agent_arguments(&self) -> Vec<Arg> {
        let mut arguments = Vec::new();
        for role in [WORKER_ROLE, JUDGE_ROLE] {
            let help = format!("The {role}: {}; repeat for fallbacks", AgentSpec::syntax());
            arguments.push(
                option(role, "SPEC", &help)
                    .action(ArgAction::Append)
                    .value_parser(str::parse::<AgentSpec>),
            );
        }
        for role in &self.roles {
            let provider_help = format!("The {role}'s CLI: {}", Provider::list("or"));
            let model_help = format!("The {role}'s model");
            let argument_help = format!("An extra argument for the {role}'s CLI; may be repeated");
            arguments.extend([
                option(&role_flag(role, "provider"), "NAME", &provider_help)
                    .value_parser(str::parse::<AgentSpec>),
                option(&role_flag(role, "model"), "MODEL", &model_help),
                option(&role_flag(role, "arg"), "ARG", &argument_help)
                    .action(ArgAction::Append)
                    .allow_hyphen_values(true),
            ]);
        }
        arguments.push(option(
            "thinking",
            "EFFORT",
            "How hard workers think, such as low, medium or high",
        ));
        arguments
    }

    /// Returns the settings that the parsed flags put in place of the config's and the workflow's.
    pub fn overrides(&self, matches: &ArgMatches) -> Result<Overrides> {
        let mut overrides = Overrides {
            thinking: value(matches, "thinking"),
            fleet: fleet_options(matches)?,
            sandbox: sandbox_choice(matches),
            budget: Budget {
                time: value(matches, "max-time"),
                cost: value(matches, "max-cost"),
                tokens: value(matches, "max-tokens"),
                agent_calls: value(matches, "max-agent-calls"),
            },
            ..Overrides::default()
        };
        for role in &self.roles {
            let given = role_override(role, matches)?;
            if given != RoleOverride::default() {
                overrides.roles.insert(role.clone(), given);
            }
        }
        Ok(overrides)
    }
}

/// Returns the calling session if `--in-session` was given.
pub fn session(matches: &ArgMatches) -> Result<Option<SessionId>> {
    if !is_on(matches, "in-session") {
        return Ok(None);
    }
    Ok(Some(SessionId::of_caller()?))
}

pub fn verbosity(matches: &ArgMatches) -> Verbosity {
    if is_on(matches, "quiet") {
        Verbosity::Quiet
    } else {
        Verbosity::Normal
    }
}

pub fn output_format(matches: &ArgMatches) -> OutputFormat {
    OutputFormat::json_if(is_on(matches, "json"))
}

fn sandbox_choice(matches: &ArgMatches) -> Option<bool> {
    let is_given = is_on(matches, "sandbox") || is_on(matches, "no-sandbox");
    is_given.then(|| is_on(matches, "sandbox"))
}

/// Returns the name of one of a role's flags, such as `code-reviewer-model`.
fn role_flag(role: &str, suffix: &str) -> String {
    format!("{}-{suffix}", role.replace('_', "-"))
}

/// Returns the role that a word such as `--code-reviewer-model=opus` is about.
fn role_of_flag(word: &str) -> Option<String> {
    let flag = word.strip_prefix("--")?.split('=').next()?;
    let role = ["-provider", "-model", "-arg"]
        .iter()
        .find_map(|suffix| flag.strip_suffix(suffix))?
        .replace('-', "_");
    text::is_identifier(&role).then_some(role)
}

fn role_override(role: &str, matches: &ArgMatches) -> Result<RoleOverride> {
    let provider_flag = role_flag(role, "provider");
    let mut agents: Vec<AgentSpec> = values(matches, role);
    if let Some(provider) = value(matches, &provider_flag) {
        if !agents.is_empty() {
            let message = format!("--{role} and --{provider_flag} both name the {role}");
            let hint = format!("Give one, as in --{role} {}:MODEL.", Provider::preferred());
            return Err(Error::new(ErrorKind::Usage, message).hint(hint));
        }
        agents.push(provider);
    }
    let chain = if agents.is_empty() {
        None
    } else {
        Some(AgentChain(agents.into_iter().map(Into::into).collect()))
    };
    Ok(RoleOverride {
        chain,
        model: value(matches, &role_flag(role, "model")),
        args: values(matches, &role_flag(role, "arg")),
    })
}

fn budget_arguments() -> Vec<Arg> {
    vec![
        option(
            "max-time",
            "DURATION",
            "Running time, across resumes [default: 8h]",
        )
        .value_parser(str::parse::<HumanDuration>),
        option("max-cost", "USD", "Cost, where agents report it").value_parser(parse_dollars),
        option("max-tokens", "N", "Tokens, where agents report them")
            .value_parser(value_parser!(u64)),
        option("max-agent-calls", "N", "Calls of any agent").value_parser(value_parser!(u64)),
    ]
}

fn parse_dollars(text: &str) -> Result<f64, String> {
    match text.trim_start_matches('$').parse::<f64>() {
        Ok(amount) if amount.is_finite() && amount >= 0.0 => Ok(amount),
        _ => Err("give an amount in US dollars".into()),
    }
}

fn fleet_arguments() -> Vec<Arg> {
    vec![
        option(
            "temporal",
            "ADDRESS",
            "Run the items of a `parallel` list on the workers of this Temporal server \
             [default: TEMPORAL_ADDRESS]",
        )
        .num_args(0..=1)
        .default_missing_value(""),
        option(
            "exchange",
            "REMOTE",
            "The git remote through which code and journals reach them [default: origin]",
        ),
    ]
}

fn fleet_options(matches: &ArgMatches) -> Result<Option<FleetOptions>> {
    let exchange = value(matches, "exchange");
    match value::<String>(matches, "temporal") {
        // A bare `--temporal` gives an empty address.
        Some(address) => Ok(Some(FleetOptions {
            address: Some(address).filter(|address| !address.is_empty()),
            exchange,
        })),
        None if exchange.is_some() => {
            let error = Error::new(ErrorKind::Usage, "--exchange is for a fleet");
            Err(error.hint("Give --temporal too."))
        }
        None => Ok(None),
    }
}
