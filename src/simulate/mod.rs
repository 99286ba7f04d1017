//! Running the real machine with no effect at all: a workflow's test cases, and dry runs.

mod case;
mod lint;
mod play;
mod suite;

#[cfg(test)]
pub use case::Cases;
pub use play::{SimulatedStep, Simulator, Stop, made_up, play};
pub use suite::Suite;
