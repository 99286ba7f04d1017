//! What a run has spent, across resumes, and whether its budget allows another agent call.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::agents::AgentUsage;
use crate::config::Budget;
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::ids::ItemPath;
use crate::util::text;

/// The time, agent calls, money and tokens that a run and its items have used.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Spend {
    pub time: Duration,
    pub agent_calls: u64,
    pub cost_usd: PartialSum<f64>,
    pub tokens: PartialSum<u64>,
    /// The agent of the run's own call, while that has not returned.
    own_open_call: Option<String>,
    /// The agent of each item's call that has not returned.
    open_item_calls: BTreeMap<ItemPath, String>,
}

/// A sum over agent calls, some of which may not have reported their amount.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct PartialSum<T> {
    /// The sum of the amounts that were reported.
    pub known: T,
    reported_calls: u64,
    /// The agents that left a call unreported.
    silent_agents: BTreeSet<String>,
    /// The silent agents that the user knew of when they last resumed the run.
    accepted_agents: BTreeSet<String>,
}

impl<T: Copy> PartialSum<T> {
    fn add(&mut self, amount: Option<T>, agent: Option<&str>, sum: fn(T, T) -> T) {
        match amount {
            Some(amount) => {
                self.known = sum(self.known, amount);
                self.reported_calls += 1;
            }
            None => self.silent_agents.extend(agent.map(str::to_owned)),
        }
    }

    /// Returns the sum only if there were `calls` and every one of them reported its amount.
    pub fn total(&self, calls: u64) -> Option<T> {
        (calls > 0 && self.reported_calls == calls).then_some(self.known)
    }

    /// Fails if an agent has not reported its `measure`, and the user has not accepted that.
    fn require_reports(&self, measure: &str) -> Result<()> {
        let Some(agent) = self.silent_agents.difference(&self.accepted_agents).next() else {
            return Ok(());
        };
        let message = format!(
            "{} reported no {measure} for a call, so the {measure} budget cannot be enforced",
            text::truncate(agent, 60)
        );
        Err(Error::new(ErrorKind::UnknownUsage, message).hint(
            "If you resume, such calls are left out of that budget. To limit them, add \
             --max-agent-calls N.",
        ))
    }
}

impl Spend {
    /// Counts a call by `item`, or by the run itself with `None`.
    pub(super) fn open_call(&mut self, item: Option<&ItemPath>, agent: &str) {
        // An earlier call that is still open was cut short, and its usage is unknown.
        self.close_call(item, AgentUsage::default());
        self.agent_calls += 1;
        match item {
            Some(item) => {
                self.open_item_calls.insert(item.clone(), agent.to_owned());
            }
            None => self.own_open_call = Some(agent.to_owned()),
        }
    }

    pub(super) fn close_call(&mut self, item: Option<&ItemPath>, usage: AgentUsage) {
        let agent = match item {
            Some(item) => self.open_item_calls.remove(item),
            None => self.own_open_call.take(),
        };
        // An item on another machine keeps running through a resume here, which has already closed
        // its call as unreported. What it reports late still counts.
        let is_late_report = item.is_some() && usage != AgentUsage::default();
        if agent.is_some() || is_late_report {
            self.add_usage(agent.as_deref(), usage);
        }
    }

    fn add_usage(&mut self, agent: Option<&str>, usage: AgentUsage) {
        self.cost_usd.add(usage.cost_usd, agent, std::ops::Add::add);
        self.tokens.add(usage.tokens, agent, u64::saturating_add);
    }

    /// Closes every open call as unreported, and accepts all that is unreported so far. A user does
    /// this by resuming the run.
    pub(super) fn accept_unreported(&mut self) {
        let item_calls = std::mem::take(&mut self.open_item_calls).into_values();
        for agent in self.own_open_call.take().into_iter().chain(item_calls) {
            self.add_usage(Some(&agent), AgentUsage::default());
        }
        self.cost_usd.accepted_agents = self.cost_usd.silent_agents.clone();
        self.tokens.accepted_agents = self.tokens.silent_agents.clone();
    }

    /// Fails if `budget` does not allow one more agent call.
    pub fn check_next_call(&self, budget: &Budget) -> Result<()> {
        if let Some(calls) = budget.agent_calls
            && self.agent_calls >= calls
        {
            let amount = text::count(calls as usize, "agent call");
            return Err(budget_used_up(ErrorKind::CallBudget, &amount));
        }
        if let Some(cost) = budget.cost
            && self.cost_usd.known >= cost
        {
            let amount = format!("${cost} in cost");
            return Err(budget_used_up(ErrorKind::CostBudget, &amount));
        }
        if let Some(tokens) = budget.tokens
            && self.tokens.known >= tokens
        {
            let amount = format!("{tokens} tokens");
            return Err(budget_used_up(ErrorKind::TokenBudget, &amount));
        }
        // An unknown amount is not zero. With no limit on calls, nothing else would stop an agent
        // that reports no usage.
        match (budget.agent_calls, budget.tokens, budget.cost) {
            (None, Some(_), _) => self.tokens.require_reports("token count"),
            (None, None, Some(_)) => self.cost_usd.require_reports("cost"),
            _ => Ok(()),
        }
    }
}

/// Returns the flag of `resume` that raises the budget, if a run that paused for `kind` used it up.
pub fn budget_flag(kind: ErrorKind) -> Option<&'static str> {
    match kind {
        ErrorKind::TimeBudget => Some("--max-time"),
        ErrorKind::CostBudget => Some("--max-cost"),
        ErrorKind::TokenBudget => Some("--max-tokens"),
        ErrorKind::CallBudget => Some("--max-agent-calls"),
        _ => None,
    }
}

/// Makes the error for a budget of `amount`. `kind` says which budget it is.
pub fn budget_used_up(kind: ErrorKind, amount: &str) -> Error {
    let budget = if kind == ErrorKind::TimeBudget {
        "time budget"
    } else {
        "budget"
    };
    Error {
        kind,
        message: format!("the {budget} of {amount} is used up"),
        hint: budget_flag(kind).map(|flag| format!("Resume with a larger {flag}.")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const COST_BUDGET: Budget = Budget {
        time: None,
        cost: Some(1.0),
        tokens: None,
        agent_calls: None,
    };

    fn costing(cost: f64) -> AgentUsage {
        AgentUsage {
            cost_usd: Some(cost),
            tokens: None,
        }
    }

    fn refusal(spend: &Spend) -> Option<ErrorKind> {
        let checked = spend.check_next_call(&COST_BUDGET);
        checked.err().map(|error| error.kind)
    }

    #[test]
    fn the_calls_of_a_run_and_of_its_items_share_one_budget() {
        let mut spend = Spend::default();
        let item = ItemPath::new("1");
        spend.open_call(None, "claude");
        spend.open_call(Some(&item), "claude");
        spend.close_call(None, costing(0.5));
        assert_eq!(refusal(&spend), None);
        spend.close_call(Some(&item), costing(0.5));
        assert_eq!(refusal(&spend), Some(ErrorKind::CostBudget));
    }

    #[test]
    fn an_unreported_cost_refuses_the_next_call_until_the_user_resumes() {
        let mut spend = Spend::default();
        spend.open_call(None, "codex");
        spend.close_call(None, AgentUsage::default());
        assert_eq!(refusal(&spend), Some(ErrorKind::UnknownUsage));
        spend.accept_unreported();
        assert_eq!(refusal(&spend), None);
        assert_eq!(spend.cost_usd.total(spend.agent_calls), None);
    }

    #[test]
    fn what_an_item_reports_after_a_resume_still_counts() {
        let mut spend = Spend::default();
        let item = ItemPath::new("1");
        spend.open_call(Some(&item), "claude");
        spend.accept_unreported();
        spend.close_call(Some(&item), costing(0.25));
        assert_eq!(spend.cost_usd.total(spend.agent_calls), Some(0.25));
    }
}
