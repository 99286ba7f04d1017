//! Names a Go package by its folder.

use std::path::{Path, PathBuf};

/// The format in which `go list -m` is asked for the modules.
pub const MODULE_FORMAT: &str = "{{.Path}} {{.Dir}}";

/// The import path of each of the project's modules, with its folder from the project's root.
#[derive(Default)]
pub struct ModuleFolders(Vec<(String, PathBuf)>);

impl ModuleFolders {
    /// Reads a list in [`MODULE_FORMAT`]. `root` has no symbolic links in it.
    pub fn parse(list: &str, root: &Path) -> Self {
        let read_module = |line: &str| {
            let (import_path, folder) = line.split_once(' ')?;
            let folder = Path::new(folder).canonicalize().ok()?;
            let folder = folder.strip_prefix(root).ok()?;
            Some((import_path.to_owned(), folder.to_owned()))
        };
        Self(list.lines().filter_map(read_module).collect())
    }

    /// Returns the package's folder, or its import path if it is in none of the modules.
    pub fn suite(&self, package: &str) -> String {
        let holders = self.0.iter().filter_map(|(module, folder)| {
            let inside = Path::new(package).strip_prefix(module).ok()?;
            Some((
                module.len(),
                folder.iter().chain(inside).collect::<PathBuf>(),
            ))
        });
        match holders.max() {
            Some((_, folder)) if folder.as_os_str().is_empty() => ".".to_owned(),
            Some((_, folder)) => folder.to_string_lossy().into_owned(),
            None => package.to_owned(),
        }
    }
}
