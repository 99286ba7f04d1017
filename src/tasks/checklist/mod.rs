//! Checklists as people write them: real Markdown, of which only the bytes that must change are changed.

mod scan;

use serde::Serialize;

use crate::util::error::{Error, Result};
use crate::util::text;

#[derive(Debug, Clone, Copy, PartialEq, Serialize, strum::EnumString)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Mark {
    Open,
    Done,
    Blocked,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Task {
    /// From its section, title and check, and which occurrence of those it is, so it survives edits around it.
    pub id: String,
    pub title: String,
    /// The command after `| verify:`, or empty.
    pub check: String,
    pub body: String,
    /// The headings above it, outermost first.
    pub sections: Vec<String>,
    pub line: usize,
    #[serde(skip)]
    pub mark: Mark,
    #[serde(skip)]
    pub has_box: bool,
    /// The byte between the brackets.
    #[serde(skip)]
    marker: usize,
}

pub struct Checklist<'a> {
    source: &'a str,
    pub tasks: Vec<Task>,
    pub warnings: Vec<String>,
    headings: Vec<String>,
}

impl Checklist<'_> {
    /// The tasks under any of `only` (all, if that is empty) and under none of `skipped`.
    pub fn selected(&self, only: &[String], skipped: &[String]) -> Result<Vec<&Task>> {
        let resolve = |names: &[String]| {
            Ok(names
                .iter()
                .map(|name| self.headings_named(name))
                .collect::<Result<Vec<_>>>()?
                .concat())
        };
        let (only, skipped): (Vec<&String>, Vec<&String>) = (resolve(only)?, resolve(skipped)?);
        let is_under = |task: &Task, headings: &[&String]| {
            task.sections
                .iter()
                .any(|section| headings.contains(&section))
        };
        Ok(self
            .tasks
            .iter()
            .filter(|task| (only.is_empty() || is_under(task, &only)) && !is_under(task, &skipped))
            .collect())
    }

    /// Exactly, if that finds any; otherwise without regard to case, emoji and punctuation.
    fn headings_named(&self, name: &str) -> Result<Vec<&String>> {
        let loose = text::slug(name);
        let tests: [&dyn Fn(&&String) -> bool; 2] = [&|heading| **heading == name, &|heading| {
            !loose.is_empty() && text::slug(heading) == loose
        }];
        let found = tests
            .into_iter()
            .map(|test| self.headings.iter().filter(test).collect::<Vec<_>>())
            .find(|found| !found.is_empty());
        found.ok_or_else(|| {
            Error::untyped(format!("there is no section `{name}`")).hint(text::suggest(
                name,
                self.headings.iter().map(String::as_str),
            ))
        })
    }

    /// The text with one task marked, or `None` if that task is gone. A reason replaces any earlier one.
    pub fn marked(&self, id: &str, mark: Mark, reason: &str) -> Option<String> {
        let at = self.tasks.iter().find(|task| task.id == id)?.marker;
        let mut source = self.source.to_owned();
        if !reason.is_empty() {
            let line = source[at..].lines().next().unwrap_or_default().trim_end();
            let old = line
                .rfind("<!-- loop:")
                .filter(|_| line.ends_with("-->"))
                .map_or(line.len(), |comment| line[..comment].trim_end().len());
            let reason = text::clip(&text::one_line(reason), 300)
                .replace("--", "- -")
                .replace('<', "‹")
                .replace('>', "›")
                .replace('|', "/");
            source.replace_range(
                at + old..at + line.len(),
                &format!(" <!-- loop: {reason} -->"),
            );
        }
        source.replace_range(
            at..=at,
            match mark {
                Mark::Open => " ",
                Mark::Done => "x",
                Mark::Blocked => "!",
            },
        );
        Some(source)
    }
}

#[cfg(test)]
mod tests {
    use super::{Checklist, Mark};

    const MESSY: &str = "---\ntitle: x\n---\n# Plan\n- [ ] Dash | verify: a | b <!-- note -->\n* [X] Star |verify:`c`\n+ [!] Plus <!-- loop: old -->\n\n\
        1. [ ] Wrapped with `$VAR`\n   over lines | verify: d\n   && d2\n   - plain\n   - [ ] step\n   - [ ] Own | verify: e\n   ```\n   - [ ] fenced\n   ```\n\
        2. [ ] Twice\n   Verify: by eye\n3. [ ] Twice\n\n- group\n  - [ ] Grouped\n- [~] Odd\n- [x](link)\n- `- [ ] inline`\n\n~~~\n- [ ] tilde\n~~~\n\
        <!--\n- [ ] comment\n-->\n\n---\n\n## 🚀 Later\n### [ ] Heading task\nIts body\n- [ ] its step\n## later\n- [ ] 마지막";

    fn titles(list: &Checklist, only: &[&str], skipped: &[&str]) -> String {
        let owned = |names: &[&str]| {
            names
                .iter()
                .map(|name| name.to_string())
                .collect::<Vec<_>>()
        };
        list.selected(&owned(only), &owned(skipped))
            .unwrap()
            .iter()
            .map(|task| format!("{}={}", task.title, task.check))
            .collect::<Vec<_>>()
            .join("; ")
    }

    #[test]
    fn tasks_are_what_a_reader_of_the_markdown_sees() {
        for source in [MESSY.to_owned(), MESSY.replace('\n', "\r\n")] {
            let list = Checklist::parse(&source);
            assert_eq!(
                titles(&list, &[], &[]),
                "Dash=a | b; Star=c; Plus=; Wrapped with `$VAR` over lines=d && d2; Own=e; Twice=; Twice=; Grouped=; Heading task=; 마지막="
            );
            assert!(
                list.tasks[3].body.contains("- [ ] step")
                    && list.tasks[5].body.contains("by eye")
                    && list.tasks[8].body == "Its body\n- [ ] its step"
            );
            assert_eq!(
                list.warnings,
                ["line 24: `[~]` is not `[ ]`, `[x]` or `[!]`, so this is not taken as a task"]
            );
            assert_eq!(
                (
                    titles(&list, &["later"], &[]).as_str(),
                    titles(&list, &["LATER"], &["later"]).as_str()
                ),
                ("마지막=", "Heading task=")
            );
        }
    }

    #[test]
    fn marking_changes_only_what_it_must_and_keeps_every_identity() {
        let source = MESSY.replace('\n', "\r\n");
        let list = Checklist::parse(&source);
        assert_eq!(
            list.marked(&list.tasks[6].id, Mark::Done, "").unwrap(),
            source.replace("3. [ ]", "3. [x]")
        );
        assert_eq!(
            list.marked(&list.tasks[2].id, Mark::Blocked, "new")
                .unwrap(),
            source.replace("loop: old", "loop: new")
        );
        for task in &list.tasks {
            let marked = list
                .marked(&task.id, Mark::Blocked, "a --> b\n| verify: evil")
                .unwrap();
            let identities = |list: &Checklist| {
                list.tasks
                    .iter()
                    .map(|task| (task.id.clone(), task.check.clone()))
                    .collect::<Vec<_>>()
            };
            assert_eq!(identities(&Checklist::parse(&marked)), identities(&list));
        }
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
            "- [ ] a\n-\u{a0}[ ] b\n",
        ] {
            assert_eq!(Checklist::parse(source).warnings.len(), 1, "{source}");
        }
    }
}
