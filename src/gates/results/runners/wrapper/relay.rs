//! Runs the real tool, and hands its output to whatever reads it and passes it on.

use std::io::{self, PipeReader, Read, Write};
use std::process::{Command, ExitStatus};

use rustix::event::{PollFd, PollFlags, Timespec, poll};

use crate::util::{limits, secrets, text};

const EXIT_CHECK_INTERVAL: Timespec = Timespec {
    tv_sec: 0,
    tv_nsec: 100_000_000,
};
/// A pipe holds no more than this, so anything beyond it was written after the tool had ended.
const MAX_PIPE_BYTES: usize = 1024 * 1024;

#[derive(Clone, Copy, PartialEq)]
pub enum Stream {
    Stdout,
    Stderr,
}

impl Stream {
    /// Writes to this process's own stream.
    pub fn write(self, bytes: &[u8]) -> io::Result<()> {
        match self {
            Self::Stdout => io::stdout().write_all(bytes).and(io::stdout().flush()),
            Self::Stderr => io::stderr().write_all(bytes),
        }
    }
}

/// Which of the tool's streams are read.
#[derive(Clone, Copy)]
pub enum Pipes {
    /// Both share one pipe, which keeps their order. It counts as stdout.
    Merged,
    Separate,
    OnlyStderr,
}

pub trait OutputSink {
    /// Takes the next bytes, and passes on those that the gate is to see.
    fn take(&mut self, stream: Stream, bytes: &[u8]) -> io::Result<()>;

    /// Is called once, after the last bytes.
    fn end(&mut self) -> io::Result<()>;
}

/// Returns whether this process's stdout and stderr go to the same place.
pub fn has_one_output() -> bool {
    match (
        rustix::fs::fstat(io::stdout()),
        rustix::fs::fstat(io::stderr()),
    ) {
        (Ok(out), Ok(err)) => out.st_dev == err.st_dev && out.st_ino == err.st_ino,
        _ => false,
    }
}

/// Runs the command to its end. It does not wait for a process that a test leaves running.
pub fn relay(
    mut command: Command,
    pipes: Pipes,
    sink: &mut impl OutputSink,
) -> io::Result<ExitStatus> {
    let mut open = connect(&mut command, pipes)?;
    let mut child = command.spawn()?;
    // The command holds the pipes' other ends, which would keep them from closing.
    drop(command);
    let mut buffer = vec![0; 64 * 1024];
    let mut bytes_after_exit = 0;
    while !open.is_empty() && bytes_after_exit <= 2 * MAX_PIPE_BYTES {
        let has_exited = child.try_wait()?.is_some();
        let ready = wait_for_output(&open)?;
        if has_exited && ready.is_empty() {
            break;
        }
        for index in ready.into_iter().rev() {
            let (stream, pipe) = &mut open[index];
            let count = pipe.read(&mut buffer)?;
            // If the gate has stopped reading, closing the pipe lets the tool find that out.
            if count == 0 || sink.take(*stream, &buffer[..count]).is_err() {
                open.remove(index);
            }
            if has_exited {
                bytes_after_exit += count;
            }
        }
    }
    // Nobody is left to tell if the last line cannot be passed on.
    let _ = sink.end();
    child.wait()
}

fn connect(command: &mut Command, pipes: Pipes) -> io::Result<Vec<(Stream, PipeReader)>> {
    let (reader, writer) = io::pipe()?;
    command.stderr(writer.try_clone()?);
    Ok(match pipes {
        Pipes::OnlyStderr => vec![(Stream::Stderr, reader)],
        Pipes::Merged => {
            command.stdout(writer);
            vec![(Stream::Stdout, reader)]
        }
        Pipes::Separate => {
            let (stdout_reader, stdout_writer) = io::pipe()?;
            command.stdout(stdout_writer);
            vec![(Stream::Stdout, stdout_reader), (Stream::Stderr, reader)]
        }
    })
}

/// Returns the positions of the pipes that can be read. After a short time it returns none.
fn wait_for_output(open: &[(Stream, PipeReader)]) -> io::Result<Vec<usize>> {
    let mut polled: Vec<PollFd> = open
        .iter()
        .map(|(_, pipe)| PollFd::new(pipe, PollFlags::IN))
        .collect();
    rustix::io::retry_on_intr(|| poll(&mut polled, Some(&EXIT_CHECK_INTERVAL)))?;
    let is_ready = |index: &usize| !polled[*index].revents().is_empty();
    Ok((0..polled.len()).filter(is_ready).collect())
}

/// Splits a stream into lines. A line that is too long to parse comes in several pieces.
#[derive(Default)]
pub struct Lines {
    unfinished: Vec<u8>,
}

impl Lines {
    /// Calls `on_line` for each line that `bytes` completes. The line keeps its line ending.
    pub fn split(&mut self, bytes: &[u8], mut on_line: impl FnMut(&[u8])) {
        for piece in bytes.split_inclusive(|byte| *byte == b'\n') {
            self.unfinished.extend(piece);
            if piece.ends_with(b"\n") || self.unfinished.len() > limits::PARSED_BYTES {
                self.end(&mut on_line);
            }
        }
    }

    /// Calls `on_line` for a last line that has no line ending.
    pub fn end(&mut self, mut on_line: impl FnMut(&[u8])) {
        if !self.unfinished.is_empty() {
            on_line(&self.unfinished);
            self.unfinished.clear();
        }
    }

    /// Returns a line as the engine would read it: with no secrets, colours or line ending.
    pub fn clean(line: &[u8]) -> String {
        let masked = secrets::mask(&String::from_utf8_lossy(line));
        let mut clean = text::printable(&masked);
        clean.truncate(clean.trim_end().len());
        clean
    }
}
