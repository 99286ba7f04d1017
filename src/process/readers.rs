//! Two ways to read a child's stdout in limited memory: all at once, or line by line.

use std::ops::ControlFlow;

use super::capture::TailBuffer;
use super::launch::OutputReader;
use crate::util::limits;

/// Collects all of stdout, for parsing. Beyond a limit, only the end is kept.
pub struct BoundedBuffer(TailBuffer);

impl Default for BoundedBuffer {
    fn default() -> Self {
        Self(TailBuffer::new(limits::PARSED_BYTES))
    }
}

impl BoundedBuffer {
    /// Returns whether the output stayed within the limit, so that nothing was dropped.
    pub fn is_complete(&self) -> bool {
        self.0.is_complete()
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.0.contents()).into_owned()
    }
}

impl OutputReader for BoundedBuffer {
    fn read(&mut self, bytes: &[u8]) -> ControlFlow<()> {
        self.0.push(bytes);
        ControlFlow::Continue(())
    }
}

/// Passes each complete line of stdout to a function, and drops lines that are too long to parse.
pub struct LineReader<F> {
    line: Vec<u8>,
    is_too_long: bool,
    copies_all_output: bool,
    on_line: F,
}

impl<F: FnMut(&[u8]) -> ControlFlow<()>> LineReader<F> {
    pub fn new(on_line: F) -> Self {
        Self {
            line: Vec::new(),
            is_too_long: false,
            copies_all_output: false,
            on_line,
        }
    }

    /// Makes a reader that sees the lines of stderr too, and leaves the output in the result.
    pub fn of_all_output(on_line: F) -> Self {
        Self {
            copies_all_output: true,
            ..Self::new(on_line)
        }
    }

    /// Passes on the last line, which may have no newline at its end.
    pub fn finish(mut self) {
        // The process has ended, so it no longer matters whether the function wants more.
        let _ = self.read(b"\n");
    }
}

impl<F: FnMut(&[u8]) -> ControlFlow<()>> OutputReader for LineReader<F> {
    fn read(&mut self, bytes: &[u8]) -> ControlFlow<()> {
        let mut flow = ControlFlow::Continue(());
        for piece in bytes.split_inclusive(|byte| *byte == b'\n') {
            self.is_too_long |= self.line.len() + piece.len() > limits::PARSED_BYTES;
            if !self.is_too_long {
                self.line.extend(piece);
            }
            if piece.ends_with(b"\n") {
                // The lines that follow a `Break` are still passed on.
                if !self.is_too_long && (self.on_line)(&self.line).is_break() {
                    flow = ControlFlow::Break(());
                }
                self.line.clear();
                self.is_too_long = false;
            }
        }
        flow
    }

    fn copies_all_output(&self) -> bool {
        self.copies_all_output
    }
}
