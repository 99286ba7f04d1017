//! Finding a project's vault, locking it, and reading and changing its files.

use std::fs::File;
use std::path::{Path, PathBuf};

use super::layout::initial_contents;
use super::lines::edit_lines;
use crate::config::VAULT_FOLDER;
use crate::util::error::{Error, ErrorKind, IoContext, Result};
use crate::util::files::{self, TextFile};

/// A project's vault.
///
/// Reading needs no lock: see [`Vault::search`] and [`Vault::check`]. To write, call
/// [`Vault::lock`] and pass a `VaultEdit` to [`LockedVault::apply`].
pub struct Vault {
    pub(super) folder: PathBuf,
}

/// A vault that no other process may write to until this value is dropped.
pub struct LockedVault<'a> {
    pub(super) vault: &'a Vault,
    /// The date that every change made under this lock carries.
    pub(super) today: String,
    _lock: File,
}

impl Vault {
    /// Returns the project's vault, if it has one.
    pub fn find(project: &Path) -> Option<Self> {
        let folder = project.join(VAULT_FOLDER);
        folder.is_dir().then_some(Self { folder })
    }

    /// Returns the project's vault, or an error that says how to make one.
    pub fn require(project: &Path) -> Result<Self> {
        Self::find(project).ok_or_else(|| {
            let message = format!("there is no vault at {VAULT_FOLDER}");
            Error::new(ErrorKind::NotFound, message).hint("`loopcraft init` makes one.")
        })
    }

    /// Returns the path of one of the vault's files.
    pub fn path_of(&self, name: &str) -> PathBuf {
        self.folder.join(name)
    }

    /// Reads one of the vault's files as [`read_lossy`] does. Never write the result back.
    pub fn read_file(&self, name: &str) -> Option<String> {
        read_lossy(&self.path_of(name))
    }

    /// Keeps writers out until the returned file is dropped.
    ///
    /// It is safe to go on after `None`: where this lock cannot be taken, a writer's cannot either.
    pub fn lock_shared(&self) -> Option<File> {
        let folder = File::open(&self.folder).ok()?;
        folder.lock_shared().ok()?;
        Some(folder)
    }

    /// Waits until no other process holds a lock on the vault, and locks it for writing.
    pub fn lock(&self) -> Result<LockedVault<'_>> {
        let folder = File::open(&self.folder).cannot("lock", &self.folder)?;
        folder.lock().cannot("lock", &self.folder)?;
        Ok(LockedVault {
            vault: self,
            today: jiff::ZonedDateTime::now().date().to_string(),
            _lock: folder,
        })
    }
}

impl LockedVault<'_> {
    /// Changes a file's lines, and keeps its encoding and line ends. A missing file is first
    /// created as in a new vault.
    pub(super) fn edit_file(
        &self,
        name: &str,
        change: impl FnOnce(&mut Vec<String>),
    ) -> Result<()> {
        let path = self.vault.path_of(name);
        if !path.exists() {
            files::write_atomic(&path, initial_contents(name, &self.today))?;
        }
        let mut file = TextFile::read(&path)?;
        let Some(changed) = edit_lines(&file.text, change) else {
            return Ok(());
        };
        file.text = changed;
        file.write(&path)
    }
}

/// Reads a file with `\n` as its line end. Invalid bytes are replaced, so that one stray byte does
/// not hide the rest of the file.
pub(super) fn read_lossy(path: &Path) -> Option<String> {
    let bytes = std::fs::read(path).ok()?;
    let (text, _, _) = encoding_rs::UTF_8.decode(&bytes);
    Some(if text.contains('\r') {
        text.replace("\r\n", "\n").replace('\r', "\n")
    } else {
        text.into_owned()
    })
}
