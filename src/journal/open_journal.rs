//! The open journal file and its backup, and how a running engine undoes an edit of either.

use std::fs::{File, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::{Duration, SystemTime};

use super::backup::{agrees_with_backup, write_copy};
use super::folder::RunFolder;
use super::guarded_file::{RestoredFile, is_regular_file};
use super::position::JournalPosition;
use crate::util::error::{Error, ErrorKind, IoContext, Result};
use crate::util::files::{self, FileStamp};

/// File times come from a coarse clock, so an edit just after a write could keep the file's times.
/// The modification time is set back by this much after each write, so that any edit changes it.
const BACKDATING: Duration = Duration::from_secs(1);

/// This line is no event, so every reader refuses a journal that has it.
const LOST_MARK: &[u8] = b"\nthis journal was edited during the run, and could not be put back\n";

/// The files that a [`JournalWriter`](super::JournalWriter) appends to.
///
/// Both stay open, so their content can still be read after their names were removed or reused.
pub(super) struct OpenJournal {
    folder: RunFolder,
    file: File,
    /// The run goes on without a backup if that cannot be written.
    backup: Option<File>,
    /// The journal's metadata after the engine last wrote to it.
    last_seen: Option<(FileStamp, SystemTime)>,
    is_lost: bool,
}

impl OpenJournal {
    /// Opens or creates the files, and cuts the journal off after `position`.
    pub fn open(folder: &RunFolder, position: JournalPosition) -> Result<Self> {
        let path = folder.journal();
        let mut journal = Self {
            folder: folder.clone(),
            file: open_for_appending(&path)?,
            backup: None,
            last_seen: None,
            is_lost: false,
        };
        journal.cut_off(position).cannot("write", &path)?;
        let backup = folder.journal_backup();
        let is_current = length_of(&backup) == Some(position.offset)
            && agrees_with_backup(folder, position.offset);
        if is_current {
            journal.backup = open_for_appending(&backup).ok();
        } else {
            journal.renew_backup(position);
        }
        Ok(journal)
    }

    pub fn append(&mut self, lines: &[u8]) -> io::Result<()> {
        self.file.write_all(lines)?;
        self.remember_metadata();
        if let Some(backup) = &mut self.backup
            && backup.write_all(lines).is_err()
        {
            self.drop_backup();
        }
        Ok(())
    }

    /// Removes whatever follows `position`.
    pub fn cut_off(&mut self, position: JournalPosition) -> io::Result<()> {
        let result = self.file.set_len(position.offset);
        self.remember_metadata();
        result
    }

    pub fn sync(&self) -> io::Result<()> {
        self.file.sync_data()
    }

    /// Puts the journal back if it is no longer what was written up to `position`. It is read only
    /// if it has been touched.
    pub fn restore(&mut self, position: JournalPosition) -> Result<Option<RestoredFile>> {
        if self.is_lost {
            return Err(self.lost_error());
        }
        if self.metadata() == self.last_seen {
            return Ok(None);
        }
        let path = self.folder.journal();
        let is_intact = length_of(&path) == Some(position.offset)
            && File::open(&path).is_ok_and(|file| position.describes(&file));
        let mut restored = None;
        if !is_intact {
            let mut sources = std::iter::once(&self.file).chain(&self.backup);
            let Some(source) = sources.find(|file| position.describes(file)) else {
                return Err(self.give_up());
            };
            restored = Some(RestoredFile::make_room(&self.folder, &path)?);
            write_copy(source, position.offset, &path)?;
        }
        self.file = open_for_appending(&path)?;
        self.remember_metadata();
        self.renew_backup(position);
        Ok(restored)
    }

    /// Makes the backup again if it was removed, replaced, cut off or added to.
    pub fn restore_backup(&mut self, position: JournalPosition) {
        let Some(open) = self.backup.as_ref().and_then(|file| file.metadata().ok()) else {
            return;
        };
        let found = self.folder.journal_backup().symlink_metadata();
        if !found.is_ok_and(|found| found.ino() == open.ino() && found.len() == position.offset) {
            self.renew_backup(position);
        }
    }

    fn renew_backup(&mut self, position: JournalPosition) {
        self.drop_backup();
        let path = self.folder.journal_backup();
        if position.offset == 0 || write_copy(&self.file, position.offset, &path).is_ok() {
            self.backup = open_for_appending(&path).ok();
        }
    }

    /// A backup that has fallen behind must not stay, or restoring it would lose records.
    fn drop_backup(&mut self) {
        self.backup = None;
        // If this fails too, there is nothing more to try.
        let _ = files::remove_if_present(&self.folder.journal_backup());
    }

    /// Makes sure that no later engine takes what is left for the true journal.
    fn give_up(&mut self) -> Error {
        self.is_lost = true;
        self.drop_backup();
        let path = self.folder.journal();
        if is_regular_file(&path)
            && let Ok(mut file) = open_for_appending(&path)
        {
            // The run stops with the error below in any case.
            let _ = file.write_all(LOST_MARK);
        }
        self.lost_error()
    }

    fn lost_error(&self) -> Error {
        let message = format!(
            "{} and its backup were both edited during the run, so neither can be put back",
            self.folder.journal().display()
        );
        Error::new(ErrorKind::Damaged, message)
            .hint("An agent may have done that. Look at the work, and start a new run.")
    }

    fn remember_metadata(&mut self) {
        // Without this, only an edit within the same tick of the clock could be missed.
        let _ = self.file.set_modified(SystemTime::now() - BACKDATING);
        self.last_seen = self.metadata();
    }

    fn metadata(&self) -> Option<(FileStamp, SystemTime)> {
        let found = self.folder.journal().symlink_metadata().ok()?;
        Some((FileStamp::from(&found), found.modified().ok()?))
    }
}

fn open_for_appending(path: &Path) -> Result<File> {
    files::create_parent(path)?;
    let mut options = OpenOptions::new();
    options.create(true).read(true).append(true);
    options.open(path).cannot("write", path)
}

/// Returns `None` for anything but a regular file.
fn length_of(path: &Path) -> Option<u64> {
    let found = path.symlink_metadata().ok()?;
    found.is_file().then_some(found.len())
}
