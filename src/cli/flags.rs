//! The flags that `run` and `resume` share. Role flags depend on the workflow, so these are built at run time.

use std::collections::BTreeSet;

use clap::{Arg, ArgAction, ArgMatches, Command, value_parser};

use crate::config::{AgentChain, AgentSpec, Budget, Provider};
use crate::engine::{FleetOptions, Overrides, RoleOverride};
use crate::language::definition::{JUDGE_ROLE, WORKER_ROLE};
use crate::util::duration::HumanDuration;
use crate::util::error::{Error, Result};
use crate::util::ids::SessionId;
use crate::view::watch::Volume;

pub fn switch(name: &str, help: &str) -> Arg {
    Arg::new(name.to_owned())
        .long(name.to_owned())
        .help(help.to_owned())
        .action(ArgAction::SetTrue)
}

pub fn valued(name: &str, value: &'static str, help: &str) -> Arg {
    Arg::new(name.to_owned())
        .long(name.to_owned())
        .value_name(value)
        .help(help.to_owned())
}

fn dollars(text: &str) -> Result<f64, String> {
    text.trim_start_matches('$')
        .parse()
        .ok()
        .filter(|amount: &f64| amount.is_finite() && *amount >= 0.0)
        .ok_or_else(|| "give an amount in US dollars".into())
}

pub struct Shared {
    roles: BTreeSet<String>,
}

impl Shared {
    pub fn for_roles<'a>(roles: impl Iterator<Item = &'a str>) -> Self {
        Self {
            roles: roles
                .chain([WORKER_ROLE, JUDGE_ROLE])
                .map(str::to_owned)
                .collect(),
        }
    }

    pub fn arguments(&self) -> Vec<Arg> {
        let mut arguments = vec![
            switch("detach", "Run in the background"),
            switch(
                "in-session",
                "Make the calling Claude Code or Codex session the worker",
            )
            .conflicts_with("detach"),
            switch("quiet", "Show no progress, only the summary"),
            switch("json", "End with the run's status as one line of JSON"),
        ];
        let fleet = [
            valued(
                "temporal",
                "ADDRESS",
                "Run the items of a `parallel` list on the workers of this Temporal server [default: TEMPORAL_ADDRESS]",
            )
            .num_args(0..=1)
            .default_missing_value(""),
            valued("exchange", "REMOTE", "The git remote through which code and journals reach them [default: origin]"),
        ];
        let spec = |role: &str| {
            valued(
                role,
                "SPEC",
                &format!(
                    "The {role}: claude[:MODEL], codex[:MODEL], gemini[:MODEL] or cmd:COMMAND; repeat for fallbacks"
                ),
            )
        };
        let mut agents: Vec<Arg> = [WORKER_ROLE, JUDGE_ROLE]
            .map(|role| {
                spec(role)
                    .action(ArgAction::Append)
                    .value_parser(str::parse::<AgentSpec>)
            })
            .into();
        for role in &self.roles {
            let flag = |suffix: &str| format!("{}-{suffix}", role.replace('_', "-"));
            agents.extend([
                valued(
                    &flag("provider"),
                    "NAME",
                    &format!("The {role}'s CLI: claude, codex or gemini"),
                )
                .value_parser(str::parse::<AgentSpec>),
                valued(&flag("model"), "MODEL", &format!("The {role}'s model")),
                valued(
                    &flag("arg"),
                    "ARG",
                    &format!("An extra argument for the {role}'s CLI; may be repeated"),
                )
                .action(ArgAction::Append)
                .allow_hyphen_values(true),
            ]);
        }
        agents.push(valued(
            "thinking",
            "EFFORT",
            "How hard workers think, such as low, medium or high",
        ));
        let budgets = [
            valued(
                "max-time",
                "DURATION",
                "Running time, across resumes [default: 8h]",
            )
            .value_parser(str::parse::<HumanDuration>),
            valued("max-cost", "USD", "Cost, where agents report it").value_parser(dollars),
            valued("max-tokens", "N", "Tokens, where agents report them")
                .value_parser(value_parser!(u64)),
            valued("max-agent-calls", "N", "Calls of any agent").value_parser(value_parser!(u64)),
        ];
        arguments.extend(
            agents
                .into_iter()
                .map(|argument| argument.help_heading("Agents")),
        );
        arguments.extend(
            budgets.map(|argument| argument.help_heading("Budgets (reaching one pauses the run)")),
        );
        arguments.extend(fleet.map(|argument| argument.help_heading("Fleet")));
        arguments
    }

    pub fn overrides(&self, matches: &ArgMatches) -> Result<Overrides> {
        let mut overrides = Overrides {
            thinking: one(matches, "thinking"),
            fleet: one(matches, "temporal").map(|address| FleetOptions {
                address,
                exchange: one(matches, "exchange"),
            }),
            budget: Budget {
                time: one(matches, "max-time"),
                cost: one(matches, "max-cost"),
                tokens: one(matches, "max-tokens"),
                agent_calls: one(matches, "max-agent-calls"),
            },
            ..Overrides::default()
        };
        if overrides.fleet.is_none() && one::<String>(matches, "exchange").is_some() {
            return Err(Error::untyped("--exchange is for a fleet").hint("Give --temporal too."));
        }
        for role in &self.roles {
            let flag = |suffix: &str| format!("{}-{suffix}", role.replace('_', "-"));
            let (mut specs, provider): (Vec<AgentSpec>, _) = (
                many(matches, role),
                one::<AgentSpec>(matches, &flag("provider")),
            );
            if provider.is_some() && !specs.is_empty() {
                return Err(Error::untyped(format!(
                    "--{role} and --{} both name the {role}",
                    flag("provider")
                ))
                .hint(format!(
                    "Give one, as in --{role} {}:sonnet.",
                    Provider::Claude
                )));
            }
            specs.extend(provider);
            let chain = (!specs.is_empty())
                .then(|| AgentChain(specs.into_iter().map(Into::into).collect()));
            let given = RoleOverride {
                chain,
                model: one(matches, &flag("model")),
                args: many(matches, &flag("arg")),
            };
            if given != RoleOverride::default() {
                overrides.roles.insert(role.clone(), given);
            }
        }
        Ok(overrides)
    }
}

/// A flag that gave way to an input of the same name is simply absent.
pub fn one<T: Clone + Send + Sync + 'static>(matches: &ArgMatches, id: &str) -> Option<T> {
    matches.try_get_one(id).ok().flatten().cloned()
}

pub fn many<T: Clone + Send + Sync + 'static>(matches: &ArgMatches, id: &str) -> Vec<T> {
    matches
        .try_get_many(id)
        .ok()
        .flatten()
        .into_iter()
        .flatten()
        .cloned()
        .collect()
}

pub fn session(matches: &ArgMatches) -> Result<Option<SessionId>> {
    is_on(matches, "in-session")
        .then(SessionId::of_caller)
        .transpose()
}

pub fn volume(matches: &ArgMatches) -> Volume {
    if is_on(matches, "quiet") {
        Volume::Quiet
    } else {
        Volume::Normal
    }
}

pub fn is_on(matches: &ArgMatches, id: &str) -> bool {
    one(matches, id).unwrap_or(false)
}

pub fn command(name: String) -> Command {
    Command::new(name).no_binary_name(true).max_term_width(110)
}

/// The words after the subcommand as they were typed: clap has dropped a `--` among them.
pub fn raw_words() -> Result<Vec<String>> {
    let text = |word: std::ffi::OsString| {
        word.into_string()
            .map_err(|word| Error::untyped(format!("the argument {word:?} is not UTF-8")))
    };
    std::env::args_os().skip(2).map(text).collect()
}

/// The place of the first word that is neither a flag nor a flag's value. Unknown flags are taken to have a value.
pub fn first_operand(words: &[String], known: &Command) -> Option<usize> {
    let is_switch = |name: &str| {
        name == "help"
            || known.get_arguments().any(|argument| {
                argument.get_long() == Some(name) && !argument.get_action().takes_values()
            })
    };
    let mut at = 0;
    loop {
        at += match words.get(at)?.strip_prefix("--") {
            Some(name) if name.is_empty() || name.contains('=') || is_switch(name) => 1,
            Some(_) => 2,
            None if words[at].starts_with('-') => 1,
            None => return Some(at),
        };
    }
}
