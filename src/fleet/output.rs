//! How a worker shows what it does.

use crate::engine::Observer;
use crate::util::error::Error;

/// The functions through which a worker prints. The command line supplies them, because the fleet
/// may not import the views.
#[derive(Clone, Copy)]
pub struct WorkerOutput {
    pub print_line: fn(&str),
    pub print_error: fn(&Error),
    /// Makes the observer that shows the journal records of one attempt.
    pub new_observer: fn() -> Observer,
}
