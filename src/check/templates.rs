//! Templates parse, read only names that exist, and put no value where a shell would misread it.

use std::collections::{BTreeMap, BTreeSet};

use super::Subject;
use super::program::data_fields;
use crate::config::Config;
use crate::definition::{Code, Diagnostic, Kind, Node, Shape, Span};
use crate::json::Json;
use crate::template::{self, SyntaxError, Templates};
use crate::text;

const ROOTS: [&str; 9] = ["inputs", "config", "vars", "item", "failure", "failures", "states", "run", "event"];
const STATE_FIELDS: [&str; 6] = ["outcome", "visits", "output", "exit", "reason", "data"];
const RUN_FIELDS: [&str; 11] =
    ["id", "name", "dir", "base", "now", "home", "checkout", "branch", "git", "rubrics", "terminal"];

struct Scope<'a> {
    subject: &'a Subject<'a>,
    vars: BTreeSet<&'a str>,
    config: Json,
}

/// Each diagnostic comes with the key of its file, which may be an included one.
pub fn check(subject: &Subject, includes: &BTreeMap<String, String>) -> Vec<(String, Diagnostic)> {
    let (workflow, files) = (subject.workflow, &subject.loaded.bundle.files);
    let assigned = workflow
        .states
        .iter()
        .flat_map(|state| if let Kind::Set { vars } = &state.kind { vars.as_slice() } else { &[] });
    let scope = Scope {
        subject,
        vars: assigned.map(|(name, _)| name.value.as_str()).collect(),
        config: serde_json::to_value(Config::default()).unwrap_or_default(),
    };
    let templates = Templates::default();
    let source = &files[subject.key];

    let texts: Vec<_> = workflow
        .values()
        .into_iter()
        .flat_map(|node| node.texts())
        .filter(|text| template::is_template(text.value))
        .collect();
    let mut own = misquoted(subject, source);
    for text in &texts {
        own.extend(scope.diagnose(
            templates.names_in_template(text.value),
            text.value,
            text.span,
            source,
            &BTreeSet::new(),
        ));
    }
    for guard in workflow.states.iter().flat_map(|state| state.guards()) {
        own.extend(scope.diagnose(
            templates.names_in_guard(&guard.value),
            &guard.value,
            guard.span,
            source,
            &BTreeSet::new(),
        ));
    }
    let mut found: Vec<_> = own.into_iter().map(|diagnostic| (subject.key.to_owned(), diagnostic)).collect();

    // An included file also sees what the including template has set.
    let includers = texts.iter().map(|text| text.value).chain(includes.values().map(|key| files[key].as_str()));
    let locals = includers.filter(|text| !template::included_files(text).is_empty()).flat_map(assigned_names).collect();
    for key in includes.values() {
        let text = &files[key];
        let diagnostics =
            scope.diagnose(templates.names_in_template(text), text, Span::new(0, text.len()), text, &locals);
        found.extend(diagnostics.into_iter().map(|diagnostic| (key.clone(), diagnostic)));
    }
    found
}

fn assigned_names(source: &str) -> Vec<&str> {
    let names = |tag: std::ops::Range<usize>| {
        let mut words = source[tag].split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty());
        match words.next() {
            Some("for") => words.take_while(|word| *word != "in").chain(["loop"]).collect(),
            Some("set") => words.take(1).collect(),
            Some("with" | "macro") => words.collect(),
            _ => Vec::new(),
        }
    };
    template::tags(source).into_iter().flat_map(names).collect()
}

fn misquoted(subject: &Subject, source: &str) -> Vec<Diagnostic> {
    let diagnose = |command: &Node| {
        let Shape::Text(script) = &command.value else { return None };
        let (tag, place) = template::misread_interpolation(script)?;
        let hint = "leave the value bare or in double quotes, where it is always one word; or pass it through `env`";
        Some(Diagnostic::new(
            Code::ShellQuoting,
            command.span.narrow(source, &script[tag]),
            format!("the shell would misread a value in {place}"),
            hint,
        ))
    };
    let commands = subject
        .workflow
        .states
        .iter()
        .filter_map(|state| if let Kind::Run { command, .. } = &state.kind { Some(command) } else { None });
    commands.chain(subject.workflow.when.iter().map(|(_, command)| command)).filter_map(diagnose).collect()
}

impl Scope<'_> {
    fn diagnose(
        &self,
        names: Result<BTreeSet<String>, SyntaxError>,
        text: &str,
        span: Span,
        source: &str,
        locals: &BTreeSet<&str>,
    ) -> Vec<Diagnostic> {
        let unknown = |name: &String| {
            let parts: Vec<&str> = name.split('.').collect();
            let (depth, known) = self.first_unknown(&parts).filter(|_| !locals.contains(parts[0]))?;
            let path = parts[..=depth].join(".");
            let qualified = || {
                ["inputs", "states", "vars"]
                    .into_iter()
                    .find(|root| depth == 0 && self.first_unknown(&[root, parts[0]]).is_none())
            };
            let hint = qualified().map_or_else(
                || text::suggest(parts[depth], known.iter().map(String::as_str)),
                |root| format!("did you mean `{root}.{path}`?"),
            );
            Some(Diagnostic::new(
                Code::UnknownName,
                span.narrow(source, &path),
                format!("`{path}` does not exist"),
                hint,
            ))
        };
        match names {
            Ok(names) => names.iter().filter_map(unknown).collect(),
            Err(error) => {
                let at = error.range.map_or(0, |range| range.start);
                let tag = template::tags(text).into_iter().take_while(|tag| tag.start <= at).last();
                let span = tag.and_then(|tag| text[tag].lines().next()).map_or(span, |tag| span.narrow(source, tag));
                vec![Diagnostic::new(
                    Code::Template,
                    span,
                    error.message,
                    "for a literal `{{`, wrap it in `{% raw %}` and `{% endraw %}`",
                )]
            }
        }
    }

    /// The first part of a dotted name that does not exist, and what could stand there.
    fn first_unknown(&self, parts: &[&str]) -> Option<(usize, Vec<String>)> {
        (0..parts.len()).find_map(|depth| {
            if depth == 1 && parts[0] == "states" && self.subject.index.contains_key(parts[1]) {
                return None;
            }
            let known = self.fields(&parts[..depth])?;
            (!known.iter().any(|name| name == parts[depth])).then_some((depth, known))
        })
    }

    /// The fields of a name, where they are known before the run.
    fn fields(&self, path: &[&str]) -> Option<Vec<String>> {
        let owned = |names: &mut dyn Iterator<Item = &str>| Some(names.map(str::to_owned).collect());
        let workflow = self.subject.workflow;
        match path {
            [] => owned(&mut ROOTS.into_iter()),
            ["inputs"] => owned(&mut workflow.inputs.iter().map(|input| input.name.value.as_str())),
            ["vars"] => owned(&mut self.vars.iter().copied()),
            ["event"] => owned(&mut ["reason", "count", "exit", "output"].into_iter()),
            ["run"] => owned(&mut RUN_FIELDS.into_iter()),
            ["states"] => owned(&mut self.subject.state_names()),
            ["states", _] => owned(&mut STATE_FIELDS.into_iter()),
            ["states", state, "data"] => {
                let state = &workflow.states[*self.subject.index.get(state)?];
                let fields = data_fields(state, |reference| Some(self.subject.callee(reference)?.1))?;
                owned(&mut fields.keys().map(String::as_str))
            }
            ["config", "agents", ..] => None,
            ["config", keys @ ..] => owned(
                &mut keys
                    .iter()
                    .try_fold(&self.config, |value, key| value.get(key))?
                    .as_object()?
                    .keys()
                    .map(String::as_str),
            ),
            _ => None,
        }
    }
}
