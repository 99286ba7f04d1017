//! A run's folder as a git commit, and back.

use std::io::Write;
use std::path::{Component, Path};

use serde::Serialize;

use crate::git::{self, Git};
use crate::run::RunSnapshot;
use crate::util::error::{Error, IoContext, Result};
use crate::util::{files, limits};

pub const RUN: &str = "run";
pub const VAULT: &str = "vault";
pub const ORDER: &str = "order.json";
const JOURNAL: &str = "journal.jsonl";

/// Locks and indexes belong to one machine, and `saved/` and `left/` may hold files that git ignores for a reason.
fn travels(relative: &Path) -> bool {
    let names: Vec<_> = relative.iter().map(|name| name.to_string_lossy()).collect();
    match &names[..] {
        [items, _, _, ..] if items == "items" => {
            travels(&relative.iter().skip(3).collect::<std::path::PathBuf>())
        }
        [name] => {
            [JOURNAL, "excludes", "setup.log"].contains(&name.as_ref())
                || name.starts_with("pinned-")
                || name.ends_with(".md")
        }
        [folder, ..] => ["steps", "notes"].contains(&folder.as_ref()),
        [] => false,
    }
}

/// A commit in the making, as `git fast-import` reads one.
#[derive(Default)]
pub struct StateCommit {
    parents: Vec<String>,
    content: Vec<u8>,
    keeps_files: bool,
}

impl StateCommit {
    pub fn after(mut self, parents: impl IntoIterator<Item = String>) -> Self {
        for parent in parents {
            self.parents
                .extend((!self.parents.contains(&parent)).then_some(parent));
        }
        self
    }

    /// Those of its first parent.
    pub fn keeping_files(self) -> Self {
        Self {
            keeps_files: true,
            ..self
        }
    }

    pub fn with_file(mut self, path: &str, bytes: &[u8]) -> Self {
        let quoted: String = git::to_os_path(path)
            .as_os_str()
            .as_encoded_bytes()
            .iter()
            .map(|byte| format!("\\{byte:03o}"))
            .collect();
        let _cannot_fail = write!(
            self.content,
            "M 100644 inline \"{quoted}\"\ndata {}\n",
            bytes.len()
        );
        self.content.extend(bytes.iter().chain(b"\n"));
        self
    }

    pub fn with_folder(
        self,
        under: &str,
        folder: &Path,
        is_wanted: fn(&Path) -> bool,
    ) -> Result<Self> {
        files::walk(folder)
            .into_iter()
            .filter(|file| !file.is_symlink())
            .try_fold(self, |parcel, file| {
                let relative = file.strip_prefix(folder).unwrap_or(&file);
                if !is_wanted(relative) || !file.exists() {
                    return Ok(parcel);
                }
                let name = git::from_bytes(relative.as_os_str().as_encoded_bytes());
                Ok(parcel.with_file(
                    &format!("{under}/{name}"),
                    &std::fs::read(&file).cannot("read", &file)?,
                ))
            })
    }

    /// With the commit and the trees that its journal needs.
    pub fn with_run(mut self, folder: &Path, ledger: &RunSnapshot) -> Result<Self> {
        for tree in ledger.workspace.needed_trees() {
            let _cannot_fail = writeln!(self.content, "M 040000 {tree} trees/{tree}");
        }
        self.after(
            ledger
                .start
                .base
                .clone()
                .into_iter()
                .chain(ledger.workspace.base_commit().map(str::to_owned)),
        )
        .with_folder(RUN, folder, travels)
    }

    /// Writes it at `reference`, and gives its id.
    pub fn seal(self, git: &Git, reference: &str, message: &impl Serialize) -> Result<String> {
        let message = serde_json::to_string(message).unwrap_or_default();
        let parents: String = self
            .parents
            .iter()
            .enumerate()
            .map(|(at, parent)| format!("{} {parent}\n", if at == 0 { "from" } else { "merge" }))
            .collect();
        let clearing = if self.keeps_files { "" } else { "deleteall\n" };
        let head = format!(
            "reset {reference}\ncommit {reference}\nmark :1\ncommitter loopcraft <loopcraft> now\ndata {}\n{message}\n{parents}{clearing}",
            message.len()
        );
        git.run_with_input_bytes(
            &["fast-import", "--quiet", "--force", "--date-format=now"],
            [head.as_bytes(), &self.content, b"\nget-mark :1\n"].concat(),
        )
    }
}

pub fn read_file(git: &Git, commit: &str, path: &str) -> Result<String> {
    Ok(git
        .read_blobs(&[&format!("{commit}:{path}")], u64::MAX)?
        .concat())
}

/// Writes the files `under` that folder of `commit` to `folder`; with `since`, only those that differ from that commit's.
/// Journals come last, so that a reader finds whatever they name. `before_journal` gets the text of the run's own.
pub fn unpack(
    git: &Git,
    (since, commit): (Option<&str>, &str),
    under: &str,
    folder: &Path,
    before_journal: impl FnOnce(&str) -> Result<()>,
) -> Result<()> {
    let empty = git.run_mutation(&["mktree"])?;
    let tree = |commit: &str| {
        git.try_run(&[
            "rev-parse",
            "--verify",
            "--quiet",
            &format!("{commit}:{under}"),
        ])
    };
    let Some(new) = tree(commit)? else {
        return Ok(());
    };
    let mut changes = git.diff_trees(
        &since.map(tree).transpose()?.flatten().unwrap_or(empty),
        &new,
    )?;
    changes.retain(|change| change.new.is_some());
    changes.sort_by_key(|change| (change.path == JOURNAL, change.path.ends_with(JOURNAL)));
    let ids: Vec<&str> = changes
        .iter()
        .flat_map(|change| &change.new)
        .map(|blob| blob.id.as_str())
        .collect();
    let mut before_journal = Some(before_journal);
    for (change, text) in changes
        .iter()
        .zip(git.read_blobs(&ids, 8 * limits::BACKLOG_BYTES as u64)?)
    {
        let relative = git::to_os_path(&change.path);
        if !relative
            .components()
            .all(|part| matches!(part, Component::Normal(_)))
            || (under == RUN && !travels(&relative))
        {
            return Err(Error::new(
                ErrorKind::Fleet,
                format!(
                    "the remote holds `{}` for this item, which is no file of a run",
                    change.path
                ),
            ));
        }
        if change.path.ends_with(JOURNAL) {
            before_journal
                .take_if(|_| change.path == JOURNAL)
                .map_or(Ok(()), |hook| hook(&text))?;
            files::write_atomic(&folder.join(relative), text)?;
        } else {
            files::write(&folder.join(relative), text)?;
        }
    }
    Ok(())
}
