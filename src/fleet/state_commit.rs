//! Writes a run's folder as a git commit, so that it can be pushed to another machine.

use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::git::{self, Git};
use crate::journal::RunFolder;
use crate::run::RunSnapshot;
use crate::util::error::{IoContext, Result};
use crate::util::files;
use crate::util::ids::CommitId;

/// The folder of a commit that holds the item's run folder.
pub const RUN_PATH: &str = "run";
/// The folder of an order that holds the vault's notes.
pub const VAULT_PATH: &str = "vault";
/// The file of an order that holds the `ItemSpec`.
pub const SPEC_PATH: &str = "order.json";
pub const JOURNAL_FILE: &str = "journal.jsonl";

/// Returns whether the file at this path in a run's folder is sent to other machines.
///
/// Locks and indexes are not, since they belong to one machine. Nor are `saved/` and `left/`, which
/// may hold files that git ignores for a reason.
pub fn is_shared(relative: &Path) -> bool {
    let names: Vec<_> = relative.iter().map(|name| name.to_string_lossy()).collect();
    match &names[..] {
        // `items/STEP/NAME/` is the folder of a child run, to which the same rules apply.
        [folder, _, _, ..] if folder == "items" => {
            is_shared(&relative.iter().skip(3).collect::<PathBuf>())
        }
        [name] => {
            [JOURNAL_FILE, "excludes", "setup.log"].contains(&name.as_ref())
                || name.starts_with("pinned-")
                || name.ends_with(".md")
        }
        [folder, ..] => ["steps", "notes", "results"].contains(&folder.as_ref()),
        [] => false,
    }
}

/// Builds a commit for one of an item's refs on the remote.
///
/// Start from the default, add parents and files, and finish with [`StateCommit::write`]. That
/// takes one `git fast-import`, and touches no index or work tree.
#[derive(Default)]
pub struct StateCommit {
    parents: Vec<CommitId>,
    /// The commands of `git fast-import` that add the files.
    file_commands: Vec<u8>,
    keeps_parents_files: bool,
}

impl StateCommit {
    /// Starts a commit on top of `parent` that has the same files.
    pub fn amending(parent: &CommitId) -> Self {
        Self {
            parents: vec![parent.clone()],
            keeps_parents_files: true,
            ..Self::default()
        }
    }

    /// Adds those of `parents` that the commit does not have yet.
    pub fn with_parents<'a>(mut self, parents: impl IntoIterator<Item = &'a CommitId>) -> Self {
        for parent in parents {
            if !self.parents.contains(parent) {
                self.parents.push(parent.clone());
            }
        }
        self
    }

    pub fn with_file(mut self, path: &str, content: &[u8]) -> Self {
        // Every byte is written as an octal escape, so that any name is safe between the quotes.
        let quoted: String = git::to_os_path(path)
            .as_os_str()
            .as_encoded_bytes()
            .iter()
            .map(|byte| format!("\\{byte:03o}"))
            .collect();
        let command = format!("M 100644 inline \"{quoted}\"\ndata {}\n", content.len());
        self.file_commands.extend(command.as_bytes());
        self.file_commands.extend(content);
        self.file_commands.push(b'\n');
        self
    }

    /// Adds the files of `folder` under `path`. `is_wanted` gets each file's path from `folder`.
    /// Symbolic links are left out.
    pub fn with_folder(
        mut self,
        path: &str,
        folder: &Path,
        is_wanted: fn(&Path) -> bool,
    ) -> Result<Self> {
        for file in files::walk(folder) {
            let relative = file.strip_prefix(folder).unwrap_or(&file);
            if file.is_symlink() || !is_wanted(relative) || !file.exists() {
                continue;
            }
            let content = std::fs::read(&file).cannot("read", &file)?;
            let name = git::from_os_path(relative);
            self = self.with_file(&format!("{path}/{name}"), &content);
        }
        Ok(self)
    }

    /// Adds the shared files of a run, with the commits and trees that its journal refers to.
    pub fn with_run(mut self, folder: &RunFolder) -> Result<Self> {
        let run = RunSnapshot::read(folder)?;
        for tree in run.workspace.needed_trees() {
            let command = format!("M 040000 {tree} trees/{tree}\n");
            self.file_commands.extend(command.as_bytes());
        }
        self.with_parents(&run.start.base)
            .with_parents(run.workspace.base_commit())
            .with_folder(RUN_PATH, folder.path(), is_shared)
    }

    /// Writes the commit with `message` as JSON, points the local ref `reference` at it, and
    /// returns its id.
    pub fn write(self, git: &Git, reference: &str, message: &impl Serialize) -> Result<CommitId> {
        let message = serde_json::to_string(message).unwrap_or_default();
        let mut header = format!(
            "reset {reference}\n\
             commit {reference}\n\
             mark :1\n\
             committer loopcraft <loopcraft> now\n\
             data {}\n\
             {message}\n",
            message.len()
        );
        for (index, parent) in self.parents.iter().enumerate() {
            let keyword = if index == 0 { "from" } else { "merge" };
            header += &format!("{keyword} {parent}\n");
        }
        if !self.keeps_parents_files {
            header += "deleteall\n";
        }
        let input = [header.as_bytes(), &self.file_commands, b"\nget-mark :1\n"].concat();
        let arguments = ["fast-import", "--quiet", "--force", "--date-format=now"];
        Ok(CommitId::new(git.run_with_input_bytes(&arguments, input)?))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn locks_and_ignored_files_stay_on_their_machine_also_in_a_child_run() {
        for run in ["", "items/4/2/"] {
            let is_sent = |path| is_shared(Path::new(&format!("{run}{path}")));
            for path in ["journal.jsonl", "pinned-1.json", "steps/0001-work.log"] {
                assert!(is_sent(path), "{run}{path}");
            }
            for path in ["lock", "saved/.env", "left/notes.md"] {
                assert!(!is_sent(path), "{run}{path}");
            }
        }
    }
}
