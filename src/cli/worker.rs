//! `loopcraft worker` serves a fleet. Only this file knows whether the build can use a fleet.

use clap::Args;

use super::exit::Exit;
use crate::engine::{FleetOptions, ItemExecutor};
#[cfg(feature = "temporal")]
use crate::fleet::{self, Coordinator, WorkerOutput};
use crate::run::Project;
use crate::util::error::Result;
#[cfg(not(feature = "temporal"))]
use crate::util::error::{Error, ErrorKind};
#[cfg(feature = "temporal")]
use crate::view::{self, watch};

#[derive(Args)]
pub struct WorkerCommand {
    /// The Temporal server [default: TEMPORAL_ADDRESS]
    #[arg(long, value_name = "ADDRESS")]
    temporal: Option<String>,
    /// Items to work on at once
    #[arg(long, value_name = "N", default_value_t = 1)]
    #[arg(value_parser = clap::value_parser!(u16).range(1..))]
    slots: u16,
    /// The git remote through which code and journals travel [default: the one that each run names]
    #[arg(long, value_name = "REMOTE")]
    exchange: Option<String>,
}

impl WorkerCommand {
    pub fn execute(self) -> Result<Exit> {
        let options = FleetOptions {
            address: self.temporal.filter(|address| !address.is_empty()),
            exchange: self.exchange,
        };
        serve(&options, self.slots.into())?;
        Ok(Exit::Done)
    }
}

/// Returns the executor that sends a run's items to a fleet. The engine is given this function,
/// because it may not import the fleet.
#[cfg(feature = "temporal")]
pub fn connect_fleet(options: &FleetOptions, project: &Project) -> Result<Box<dyn ItemExecutor>> {
    Ok(Box::new(Coordinator::new(options, project)?))
}

#[cfg(feature = "temporal")]
fn serve(options: &FleetOptions, slots: usize) -> Result<()> {
    let output = WorkerOutput {
        print_line: |line| view::eprint(line),
        print_error: view::print_error,
        new_observer: || watch::observer(watch::Verbosity::LinesOnly),
    };
    fleet::serve(options, slots, output)
}

#[cfg(not(feature = "temporal"))]
pub fn connect_fleet(_: &FleetOptions, _: &Project) -> Result<Box<dyn ItemExecutor>> {
    Err(built_without_fleet())
}

#[cfg(not(feature = "temporal"))]
fn serve(_: &FleetOptions, _slots: usize) -> Result<()> {
    Err(built_without_fleet())
}

#[cfg(not(feature = "temporal"))]
fn built_without_fleet() -> Error {
    let message = "this loopcraft was built without the `temporal` feature, which a fleet needs";
    let hint = "In a checkout of loopcraft, run: \
                cargo install --locked --features temporal --path .";
    Error::new(ErrorKind::Usage, message).hint(hint)
}
