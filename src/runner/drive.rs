//! Driving one run, top or child, until it ends or halts.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::json;

use super::link::Uplink;
use super::notify;
use super::recorder::Recorder;
use super::session::Session;
use crate::definition::{Ending, KindName, Outcome};
use crate::error::{Problem, Result};
use crate::evidence::WorkLog;
use crate::json::{self, Map};
use crate::machine::{
    Conclusion, Context, Effect, Fact, Flight, Input, Job, Observation, Paths, StepResult, TreeId, Work,
};
use crate::steps::{self, Halt, Host, Performed, Stage, step_stem};
use crate::{actions, files, secrets};

const AGAIN: &str = "again";

pub struct Run<'a> {
    pub recorder: &'a Recorder,
    pub context: Arc<Context>,
    pub source: &'a str,
    pub inputs: &'a Map,
    /// Sets a child run's step names apart from its parent's.
    pub prefix: String,
    /// The globs of the runs above it.
    pub inherited: Paths,
    /// The run above tells the user of a blocked item.
    pub is_quiet: bool,
}

impl Run<'_> {
    fn step_name(&self, step: u64, state: &str) -> String {
        format!("{}{}", self.prefix, step_stem(step, state))
    }

    pub fn paths(&self) -> Paths {
        let (own, above) = (self.recorder.read(|ledger| ledger.machine.paths()), self.inherited.clone());
        Paths {
            protect: [above.protect, own.protect].concat(),
            records: [above.records, own.records].concat(),
            scratch: [above.scratch, own.scratch].concat(),
        }
    }
}

impl Session<'_> {
    pub(super) fn feed(&mut self, run: &Run, input: Input) -> Performed<Effect> {
        let (facts, effect) = run.recorder.step(&self.pinned.program, &run.context, input)?;
        // The end of the run itself is told when the engine stops.
        let own_end = usize::from(effect == Effect::End && run.prefix.is_empty());
        for fact in facts[..facts.len().saturating_sub(own_end)].iter().filter(|_| !run.is_quiet) {
            if let Fact::Closed(Conclusion { ending: Some(Ending::Blocked), reason, .. }) = fact {
                notify::item_blocked(self, reason);
            }
        }
        match effect {
            Effect::Pause(problem) => Err(Halt::Pause(problem)),
            effect => Ok(effect),
        }
    }

    pub(super) fn drive(&mut self, run: &Run) -> Performed<Conclusion> {
        let mut input = self.take_up(run)?;
        loop {
            input = match self.feed(run, input)? {
                Effect::End => {
                    return Ok(run
                        .recorder
                        .read(|ledger| ledger.machine.conclusion().cloned())
                        .ok_or_else(|| Problem::new("the run has not ended"))?);
                }
                Effect::Continue | Effect::Pause(_) => {
                    self.host(run).may_go_on()?;
                    if !self.start.workdir.is_dir() && self.start.worktree.is_some() {
                        self.prepare()?;
                    }
                    Input::Continue
                }
                Effect::Observe { work } => Input::Observed(self.observe(run, work)?),
                Effect::Perform(job) => match self.perform(run, &job) {
                    Ok(result) => performed(result),
                    Err(Halt::Error(problem)) => performed(StepResult::new(Outcome::Error, problem.explained())),
                    Err(halt) => return Err(self.suspend(run, halt)),
                },
            };
        }
    }

    /// Gives the visit back, except where the next engine must first find out what became of the step.
    fn suspend(&mut self, run: &Run, halt: Halt) -> Halt {
        let is_open_question = |flight: &Flight| flight.once || matches!(flight.kind, KindName::Ask | KindName::Commit);
        if !matches!(halt, Halt::Session(_))
            && run.recorder.read(|ledger| ledger.machine.in_flight().is_some_and(|flight| !is_open_question(flight)))
        {
            // If this cannot be written either, the next engine does it.
            let _ = self.feed(run, Input::Interrupted);
        }
        halt
    }

    /// The first input, which settles whatever step an earlier engine left in flight.
    fn take_up(&mut self, run: &Run) -> Performed<Input> {
        let (depth, flight) = run.recorder.read(|ledger| (ledger.machine.depth(), ledger.machine.in_flight().cloned()));
        if depth == 0 {
            self.live_inputs(run)?;
            return Ok(Input::Start { workflow: run.source.to_owned(), inputs: run.inputs.clone() });
        }
        let half_done = run.recorder.read(|ledger| {
            ledger
                .machine
                .half_done()
                .map(|(step, state)| (run.step_name(step, state), run.recorder.folder.file(format!("items/{step}"))))
        });
        // A step with items leaves this to the child run that was at work.
        if let Some((step, _)) = half_done.filter(|(_, items)| self.opening.discard && !items.exists()) {
            self.opening.discard = false;
            self.roll_back(&step)?;
        }
        let Some(flight) = flight else { return self.host(run).may_go_on().map(|()| Input::Continue) };
        if let (KindName::Commit, Some(workspace)) = (flight.kind, &self.workspace)
            && let Some(result) = workspace.landed(&run.step_name(flight.step, &flight.state))?
        {
            return Ok(performed(result));
        }
        if flight.kind == KindName::Agent && self.turn.is_some() {
            return Ok(Input::Rejoin);
        }
        let has_items = flight.kind == KindName::Call;
        Ok(match self.opening.answer.take_if(|_| !has_items) {
            Some(choice) if flight.kind == KindName::Ask => {
                let work = self.present_tree()?;
                let outcome = if self.opening.is_open_question { Outcome::Ok } else { Outcome::of_choice(&choice) };
                let result = StepResult::new(outcome, format!("the answer was `{choice}`"));
                performed(StepResult { work, ..result.with_data(json!({"choice": choice})) })
            }
            Some(choice) if choice != AGAIN => performed(StepResult {
                work: self.present_tree()?,
                ..StepResult::new(Outcome::from(choice), "so a person decided, after it was interrupted")
            }),
            None if flight.once && !has_items && flight.kind != KindName::Ask => {
                let problem = Problem::new(format!("`{}` may run only once, and it was interrupted", flight.state));
                let problem = problem.hint("Find out whether it took effect. Then answer `ok` or `fail` to go on as if it had ended so, or `again` to run it again.");
                return Err(Halt::Decide { problem, choices: [AGAIN, "ok", "fail"].map(Into::into).into() });
            }
            _ => Input::Interrupted,
        })
    }

    fn present_tree(&mut self) -> Result<Option<TreeId>> {
        self.workspace.as_mut().map(|workspace| Ok(workspace.work()?.tree)).transpose()
    }

    fn observe(&mut self, run: &Run, wants_work: bool) -> Result<Observation> {
        let mut observation = Observation { live: self.live_inputs(run)?, ..Observation::default() };
        observation.is_unwatched = self.workspace.is_none();
        if let (true, Some(workspace)) = (wants_work, &mut self.workspace) {
            workspace.set_paths(&run.paths())?;
            observation.work = Some(workspace.work()?.tree);
            observation.base = workspace.base_commit().map(str::to_owned);
        }
        Ok(observation)
    }

    /// Reads each live input's file, writing it first if it is not there.
    fn live_inputs(&self, run: &Run) -> Result<BTreeMap<String, String>> {
        let inputs = self.pinned.program.get(run.source).into_iter().flat_map(|checked| &checked.workflow.inputs);
        let mut live = BTreeMap::new();
        for input in inputs.filter(|input| input.live) {
            let (name, file) = (&input.name.value, run.recorder.folder.live_input(&input.name.value));
            let known = run
                .recorder
                .read(|ledger| ledger.machine.inputs().unwrap_or(run.inputs).get(name).map(json::to_text))
                .unwrap_or_default();
            match files::read_text_if_present(&file)? {
                None => {
                    files::write_atomic(&file, known)?;
                    run.recorder.notice(format!("edit {} to steer the run", file.display()))?;
                }
                Some(text) if text.trim().is_empty() && !known.trim().is_empty() => {
                    return Err(Problem::new(format!("{} is empty", file.display()))
                        .hint(format!("Write the {name} in it, or delete it to get the last one back.")));
                }
                Some(text) if secrets::mask(&text) != known.replace("\r\n", "\n").replace('\r', "\n") => {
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
    fn perform(&mut self, run: &Run, job: &Job) -> Performed<StepResult> {
        let is_slow = match &job.work {
            Work::Action { action, .. } => action.starts_processes(),
            work => job.once || matches!(work, Work::Run { .. } | Work::Commit(_) | Work::Each(_)),
        };
        self.travelling().filter(|_| is_slow).map(Uplink::hand_in).transpose()?;
        let result = self.carry_out(run, job)?;
        if let (true, Some(workspace)) = (self.travelling().is_some(), &mut self.workspace) {
            workspace.note_files()?;
        }
        Ok(result)
    }

    fn carry_out(&mut self, run: &Run, job: &Job) -> Performed<StepResult> {
        if let Work::Each(batch) = &job.work {
            return self.each(run, job, batch);
        }
        if let Some(workspace) = &mut self.workspace {
            workspace.set_paths(&run.paths())?;
        }
        let (host, vault_home) = (self.host(run), self.vault_home().to_owned());
        let stage = &mut Stage {
            job,
            name: run.step_name(job.step, &job.state),
            run_id: self.start.top_id(),
            checkout: &self.start.checkout,
            vault_home: &vault_home,
            store: &self.project.store,
            folder: &run.recorder.folder,
            root: &self.start.workdir,
            config: &self.pinned.config,
            rubrics: &self.pinned.rubrics,
            cast: &self.settings.cast,
            include_dirty: self.opening.include_dirty,
            supervisor: self.supervisor,
            workspace: self.workspace.as_mut(),
            host: &host,
            turn: self.turn.take(),
        };
        match &job.work {
            Work::Run { command, parse_json } => {
                steps::watching::as_declared(stage, |stage| steps::command::run(stage, command, *parse_json))
            }
            Work::Agent { prompt, role, returns, is_optional } => {
                steps::agent::perform(stage, prompt, role, returns, *is_optional)
            }
            Work::Judge { prompt, role, rubrics } => steps::judge::perform(stage, prompt, role, rubrics),
            Work::Commit(order) => steps::commit::perform(stage, order),
            Work::Ask { question, choices } => Err(Halt::Ask { question: question.clone(), choices: choices.clone() }),
            Work::Action { action, arguments } => actions::perform(stage, *action, arguments),
            Work::Each(_) | Work::Call(_) => Err(Problem::new("a call is no step").into()),
        }
    }
}

/// Masked here as in the journal, so that a run goes on the same after a resume.
fn performed(mut result: StepResult) -> Input {
    (result.reason, result.output) = (secrets::mask(&result.reason), secrets::mask(&result.output));
    secrets::mask_json(&mut result.data);
    Input::Performed(Box::new(result))
}
