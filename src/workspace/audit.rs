//! Compares commits with the trailers that they carry. It needs nothing but the history.

use serde::Serialize;

use super::trailers::{
    KNOWN_FAILURES_TRAILER, MERGED_PATCH_TRAILER, PATCH_TRAILER, RECORDS_TRAILER,
    TASK_EDITED_TRAILER, TESTS_CHANGED_TRAILER, TREE_TRAILER, VERIFIED_TRAILER,
};
use crate::config::VAULT_FOLDER;
use crate::git::Git;
use crate::util::error::Result;
use crate::util::ids::{CommitId, TreeId};

/// How a commit relates to what was checked.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum AuditStatus {
    /// The commit is exactly what was checked.
    Verified,
    /// The commit has the patch that was checked, on another base.
    Rebased,
    /// The commit has the trailers of a checked commit, but another patch.
    Changed,
    /// The commit changes only a workflow's records, or the vault.
    Records,
    Unverified,
}

/// One row of `loopcraft audit`.
#[derive(Debug, Serialize)]
pub struct AuditedCommit {
    pub commit: CommitId,
    pub subject: String,
    pub status: AuditStatus,
    /// The value of `Loop-Verified`, if the commit also says which tree and patch were checked.
    pub verified: Option<String>,
    pub tests_changed: Vec<String>,
    /// The tests that failed before the work, and still failed with it.
    pub known_failures: Vec<String>,
    /// The names of the live inputs that were edited during the run.
    pub task_edited: Vec<String>,
}

/// Audits the commits in `range`, newest first.
pub fn audit(git: &Git, range: &str) -> Result<Vec<AuditedCommit>> {
    let log = git.run_for_list(&[
        "log",
        "-z",
        "--no-show-signature",
        "--format=%H %T %P%n%B",
        "--end-of-options",
        range,
        "--",
    ])?;
    log.iter()
        .map(|entry| LoggedCommit::parse(entry).audit(git))
        .collect()
}

/// A commit as `git log` printed it.
struct LoggedCommit<'a> {
    id: CommitId,
    tree: TreeId,
    parents: Vec<CommitId>,
    message: &'a str,
}

impl<'a> LoggedCommit<'a> {
    fn parse(entry: &'a str) -> Self {
        let (ids, message) = entry.split_once('\n').unwrap_or((entry, ""));
        let mut ids = ids.split(' ').filter(|id| !id.is_empty());
        Self {
            id: CommitId::new(ids.next().unwrap_or_default()),
            tree: TreeId::new(ids.next().unwrap_or_default()),
            parents: ids.map(CommitId::new).collect(),
            message,
        }
    }

    fn audit(self, git: &Git) -> Result<AuditedCommit> {
        let mut verified = None;
        let status = if let Some(tree) = self.trailers(TREE_TRAILER).pop()
            && let Some(patch_id) = self.trailers(PATCH_TRAILER).pop()
        {
            verified = self.trailers(VERIFIED_TRAILER).pop();
            self.compare_with_checked(git, &TreeId::new(tree), &patch_id)?
        } else if self.changes_only_records(git)? {
            AuditStatus::Records
        } else {
            AuditStatus::Unverified
        };
        Ok(AuditedCommit {
            subject: self.message.lines().next().unwrap_or_default().into(),
            status,
            verified,
            tests_changed: self.trailers(TESTS_CHANGED_TRAILER),
            known_failures: self.trailers(KNOWN_FAILURES_TRAILER),
            task_edited: self.trailers(TASK_EDITED_TRAILER),
            commit: self.id,
        })
    }

    /// Returns the values of a trailer from anywhere in the message, because a squash or an added
    /// note moves trailers out of the last paragraph.
    fn trailers(&self, key: &str) -> Vec<String> {
        self.message
            .lines()
            .filter_map(|line| line.strip_prefix(key)?.strip_prefix(':'))
            .map(|value| value.trim().to_owned())
            .collect()
    }

    fn compare_with_checked(
        &self,
        git: &Git,
        tree: &TreeId,
        patch_id: &str,
    ) -> Result<AuditStatus> {
        let has_same_tree = self.tree == *tree;
        let has_same_patch = match self.parents.first() {
            Some(parent) => {
                let actual = git.patch_id(parent, &self.id)?;
                actual == patch_id || self.trailers(MERGED_PATCH_TRAILER).contains(&actual)
            }
            // The oldest commit of a shallow clone has no parent to compare with.
            None => has_same_tree,
        };
        Ok(if !has_same_patch {
            AuditStatus::Changed
        } else if has_same_tree {
            AuditStatus::Verified
        } else {
            AuditStatus::Rebased
        })
    }

    fn changes_only_records(&self, git: &Git) -> Result<bool> {
        let [parent] = &self.parents[..] else {
            return Ok(false);
        };
        let changes = git.diff_trees(parent, &self.id)?;
        let records = self.trailers(RECORDS_TRAILER);
        let vault = format!("/{VAULT_FOLDER}/");
        let is_record_or_note =
            |path: &String| records.contains(path) || format!("/{path}").contains(&vault);
        Ok(!changes.is_empty() && changes.iter().all(|change| is_record_or_note(&change.path)))
    }
}
