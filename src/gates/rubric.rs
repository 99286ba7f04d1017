//! Rubric files: Markdown with a numbered list of criteria, in any language.

use std::collections::BTreeMap;

use pulldown_cmark::{CodeBlockKind, Event, HeadingLevel, Parser, Tag, TagEnd};

use crate::config::{Config, RUBRICS_FOLDER};
use crate::language::definition::{self, NodeValue};
use crate::util::error::{Error, Result};
use crate::util::json;
use crate::util::text;

/// Only to choose between several lists: a rubric needs no heading.
const CRITERIA_HEADINGS: [&str; 6] = ["criteri", "기준", "基準", "标准", "critère", "kriteri"];

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Rubric {
    pub name: String,
    /// Replaces the config's gates.
    pub gates: Option<Vec<String>>,
    pub max_retries: Option<u64>,
    /// Whatever the body says beside its criteria.
    pub notes: String,
    pub criteria: Vec<Criterion>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Criterion {
    pub title: String,
    pub text: String,
    /// If there are any, the engine grades the criterion by their exit codes.
    pub commands: Vec<String>,
}

/// The project's rubrics by name. One that is broken is an error only for those who use it.
#[derive(Default)]
pub struct Rubrics(BTreeMap<String, Result<Rubric>>);

impl Rubrics {
    pub fn parse(sources: &BTreeMap<String, String>) -> Self {
        Self(
            sources
                .iter()
                .map(|(name, source)| (name.clone(), Rubric::parse(name, source)))
                .collect(),
        )
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    pub fn get(&self, name: &str) -> Result<&Rubric> {
        let missing = || {
            Error::untyped(format!("there is no rubric `{name}` in {RUBRICS_FOLDER}/")).hint(
                match self.names().next() {
                    None => format!("Write {RUBRICS_FOLDER}/{name}.md."),
                    Some(_) => format!(
                        "Write {RUBRICS_FOLDER}/{name}.md, or {}",
                        text::suggest(name, self.names())
                    ),
                },
            )
        };
        self.0
            .get(name.trim_end_matches(".md"))
            .ok_or_else(missing)?
            .as_ref()
            .map_err(Error::clone)
    }

    /// Every rubric whose glob matches one of these paths, in the config's order.
    pub fn matching(&self, config: &Config, paths: &[&str]) -> Result<Vec<&Rubric>> {
        let mut found: Vec<&Rubric> = Vec::new();
        for rule in config.rubrics.iter().filter(|rule| {
            rule.matcher()
                .is_ok_and(|glob| paths.iter().any(|path| glob.is_match(path)))
        }) {
            let rubric = self.get(&rule.rubric)?;
            if !found.contains(&rubric) {
                found.push(rubric);
            }
        }
        Ok(found)
    }
}

impl Rubric {
    pub fn parse(name: &str, source: &str) -> Result<Self> {
        let file = format!("{RUBRICS_FOLDER}/{name}.md");
        let (front_matter, body) = split_front_matter(source).ok_or_else(|| {
            Error::untyped(format!("{file}: the front matter is never closed"))
                .hint("End it with a line of `---`.")
        })?;
        let (criteria, notes) = read_criteria(body);
        if criteria.is_empty() {
            return Err(Error::untyped(format!("{file} has no criteria"))
                .hint("Write them as a numbered list: `1. Title — what must be true`."));
        }
        if let Some(criterion) = criteria
            .iter()
            .find(|criterion| criterion.commands.iter().any(String::is_empty))
        {
            return Err(Error::untyped(format!(
                "{file}: the `Run:` of \"{}\" has no command, or more than one",
                criterion.title
            ))
            .hint("Put one command on the same line, or in a code block under it."));
        }
        let mut rubric = Self {
            name: name.to_owned(),
            notes,
            criteria,
            ..Self::default()
        };
        rubric
            .read_front_matter(front_matter)
            .map_err(|diagnostic| {
                let finding = diagnostic.locate(&file, front_matter);
                Error::untyped(format!("{file}:{}: {}", finding.line + 1, finding.message))
                    .hint(finding.hint)
            })?;
        Ok(rubric)
    }

    fn read_front_matter(&mut self, source: &str) -> Result<(), definition::Diagnostic> {
        let NodeValue::Map(entries) = definition::parse_yaml(source)?.value else {
            return Ok(());
        };
        for (key, node) in entries.iter().filter(|(_, node)| !node.is_null()) {
            let invalid = |message: String, hint: String| {
                definition::Diagnostic::new(
                    definition::DiagnosticCode::BadValue,
                    key.span,
                    message,
                    hint,
                )
            };
            match key.value.as_str() {
                "gates" => {
                    let commands = node
                        .items()
                        .iter()
                        .map(|item| item.as_text().map(str::to_owned))
                        .collect::<Option<_>>();
                    self.gates = Some(commands.ok_or_else(|| {
                        invalid(
                            "`gates` must be a list of commands".into(),
                            "Quote a command that holds `: `.".into(),
                        )
                    })?);
                }
                "max_retries" => {
                    let count = json::to_text(&node.to_json()).parse().ok();
                    self.max_retries = Some(count.ok_or_else(|| {
                        invalid(
                            "`max_retries` must be a whole number".into(),
                            "Write `max_retries: 3`.".into(),
                        )
                    })?);
                }
                // Other keys are the author's own, but a near miss would silently drop a gate.
                other => {
                    if let Some(meant) = ["gates", "max_retries"].into_iter().find(|known| {
                        strsim::osa_distance(&other.to_lowercase(), known) <= 1 && other != "dates"
                            || other.to_lowercase().ends_with(known)
                    }) {
                        return Err(invalid(
                            format!("unknown key `{other}`"),
                            format!("did you mean `{meant}`?"),
                        ));
                    }
                }
            }
        }
        Ok(())
    }
}

/// `None` if front matter is opened and never closed.
pub fn split_front_matter(source: &str) -> Option<(&str, &str)> {
    let Some((_, rest)) = source
        .trim_start()
        .split_once('\n')
        .filter(|(first, _)| first.trim_end() == "---")
    else {
        return Some(("", source));
    };
    let mut at = 0;
    for line in rest.split_inclusive('\n') {
        if line.trim_end() == "---" {
            return Some((&rest[..at], &rest[at + line.len()..]));
        }
        at += line.len();
    }
    None
}

struct Item {
    range: std::ops::Range<usize>,
    is_numbered: bool,
    is_under_heading: bool,
}

fn read_criteria(body: &str) -> (Vec<Criterion>, String) {
    let mut items: Vec<Item> = Vec::new();
    let (mut lists, mut section) = (Vec::new(), None::<HeadingLevel>);
    // Numbered lists before the heading are instructions; after it, none may be dropped.
    let mut is_past_heading = false;
    for (event, range) in Parser::new(body).into_offset_iter() {
        match event {
            Event::Start(Tag::Heading { level, .. }) if lists.is_empty() => {
                let is_criteria = CRITERIA_HEADINGS
                    .iter()
                    .any(|word| body[range.clone()].to_lowercase().contains(word));
                section = section
                    .filter(|open| *open < level)
                    .or(is_criteria.then_some(level));
                is_past_heading |= is_criteria;
            }
            Event::Start(Tag::List(first)) => lists.push(first.is_some()),
            Event::End(TagEnd::List(_)) => drop(lists.pop()),
            Event::Start(Tag::Item) if lists.len() == 1 => match items.last_mut() {
                // Bullets indented too little to nest still belong to the criterion just above them.
                Some(above)
                    if above.is_numbered
                        && !lists[0]
                        && body
                            .get(above.range.end..range.start)
                            .is_none_or(|gap| gap.trim().is_empty()) =>
                {
                    above.range.end = range.end
                }
                _ => items.push(Item {
                    range,
                    is_numbered: lists[0],
                    is_under_heading: section.is_some() || (lists[0] && is_past_heading),
                }),
            },
            _ => {}
        }
    }
    // With numbers in one place and the heading in another, either could be the criteria, so neither is dropped.
    let preferences: [fn(&Item) -> bool; 2] = [
        |item| item.is_numbered && item.is_under_heading,
        |item| item.is_numbered || item.is_under_heading,
    ];
    let is_chosen = preferences
        .into_iter()
        .find(|prefers| items.iter().any(prefers))
        .unwrap_or(|_| false);
    let (mut criteria, mut notes, mut copied) = (Vec::new(), String::new(), 0);
    for item in items.into_iter().filter(is_chosen) {
        notes.push_str(body.get(copied..item.range.start).unwrap_or_default());
        copied = item.range.end;
        criteria.push(criterion(&body[item.range]));
    }
    notes.push_str(&body[copied..]);
    (criteria, notes.trim().to_owned())
}

fn criterion(item: &str) -> Criterion {
    let text = item
        .trim()
        .trim_start_matches(|c: char| c.is_ascii_digit())
        .get(1..)
        .unwrap_or_default()
        .trim()
        .to_owned();
    let first = text.lines().next().unwrap_or_default();
    let bold = first
        .strip_prefix("**")
        .and_then(|rest| rest.split_once("**"))
        .map(|(title, _)| title);
    let title = bold.unwrap_or_else(|| {
        [" — ", " – ", " - ", ": "]
            .iter()
            .fold(first, |title, dash| {
                title.split(dash).next().unwrap_or(title)
            })
    });
    let (lines, examples) = (
        item.split_inclusive('\n')
            .map(str::trim)
            .collect::<Vec<_>>(),
        fenced_lines(item),
    );
    let own_lines =
        (1..lines.len()).filter(|at| examples.iter().all(|example| !example.contains(at)));
    let commands = own_lines
        .filter_map(|at| command(lines[at], &lines[at + 1..]))
        .collect();
    Criterion {
        title: text::clip(title.trim_end_matches(':'), 80),
        text,
        commands,
    }
}

/// By their numbers. A fence that is never closed must hide no command.
fn fenced_lines(item: &str) -> Vec<std::ops::RangeInclusive<usize>> {
    let line_of = |offset: usize| item[..offset].matches('\n').count();
    let lines = |(event, range): (Event, std::ops::Range<usize>)| {
        let block = item[range.clone()].trim_end();
        let is_closed = block.contains('\n') && (block.ends_with("```") || block.ends_with("~~~"));
        (matches!(
            event,
            Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(_)))
        ) && is_closed)
            .then(|| line_of(range.start) + 1..=line_of(range.start + block.len()))
    };
    Parser::new(item)
        .into_offset_iter()
        .filter_map(lines)
        .collect()
}

/// The command of a `- Run:` bullet: plain, in backticks, or in a fenced block after it.
fn command(line: &str, after: &[&str]) -> Option<String> {
    let (label, rest) = line.split_once([':', '：'])?;
    if !label
        .trim_matches(['-', '*', '+', '_', ' '])
        .eq_ignore_ascii_case("run")
    {
        return None;
    }
    let rest = rest.trim_start_matches("**").trim();
    let ticks = &rest[..rest.len() - rest.trim_start_matches('`').len()];
    Some(match rest {
        "" => {
            let mut block = after.iter().skip_while(|line| line.is_empty()).peekable();
            let is_fenced = block.next_if(|line| line.starts_with("```")).is_some();
            let lines: Vec<&str> = block
                .take_while(|line| is_fenced && !line.starts_with("```"))
                .copied()
                .collect();
            // Otherwise only the last line would count.
            format!(
                "{}{}",
                if lines.iter().filter(|line| !line.is_empty()).count() > 1 {
                    "set -e\n"
                } else {
                    ""
                },
                lines.join("\n").trim()
            )
        }
        _ if ticks.is_empty() => rest.to_owned(),
        // With a second piece of code on the line, nobody can tell which is the command.
        _ => rest[ticks.len()..]
            .split_once(ticks)
            .filter(|(_, after)| !after.contains('`'))
            .map_or("", |(command, _)| command.trim())
            .to_owned(),
    })
}

#[cfg(test)]
mod tests {
    use super::Rubric;

    #[test]
    fn long_and_short_criteria_are_read_in_any_language() {
        let source = "---\nname: code\ngates: [make test, true]\nmax_retries: 1\n---\n# 코드\n대상: `*.sh`\n\n## 사용법\n1. 먼저 읽기\n\n## 기준\n\n\
            1. **안전**: 옵션을 선언한다\n   - 검증 방법: `grep` 으로 확인\n   - 통과 조건: 있음\n\n\
            2. Tidy — no dead code\n  - **Run:** `sh lint.sh` from the root\n\n```\n3. not a criterion\n```\n";
        let rubric = Rubric::parse("code", source).unwrap();
        assert_eq!(
            (rubric.gates, rubric.max_retries),
            (Some(vec!["make test".into(), "true".into()]), Some(1))
        );
        let read: Vec<_> = rubric
            .criteria
            .iter()
            .map(|criterion| (criterion.title.as_str(), criterion.commands.join("")))
            .collect();
        assert_eq!(
            read,
            [("안전", String::new()), ("Tidy", "sh lint.sh".into())]
        );
        assert!(rubric.criteria[0].text.contains("통과 조건") && rubric.notes.contains("대상:"));
    }
}
