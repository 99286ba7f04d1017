//! Keeping a bounded part of output that may be endless.

use std::collections::VecDeque;
use std::fs::{File, OpenOptions};
use std::io::Write;
use std::path::Path;

use super::OutputReader;
use crate::util::error::{IoContext, Result};
use crate::util::{limits, text};

/// The last bytes of a stream, and how many went before them.
struct Tail {
    bytes: VecDeque<u8>,
    size: usize,
    cut: u64,
}

impl Tail {
    fn new(size: usize) -> Self {
        Self {
            bytes: VecDeque::new(),
            size,
            cut: 0,
        }
    }

    fn push(&mut self, bytes: &[u8]) {
        self.bytes.extend(bytes);
        let excess = self.bytes.len().saturating_sub(self.size);
        self.bytes.drain(..excess);
        self.cut += excess as u64;
    }

    fn marked(&self) -> Vec<u8> {
        let mark = if self.cut > 0 {
            text::cut_mark(self.cut)
        } else {
            String::new()
        };
        mark.bytes().chain(self.bytes.iter().copied()).collect()
    }
}

/// Writes the log, and keeps an excerpt for the journal.
pub struct Capture<'a> {
    path: &'a Path,
    log: Option<std::io::Result<File>>,
    logged: usize,
    log_tail: Tail,
    head: Vec<u8>,
    tail: Tail,
}

impl<'a> Capture<'a> {
    pub fn new(path: &'a Path) -> Self {
        Self {
            path,
            log: None,
            logged: 0,
            log_tail: Tail::new(limits::LOG_TAIL_BYTES),
            head: Vec::new(),
            tail: Tail::new(limits::OUTPUT_TAIL_BYTES),
        }
    }

    pub fn push(&mut self, bytes: &[u8], is_excerpted: bool) {
        let (now, later) = bytes.split_at(bytes.len().min(limits::LOG_HEAD_BYTES - self.logged));
        self.write(now);
        self.logged += now.len();
        self.log_tail.push(later);
        if is_excerpted {
            let (head, tail) =
                bytes.split_at(bytes.len().min(limits::OUTPUT_HEAD_BYTES - self.head.len()));
            self.head.extend(head);
            self.tail.push(tail);
        }
    }

    fn write(&mut self, bytes: &[u8]) {
        if !bytes.is_empty() {
            let log = self
                .log
                .take()
                .unwrap_or_else(|| OpenOptions::new().create(true).append(true).open(self.path));
            self.log = Some(log.and_then(|mut file| file.write_all(bytes).map(|()| file)));
        }
    }

    pub fn finish(mut self) -> Result<String> {
        self.write(&self.log_tail.marked());
        self.log.transpose().cannot("write", self.path)?;
        self.head.extend(self.tail.marked());
        Ok(text::printable(&String::from_utf8_lossy(&self.head))
            .trim_end()
            .to_owned())
    }
}

/// All of stdout, for parsing, up to a limit past which only the end is kept.
pub struct BoundedBuffer(Tail);

impl Default for BoundedBuffer {
    fn default() -> Self {
        Self(Tail::new(limits::PARSED_BYTES))
    }
}

impl BoundedBuffer {
    pub fn is_whole(&self) -> bool {
        self.0.cut == 0
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.0.marked()).into_owned()
    }
}

impl OutputReader for BoundedBuffer {
    fn read(&mut self, bytes: &[u8]) -> bool {
        self.0.push(bytes);
        true
    }
}

/// Hands on whole lines, and drops any that is too long to parse.
pub struct LineReader<F> {
    line: Vec<u8>,
    is_too_long: bool,
    take: F,
}

impl<F: FnMut(&[u8]) -> bool> LineReader<F> {
    pub fn new(take: F) -> Self {
        Self {
            line: Vec::new(),
            is_too_long: false,
            take,
        }
    }
}

impl<F: FnMut(&[u8]) -> bool> OutputReader for LineReader<F> {
    fn read(&mut self, bytes: &[u8]) -> bool {
        let mut goes_on = true;
        for piece in bytes.split_inclusive(|byte| *byte == b'\n') {
            self.is_too_long |= self.line.len() + piece.len() > limits::PARSED_BYTES;
            if !self.is_too_long {
                self.line.extend(piece);
            }
            if piece.ends_with(b"\n") {
                goes_on &= std::mem::take(&mut self.is_too_long) || (self.take)(&self.line);
                self.line.clear();
            }
        }
        goes_on
    }
}
