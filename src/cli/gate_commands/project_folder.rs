//! Reading a project's build files, any of which may be missing or broken.

use std::path::Path;

use crate::git::Git;
use crate::util::files;
use crate::util::json::{self, Json};

/// A larger file is no build file or script that a person wrote.
const MAX_FILE_BYTES: u64 = 4 * 1024 * 1024;
/// How many folders below the project a package of its workspace may be.
const MAX_PACKAGE_DEPTH: usize = 3;

/// A folder in which build files are looked for.
#[derive(Clone, Copy)]
pub struct ProjectFolder<'a>(pub &'a Path);

impl ProjectFolder<'_> {
    pub fn has(self, name: &str) -> bool {
        self.0.join(name).exists()
    }

    pub fn is_ignored(self, name: &str) -> bool {
        let answer = Git::at(self.0).try_run(&["check-ignore", "--quiet", name]);
        answer.is_ok_and(|printed| printed.is_some())
    }

    pub fn first_existing<'n>(self, names: &[&'n str]) -> Option<&'n str> {
        names.iter().copied().find(|name| self.has(name))
    }

    /// Returns the text of a file with Unix line endings, or `None` if it cannot be read.
    pub fn read(self, name: &str) -> Option<String> {
        let path = self.0.join(name);
        let metadata = path.metadata().ok()?;
        if !metadata.is_file() || metadata.len() > MAX_FILE_BYTES {
            return None;
        }
        let bytes = std::fs::read(path).ok()?;
        let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
        Some(text.replace("\r\n", "\n"))
    }

    pub fn read_json(self, name: &str) -> Option<Json> {
        json::parse(&self.read(name)?).ok()
    }

    pub fn read_toml(self, name: &str) -> Option<Json> {
        toml::from_str(&self.read(name)?).ok()
    }

    pub fn file_contains(self, name: &str, needle: &str) -> bool {
        self.read(name).is_some_and(|text| text.contains(needle))
    }

    pub fn names_with_extension(self, extensions: &[&str]) -> Vec<String> {
        let is_wanted = |path: &Path| {
            let extension = path.extension().unwrap_or_default();
            extensions.iter().any(|wanted| extension == *wanted)
        };
        files::list_folder(self.0)
            .into_iter()
            .filter(|path| is_wanted(path))
            .filter_map(|path| Some(path.file_name()?.to_str()?.to_owned()))
            .collect()
    }

    /// Returns the folders below this one that have a `package.json` of their own.
    pub fn inner_packages(self) -> Vec<std::path::PathBuf> {
        ignore::WalkBuilder::new(self.0)
            .max_depth(Some(MAX_PACKAGE_DEPTH))
            .filter_entry(|entry| entry.file_name() != "node_modules")
            .sort_by_file_name(Ord::cmp)
            .build()
            .flatten()
            .filter(|entry| entry.depth() > 0 && entry.path().join("package.json").is_file())
            .map(ignore::DirEntry::into_path)
            .collect()
    }
}
