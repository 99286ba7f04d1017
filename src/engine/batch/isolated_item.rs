//! The caller's side of an item that has a worktree and an engine of its own.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::child_run::ChildRun;
use super::executor::{ParentHandle, StopRequest};
use super::protocol::ItemSpec;
use crate::agents::Usage;
use crate::config::Budget;
use crate::engine::budget::BudgetGuard;
use crate::engine::recorder::{Observer, Recorder};
use crate::engine::runner::{ResumeOptions, Runner};
use crate::engine::{PinnedFiles, RecordSource, worktree};
use crate::journal::{Event, JournalRecord, RunEvent, RunStart};
use crate::machine::RunContext;
use crate::run::{RunSnapshot, RunStatus};
use crate::steps::{Halt, OrHalt, StepHost};
use crate::util::error::{Error, Result};
use crate::util::ids::CommitId;
use crate::util::json::JsonMap;

pub struct ItemDesk<'a> {
    pub name: String,
    pub purse: BudgetGuard<'a>,
    pub observer: Observer,
    /// Another item has halted the run.
    pub is_winding_down: &'a AtomicBool,
}

impl ItemDesk<'_> {
    fn name_of(&self, by: &str) -> String {
        if by.is_empty() {
            self.name.clone()
        } else {
            format!("{}/{by}", self.name)
        }
    }
}

impl ParentHandle for ItemDesk<'_> {
    fn show(&self, origin: RecordSource, record: &JournalRecord) {
        if let (
            Event::Run(RunEvent::Notice {
                text,
                lasting: true,
            }),
            "",
        ) = (&record.event, origin.item)
        {
            let warning = RunEvent::Notice {
                text: format!("item {}: {text}", self.name),
                lasting: true,
            };
            let _is_in_the_items_journal = self.purse.top.record_unseen(warning);
        }
        (self.observer)(
            RecordSource {
                item: &self.name_of(origin.item),
                ..origin
            },
            record,
        );
    }

    fn approve_call(&self, by: &str, agent: &str) -> Result<()> {
        self.purse.grant(&self.name_of(by), agent)
    }

    fn record_call(&self, by: &str, agent: &str) -> Result<()> {
        self.purse.count(&self.name_of(by), agent)
    }

    fn has_budget(&self) -> bool {
        Budget {
            time: None,
            ..self.purse.budget
        } != Budget::default()
    }

    fn record_usage(&self, by: &str, usage: Usage) -> Result<()> {
        self.purse.settle(&self.name_of(by), usage)
    }

    fn stop_request(&self) -> StopRequest {
        match self.purse.may_go_on() {
            Err(Halt::Signal(_)) => StopRequest::Interrupt,
            Ok(()) if !self.is_winding_down.load(Ordering::Relaxed) => StopRequest::GoOn,
            _ => StopRequest::Pause,
        }
    }
}

impl Runner<'_> {
    /// Begins the item's journal if need be, and gives what its engine must know.
    pub fn order(
        &mut self,
        child: &ChildRun,
        inputs: &JsonMap,
        shared: &RunContext,
        from: Option<&str>,
    ) -> OrHalt<ItemSpec> {
        let host = self.host(child.parent);
        host.check_for_stop()?;
        child.announce()?;
        let ledger = match child.ledger()? {
            Some(ledger) => ledger,
            None => self.begin_apart(child, inputs, from)?,
        };
        let opening = ResumeOptions {
            answer: self.opening.answer.take_if(|_| ledger.takes_answer()),
            reply: self.opening.reply.take_if(|_| ledger.handover.is_some()),
            ..self.opening.clone()
        };
        let context = child.context(shared, ledger.start.base);
        Ok(ItemSpec {
            pin: PinnedFiles::read(&self.top.folder, self.top.read(|ledger| ledger.pin))?,
            run_inputs: self
                .errand
                .map_or(&self.start.inputs, |errand| &errand.order.run_inputs)
                .clone(),
            context: RunContext {
                has_terminal: false,
                ..context
            },
            inherited: child.parent.paths(),
            in_session: self.settings.cast.in_session,
            time_left: host.time_left(),
            notes: host.notes_folder(),
            vault_home: self.vault_home().to_owned(),
            opening: ResumeOptions {
                retry: false,
                ..opening
            },
            whereabouts: None,
        })
    }

    fn begin_apart(
        &self,
        child: &ChildRun,
        inputs: &JsonMap,
        from: Option<&str>,
    ) -> Result<RunSnapshot> {
        self.project
            .require_repo("`parallel` gives each item a worktree")?;
        let from = from.unwrap_or("HEAD");
        let resolve = [
            "rev-parse",
            "--verify",
            "--quiet",
            "--end-of-options",
            &format!("{from}^{{commit}}"),
        ];
        let base = crate::git::Git::at(&self.start.workdir)
            .ask(&resolve)?
            .ok_or_else(|| {
                Error::untyped(format!(
                    "an item cannot start from `{from}`, which is no commit"
                ))
                .hint("Make a first commit, or mend `from`.")
            })?;
        let worktree = worktree::of_item(self.project, &child.id())?;
        let start = RunStart {
            workdir: self.project.root_in(&worktree.path),
            worktree: Some(worktree),
            base: Some(CommitId::new(base)),
            ..self.start_of(child, inputs)
        };
        child.folder().create()?;
        Ok(
            Recorder::create(&child.folder(), start, Arc::clone(&self.observer))?
                .read(RunSnapshot::clone),
        )
    }
}

/// Why an item that has not ended is not running.
pub fn halt_of(child: &ChildRun, ledger: RunSnapshot) -> Halt {
    let status = ledger.status(false);
    let RunSnapshot {
        reason,
        hint,
        choices,
        handover,
        ..
    } = ledger;
    let problem = |message| {
        Error {
            kind: Default::default(),
            message,
            hint,
        }
        .in_context(format!("item {}", child.number))
    };
    match (status, handover) {
        (_, Some(handover)) => Halt::Session(handover),
        (RunStatus::Waiting, None) => Halt::Ask {
            question: format!("item {}: {reason}", child.number),
            choices,
        },
        (RunStatus::Paused, _) if !choices.is_empty() => Halt::Decide {
            problem: problem(reason),
            choices,
        },
        (RunStatus::Paused, _) => Halt::Pause(problem(reason)),
        _ => Halt::Pause(problem("its engine has gone".into())),
    }
}
