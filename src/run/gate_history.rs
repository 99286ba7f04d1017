//! The records of gates that later steps of a run may still need.

use serde::{Deserialize, Serialize};

use crate::journal::GateRecord;
use crate::util::ids::TreeId;

/// A step compares with the latest attempt or one just before it, so few need to be kept.
const KEPT_RECORDS: usize = 16;

/// The latest records, oldest first. Those of a base are kept apart, so that no number of attempts
/// can push them out.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct GateHistory {
    of_bases: Vec<GateRecord>,
    of_work: Vec<GateRecord>,
    /// What the latest record says of the tests, for people.
    pub summary: Option<String>,
}

impl GateHistory {
    pub(super) fn add(&mut self, record: &GateRecord) {
        let records = if record.is_base {
            &mut self.of_bases
        } else {
            &mut self.of_work
        };
        let mut merged = record.clone();
        if let Some(position) = records.iter().position(|known| known.tree == record.tree) {
            merged.outcomes = records.remove(position).outcomes;
            merged.outcomes.extend(record.outcomes.clone());
        }
        if records.len() == KEPT_RECORDS {
            records.remove(0);
        }
        records.push(merged);
        let when = if record.is_base {
            "before any work, "
        } else {
            ""
        };
        self.summary = Some(format!("{when}{}", record.summary));
    }

    /// Returns the digest of the latest outcome of a gate on `tree`.
    pub fn outcome(&self, tree: &TreeId, is_base: bool, gate_key: &str) -> Option<&String> {
        let records = if is_base {
            &self.of_bases
        } else {
            &self.of_work
        };
        let record = records.iter().find(|record| record.tree == *tree)?;
        record.outcomes.get(gate_key)
    }
}
