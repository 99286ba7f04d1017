//! The keys of a `call` with `each`.

use crate::language::definition::node::{MapEntries, Node, SpannedString, entry_values};
use crate::language::definition::value_type::ValueType;

/// The keys of a `budget`, whether it is a workflow's or an item's.
pub const BUDGET_KEYS: [(&str, ValueType); 4] = [
    ("time", ValueType::Duration),
    ("cost", ValueType::Float),
    ("tokens", ValueType::Int),
    ("agent_calls", ValueType::Int),
];

/// The keys of a `call` that runs a workflow once for each item of a list.
#[derive(Debug, Clone, PartialEq)]
pub struct EachOptions {
    pub items: Node,
    /// The number of items in a row that may end other than `done` before no more are started.
    pub stop_after: Option<Node>,
    /// The number of items that run at once. If it is set, each item has a worktree of its own.
    pub parallel: Option<Node>,
    /// The commit that the items' worktrees start from.
    pub from: Option<Node>,
    /// The workflow that runs in the caller's work tree after each item.
    pub then: Option<SpannedString>,
    /// The workflow that tries an item's work, in a worktree of its own, while it waits for `then`.
    pub queue: Option<SpannedString>,
    /// The workflow that says, again and again, whether a running item is still wanted.
    pub condition: Option<SpannedString>,
    /// The time between two runs of `condition`.
    pub every: Option<Node>,
    /// The number of times that an item may run in all, if `then` keeps failing.
    pub tries: Option<Node>,
    /// The ids of the items that an item waits for.
    pub after: Option<Node>,
    /// Whether the first item that is done cancels the others.
    pub first: Option<Node>,
    /// Whether the caller deals with the items' work after the list has ended.
    pub keeps_work: bool,
    /// The limits of each item.
    pub budget: MapEntries,
}

impl EachOptions {
    /// The inputs that the engine gives to a `then` or `queue` workflow that declares them.
    pub const THEN_INPUTS: [&str; 9] = [
        "number", "try", "earlier", "ending", "reason", "outputs", "base", "commit", "saved",
    ];

    pub(super) fn template_values(&self) -> impl Iterator<Item = &Node> {
        [
            &self.stop_after,
            &self.parallel,
            &self.from,
            &self.tries,
            &self.after,
            &self.first,
            &self.every,
        ]
        .into_iter()
        .flatten()
        .chain([&self.items])
        .chain(entry_values(&self.budget))
    }
}
