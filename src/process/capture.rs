//! Keeping the start and the end of a process's output, which may be endless.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

use crate::util::error::{IoContext, Result};
use crate::util::{limits, text};

/// The last bytes of a stream, and the number of bytes that came before them.
pub(super) struct TailBuffer {
    bytes: VecDeque<u8>,
    capacity: usize,
    dropped_bytes: u64,
}

impl TailBuffer {
    pub fn new(capacity: usize) -> Self {
        Self {
            bytes: VecDeque::new(),
            capacity,
            dropped_bytes: 0,
        }
    }

    pub fn push(&mut self, bytes: &[u8]) {
        self.bytes.extend(bytes);
        let excess = self.bytes.len().saturating_sub(self.capacity);
        self.bytes.drain(..excess);
        self.dropped_bytes += excess as u64;
    }

    pub fn is_complete(&self) -> bool {
        self.dropped_bytes == 0
    }

    /// Returns the kept bytes. If any were dropped, a mark in front says how many.
    pub fn contents(&self) -> Vec<u8> {
        let mut contents = self.cut_mark();
        contents.extend(&self.bytes);
        contents
    }

    /// Returns the mark that says how many bytes were dropped. It is empty if none were.
    fn cut_mark(&self) -> Vec<u8> {
        if self.is_complete() {
            return Vec::new();
        }
        text::cut_notice(self.dropped_bytes).into_bytes()
    }
}

/// Writes a process's log file, and keeps a shorter excerpt for the journal.
///
/// The start of the log is written as it arrives. Its end is written by [`OutputCapture::finish`].
pub(super) struct OutputCapture<'a> {
    log_path: &'a Path,
    /// The log file once it has been opened, or the first error in opening or writing it.
    log_file: Option<io::Result<File>>,
    logged_bytes: usize,
    log_tail: TailBuffer,
    excerpt_head: Vec<u8>,
    excerpt_tail: TailBuffer,
}

impl<'a> OutputCapture<'a> {
    pub fn new(log_path: &'a Path) -> Self {
        Self {
            log_path,
            log_file: None,
            logged_bytes: 0,
            log_tail: TailBuffer::new(limits::LOG_TAIL_BYTES),
            excerpt_head: Vec::new(),
            excerpt_tail: TailBuffer::new(limits::OUTPUT_TAIL_BYTES),
        }
    }

    pub fn log(&mut self, bytes: &[u8]) {
        let room = limits::LOG_HEAD_BYTES - self.logged_bytes;
        let (head, tail) = bytes.split_at(bytes.len().min(room));
        self.write_to_log(head);
        self.logged_bytes += head.len();
        self.log_tail.push(tail);
    }

    pub fn log_and_excerpt(&mut self, bytes: &[u8]) {
        self.log(bytes);
        let room = limits::OUTPUT_HEAD_BYTES - self.excerpt_head.len();
        let (head, tail) = bytes.split_at(bytes.len().min(room));
        self.excerpt_head.extend(head);
        self.excerpt_tail.push(tail);
    }

    fn write_to_log(&mut self, bytes: &[u8]) {
        if bytes.is_empty() {
            return;
        }
        let open = || {
            File::options()
                .create(true)
                .append(true)
                .open(self.log_path)
        };
        let log_file = self.log_file.get_or_insert_with(open);
        if let Ok(file) = log_file
            && let Err(error) = file.write_all(bytes)
        {
            *log_file = Err(error);
        }
    }

    /// Completes the log and returns the excerpt. Fails if any write to the log failed.
    pub fn finish(mut self) -> Result<String> {
        // The log's tail is large, so it is written without the copy that `contents` makes.
        self.write_to_log(&self.log_tail.cut_mark());
        let mut log_tail = std::mem::take(&mut self.log_tail.bytes);
        self.write_to_log(log_tail.make_contiguous());
        if let Some(log_file) = self.log_file {
            log_file.cannot("write", self.log_path)?;
        }
        let mut excerpt = self.excerpt_head;
        excerpt.extend(self.excerpt_tail.contents());
        let excerpt = text::printable(&String::from_utf8_lossy(&excerpt));
        Ok(excerpt.trim_end().to_owned())
    }
}
