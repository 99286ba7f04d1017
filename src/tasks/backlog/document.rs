//! A backlog kept as a list in a Markdown document, which is only ever read.

use std::collections::{BTreeSet, HashMap};
use std::sync::LazyLock;

use regex::Regex;

use super::{BacklogItem, Listing};
use crate::tasks::checklist::{Checklist, Mark, Task};
use crate::util::error::Result;
use crate::util::text;

const WORD: &str = "(?:resolved|done|completed|finished|shipped|완료|해결됨)";

/// The ways in which people mark a plain bullet as finished.
static FINISHED: LazyLock<Regex> = LazyLock::new(|| {
    let marks = [
        "^[*_ ]*[✅✔☑]|[✅✔☑]\u{fe0f}?[*_ ]*(?:$|[—–:(]|- )".to_owned(),
        r"^[*_]*(?:~~|<s>|<del>)".to_owned(),
        format!(r"^[*_]*{WORD}[*_]*(?:$|[ ]*[:—–]| - )"),
        format!(r"^[*_]*[(\[]{WORD}[)\]]|[(\[]{WORD}(?:[ :][^)\]]*)?[)\]][*_]*(?:$|:| [—–-])"),
        format!(r"(?:[—–]| -) *[*_]*{WORD}[*_.]*$"),
    ];
    Regex::new(&format!("(?i){}", marks.join("|"))).expect("the patterns are valid")
});
static CLOSED_HEADING: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(&format!(
        r"(?i)^\W*(?:recently |already )?(?:{WORD}|won.?t (?:do|fix)|archived?|cancell?ed)\b"
    ))
    .expect("the pattern is valid")
});

/// One that can mean nothing else, unlike "Archive page".
static SURELY_CLOSED_HEADING: LazyLock<Regex> = LazyLock::new(|| {
    let rest = r"(?: (?:tasks|items|work|issues))?(?:\W*$|\W*[(\d]| (?:in|since|this|last) )";
    Regex::new(&format!("{}{rest}", CLOSED_HEADING.as_str())).expect("the pattern is valid")
});

impl Listing {
    /// With no section, the whole document.
    pub fn from_document(source: &str, section: &str) -> Result<Self> {
        let source = source.replace('\u{a0}', " ");
        let list = Checklist::parse_with_bullets(&source);
        let sections = Vec::from_iter(
            Some(section.trim_start_matches('#').trim().to_owned()).filter(|name| !name.is_empty()),
        );
        let all = list.selected(&sections, &[])?;
        // The section that was asked for is open, whatever it is called.
        let is_closed = |heading: &String| {
            CLOSED_HEADING.is_match(heading)
                && (sections.is_empty() || all.iter().any(|task| !task.sections.contains(heading)))
        };
        let is_open = |task: &&Task| {
            task.mark != Mark::Done
                && (task.has_box || !FINISHED.is_match(&task.title))
                && !task.sections.iter().any(is_closed)
        };
        let open: Vec<&Task> = all.iter().copied().filter(is_open).collect();
        let mut namesakes = HashMap::<String, usize>::new();
        let plain: Vec<BacklogItem> = open.iter().map(|task| item(task, false)).collect();
        plain
            .iter()
            .for_each(|item| *namesakes.entry(item.id.clone()).or_default() += 1);
        let told_apart = |(task, plain): (&&Task, BacklogItem)| {
            if namesakes[&plain.id] > 1 {
                item(task, true)
            } else {
                plain
            }
        };
        let items = open.iter().zip(plain).map(told_apart).collect();
        let none = all.is_empty().then(|| {
            "no bullet or checkbox was found; write each item as `- What to do`".to_owned()
        });
        let open_boxes = all
            .iter()
            .filter(|task| task.has_box && task.mark == Mark::Open);
        let doubtful: BTreeSet<&String> = (open_boxes.flat_map(|task| &task.sections))
            .filter(|heading| is_closed(heading) && !SURELY_CLOSED_HEADING.is_match(heading))
            .collect();
        let doubts = doubtful.into_iter().map(|heading| {
            format!("the open boxes under \"{heading}\" count as finished, by that heading; to take them, reword it or name it with --section")
        });
        let finished = all.len() - open.len();
        Ok(Self {
            finished,
            ..Self::new(
                items,
                list.warnings
                    .iter()
                    .cloned()
                    .chain(doubts)
                    .chain(none)
                    .collect(),
            )
        })
    }
}

/// Its id comes from its own words, and from its heading for as long as it has an open namesake.
fn item(task: &Task, with_heading: bool) -> BacklogItem {
    let title = text::printable(&task.title);
    let title = title
        .strip_prefix("**")
        .map_or(title.clone(), |rest| rest.replacen("**", "", 1));
    let title = task
        .sections
        .last()
        .filter(|_| with_heading)
        .map_or(title.clone(), |heading| format!("{heading}: {title}"));
    let check = if task.check.is_empty() {
        String::new()
    } else {
        format!("This command must pass: {}", task.check)
    };
    let body = text::printable(&text::paragraphs([
        task.body.trim_start_matches('\n'),
        &check,
    ]));
    let words: String = text::slug(&title).chars().take(32).collect();
    let is_blocked = task.mark == Mark::Blocked;
    BacklogItem {
        id: format!(
            "{}-{:08x}",
            words.trim_end_matches('-'),
            crc32fast::hash(text::one_line(&format!("{title} {body}")).as_bytes())
        )
        .trim_start_matches('-')
        .to_owned(),
        title,
        body,
        skip: is_blocked,
        skip_reason: if is_blocked {
            "blocked".into()
        } else {
            String::new()
        },
        ..BacklogItem::default()
    }
}

#[cfg(test)]
mod tests {
    use super::Listing;

    fn titles(source: &str, section: &str) -> Vec<String> {
        Listing::from_document(source, section)
            .unwrap()
            .items
            .into_iter()
            .map(|item| item.title)
            .collect()
    }

    #[test]
    fn open_bullets_and_boxes_are_items_and_nothing_else_is() {
        let source = "# App\n- Elsewhere\n## 🚀 Roadmap\n- **Bold lead** — more\n  - its detail\n- ✅ Ticked\n- **Lead** ✅ — text\n- ~~Struck~~\n- Resolved: old\n\
            - Later (done in 2.0)\n- Shipping — **Done**\n- Show a done button\n1. [ ] Box | verify: make\n2. [x] Checked\n\n\
            - Group\n  - [ ] Grouped\n- `- [ ] inline` stays text\n\n```\n- [ ] fenced\n```\n~~~\n- tilde\n~~~\n<!--\n- [ ] comment\n-->\n\n> - quoted\n\n\
            ### Done\n- Under done\n## Licence\n- MIT\n";
        assert_eq!(
            titles(source, "roadmap"),
            [
                "Bold lead — more",
                "Show a done button",
                "Box",
                "Grouped",
                "`- [ ] inline` stays text"
            ]
        );
        let items = Listing::from_document(source, "roadmap").unwrap().items;
        assert!(items[0].body.contains("its detail") && items[2].body.ends_with("make"));
        assert_eq!(
            items,
            Listing::from_document(
                &source.replace("# App\n", "# Renamed\n\nMore.\n\n"),
                "roadmap"
            )
            .unwrap()
            .items
        );
    }

    #[test]
    fn what_only_mentions_being_done_is_open_and_a_closed_section_is_not() {
        let open = [
            "Show a ✅ next to tests",
            "Add a status: done",
            "Mark rows as (done) when saved",
        ];
        assert_eq!(
            titles(
                &format!("## Roadmap (✅ = shipped)\n- {}\n", open.join("\n- ")),
                ""
            ),
            open
        );
        assert_eq!(
            titles("- [ ] ~~sqlite~~ postgres\n-\u{a0}[\u{a0}]\u{a0}Café\n", ""),
            ["~~sqlite~~ postgres", "Café"]
        );
        for closed in [
            "# Done",
            "## ✅ Completed tasks",
            "## Done (2025)",
            "## Won't do",
        ] {
            assert_eq!(
                titles(&format!("# Todo\n- a\n{closed}\n- b\n- [ ] c\n"), ""),
                ["a"]
            );
        }
        let warnings = |source| Listing::from_document(source, "").unwrap().warnings.len();
        assert_eq!(
            [
                "## Archive page\n- [ ] a\n- [ ] b\n",
                "## Archive\n- [ ] a\n"
            ]
            .map(warnings),
            [1, 0]
        );
        assert_eq!(
            titles("# Todo\n- a\n# Done soon\n- b\n", "Done soon"),
            ["b"]
        );
        assert_eq!(
            titles("## API\n- Add tests\n## CLI\n- Add tests\n", ""),
            ["API: Add tests", "CLI: Add tests"]
        );
    }
}
