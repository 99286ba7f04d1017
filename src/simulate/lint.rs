//! Checks that a test case names only what its workflow has, and scripts only what can happen.

use super::case::{ANY_STATES, ScriptedVisit, TestCase, split_visit_number};
use super::position::FilePosition;
use crate::language::check::{CheckedWorkflow, Program, data_fields, possible_outcomes};
use crate::language::config_from_json;
use crate::language::definition::{Diagnostic, DiagnosticCode, Outcome, Span, State, StateKind};
use crate::util::json::JsonMap;
use crate::util::text;

/// Checks cases against the root workflow of a program, and collects their mistakes.
///
/// A parameter called `at` is the position in the test file of what is being checked.
pub(super) struct CaseLinter<'a> {
    program: &'a Program,
    pub diagnostics: Vec<Diagnostic>,
}

impl<'a> CaseLinter<'a> {
    pub fn new(program: &'a Program) -> Self {
        Self {
            program,
            diagnostics: Vec::new(),
        }
    }

    pub fn report(
        &mut self,
        code: DiagnosticCode,
        span: Span,
        message: impl Into<String>,
        hint: impl Into<String>,
    ) {
        self.diagnostics
            .push(Diagnostic::new(code, span, message, hint));
    }

    /// Checks one case, or the file's defaults.
    pub fn check_case(&mut self, case: &TestCase, at: FilePosition) {
        self.check_inputs_outputs_and_max(case, at);
        self.check_config(&case.config, at.key("config"));
        for (index, name) in case.path.iter().flatten().enumerate() {
            if name != ANY_STATES {
                self.find_state(self.program.root(), name, at.key("path").item(index));
            }
        }
        for (section, texts) in [
            ("prompts", &case.prompts),
            ("prompts_lack", &case.prompts_lack),
        ] {
            for key in texts.keys() {
                let (state_path, _) = split_visit_number(key);
                self.follow_state_path(state_path, at.key(section).key(key));
            }
        }
        for (state_path, visits) in &case.outcomes {
            let visits = visits.0.iter().map(|visit| &visit.0);
            self.check_visits(state_path, visits, at.key("outcomes").key(state_path));
        }
    }

    fn check_inputs_outputs_and_max(&mut self, case: &TestCase, at: FilePosition) {
        let workflow = &self.program.root().workflow;
        for name in case.inputs.keys() {
            let inputs = workflow.inputs.iter().map(|input| &input.name.value);
            let at = at.key("inputs").key(name);
            self.check_name(name, inputs, "there is no input", at);
        }
        for name in case.outputs.keys() {
            let outputs = workflow.outputs.iter().map(|(name, _)| &name.value);
            let at = at.key("outputs").key(name);
            self.check_name(name, outputs, "there is no output", at);
        }
        for name in case.max.keys() {
            let with_max = workflow.states.iter().filter(|state| state.max.is_some());
            let states = with_max.map(|state| &state.name.value);
            let at = at.key("max").key(name);
            self.check_name(name, states, "there is no state with a `max` named", at);
        }
    }

    /// Reports `name` unless it is known. The message is `message_start` followed by the name.
    fn check_name<'n>(
        &mut self,
        name: &str,
        known: impl Iterator<Item = &'n String>,
        message_start: &str,
        at: FilePosition,
    ) {
        let known: Vec<&str> = known.map(String::as_str).collect();
        if !known.contains(&name) {
            self.report(
                DiagnosticCode::UnknownName,
                at.span,
                format!("{message_start} `{name}`"),
                text::suggest(name, known),
            );
        }
    }

    fn check_config(&mut self, config: &JsonMap, at: FilePosition) {
        if let Err(error) = config_from_json(config.clone().into()) {
            let hint = error
                .hint
                .unwrap_or_else(|| "`loopcraft schema config` has its keys".into());
            self.report(DiagnosticCode::BadValue, at.span, error.message, hint);
        }
    }

    /// Returns the state with this name, or reports that there is none.
    fn find_state(
        &mut self,
        checked: &'a CheckedWorkflow,
        name: &str,
        at: FilePosition,
    ) -> Option<&'a State> {
        let states = || checked.workflow.all_states();
        let found = states().find(|state| state.name.value == name);
        if found.is_none() {
            self.report(
                DiagnosticCode::UnknownState,
                at.span,
                format!("there is no state `{name}`"),
                text::suggest(name, states().map(|state| state.name.value.as_str())),
            );
        }
        found
    }

    /// Returns the state at a path such as `CALL.STATE`, with the workflow that it is in, or
    /// reports why there is none.
    fn follow_state_path(
        &mut self,
        state_path: &str,
        at: FilePosition,
    ) -> Option<(&'a CheckedWorkflow, &'a State)> {
        let mut checked: &CheckedWorkflow = self.program.root();
        let mut rest = state_path;
        while let Some((call, inside_call)) = rest.split_once('.') {
            let StateKind::Call {
                workflow,
                each: None,
                ..
            } = &self.find_state(checked, call, at)?.kind
            else {
                self.report(
                    DiagnosticCode::UnknownState,
                    at.span,
                    format!(
                        "a test cannot name states inside `{call}`, \
                         only inside a `call` that has no `each`"
                    ),
                    "give the called workflow tests of its own",
                );
                return None;
            };
            checked = self.program.callee(checked, &workflow.value);
            rest = inside_call;
        }
        Some((checked, self.find_state(checked, rest, at)?))
    }

    /// Checks the visits that are scripted for the state at `state_path`.
    fn check_visits<'v>(
        &mut self,
        state_path: &str,
        visits: impl Iterator<Item = &'v ScriptedVisit>,
        at: FilePosition,
    ) {
        let Some((checked, state)) = self.follow_state_path(state_path, at) else {
            return;
        };
        let known_fields = data_fields(state, |reference| {
            Some(&self.program.callee(checked, reference).workflow)
        });
        for visit in visits {
            if contradicts_itself(visit) {
                self.report(
                    DiagnosticCode::BadValue,
                    at.span,
                    format!(
                        "no real `{state_path}` has this outcome with this exit code or verdict"
                    ),
                    "leave out `outcome`",
                );
            }
            if let Some(outcome) = visit.written_outcome() {
                self.check_outcome(state, outcome, at);
            }
            if let Some(known_fields) = &known_fields
                && let Some(data) = visit.data.as_object()
            {
                let message_start = format!("the `data` of `{state_path}` has no");
                for field in data.keys() {
                    self.check_name(field, known_fields.keys(), &message_start, at);
                }
            }
        }
    }

    fn check_outcome(&mut self, state: &State, outcome: &str, at: FilePosition) {
        // Any text is an answer to an open question.
        if matches!(state.kind, StateKind::Ask { is_open: true, .. }) {
            return;
        }
        let scriptable = scriptable_outcomes(state);
        if scriptable.iter().any(|known| known == outcome) {
            return;
        }
        let hint = match Outcome::from(outcome) {
            _ if !state.kind.members().is_empty() => {
                "script its members, by their own names".into()
            }
            Outcome::Exhausted => {
                "script the failures that use up its `max`, or lower that with the case's `max`"
                    .into()
            }
            Outcome::Skipped => "give inputs or data that make its `if` false".into(),
            Outcome::Stale => "give a step after the check `changes: true`".into(),
            _ => text::suggest(outcome, scriptable.iter().map(String::as_str)),
        };
        let name = &state.name.value;
        self.report(
            DiagnosticCode::UnknownOutcome,
            at.span_of_next(outcome),
            format!("`{name}` cannot be scripted to give `{outcome}`"),
            hint,
        );
    }
}

/// Returns whether no real step could have the visit's outcome with its exit code or verdict.
fn contradicts_itself(visit: &ScriptedVisit) -> bool {
    match (visit.written_outcome(), visit.implies_failure()) {
        (Some("ok"), Some(true)) => true,
        // A command can exit with 0 and still fail, for example by touching a protected file.
        (Some("fail"), Some(false)) => visit.exit.is_none(),
        _ => false,
    }
}

/// Returns the outcomes and answers that the state's step itself can give. The machine works out
/// the others from the state's `if`, `max`, `requires` and `expect`.
fn scriptable_outcomes(state: &State) -> Vec<String> {
    let mut scriptable = match &state.kind {
        // The machine assigns variables and counts passes itself, so there is no step to script.
        StateKind::Set { .. } | StateKind::Together { .. } => return Vec::new(),
        StateKind::Ask { choices, .. } => {
            choices.iter().map(|choice| choice.value.clone()).collect()
        }
        _ => Vec::new(),
    };
    let only_the_step = State {
        guard: None,
        max: None,
        requires: Vec::new(),
        expect: None,
        ..state.clone()
    };
    let outcomes = possible_outcomes(&only_the_step);
    scriptable.extend(outcomes.iter().map(Outcome::to_string));
    scriptable
}
