//! Puts back a small file of the run that something other than the engine has changed.

use std::path::{Path, PathBuf};

use super::folder::RunFolder;
use crate::util::error::Result;
use crate::util::files::{self, FileStamp};

/// A file of the run that was found changed, and has been put back.
#[derive(Debug, Clone)]
pub struct RestoredFile {
    pub path: PathBuf,
    /// Where the changed version is now. A file that was deleted has none.
    pub saved: Option<PathBuf>,
}

impl RestoredFile {
    /// Moves whatever is at `path` to the run's saved files, to make room for the true file.
    pub(super) fn make_room(folder: &RunFolder, path: &Path) -> Result<Self> {
        let mut saved = None;
        if path.symlink_metadata().is_ok() {
            let name = path.file_name().unwrap_or_default();
            let place = folder.file("saved/run").join(name);
            let place = place.with_added_extension("edited");
            saved = Some(files::move_without_overwriting(path, &place)?);
        }
        let path = path.to_owned();
        Ok(Self { path, saved })
    }

    /// Returns the file's name, which is the same in every run.
    pub fn name(&self) -> String {
        let name = self.path.file_name().unwrap_or_default();
        name.to_string_lossy().into_owned()
    }

    /// Says what happened, as a warning for the user.
    pub fn describe(&self) -> String {
        let path = self.path.display();
        match &self.saved {
            Some(saved) => format!(
                "the run's own file {path} was edited, and has been put back; \
                 the edit is saved in {}",
                saved.display()
            ),
            None => format!("the run's own file {path} was deleted, and has been put back"),
        }
    }
}

/// A file whose true content the engine keeps in memory.
pub(super) struct GuardedFile {
    path: PathBuf,
    /// This is `None` if there should be no file.
    content: Option<Vec<u8>>,
    /// The file's stamp when it last had that content, or `None` if it has not been compared yet.
    verified_at: Option<FileStamp>,
}

impl GuardedFile {
    pub fn new(path: PathBuf, content: Option<Vec<u8>>) -> Self {
        Self {
            path,
            content,
            verified_at: None,
        }
    }

    /// Guards the file as it is now.
    pub fn as_found(path: PathBuf) -> Self {
        let content = read_regular_file(&path);
        Self::new(path, content)
    }

    /// Puts the file back if it has changed. It is read only if it has been touched.
    pub fn restore(&mut self, folder: &RunFolder) -> Result<Option<RestoredFile>> {
        let stamp = files::stamp(&self.path);
        if stamp.is_some() && stamp == self.verified_at {
            return Ok(None);
        }
        let is_intact = match &self.content {
            Some(_) => read_regular_file(&self.path) == self.content,
            None => stamp.is_none(),
        };
        if is_intact {
            self.verified_at = stamp;
            return Ok(None);
        }
        let restored = RestoredFile::make_room(folder, &self.path)?;
        if let Some(content) = &self.content {
            files::write_atomic(&self.path, content)?;
        }
        Ok(Some(restored))
    }
}

/// Returns whether `path` is neither a link nor something whose reading may block, such as a pipe.
pub(super) fn is_regular_file(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|found| found.is_file())
}

pub(super) fn read_regular_file(path: &Path) -> Option<Vec<u8>> {
    is_regular_file(path).then(|| std::fs::read(path).ok())?
}
