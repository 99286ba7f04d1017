//! What one process may write, see and reach, whichever program enforces it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::access::{Access, AccessRules, access_at, restrict};
use super::{caches, credentials};
use crate::util::error::{IoContext, Result};

/// These hold other programs' temporary files and sockets, so each process gets empty ones.
const PRIVATE_FOLDERS: [&str; 2] = ["/tmp", "/run"];

/// The limits of one process. Whatever they do not name can be read and cannot be written.
///
/// The engine builds one for the run. Each launch gets a copy, which its step may adjust. A
/// relative path starts at the top of the work tree.
#[derive(Debug, Clone)]
pub struct Confinement {
    work_tree: PathBuf,
    /// The folder for the sandbox's own files, such as the layers over the caches.
    pub(super) folder: PathBuf,
    writable: AccessRules,
    /// These stay visible although they are in a private folder.
    visible: Vec<PathBuf>,
    read_only: Vec<PathBuf>,
    /// These are read-only too, except for the commands that need git to work in full.
    git_folders: Vec<PathBuf>,
    hidden: Vec<PathBuf>,
    hidden_variables: BTreeSet<String>,
    pub has_network: bool,
    discards_git_writes: bool,
    /// Whether writes to the work tree and the caches are gone when the process ends.
    pub discards_writes: bool,
    /// Whether writes to the caches are, since processes that run at once cannot share a layer.
    pub discards_cache_writes: bool,
}

impl Confinement {
    /// Allows writing only to `work_tree`, and hides nothing.
    pub fn new(work_tree: &Path, folder: PathBuf) -> Self {
        Self {
            work_tree: work_tree.to_owned(),
            folder,
            writable: AccessRules::new(),
            visible: Vec::new(),
            read_only: Vec::new(),
            git_folders: Vec::new(),
            hidden: Vec::new(),
            hidden_variables: BTreeSet::new(),
            has_network: true,
            discards_git_writes: false,
            discards_writes: false,
            discards_cache_writes: false,
        }
    }

    /// Hides the user's credentials, and lets the user's tools run and use their caches.
    pub fn add_user_defaults(&mut self) {
        self.hidden.extend(credentials::files());
        self.hidden_variables.extend(credentials::variables());
        let path = std::env::var_os("PATH").unwrap_or_default();
        let folders = std::env::split_paths(&path).filter(|folder| folder.is_absolute());
        self.visible.extend(folders);
        self.visible.extend(std::env::home_dir());
        self.visible.extend(std::env::current_exe());
        self.visible.push("/etc/resolv.conf".into());
        for cache in caches::find() {
            if cache.starts_with(&self.work_tree) {
                continue;
            }
            self.read_only
                .extend(caches::NOT_CACHED.map(|name| cache.join(name)));
            // A layer cannot be stored inside the folder that it covers.
            let access = if self.folder.starts_with(&cache) {
                Access::Discard
            } else {
                Access::Cache
            };
            self.writable.insert(cache, access);
        }
    }

    /// Makes every write to a cache last only as long as its process.
    pub fn discard_cache_writes(&mut self) {
        for access in self.writable.values_mut() {
            if *access == Access::Cache {
                *access = Access::Discard;
            }
        }
    }

    /// Allows writing to `path`, which must exist. A link is followed now, and never again, so that
    /// no process can point it elsewhere.
    pub fn allow_writing(&mut self, path: &Path) {
        if let Ok(path) = path.canonicalize() {
            self.writable.insert(path, Access::Write);
        }
    }

    /// Lets writes to `folder` succeed, and throws them away. The folder is created if need be.
    pub fn discard_writes_to(&mut self, folder: &Path) -> Result<()> {
        let real = std::fs::create_dir_all(folder).and_then(|()| folder.canonicalize());
        self.writable
            .insert(real.cannot("create", folder)?, Access::Discard);
        Ok(())
    }

    pub fn keep_visible(&mut self, path: impl Into<PathBuf>) {
        self.visible.push(path.into());
    }

    pub fn protect(&mut self, path: impl Into<PathBuf>) {
        self.read_only.push(path.into());
    }

    pub fn protect_git_folder(&mut self, path: impl Into<PathBuf>) {
        self.git_folders.push(path.into());
    }

    /// Lets commands such as `git stash` and `git config` succeed, and throws their writes away.
    pub fn discard_git_writes(&mut self) {
        self.discards_git_writes = true;
    }

    pub fn hide(&mut self, path: impl Into<PathBuf>) {
        self.hidden.push(path.into());
    }

    /// Stops hiding `path` and all that is in it.
    pub fn show(&mut self, path: &Path) {
        self.hidden.retain(|hidden| !hidden.starts_with(path));
    }

    /// Hides the variables that match `pattern`, which is a name or the start of one with `*`.
    pub fn hide_variables(&mut self, pattern: &str) {
        let names = std::env::vars_os().filter_map(|(name, _)| name.into_string().ok());
        let matching = names.filter(|name| matches_name(pattern, name));
        self.hidden_variables.extend(matching);
    }

    pub fn show_variables(&mut self, pattern: &str) {
        self.hidden_variables
            .retain(|name| !matches_name(pattern, name));
    }

    pub fn work_tree(&self) -> &Path {
        &self.work_tree
    }

    pub fn hidden_variables(&self) -> impl Iterator<Item = &String> {
        self.hidden_variables.iter()
    }

    /// Moves to another work tree, with caches that no process in the first one has written to.
    pub fn move_to(&mut self, work_tree: &Path) {
        if !work_tree.starts_with(&self.work_tree) {
            let previous = std::mem::replace(&mut self.work_tree, work_tree.to_owned());
            self.visible.push(previous);
            self.folder.push("other");
        }
    }

    /// Returns the rules for the files as they are now. Each path exists, and has no link in it.
    pub(super) fn rules(&self, working_folder: &Path) -> AccessRules {
        let mut rules = AccessRules::new();
        for folder in self.resolve(&PRIVATE_FOLDERS.map(PathBuf::from)) {
            rules.insert(folder, Access::Private);
        }
        let existing = self.writable.iter().filter(|(path, _)| path.exists());
        rules.extend(existing.map(|(path, access)| (path.clone(), *access)));
        for top in self.resolve(std::slice::from_ref(&self.work_tree)) {
            let access = if self.discards_writes {
                Access::Discard
            } else {
                Access::Write
            };
            rules.insert(top, access);
        }

        let visible = [&self.visible[..], &[working_folder.to_owned()]].concat();
        for path in self.resolve(&visible) {
            if access_at(&rules, &path) == Access::Private {
                rules.entry(path).or_insert(Access::Read);
            }
        }
        for folder in self.resolve(&self.git_folders) {
            let is_discarded = access_at(&rules, &folder) == Access::Discard;
            if !self.discards_git_writes {
                restrict(&mut rules, folder, Access::Read);
            } else if !is_discarded {
                restrict(&mut rules, folder, Access::Discard);
            }
        }
        // In a linked work tree, `.git` is a file that says where the repository is.
        let git_link = Some(self.work_tree.join(".git")).filter(|path| path.is_file());
        let read_only = [&self.read_only, git_link.as_slice()].concat();
        // A path here may be a link that an agent made, so it must never bring a file into view.
        for path in self.resolve(&read_only) {
            if !matches!(access_at(&rules, &path), Access::Read | Access::Private) {
                restrict(&mut rules, path, Access::Read);
            }
        }
        for path in self.resolve(&self.hidden) {
            if !matches!(access_at(&rules, &path), Access::Hidden | Access::Private) {
                rules.retain(|other, access| *access != Access::Read || !other.starts_with(&path));
                restrict(&mut rules, path, Access::Hidden);
            }
        }
        rules
    }

    /// Returns the real paths of those of `paths` that exist, each folder before its content.
    fn resolve(&self, paths: &[PathBuf]) -> BTreeSet<PathBuf> {
        let real = |path: &PathBuf| self.work_tree.join(path).canonicalize().ok();
        paths.iter().filter_map(real).collect()
    }
}

fn matches_name(pattern: &str, name: &str) -> bool {
    match pattern.strip_suffix('*') {
        Some(start) => name.starts_with(start),
        None => name == pattern,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Returns a work tree at `tree/` of a folder that also has `keys/id`.
    fn sample() -> (tempfile::TempDir, PathBuf, Confinement) {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        for file in ["tree/.loop/config.json", "keys/id"] {
            crate::util::files::write(&root.join(file), "").unwrap();
        }
        let mut confinement = Confinement::new(&root.join("tree"), root.join("own"));
        confinement.keep_visible(&root);
        (folder, root, confinement)
    }

    #[test]
    fn the_folder_of_a_protected_file_gets_a_rule_of_its_own() {
        let (_folder, root, mut confinement) = sample();
        confinement.protect(".loop/config.json");
        let rules = confinement.rules(&root);
        assert_eq!(rules[&root.join("tree/.loop")], Access::Write);
        assert_eq!(rules[&root.join("tree/.loop/config.json")], Access::Read);
    }

    #[test]
    fn a_protected_link_does_not_show_a_hidden_file() {
        let (_folder, root, mut confinement) = sample();
        std::os::unix::fs::symlink(root.join("keys/id"), root.join("tree/link")).unwrap();
        confinement.allow_writing(&root);
        confinement.hide(root.join("keys"));
        confinement.protect("link");
        let rules = confinement.rules(&root);
        assert_eq!(access_at(&rules, &root.join("keys/id")), Access::Hidden);
    }

    #[test]
    fn allowing_a_protected_file_does_not_make_it_writable() {
        let (_folder, root, mut confinement) = sample();
        let config = root.join("tree/.loop/config.json");
        confinement.protect(&config);
        confinement.allow_writing(&config);
        assert_eq!(confinement.rules(&root)[&config], Access::Read);
    }
}
