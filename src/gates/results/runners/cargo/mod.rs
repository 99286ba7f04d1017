//! Observes `cargo test` and `cargo nextest run`, by reading what they print.
//!
//! A wrapper reads each run alone, even if the gate hides its output or runs several at once. The
//! gate's own output is read too, for a run that does not come through `PATH`, as from an xtask.

mod arguments;
mod doctests;
mod libtest;
mod messages;
mod nextest;
mod output;
mod suites;
#[cfg(test)]
mod tests;
mod wrapped;

use std::collections::HashSet;

pub use wrapped::run_wrapped;

use self::output::CargoOutput;
use super::wrapper::{Wrapper, copy_result};
use crate::gates::results::environment::GateEnvironment;
use crate::gates::results::model::TestResults;
use crate::gates::results::runner::{Observation, ObserverSetup, RunnerObserver, TestRunner};
use crate::util::error::Result;

pub const TOOL: &str = "cargo";

inventory::submit!(TestRunner { name: TOOL, start });

fn start(
    setup: ObserverSetup,
    environment: &mut GateEnvironment,
) -> Result<Box<dyn RunnerObserver>> {
    environment.set("NEXTEST_STATUS_LEVEL", "all");
    Ok(Box::new(CargoObserver {
        wrapper: Wrapper::install(TOOL, suites::MANIFEST, setup, environment)?,
        output: CargoOutput::of_gate(setup.root),
    }))
}

struct CargoObserver {
    wrapper: Wrapper,
    output: CargoOutput,
}

impl RunnerObserver for CargoObserver {
    fn read_line(&mut self, line: &str, _found: &mut Observation) {
        self.output.read_line(line);
    }

    fn finish(&mut self, _setup: ObserverSetup, found: &mut Observation) -> Result<()> {
        let reports = self.wrapper.reports()?;
        let wrapped: Vec<&TestResults> = reports
            .iter()
            .filter_map(|report| report.results.as_ref())
            .collect();
        for results in &wrapped {
            let all = found.results_mut();
            for (id, result) in results.iter() {
                copy_result(results, id, result.status, all);
            }
        }
        // The lines of a run that its wrapper could not read may be in any order.
        let is_in_order = wrapped.len() == reports.len();
        if let Some(printed) = self.output.finish().filter(|_| is_in_order) {
            add_unwrapped(printed, &wrapped, found);
        }
        Ok(())
    }
}

/// Adds the tests that only the gate's output shows. They are told by name alone, because a gate
/// that cuts or mixes the output of wrapped runs puts their tests under the wrong suites.
fn add_unwrapped(printed: TestResults, wrapped: &[&TestResults], found: &mut Observation) {
    let Some(all) = &mut found.results else {
        found.results = Some(printed);
        return;
    };
    let wrapped_tests = wrapped.iter().flat_map(|results| results.iter());
    let names: HashSet<&str> = wrapped_tests.map(|(id, _)| id.name).collect();
    for (id, result) in printed.iter() {
        let is_placed = !id.suite.is_empty() && !id.name.is_empty();
        if wrapped.is_empty() || (is_placed && !names.contains(id.name)) {
            copy_result(&printed, id, result.status, all);
        }
    }
}
