//! Throw-away copies of the user's checkout, in which commands can be tried without harm.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use crate::git::{self, Git};
use crate::process;
use crate::run::Project;
use crate::util::error::{Error, ErrorKind, IoContext, Result};
use crate::util::files;

/// A project whose own files are larger than this is not copied.
const MAX_PROJECT_BYTES: u64 = 2 * 1024 * 1024 * 1024;
/// Ignored files, such as generated code, are copied until they come to this size.
const MAX_IGNORED_BYTES: u64 = 256 * 1024 * 1024;
/// Each file counts as at least this large, so that the sizes limit the number of files too.
const MIN_FILE_BYTES: u64 = 8 * 1024;

/// Makes `target` a repository of its own, with the project's HEAD and no files. Nothing that a
/// command does there can reach the user's repository.
fn clone_without_files(project: &Project, target: &Path) -> Result<Git> {
    let source = git::from_os_path(project.top());
    let clone = [
        "clone",
        "--quiet",
        "--shared",
        "--no-checkout",
        "--origin=origin",
    ];
    let target_name = git::from_os_path(target);
    Git::at(project.top()).run(&[&clone[..], &["--", &source, &target_name]].concat())?;
    let git = Git::at(target).with_setting("core.hooksPath=/dev/null");
    git.run(&["config", "remote.origin.pushurl", "/dev/null"])?;
    Ok(git)
}

/// Makes a clean checkout of the project's HEAD at `target`.
pub(super) fn check_out_head(project: &Project, target: &Path) -> Result<()> {
    let git = clone_without_files(project, target)?;
    git.run(&["reset", "--quiet", "--hard", "HEAD"]).map(drop)
}

/// A copy of a checkout as it is now, with its uncommitted and ignored files.
///
/// Installed dependencies are linked and not copied. Caches, such as Cargo's `target`, are left
/// out, because what is built in them names the folder that it was built for.
pub struct CheckoutCopy {
    original_top: PathBuf,
    pub top: PathBuf,
    /// The project's own files, from the top, each with the stamp that its copy had.
    own_files: Vec<(PathBuf, Option<files::FileStamp>)>,
}

impl CheckoutCopy {
    pub fn create(project: &Project, target: &Path) -> Result<Self> {
        let mut ignored = BTreeSet::new();
        if let Some(repo) = &project.repo {
            let copy = clone_without_files(project, target)?;
            // Before the first commit there is no tree to read.
            copy.try_run(&["read-tree", "HEAD"])?;
            let options = ["--others", "--ignored", "--exclude-standard", "--directory"];
            let paths = repo
                .git()
                .run_for_list(&[&["ls-files", "-z"], &options[..]].concat())?;
            ignored.extend(paths.iter().map(|path| git::to_os_path(path)));
        }
        let mut copier = Copier {
            copy: Self {
                original_top: project.top().to_owned(),
                top: target.to_owned(),
                own_files: Vec::new(),
            },
            ignored,
            own_bytes: 0,
            ignored_bytes: 0,
        };
        copier.copy_folder(Path::new(""), Ownership::Own)?;
        Ok(copier.copy)
    }

    /// Puts back the project's files that a command has changed in the copy, and returns them.
    pub fn undo_changes(&mut self) -> Result<Vec<String>> {
        let mut changed = Vec::new();
        for (path, stamp) in &mut self.own_files {
            let original = self.original_top.join(&*path);
            let copy = self.top.join(&*path);
            if files::stamp(&copy) == *stamp {
                continue;
            }
            if let Ok(bytes) = fs::read(&original)
                && fs::read(&copy).ok().as_ref() != Some(&bytes)
            {
                changed.push(path.display().to_string());
                files::remove_if_present(&copy)?;
                files::create_parent(&copy)?;
                fs::copy(&original, &copy).cannot("copy", &original)?;
            }
            *stamp = files::stamp(&copy);
        }
        Ok(changed)
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Ownership {
    Own,
    Ignored,
}

struct Copier {
    copy: CheckoutCopy,
    ignored: BTreeSet<PathBuf>,
    own_bytes: u64,
    ignored_bytes: u64,
}

impl Copier {
    /// Copies what is in a folder. `folder` starts at the top of the checkout.
    fn copy_folder(&mut self, folder: &Path, ownership: Ownership) -> Result<()> {
        if process::received_signal().is_some() {
            return Err(Error::new(ErrorKind::Signal, "a signal ended the copying"));
        }
        let target = self.copy.top.join(folder);
        fs::create_dir_all(&target).cannot("create", &target)?;
        for original in files::list_folder(&self.copy.original_top.join(folder)) {
            let name = original.file_name().unwrap_or_default();
            let path = folder.join(name);
            let ownership = if self.ignored.contains(&path) {
                Ownership::Ignored
            } else {
                ownership
            };
            let is_over_limit =
                ownership == Ownership::Ignored && self.ignored_bytes > MAX_IGNORED_BYTES;
            // The temporary folder that holds the copy may itself be in the project.
            if name == ".git" || self.copy.top.starts_with(&original) {
                continue;
            }
            if holds_dependencies(&original, ownership) {
                link_entries(&original, &self.copy.top.join(path))?;
            } else if !is_over_limit {
                self.copy_entry(&original, path, ownership)?;
            }
        }
        Ok(())
    }

    fn copy_entry(&mut self, original: &Path, path: PathBuf, ownership: Ownership) -> Result<()> {
        let target = self.copy.top.join(&path);
        // A file may vanish while the folder is read.
        let Ok(metadata) = original.symlink_metadata() else {
            return Ok(());
        };
        if metadata.is_symlink() {
            let mut destination = original.read_link().cannot("read", original)?;
            if let Ok(inside) = destination.strip_prefix(&self.copy.original_top) {
                destination = self.copy.top.join(inside);
            }
            symlink(destination, &target).cannot("create", &target)?;
        } else if metadata.is_dir() && !original.join("CACHEDIR.TAG").exists() {
            self.copy_folder(&path, ownership)?;
        } else if metadata.is_file() && ownership == Ownership::Ignored {
            if metadata.len() < MAX_IGNORED_BYTES && fs::copy(original, &target).is_ok() {
                self.ignored_bytes += metadata.len().max(MIN_FILE_BYTES);
            }
        } else if metadata.is_file() {
            self.own_bytes += metadata.len().max(MIN_FILE_BYTES);
            if self.own_bytes > MAX_PROJECT_BYTES {
                let message = "the project is too large to copy";
                return Err(Error::new(ErrorKind::TooLarge, message));
            }
            fs::copy(original, &target).cannot("copy", original)?;
            self.copy.own_files.push((path, files::stamp(&target)));
        }
        Ok(())
    }
}

fn holds_dependencies(path: &Path, ownership: Ownership) -> bool {
    let is_vendored = ownership == Ownership::Ignored && path.ends_with("vendor");
    (path.ends_with("node_modules") || is_vendored) && path.is_dir()
        || path.join("pyvenv.cfg").is_file()
}

/// Makes a real folder with a link to each entry. A command that empties the folder, or adds a
/// cache to it, then changes only the copy.
fn link_entries(original: &Path, target: &Path) -> Result<()> {
    fs::create_dir_all(target).cannot("create", target)?;
    for entry in files::list_folder(original) {
        let name = entry.file_name().unwrap_or_default();
        if name != ".cache" && !name.as_encoded_bytes().starts_with(b".vite") {
            let link = target.join(name);
            symlink(&entry, &link).cannot("create", &link)?;
        }
    }
    Ok(())
}
