//! Observes a tool through a script of the same name that is first on the gate's `PATH`.
//!
//! The script starts loopcraft again, which runs the real tool, passes its output on, and leaves a
//! report. The real tool gets the `PATH` that it would have had, so its caches stay valid, and a
//! run of the tool that one of its tests starts is left alone.

mod call;
mod install;
mod relay;
mod report;

pub use call::{WRAPPER_COMMAND, WrappedCall};
pub use install::{Wrapper, folders_with};
pub use relay::{Lines, OutputSink, Pipes, Stream, has_one_output, relay};
pub use report::{WrapperReport, copy_result};
