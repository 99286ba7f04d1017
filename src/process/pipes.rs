//! The engine's ends of a child's stdin, stdout and stderr.

use std::collections::VecDeque;
use std::io::{self, PipeReader, PipeWriter};

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::unix::pipe;

use crate::util::secrets::StreamMask;

const READ_BUFFER_BYTES: usize = 64 * 1024;

/// The reading end of a child's stdout or stderr.
pub(super) struct OutputPipe {
    receiver: pipe::Receiver,
    buffer: Vec<u8>,
    pub mask: StreamMask,
    pub is_open: bool,
}

impl OutputPipe {
    pub fn new(reader: PipeReader) -> io::Result<Self> {
        Ok(Self {
            receiver: pipe::Receiver::from_owned_fd(reader.into())?,
            buffer: Vec::with_capacity(READ_BUFFER_BYTES),
            mask: StreamMask::default(),
            is_open: true,
        })
    }

    /// Waits for the next bytes, and returns them with secrets masked. Nothing is lost if the wait
    /// is cancelled.
    pub async fn read(&mut self) -> Vec<u8> {
        let read = self.receiver.read_buf(&mut self.buffer).await;
        self.is_open = read.is_ok_and(|count| count > 0);
        let masked = self.mask.push(&self.buffer);
        self.buffer.clear();
        masked
    }
}

/// The writing end of a child's stdin, with the bytes that the child has not read yet. The default
/// is closed, and drops all that it is given.
#[derive(Default)]
pub(super) struct InputPipe {
    sender: Option<pipe::Sender>,
    pending: VecDeque<u8>,
}

impl InputPipe {
    pub fn new(writer: PipeWriter) -> io::Result<Self> {
        Ok(Self {
            sender: Some(pipe::Sender::from_owned_fd(writer.into())?),
            pending: VecDeque::new(),
        })
    }

    pub fn push(&mut self, bytes: Vec<u8>) {
        if self.sender.is_some() {
            self.pending.extend(bytes);
        }
    }

    pub fn has_pending(&self) -> bool {
        !self.pending.is_empty()
    }

    /// Waits until the child can take more, and writes as much as it takes. Nothing is lost if the
    /// wait is cancelled.
    pub async fn write(&mut self) {
        let Some(sender) = &mut self.sender else {
            return;
        };
        match sender.write(self.pending.as_slices().0).await {
            Ok(count) => drop(self.pending.drain(..count)),
            // The child has closed its stdin. How it ends says the rest.
            Err(_) => *self = Self::default(),
        }
    }
}
