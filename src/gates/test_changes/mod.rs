//! Notices when the work changes the tests that it is measured by.
//!
//! [`TestChanges`] lists such changes, and can put the original tests back for one run of the
//! gates. The other files each recognise one thing by its name or text: a test file, a test, a
//! test setting in a manifest, or a script that a gate runs.

mod commands;
mod conventions;
mod declarations;
mod edit;
mod manifests;
mod survey;

pub use conventions::TestPaths;
pub use survey::{TestChanges, write_diff_of};
