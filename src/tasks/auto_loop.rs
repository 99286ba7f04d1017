//! Reads the checkpoint in which the Auto-Loop plugin keeps its list of criteria.

use std::path::Path;

use crate::util::json::{self, Json};
use crate::util::{files, text};

pub const CHECKPOINT_FILE: &str = ".auto-loop/checkpoint.json";
/// The limit that Auto-Loop takes if its checkpoint has none.
const DEFAULT_MAX_ITERATIONS: u64 = 20;

/// A checkpoint. Models write this file, so any field may be missing or have another type.
pub struct AutoLoopCheckpoint(Json);

impl AutoLoopCheckpoint {
    /// Returns the project's checkpoint, if it has one that is a JSON object.
    pub fn read(root: &Path) -> Option<Self> {
        let text = files::read_text_if_present(&root.join(CHECKPOINT_FILE)).ok()??;
        json::parse(&text).ok().filter(Json::is_object).map(Self)
    }

    pub fn is_unfinished(&self) -> bool {
        self.0["status"] == "in_progress"
    }

    /// Returns the checkpoint in the layout of Auto-Loop's own `--status`.
    pub fn describe(&self) -> String {
        let fields = &self.0;
        let request = text::subject_line(&json::to_text(&fields["request"]));
        let iteration = fields["current_iteration"].as_u64().unwrap_or(0);
        let max = fields["max_iterations"]
            .as_u64()
            .unwrap_or(DEFAULT_MAX_ITERATIONS);
        let mut lines = vec![
            format!("{CHECKPOINT_FILE}: {request}"),
            format!("Iteration: {iteration}/{max}"),
            format!("Status: {}", fields["status"].as_str().unwrap_or("unknown")),
            "Acceptance Criteria:".to_owned(),
        ];
        for criterion in fields["acceptance_criteria"]
            .as_array()
            .into_iter()
            .flatten()
        {
            let mark = if criterion["done"] == true { 'x' } else { ' ' };
            let description = text::one_line(&json::to_text(&criterion["description"]));
            lines.push(format!("[{mark}] {description}"));
        }
        if self.is_unfinished() {
            lines.push("next:    loopcraft run tdd, which takes this checkpoint over".to_owned());
        }
        lines.join("\n")
    }
}
