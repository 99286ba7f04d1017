//! Templates parse, read only names that exist, and put no value where a shell would misread it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use super::program::data_fields;
use super::{Subject, expression_mistakes};
use crate::config::Config;
use crate::language::definition::{
    Action, Diagnostic, DiagnosticCode, Outcome, Span, StateKind, ValueType,
};
use crate::language::template::{self, Names, ROOTS, Templates, Use};
use crate::util::json::Json;
use crate::util::text;

const STATE_FIELDS: [&str; 6] = ["outcome", "visits", "output", "exit", "reason", "data"];
const RUN_FIELDS: [&str; 11] = [
    "id", "name", "dir", "base", "now", "home", "checkout", "branch", "git", "rubrics", "terminal",
];

static CONFIG: LazyLock<Json> =
    LazyLock::new(|| serde_json::to_value(Config::default()).unwrap_or_default());
static TEMPLATES: LazyLock<Templates> = LazyLock::new(Templates::default);

struct Scope<'a> {
    subject: &'a Subject<'a>,
    vars: BTreeSet<&'a str>,
    /// Otherwise a state's kind may be unknown.
    is_whole: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Form {
    Template,
    Guard,
}

/// Each diagnostic comes with the key of its file, which may be an included one.
pub fn check(
    subject: &Subject,
    includes: &BTreeMap<String, String>,
    is_whole: bool,
) -> Vec<(String, Diagnostic)> {
    let (workflow, files) = (subject.workflow, &subject.loaded.bundle.files);
    let assigned = workflow.states.iter().flat_map(|state| {
        if let StateKind::Set { vars } = &state.kind {
            vars.as_slice()
        } else {
            &[]
        }
    });
    let scope = Scope {
        subject,
        vars: assigned.map(|(name, _)| name.value.as_str()).collect(),
        is_whole,
    };
    let source = &files[subject.key];

    let texts: Vec<_> = workflow
        .values()
        .into_iter()
        .flat_map(|node| node.texts())
        .filter(|text| template::is_template(text.value))
        .collect();
    let mut own = Vec::new();
    for text in &texts {
        own.extend(scope.diagnose(
            Form::Template,
            text.value,
            text.span,
            source,
            &BTreeSet::new(),
        ));
    }
    for guard in workflow.states.iter().flat_map(|state| state.guards()) {
        own.extend(scope.diagnose(
            Form::Guard,
            &guard.value,
            guard.span,
            source,
            &BTreeSet::new(),
        ));
    }
    let mut found: Vec<_> = own
        .into_iter()
        .map(|diagnostic| (subject.key.to_owned(), diagnostic))
        .collect();

    found.extend(misquoted(subject, includes));

    // An included file also sees what the including template has set.
    let includers = texts
        .iter()
        .map(|text| text.value)
        .chain(includes.values().map(|key| files[key].as_str()));
    let locals = includers
        .filter(|text| !template::included_files(text).is_empty())
        .flat_map(assigned_names)
        .collect();
    for key in includes.values() {
        let text = &files[key];
        let diagnostics = scope.diagnose(
            Form::Template,
            text,
            Span::new(0, text.len()),
            text,
            &locals,
        );
        found.extend(
            diagnostics
                .into_iter()
                .map(|diagnostic| (key.clone(), diagnostic)),
        );
    }
    found
}

/// The words of each `{% %}`.
fn statement_words(source: &str) -> impl Iterator<Item = impl Iterator<Item = &str>> {
    template::statements(source).map(|tag| {
        source[tag]
            .split(|c: char| !c.is_alphanumeric() && c != '_')
            .filter(|word| !word.is_empty())
    })
}

fn assigned_names(source: &str) -> Vec<&str> {
    statement_words(source)
        .flat_map(|mut words| match words.next() {
            Some("for") => words
                .take_while(|word| *word != "in")
                .chain(["loop"])
                .collect(),
            Some("set") => words.take(1).collect(),
            Some("with" | "macro") => words.collect(),
            _ => Vec::new(),
        })
        .collect()
}

/// MiniJinja's own count takes these for unknown after the `if` that sets them, or before the macro's definition.
fn lasting_names(source: &str) -> Vec<&str> {
    statement_words(source)
        .filter_map(|mut words| {
            words
                .next()
                .filter(|word| ["set", "macro"].contains(word))
                .and(words.next())
        })
        .collect()
}

/// In commands, and in the files that they include as code.
fn misquoted(subject: &Subject, includes: &BTreeMap<String, String>) -> Vec<(String, Diagnostic)> {
    let (workflow, files) = (subject.workflow, &subject.loaded.bundle.files);
    let commands = workflow.states.iter().filter_map(|state| {
        if let StateKind::Run { command, .. } = &state.kind {
            Some(command)
        } else {
            None
        }
    });
    let mut scripts: Vec<(&str, &str, Span)> = (commands
        .chain(workflow.when.iter().map(|(_, command)| command)))
    .filter_map(|command| Some((subject.key, command.as_text()?, command.span)))
    .collect();
    let (mut found, mut seen) = (Vec::new(), BTreeSet::new());
    while let Some((file, script, span)) = scripts.pop() {
        let included = template::included_files(script)
            .into_iter()
            .filter(|(_, tag)| template::is_code_at(script, tag.start));
        let included = included.filter_map(|(name, _)| includes.get(name?));
        let whole = |key: &'_ String| {
            files
                .get_key_value(key)
                .map(|(key, text)| (key.as_str(), text.as_str(), Span::new(0, text.len())))
        };
        scripts.extend(included.filter(|key| seen.insert(*key)).filter_map(whole));
        if let Some((tag, place)) = template::misread_interpolation(script) {
            let diagnostic = Diagnostic::new(
                DiagnosticCode::ShellQuoting,
                span.narrow(&files[file], &script[tag]),
                format!("the shell would misread a value in {place}"),
                "leave the value bare or in double quotes, where it is always one word; or pass it through `env`",
            );
            found.push((file.to_owned(), diagnostic));
        }
    }
    found
}

fn syntax_hint(form: Form, text: &str) -> &'static str {
    let code: Vec<&str> = if form == Form::Guard {
        vec![text]
    } else {
        template::tags(text)
            .into_iter()
            .map(|tag| &text[tag])
            .collect()
    };
    let has = |words: &[&str]| {
        code.iter()
            .any(|code| words.iter().any(|word| code.contains(word)))
    };
    let opens = |block: &str| {
        code.iter()
            .filter(|tag| {
                tag.trim_start_matches(['{', '%', '-', ' '])
                    .starts_with(block)
            })
            .count()
    };
    match () {
        () if has(&["&&", "||"]) => "write `and`, `or` and `not`",
        () if form == Form::Guard && has(&["{{"]) => {
            "a guard is an expression already: leave out the `{{` and `}}`"
        }
        () if form == Form::Guard && has(&["!"]) && !has(&["!="]) => "write `not`",
        () if form == Form::Guard && has(&[" = ", "==="]) => "compare with `==`",
        () if form == Form::Guard => {
            "a guard is one expression, such as `states.test.exit == 2 and not inputs.quick`"
        }
        () if code
            .iter()
            .any(|tag| !tag.ends_with("}}") && !tag.ends_with("%}")) =>
        {
            "close it with `}}` or `%}`; for a literal `{{`, wrap it in `{% raw %}` and `{% endraw %}`"
        }
        () if opens("if") > opens("endif") || opens("for") > opens("endfor") => {
            "close the block with `{% endif %}` or `{% endfor %}`"
        }
        () => "for a literal `{{`, wrap it in `{% raw %}` and `{% endraw %}`",
    }
}

impl Scope<'_> {
    fn diagnose(
        &self,
        form: Form,
        text: &str,
        span: Span,
        source: &str,
        locals: &BTreeSet<&str>,
    ) -> Vec<Diagnostic> {
        let unknown = |parts: &[&str]| {
            let (depth, known) = self
                .first_unknown(parts)
                .filter(|_| !locals.contains(parts[0]))?;
            let path = parts[..=depth].join(".");
            let qualified = || {
                ["inputs", "states", "vars"]
                    .into_iter()
                    .find(|root| depth == 0 && self.first_unknown(&[root, parts[0]]).is_none())
            };
            let is_outcome = depth == 0 && !matches!(Outcome::from(parts[0]), Outcome::Choice(_));
            let hint = if is_outcome {
                format!("an outcome is text: write '{path}'")
            } else {
                qualified().map_or_else(
                    || {
                        if known.is_empty() && depth > 1 {
                            format!("`{}` has no fields", parts[..depth].join("."))
                        } else {
                            text::suggest(parts[depth], known.iter().map(String::as_str))
                        }
                    },
                    |root| format!("did you mean `{root}.{path}`?"),
                )
            };
            Some(Diagnostic::new(
                DiagnosticCode::UnknownName,
                Some(span.narrow(source, &path))
                    .filter(|found| (found.start, found.end) != (span.start, span.end))
                    .unwrap_or_else(|| span.narrow(source, parts[depth])),
                format!("`{path}` does not exist"),
                hint,
            ))
        };
        let uses = if form == Form::Guard {
            template::uses_in_expression(text)
        } else {
            template::uses_in_template(text)
        };
        let wanted = if uses.iter().any(Use::may_be_local) {
            Names::All
        } else {
            Names::None
        };
        let names = match form {
            Form::Template => TEMPLATES.names_in_template(text, wanted),
            Form::Guard => TEMPLATES.names_in_guard(text, wanted),
        };
        match names {
            Ok(names) => {
                // MiniJinja knows which names are the template's own; the tokens also show the fields in slices and brackets.
                let (own, lasting) = if wanted == Names::All {
                    (assigned_names(text), lasting_names(text))
                } else {
                    Default::default()
                };
                let free = names
                    .iter()
                    .filter_map(|name| name.split('.').next())
                    .filter(|root| !lasting.contains(root));
                let paths = uses.iter().filter_map(|used| {
                    if let Use::Path(path, _) = used {
                        Some(path.clone())
                    } else {
                        None
                    }
                });
                let paths = paths
                    .filter(|path| ROOTS.contains(&path[0]) && !own.contains(&path[0]))
                    .chain(free.map(|root| vec![root]));
                let slips = uses
                    .iter()
                    .filter(|used| self.is_whole || !matches!(used, Use::Path(..)))
                    .filter_map(|used| expression_mistakes::slip(self.subject, &TEMPLATES, used));
                let slips = slips.map(|slip| {
                    Diagnostic::new(
                        slip.code,
                        span.narrow(source, &slip.words),
                        slip.message,
                        slip.hint,
                    )
                });
                paths
                    .filter_map(|path| unknown(&path))
                    .chain(slips)
                    .collect()
            }
            Err(error) => {
                let at = error.range.map_or(0, |range| range.start);
                let tag = template::tags(text)
                    .into_iter()
                    .take_while(|tag| tag.start <= at)
                    .last();
                let span = tag
                    .and_then(|tag| text[tag].lines().next())
                    .map_or(span, |tag| span.narrow(source, tag));
                vec![Diagnostic::new(
                    DiagnosticCode::Template,
                    span,
                    error.message,
                    syntax_hint(form, text),
                )]
            }
        }
    }

    /// The first part of a dotted name that does not exist, and what could stand there.
    fn first_unknown(&self, parts: &[&str]) -> Option<(usize, Vec<String>)> {
        (0..parts.len()).find_map(|depth| {
            // Listing what could stand there is slow, so the usual cases come first.
            let is_known = match parts[..=depth] {
                [root] => ROOTS.contains(&root),
                ["states", state] => self.subject.index.contains_key(state),
                ["states", _, field] => STATE_FIELDS.contains(&field),
                ["inputs", input] => self.subject.workflow.input(input).is_some(),
                ["vars", name] => self.vars.contains(name),
                _ => false,
            };
            if is_known {
                return None;
            }
            let known = self.fields(&parts[..depth])?;
            (!known.iter().any(|name| name == parts[depth])).then_some((depth, known))
        })
    }

    /// The fields of a name, where they are known before the run.
    fn fields(&self, path: &[&str]) -> Option<Vec<String>> {
        let owned =
            |names: &mut dyn Iterator<Item = &str>| Some(names.map(str::to_owned).collect());
        let workflow = self.subject.workflow;
        match path {
            [] => owned(&mut ROOTS.into_iter()),
            // They are misspelt or misshapen as a whole, and that has been said.
            ["inputs"] if !self.is_whole && workflow.inputs.is_empty() => None,
            ["inputs"] => owned(
                &mut workflow
                    .inputs
                    .iter()
                    .map(|input| input.name.value.as_str()),
            ),
            ["inputs", input]
                if !matches!(
                    workflow.input(input)?.value_type,
                    ValueType::List | ValueType::Map
                ) =>
            {
                Some(Vec::new())
            }
            ["vars"] => owned(&mut self.vars.iter().copied()),
            ["event"] => owned(&mut ["reason", "count", "exit", "output"].into_iter()),
            ["run"] => owned(&mut RUN_FIELDS.into_iter()),
            ["states"] => owned(&mut self.subject.state_names()),
            ["states", _] => owned(&mut STATE_FIELDS.into_iter()),
            ["states", _, "data", ..] if !self.is_whole => None,
            ["states", state, "data", field] => {
                match &workflow.states[*self.subject.index.get(state)?].kind {
                    StateKind::Use { action, .. } => owned(
                        &mut action
                            .value
                            .parse::<Action>()
                            .ok()?
                            .fields_of(field)?
                            .iter()
                            .copied(),
                    ),
                    _ => None,
                }
            }
            ["states", state, "data"] => {
                let state = &workflow.states[*self.subject.index.get(state)?];
                let fields =
                    data_fields(state, |reference| Some(self.subject.callee(reference)?.1))?;
                owned(&mut fields.keys().map(String::as_str))
            }
            ["config", "agents", ..] => None,
            ["config", keys @ ..] => owned(
                &mut keys
                    .iter()
                    .try_fold(&*CONFIG, |value, key| value.get(key))?
                    .as_object()?
                    .keys()
                    .map(String::as_str),
            ),
            _ => None,
        }
    }
}
