//! Watches one run of a gate for all the known test runners.

use std::ffi::OsString;
use std::ops::ControlFlow;

use super::environment::GateEnvironment;
use super::runner::{Observation, ObserverSetup, RunnerObserver, TestRunner};
use crate::util::error::Result;
use crate::util::text;

/// Watches one run of a gate.
///
/// Call `start` before the gate, `read_line` for each line that it prints, and then `finish`.
pub struct GateObserver<'a> {
    setup: ObserverSetup<'a>,
    runners: Vec<Box<dyn RunnerObserver>>,
    found: Observation,
}

impl<'a> GateObserver<'a> {
    /// Adds to `variables` whatever makes the runners report.
    pub fn start(
        setup: ObserverSetup<'a>,
        variables: &mut Vec<(String, OsString)>,
    ) -> Result<Self> {
        let mut environment = GateEnvironment(variables);
        let mut registered: Vec<&TestRunner> = inventory::iter::<TestRunner>().collect();
        registered.sort_by_key(|runner| runner.name);
        let mut runners = Vec::new();
        for runner in registered {
            runners.push((runner.start)(setup, &mut environment)?);
        }
        Ok(Self {
            setup,
            runners,
            found: Observation::default(),
        })
    }

    /// Returns `Break` if the gate will never exit by itself.
    pub fn read_line(&mut self, line: &[u8]) -> ControlFlow<()> {
        let line = text::printable(&String::from_utf8_lossy(line));
        for runner in &mut self.runners {
            runner.read_line(line.trim_end(), &mut self.found);
        }
        match self.found.watch_prompt {
            Some(_) => ControlFlow::Break(()),
            None => ControlFlow::Continue(()),
        }
    }

    pub fn finish(mut self) -> Result<Observation> {
        for runner in &mut self.runners {
            runner.finish(self.setup, &mut self.found)?;
        }
        Ok(self.found)
    }
}
