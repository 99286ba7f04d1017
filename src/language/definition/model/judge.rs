//! The keys of a `judge` state, and the rule by which several checks decide together.

use strum::{Display, EnumString, VariantNames};

use crate::language::definition::field_shape::ReturnedFields;
use crate::language::definition::node::Node;
use crate::language::definition::value_type::ValueType;

/// The fields that the `data` of every judge has.
pub const VERDICT_FIELDS: [(&str, ValueType); 6] = [
    ("criteria_met", ValueType::Bool),
    ("reason", ValueType::String),
    ("criteria", ValueType::List),
    ("score", ValueType::String),
    ("remark", ValueType::String),
    ("by_commands", ValueType::Bool),
];

/// What a judge is asked, and what it is shown.
#[derive(Debug, Clone, PartialEq)]
pub struct JudgeOptions {
    pub prompt: Node,
    pub role: Option<Node>,
    pub rubric: Option<Node>,
    /// The commit that the diff starts from, in place of the base.
    pub since: Option<Node>,
    /// The commits whose diffs are shown in place of the work's. The list may be empty.
    pub commits: Option<Node>,
    /// The fields that the judge must return beside its verdict.
    pub returns: ReturnedFields,
}

impl JudgeOptions {
    pub(super) fn template_values(&self) -> impl Iterator<Item = &Node> {
        let optional = [&self.role, &self.rubric, &self.since, &self.commits];
        std::iter::once(&self.prompt).chain(optional.into_iter().flatten())
    }
}

/// How many of the checks of a `together` state must pass.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Display, EnumString, VariantNames)]
#[strum(serialize_all = "lowercase")]
pub enum PassesNeeded {
    All,
    Any,
    /// More than half of them must pass.
    Majority,
}

impl PassesNeeded {
    /// Returns the number of passes that are needed out of `checks`.
    pub fn out_of(self, checks: usize) -> usize {
        match self {
            Self::All => checks,
            Self::Any => 1,
            Self::Majority => checks / 2 + 1,
        }
    }
}
