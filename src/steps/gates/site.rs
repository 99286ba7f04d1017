//! Where gates run, and what they are told about the work.

use std::path::{Path, PathBuf};

use crate::config::Gate;
use crate::steps::context::StepContext;
use crate::util::error::Result;
use crate::util::globs::Globs;
use crate::util::ids::CommitId;

/// The place in which a step runs its gates.
#[derive(Clone)]
pub struct GateSite {
    /// The project's root in that work tree.
    pub root: PathBuf,
    pub top: PathBuf,
    /// The tops of the other work trees that the run uses.
    pub other_tops: Vec<PathBuf>,
    pub base_commit: Option<CommitId>,
    /// The paths that the work changes, from the project's root.
    pub changed: Vec<String>,
}

impl GateSite {
    /// Describes the run's own work tree, with the work as it is now.
    pub fn of_work(context: &mut StepContext) -> Result<Self> {
        let mut site = Self {
            root: context.root.to_owned(),
            top: context.root.to_owned(),
            other_tops: Vec::new(),
            base_commit: None,
            changed: Vec::new(),
        };
        let mut prefix = String::new();
        if let Some(workspace) = &mut context.workspace {
            let changes = workspace.work()?.changes;
            prefix = workspace.rules().project_prefix().to_owned();
            site.top = workspace.top().to_owned();
            site.base_commit = workspace.baseline().commit().cloned();
            site.changed = changes
                .iter()
                .map(|change| from_root(&prefix, &change.path))
                .collect();
        }
        if context.checkout != context.root {
            let depth = prefix.matches('/').count();
            let checkout_top = context.checkout.ancestors().nth(depth);
            site.other_tops.extend(checkout_top.map(Path::to_owned));
        }
        Ok(site)
    }

    /// Returns the same place as it is without the work.
    pub fn without_work(&self) -> Self {
        Self {
            changed: Vec::new(),
            ..self.clone()
        }
    }

    /// Returns the place of the same work in the work tree at `top`.
    pub fn moved_to(&self, top: &Path) -> Self {
        let below_top = self.root.strip_prefix(&self.top).unwrap_or(Path::new(""));
        Self {
            root: top.join(below_top).components().collect(),
            top: top.to_owned(),
            other_tops: [self.other_tops.as_slice(), std::slice::from_ref(&self.top)].concat(),
            ..self.clone()
        }
    }

    /// Returns whether the gate's `paths` call for it. With no change to go by, every gate runs.
    pub fn needs(&self, gate: &Gate) -> Result<bool> {
        if gate.paths.is_empty() || self.changed.is_empty() {
            return Ok(true);
        }
        let globs = Globs::new(&gate.paths)?;
        Ok(self.changed.iter().any(|path| globs.matches(path)))
    }
}

/// Turns a path from the top of the work tree into one from the project's root, at `prefix`.
fn from_root(prefix: &str, path: &str) -> String {
    match path.strip_prefix(prefix) {
        Some(inside) => inside.to_owned(),
        None => "../".repeat(prefix.matches('/').count()) + path,
    }
}
