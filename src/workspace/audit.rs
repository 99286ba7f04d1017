//! Holding commits against the trailers they carry. It needs nothing but the history.

use serde::Serialize;

use super::trailers;
use crate::config::VAULT_FOLDER;
use crate::git::Git;
use crate::util::error::Result;

#[derive(Debug, Clone, Copy, PartialEq, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum AuditStatus {
    Verified,
    /// The verified patch, on another base.
    Rebased,
    Changed,
    /// Only a workflow's records, or the vault.
    Records,
    Unverified,
}

#[derive(Debug, Serialize)]
pub struct Audited {
    pub commit: String,
    pub subject: String,
    pub status: AuditStatus,
    pub verified: Option<String>,
    pub tests_changed: Vec<String>,
}

/// Newest first.
pub fn audit(git: &Git, range: &str) -> Result<Vec<Audited>> {
    let log = git.list(&[
        "log",
        "-z",
        "--no-show-signature",
        "--format=%H %T %P%n%B",
        "--end-of-options",
        range,
        "--",
    ])?;
    log.iter().map(|entry| audit_commit(git, entry)).collect()
}

fn audit_commit(git: &Git, entry: &str) -> Result<Audited> {
    let (ids, message) = entry.split_once('\n').unwrap_or((entry, ""));
    let mut ids = ids.split(' ').filter(|id| !id.is_empty());
    let (commit, tree, parents) = (
        ids.next().unwrap_or_default(),
        ids.next().unwrap_or_default(),
        ids.collect::<Vec<_>>(),
    );
    // Anywhere in the message: a squash or an added note moves trailers out of the last paragraph.
    let values = |key: &'static str| {
        message
            .lines()
            .filter_map(move |line| Some(line.strip_prefix(key)?.strip_prefix(':')?.trim()))
    };
    let patch = || {
        parents
            .first()
            .map(|parent| git.patch_id(parent, commit))
            .transpose()
    };
    let status = match (
        values(trailers::TREE).next_back(),
        values(trailers::PATCH).next_back(),
    ) {
        (Some(checked), Some(checked_patch)) => match patch()? {
            // The edge of a shallow clone has no parent to compare with.
            None if checked == tree => AuditStatus::Verified,
            Some(patch) if patch == checked_patch => {
                if checked == tree {
                    AuditStatus::Verified
                } else {
                    AuditStatus::Rebased
                }
            }
            _ => AuditStatus::Changed,
        },
        _ => {
            let changes = match parents[..] {
                [parent] => git.changes(parent, commit)?,
                _ => Vec::new(),
            };
            let records: Vec<&str> = values(trailers::RECORDS).collect();
            let is_kept = |path: &str| {
                records.contains(&path) || format!("/{path}").contains(&format!("/{VAULT_FOLDER}/"))
            };
            if !changes.is_empty() && changes.iter().all(|change| is_kept(&change.path)) {
                AuditStatus::Records
            } else {
                AuditStatus::Unverified
            }
        }
    };
    let is_vouched = matches!(
        status,
        AuditStatus::Verified | AuditStatus::Rebased | AuditStatus::Changed
    );
    Ok(Audited {
        commit: commit.into(),
        subject: message.lines().next().unwrap_or_default().into(),
        status,
        verified: values(trailers::VERIFIED)
            .next_back()
            .filter(|_| is_vouched)
            .map(str::to_owned),
        tests_changed: values(trailers::TESTS_CHANGED).map(str::to_owned).collect(),
    })
}
