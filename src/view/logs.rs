//! What was sent and what came back, in order.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};

use super::progress::{Progress, followed_up_in, of_item};
use super::{out, out_json};
use crate::journal::{self, Event, JournalPosition, JournalRecord, RunEvent, RunFolder};
use crate::machine::Fact;
use crate::steps::step_files;
use crate::util::error::Result;

/// Prints a journal piece by piece, with the journals of its items in their places.
pub struct Printer {
    folder: RunFolder,
    position: JournalPosition,
    as_json: bool,
    progress: Progress,
    /// The stem of the files of the step, and of the agent call, that are open.
    step: Option<String>,
    call: Option<String>,
    /// The items at work, whose own journals tell of their agent calls.
    children: Vec<Printer>,
    /// How much of each log has been shown while it grew.
    shown: HashMap<String, u64>,
    /// The growing log whose lines have been given their heading.
    titled: Option<String>,
    has_ended: bool,
    /// Set for an item that has a worktree of its own, since its lines mix with others'.
    name: String,
}

impl Printer {
    pub fn new(folder: RunFolder, as_json: bool) -> Self {
        Self {
            folder,
            position: JournalPosition::default(),
            as_json,
            progress: Progress::default(),
            step: None,
            call: None,
            children: Vec::new(),
            shown: HashMap::new(),
            titled: None,
            has_ended: false,
            name: String::new(),
        }
    }

    /// Prints whatever has been added since the last time.
    pub fn catch_up(&mut self) -> Result<()> {
        if !self.folder.journal().exists() {
            return Ok(());
        }
        self.position = journal::replay(&self.folder.journal(), self.position, |record| {
            self.show(&record).map(|()| true)
        })?;
        self.catch_up_child()
    }

    /// Shows the whole lines that the step in flight has printed since; of an agent, what it is doing.
    pub fn follow(&mut self) {
        self.children
            .iter_mut()
            .filter(|child| !child.has_ended)
            .for_each(Self::follow);
        let Some(log) = self
            .call
            .as_ref()
            .or(self.step.as_ref())
            .map(|stem| format!("{stem}.log"))
        else {
            return;
        };
        let is_call = self.call.is_some();
        let mut title = (self.titled.as_ref() != Some(&log)).then_some("    ┌ output\n");
        self.read_on(&log, false, |line| {
            let line = if is_call {
                crate::agents::activity(line)
            } else {
                Some(line.to_owned())
            };
            line.map(|line| format!("{}    │ {line}", title.take().unwrap_or_default()))
        });
        self.titled = title.is_none().then_some(log);
    }

    /// Prints the rest of a file, line by line.
    fn read_on(
        &mut self,
        file: &str,
        is_finished: bool,
        mut shown: impl FnMut(&str) -> Option<String>,
    ) {
        const LONGEST: u64 = 1 << 16;
        let Ok(mut opened) = std::fs::File::open(self.folder.file(file)) else {
            return;
        };
        let mut offset = opened
            .seek(SeekFrom::Start(self.shown.remove(file).unwrap_or(0)))
            .unwrap_or(0);
        let (mut reader, mut line) = (BufReader::new(opened), Vec::new());
        while let Ok(length @ 1..) = reader.by_ref().take(LONGEST).read_until(b'\n', &mut line)
            && (is_finished || line.ends_with(b"\n") || length as u64 == LONGEST)
        {
            shown(String::from_utf8_lossy(&line).trim_end())
                .into_iter()
                .for_each(|line| out(of_item(&self.name, &line).trim_end()));
            offset += length as u64;
            line.clear();
        }
        self.shown
            .extend((!is_finished).then(|| (file.to_owned(), offset)));
    }

    /// Also shows what the step in flight has printed.
    pub fn finish(&mut self) {
        self.children.iter_mut().for_each(Self::finish);
        self.show_open_logs();
    }

    fn catch_up_child(&mut self) -> Result<()> {
        self.children
            .iter_mut()
            .filter(|child| !child.has_ended)
            .try_for_each(Self::catch_up)
    }

    fn show(&mut self, record: &JournalRecord) -> Result<()> {
        self.catch_up_child()?;
        let is_childs = !self.children.is_empty()
            && matches!(
                record.event,
                Event::Run(
                    RunEvent::AgentCalled { .. }
                        | RunEvent::AgentReturned(_)
                        | RunEvent::BackingOff { .. }
                        | RunEvent::Woke
                )
            );
        match () {
            () if is_childs => {}
            () if self.as_json => out_json(record),
            () => self.narrate(record),
        }
        match &record.event {
            Event::Run(RunEvent::Item { folder, .. }) => {
                let folder = RunFolder::at(self.folder.file(folder));
                if self.children.iter().all(|child| child.folder != folder) {
                    let is_named =
                        |item: &&str| self.children.iter().any(|child| child.name == *item);
                    let name = followed_up_in(folder.path())
                        .filter(is_named)
                        .unwrap_or_default()
                        .to_owned();
                    self.children.push(Self {
                        name,
                        ..Self::new(folder, self.as_json)
                    });
                }
            }
            Event::Run(RunEvent::Started(start))
                if start
                    .worktree
                    .as_ref()
                    .is_some_and(|worktree| worktree.branch.is_none()) =>
            {
                self.name = self.folder.id().to_string()
            }
            Event::Run(RunEvent::Ended { .. }) => self.has_ended = true,
            Event::Fact(Fact::Finished { .. }) => self.children.clear(),
            _ => {}
        }
        Ok(())
    }

    fn narrate(&mut self, record: &JournalRecord) {
        match &record.event {
            Event::Fact(Fact::Entered(entry)) => {
                self.step = Some(step_files(entry.step, &entry.state))
            }
            Event::Fact(Fact::Finished { .. }) => self.show_open_logs(),
            Event::Run(RunEvent::AgentCalled {
                role, agent, files, ..
            }) => {
                self.quote(
                    &format!("prompt for the {role}, {agent}"),
                    &format!("{files}.prompt.md"),
                );
                self.call = Some(files.clone());
            }
            Event::Run(RunEvent::AgentReturned(_)) => {
                let files = self.call.take().unwrap_or_default();
                if !self.quote(
                    &format!("reply (all it printed is in {files}.log)"),
                    &format!("{files}.reply.md"),
                ) {
                    self.quote("output", &format!("{files}.log"));
                }
            }
            _ => {}
        }
        let stop = match &record.event {
            Event::Run(RunEvent::Ended { ending, .. }) => {
                Some(ending.map_or("error".into(), |ending| ending.to_string()))
            }
            Event::Run(RunEvent::Paused { reason, .. }) => Some(format!("paused: {reason}")),
            Event::Run(RunEvent::HandedOver(handover)) => handover.say.as_ref().map(|say| {
                format!(
                    "to the session:\n{}",
                    crate::util::text::indent(say, "    │ ")
                )
            }),
            Event::Run(RunEvent::Waiting { question, .. }) => Some(format!("waiting: {question}")),
            _ => None,
        };
        if let Some(line) = self.progress.describe(record).or(stop) {
            let line = of_item(&self.name, &line);
            out(format!(
                "{} {line}",
                record
                    .at
                    .to_zoned_datetime(jiff::tz::TimeZone::system())
                    .strftime("%H:%M:%S")
            ));
        }
    }

    fn show_open_logs(&mut self) {
        for stem in [self.call.take(), self.step.take()].into_iter().flatten() {
            self.quote("output", &format!("{stem}.log"));
        }
    }

    /// Returns whether there was anything to show.
    fn quote(&mut self, title: &str, file: &str) -> bool {
        let has_content = self
            .folder
            .file(file)
            .metadata()
            .is_ok_and(|found| found.len() > 0);
        if has_content && self.shown.get(file).is_none_or(|offset| *offset == 0) {
            out(of_item(&self.name, &format!("    ┌ {title}")));
        }
        self.read_on(file, true, |line| Some(format!("    │ {line}")));
        has_content
    }
}
