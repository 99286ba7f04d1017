//! Rendering a state into the job that carries it out.

use super::effect::{Batch, BatchItem, CommandLine, CommitRequest, InheritedOptions, Job, JobKind};
use super::fact::{Proof, RunningStep, StepResult, WorkflowStarted};
use super::scope::Renderer;
use super::{Machine, bind_inputs};
use crate::language::check::CheckedWorkflow;
use crate::language::definition::{
    Action, EachOptions, Entries, Name, Node, NodeValue, Outcome, State, StateKind, ValueType,
};
use crate::util::error::{Error, Result};
use crate::util::globs::Globs;
use crate::util::json::{Json, JsonMap};

pub enum Plan {
    Perform(Box<Job>),
    Open(WorkflowStarted),
    /// It needs no effect.
    Settled(Box<StepResult>),
}

fn settled(result: StepResult) -> Result<Plan> {
    Ok(Plan::Settled(Box::new(result)))
}

impl Machine<'_> {
    /// Also fills in what the entry says about the state.
    pub(super) fn plan(
        &self,
        state: &State,
        entry: &mut RunningStep,
        is_resumed: bool,
    ) -> Result<Plan> {
        let renderer = self.renderer()?;
        // A step that has begun is finished, whatever its guard would say now.
        if !is_resumed && !renderer.holds(state.guard.as_ref())? {
            return settled(StepResult::new(Outcome::Skipped, ""));
        }
        entry.label = state
            .label
            .as_ref()
            .map(|label| renderer.text(label))
            .transpose()?;
        // The half-done edits of an agent are no reason to call its own requirements stale.
        let has_own_edits =
            is_resumed && matches!(state.kind, StateKind::Agent { .. } | StateKind::Call { .. });
        let proof = match self.prove(if has_own_edits { &[] } else { &state.requires })? {
            Ok(proof) => proof,
            Err(reason) => return settled(StepResult::new(Outcome::Stale, reason)),
        };
        self.carry_out(state, entry, is_resumed, proof)
    }

    /// The job of the step in flight once more, for one that spans several engines.
    pub(super) fn rejoin(&self) -> Result<Plan> {
        let mut entry = self
            .state
            .in_flight()
            .cloned()
            .ok_or_else(|| Error::untyped("no step is in flight"))?;
        self.carry_out(
            &self.checked()?.workflow.states[self.position(&entry.state)?],
            &mut entry,
            true,
            None,
        )
    }

    fn carry_out(
        &self,
        state: &State,
        entry: &mut RunningStep,
        is_resumed: bool,
        proof: Option<Proof>,
    ) -> Result<Plan> {
        let (checked, renderer) = (self.checked()?, self.renderer()?);
        let work = match &state.kind {
            StateKind::Set { vars } => {
                return settled(StepResult {
                    vars: renderer.map(vars)?,
                    ..StepResult::ok()
                });
            }
            StateKind::Call {
                workflow,
                with,
                each: None,
            } => {
                let callee = self.program.callee(checked, &workflow.value);
                let inputs = bind_inputs(
                    callee,
                    self.context,
                    &given(callee, with, &renderer)?,
                    self.now,
                )?;
                if self.context.scripted_calls.is_empty()
                    || !self.context.scripted_calls.contains(&self.state.place())
                {
                    return self.open(callee, inputs).map(Plan::Open);
                }
                JobKind::Call(inputs)
            }
            StateKind::Call {
                workflow,
                with,
                each: Some(each),
            } => JobKind::Each(self.batch(workflow, with, each, &renderer)?),
            kind => work(kind, &renderer, proof)?,
        };
        let (protect, readonly) = match &state.kind {
            StateKind::Run { access, .. } | StateKind::Agent { access, .. } => (
                renderer.texts(access.protect.as_ref())?,
                renderer.flag(access.readonly.as_ref(), "readonly")?,
            ),
            _ => (Vec::new(), false),
        };
        if !protect.is_empty() {
            Globs::new(&protect)?;
        }
        let terms = self.terms()?;
        let job = Job {
            workflow: checked.workflow.name.clone(),
            state: entry.state.clone(),
            step: entry.step,
            visit: entry.visit,
            is_resumed,
            is_check: checked.is_required(&entry.state),
            limits: terms.limits,
            env: terms.env,
            once: terms.once,
            protect,
            readonly,
            kind: work,
        };
        entry.once = job.once;
        Ok(Plan::Perform(Box::new(job)))
    }

    /// The present state's `env`, time-outs and `once`, over those of the calls that led to it.
    fn terms(&self) -> Result<InheritedOptions> {
        let mut terms = self.context.terms.clone();
        for frame in self.state.frames() {
            let Some(state) = self.latest(frame) else {
                continue;
            };
            let renderer = Renderer::of_frame(
                self.workflow(&frame.workflow)?,
                self.context,
                frame,
                self.state.base.as_deref(),
                self.now,
            );
            terms.env.extend(renderer.pairs(&state.env)?);
            terms.limits.timeout = renderer
                .period(state.timeout.as_ref(), "timeout")?
                .or(terms.limits.timeout);
            terms.limits.idle = renderer
                .period(state.idle.as_ref(), "idle")?
                .or(terms.limits.idle);
            terms.once |= renderer.flag(state.once.as_ref(), "once")?;
        }
        Ok(terms)
    }

    fn batch(
        &self,
        workflow: &Name,
        with: &Entries,
        each: &EachOptions,
        renderer: &Renderer,
    ) -> Result<Batch> {
        let checked = self.checked()?;
        let callee = self.program.callee(checked, &workflow.value);
        let then = each
            .then
            .as_ref()
            .map(|then| self.program.callee(checked, &then.value));
        let items = renderer.typed(
            &each.items.with_numbers_as_written(),
            ValueType::List,
            "each",
        )?;
        let bind = |item: &Json| {
            let renderer = renderer.with_item(item);
            Ok(BatchItem {
                item: item.clone(),
                inputs: bind_inputs(
                    callee,
                    self.context,
                    &given(callee, with, &renderer)?,
                    self.now,
                )?,
                then_inputs: then
                    .map(|then| given(then, with, &renderer))
                    .transpose()?
                    .unwrap_or_default(),
            })
        };
        let count = |node: &Option<Node>, key| {
            node.as_ref()
                .map(|node| renderer.count(node, key))
                .transpose()
        };
        Ok(Batch {
            workflow: callee.key.clone(),
            items: items
                .as_array()
                .into_iter()
                .flatten()
                .map(bind)
                .collect::<Result<_>>()?,
            stop_after: count(&each.stop_after, "stop_after")?,
            errors_routed: self.is_error_routed(),
            parallel: count(&each.parallel, "parallel")?.map(|width| width.max(1)),
            from: renderer.texts(each.from.as_ref())?.pop(),
            then: then.map(|then| then.key.clone()),
            tries: count(&each.tries, "tries")?.unwrap_or(1),
        })
    }
}

/// The values in `with` that are inputs of `callee`.
fn given(callee: &CheckedWorkflow, with: &Entries, renderer: &Renderer) -> Result<JsonMap> {
    let render = |(name, node): &(Name, Node)| {
        let value = match callee.workflow.input(&name.value)?.value_type {
            ValueType::String => renderer.typed(node, ValueType::String, &name.value),
            _ => renderer.value(node),
        };
        Some(value.map(|value| (name.value.clone(), value)))
    };
    with.iter().filter_map(render).collect()
}

fn work(kind: &StateKind, renderer: &Renderer, proof: Option<Proof>) -> Result<JobKind> {
    let role = kind.role().unwrap_or_default().to_owned();
    Ok(match kind {
        StateKind::Run {
            command, output, ..
        } => JobKind::Run {
            command: match &command.value {
                NodeValue::List(words) => CommandLine::Argv(
                    words
                        .iter()
                        .map(|word| renderer.text(word))
                        .collect::<Result<_>>()?,
                ),
                _ => CommandLine::Shell(renderer.script(command.as_text().unwrap_or_default())?),
            },
            parse_json: output
                .as_ref()
                .map(|output| renderer.text(output))
                .transpose()?
                .is_some_and(|format| format == "json"),
        },
        StateKind::Agent {
            prompt,
            returns,
            is_optional,
            ..
        } => JobKind::Agent {
            is_optional: *is_optional,
            prompt: renderer.text(prompt)?,
            role,
            returns: returns
                .iter()
                .map(|(name, value_type)| (name.value.clone(), *value_type))
                .collect(),
        },
        StateKind::Judge { prompt, rubric, .. } => JobKind::Judge {
            prompt: renderer.text(prompt)?,
            role,
            rubrics: renderer.texts(rubric.as_ref())?,
        },
        StateKind::Commit {
            message,
            trailers,
            scope,
        } => JobKind::Commit(CommitRequest {
            message: renderer.text(message)?,
            trailers: renderer.pairs(trailers)?,
            proof,
            scope: *scope,
        }),
        StateKind::Ask {
            question, choices, ..
        } => JobKind::Ask {
            question: renderer.text(question)?,
            choices: choices.iter().map(|choice| choice.value.clone()).collect(),
        },
        StateKind::Use { action, with } => {
            let action: Action = action
                .value
                .parse()
                .map_err(|_| Error::untyped("unknown action"))?;
            let signature = action.signature();
            let argument = |(name, value_type): &(&str, ValueType)| {
                let (_, node) = with.iter().find(|(given, _)| given.value == *name)?;
                Some(
                    renderer
                        .typed(node, *value_type, name)
                        .map(|value| (name.to_string(), value)),
                )
            };
            JobKind::Action {
                action,
                arguments: signature
                    .arguments()
                    .filter_map(argument)
                    .collect::<Result<_>>()?,
            }
        }
        StateKind::Call { .. } | StateKind::Set { .. } => {
            return Err(Error::untyped("this state needs no job"));
        }
    })
}
