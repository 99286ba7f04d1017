//! The steps of a run as a page shows them, and what its open steps are doing right now.

use std::path::Path;

use serde::Serialize;

use crate::agents;
use crate::journal::RunFolder;
use crate::language::definition::StateKindName;
use crate::run::RunSnapshot;
use crate::run::items::item_title;
use crate::util::error::Result;
use crate::util::{files, text};
use crate::view::report::{self, ReportStep, RunHistory};
use crate::view::sanitize;

/// A page shows the steps that are in this much of a journal's end.
const JOURNAL_TAIL_BYTES: u64 = 512 * 1024;
/// This much of a journal's end nearly always shows whether the run has ended.
const ENDING_BYTES: u64 = 8 * 1024;
const LOG_TAIL_BYTES: u64 = 64 * 1024;
const MAX_STEPS: usize = 200;
const MAX_OUTPUT_LINES: usize = 14;
const MAX_LINE_CHARS: usize = 300;
/// Of a step's output, this many bytes are shown from each end.
const OUTPUT_END_BYTES: usize = 2000;

/// The latest steps of one run or child run.
#[derive(Serialize)]
pub struct StepList {
    /// The folder's path from the store's folder of runs.
    folder: String,
    steps: Vec<ListedStep>,
    is_cut: bool,
}

#[derive(Serialize)]
struct ListedStep {
    #[serde(flatten)]
    step: ReportStep,
    /// The name and the path of each file of the step.
    files: Vec<(String, String)>,
}

/// A step that is running, with the end of what it has printed.
#[derive(Serialize)]
pub struct OpenStep {
    /// The title of the item that it is for, if it is in a child run.
    pub item: Option<String>,
    title: String,
    attempt: Option<String>,
    lines: Vec<String>,
}

pub fn latest_history(folder: &RunFolder) -> Result<RunHistory> {
    report::read_latest(folder, JOURNAL_TAIL_BYTES)
}

impl StepList {
    /// `top` is the folder of any top-level run.
    pub fn new(mut history: RunHistory, folder: &RunFolder, top: &RunFolder) -> Self {
        let runs_folder = top.path().parent().unwrap_or(Path::new(""));
        let path = folder
            .path()
            .strip_prefix(runs_folder)
            .unwrap_or(Path::new(""));
        // A hidden step that fails has mostly only chosen a route.
        history
            .steps
            .retain(|step| !step.is_hidden || step.outcome == "error");
        let left_out = history.steps.len().saturating_sub(MAX_STEPS);
        let steps = history.steps.into_iter().skip(left_out);
        Self {
            folder: path.to_string_lossy().into_owned(),
            steps: steps.map(|step| ListedStep::new(step, folder)).collect(),
            is_cut: history.is_cut || left_out > 0,
        }
    }
}

impl ListedStep {
    fn new(mut step: ReportStep, folder: &RunFolder) -> Self {
        step.output = text::head_and_tail(&step.output, OUTPUT_END_BYTES, OUTPUT_END_BYTES);
        let mut files = vec![("Log".to_owned(), step.log.clone())];
        for call in &step.calls {
            files.push((format!("Prompt for the {}", call.role), call.files.prompt()));
            files.push(("Reply".into(), call.files.reply()));
            files.push(("All that it printed".into(), call.files.log()));
        }
        files.retain(|(_, path)| {
            folder
                .file(path)
                .metadata()
                .is_ok_and(|file| file.len() > 0)
        });
        Self { step, files }
    }
}

/// Returns the open step of the run in `folder`, or else those of its child runs.
pub fn open_steps(folder: &RunFolder, history: &RunHistory) -> Vec<OpenStep> {
    let open = history
        .steps
        .iter()
        .rfind(|step| step.outcome == "unfinished");
    if let Some(step) = open.filter(|step| step.kind != StateKindName::Call) {
        return vec![OpenStep::read(folder, step)];
    }
    let mut found = Vec::new();
    for name in history.items.iter().flat_map(|item| &item.folders) {
        let child = RunFolder::at(folder.file(name));
        let is_open =
            report::read_latest(&child, ENDING_BYTES).is_ok_and(|end| end.ending.is_none());
        if is_open && let Ok(history) = latest_history(&child) {
            let title = RunSnapshot::read(&child)
                .ok()
                .map(|run| item_title(&run.start.item));
            for mut step in open_steps(&child, &history) {
                step.item = step.item.or(title.clone());
                found.push(step);
            }
        }
    }
    found
}

impl OpenStep {
    fn read(folder: &RunFolder, step: &ReportStep) -> Self {
        let call = step.calls.last();
        let log = call.map_or(step.log.clone(), |call| call.files.log());
        // A step that has printed nothing has no log yet.
        let (tail, _) =
            files::read_last_lines(&folder.file(log), LOG_TAIL_BYTES).unwrap_or_default();
        let describe = |line: &str| match call {
            Some(_) => agents::describe_activity(&sanitize(line)),
            None => Some(text::truncate(&sanitize(line), MAX_LINE_CHARS)),
        };
        let mut lines = Vec::from_iter(
            tail.lines()
                .rev()
                .filter_map(describe)
                .take(MAX_OUTPUT_LINES),
        );
        lines.reverse();
        Self {
            item: None,
            title: step.title.clone(),
            attempt: step.attempt.clone(),
            lines,
        }
    }
}
