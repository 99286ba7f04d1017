//! Renders a state that has been admitted into the job that carries it out.

use super::batch::named_agents;
use super::effect::{
    AgentJob, CommandLine, CommitRequest, InheritedOptions, Job, JobKind, JudgeJob, TogetherJob,
};
use super::fact::{Proof, RunningStep, StepResult, WorkflowStarted};
use super::renderer::ValueRenderer;
use super::settings::WorkflowSettings;
use super::stepper::{RequirementStatus, Stepper, no_running_step};
use super::vars_size::check_size_of_vars;
use crate::language::definition::{
    Action, ActionArgument, MapEntries, Node, NodeValue, Outcome, SpannedString, State, StateKind,
};
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::json::JsonMap;
use crate::util::text;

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
                ..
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
                agents,
            } => JobKind::Each(self.batch(workflow, with, each, agents, &renderer)?),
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
                role: role_of(state, &renderer)?,
                returns: returns.clone(),
                is_optional: *is_optional,
                consult: consult
                    .as_ref()
                    .map(|queries| renderer.texts(Some(queries)))
                    .transpose()?,
            }),
            StateKind::Judge(judge) => JobKind::Judge(JudgeJob {
                prompt: renderer.text(&judge.prompt)?,
                role: role_of(state, &renderer)?,
                rubrics: renderer.texts(judge.rubric.as_ref())?,
                since: renderer.texts(judge.since.as_ref())?.pop(),
                commits: judge
                    .commits
                    .as_ref()
                    .map(|commits| renderer.texts(Some(commits)))
                    .transpose()?,
                returns: judge.returns.clone(),
            }),
            StateKind::Together { members, need } => JobKind::Together(TogetherJob {
                members: members
                    .iter()
                    .map(|member| self.member_job(member, step, start))
                    .collect::<Result<_>>()?,
                need: *need,
            }),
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

    /// Plans one check of the `together` state whose step is `step`. Its options override those of
    /// that state.
    fn member_job(&self, member: &State, step: &RunningStep, start: StepStart) -> Result<Job> {
        let mut step = RunningStep {
            state: member.name.value.clone(),
            ..step.clone()
        };
        let StepPlan::Perform(mut job) = self.plan_by_kind(member, &mut step, start, None)? else {
            return Err(Error::new(ErrorKind::Internal, "a member is not a check"));
        };
        let mut options = self.inherited_options()?;
        add_options(&mut options, member, &self.renderer()?)?;
        job.timeouts = options.timeouts;
        job.env = options.env;
        job.is_check = true;
        job.readonly = matches!(job.kind, JobKind::Run { .. });
        Ok(*job)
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
            agents: options.agents,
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
            add_options(&mut options, state, &self.renderer_for(frame)?)?;
        }
        Ok(options)
    }

    /// Returns whether a simulation answers the current `call` itself.
    fn is_scripted_call(&self) -> bool {
        let scripted = &self.context.scripted_calls;
        // A real run has none, and is spared building the path.
        !scripted.is_empty() && scripted.contains(&self.machine.state_path())
    }
}

/// Puts the options of `state` on top of `options`.
fn add_options(
    options: &mut InheritedOptions,
    state: &State,
    renderer: &ValueRenderer,
) -> Result<()> {
    options.env.extend(renderer.pairs(&state.env)?);
    if let Some(timeout) = renderer.duration(state.timeout.as_ref(), "timeout")? {
        options.timeouts.timeout = Some(timeout);
    }
    if let Some(idle) = renderer.duration(state.idle.as_ref(), "idle")? {
        options.timeouts.idle = Some(idle);
    }
    options.once |= renderer.flag(state.once.as_ref(), "once")?;
    // With `each`, the agents are rendered for each item.
    if let StateKind::Call {
        agents, each: None, ..
    } = &state.kind
    {
        options.agents.extend(named_agents(agents, renderer)?);
    }
    Ok(())
}

fn role_of(state: &State, renderer: &ValueRenderer) -> Result<String> {
    let Some(written) = state.kind.written_role() else {
        return Ok(state.kind.role().unwrap_or_default().to_owned());
    };
    let role = renderer.text(written)?.trim().to_owned();
    if !text::is_identifier(&role) {
        let message = format!("`role` gave `{role}`, which is not the name of a role");
        return Err(Error::new(ErrorKind::Workflow, message)
            .hint("Name the agent under `defaults.agents`, and give its key here."));
    }
    Ok(role)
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
