//! A parsed checklist: selecting its tasks by section, and marking one of them.

use super::dependencies;
use super::scan::{PlainBullets, ScannedDocument, scan};
use super::task::{ChecklistTask, TaskStatus};
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::text;

const MAX_REASON_CHARS: usize = 300;

/// The tasks of a Markdown document.
///
/// Parsing never fails: what looks like a task but is not one gives a warning. Marking a task
/// returns the document with as few bytes changed as possible, for the caller to save.
pub struct Checklist<'a> {
    source: &'a str,
    pub tasks: Vec<ChecklistTask>,
    /// The warnings for the user. Each starts with its line number.
    pub warnings: Vec<String>,
    headings: Vec<String>,
}

impl<'a> Checklist<'a> {
    /// Finds the list items and headings that start with a checkbox.
    pub fn parse(source: &'a str) -> Self {
        Self::new(source, PlainBullets::Text)
    }

    /// Also takes list items without a checkbox as open tasks. Those cannot be marked.
    pub(in crate::tasks) fn parse_with_bullets(source: &'a str) -> Self {
        Self::new(source, PlainBullets::Tasks)
    }

    fn new(source: &'a str, plain_bullets: PlainBullets) -> Self {
        let mut found = scan(&with_plain_spaces(source), plain_bullets);
        found
            .warnings
            .extend(dependencies::resolve(&mut found.tasks, &found.other_boxes));
        found.warnings.extend(unread_dependencies(&found));
        Self {
            source,
            tasks: found.tasks,
            warnings: found.warnings,
            headings: found.headings,
        }
    }

    /// Returns the tasks that are in any section of `included` and in no section of `excluded`.
    /// An empty `included` stands for the whole document.
    pub fn tasks_in_sections(
        &self,
        included: &[String],
        excluded: &[String],
    ) -> Result<Vec<&ChecklistTask>> {
        let included = self.resolve_sections(included)?;
        let excluded = self.resolve_sections(excluded)?;
        let is_under = |task: &ChecklistTask, headings: &[&str]| {
            task.sections
                .iter()
                .any(|section| headings.contains(&section.as_str()))
        };
        Ok(self
            .tasks
            .iter()
            .filter(|task| included.is_empty() || is_under(task, &included))
            .filter(|task| !is_under(task, &excluded))
            .collect())
    }

    /// Returns whether every task that `task` depends on is done.
    pub fn may_start(&self, task: &ChecklistTask) -> bool {
        let mut awaited = task.after.iter();
        awaited.all(|place| self.tasks[*place].status == TaskStatus::Done)
    }

    /// Returns the headings that the names stand for. A name that matches none is an error.
    fn resolve_sections(&self, names: &[String]) -> Result<Vec<&str>> {
        let mut resolved = Vec::new();
        for name in names {
            let matching = self.headings_matching(name);
            if matching.is_empty() {
                let message = format!("there is no section `{name}`");
                let hint = text::suggest(name, self.headings.iter().map(String::as_str));
                return Err(Error::new(ErrorKind::NotFound, message).hint(hint));
            }
            resolved.extend(matching);
        }
        Ok(resolved)
    }

    /// Returns the headings that equal `name`. If there are none, it compares them again without
    /// regard to case, emoji and punctuation.
    fn headings_matching(&self, name: &str) -> Vec<&str> {
        let headings = || self.headings.iter().map(String::as_str);
        let exact: Vec<&str> = headings().filter(|heading| *heading == name).collect();
        let slug = text::slug(name);
        if !exact.is_empty() || slug.is_empty() {
            return exact;
        }
        headings()
            .filter(|heading| text::slug(heading) == slug)
            .collect()
    }

    /// Returns the document with one task marked, or `None` if it has no task with this id.
    ///
    /// A reason that is not empty becomes a comment on the task's line, in place of an earlier one.
    pub fn with_task_marked(&self, id: &str, status: TaskStatus, reason: &str) -> Option<String> {
        let scanned_offset = self.tasks.iter().find(|task| task.id == id)?.offset;
        let characters = with_plain_spaces(self.source)[..scanned_offset]
            .chars()
            .count();
        let (offset, symbol) = self.source.char_indices().nth(characters)?;
        let mut source = self.source.to_owned();
        if !reason.is_empty() {
            let line = source[offset..]
                .lines()
                .next()
                .unwrap_or_default()
                .trim_end();
            let old_comment = offset + without_reason(line).len()..offset + line.len();
            source.replace_range(old_comment, &reason_comment(reason));
        }
        source.replace_range(offset..offset + symbol.len_utf8(), status.symbol());
        Some(source)
    }
}

/// Returns a warning if the document has its order of work in a section of its own.
fn unread_dependencies(found: &ScannedDocument) -> Option<String> {
    let has_tasks = |heading: &String| {
        found
            .tasks
            .iter()
            .any(|task| task.has_checkbox && task.sections.contains(heading))
    };
    let mut headings = found.headings.iter();
    let heading = headings
        .find(|heading| text::slug(heading).starts_with("dependencies") && !has_tasks(heading))?;
    found.tasks.iter().any(|task| task.has_checkbox && task.status == TaskStatus::Open).then(|| {
        format!("the section \"{heading}\" is not read; a task waits only for what its own text names")
    })
}

/// Text that was pasted from a web page has no-break spaces, which Markdown takes for letters.
fn with_plain_spaces(source: &str) -> String {
    source.replace(['\u{a0}', '\u{202f}'], " ")
}

/// Removes the comment that [`reason_comment`] made from the end of a line.
fn without_reason(line: &str) -> &str {
    match line.rfind("<!-- loop:") {
        Some(start) if line.ends_with("-->") => line[..start].trim_end(),
        _ => line,
    }
}

/// Writes a reason as an HTML comment. Whatever could end the comment or start a check is replaced.
fn reason_comment(reason: &str) -> String {
    let reason = text::truncate(&text::one_line(reason), MAX_REASON_CHARS)
        .replace("--", "- -")
        .replace('<', "‹")
        .replace('>', "›")
        .replace('|', "/");
    format!(" <!-- loop: {reason} -->")
}

#[cfg(test)]
mod tests {
    use super::{Checklist, TaskStatus};

    const MESSY: &str = "\
---
title: x
---
# Plan
- [ ] Dash | verify: a | b <!-- note -->
* [X] Star |verify:`c`
+ [!] Plus <!-- loop: old -->

1. [ ] Wrapped with `$VAR`
   over lines | verify: d
   && d2
   - plain
   - [ ] step
   - [ ] Own | verify: e
   ```
   - [ ] fenced
   ```
2. [ ] Twice
   Verify: by eye
3. [ ] Twice

- group
  - [ ] Grouped
- [~] Odd
- [x](link)
- `- [ ] inline`

~~~
- [ ] tilde
~~~
<!--
- [ ] comment
-->

---

## 🚀 Later
### [ ] Heading task
Its body
- [ ] its step
## later
- [ ] 마지막";

    fn titles_and_checks(list: &Checklist, included: &[&str], excluded: &[&str]) -> String {
        let owned = |names: &[&str]| Vec::from_iter(names.iter().map(|name| name.to_string()));
        list.tasks_in_sections(&owned(included), &owned(excluded))
            .unwrap()
            .iter()
            .map(|task| format!("{}={}", task.title, task.check.as_deref().unwrap_or("")))
            .collect::<Vec<_>>()
            .join("; ")
    }

    #[test]
    fn tasks_are_what_a_reader_of_the_markdown_sees() {
        for source in [MESSY.to_owned(), MESSY.replace('\n', "\r\n")] {
            let list = Checklist::parse(&source);
            assert_eq!(
                titles_and_checks(&list, &[], &[]),
                "Dash=a | b; Star=c; Plus=; Wrapped with `$VAR` over lines=d && d2; Own=e; \
                 Twice=; Twice=; Grouped=; Heading task=; 마지막="
            );
            assert!(list.tasks[3].body.contains("- [ ] step"));
            assert!(list.tasks[5].body.contains("by eye"));
            assert_eq!(list.tasks[8].body, "Its body\n- [ ] its step");
            assert_eq!(
                list.warnings,
                ["line 24: `[~]` is not `[ ]`, `[x]` or `[!]`, so this is not taken as a task"]
            );
        }
    }

    #[test]
    fn a_section_is_matched_loosely_only_if_no_heading_matches_exactly() {
        for source in [MESSY.to_owned(), MESSY.replace('\n', "\r\n")] {
            let list = Checklist::parse(&source);
            assert_eq!(titles_and_checks(&list, &["later"], &[]), "마지막=");
            assert_eq!(
                titles_and_checks(&list, &["LATER"], &["later"]),
                "Heading task="
            );
        }
    }

    #[test]
    fn marking_changes_only_what_it_must() {
        let source = MESSY.replace('\n', "\r\n");
        let list = Checklist::parse(&source);
        let done = list.with_task_marked(&list.tasks[6].id, TaskStatus::Done, "");
        assert_eq!(done.unwrap(), source.replace("3. [ ]", "3. [x]"));
        let blocked = list.with_task_marked(&list.tasks[2].id, TaskStatus::Blocked, "new");
        assert_eq!(blocked.unwrap(), source.replace("loop: old", "loop: new"));
    }

    #[test]
    fn no_reason_can_change_an_id_or_a_check() {
        let ids_and_checks = |list: &Checklist| {
            list.tasks
                .iter()
                .map(|task| (task.id.clone(), task.check.clone()))
                .collect::<Vec<_>>()
        };
        let source = MESSY.replace('\n', "\r\n");
        let list = Checklist::parse(&source);
        for task in &list.tasks {
            let reason = "a --> b\n| verify: evil";
            let marked = list
                .with_task_marked(&task.id, TaskStatus::Blocked, reason)
                .unwrap();
            assert_eq!(
                ids_and_checks(&Checklist::parse(&marked)),
                ids_and_checks(&list)
            );
        }
    }

    #[test]
    fn no_break_spaces_and_stars_do_not_hide_a_box() {
        let source = "- [x]* Done\n-\u{a0}[\u{a0}]\u{a0}Café\n- [ ]* Optional\n";
        let list = Checklist::parse(source);
        assert_eq!(
            titles_and_checks(&list, &[], &[]),
            "Done=; Café=; Optional="
        );
        assert_eq!(list.tasks[0].status, TaskStatus::Done);
        let marked = list.with_task_marked(&list.tasks[1].id, TaskStatus::Done, "");
        assert_eq!(marked.unwrap(), source.replace("[\u{a0}]", "[x]"));
    }

    #[test]
    fn the_boxes_of_a_legend_are_not_tasks() {
        let source = "- [ ] = open\n\n**Legend:**\n- [ ] open\n## Legend\n- [ ] Not started\n## Chart legend\n- [ ] Draw it\n";
        assert_eq!(
            titles_and_checks(&Checklist::parse(source), &[], &[]),
            "Draw it="
        );
    }

    #[test]
    fn hidden_tasks_are_warned_of() {
        for source in [
            "```\n- [ ] a\n",
            "Tasks:\n\n    - [ ] a\n",
            "<details>\n- [ ] a\n</details>\n",
            "- [x] a\n  - [ ] b\n",
            "- [] a\n",
            "- [ ]a\n",
            "- [  ] a\n",
            "- [ ]\n  a\n",
            "<!-- oops\n- [ ] a\n",
            "- [ ] a\n\n  | verify: b\n",
        ] {
            assert_eq!(Checklist::parse(source).warnings.len(), 1, "{source}");
        }
    }
}
