//! Observes `go test`, through a wrapper that asks it for JSON.
//!
//! `GOFLAGS` cannot do this. It reaches `go vet` and the go commands that tests run, it hides what
//! `go env -w` has set, and many Makefiles put `$(GOFLAGS)` on the command line of `go build`.

mod arguments;
mod events;
mod packages;
mod printing;
mod wrapped;

pub use wrapped::run_wrapped;

use super::wrapper::{Wrapper, WrapperReport, copy_result};
use crate::gates::results::environment::GateEnvironment;
use crate::gates::results::model::{TestId, TestStatus};
use crate::gates::results::runner::{Observation, ObserverSetup, RunnerObserver, TestRunner};
use crate::util::error::Result;

pub const TOOL: &str = "go";

inventory::submit!(TestRunner { name: TOOL, start });

fn start(
    setup: ObserverSetup,
    environment: &mut GateEnvironment,
) -> Result<Box<dyn RunnerObserver>> {
    let wrapper = Wrapper::install(TOOL, "go.mod", setup, environment)?;
    Ok(Box::new(GoObserver { wrapper }))
}

struct GoObserver {
    wrapper: Wrapper,
}

impl RunnerObserver for GoObserver {
    fn finish(&mut self, _setup: ObserverSetup, found: &mut Observation) -> Result<()> {
        let reports = self.wrapper.reports()?;
        for results in reports.iter().filter_map(|report| report.results.as_ref()) {
            let all = found.results_mut();
            for (id, result) in results.iter() {
                let status = match result.status {
                    TestStatus::Failed if passed_on_retry(&reports, id) => TestStatus::Passed,
                    status => status,
                };
                copy_result(results, id, status, all);
            }
        }
        Ok(())
    }
}

fn passed_on_retry(reports: &[WrapperReport], id: TestId) -> bool {
    let retries = reports.iter().filter(|report| report.is_retry);
    retries
        .filter_map(|report| report.results.as_ref())
        .any(|results| results.status(id) == Some(TestStatus::Passed))
}
