//! Writes the diffs that a judge is shown: that of the work, or those of some commits.

use std::path::Path;

use serde::Serialize;

use super::context::StepContext;
use super::diff::mask_and_read_diff;
use super::halt::{Halt, OrHalt};
use crate::git::Git;
use crate::machine::JudgeJob;
use crate::util::error::{Error, ErrorKind};
use crate::util::ids::{CommitId, TreeId};
use crate::util::limits;

/// One diff, as the judge's prompt reads it.
#[derive(Serialize)]
pub struct JudgedDiff {
    /// The diff itself, unless it is too large to quote.
    pub text: Option<String>,
    pub file: String,
}

impl JudgedDiff {
    /// Masks the secrets in the diff that `file` holds, and reads it.
    fn read(file: &Path) -> OrHalt<Self> {
        Ok(Self {
            text: mask_and_read_diff(file)?,
            file: file.display().to_string(),
        })
    }

    pub fn is_empty(&self) -> bool {
        self.text.as_deref() == Some("")
    }
}

/// Returns the diff of `work`, or one for each of the job's `commits`.
pub fn write_diffs(
    context: &mut StepContext,
    job: &JudgeJob,
    work: &TreeId,
) -> OrHalt<Vec<JudgedDiff>> {
    let git = context.workspace()?.git().clone();
    let since = job.since.as_deref();
    let Some(commits) = &job.commits else {
        let start = since
            .map(|since| fork_point(&git, since, "HEAD"))
            .transpose()?;
        let file = context.step_file("diff");
        let tracker = context.workspace()?.tracker();
        match start {
            Some(start) => tracker.write_diff_between(&start, work, &file)?,
            None => tracker.write_diff(work, &file)?,
        }
        return Ok(vec![JudgedDiff::read(&file)?]);
    };
    let mut diffs = Vec::new();
    for (number, commit) in (1..).zip(commits) {
        let commit = git.resolve_commit(commit).map_err(Halt::Error)?;
        let start = fork_point(&git, since.unwrap_or("HEAD"), &commit)?;
        let tree = TreeId::new(git.run(&["rev-parse", &format!("{commit}^{{tree}}")])?);
        let file = context.step_file(&format!("{number}.diff"));
        context
            .workspace()?
            .tracker()
            .write_diff_between(&start, &tree, &file)?;
        let mut diff = JudgedDiff::read(&file)?;
        let share = limits::INLINE_DIFF_BYTES / commits.len();
        diff.text = diff.text.filter(|text| text.len() <= share);
        diffs.push(diff);
    }
    Ok(diffs)
}

/// Returns the last commit that `since` and `tip` have in common, so that the diff leaves out what
/// another branch has gained meanwhile.
fn fork_point(git: &Git, since: &str, tip: &str) -> OrHalt<CommitId> {
    let commit = git.resolve_commit(since).map_err(Halt::Error)?;
    let common = git.try_run(&["merge-base", &commit, tip])?;
    common.map(CommitId::new).ok_or_else(|| {
        let message = format!("`{since}` has no history in common with what is to be judged");
        let hint = "In a shallow clone, run `git fetch --unshallow`.";
        Halt::Error(Error::new(ErrorKind::Repository, message).hint(hint))
    })
}
