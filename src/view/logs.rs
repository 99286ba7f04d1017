//! The view of `loopcraft logs`: a run's progress, with each prompt, reply and output in its place.

use std::collections::HashMap;
use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};

use super::formatting::{ending_name, local_time, with_item_prefix};
use super::output::{OutputFormat, print, print_json_line};
use super::progress::ProgressLines;
use crate::agents;
use crate::journal::{
    self, CallRecord, Event, JournalPosition, JournalRecord, RunEvent, RunFolder, step_path_prefix,
};
use crate::machine::Fact;
use crate::run::timeline::{AgentCallFiles, TimelineStep, followed_up_item, is_isolated_item};
use crate::util::error::Result;
use crate::util::ids::ItemPath;
use crate::util::text;

/// A longer line of a log is printed in pieces, so that it never has to fit in memory.
const MAX_LINE_BYTES: u64 = 64 * 1024;

/// Prints a run's journal, with the journals of its child runs in their places.
///
/// Call [`Self::print_new_records`] and then [`Self::finish`]. To follow a run that is still going,
/// first call `print_new_records` and [`Self::print_new_output`] repeatedly. Files are read in
/// pieces, so memory does not grow with the run.
pub struct LogPrinter {
    folder: RunFolder,
    format: OutputFormat,
    /// The end of the records that have been printed.
    position: JournalPosition,
    progress: ProgressLines,
    has_ended: bool,
    /// The number of the step that was entered last.
    latest_step: u64,
    /// The prefix for the lines of an item that has its own worktree, since they mix with others.
    item: Option<ItemPath>,
    /// The printers of the current step's child runs.
    children: Vec<LogPrinter>,

    // The next two outlast a step that is suspended, so that what it printed is still shown.
    /// The log of the latest step, until it has been printed to its end.
    pending_step_log: Option<String>,
    /// The files of the latest agent call, until its reply or its log has been printed.
    pending_call: Option<AgentCallFiles>,

    /// The number of bytes that have been printed of each log that is still growing.
    printed_bytes: HashMap<String, u64>,
    /// The growing log whose heading has been printed.
    log_with_heading: Option<String>,
}

#[derive(Clone, Copy, PartialEq)]
enum LogFileState {
    /// More may be written, so a last line that has no line break is left for later.
    Growing,
    Complete,
}

impl LogPrinter {
    pub fn new(folder: RunFolder, format: OutputFormat) -> Self {
        Self {
            folder,
            format,
            position: JournalPosition::default(),
            progress: ProgressLines::default(),
            has_ended: false,
            latest_step: 0,
            item: None,
            children: Vec::new(),
            pending_step_log: None,
            pending_call: None,
            printed_bytes: HashMap::new(),
            log_with_heading: None,
        }
    }

    /// Prints the records that have been added since the last call.
    pub fn print_new_records(&mut self) -> Result<()> {
        let journal = self.folder.journal();
        if !journal.exists() {
            return Ok(());
        }
        self.position = journal::replay(&journal, self.position, |record| {
            self.print_record(&record)?;
            Ok(true)
        })?;
        self.print_new_records_of_children()
    }

    /// Prints the whole lines that the current step has written since the last call. For an agent,
    /// it prints what the agent is doing.
    pub fn print_new_output(&mut self) {
        for child in self.running_children() {
            child.print_new_output();
        }
        let is_agent = self.pending_call.is_some();
        let log = match (&self.pending_call, &self.pending_step_log) {
            (Some(call), _) => call.log(),
            (None, Some(log)) => log.clone(),
            (None, None) => return,
        };
        let mut has_heading = self.log_with_heading.as_ref() == Some(&log);
        self.print_rest_of_file(&log, LogFileState::Growing, |line| {
            let line = if is_agent {
                agents::describe_activity(line)?
            } else {
                line.to_owned()
            };
            let heading = if has_heading { "" } else { "    ┌ output\n" };
            has_heading = true;
            Some(format!("{heading}    │ {line}"))
        });
        self.log_with_heading = has_heading.then_some(log);
    }

    /// Prints what the steps that have not finished have written.
    pub fn finish(&mut self) {
        for child in &mut self.children {
            child.finish();
        }
        self.print_pending_logs();
    }

    fn running_children(&mut self) -> impl Iterator<Item = &mut Self> {
        self.children.iter_mut().filter(|child| !child.has_ended)
    }

    fn print_new_records_of_children(&mut self) -> Result<()> {
        for child in self.running_children() {
            child.print_new_records()?;
        }
        Ok(())
    }

    fn print_record(&mut self, record: &JournalRecord) -> Result<()> {
        self.print_new_records_of_children()?;
        if !self.is_copy_from_child(&record.event) {
            match self.format {
                OutputFormat::Json => print_json_line(record),
                OutputFormat::Text => self.print_as_text(record),
            }
        }
        match &record.event {
            Event::Run(RunEvent::Started(start)) if is_isolated_item(start) => {
                self.item = Some(ItemPath::new(self.folder.id().as_str()));
            }
            Event::Run(RunEvent::Item { folder, .. }) => {
                self.add_child(RunFolder::at(self.folder.file(folder)));
            }
            Event::Run(RunEvent::Ended { .. }) => self.has_ended = true,
            Event::Fact(Fact::Finished { .. }) => self.children.clear(),
            _ => {}
        }
        Ok(())
    }

    /// A child run's agent calls and waits are in its parent's journal too, but are printed once.
    fn is_copy_from_child(&self, event: &Event) -> bool {
        !self.children.is_empty()
            && matches!(
                event,
                Event::Run(
                    RunEvent::AgentCalled(_)
                        | RunEvent::MemberCalled(_)
                        | RunEvent::MemberReturned { .. }
                        | RunEvent::WaitBegan { .. }
                        | RunEvent::WaitEnded
                        | RunEvent::AgentReturned(_)
                        | RunEvent::BackingOff { .. }
                        | RunEvent::Woke
                )
            )
    }

    fn add_child(&mut self, folder: RunFolder) {
        // A child run that is resumed is announced again.
        if self.children.iter().any(|child| child.folder == folder) {
            return;
        }
        // A follow-up takes the prefix of its item, if that has one.
        let followed_up = followed_up_item(folder.path());
        let mut printer = Self::new(folder, self.format);
        if self.children.iter().any(|child| child.item == followed_up) {
            printer.item = followed_up;
        }
        self.children.push(printer);
    }

    fn print_as_text(&mut self, record: &JournalRecord) {
        let description = self.progress.describe(record);
        match &record.event {
            Event::Fact(Fact::Entered(entry)) => {
                self.latest_step = entry.step;
                let step = self.progress.timeline().current_step();
                self.pending_step_log = step.map(TimelineStep::log);
            }
            Event::Fact(Fact::Finished { result, .. }) => {
                self.print_pending_logs();
                for member in &result.members {
                    let log = format!("{}.log", step_path_prefix(self.latest_step, &member.state));
                    self.print_file(&format!("output of {}", member.state), &log);
                }
            }
            Event::Run(RunEvent::AgentCalled(call)) => {
                self.print_prompt(call);
                self.pending_call = Some(AgentCallFiles::new(&call.files));
            }
            Event::Run(RunEvent::AgentReturned(_)) => {
                if let Some(call) = self.pending_call.take() {
                    self.print_reply("reply", &call);
                }
            }
            Event::Run(RunEvent::MemberCalled(call)) => self.print_prompt(call),
            Event::Run(RunEvent::MemberReturned { state, files, .. }) => {
                self.print_reply(&format!("reply for {state}"), &AgentCallFiles::new(files));
            }
            _ => {}
        }
        if let Some(text) = description.or_else(|| describe_stop(&record.event)) {
            let time = local_time(record.at, "%H:%M:%S");
            print(format!("{time} {}", self.with_prefix(&text)));
        }
    }

    fn print_prompt(&mut self, call: &CallRecord) {
        let heading = format!("prompt for the {}, {}", call.role, call.agent);
        self.print_file(&heading, &AgentCallFiles::new(&call.files).prompt());
    }

    /// Prints the reply to an agent call, or the agent's whole output if it gave none.
    fn print_reply(&mut self, title: &str, call: &AgentCallFiles) {
        if self.has_content(&call.reply()) {
            let heading = format!("{title} (all it printed is in {})", call.log());
            self.print_file(&heading, &call.reply());
        } else {
            self.print_file("output", &call.log());
        }
    }

    fn print_pending_logs(&mut self) {
        if let Some(call) = self.pending_call.take() {
            self.print_file("output", &call.log());
        }
        if let Some(log) = self.pending_step_log.take() {
            self.print_file("output", &log);
        }
    }

    /// Prints a complete file under a heading, or only its rest if it was printed as it grew.
    fn print_file(&mut self, heading: &str, file: &str) {
        let has_begun = self.printed_bytes.get(file).is_some_and(|bytes| *bytes > 0);
        if !has_begun && self.has_content(file) {
            print(self.with_prefix(&format!("    ┌ {heading}")));
        }
        let quote = |line: &str| Some(format!("    │ {line}"));
        self.print_rest_of_file(file, LogFileState::Complete, quote);
    }

    /// Prints what `render` makes of each line of `file` that has not been printed yet.
    fn print_rest_of_file(
        &mut self,
        file: &str,
        state: LogFileState,
        mut render: impl FnMut(&str) -> Option<String>,
    ) {
        let Ok(opened) = File::open(self.folder.file(file)) else {
            return;
        };
        let mut reader = BufReader::new(opened);
        let printed = self.printed_bytes.remove(file).unwrap_or(0);
        let mut offset = reader.seek(SeekFrom::Start(printed)).unwrap_or(0);
        let mut line = Vec::new();
        loop {
            line.clear();
            let mut limited = reader.by_ref().take(MAX_LINE_BYTES);
            let length = limited.read_until(b'\n', &mut line).unwrap_or(0) as u64;
            let is_partial = !line.ends_with(b"\n") && length < MAX_LINE_BYTES;
            if length == 0 || (is_partial && state == LogFileState::Growing) {
                break;
            }
            if let Some(text) = render(String::from_utf8_lossy(&line).trim_end()) {
                print(self.with_prefix(&text).trim_end());
            }
            offset += length;
        }
        if state == LogFileState::Growing {
            self.printed_bytes.insert(file.to_owned(), offset);
        }
    }

    fn has_content(&self, file: &str) -> bool {
        let metadata = self.folder.file(file).metadata();
        metadata.is_ok_and(|metadata| metadata.len() > 0)
    }

    fn with_prefix(&self, text: &str) -> String {
        with_item_prefix(self.item.as_ref(), text)
    }
}

/// Describes an event that stops the run. Live progress leaves these to the summary.
fn describe_stop(event: &Event) -> Option<String> {
    let Event::Run(event) = event else {
        return None;
    };
    match event {
        RunEvent::Ended { ending, .. } => Some(ending_name(*ending)),
        RunEvent::Paused { reason, .. } => Some(format!("paused: {reason}")),
        RunEvent::Waiting { question, .. } => Some(format!("waiting: {question}")),
        RunEvent::HandedOver(handover) => {
            let prompt = text::indent(handover.say.as_ref()?, "    │ ");
            Some(format!("to the session:\n{prompt}"))
        }
        _ => None,
    }
}
