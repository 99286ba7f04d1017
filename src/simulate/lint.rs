//! Reading a file of tests, and refusing a case that names what the workflow does not have.

use serde_path_to_error::Segment;

use super::case::{Case, Cases};
use crate::config::Config;
use crate::language::check::{CheckedWorkflow, Program, data_fields, possible_outcomes};
use crate::language::definition::{
    self, Diagnostic, DiagnosticCode, Node, NodeValue, Outcome, Span, State, StateKind,
};
use crate::util::text;

pub const ANY_STATES: &str = "...";

/// Each case over the defaults, with its place in the file.
pub fn read(source: &str, program: &Program) -> Result<Vec<(Case, Span)>, Vec<Diagnostic>> {
    let root = definition::parse_yaml(source).map_err(|diagnostic| vec![diagnostic])?;
    let root = if root.is_null() {
        Node::new(NodeValue::Map(Vec::new()), root.span)
    } else {
        root
    };
    let Cases { defaults, cases } = serde_path_to_error::deserialize(root.to_json())
        .map_err(|error| vec![misfit(&root, source, &error)])?;
    let mut lint = Lint {
        program,
        root: &root,
        source,
        found: Vec::new(),
    };
    lint.case(&defaults, &["defaults"]);
    if cases.is_empty() {
        lint.report(
            DiagnosticCode::MissingKey,
            &["cases"],
            "there is no case".into(),
            "add one, such as `- { ending: done }`".into(),
        );
    }
    let mut read = Vec::new();
    for (position, case) in cases.into_iter().enumerate() {
        let at = ["cases", &position.to_string()];
        lint.case(&case, &at);
        let case = case.over(&defaults);
        if !case.expects_something() {
            lint.report(
                DiagnosticCode::MissingKey,
                &at,
                "this case expects nothing, so it cannot fail".into(),
                "add `ending`, `path`, `prompts` or `outputs`".into(),
            );
        }
        read.push((case, span_at(&root, &at)));
    }
    if lint.found.is_empty() {
        Ok(read)
    } else {
        Err(lint.found)
    }
}

/// The last key or item on this path that is there.
fn span_at(root: &Node, path: &[&str]) -> Span {
    let (mut node, mut span) = (root, root.span);
    for step in path {
        let found = match &node.value {
            NodeValue::Map(entries) => entries
                .iter()
                .find(|(key, _)| key.value == *step)
                .map(|(key, value)| (key.span, value)),
            NodeValue::List(items) => step
                .parse()
                .ok()
                .and_then(|index: usize| items.get(index))
                .map(|item| (item.span, item)),
            _ => None,
        };
        let Some(found) = found else { break };
        (span, node) = found;
    }
    span
}

fn misfit(
    root: &Node,
    source: &str,
    error: &serde_path_to_error::Error<serde_json::Error>,
) -> Diagnostic {
    let path: Vec<String> = error
        .path()
        .iter()
        .map(|step| {
            if let Segment::Seq { index } = step {
                index.to_string()
            } else {
                step.to_string()
            }
        })
        .collect();
    let (span, message) = (
        span_at(root, &path.iter().map(String::as_str).collect::<Vec<_>>()),
        error.inner().to_string(),
    );
    // serde quotes the name it met, then each name it knows.
    let mut quoted = message.split('`').skip(1).step_by(2);
    match quoted.next() {
        Some(name) if message.starts_with("unknown ") => {
            let (code, what) = if message.starts_with("unknown field") {
                (DiagnosticCode::UnknownKey, "key")
            } else {
                (DiagnosticCode::BadValue, "value")
            };
            let span = Span {
                end: source.len(),
                ..span
            }
            .narrow(source, name);
            Diagnostic::new(
                code,
                span,
                format!("there is no {what} `{name}` here"),
                text::suggest(name, quoted),
            )
        }
        _ => Diagnostic::new(
            DiagnosticCode::BadValue,
            span,
            message
                .replace("a sequence", "a list")
                .replace("struct ", "a map: "),
            "`loopcraft schema test` gives the format, which starts with `cases:`",
        ),
    }
}

struct Lint<'a> {
    program: &'a Program,
    root: &'a Node,
    source: &'a str,
    found: Vec<Diagnostic>,
}

impl<'a> Lint<'a> {
    fn report(&mut self, code: DiagnosticCode, at: &[&str], message: String, hint: String) {
        self.found
            .push(Diagnostic::new(code, span_at(self.root, at), message, hint));
    }

    fn unknown(
        &mut self,
        code: DiagnosticCode,
        at: &[&str],
        what: &str,
        name: &str,
        known: Vec<&str>,
    ) {
        if !known.contains(&name) {
            self.report(
                code,
                at,
                format!("{what} `{name}`"),
                text::suggest(name, known),
            );
        }
    }

    fn state(&mut self, at: &[&str], place: &str) -> Option<(&'a CheckedWorkflow, &'a State)> {
        let (mut checked, mut found): (&CheckedWorkflow, _) = (self.program.root(), None);
        for name in place.split('.') {
            checked = match found {
                None => checked,
                Some(&State {
                    kind:
                        StateKind::Call {
                            ref workflow,
                            each: None,
                            ..
                        },
                    ..
                }) => self.program.callee(checked, &workflow.value),
                Some(State { name, .. }) => {
                    self.report(
                        DiagnosticCode::UnknownState,
                        at,
                        format!(
                            "`{}` is no plain `call`, so a test sees no states in it",
                            name.value
                        ),
                        "give the called workflow tests of its own".into(),
                    );
                    return None;
                }
            };
            self.unknown(
                DiagnosticCode::UnknownState,
                at,
                "there is no state",
                name,
                checked
                    .workflow
                    .states
                    .iter()
                    .map(|state| state.name.value.as_str())
                    .collect(),
            );
            found = Some(&checked.workflow.states[checked.position(name)?]);
        }
        Some((checked, found?))
    }

    fn case(&mut self, case: &Case, within: &[&str]) {
        let workflow = &self.program.root().workflow;
        let at = |key: &'static str, name: &'_ str| {
            within
                .iter()
                .map(|step| step.to_string())
                .chain([key.into(), name.into()])
                .collect::<Vec<String>>()
        };
        let own = || {
            workflow
                .states
                .iter()
                .map(|state| state.name.value.as_str())
        };
        let named: [(&str, Vec<&String>, &str, Vec<&str>); 3] = [
            (
                "inputs",
                case.inputs.keys().collect(),
                "there is no input",
                workflow
                    .inputs
                    .iter()
                    .map(|input| input.name.value.as_str())
                    .collect(),
            ),
            (
                "outputs",
                case.outputs.keys().collect(),
                "there is no output",
                workflow
                    .outputs
                    .iter()
                    .map(|(name, _)| name.value.as_str())
                    .collect(),
            ),
            (
                "max",
                case.max.keys().collect(),
                "there is no state with a `max` named",
                workflow
                    .states
                    .iter()
                    .filter(|state| state.max.is_some())
                    .map(|state| state.name.value.as_str())
                    .collect(),
            ),
        ];
        for (key, names, what, known) in named {
            names.into_iter().for_each(|name| {
                self.unknown(
                    DiagnosticCode::UnknownName,
                    &strs(&at(key, name)),
                    what,
                    name,
                    known.clone(),
                )
            });
        }
        if let Err(problem) = Config::parse(&serde_json::json!(case.config).to_string()) {
            let message = problem
                .message
                .split_once(": ")
                .map_or(problem.message.as_str(), |(_, message)| message);
            self.report(
                DiagnosticCode::BadValue,
                &strs(&at("config", "")),
                message.to_owned(),
                problem
                    .hint
                    .clone()
                    .unwrap_or_else(|| "`loopcraft schema config` has its keys".into()),
            );
        }
        for (position, name) in case
            .path
            .iter()
            .flatten()
            .enumerate()
            .filter(|(_, name)| *name != ANY_STATES)
        {
            self.unknown(
                DiagnosticCode::UnknownState,
                &strs(&at("path", &position.to_string())),
                "there is no state",
                name,
                own().collect(),
            );
        }
        for (key, texts) in [
            ("prompts", &case.prompts),
            ("prompts_lack", &case.prompts_lack),
        ] {
            for place in texts.keys() {
                self.state(&strs(&at(key, place)), super::suite::split_visit(place).0);
            }
        }
        for (place, visits) in &case.outcomes {
            let at = at("outcomes", place);
            let Some((checked, state)) = self.state(&strs(&at), place) else {
                continue;
            };
            let fields = data_fields(state, |reference| {
                Some(&self.program.callee(checked, reference).workflow)
            });
            for visit in visits.0.iter().map(|scripted| &scripted.0) {
                if visit.has_failed().is_some_and(|has_failed| {
                    visit.outcome.as_ref().is_some_and(|word| {
                        word.0 == if has_failed { "ok" } else { "fail" }
                            && (has_failed || visit.exit.is_none())
                    })
                }) {
                    self.report(
                        DiagnosticCode::BadValue,
                        &strs(&at),
                        format!(
                            "no real `{place}` has this outcome with this exit code or verdict"
                        ),
                        "leave out `outcome`".into(),
                    );
                }
                visit
                    .outcome
                    .iter()
                    .for_each(|outcome| self.outcome(&strs(&at), state, &outcome.0));
                for (field, known) in visit
                    .data
                    .as_object()
                    .into_iter()
                    .flatten()
                    .filter_map(|(field, _)| Some((field, fields.as_ref()?)))
                {
                    self.unknown(
                        DiagnosticCode::UnknownName,
                        &strs(&at),
                        &format!("the `data` of `{place}` has no"),
                        field,
                        known.keys().map(String::as_str).collect(),
                    );
                }
            }
        }
    }

    /// Only what a step can give: the machine works out the rest.
    fn outcome(&mut self, at: &[&str], state: &State, word: &str) {
        let bare = State {
            guard: None,
            max: None,
            requires: Vec::new(),
            expect: None,
            ..state.clone()
        };
        let known: Vec<String> = match &state.kind {
            StateKind::Ask { is_open: true, .. } => return,
            StateKind::Ask { choices, .. } => choices
                .iter()
                .map(|choice| choice.value.clone())
                .chain(possible_outcomes(&bare).iter().map(Outcome::to_string))
                .collect(),
            StateKind::Set { .. } => Vec::new(),
            _ => possible_outcomes(&bare)
                .iter()
                .map(Outcome::to_string)
                .collect(),
        };
        let hint = match Outcome::from(word) {
            _ if known.iter().any(|name| name == word) => return,
            Outcome::Exhausted => {
                "script the failures that use up its `max`, or lower that with the case's `max`"
                    .into()
            }
            Outcome::Skipped => "give inputs or data that make its `if` false".into(),
            Outcome::Stale => "give a step after the check `changes: true`".into(),
            _ => text::suggest(word, known.iter().map(String::as_str)),
        };
        let span = Span {
            end: self.source.len(),
            ..span_at(self.root, at)
        }
        .narrow(self.source, word);
        self.found.push(Diagnostic::new(
            DiagnosticCode::UnknownOutcome,
            span,
            format!("`{}` cannot be scripted to give `{word}`", state.name.value),
            hint,
        ));
    }
}

fn strs(steps: &[String]) -> Vec<&str> {
    steps.iter().map(String::as_str).collect()
}
