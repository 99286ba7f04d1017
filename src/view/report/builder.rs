//! Completes a run's history with its prompts, replies, logs, diffs and child runs.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use super::journal_reader::{self, JournalContents};
use super::model::{ReportItem, ReportStep, RunHistory, SpendByState, TimedTree};
use crate::git::Git;
use crate::journal::RunFolder;
use crate::language::definition::{Ending, StateKindName};
use crate::run::RunSnapshot;
use crate::run::items::{RunItem, item_title};
use crate::run::timeline::{is_follow_up, is_isolated_item, is_queue_run};
use crate::util::error::Result;
use crate::util::ids::TreeId;
use crate::util::{limits, text};
use crate::workspace;

/// Of a longer prompt, reply, log or diff, the page shows the start and the end.
const MAX_TEXT_BYTES: usize = 100 * 1024;
/// Once the texts on the page add up to this, only short ones are still included.
const MAX_PAGE_BYTES: usize = 16 * 1024 * 1024;
const SHORT_TEXT_BYTES: usize = 200;

/// What the report shows of a run and all its child runs.
pub struct ReportContents {
    pub history: RunHistory,
    pub spend: SpendByState,
}

pub fn build(folder: &RunFolder, run: &RunSnapshot) -> Result<ReportContents> {
    let mut builder = ReportBuilder::new(folder, run);
    Ok(ReportContents {
        history: builder.history(folder, &[])?,
        spend: builder.spend,
    })
}

/// Is like [`build`], for a history that has only the runs of one item.
pub fn build_item(folder: &RunFolder, run: &RunSnapshot, item: &RunItem) -> Result<ReportContents> {
    let mut builder = ReportBuilder::new(folder, run);
    let runs = item
        .folders
        .iter()
        .map(|folder| builder.history(folder, &[]));
    let item = ReportItem {
        number: item.number,
        title: item.title.clone(),
        ending: Some(item.result.to_string()),
        runs: runs.collect::<Result<_>>()?,
        folders: Vec::new(),
    };
    Ok(ReportContents {
        history: RunHistory {
            items: vec![item],
            ..RunHistory::default()
        },
        spend: builder.spend,
    })
}

struct ReportBuilder {
    /// The repository that has the trees which the journals name.
    git: Git,
    bytes_left: usize,
    spend: SpendByState,
}

impl ReportBuilder {
    fn new(folder: &RunFolder, run: &RunSnapshot) -> Self {
        Self {
            git: workspace::git_for_snapshots(folder.path(), &run.start.checkout),
            bytes_left: MAX_PAGE_BYTES,
            spend: SpendByState::new(),
        }
    }

    fn history(
        &mut self,
        folder: &RunFolder,
        parent_baselines: &[TimedTree],
    ) -> Result<RunHistory> {
        let JournalContents {
            mut history,
            baselines,
        } = journal_reader::read(folder, &mut self.spend)?;
        history.name = folder.id().to_string();
        // An item that works in its parent's work tree records no baselines of its own.
        let baselines = if baselines.is_empty() {
            parent_baselines
        } else {
            &baselines
        };
        for step in &mut history.steps {
            self.complete_step(step, folder, baselines);
        }
        for item in &mut history.items {
            self.add_child_runs(item, folder, baselines)?;
            let first_folder = RunFolder::at(folder.file(&item.folders[0]));
            let Ok(first_run) = RunSnapshot::read(&first_folder) else {
                continue;
            };
            item.title = item_title(&first_run.start.item);
            // An isolated item's commit is only in its own worktree until a follow-up has taken it.
            // While the run goes on, that follow-up may still come.
            let awaits_follow_up = is_isolated_item(&first_run.start)
                && !item.runs.last().is_some_and(|run| is_follow_up(&run.name))
                && history.ending.is_none();
            if awaits_follow_up && is_done(item) {
                item.ending = None;
            }
        }
        Ok(history)
    }

    fn add_child_runs(
        &mut self,
        item: &mut ReportItem,
        parent: &RunFolder,
        baselines: &[TimedTree],
    ) -> Result<()> {
        for name in &item.folders {
            let folder = RunFolder::at(parent.file(name));
            if !folder.journal().exists() {
                continue;
            }
            let run = self.history(&folder, baselines)?;
            // A follow-up can make an item that was done fail, but cannot make a failed one done.
            if !is_queue_run(&run.name) && (!is_follow_up(&run.name) || is_done(item)) {
                item.ending = run.ending.clone();
            }
            item.runs.push(run);
        }
        Ok(())
    }

    fn complete_step(
        &mut self,
        step: &mut ReportStep,
        folder: &RunFolder,
        baselines: &[TimedTree],
    ) {
        for call in &mut step.calls {
            call.prompt = self.read_file(&folder.file(call.files.prompt()));
            call.reply = self.read_file(&folder.file(call.files.reply()));
        }
        if let Some(work) = &step.work
            && let Some(base) = baselines.iter().rfind(|base| base.at <= work.at)
        {
            step.diff = Some(self.diff(&base.tree, &work.tree));
        }
        // The journal does not keep the output of gates that passed, but their log does.
        step.output = if step.output.is_empty() && step.kind == StateKindName::Use {
            self.read_file(&folder.file(&step.log))
        } else {
            self.fit_on_page(&step.output)
        };
    }

    /// Returns as much of `text` as the page has room for, and counts it against that room.
    fn fit_on_page(&mut self, text: &str) -> String {
        let text = if self.bytes_left > 0 || text.len() < SHORT_TEXT_BYTES {
            text::head_and_tail(text, MAX_TEXT_BYTES / 2, MAX_TEXT_BYTES / 2)
        } else {
            "(left out of a large report; `loopcraft logs` has it)".into()
        };
        self.bytes_left = self.bytes_left.saturating_sub(text.len());
        text
    }

    fn read_file(&mut self, file: &Path) -> String {
        let mut bytes = Vec::new();
        // The file may be gone or unreadable. The report then shows what it could get.
        if let Ok(file) = File::open(file) {
            let _ = file
                .take(limits::PARSED_BYTES as u64)
                .read_to_end(&mut bytes);
        }
        self.fit_on_page(&String::from_utf8_lossy(&bytes))
    }

    fn diff(&mut self, base: &TreeId, work: &TreeId) -> String {
        let arguments = ["diff-tree", "-p", "-M", "--end-of-options", base, work];
        if let Ok(file) = tempfile::NamedTempFile::new()
            && self.git.run_to_file(&arguments, file.path()).is_ok()
        {
            self.read_file(file.path())
        } else {
            "(git no longer has this attempt)".into()
        }
    }
}

fn is_done(item: &ReportItem) -> bool {
    item.ending == Some(Ending::Done.to_string())
}
