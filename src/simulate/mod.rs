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
pub use case::TestFile;
pub use simulation::{SimulationEnd, Simulator, simulate_run};
pub use step::{SimulatedResult, SimulatedStep, default_result};
pub use suite::SuiteResult;
