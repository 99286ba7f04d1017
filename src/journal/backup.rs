//! Uses the journal's backup to undo an edit that was made while no engine was there to see it.
//!
//! Each line is written to the journal first and to the backup second. So the backup is always a
//! beginning of the journal, unless one of them was edited, and their checksums tell which.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::os::unix::fs::FileExt;
use std::path::Path;

use super::fold::Fold;
use super::folder::RunFolder;
use super::guarded_file::{RestoredFile, is_regular_file};
use super::position::JournalPosition;
use super::read::{fold_file, load};
use crate::util::error::{ErrorKind, IoContext, Result};
use crate::util::files;

/// The end of a line holds the checksum of all before it, so this many bytes stand for the whole.
const COMPARED_BYTES: u64 = 64;

/// What to do about a journal that cannot be read.
#[derive(Clone, Copy, PartialEq)]
pub enum OnDamage {
    /// An agent has just been at work, so the damage is taken for its edit.
    Restore,
    /// The cause is unknown, so a person should look at it.
    Refuse,
}

/// A journal's fold, and the edit that was undone to get it.
pub struct LoadedJournal<F> {
    pub fold: F,
    pub position: JournalPosition,
    pub restored: Option<RestoredFile>,
}

/// Loads a journal as [`load`] does, and first puts it back if it was edited. No other process may
/// be writing to it.
pub fn load_restoring<F: Fold>(
    folder: &RunFolder,
    on_damage: OnDamage,
) -> Result<Option<LoadedJournal<F>>> {
    let mut loaded = load::<F>(folder);
    let mut restored = None;
    if (loaded.is_ok() || on_damage == OnDamage::Restore)
        && let Some((fold, position)) = backup_if_edited(folder, &loaded)
    {
        let backup = folder.journal_backup();
        let source = File::open(&backup).cannot("read", &backup)?;
        restored = Some(RestoredFile::make_room(folder, &folder.journal())?);
        write_copy(&source, position.offset, &folder.journal())?;
        loaded = Ok(Some((fold, position)));
    }
    Ok(loaded?.map(|(fold, position)| LoadedJournal {
        fold,
        position,
        restored,
    }))
}

/// Returns the true fold of a journal that was edited, or `None` if it was not. It changes nothing.
pub fn fold_before_edit<F: Fold>(folder: &RunFolder) -> Option<F> {
    backup_if_edited(folder, &load::<F>(folder)).map(|(fold, _)| fold)
}

fn backup_if_edited<F: Fold>(
    folder: &RunFolder,
    loaded: &Result<Option<(F, JournalPosition)>>,
) -> Option<(F, JournalPosition)> {
    let backup = folder.journal_backup();
    let length = backup.metadata().ok().filter(|file| file.is_file())?.len();
    let agrees_up_to = |offset| loaded.is_ok() && agrees_with_backup(folder, offset);
    let is_newer = matches!(loaded, Err(error) if error.kind == ErrorKind::NewerVersion);
    if is_newer || agrees_up_to(length) {
        return None;
    }
    // A power cut can leave anything after the backup's last whole line.
    let (fold, position) = fold_file::<F>(&backup, None).ok()??;
    (position.has_checksums && !agrees_up_to(position.offset)).then_some((fold, position))
}

/// Returns whether the journal and its backup are the same up to `offset`, in constant time.
pub(super) fn agrees_with_backup(folder: &RunFolder, offset: u64) -> bool {
    let length = offset.min(COMPARED_BYTES);
    let read = |path: &Path| {
        let mut bytes = vec![0; length as usize];
        let file = is_regular_file(path).then(|| File::open(path).ok())??;
        file.read_exact_at(&mut bytes, offset - length).ok()?;
        Some(bytes)
    };
    let in_journal = read(&folder.journal());
    in_journal.is_some() && in_journal == read(&folder.journal_backup())
}

/// Replaces the file `to` by the first `length` bytes of `source`, as a whole or not at all.
pub(super) fn write_copy(mut source: &File, length: u64, to: &Path) -> Result<()> {
    let temporary = to.with_added_extension("new");
    files::create_parent(to)?;
    files::remove_if_present(&temporary)?;
    let mut copy = || -> io::Result<()> {
        let mut file = File::create_new(&temporary)?;
        source.rewind()?;
        io::copy(&mut source.take(length), &mut file)?;
        file.sync_data()?;
        std::fs::rename(&temporary, to)
    };
    copy().cannot("write", to)
}
