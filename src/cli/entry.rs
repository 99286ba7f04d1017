//! The entry point: it prepares the process, runs the command, and reports its error.

use std::ffi::OsString;
use std::process::ExitCode;

use super::exit::Exit;
use super::{commands, json_error};
use crate::util::limits;
use crate::view;

/// Runs the command line of this process.
pub fn main() -> ExitCode {
    // By default, a thread's own heap grows one page at a time, and the memory that each step frees
    // is given back to the system, only to be faulted in again by the next step.
    // SAFETY: No other thread exists yet.
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    unsafe {
        libc::mallopt(libc::M_ARENA_MAX, 1);
        libc::mallopt(libc::M_TOP_PAD, 1 << 20);
    }
    let arguments: Vec<OsString> = std::env::args_os().collect();
    // The parsers recurse, and the limits on nesting assume this much stack. A new thread could
    // provide it too, but would slow down the start and every allocation.
    let result = if can_allocate(2 * limits::STACK_BYTES) {
        stacker::grow(limits::STACK_BYTES, || commands::dispatch(&arguments))
    } else {
        commands::dispatch(&arguments)
    };
    match result {
        Ok(exit) => exit.into(),
        Err(error) => {
            view::print_error(&error);
            json_error::print_if_requested(&error);
            Exit::Usage.into()
        }
    }
}

/// Tries an allocation, because `stacker` panics if a limit on memory refuses its stack.
fn can_allocate(bytes: usize) -> bool {
    let mut probe = Vec::<u8>::new();
    let succeeded = probe.try_reserve_exact(bytes).is_ok();
    std::hint::black_box(probe);
    succeeded
}
