//! `loopcraft worker`, and the one place that knows whether this build has a fleet.

use clap::Args;

use super::Exit;
use crate::engine::{FleetOptions, ItemExecutor};
use crate::run::Project;
use crate::util::error::Result;

#[derive(Args)]
pub struct Worker {
    /// The Temporal server [default: TEMPORAL_ADDRESS]
    #[arg(long, value_name = "ADDRESS")]
    temporal: Option<String>,
    /// Items to work on at once
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..))]
    slots: u16,
    /// The git remote through which code and journals travel [default: the one that each run names]
    #[arg(long, value_name = "REMOTE")]
    exchange: Option<String>,
}

impl Worker {
    pub fn execute(self) -> Result<Exit> {
        serve(
            &FleetOptions {
                address: self.temporal.unwrap_or_default(),
                exchange: self.exchange,
            },
            self.slots.into(),
        )
        .map(|()| Exit::Done)
    }
}

#[cfg(feature = "temporal")]
use crate::fleet::serve;

#[cfg(feature = "temporal")]
pub fn hire(fleet: &FleetOptions, project: &Project) -> Result<Box<dyn ItemExecutor>> {
    Ok(Box::new(crate::fleet::Coordinator::new(fleet, project)?))
}

#[cfg(not(feature = "temporal"))]
fn serve<T>(_: &FleetOptions, _: usize) -> Result<T> {
    Err(crate::util::error::Error::untyped(
        "this loopcraft was built without the `temporal` feature, which a fleet needs",
    )
    .hint("In a checkout of loopcraft, run: cargo install --locked --features temporal --path ."))
}

#[cfg(not(feature = "temporal"))]
pub fn hire(fleet: &FleetOptions, _: &Project) -> Result<Box<dyn ItemExecutor>> {
    serve(fleet, 0)
}
