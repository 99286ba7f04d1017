//! Learns each test's result from a gate, without changing the gate's command.
//!
//! A [`GateObserver`] watches one run of one gate, and gives [`TestResults`]. It does so through
//! the files in `runners/`, each of which knows one test runner.

mod environment;
mod junit;
mod model;
mod observer;
mod runner;
mod runners;

pub use junit::JunitReports;
pub use model::{TestId, TestResult, TestResults, TestStatus};
pub use observer::GateObserver;
pub use runner::{Observation, ObserverSetup};
