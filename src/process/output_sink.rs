//! Where a running child's output goes: to its log, and to its reader if it has one.

use std::ops::ControlFlow;
use std::time::Duration;

use super::capture::OutputCapture;
use super::launch::{Conversation, OutputReader};
use super::pipes::{InputPipe, OutputPipe};

/// How long a child that was asked to stop may take to answer.
const CANCEL_TIMEOUT: Duration = Duration::from_secs(2);

pub(super) struct OutputSink<'a, 'r> {
    pub capture: OutputCapture<'a>,
    pub reader: Option<&'r mut dyn OutputReader>,
}

impl OutputSink<'_, '_> {
    /// Takes the next bytes of stdout. `Break` means that the reader wants the child ended.
    pub fn take_stdout(&mut self, bytes: &[u8]) -> ControlFlow<()> {
        match &mut self.reader {
            Some(reader) if reader.copies_all_output() => {
                self.capture.log_and_excerpt(bytes);
                reader.read(bytes)
            }
            Some(reader) => {
                self.capture.log(bytes);
                reader.read(bytes)
            }
            None => {
                self.capture.log_and_excerpt(bytes);
                ControlFlow::Continue(())
            }
        }
    }

    pub fn conversation(&mut self) -> Option<&mut dyn Conversation> {
        self.reader.as_mut()?.as_conversation()
    }

    /// Asks a child that is in a conversation to stop, and goes on with the conversation until it
    /// has ended or [`CANCEL_TIMEOUT`] has passed.
    pub async fn cancel(&mut self, stdin: &mut InputPipe, stdout: &mut OutputPipe) {
        let request = self
            .conversation()
            .map(|it| it.cancel())
            .unwrap_or_default();
        if request.is_empty() {
            return;
        }
        stdin.push(request);
        let until_answered = async {
            while stdout.is_open {
                tokio::select! {
                    () = stdin.write(), if stdin.has_pending() => {}
                    bytes = stdout.read() => {
                        if self.take_stdout(&bytes).is_break() {
                            return;
                        }
                        stdin.push(self.conversation().map(|it| it.take_input()).unwrap_or_default());
                    }
                }
            }
        };
        // The child is ended next, whether or not it has answered.
        let _ = tokio::time::timeout(CANCEL_TIMEOUT, until_answered).await;
    }
}
