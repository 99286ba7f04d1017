//! One run that an engine is driving: its own run, or a child run in the same work tree.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::environment::Engine;
use super::notify;
use super::recorder::Recorder;
use crate::journal::step_file_stem;
use crate::language::definition::Ending;
use crate::machine::{Effect, Fact, MachineInput, PathGlobs, RunContext, WorkflowResult};
use crate::steps::{Halt, OrHalt};
use crate::util::json::JsonMap;
use crate::util::text;
use crate::workspace::WorkLog;

/// A run's journal, with what its machine needs in order to take a step.
pub struct ActiveRun<'a> {
    pub recorder: &'a Recorder,
    /// The run that called this one, if the same engine drives it.
    pub parent: Option<&'a ActiveRun<'a>>,
    pub context: Arc<RunContext>,
    /// The key of the run's workflow among the pinned files.
    pub workflow: &'a str,
    pub inputs: &'a JsonMap,
    /// Starts the names of a child run's steps, to set them apart from its parent's. The engine's
    /// own run has none.
    pub step_prefix: Option<String>,
    /// The globs of the runs above this one.
    pub inherited: PathGlobs,
    /// This run notifies the user of a blocked item. Otherwise the run above it does.
    pub notifies: bool,
}

impl ActiveRun<'_> {
    pub fn is_child(&self) -> bool {
        self.step_prefix.is_some()
    }

    /// Returns this run, and then each one above it that the same engine drives.
    pub fn and_parents(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |run| run.parent)
    }

    /// Returns the names of the live inputs that were edited, in this run or in one above it.
    pub fn edited_inputs(&self, engine: &Engine) -> BTreeSet<String> {
        let inherited = engine.item.map(|item| item.spec.edited_inputs.clone());
        let mut names = inherited.unwrap_or_default();
        for run in self.and_parents() {
            names.extend(run.recorder.read(|run| run.edited_inputs.clone()));
        }
        names
    }

    /// Returns a name for the step that is unique among all the runs in this work tree.
    pub fn step_name(&self, step: u64, state: &str) -> String {
        let prefix = self.step_prefix.as_deref().unwrap_or_default();
        format!("{prefix}{}", step_file_stem(step, state))
    }

    /// Returns the globs that apply now: those of the runs above, and then its own.
    pub fn paths(&self) -> PathGlobs {
        let own = self.recorder.read(|run| run.machine.paths());
        let mut paths = self.inherited.clone();
        paths.protect.extend(own.protect);
        paths.records.extend(own.records);
        paths.scratch.extend(own.scratch);
        paths
    }

    /// Gives the machine an input, and returns the effect that it asks for. A pause is a halt.
    pub fn step(&self, engine: &Engine, input: MachineInput) -> OrHalt<Effect> {
        let program = &engine.pinned.program;
        let (mut facts, effect) = self.recorder.step(program, &self.context, input)?;
        if effect == Effect::End && !self.is_child() {
            // The user hears of the end of the run itself when the engine stops.
            facts.pop();
        }
        for fact in &facts {
            if let Fact::Overlooked { state, reason } = fact {
                let reason = text::truncate(&text::one_line(reason), 300);
                engine.top.warn(format!(
                    "`{state}` failed, which does not change the ending: {reason}"
                ))?;
            }
            if let Fact::Closed(WorkflowResult {
                ending: Some(Ending::Blocked),
                reason,
                ..
            }) = fact
                && self.notifies
            {
                notify::item_blocked(engine, reason);
            }
        }
        match effect {
            Effect::Pause(reason) => Err(Halt::Pause(reason)),
            effect => Ok(effect),
        }
    }
}
