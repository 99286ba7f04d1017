//! Goes through every template and guard of a workflow, and reports what is wrong with each.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use super::known_names::KnownNames;
use super::shell_quoting::misquoted_values;
use super::syntax_hint::syntax_hint;
use crate::language::check::expression_mistakes::find_mistake;
use crate::language::check::subject::WorkflowUnderCheck;
use crate::language::definition::{Diagnostic, DiagnosticCode, Span};
use crate::language::template::{
    self, NameUse, SyntaxError, TemplateAnalysis, TemplateSource, Templates,
};
use crate::util::text;

static TEMPLATES: LazyLock<Templates> = LazyLock::new(Templates::default);

/// Returns each diagnostic with the key of its file, which may be an included one.
///
/// `includes` gives the key of each included file by its name. `is_whole` is false if a part of the
/// workflow could not be read, so that some of its inputs or states may be missing or wrong.
pub(in crate::language::check) fn check(
    subject: &WorkflowUnderCheck,
    includes: &BTreeMap<String, String>,
    is_whole: bool,
) -> Vec<(String, Diagnostic)> {
    let files = &subject.loaded.bundle.files;
    let checker = TemplateChecker {
        subject,
        includes,
        known_names: KnownNames::of(subject, is_whole),
        is_whole,
    };
    let mut found = Vec::new();

    let own = own_templates(subject);
    for template in &own {
        let diagnostics = checker.diagnose(template, &BTreeSet::new());
        found.extend(in_file(subject.key, diagnostics));
    }

    found.extend(misquoted_values(subject, includes));

    let own_texts = own.iter().filter_map(|template| match template.source {
        TemplateSource::Template(text) => Some(text),
        TemplateSource::Guard(_) => None,
    });
    let included_texts = includes.values().map(|key| files[key].as_str());
    let outer_locals = locals_of_includers(own_texts.chain(included_texts));
    for key in includes.values() {
        let text = &files[key];
        let template = LocatedTemplate {
            source: TemplateSource::Template(text),
            span: Span::new(0, text.len()),
            file_text: text,
        };
        found.extend(in_file(key, checker.diagnose(&template, &outer_locals)));
    }
    found
}

fn in_file(key: &str, diagnostics: Vec<Diagnostic>) -> impl Iterator<Item = (String, Diagnostic)> {
    diagnostics
        .into_iter()
        .map(|diagnostic| (key.to_owned(), diagnostic))
}

/// Returns the templates and then the guards that are written in the workflow's own file.
fn own_templates<'a>(subject: &WorkflowUnderCheck<'a>) -> Vec<LocatedTemplate<'a>> {
    let workflow = subject.workflow;
    let file_text = &subject.loaded.bundle.files[subject.key];
    let locate = |source, span| LocatedTemplate {
        source,
        span,
        file_text,
    };
    let templates = workflow
        .template_values()
        .into_iter()
        .flat_map(|node| node.texts())
        .filter(|text| template::is_template(text.value))
        .map(|text| locate(TemplateSource::Template(text.value), text.span));
    let guards = workflow
        .guards()
        .map(|guard| locate(TemplateSource::Guard(&guard.value), guard.span));
    templates.chain(guards).collect()
}

/// Returns the locals of the templates that include a file. An included file can read those too.
fn locals_of_includers<'a>(texts: impl Iterator<Item = &'a str>) -> BTreeSet<&'a str> {
    texts
        .filter(|text| !template::included_files(text).is_empty())
        .flat_map(|text| TemplateAnalysis::of(TemplateSource::Template(text)).local_names())
        .collect()
}

/// A template or a guard, with its place in a file.
struct LocatedTemplate<'a> {
    source: TemplateSource<'a>,
    span: Span,
    file_text: &'a str,
}

impl LocatedTemplate<'_> {
    /// Returns the place of `words` in the template, or the template's own if they are not found.
    fn span_of(&self, words: &str) -> Span {
        self.span.narrow_to(self.file_text, words)
    }

    /// Returns the place of a dotted path. If it is written with brackets, that is its last part.
    fn span_of_path(&self, path: &[&str]) -> Span {
        let found = self.span_of(&path.join("."));
        let is_narrower = found.start != self.span.start || found.end != self.span.end;
        match path.last() {
            Some(last) if !is_narrower => self.span_of(last),
            _ => found,
        }
    }

    fn syntax_diagnostic(&self, error: SyntaxError) -> Diagnostic {
        let text = self.source.text();
        let position = error.range.map_or(0, |range| range.start);
        let first_line_of_tag = template::tags(text)
            .into_iter()
            .take_while(|tag| tag.start <= position)
            .last()
            .and_then(|tag| text[tag].lines().next());
        Diagnostic::new(
            DiagnosticCode::Template,
            first_line_of_tag.map_or(self.span, |line| self.span_of(line)),
            error.message,
            syntax_hint(self.source),
        )
    }
}

/// Checks one template at a time against the workflow that it belongs to.
struct TemplateChecker<'a> {
    subject: &'a WorkflowUnderCheck<'a>,
    /// The key of each included file, by its name.
    includes: &'a BTreeMap<String, String>,
    known_names: KnownNames<'a>,
    /// Whether all of the workflow could be read. If not, a state's kind may be wrong.
    is_whole: bool,
}

impl TemplateChecker<'_> {
    /// `outer_locals` are the names that a template which includes this one may have defined.
    fn diagnose(
        &self,
        template: &LocatedTemplate,
        outer_locals: &BTreeSet<&str>,
    ) -> Vec<Diagnostic> {
        let analysis = TemplateAnalysis::of(template.source);
        // Asking MiniJinja for the names parses the template again, so it is done only if needed.
        let parsed = if analysis.may_use_locals() {
            TEMPLATES.undefined_names(template.source)
        } else {
            let syntax = TEMPLATES.check_syntax(template.source);
            syntax.map(|()| BTreeSet::new())
        };
        let undefined_names = match parsed {
            Ok(names) => names,
            Err(error) => return vec![template.syntax_diagnostic(error)],
        };
        let unknown_names = outside_paths(&analysis, &undefined_names)
            .into_iter()
            .filter(|path| !outer_locals.contains(path[0]))
            .filter_map(|path| self.unknown_name_diagnostic(template, &path));
        let mistakes = analysis
            .uses()
            .iter()
            .filter_map(|name_use| self.mistake_diagnostic(template, name_use));
        unknown_names
            .chain(mistakes)
            .chain(wrong_arguments(template))
            .chain(self.unknown_macros(template))
            .collect()
    }

    fn unknown_macros(&self, template: &LocatedTemplate) -> Vec<Diagnostic> {
        let imports = template::imported_names(template.source.text()).into_iter();
        imports
            .filter_map(|import| {
                let text = &self.subject.loaded.bundle.files[self.includes.get(import.file)?];
                let defined = template::defined_names(text)?;
                (!defined.contains(&import.name)).then(|| {
                    Diagnostic::new(
                        DiagnosticCode::UnknownMacro,
                        template.span_of(import.name),
                        format!("`{}` does not define `{}`", import.file, import.name),
                        text::suggest(import.name, defined),
                    )
                })
            })
            .collect()
    }

    fn unknown_name_diagnostic(
        &self,
        template: &LocatedTemplate,
        path: &[&str],
    ) -> Option<Diagnostic> {
        let unknown = self.known_names.find_unknown(path)?;
        Some(Diagnostic::new(
            DiagnosticCode::UnknownName,
            template.span_of_path(unknown.path),
            format!("`{}` does not exist", unknown.path.join(".")),
            self.known_names.hint(&unknown),
        ))
    }

    fn mistake_diagnostic(
        &self,
        template: &LocatedTemplate,
        name_use: &NameUse,
    ) -> Option<Diagnostic> {
        // The outcomes that a state can have depend on its kind.
        if !self.is_whole && matches!(name_use, NameUse::Variable { .. }) {
            return None;
        }
        let mistake = find_mistake(self.subject, &TEMPLATES, name_use)?;
        Some(Diagnostic::new(
            mistake.code,
            template.span_of(&mistake.words),
            mistake.message,
            mistake.hint,
        ))
    }
}

fn wrong_arguments(template: &LocatedTemplate) -> Vec<Diagnostic> {
    let found = TEMPLATES
        .wrong_filter_arguments(template.source)
        .into_iter();
    found
        .map(|wrong| {
            Diagnostic::new(
                DiagnosticCode::FilterArguments,
                template.span_of(wrong.filter),
                format!("the filter `{}` will fail: {}", wrong.filter, wrong.problem),
                "MiniJinja's manual lists the arguments of its filters; loopcraft's own take none, \
                 except `render`",
            )
        })
        .collect()
}

/// Returns the paths that a template expects to be given, because it does not define them itself.
///
/// The analysis gives the paths under the roots, with the fields in brackets and slices. MiniJinja
/// gives the other `undefined_names`, because it knows the scope of each local.
fn outside_paths<'a>(
    analysis: &TemplateAnalysis<'a>,
    undefined_names: &'a BTreeSet<String>,
) -> Vec<Vec<&'a str>> {
    let locals = analysis.local_names();
    let root_paths = analysis
        .root_paths()
        .filter(|path| !locals.contains(&path[0]))
        .map(<[&str]>::to_vec);
    // MiniJinja wrongly reports a name as undefined after the `if` that sets it, and a macro
    // before its definition.
    let defined = analysis.set_and_macro_names();
    let other_variables = undefined_names
        .iter()
        .filter_map(|name| name.split('.').next())
        .filter(|variable| !defined.contains(variable))
        .map(|variable| vec![variable]);
    root_paths.chain(other_variables).collect()
}
