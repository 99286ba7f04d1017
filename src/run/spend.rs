//! What a run has spent, across resumes, and whether it may spend more.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::agents::Usage;
use crate::config::Budget;
use crate::util::error::{Error, Result};
use crate::util::text;

const RAISE: &str = "Resume with a larger ";

pub fn used_up(budget: &str, flag: &str) -> Error {
    Error::untyped(format!("the {budget} is used up")).hint(format!("{RAISE}{flag}."))
}

/// The flag that a resume needs, if this is the hint of a budget that was used up.
pub fn flag_to_raise(hint: &str) -> Option<&str> {
    hint.strip_prefix(RAISE)?.strip_suffix('.')
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Spend {
    pub time: Duration,
    pub agent_calls: u64,
    pub cost_usd: PartialSum<f64>,
    pub tokens: PartialSum<u64>,
    /// The agent of each call that has not returned, by the item that made it. The run's own has an empty name.
    calling: BTreeMap<String, String>,
}

/// A sum that knows what it is missing.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct PartialSum<T> {
    pub known: T,
    known_calls: u64,
    /// Agents that left a call unreported.
    silent: BTreeSet<String>,
    /// Those that the user has seen, and resumed in spite of.
    accepted: BTreeSet<String>,
}

impl<T: Copy> PartialSum<T> {
    fn add(&mut self, amount: Option<T>, agent: &str, sum: fn(T, T) -> T) {
        match amount {
            Some(amount) => {
                (self.known, self.known_calls) = (sum(self.known, amount), self.known_calls + 1)
            }
            None => self
                .silent
                .extend((!agent.is_empty()).then(|| agent.to_owned())),
        }
    }

    /// `None` unless there were calls and each one reported.
    pub fn total(&self, calls: u64) -> Option<T> {
        (calls > 0 && self.known_calls == calls).then_some(self.known)
    }

    fn refuse_blind(&self, what: &str) -> Result<()> {
        self.silent.difference(&self.accepted).next().map_or(Ok(()), |agent| {
            let hint = format!("Resume to go on with only the known {what} counted, or add --max-agent-calls N.");
            Err(Error::untyped(format!(
                "{} reported no {what} for a call, so the {what} budget cannot be kept",
                text::clip(agent, 60)
            ))
            .hint(hint))
        })
    }
}

impl Spend {
    pub fn call(&mut self, by: &str, agent: &str) {
        self.settle(by, Usage::default());
        self.agent_calls += 1;
        self.calling.insert(by.to_owned(), agent.to_owned());
    }

    pub fn settle(&mut self, by: &str, usage: Usage) {
        // An item on another machine goes on through a resume here, which has given its call up for unpriced.
        let is_late = !by.is_empty() && usage != Usage::default();
        if let Some(agent) = self
            .calling
            .remove(by)
            .or_else(|| is_late.then(String::new))
        {
            self.cost_usd
                .add(usage.cost_usd, &agent, |sum, more| sum + more);
            self.tokens.add(usage.tokens, &agent, u64::saturating_add);
        }
    }

    pub fn accept_unpriced(&mut self) {
        while let Some(by) = self.calling.keys().next().cloned() {
            self.settle(&by, Usage::default());
        }
        self.cost_usd.accepted = self.cost_usd.silent.clone();
        self.tokens.accepted = self.tokens.silent.clone();
    }

    pub fn allow_call(&self, budget: &Budget) -> Result<()> {
        let reached = |what: String, flag: &str| Err(used_up(&format!("budget of {what}"), flag));
        match *budget {
            Budget {
                agent_calls: Some(calls),
                ..
            } if self.agent_calls >= calls => reached(
                text::count(calls as usize, "agent call"),
                "--max-agent-calls",
            ),
            Budget {
                cost: Some(cost), ..
            } if self.cost_usd.known >= cost => reached(format!("${cost} in cost"), "--max-cost"),
            Budget {
                tokens: Some(tokens),
                ..
            } if self.tokens.known >= tokens => reached(format!("{tokens} tokens"), "--max-tokens"),
            // Unknown is not zero: some budget has to bound every call.
            Budget {
                agent_calls: None,
                tokens: Some(_),
                ..
            } => self.tokens.refuse_blind("token count"),
            Budget {
                agent_calls: None,
                cost: Some(_),
                ..
            } => self.cost_usd.refuse_blind("cost"),
            _ => Ok(()),
        }
    }
}
