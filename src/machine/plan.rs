//! Renders a state that has been admitted into the job that carries it out.

use std::sync::Arc;

use super::effect::{
    AgentJob, Batch, BatchItem, CommandLine, CommitRequest, InheritedOptions, Job, JobKind,
};
use super::fact::{Proof, RunningStep, StepResult, WorkflowStarted};
use super::renderer::ValueRenderer;
use super::settings::{WorkflowSettings, bind_inputs};
use super::stepper::{RequirementStatus, Stepper, no_running_step};
use super::vars_size::check_size_of_vars;
use crate::language::check::CheckedWorkflow;
use crate::language::definition::{
    Action, ActionArgument, EachOptions, MapEntries, Node, NodeValue, Outcome, SpannedString,
    State, StateKind, ValueType,
};
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::json::JsonMap;

/// How a step is carried out.
pub(super) enum StepPlan {
    /// The engine performs a job.
    Perform(Box<Job>),
    /// The machine opens a called workflow.
    Open(WorkflowStarted),
    /// The result is known without any effect.
    Finish(Box<StepResult>),
}

impl StepPlan {
    pub fn finish(result: StepResult) -> Self {
        Self::Finish(Box::new(result))
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum StepStart {
    Fresh,
    /// The step had begun before, and was interrupted.
    Resumed,
}

impl Stepper<'_> {
    /// Checks the state's `if` and `requires`, and plans its step. This also fills in the `label`
    /// and `once` of `step`.
    pub(super) fn plan(
        &self,
        state: &State,
        step: &mut RunningStep,
        start: StepStart,
    ) -> Result<StepPlan> {
        let renderer = self.renderer()?;
        // A step that has begun is finished, whatever its guard would say now.
        if start == StepStart::Fresh && !renderer.holds(state.guard.as_ref())? {
            return Ok(StepPlan::finish(StepResult::new(Outcome::Skipped, "")));
        }
        step.label = renderer.optional_text(state.label.as_ref())?;
        // The half-done edits of an agent do not make its own requirements stale.
        let has_own_edits = start == StepStart::Resumed
            && matches!(state.kind, StateKind::Agent { .. } | StateKind::Call { .. });
        let requirements = if has_own_edits { &[] } else { &*state.requires };
        match self.check_requirements(requirements)? {
            RequirementStatus::Met(proof) => self.plan_by_kind(state, step, start, proof),
            RequirementStatus::Unmet { reason } => {
                Ok(StepPlan::finish(StepResult::new(Outcome::Stale, reason)))
            }
        }
    }

    /// Plans the running step again, for a step that lasts longer than the engine that started it.
    pub(super) fn plan_running_step(&self) -> Result<StepPlan> {
        let mut step = self
            .machine
            .running_step()
            .ok_or_else(no_running_step)?
            .clone();
        let state = self.state(&step.state)?;
        self.plan_by_kind(state, &mut step, StepStart::Resumed, None)
    }

    fn plan_by_kind(
        &self,
        state: &State,
        step: &mut RunningStep,
        start: StepStart,
        proof: Option<Proof>,
    ) -> Result<StepPlan> {
        let renderer = self.renderer()?;
        let role = || state.kind.role().unwrap_or_default().to_owned();
        let kind = match &state.kind {
            StateKind::Set { vars } => {
                let vars = renderer.map(vars)?;
                check_size_of_vars(&self.frame()?.vars, &vars)?;
                return Ok(StepPlan::finish(StepResult {
                    vars,
                    ..StepResult::ok()
                }));
            }
            StateKind::Call {
                workflow,
                with,
                each: None,
            } => {
                let callee = self
                    .program
                    .callee(self.current_workflow()?, &workflow.value);
                let inputs = self.bind_call(callee, with, &renderer)?;
                if !self.is_scripted_call() {
                    let started = WorkflowSettings::start(callee, self.context, inputs, self.now)?;
                    return Ok(StepPlan::Open(started));
                }
                JobKind::Call(inputs)
            }
            StateKind::Call {
                workflow,
                with,
                each: Some(each),
            } => JobKind::Each(self.batch(workflow, with, each, &renderer)?),
            StateKind::Run {
                command,
                output,
                is_sandboxed,
                ..
            } => JobKind::Run {
                is_sandboxed: *is_sandboxed,
                command: command_line(command, &renderer)?,
                parse_json: renderer.optional_text(output.as_ref())?.as_deref() == Some("json"),
            },
            StateKind::Agent {
                prompt,
                returns,
                is_optional,
                consult,
                ..
            } => JobKind::Agent(AgentJob {
                prompt: renderer.text(prompt)?,
                role: role(),
                returns: returns
                    .iter()
                    .map(|(name, value_type)| (name.value.clone(), *value_type))
                    .collect(),
                is_optional: *is_optional,
                consult: consult
                    .as_ref()
                    .map(|queries| renderer.texts(Some(queries)))
                    .transpose()?,
            }),
            StateKind::Judge { prompt, rubric, .. } => JobKind::Judge {
                prompt: renderer.text(prompt)?,
                role: role(),
                rubrics: renderer.texts(rubric.as_ref())?,
            },
            StateKind::Commit {
                message,
                trailers,
                scope,
                is_deferred,
            } => JobKind::Commit(CommitRequest {
                message: renderer.text(message)?,
                trailers: renderer.pairs(trailers)?,
                proof,
                scope: *scope,
                is_deferred: *is_deferred,
            }),
            StateKind::Ask {
                question, choices, ..
            } => JobKind::Ask {
                question: renderer.text(question)?,
                choices: choices.iter().map(|choice| choice.value.clone()).collect(),
            },
            StateKind::Use { action, with } => action_job(action, with, &renderer)?,
        };
        let job = self.job(state, step, start, kind, &renderer)?;
        step.once = job.once;
        Ok(StepPlan::Perform(Box::new(job)))
    }

    /// Adds the options that every kind of job has.
    fn job(
        &self,
        state: &State,
        step: &RunningStep,
        start: StepStart,
        kind: JobKind,
        renderer: &ValueRenderer,
    ) -> Result<Job> {
        let checked = self.current_workflow()?;
        let access = match &state.kind {
            StateKind::Run { access, .. } | StateKind::Agent { access, .. } => Some(access),
            _ => None,
        };
        let protect = renderer.globs(access.and_then(|access| access.protect.as_ref()))?;
        let readonly = access.and_then(|access| access.readonly.as_ref());
        let readonly = renderer.flag(readonly, "readonly")?;
        let options = self.inherited_options()?;
        Ok(Job {
            workflow: checked.workflow.name.clone(),
            state: step.state.clone(),
            step: step.step,
            visit: step.visit,
            is_resumed: start == StepStart::Resumed,
            is_check: checked.is_required(&step.state),
            timeouts: options.timeouts,
            env: options.env,
            once: options.once,
            protect,
            readonly,
            kind,
        })
    }

    /// Returns the current state's `env`, time-outs and `once`, on top of those of its callers.
    fn inherited_options(&self) -> Result<InheritedOptions> {
        let mut options = self.context.inherited_options.clone();
        for frame in self.machine.frames() {
            let Some(state) = self.current_state_of(frame) else {
                continue;
            };
            let renderer = self.renderer_for(frame)?;
            options.env.extend(renderer.pairs(&state.env)?);
            if let Some(timeout) = renderer.duration(state.timeout.as_ref(), "timeout")? {
                options.timeouts.timeout = Some(timeout);
            }
            if let Some(idle) = renderer.duration(state.idle.as_ref(), "idle")? {
                options.timeouts.idle = Some(idle);
            }
            options.once |= renderer.flag(state.once.as_ref(), "once")?;
        }
        Ok(options)
    }

    /// Returns whether a simulation answers the current `call` itself.
    fn is_scripted_call(&self) -> bool {
        let scripted = &self.context.scripted_calls;
        // A real run has none, and is spared building the path.
        !scripted.is_empty() && scripted.contains(&self.machine.state_path())
    }

    /// Returns all inputs of `callee`, from a call's `with` and from their defaults.
    fn bind_call(
        &self,
        callee: &Arc<CheckedWorkflow>,
        with: &MapEntries,
        renderer: &ValueRenderer,
    ) -> Result<JsonMap> {
        let given = given_inputs(callee, with, renderer)?;
        // A bad value is the fault of the calling workflow here, and not of the command line.
        bind_inputs(callee, self.context, &given, self.now)
            .map_err(|error| error.with_kind(ErrorKind::Workflow))
    }

    fn batch(
        &self,
        workflow: &SpannedString,
        with: &MapEntries,
        each: &EachOptions,
        renderer: &ValueRenderer,
    ) -> Result<Batch> {
        let caller = self.current_workflow()?;
        let callee_named = |name: &SpannedString| self.program.callee(caller, &name.value);
        let callee = callee_named(workflow);
        let then = each.then.as_ref().map(callee_named);
        let list = each.items.with_numbers_as_written();
        let list = renderer.typed(&list, ValueType::List, "each")?;
        let mut items = Vec::new();
        for item in list.as_array().into_iter().flatten() {
            let renderer = renderer.with_item(item);
            items.push(BatchItem {
                item: item.clone(),
                inputs: self.bind_call(callee, with, &renderer)?,
                then_inputs: match then {
                    Some(then) => given_inputs(then, with, &renderer)?,
                    None => JsonMap::new(),
                },
            });
        }
        let count = |node: &Option<Node>, key| renderer.optional_count(node.as_ref(), key);
        Ok(Batch {
            workflow: callee.key.clone(),
            items,
            stop_after: count(&each.stop_after, "stop_after")?,
            is_error_routed: self.is_error_routed(),
            parallel: count(&each.parallel, "parallel")?.map(|parallel| parallel.max(1)),
            from: renderer.texts(each.from.as_ref())?.pop(),
            then: then.map(|then| then.key.clone()),
            tries: count(&each.tries, "tries")?.unwrap_or(1),
        })
    }
}

/// Renders the entries of `with` that are inputs of `callee`.
fn given_inputs(
    callee: &CheckedWorkflow,
    with: &MapEntries,
    renderer: &ValueRenderer,
) -> Result<JsonMap> {
    let mut given = JsonMap::new();
    for (name, node) in with {
        let Some(input) = callee.workflow.input(&name.value) else {
            continue;
        };
        let value = match input.value_type {
            ValueType::String => renderer.typed(node, ValueType::String, &name.value)?,
            _ => renderer.value(node)?,
        };
        given.insert(name.value.clone(), value);
    }
    Ok(given)
}

fn command_line(command: &Node, renderer: &ValueRenderer) -> Result<CommandLine> {
    if let NodeValue::List(words) = &command.value {
        let rendered = words.iter().map(|word| renderer.text(word));
        return Ok(CommandLine::Argv {
            words: rendered.collect::<Result<_>>()?,
            is_templated: words.iter().any(|word| word.literal_value().is_none()),
        });
    }
    let script = renderer.script(command.as_text().unwrap_or_default())?;
    Ok(CommandLine::Shell(script))
}

fn action_job(
    action: &SpannedString,
    with: &MapEntries,
    renderer: &ValueRenderer,
) -> Result<JobKind> {
    let action: Action = action
        .value
        .parse()
        .map_err(|_| Error::new(ErrorKind::Internal, "unknown action"))?;
    let signature = action.signature();
    let mut arguments = JsonMap::new();
    for ActionArgument {
        name, value_type, ..
    } in signature.arguments
    {
        if let Some((_, node)) = with.iter().find(|(given, _)| given.value == *name) {
            arguments.insert(name.to_string(), renderer.typed(node, *value_type, name)?);
        }
    }
    Ok(JobKind::Action { action, arguments })
}
