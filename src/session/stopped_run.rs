//! Tells a model why a run has stopped, and which command does what the user may ask for.

use serde::Serialize;
use serde_json::json;

use crate::journal::RunFolder;
use crate::language::definition::engine_prompt;
use crate::run::{RunSnapshot, budget_flag};
use crate::util::error::Result;
use crate::util::text;
use crate::view::summary::RunSummary;

/// Of a long summary, this many bytes are given from each end.
const SUMMARY_END_BYTES: usize = 1200;

/// What a run has to do with the session that is told of it.
#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum RunRelation {
    /// The session is the run's worker.
    Own,
    /// The session started the run in the background.
    Detached,
    /// The run was left by another session, or by this one before `/clear`.
    Offered,
}

pub fn describe_for_model(folder: &RunFolder, relation: RunRelation) -> Result<String> {
    let (run, status) = RunSnapshot::with_status(folder)?;
    let summary = RunSummary::of(folder, &run, status).account(&[]).join("\n");
    let values = json!({
        "run": run.start.id,
        "relation": relation,
        "subject": subject_of(&run),
        "status": status,
        "summary": text::head_and_tail(&summary, SUMMARY_END_BYTES, SUMMARY_END_BYTES),
        "takes_answer": run.takes_answer(),
        "choices": run.choices,
        "is_consent": run.asks_consent,
        "budget_flag": run.pause_kind().and_then(budget_flag),
        "has_session": run.session.is_some(),
    });
    engine_prompt("stopped-run", &values)
}

/// Returns the start of the first text that the run was given, such as its task.
pub fn subject_of(run: &RunSnapshot) -> Option<String> {
    let first_text = run.start.inputs.values().find_map(|input| input.as_str())?;
    Some(text::subject_line(first_text))
}
