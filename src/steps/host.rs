//! The interface from a step back to the engine.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::Duration;

use jiff::Timestamp;

use super::halt::OrHalt;
use crate::journal::RunEvent;
use crate::language::definition::WhenEvent;
use crate::machine::RunContext;
use crate::run::Spend;
use crate::util::error::Result;
use crate::util::ids::TreeId;
use crate::util::json::Json;

/// What a step needs from the run that it is part of. The engine implements this.
pub trait StepHost: Sync {
    /// Adds an event to the run's journal.
    fn record(&self, event: RunEvent) -> Result<()>;

    /// Runs the workflows' `when` commands for `event`. Their templates see `details` as `event`.
    fn run_when_commands(&self, event: WhenEvent, details: &Json);

    /// Returns the folder in which notes from `loopcraft say` wait for a worker.
    fn notes_folder(&self) -> PathBuf;

    /// Returns what templates read as `run`, `config` and `item`.
    fn run_context(&self) -> &RunContext;

    /// Returns the names of the live inputs that have been edited during the run.
    fn edited_inputs(&self) -> BTreeSet<String>;

    /// Puts back the run's own files if they were edited during this step, and returns their names.
    /// The engine does so after every step, so this is for a step that must know before it ends.
    fn restore_run_files(&self) -> Result<Vec<String>>;

    /// Returns the folder in which the run keeps the results of its gates.
    fn results_folder(&self) -> PathBuf;

    /// Returns the digest that the journal has for a gate's latest outcome on `tree`.
    fn gate_outcome(&self, tree: &TreeId, is_base: bool, gate_key: &str) -> Option<String>;

    /// Returns what the run and its items have spent.
    fn spend(&self) -> Spend;

    /// Returns what is left of the run's time budget.
    fn time_left(&self) -> Duration;

    /// Halts if the run was told to stop or is out of time.
    fn check_for_stop(&self) -> OrHalt<()>;

    /// Halts if another agent call would exceed a budget. Otherwise returns the call's number.
    /// `member` is the state that calls, if it runs beside others.
    fn reserve_agent_call(&self, agent: &str, member: Option<&str>) -> OrHalt<u64>;

    /// Returns when the step with this name began to wait, under this engine or an earlier one.
    fn wait_began(&self, step_name: &str) -> Option<Timestamp>;
}
