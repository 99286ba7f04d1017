//! Removes the `.pyc` files that Python would take to be current although their source has changed.
//!
//! Python and pytest compare only the source's size, and its time in whole seconds.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use crate::util::error::Result;
use crate::util::files;

/// Returns the folders of a work tree that hold Python files, apart from ignored folders.
pub(super) fn source_folders(top: &Path) -> BTreeSet<PathBuf> {
    let mut walk = ignore::WalkBuilder::new(top);
    walk.standard_filters(false)
        .git_ignore(true)
        .require_git(false)
        .filter_entry(|entry| {
            let is_folder = entry.file_type().is_some_and(|found| found.is_dir());
            let is_installed = [".git", "node_modules", "site-packages"]
                .iter()
                .any(|name| entry.file_name() == *name);
            let is_source = entry.path().extension().is_some_and(|found| found == "py");
            is_source || (is_folder && !is_installed)
        });
    let sources = walk.build().flatten().filter(|entry| {
        let file_type = entry.file_type();
        file_type.is_some_and(|found| !found.is_dir())
    });
    let folders = sources.filter_map(|entry| entry.path().parent().map(Path::to_owned));
    folders.collect()
}

/// `cache_prefix` is the value of `PYTHONPYCACHEPREFIX`, under which the same folders are repeated.
pub(super) fn remove_stale(folder: &Path, cache_prefix: Option<&Path>) -> Result<()> {
    let from_root = folder.strip_prefix("/").unwrap_or(folder);
    let elsewhere = cache_prefix.map(|prefix| prefix.join(from_root));
    let caches = elsewhere.into_iter().chain([folder.join("__pycache__")]);
    for compiled in caches.flat_map(|cache| files::list_folder(&cache)) {
        // The name is, for example, `calc.cpython-312-pytest-8.3.4.pyc`.
        if compiled.extension().is_some_and(|found| found == "pyc")
            && let Some(module) = compiled.file_prefix()
            && is_wrongly_current(&compiled, &folder.join(module).with_extension("py"))
        {
            files::remove_if_present(&compiled)?;
        }
    }
    Ok(())
}

fn is_wrongly_current(compiled: &Path, source: &Path) -> bool {
    let (Ok(cache), Ok(source)) = (compiled.metadata(), source.metadata()) else {
        return false;
    };
    // The change time also shows an edit after which the file was given its old time back.
    let has_changed = (source.ctime(), source.ctime_nsec()) >= (cache.mtime(), cache.mtime_nsec());
    has_changed && recorded_time(compiled) == Some(source.mtime() as u32)
}

/// Returns the source's time as the header of a `.pyc` file has it, which is its lowest 32 bits.
fn recorded_time(compiled: &Path) -> Option<u32> {
    let mut header = [0; 12];
    File::open(compiled).ok()?.read_exact(&mut header).ok()?;
    header.last_chunk().copied().map(u32::from_le_bytes)
}
