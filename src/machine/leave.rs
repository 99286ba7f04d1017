//! After a state: its result, its route, and the end of a workflow.

use super::fact::{Fact, StepResult, WorkflowResult};
use super::state::{Cursor, Frame};
use super::{Effect, Machine, Seen};
use crate::language::check::{Routing, routing};
use crate::language::definition::{Ending, Outcome, State, StateKind};
use crate::util::error::{Error, Result};
use crate::util::json::JsonMap;
use crate::util::text;

impl Machine<'_> {
    /// The frame whose step is in flight: the innermost, or its caller once it has closed.
    fn running(&self) -> Result<(&Frame, &State)> {
        let frame = self
            .state
            .frames()
            .iter()
            .rev()
            .find(|frame| !matches!(frame.cursor, Cursor::Closed(_)));
        let frame = frame
            .filter(|frame| matches!(frame.cursor, Cursor::Running(_)))
            .ok_or_else(|| Error::untyped("no step is in flight"))?;
        Ok((
            frame,
            self.latest(frame).ok_or_else(|| {
                Error::untyped(format!(
                    "the definition no longer has the state `{}`",
                    frame.latest
                ))
            })?,
        ))
    }

    pub(super) fn latest(&self, frame: &Frame) -> Option<&State> {
        let checked = self.program.get(&frame.workflow)?;
        checked
            .workflow
            .states
            .get(checked.position(&frame.latest)?)
    }

    /// Whether the present state, or any caller, routes `error`.
    pub(super) fn is_error_routed(&self) -> bool {
        self.context.errors_routed
            || self
                .state
                .frames()
                .iter()
                .filter_map(|frame| self.latest(frame))
                .any(|state| state.routes(&Outcome::Error).is_some())
    }

    pub(super) fn finish(&mut self, mut result: StepResult) -> Result<()> {
        if result.outcome == Outcome::Error && !self.is_error_routed() {
            return Err(Error::untyped(result.reason));
        }
        let (frame, state) = self.running()?;
        // The work may have changed while the question waited.
        if let (StateKind::Ask { .. }, Some(tree)) = (&state.kind, &result.work)
            && let Err(unmet) = frame.prove(&state.requires, tree)
        {
            (result.outcome, result.reason) = (
                Outcome::Stale,
                format!("the work has changed since {unmet} passed"),
            );
        }
        if let Some(expect) = &state.expect {
            let renderer = super::Renderer::of_frame(
                self.workflow(&frame.workflow)?,
                self.context,
                frame,
                self.state.base.as_deref(),
                self.now,
            );
            let word = renderer.text(expect)?;
            // Taking these for `ok` would pass a check that had to fail.
            if word != "fail" && (word == "true" || word.to_lowercase().trim().starts_with("fail"))
            {
                return Err(Error::untyped(format!(
                    "the `expect` of `{}` gave `{word}`",
                    frame.latest
                ))
                .hint("It must give `ok` or `fail`. Mend it, and resume with --reload."));
            }
            match result.outcome {
                _ if word != "fail" => {}
                Outcome::Ok => {
                    (result.outcome, result.reason) = (
                        Outcome::Fail,
                        format!("`{}` passed, but it was expected to fail", frame.latest),
                    )
                }
                Outcome::Fail if !result.is_void => result.outcome = Outcome::Ok,
                _ => {}
            }
        }
        self.emit(Fact::Finished {
            state: frame.latest.clone(),
            result: Box::new(result),
        });
        Ok(())
    }

    pub(super) fn finish_call(
        &mut self,
        WorkflowResult {
            ending,
            reason,
            outputs,
            proof,
        }: WorkflowResult,
    ) -> Result<()> {
        let outcome = match ending {
            Some(Ending::Done) => Outcome::Ok,
            Some(Ending::Failed) => Outcome::Fail,
            Some(Ending::Blocked) => Outcome::Blocked,
            None => Outcome::Error,
        };
        let (work, finding) = proof
            .map(|proof| (Some(proof.tree), proof.finding))
            .unwrap_or_default();
        self.finish(StepResult {
            work,
            finding,
            ..StepResult::new(outcome, reason).with_data(outputs.into())
        })
    }

    pub(super) fn route(&mut self, name: &str) -> Result<()> {
        let record = self.frame()?.records.get(name).cloned().unwrap_or_default();
        let fact = match routing(
            &self.checked()?.workflow,
            self.position(name)?,
            &record.outcome.unwrap_or(Outcome::Error),
        ) {
            Routing::Default(to) => Fact::Routed { to, guard: None },
            Routing::Written(routes) => {
                let renderer = self.renderer()?;
                let taken = routes.iter().find_map(|route| {
                    renderer
                        .holds(route.guard.as_ref())
                        .map(|holds| holds.then_some(route))
                        .transpose()
                });
                let route = taken
                    .unwrap_or_else(|| Err(Error::untyped("no route applies")))
                    .map_err(|problem| problem.in_context(format!("leaving `{name}`")))?;
                Fact::Routed {
                    to: route.to.value.clone(),
                    guard: route.guard.as_ref().map(|guard| guard.value.clone()),
                }
            }
            Routing::None => Fact::Closed(WorkflowResult {
                ending: None,
                reason: record.reason,
                outputs: JsonMap::new(),
                proof: None,
            }),
        };
        self.emit(fact);
        Ok(())
    }

    pub(super) fn end(&mut self, ending: Ending) -> Result<Option<Effect>> {
        let workflow = &self.checked()?.workflow;
        let requirements = if ending == Ending::Done {
            workflow.requires.as_slice()
        } else {
            &[]
        };
        if let Some(effect) = self.look(if requirements.is_empty() {
            Seen::Nothing
        } else {
            Seen::InputsAndWork
        }) {
            return Ok(Some(effect));
        }
        let renderer = self.renderer()?;
        let outputs = match ending {
            Ending::Done => renderer
                .map(&workflow.outputs)
                .map_err(|problem| problem.in_context("`outputs`"))?,
            // What an output reads may never have been set.
            _ => workflow
                .outputs
                .iter()
                .map(|(name, node)| (name.value.clone(), renderer.value(node).unwrap_or_default()))
                .collect(),
        };
        let conclusion = match self.prove(requirements)? {
            Ok(proof) => WorkflowResult {
                ending: Some(ending),
                reason: why(self.frame()?, ending),
                outputs,
                proof,
            },
            Err(reason) => WorkflowResult {
                ending: Some(Ending::Failed),
                reason,
                outputs,
                proof: None,
            },
        };
        self.emit(Fact::Closed(conclusion));
        Ok(None)
    }
}

fn why(frame: &Frame, ending: Ending) -> String {
    let failure = frame
        .failure
        .as_ref()
        .map_or("", |failure| failure.text.as_str());
    let stuck = frame.stuck.as_ref().map_or("", |stuck| stuck.text.as_str());
    match ending {
        Ending::Done => String::new(),
        _ if stuck.is_empty() && failure.is_empty() => {
            format!("`{}` led to `{ending}`", frame.latest)
        }
        _ => text::paragraphs([stuck, if failure == stuck { "" } else { failure }]),
    }
}
