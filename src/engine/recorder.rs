//! A journal open for writing, kept in step with its ledger and shown to whoever watches.

use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use jiff::{Timestamp, ZonedDateTime};

use crate::journal::{
    self, Event, Fold, JournalPosition, JournalRecord, JournalWriter, RunEvent, RunFolder, RunStart,
};
use crate::language::check::Program;
use crate::machine::{self, Effect, Fact, MachineInput, RunContext};
use crate::run::RunSnapshot;
use crate::util::error::{Error, Result};
use crate::workspace::{WorkEvent, WorkLog};

pub type Observer = Arc<dyn Fn(RecordSource, &JournalRecord) + Send + Sync>;

/// Where a record was written.
#[derive(Clone, Copy)]
pub struct RecordSource<'a> {
    /// The item whose own engine wrote it, or empty.
    pub item: &'a str,
    pub folder: &'a Path,
}

impl<'a> From<&'a RunFolder> for RecordSource<'a> {
    fn from(folder: &'a RunFolder) -> Self {
        Self {
            item: "",
            folder: folder.path(),
        }
    }
}

pub fn local_time(time: &ZonedDateTime) -> String {
    time.strftime("%Y-%m-%dT%H:%M:%S%:z").to_string()
}

pub struct Recorder {
    pub folder: RunFolder,
    observer: Observer,
    inner: Mutex<Inner>,
}

struct Inner {
    writer: JournalWriter,
    ledger: RunSnapshot,
    /// The machine took a step that could not be written, so the ledger must not be cached or stepped again.
    is_ahead: bool,
}

impl Recorder {
    pub fn create(folder: &RunFolder, start: RunStart, observer: Observer) -> Result<Self> {
        let mut writer = JournalWriter::open(folder, JournalPosition::default())?;
        let records = writer.append(
            Timestamp::now(),
            [RunEvent::Started(Box::new(start.clone())).into()],
        )?;
        writer.sync()?;
        observer(folder.into(), &records[0]);
        Ok(Self::new(
            folder,
            writer,
            RunSnapshot::begin(&records[0], &start),
            observer,
        ))
    }

    /// `None` if the run never started.
    pub fn open(folder: &RunFolder, observer: Observer) -> Result<Option<Self>> {
        journal::load(folder)?
            .map(|(ledger, position)| {
                Ok(Self::new(
                    folder,
                    JournalWriter::open(folder, position)?,
                    ledger,
                    observer,
                ))
            })
            .transpose()
    }

    fn new(
        folder: &RunFolder,
        writer: JournalWriter,
        ledger: RunSnapshot,
        observer: Observer,
    ) -> Self {
        Self {
            folder: folder.clone(),
            observer,
            inner: Mutex::new(Inner {
                writer,
                ledger,
                is_ahead: false,
            }),
        }
    }

    fn inner(&self) -> MutexGuard<'_, Inner> {
        self.inner.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn read<T>(&self, look: impl FnOnce(&RunSnapshot) -> T) -> T {
        look(&self.inner().ledger)
    }

    pub fn record(&self, event: impl Into<Event>) -> Result<()> {
        self.write(event.into(), true)
            .map(|record| (self.observer)((&self.folder).into(), &record))
    }

    /// For a copy of an event that another journal has already shown.
    pub fn record_unseen(&self, event: impl Into<Event>) -> Result<()> {
        self.write(event.into(), false).map(drop)
    }

    fn write(&self, event: Event, is_urgent: bool) -> Result<JournalRecord> {
        let Inner {
            writer,
            ledger,
            is_ahead,
        } = &mut *self.inner();
        let record = writer.append(Timestamp::now(), [event])?.remove(0);
        ledger.apply(&record)?;
        // The next intent syncs these along with itself.
        let can_wait = matches!(
            record.event,
            Event::Work(WorkEvent::Settled { .. })
                | Event::Run(
                    RunEvent::Counted { .. } | RunEvent::Notice { .. } | RunEvent::AgentReturned(_)
                )
        );
        if is_urgent && !can_wait {
            writer.sync()?;
        }
        if !*is_ahead {
            writer.checkpoint(ledger, !ledger.phase.is_active());
        }
        Ok(record)
    }

    /// Steps the machine. Its facts are durable before any effect that they announce.
    pub fn step(
        &self,
        program: &Program,
        context: &Arc<RunContext>,
        input: MachineInput,
    ) -> Result<(Vec<Fact>, Effect)> {
        let Inner {
            writer,
            ledger,
            is_ahead,
        } = &mut *self.inner();
        if *is_ahead {
            return Err(Error::untyped("the journal could not be written"));
        }
        let now = ZonedDateTime::now();
        let (state, step) = machine::step(
            program,
            context,
            std::mem::take(&mut ledger.machine),
            input,
            &local_time(&now),
        );
        (ledger.machine, *is_ahead) = (state, true);
        step.facts.iter().for_each(|fact| ledger.note(fact));
        let records = writer.append(now.timestamp(), step.facts.into_iter().map(Event::Fact))?;
        *is_ahead = false;
        if let Some(last) = records.last() {
            ledger.tick(last.at);
        }
        if step.effect != Effect::Continue {
            writer.sync()?;
        }
        writer.checkpoint(ledger, false);
        records
            .iter()
            .for_each(|record| (self.observer)((&self.folder).into(), record));
        let facts = records.into_iter().filter_map(|record| {
            if let Event::Fact(fact) = record.event {
                Some(fact)
            } else {
                None
            }
        });
        Ok((facts.collect(), step.effect))
    }
}

impl WorkLog for Recorder {
    fn record(&self, event: WorkEvent) -> Result<()> {
        self.record(Event::Work(event))
    }

    fn notice(&self, text: String) -> Result<()> {
        self.record(RunEvent::Notice {
            text,
            lasting: false,
        })
    }

    fn warn(&self, text: String) -> Result<()> {
        self.record(RunEvent::Notice {
            text,
            lasting: true,
        })
    }
}
