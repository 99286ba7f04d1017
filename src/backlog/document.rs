//! A backlog kept as a list in a Markdown document, which is only ever read.

use std::sync::LazyLock;

use regex::Regex;

use super::{Item, Listing};
use crate::checklist::{Checklist, Mark, Task};
use crate::error::Result;
use crate::text;

/// The ways in which people mark a plain bullet, or a heading over some, as finished.
static FINISHED: LazyLock<Regex> = LazyLock::new(|| {
    let word = "(?:resolved|done|completed|shipped|완료|해결됨)";
    let marks = [
        "[✅✔☑]".to_owned(),
        r"^[*_]*(?:~~|<s>|<del>)".to_owned(),
        format!(r"^[*_]*{word}[*_]*(?:$|[ ]*[:—–]| - )"),
        format!(r"[(\[]{word}(?:[ :][^)\]]*)?[)\]][*_]*(?:$|[ :])"),
        format!(r"(?:[—–:]| -) *[*_]*{word}[*_.]*$"),
    ];
    Regex::new(&format!("(?i){}", marks.join("|"))).expect("the patterns are valid")
});

impl Listing {
    /// With no section, the whole document.
    pub fn from_document(source: &str, section: &str) -> Result<Self> {
        let list = Checklist::parse_with_bullets(source);
        let sections =
            Vec::from_iter(Some(section.trim_start_matches('#').trim().to_owned()).filter(|name| !name.is_empty()));
        let is_open = |task: &&Task| {
            task.mark != Mark::Done
                && !task.sections.iter().skip(1).chain([&task.title]).any(|text| FINISHED.is_match(text))
        };
        let items = list.selected(&sections, &[])?.into_iter().filter(is_open).map(item).collect();
        Ok(Self::new(items, list.warnings))
    }
}

/// Its id comes from its own words alone, so it survives any edit around it.
fn item(task: &Task) -> Item {
    let title = text::printable(&task.title);
    let title = title.strip_prefix("**").map_or(title.clone(), |rest| rest.replacen("**", "", 1));
    let check = if task.check.is_empty() { String::new() } else { format!("This command must pass: {}", task.check) };
    let body = text::printable(&text::paragraphs([task.body.trim_start_matches('\n'), &check]));
    let words: String = text::slug(&title).chars().take(32).collect();
    let is_blocked = task.mark == Mark::Blocked;
    Item {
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
        skip_reason: if is_blocked { "blocked".into() } else { String::new() },
        ..Item::default()
    }
}

#[cfg(test)]
mod tests {
    use super::Listing;

    #[test]
    fn open_bullets_and_boxes_are_items_and_nothing_else_is() {
        let source = "# App\n- Elsewhere\n## 🚀 Roadmap\n- **Bold lead** — more\n  - its detail\n- ✅ Ticked\n- ~~Struck~~\n- Resolved: old\n\
            - Later (done in 2.0)\n- Shipping — **Done**\n- Show a done button\n1. [ ] Box | verify: make\n2. [x] Checked\n\n\
            - Group\n  - [ ] Grouped\n- `- [ ] inline` stays text\n\n```\n- [ ] fenced\n```\n~~~\n- tilde\n~~~\n<!--\n- [ ] comment\n-->\n\n> - quoted\n\n\
            ### Done\n- Under done\n## Licence\n- MIT\n";
        for source in [source.to_owned(), source.replace("# App\n", "# Renamed\n\nMore.\n\n")] {
            let items = Listing::from_document(&source, "roadmap").unwrap().items;
            let titles: Vec<&str> = items.iter().map(|item| item.title.as_str()).collect();
            assert_eq!(
                titles,
                ["Bold lead — more", "Show a done button", "Box", "Grouped", "`- [ ] inline` stays text"]
            );
            assert!(items[0].body.contains("its detail") && items[2].body.ends_with("make"));
            assert!(items[0].id.starts_with("bold-lead-more-"));
        }
    }
}
