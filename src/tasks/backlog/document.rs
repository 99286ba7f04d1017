//! Reading a backlog from the lists in a Markdown document. The document is never changed.

use std::collections::{BTreeSet, HashMap};
use std::sync::LazyLock;

use regex::Regex;

use super::item::{BacklogItem, ItemId};
use super::listing::{BacklogListing, BacklogSource};
use crate::tasks::checklist::{Checklist, ChecklistTask, TaskStatus};
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::text;

/// The number of characters of an item's title that its id starts with.
const ID_TITLE_CHARS: usize = 32;

const DONE_WORD: &str = "(?:resolved|done|completed|finished|shipped|완료|해결됨)";

/// Matches the title of a plain bullet that someone has marked as finished.
static FINISHED_TITLE: LazyLock<Regex> = LazyLock::new(|| {
    let patterns = [
        // A tick starts the title, or ends it or its first part.
        "^[*_ ]*[✅✔☑]|[✅✔☑]\u{fe0f}?[*_ ]*(?:$|[—–:(]|- )".to_owned(),
        // The title is struck through.
        r"^[*_]*(?:~~|<s>|<del>)".to_owned(),
        // The title reads "Done: ...".
        format!(r"^[*_]*{DONE_WORD}[*_]*(?:$|[ ]*[:—–]| - )"),
        // The title reads "(done) ...".
        format!(r"^[*_]*[(\[]{DONE_WORD}[)\]]"),
        // The title reads "... (done in 2.0)".
        format!(r"[(\[]{DONE_WORD}(?:[ :][^)\]]*)?[)\]][*_]*(?:$|:| [—–-])"),
        // The title reads "... — done".
        format!(r"(?:[—–]| -) *[*_]*{DONE_WORD}[*_.]*$"),
    ];
    Regex::new(&format!("(?i){}", patterns.join("|"))).expect("the patterns are valid")
});

/// Matches a title that is struck through whole. It may have a remark in brackets after it.
static STRUCK_TITLE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^~~[^~]+~~(?: *\(.*\))?$").expect("the pattern is valid"));

/// Matches a heading whose plain bullets are something to read, and not to do.
static READING_HEADING: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i)^\W*(?:references|links|resources|see also|notes|(?:table of )?contents)\W*$")
        .expect("the pattern is valid")
});

/// Matches a heading whose items count as finished.
static CLOSED_HEADING: LazyLock<Regex> = LazyLock::new(|| {
    let closed_word = format!(
        "(?:{DONE_WORD}|won.?t (?:do|fix)|archived?|cancell?ed|do not touch|don.?t touch|out of scope|non-goals)"
    );
    Regex::new(&format!(r"(?i)^\W*(?:recently |already )?{closed_word}\b"))
        .expect("the pattern is valid")
});

/// Matches a closed heading that can mean nothing else, such as "Archive" but not "Archive page".
static CLEARLY_CLOSED_HEADING: LazyLock<Regex> = LazyLock::new(|| {
    let rest = r"(?: (?:tasks|items|work|issues))?(?:\W*$|\W*[(\d]| (?:in|since|this|last) )";
    Regex::new(&format!("{}{rest}", CLOSED_HEADING.as_str())).expect("the pattern is valid")
});

impl BacklogListing {
    /// Reads the open checkboxes under the heading `section`, or the bullets if it has no checkbox.
    /// If `section` is blank, it reads the whole document.
    pub fn from_document(source: &str, section: &str) -> Result<Self> {
        let with_bullets = Checklist::parse_with_bullets(source);
        let everything = TaskSelection::new(&with_bullets, section)?;
        let has_boxes = everything.tasks.iter().any(|task| task.has_checkbox);
        let only_boxes = Checklist::parse(source);
        let checklist = if has_boxes {
            &only_boxes
        } else {
            &with_bullets
        };
        let selection = TaskSelection::new(checklist, section)?;
        let open_tasks = selection.open_tasks();

        let mut warnings = checklist.warnings.clone();
        if open_tasks.is_empty() && !everything.open_tasks().is_empty() {
            warnings.push(
                "no box is open, and the plain bullets beside boxes are not items; give each a \
                 `[ ]`, or name their heading with --section"
                    .into(),
            );
        }
        for heading in selection.ambiguous_headings() {
            warnings.push(format!(
                "the open boxes under \"{heading}\" count as finished because of that heading; \
                 to work on them, reword the heading or name it with --section"
            ));
        }
        if checklist.tasks.is_empty() {
            let message = text::paragraphs(["it holds no task", &warnings.join("\n")]);
            return Err(Error::new(ErrorKind::Usage, message)
                .hint("Write each item as `- [ ] What to do`."));
        }
        if selection.tasks.is_empty() {
            warnings.push("there is no bullet or box under that heading".to_owned());
        }

        let mut items = to_items(&open_tasks);
        selection.add_dependencies(checklist, &open_tasks, &mut items);
        let mut listing = Self::new(BacklogSource::Document, items, warnings);
        listing.finished_count = selection.tasks.len() - open_tasks.len();
        Ok(listing)
    }
}

/// The tasks, open or finished, in the part of a document that was asked for.
struct TaskSelection<'a> {
    tasks: Vec<&'a ChecklistTask>,
    is_whole_document: bool,
}

impl<'a> TaskSelection<'a> {
    fn new(checklist: &'a Checklist, section: &str) -> Result<Self> {
        let sections = match section.trim_start_matches('#').trim() {
            "" => Vec::new(),
            name => vec![name.to_owned()],
        };
        let mut tasks = checklist.tasks_in_sections(&sections, &[])?;
        let is_reading =
            |heading: &String| sections.is_empty() && READING_HEADING.is_match(heading);
        tasks.retain(|task| task.has_checkbox || !task.sections.last().is_some_and(is_reading));
        Ok(Self {
            tasks,
            is_whole_document: sections.is_empty(),
        })
    }

    fn open_tasks(&self) -> Vec<&'a ChecklistTask> {
        let tasks = self.tasks.iter().copied();
        tasks.filter(|task| !self.is_finished(task)).collect()
    }

    /// Gives each of `items` the prerequisites of the task at its place in `open_tasks`.
    fn add_dependencies(
        &self,
        checklist: &Checklist,
        open_tasks: &[&ChecklistTask],
        items: &mut [BacklogItem],
    ) {
        let task_ids = open_tasks.iter().map(|task| task.id.as_str());
        let item_ids: HashMap<&str, ItemId> = task_ids
            .zip(items.iter().map(|item| item.id.clone()))
            .collect();
        for (item, task) in items.iter_mut().zip(open_tasks) {
            if let Some(title) = &task.awaited_box {
                item.defer(format!("it waits for \"{}\"", text::subject_line(title)));
            }
            for awaited in task.after.iter().map(|place| &checklist.tasks[*place]) {
                match item_ids.get(awaited.id.as_str()) {
                    Some(id) => item.after.push(id.clone()),
                    None if self.is_finished(awaited) => {}
                    None => item.defer(format!(
                        "it waits for \"{}\", which is under another heading",
                        text::subject_line(&awaited.title)
                    )),
                }
            }
        }
    }

    fn is_finished(&self, task: &ChecklistTask) -> bool {
        task.status == TaskStatus::Done
            || (!task.has_checkbox && FINISHED_TITLE.is_match(&task.title))
            || STRUCK_TITLE.is_match(&task.title)
            || task.sections.iter().any(|heading| self.is_closed(heading))
    }

    /// Returns whether the tasks under a heading count as finished. The section that was asked for
    /// is open whatever it is called, and so are the sections around it.
    fn is_closed(&self, heading: &String) -> bool {
        let holds_every_task = || {
            self.tasks
                .iter()
                .all(|task| task.sections.contains(heading))
        };
        CLOSED_HEADING.is_match(heading) && (self.is_whole_document || !holds_every_task())
    }

    /// Returns the closed headings that have open checkboxes and may not be meant as closed.
    fn ambiguous_headings(&self) -> BTreeSet<&'a String> {
        self.tasks
            .iter()
            .filter(|task| task.has_checkbox && task.status == TaskStatus::Open)
            .flat_map(|task| &task.sections)
            .filter(|heading| self.is_closed(heading) && !CLEARLY_CLOSED_HEADING.is_match(heading))
            .collect()
    }
}

/// Makes an item of each open task. While several would have the same id, each of them gets its
/// heading in front of its title, and so in its id.
fn to_items(tasks: &[&ChecklistTask]) -> Vec<BacklogItem> {
    let mut items: Vec<BacklogItem> = tasks
        .iter()
        .map(|task| to_item(task, plain_title(task)))
        .collect();
    let mut id_counts = HashMap::<ItemId, usize>::new();
    for item in &items {
        *id_counts.entry(item.id.clone()).or_default() += 1;
    }
    for (item, task) in items.iter_mut().zip(tasks) {
        if id_counts[&item.id] > 1
            && let Some(heading) = task.sections.last()
        {
            *item = to_item(task, format!("{heading}: {}", item.title));
        }
    }
    items
}

/// Returns a task's title without control characters, and without the `**` around a bold start.
fn plain_title(task: &ChecklistTask) -> String {
    let title = text::printable(&task.title);
    match title.strip_prefix("**") {
        Some(rest) => rest.replacen("**", "", 1),
        None => title,
    }
}

fn to_item(task: &ChecklistTask, title: String) -> BacklogItem {
    let mut paragraphs = vec![task.body.trim_start_matches('\n').to_owned()];
    if let Some(check) = &task.check {
        paragraphs.push(format!("This command must pass: {check}"));
    }
    let body = text::printable(&text::paragraphs(paragraphs.iter().map(String::as_str)));
    let mut item = BacklogItem {
        id: item_id(&title, &body),
        title,
        body,
        sections: task
            .sections
            .iter()
            .map(|heading| text::printable(heading))
            .collect(),
        ..BacklogItem::default()
    };
    if task.status == TaskStatus::Blocked {
        item.leave_out("blocked");
    }
    item
}

/// Makes an id from an item's own text, so that it stays the same when the item is moved. The
/// history knows items by these ids, so their form must not change.
fn item_id(title: &str, body: &str) -> ItemId {
    let words: String = text::slug(title).chars().take(ID_TITLE_CHARS).collect();
    let hash = crc32fast::hash(text::one_line(&format!("{title} {body}")).as_bytes());
    match words.trim_end_matches('-') {
        "" => ItemId::new(format!("{hash:08x}")),
        words => ItemId::new(format!("{words}-{hash:08x}")),
    }
}

#[cfg(test)]
mod tests {
    use super::{BacklogItem, BacklogListing};

    const ROADMAP: &str = "\
# App
- Elsewhere
## 🚀 Roadmap
- **Bold lead** — more
  - its detail
- ✅ Ticked
- **Lead** ✅ — text
- ~~Struck~~
- Resolved: old
- Later (done in 2.0)
- Shipping — **Done**
- Show a done button
1. Number | verify: make

- `- [ ] inline` stays text

```
- [ ] fenced
```
~~~
- tilde
~~~
<!--
- [ ] comment
-->

> - quoted

### Done
- Under done
## Licence
- MIT
";

    fn items(source: &str, section: &str) -> Vec<BacklogItem> {
        BacklogListing::from_document(source, section)
            .unwrap()
            .items
    }

    fn titles(source: &str, section: &str) -> Vec<String> {
        let items = items(source, section).into_iter();
        items.map(|item| item.title).collect()
    }

    #[test]
    fn without_boxes_the_open_bullets_are_items() {
        assert_eq!(
            titles(ROADMAP, "roadmap"),
            [
                "Bold lead — more",
                "Show a done button",
                "Number",
                "`- [ ] inline` stays text"
            ]
        );
        let items = items(ROADMAP, "roadmap");
        assert!(items[0].body.contains("its detail"));
        assert!(items[2].body.ends_with("make"));
    }

    #[test]
    fn with_boxes_only_they_are_items() {
        let source = "- A note\n## Work\n- Group\n  - [ ] Box\n- [x] Done\n## Rules\n- Leave it\n";
        assert_eq!(titles(source, ""), ["Box"]);
        assert_eq!(items(source, "")[0].sections, ["Work"]);
        assert_eq!(titles(source, "Rules"), ["Leave it"]);
    }

    #[test]
    fn a_prerequisite_under_another_heading_defers_an_item_until_it_is_done() {
        let source = "# A\n- [ ] T1 One\n# B\n- [ ] T2 Two (depends on T1)\n";
        assert!(items(source, "B")[0].is_deferred);
        assert!(!items(&source.replace("[ ] T1", "[x] T1"), "B")[0].skip);
    }

    #[test]
    fn an_edit_elsewhere_changes_no_id() {
        let edited = ROADMAP.replace("# App\n", "# Renamed\n\nMore.\n\n");
        let ids = |source| Vec::from_iter(items(source, "roadmap").into_iter().map(|item| item.id));
        assert_eq!(ids(ROADMAP), ids(&edited));
    }

    #[test]
    fn what_a_person_would_pass_over_is_no_item() {
        let boxes = "- [ ] a\n- [ ] ~~b~~ (dropped)\n## Do not touch\n- [ ] c\n";
        assert_eq!(titles(boxes, ""), ["a"]);
        assert_eq!(titles("- a\n## References\n- A link\n", ""), ["a"]);
    }

    #[test]
    fn what_only_mentions_being_done_is_open() {
        let open = [
            "Show a ✅ next to tests",
            "Add a status: done",
            "Mark rows as (done) when saved",
        ];
        let source = format!("## Roadmap (✅ = shipped)\n- {}\n", open.join("\n- "));
        assert_eq!(titles(&source, ""), open);
        assert_eq!(
            titles("- [ ] ~~sqlite~~ postgres\n-\u{a0}[\u{a0}]\u{a0}Café\n", ""),
            ["~~sqlite~~ postgres", "Café"]
        );
    }

    #[test]
    fn a_closed_section_is_left_out_unless_it_is_asked_for() {
        for closed in [
            "# Done",
            "## ✅ Completed tasks",
            "## Done (2025)",
            "## Won't do",
        ] {
            let source = format!("# Todo\n- [ ] a\n{closed}\n- [ ] c\n");
            assert_eq!(titles(&source, ""), ["a"]);
        }
        assert_eq!(
            titles("# Todo\n- a\n# Done soon\n- b\n", "Done soon"),
            ["b"]
        );
    }

    #[test]
    fn a_heading_that_may_not_mean_closed_is_warned_of() {
        let warnings = |source| {
            BacklogListing::from_document(source, "")
                .unwrap()
                .warnings
                .len()
        };
        assert_eq!(warnings("## Archive page\n- [ ] a\n- [ ] b\n"), 1);
        assert_eq!(warnings("## Archive\n- [ ] a\n"), 0);
    }

    #[test]
    fn items_with_the_same_text_are_told_apart_by_their_headings() {
        assert_eq!(
            titles("## API\n- Add tests\n## CLI\n- Add tests\n", ""),
            ["API: Add tests", "CLI: Add tests"]
        );
    }
}
