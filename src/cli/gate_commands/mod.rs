//! What `init` and `doctor` both need of a gate: which programs it reaches, whether it will ever
//! exit, and a way to run it outside a run.

mod calls;
mod launchers;
mod project_folder;
mod recipes;
mod runner;
mod watch_mode;

pub use calls::{Call, Task, calls_of};
pub use project_folder::ProjectFolder;
pub use recipes::RecipeFile;
pub use runner::{CommandRunner, GatePlace, GateRun};
pub use watch_mode::{WatchMode, find_watch_mode};
