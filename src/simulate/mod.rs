//! Runs the real machine with no effects at all, for a workflow's test cases and for dry runs.

mod case;
mod expectations;
mod lint;
mod position;
mod script;
mod simulation;
mod step;
mod suite;
mod test_file;

#[cfg(test)]
pub use case::Cases;
pub use simulation::{Simulator, Stop, play};
pub use step::{SimulatedStep, made_up};
pub use suite::Suite;
