//! Which paths are work, and which are protected, records or scratch.

use std::path::{Path, PathBuf};

use crate::config::{CONFIG_FILE, RUBRICS_FOLDER, VAULT_FOLDER, WORKFLOWS_FOLDER};
use crate::machine::PathGlobs;
use crate::util::error::Result;
use crate::util::files::TEMPORARY_PREFIX;
use crate::util::globs::{self, Globs};

/// Applies to untracked files only.
pub fn always_scratch() -> Vec<String> {
    let patterns = "__pycache__/ *.pyc .pytest_cache/ .mypy_cache/ .ruff_cache/ .hypothesis/ .tox/ .nox/ .coverage htmlcov/ *.egg-info/ \
        .venv*/ node_modules .npm/ .pnpm-store/ .eslintcache .parcel-cache/ .turbo/ .gradle/ .cache/ .DS_Store **/.husky/_/ \
        .env .env.* !.env.example !.env.sample !.env.template **/.loop/state/ **/.loop/journal/";
    patterns
        .split_whitespace()
        .map(str::to_owned)
        .chain([format!("{TEMPORARY_PREFIX}*")])
        .collect()
}

/// A file that marks the untracked folder it is in as a cache or a virtual environment.
pub const SCRATCH_MARKERS: [&str; 2] = ["CACHEDIR.TAG", "pyvenv.cfg"];

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Protection {
    /// The run's own set-up. It uses a pinned copy, so a change to the file cannot affect it.
    Setup,
    /// Named by a `protect`.
    Named,
}

/// Takes paths from the top of the work tree.
#[derive(Clone)]
pub struct PathRules {
    pub paths: PathGlobs,
    /// From the top to the project's root: empty, or ending in `/`.
    prefix: String,
    setup: Globs,
    definition: Vec<String>,
    /// The config's and the workflows', apart, so that a workflow's `!` cannot lift the user's protection.
    named: [Globs; 2],
    named_patterns: Vec<String>,
    records: Globs,
    scratch: Globs,
    always_scratch: Globs,
}

impl PathRules {
    pub fn new(
        top: &Path,
        root: &Path,
        paths: &PathGlobs,
        config_protect: &[String],
        definition: &[PathBuf],
    ) -> Result<Self> {
        let relative = |path: &Path| {
            path.strip_prefix(top)
                .ok()
                .map(|path| path.to_string_lossy().into_owned())
        };
        let named_patterns = [config_protect, &paths.protect].concat();
        Ok(Self {
            paths: paths.clone(),
            prefix: relative(root)
                .filter(|prefix| !prefix.is_empty())
                .map(|prefix| prefix + "/")
                .unwrap_or_default(),
            setup: Globs::new(
                [
                    CONFIG_FILE,
                    RUBRICS_FOLDER,
                    WORKFLOWS_FOLDER,
                    ".loop/adapters",
                    ".loop/.gitignore",
                ]
                .map(globs::literal),
            )?,
            definition: definition
                .iter()
                .filter_map(|file| relative(file))
                .collect(),
            named: [Globs::new(config_protect)?, Globs::new(&paths.protect)?],
            named_patterns,
            records: Globs::new(&paths.records)?,
            scratch: Globs::new(&paths.scratch)?,
            always_scratch: Globs::new(always_scratch())?,
        })
    }

    pub fn prefix(&self) -> &str {
        &self.prefix
    }

    /// The path from the project's root, if it is inside the project.
    pub fn in_project<'a>(&self, path: &'a str) -> Option<&'a str> {
        path.strip_prefix(&self.prefix)
    }

    fn matches(&self, globs: &Globs, path: &str) -> bool {
        self.in_project(path)
            .is_some_and(|path| globs.matches(path))
    }

    pub fn protection(&self, path: &str) -> Option<Protection> {
        if self.matches(&self.setup, path) || self.definition.iter().any(|file| file == path) {
            return Some(Protection::Setup);
        }
        self.named
            .iter()
            .any(|globs| self.matches(globs, path))
            .then_some(Protection::Named)
    }

    pub fn is_vault(&self, path: &str) -> bool {
        self.in_project(path)
            .and_then(|path| path.strip_prefix(VAULT_FOLDER))
            .is_some_and(|rest| rest.starts_with('/'))
    }

    /// An item or another run may be about to rename it into place. With no extension, it is never read as a note.
    pub fn is_vault_draft(&self, path: &str) -> bool {
        let name = path.rsplit('/').next().unwrap_or(path);
        self.is_vault(path)
            && name
                .strip_prefix(TEMPORARY_PREFIX)
                .is_some_and(|rest| !rest.contains('.'))
    }

    pub fn is_handoff(&self, path: &str) -> bool {
        self.in_project(path)
            .and_then(|path| path.strip_prefix(VAULT_FOLDER))
            == Some("/STATE.md")
    }

    pub fn is_record(&self, path: &str) -> bool {
        self.matches(&self.records, path) && !self.is_vault(path)
    }

    /// Kept by the workflow, and so not work.
    pub fn is_kept(&self, path: &str) -> bool {
        self.is_record(path) || self.is_vault(path)
    }

    pub fn is_named_scratch(&self, path: &str) -> bool {
        self.matches(&self.scratch, path)
    }

    /// For a path that git does not track.
    pub fn is_scratch(&self, path: &str) -> bool {
        self.is_named_scratch(path) || self.always_scratch.matches(path)
    }

    /// Whether an ignored folder has to be searched for protected files and records.
    pub fn may_guard_inside(&self, folder: &str) -> bool {
        let Some(relative) = self.in_project(folder) else {
            return false;
        };
        let patterns = self
            .named_patterns
            .iter()
            .chain(&self.paths.records)
            .map(|pattern| pattern.trim_start_matches("./").trim_start_matches('/'));
        let is_named_inside = patterns
            .chain([VAULT_FOLDER])
            .any(|pattern| pattern.starts_with(relative))
            || self.definition.iter().any(|file| file.starts_with(folder));
        is_named_inside || self.protection(folder).is_some() || self.is_kept(folder)
    }
}
