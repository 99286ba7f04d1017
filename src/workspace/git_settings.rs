//! Finds and undoes changes to the git settings that could weaken a check or a commit.

use std::collections::BTreeSet;

use crate::git::{Git, GitConfig};
use crate::util::error::Result;

/// A setting whose key starts with one of these decides what is seen, checked, signed or stored.
const SENSITIVE_KEYS: [&str; 14] = [
    "core.hookspath",
    "core.filemode",
    "core.symlinks",
    "core.worktree",
    "core.bare",
    "core.attributesfile",
    "core.sparsecheckout",
    "core.autocrlf",
    "core.ignorecase",
    "commit.gpgsign",
    "gpg.",
    "filter.",
    "hook.",
    "include",
];

/// A setting whose key starts with one of these decides whose name is on a commit.
const IDENTITY_KEYS: [&str; 3] = ["user.", "author.", "committer."];

/// A sensitive setting whose values have changed.
pub(super) struct ChangedSetting {
    pub key: String,
    old_values: Vec<String>,
}

impl ChangedSetting {
    pub fn is_identity(&self) -> bool {
        starts_with_any(&self.key, &IDENTITY_KEYS)
    }

    /// Gives the setting its old values in the config `file`, and touches nothing else there.
    pub fn restore(&self, git: &Git, file: &str) -> Result<()> {
        // This fails if the key is not set, which does no harm.
        git.try_run(&["config", "--file", file, "--unset-all", &self.key])?;
        for value in &self.old_values {
            git.run_mutation(&["config", "--file", file, "--add", &self.key, value])?;
        }
        Ok(())
    }
}

/// Returns the sensitive settings that differ between two config files, in the order of their keys.
pub(super) fn changed_settings(
    git: &Git,
    old_file: &str,
    new_file: &str,
) -> Result<Vec<ChangedSetting>> {
    let old = git.list_config(&["--file", old_file])?;
    let new = git.list_config(&["--file", new_file])?;
    let keys: BTreeSet<&String> = old.iter().chain(&new).map(|(key, _)| key).collect();
    let changed = keys
        .into_iter()
        .filter(|key| starts_with_any(key, &SENSITIVE_KEYS) || starts_with_any(key, &IDENTITY_KEYS))
        .filter(|key| values_of(&old, key) != values_of(&new, key))
        .map(|key| ChangedSetting {
            key: key.clone(),
            old_values: values_of(&old, key),
        });
    Ok(changed.collect())
}

fn starts_with_any(key: &str, prefixes: &[&str]) -> bool {
    prefixes.iter().any(|prefix| key.starts_with(prefix))
}

fn values_of(config: &GitConfig, key: &str) -> Vec<String> {
    config
        .iter()
        .filter(|(other, _)| other == key)
        .map(|(_, value)| value.clone())
        .collect()
}
