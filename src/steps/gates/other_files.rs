//! Runs gates on other versions of some files, and then puts the work back.

use std::collections::BTreeSet;

use crate::git::FileChange;
use crate::steps::context::StepContext;
use crate::steps::halt::OrHalt;
use crate::steps::watching::run_watched;
use crate::util::error::Result;
use crate::util::ids::TreeId;
use crate::workspace::{Workspace, WritePolicy};

/// How the files are to differ from the work.
#[derive(Default)]
pub struct OtherFiles {
    pub changes: Vec<FileChange>,
    /// The files to set aside, which git ignores.
    pub hidden: Vec<String>,
}

impl OtherFiles {
    /// Describes the work as it would be committed: without the files that an agent made and that
    /// stay out of the commit.
    pub fn without_hidden(workspace: &mut Workspace) -> Result<Self> {
        let changes = workspace.work()?.changes;
        Ok(Self {
            changes: Vec::new(),
            hidden: workspace.hidden_files().find(&changes)?,
        })
    }

    /// Describes `tree` in place of the work. The records and the vault stay as they are.
    pub fn of_tree(workspace: &mut Workspace, tree: &TreeId) -> Result<Self> {
        let work = workspace.work()?.tree;
        let mut changes = workspace.tracker().diff(&work, tree)?;
        changes.retain(|change| !workspace.rules().is_record_or_vault(&change.path));
        Ok(Self {
            changes,
            ..Self::without_hidden(workspace)?
        })
    }
}

/// Calls `perform` on the other files, and undoes all that it changes. Returns its value, and
/// whether it rewrote any of the files that were left as they are.
///
/// It works in the work tree itself, so that build caches stay useful, and under a watch, so that
/// the work comes back even after a crash.
pub fn run_on_other_files<T>(
    context: &mut StepContext,
    files: &OtherFiles,
    perform: impl FnOnce(&mut StepContext) -> OrHalt<T>,
) -> OrHalt<(T, bool)> {
    let step_name = context.step_name.clone();
    let workspace = context.workspace()?;
    let changes = &files.changes;
    if !changes.is_empty() {
        workspace.restorer().save(&step_name)?;
    }
    workspace.hidden_files().set_aside(&files.hidden)?;
    let performed = run_watched(context, WritePolicy::Readonly, |context| {
        context.workspace()?.restorer().check_out(changes)?;
        perform(context)
    });
    context.workspace()?.hidden_files().put_back()?;
    let (value, undone) = performed?;
    let swapped: BTreeSet<&String> = changes.iter().map(|change| &change.path).collect();
    let has_rewritten = undone.rewritten.iter().any(|path| !swapped.contains(path));
    Ok((value, has_rewritten))
}
