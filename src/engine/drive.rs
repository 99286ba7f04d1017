//! Driving one run, top or child, until it ends or halts.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::json;

use super::batch::protocol::ParentConnection;
use super::notify;
use super::recorder::Recorder;
use super::runner::Runner;
use crate::actions;
use crate::language::definition::{Ending, Outcome, StateKindName};
use crate::machine::{
    Effect, Fact, Flight, Job, JobKind, MachineInput, Observation, PathGlobs, RunContext,
    StepResult, WorkflowResult,
};
use crate::steps::{self, Halt, OrHalt, StepContext, StepHost, step_stem};
use crate::util::error::{Error, Result};
use crate::util::ids::TreeId;
use crate::util::json::{self, JsonMap};
use crate::util::{files, secrets};
use crate::workspace::WorkLog;

const AGAIN: &str = "again";

pub struct ActiveRun<'a> {
    pub recorder: &'a Recorder,
    pub context: Arc<RunContext>,
    pub source: &'a str,
    pub inputs: &'a JsonMap,
    /// Sets a child run's step names apart from its parent's.
    pub prefix: String,
    /// The globs of the runs above it.
    pub inherited: PathGlobs,
    /// The run above tells the user of a blocked item.
    pub is_quiet: bool,
}

impl ActiveRun<'_> {
    fn step_name(&self, step: u64, state: &str) -> String {
        format!("{}{}", self.prefix, step_stem(step, state))
    }

    pub fn paths(&self) -> PathGlobs {
        let (own, above) = (
            self.recorder.read(|ledger| ledger.machine.paths()),
            self.inherited.clone(),
        );
        PathGlobs {
            protect: [above.protect, own.protect].concat(),
            records: [above.records, own.records].concat(),
            scratch: [above.scratch, own.scratch].concat(),
        }
    }
}

impl Runner<'_> {
    pub fn feed(&mut self, run: &ActiveRun, input: MachineInput) -> OrHalt<Effect> {
        let (facts, effect) = run
            .recorder
            .step(&self.pinned.program, &run.context, input)?;
        // The end of the run itself is told when the engine stops.
        let own_end = usize::from(effect == Effect::End && run.prefix.is_empty());
        for fact in facts[..facts.len().saturating_sub(own_end)]
            .iter()
            .filter(|_| !run.is_quiet)
        {
            if let Fact::Closed(WorkflowResult {
                ending: Some(Ending::Blocked),
                reason,
                ..
            }) = fact
            {
                notify::item_blocked(self, reason);
            }
        }
        match effect {
            Effect::Pause(problem) => Err(Halt::Pause(problem)),
            effect => Ok(effect),
        }
    }

    pub fn drive(&mut self, run: &ActiveRun) -> OrHalt<WorkflowResult> {
        let mut input = self.take_up(run)?;
        loop {
            input = match self.feed(run, input)? {
                Effect::End => {
                    return Ok(run
                        .recorder
                        .read(|ledger| ledger.machine.conclusion().cloned())
                        .ok_or_else(|| Error::untyped("the run has not ended"))?);
                }
                Effect::Continue | Effect::Pause(_) => {
                    self.host(run).check_for_stop()?;
                    if !self.start.workdir.is_dir() && self.start.worktree.is_some() {
                        self.prepare()?;
                    }
                    MachineInput::Continue
                }
                Effect::Observe { work } => MachineInput::Observed(self.observe(run, work)?),
                Effect::Perform(job) => match self.perform(run, &job) {
                    Ok(result) => performed(result),
                    Err(Halt::Error(problem)) => {
                        performed(StepResult::new(Outcome::Error, problem.full_text()))
                    }
                    Err(halt) => return Err(self.suspend(run, halt)),
                },
            };
        }
    }

    /// Gives the visit back, except where the next engine must first find out what became of the step.
    fn suspend(&mut self, run: &ActiveRun, halt: Halt) -> Halt {
        let is_open_question = |flight: &Flight| {
            flight.once || matches!(flight.kind, StateKindName::Ask | StateKindName::Commit)
        };
        if !matches!(halt, Halt::Session(_))
            && run.recorder.read(|ledger| {
                ledger
                    .machine
                    .in_flight()
                    .is_some_and(|flight| !is_open_question(flight))
            })
        {
            // If this cannot be written either, the next engine does it.
            let _ = self.feed(run, MachineInput::Interrupted);
        }
        halt
    }

    /// The first input, which settles whatever step an earlier engine left in flight.
    fn take_up(&mut self, run: &ActiveRun) -> OrHalt<MachineInput> {
        let (depth, flight) = run
            .recorder
            .read(|ledger| (ledger.machine.depth(), ledger.machine.in_flight().cloned()));
        if depth == 0 {
            self.live_inputs(run)?;
            return Ok(MachineInput::Start {
                workflow: run.source.to_owned(),
                inputs: run.inputs.clone(),
            });
        }
        let half_done = run.recorder.read(|ledger| {
            ledger.machine.half_done().map(|(step, state)| {
                (
                    run.step_name(step, state),
                    run.recorder.folder.file(format!("items/{step}")),
                )
            })
        });
        // A step with items leaves this to the child run that was at work.
        if let Some((step, _)) =
            half_done.filter(|(_, items)| self.opening.discard && !items.exists())
        {
            self.opening.discard = false;
            self.roll_back(&step)?;
        }
        let Some(flight) = flight else {
            return self
                .host(run)
                .check_for_stop()
                .map(|()| MachineInput::Continue);
        };
        if let (StateKindName::Commit, Some(workspace)) = (flight.kind, &self.workspace)
            && let Some(result) = workspace.landed(&run.step_name(flight.step, &flight.state))?
        {
            return Ok(performed(result));
        }
        if flight.kind == StateKindName::Agent && self.turn.is_some() {
            return Ok(MachineInput::Rejoin);
        }
        let has_items = flight.kind == StateKindName::Call;
        Ok(match self.opening.answer.take_if(|_| !has_items) {
            Some(choice) if flight.kind == StateKindName::Ask => {
                let work = self.present_tree()?;
                let outcome = if self.opening.is_open_question {
                    Outcome::Ok
                } else {
                    Outcome::of_choice(&choice)
                };
                let result = StepResult::new(outcome, format!("the answer was `{choice}`"));
                performed(StepResult {
                    work,
                    ..result.with_data(json!({"choice": choice}))
                })
            }
            Some(choice) if choice != AGAIN => performed(StepResult {
                work: self.present_tree()?,
                ..StepResult::new(
                    Outcome::from(choice),
                    "so a person decided, after it was interrupted",
                )
            }),
            None if flight.once && !has_items && flight.kind != StateKindName::Ask => {
                let problem = Error::untyped(format!(
                    "`{}` may run only once, and it was interrupted",
                    flight.state
                ));
                let problem = problem.hint("Find out whether it took effect. Then answer `ok` or `fail` to go on as if it had ended so, or `again` to run it again.");
                return Err(Halt::Decide {
                    problem,
                    choices: [AGAIN, "ok", "fail"].map(Into::into).into(),
                });
            }
            _ => MachineInput::Interrupted,
        })
    }

    fn present_tree(&mut self) -> Result<Option<TreeId>> {
        self.workspace
            .as_mut()
            .map(|workspace| Ok(workspace.work()?.tree))
            .transpose()
    }

    fn observe(&mut self, run: &ActiveRun, wants_work: bool) -> Result<Observation> {
        let mut observation = Observation {
            live: self.live_inputs(run)?,
            ..Observation::default()
        };
        observation.is_unwatched = self.workspace.is_none();
        if let (true, Some(workspace)) = (wants_work, &mut self.workspace) {
            workspace.set_paths(&run.paths())?;
            observation.work = Some(workspace.work()?.tree);
            observation.base = workspace.base_commit().cloned();
        }
        Ok(observation)
    }

    /// Reads each live input's file, writing it first if it is not there.
    fn live_inputs(&self, run: &ActiveRun) -> Result<BTreeMap<String, String>> {
        let inputs = self
            .pinned
            .program
            .get(run.source)
            .into_iter()
            .flat_map(|checked| &checked.workflow.inputs);
        let mut live = BTreeMap::new();
        for input in inputs.filter(|input| input.live) {
            let (name, file) = (
                &input.name.value,
                run.recorder.folder.live_input(&input.name.value),
            );
            let known = run
                .recorder
                .read(|ledger| {
                    ledger
                        .machine
                        .inputs()
                        .unwrap_or(run.inputs)
                        .get(name)
                        .map(json::to_text)
                })
                .unwrap_or_default();
            match files::read_text_if_present(&file)? {
                None => {
                    files::write_atomic(&file, known)?;
                    run.recorder
                        .notice(format!("edit {} to steer the run", file.display()))?;
                }
                Some(text) if text.trim().is_empty() && !known.trim().is_empty() => {
                    return Err(Error::untyped(format!("{} is empty", file.display())).hint(
                        format!("Write the {name} in it, or delete it to get the last one back."),
                    ));
                }
                Some(text)
                    if secrets::mask(&text) != known.replace("\r\n", "\n").replace('\r', "\n") =>
                {
                    // A worker can reach the file too, so this must still show in the morning.
                    self.top.warn(format!(
                        "the {name} was edited during the run; the text that now applies is in {}",
                        file.display()
                    ))?;
                    live.insert(name.clone(), secrets::mask(&text));
                }
                Some(_) => {}
            }
        }
        Ok(live)
    }

    /// An item that travels hands in all that it has before a step that starts a process; an agent call does so itself.
    fn perform(&mut self, run: &ActiveRun, job: &Job) -> OrHalt<StepResult> {
        let is_slow = match &job.kind {
            JobKind::Action { action, .. } => action.starts_processes(),
            work => {
                job.once
                    || matches!(
                        work,
                        JobKind::Run { .. } | JobKind::Commit(_) | JobKind::Each(_)
                    )
            }
        };
        self.travelling()
            .filter(|_| is_slow)
            .map(ParentConnection::push_progress)
            .transpose()?;
        let result = self.carry_out(run, job)?;
        if let (true, Some(workspace)) = (self.travelling().is_some(), &mut self.workspace) {
            workspace.note_files()?;
        }
        Ok(result)
    }

    fn carry_out(&mut self, run: &ActiveRun, job: &Job) -> OrHalt<StepResult> {
        if let JobKind::Each(batch) = &job.kind {
            return self.each(run, job, batch);
        }
        if let Some(workspace) = &mut self.workspace {
            workspace.set_paths(&run.paths())?;
        }
        let (host, vault_home) = (self.host(run), self.vault_home().to_owned());
        let stage = &mut StepContext {
            job,
            name: run.step_name(job.step, &job.state),
            run_id: &self.start.id.top(),
            checkout: &self.start.checkout,
            vault_home: &vault_home,
            store: &self.project.store,
            folder: &run.recorder.folder,
            root: &self.start.workdir,
            config: &self.pinned.config,
            rubrics: &self.pinned.rubrics,
            roles: &self.settings.cast,
            include_dirty: self.opening.include_dirty,
            supervisor: self.supervisor,
            workspace: self.workspace.as_mut(),
            host: &host,
            turn: self.turn.take(),
        };
        match &job.kind {
            JobKind::Run {
                command,
                parse_json,
            } => steps::watching::as_declared(stage, |stage| {
                steps::command::run(stage, command, *parse_json)
            }),
            JobKind::Agent {
                prompt,
                role,
                returns,
                is_optional,
            } => steps::agent::perform(stage, prompt, role, returns, *is_optional),
            JobKind::Judge {
                prompt,
                role,
                rubrics,
            } => steps::judge::perform(stage, prompt, role, rubrics),
            JobKind::Commit(order) => steps::commit::perform(stage, order),
            JobKind::Ask { question, choices } => Err(Halt::Ask {
                question: question.clone(),
                choices: choices.clone(),
            }),
            JobKind::Action { action, arguments } => actions::perform(stage, *action, arguments),
            JobKind::Each(_) | JobKind::Call(_) => Err(Error::untyped("a call is no step").into()),
        }
    }
}

/// Masked here as in the journal, so that a run goes on the same after a resume.
fn performed(mut result: StepResult) -> MachineInput {
    (result.reason, result.output) = (secrets::mask(&result.reason), secrets::mask(&result.output));
    secrets::mask_json(&mut result.data);
    MachineInput::Performed(Box::new(result))
}
