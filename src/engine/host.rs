//! The engine's answers to what a step may ask of the run that it is in.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::Duration;

use jiff::Timestamp;

use super::active_run::ActiveRun;
use super::environment::Engine;
use super::setup::now;
use super::{notify, run_files};
use crate::journal::RunEvent;
use crate::language::definition::WhenEvent;
use crate::machine::{self, RunContext};
use crate::run::Spend;
use crate::steps::{OrHalt, StepHost};
use crate::util::error::Result;
use crate::util::ids::{ItemPath, TreeId};
use crate::util::json::Json;

/// The [`StepHost`] of a real run.
pub struct RunHost<'a> {
    pub engine: &'a Engine<'a>,
    pub run: &'a ActiveRun<'a>,
}

impl StepHost for RunHost<'_> {
    fn record(&self, event: RunEvent) -> Result<()> {
        let top = self.engine.top;
        match event {
            // What is learnt in a worktree may have to be repeated in another copy of the vault.
            RunEvent::Learned { .. } if self.engine.start.worktree.is_none() => return Ok(()),
            RunEvent::Learned { .. } => return top.record_silently(event),
            RunEvent::AgentReturned(usage) => self.engine.budget().record_usage(None, usage)?,
            RunEvent::MemberReturned {
                ref state, usage, ..
            } => {
                self.engine
                    .budget()
                    .record_usage(Some(&ItemPath::new(state)), usage)?;
            }
            _ => {}
        }
        // The top journal counts a child run's spending, and keeps its warnings for the summary.
        if self.run.is_child()
            && !matches!(
                event,
                RunEvent::Notice {
                    is_warning: false,
                    ..
                }
            )
        {
            top.record_silently(event.clone())?;
        }
        self.run.recorder.record(event)
    }

    fn run_when_commands(&self, when: WhenEvent, event: &Json) {
        let program = &self.engine.pinned.program;
        let scripts = self.run.recorder.read(|run| {
            machine::render_when_commands(
                program,
                &self.run.context,
                &run.machine,
                when,
                event,
                &now(),
            )
        });
        for script in scripts {
            let name = format!("when.{when}");
            notify::run_command(self.engine, &name, script, &self.engine.start.workdir);
        }
    }

    fn notes_folder(&self) -> PathBuf {
        self.engine.notes_folder()
    }

    fn run_context(&self) -> &RunContext {
        &self.run.context
    }

    fn edited_inputs(&self) -> BTreeSet<String> {
        self.run.edited_inputs(self.engine)
    }

    fn restore_run_files(&self) -> Result<Vec<String>> {
        run_files::restore(self.engine, self.run)
    }

    fn results_folder(&self) -> PathBuf {
        self.engine.top.folder.file("results")
    }

    fn gate_outcome(&self, tree: &TreeId, is_base: bool, gate_key: &str) -> Option<String> {
        let top = self.engine.top;
        top.read(|run| run.gates.outcome(tree, is_base, gate_key).cloned())
    }

    fn spend(&self) -> Spend {
        self.engine.top.read(|run| run.spend.clone())
    }

    fn time_left(&self) -> Duration {
        self.engine.budget().time_left()
    }

    fn check_for_stop(&self) -> OrHalt<()> {
        self.engine.budget().check_for_stop()
    }

    fn reserve_agent_call(&self, agent: &str, member: Option<&str>) -> OrHalt<u64> {
        self.check_for_stop()?;
        let member = member.map(ItemPath::new);
        self.engine.budget().approve_call(member.as_ref(), agent)?;
        // A member's call is counted as it is approved, and any other when its step records it.
        let counted = self.engine.top.read(|run| run.spend.agent_calls);
        Ok(counted + u64::from(member.is_none()))
    }

    fn wait_began(&self, step_name: &str) -> Option<Timestamp> {
        self.run.recorder.read(|run| run.wait_began(step_name))
    }
}
