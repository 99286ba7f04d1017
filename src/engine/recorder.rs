//! Writing a run's journal, and keeping its snapshot and its observers up to date.

use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use jiff::{Timestamp, ZonedDateTime};

use super::setup::{PinnedFiles, local_time};
use crate::journal::{
    self, Event, Fold, JournalPosition, JournalRecord, JournalWriter, OnDamage, RestoredFile,
    RunEvent, RunFolder, RunStart, StoredPin,
};
use crate::language::check::Program;
use crate::machine::{self, Effect, Fact, MachineInput, RunContext};
use crate::run::RunSnapshot;
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::ids::ItemPath;
use crate::workspace::{WorkEvent, WorkLog};

/// Is called with each record once it is in a journal. The terminal's progress lines are one.
pub type Observer = Arc<dyn Fn(RecordSource, &JournalRecord) + Send + Sync>;

/// Says which journal a record was written to.
#[derive(Clone, Copy)]
pub struct RecordSource<'a> {
    /// The item whose own engine wrote the record, or `None` if this engine did.
    pub item: Option<&'a ItemPath>,
    pub folder: &'a Path,
}

impl<'a> From<&'a RunFolder> for RecordSource<'a> {
    fn from(folder: &'a RunFolder) -> Self {
        Self {
            item: None,
            folder: folder.path(),
        }
    }
}

/// The only writer of one run's journal.
///
/// [`Recorder::step`] advances the machine and journals its facts, and [`Recorder::record`]
/// journals any other event. Both keep the run's snapshot current, which [`Recorder::read`] lends
/// out. The threads that wait for items share one recorder.
pub struct Recorder {
    pub folder: RunFolder,
    observer: Observer,
    state: Mutex<RecorderState>,
}

struct RecorderState {
    writer: JournalWriter,
    snapshot: RunSnapshot,
    /// The machine took a step that could not be written, so the snapshot must not be cached or
    /// stepped again.
    is_ahead_of_journal: bool,
}

impl Recorder {
    /// Begins a new journal with the `started` event.
    pub fn create(folder: &RunFolder, mut start: RunStart, observer: Observer) -> Result<Self> {
        start.version = Some(journal::VERSION.to_owned());
        let mut writer = JournalWriter::open(folder, JournalPosition::default())?;
        let event = RunEvent::Started(Box::new(start.clone()));
        let record = writer.append(Timestamp::now(), [event.into()])?.remove(0);
        writer.sync()?;
        observer(folder.into(), &record);
        let snapshot = RunSnapshot::begin(&record, &start);
        Ok(Self::new(folder, writer, snapshot, observer))
    }

    /// Continues an existing journal. Returns `None` if the run never started.
    pub fn open(
        folder: &RunFolder,
        observer: Observer,
        on_damage: OnDamage,
    ) -> Result<Option<Self>> {
        let Some(loaded) = journal::load_restoring(folder, on_damage)? else {
            return Ok(None);
        };
        let mut writer = JournalWriter::open(folder, loaded.position)?;
        writer.note_restored(loaded.restored);
        Ok(Some(Self::new(folder, writer, loaded.fold, observer)))
    }

    fn new(
        folder: &RunFolder,
        writer: JournalWriter,
        snapshot: RunSnapshot,
        observer: Observer,
    ) -> Self {
        let state = RecorderState {
            writer,
            snapshot,
            is_ahead_of_journal: false,
        };
        Self {
            folder: folder.clone(),
            observer,
            state: Mutex::new(state),
        }
    }

    fn lock(&self) -> MutexGuard<'_, RecorderState> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Lends the snapshot to `look`, which must not call this recorder.
    pub fn read<T>(&self, look: impl FnOnce(&RunSnapshot) -> T) -> T {
        look(&self.lock().snapshot)
    }

    pub fn snapshot(&self) -> RunSnapshot {
        self.read(RunSnapshot::clone)
    }

    /// Returns the file of the pinned files with this number, as it was written.
    pub fn stored_pin(&self, number: u32) -> Result<StoredPin> {
        self.restore_files()?;
        let checksum = self.read(|run| run.pin_checksums.get(&number).copied());
        StoredPin::read(&self.folder, number, checksum)
    }

    pub fn pinned_files(&self, number: u32) -> Result<PinnedFiles> {
        PinnedFiles::decode(&self.folder, &self.stored_pin(number)?)
    }

    /// Keeps the pin's file as it should be, and returns its checksum.
    pub fn guard_pin(&self, pin: StoredPin) -> Result<u32> {
        let checksum = pin.checksum();
        self.lock().writer.guard_pin(pin)?;
        Ok(checksum)
    }

    /// Puts back the journal, the checkpoint and the guarded pins, if they have been changed.
    pub fn restore_files(&self) -> Result<()> {
        self.lock().writer.restore_files()
    }

    /// Has a child run's file that was put back reported along with this run's own.
    pub fn note_restored(&self, file: Option<RestoredFile>) {
        self.lock().writer.note_restored(file);
    }

    /// Returns the files that have been put back since the last call.
    pub fn take_restored(&self) -> Vec<RestoredFile> {
        self.lock().writer.take_restored()
    }

    /// Journals an event, and shows it to the observer.
    pub fn record(&self, event: impl Into<Event>) -> Result<()> {
        let event = event.into();
        let must_sync = !can_wait_for_next_sync(&event);
        let record = self.write(event, must_sync)?;
        (self.observer)((&self.folder).into(), &record);
        Ok(())
    }

    /// Journals an event without showing or syncing it, such as a copy of one in another journal.
    pub fn record_silently(&self, event: impl Into<Event>) -> Result<()> {
        self.write(event.into(), false)?;
        Ok(())
    }

    fn write(&self, event: Event, must_sync: bool) -> Result<JournalRecord> {
        let state = &mut *self.lock();
        let record = state.writer.append(Timestamp::now(), [event])?.remove(0);
        state.snapshot.apply(&record)?;
        if must_sync {
            state.writer.sync()?;
        }
        if state.is_ahead_of_journal {
            return Ok(record);
        }
        if state.snapshot.is_active() {
            state.writer.checkpoint_if_due(&state.snapshot);
        } else {
            state.writer.checkpoint(&state.snapshot);
        }
        Ok(record)
    }

    /// Steps the machine. Its facts are on disk before the effect that they announce is returned.
    pub fn step(
        &self,
        program: &Program,
        context: &Arc<RunContext>,
        input: MachineInput,
    ) -> Result<(Vec<Fact>, Effect)> {
        let state = &mut *self.lock();
        if state.is_ahead_of_journal {
            return Err(Error::new(
                ErrorKind::Io,
                "the journal could not be written",
            ));
        }
        let now = ZonedDateTime::now();
        let before = std::mem::take(&mut state.snapshot.machine);
        let (after, output) = machine::step(program, context, before, input, &local_time(&now));
        state.snapshot.machine = after;

        state.is_ahead_of_journal = true;
        let events = output.facts.into_iter().map(Event::Fact);
        let records = state.writer.append(now.timestamp(), events)?;
        state.is_ahead_of_journal = false;

        for record in &records {
            if let Event::Fact(fact) = &record.event {
                state.snapshot.note_fact(fact, record.at);
            }
        }
        if output.effect != Effect::Continue {
            state.writer.sync()?;
        }
        state.writer.checkpoint_if_due(&state.snapshot);
        let mut facts = Vec::new();
        for record in records {
            (self.observer)((&self.folder).into(), &record);
            if let Event::Fact(fact) = record.event {
                facts.push(fact);
            }
        }
        Ok((facts, output.effect))
    }
}

/// These events announce no effect, so the next one that does can sync them along with itself.
fn can_wait_for_next_sync(event: &Event) -> bool {
    matches!(
        event,
        Event::Work(WorkEvent::FilesRecorded { .. })
            | Event::Run(
                RunEvent::Counted { .. }
                    | RunEvent::GatesRan(_)
                    | RunEvent::Notice { .. }
                    | RunEvent::AgentReturned(_)
            )
    )
}

impl WorkLog for Recorder {
    fn record(&self, event: WorkEvent) -> Result<()> {
        self.record(Event::Work(event))
    }

    fn notice(&self, text: String) -> Result<()> {
        self.record(RunEvent::Notice {
            text,
            is_warning: false,
        })
    }

    fn warn(&self, text: String) -> Result<()> {
        self.record(RunEvent::Notice {
            text,
            is_warning: true,
        })
    }
}
