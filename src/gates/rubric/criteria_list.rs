//! Deciding which list items in a rubric's body are its criteria.

use std::ops::Range;

use pulldown_cmark::{Event, HeadingLevel, Parser, Tag, TagEnd};

use super::comments::without_comments;

/// The parts of words that make a heading the criteria's, in several languages. They only help to
/// choose between several lists: a rubric needs no heading.
const CRITERIA_WORDS: [&str; 6] = ["criteri", "기준", "基準", "标准", "critère", "kriteri"];

/// A rubric's body, divided into its criteria and the rest.
pub struct RubricBody<'a> {
    /// The Markdown of each list item that is a criterion.
    pub criteria: Vec<&'a str>,
    pub notes: String,
}

impl<'a> RubricBody<'a> {
    pub fn split(body: &'a str) -> Self {
        let mut criteria = Vec::new();
        let mut notes = String::new();
        let mut previous_end = 0;
        for item in choose_criteria(top_level_items(body)) {
            notes.push_str(body.get(previous_end..item.range.start).unwrap_or_default());
            previous_end = item.range.end;
            criteria.push(&body[item.range]);
        }
        notes.push_str(&body[previous_end..]);
        Self {
            criteria,
            notes: without_comments(&notes).trim().to_owned(),
        }
    }
}

/// An item of a list that is not inside another list.
struct TopLevelItem {
    range: Range<usize>,
    is_numbered: bool,
    is_under_criteria_heading: bool,
}

impl TopLevelItem {
    /// Returns whether nothing but white space lies between this item and the offset `next`.
    fn is_directly_before(&self, next: usize, body: &str) -> bool {
        let gap = body.get(self.range.end..next);
        gap.is_none_or(|gap| gap.trim().is_empty())
    }
}

/// Keeps the numbered items under the criteria's heading, if there are any. If the numbers are in
/// one place and the heading is in another, either could be the criteria, so it keeps both.
fn choose_criteria(mut items: Vec<TopLevelItem>) -> Vec<TopLevelItem> {
    let is_certain = |item: &TopLevelItem| item.is_numbered && item.is_under_criteria_heading;
    if items.iter().any(is_certain) {
        items.retain(is_certain);
    } else {
        items.retain(|item| item.is_numbered || item.is_under_criteria_heading);
    }
    items
}

fn top_level_items(body: &str) -> Vec<TopLevelItem> {
    let mut items: Vec<TopLevelItem> = Vec::new();
    let mut list_depth = 0;
    // This is about the outermost list.
    let mut is_numbered = false;
    // While the position is in the section of a criteria heading, this is that heading's level.
    let mut criteria_level: Option<HeadingLevel> = None;
    let mut has_seen_criteria_heading = false;

    for (event, range) in Parser::new(body).into_offset_iter() {
        match event {
            Event::Start(Tag::Heading { level, .. }) if list_depth == 0 => {
                let is_criteria = is_criteria_heading(&body[range]);
                let is_subsection = criteria_level.is_some_and(|outer| outer < level);
                if !is_subsection {
                    criteria_level = is_criteria.then_some(level);
                }
                has_seen_criteria_heading |= is_criteria;
            }
            Event::Start(Tag::List(first_number)) => {
                if list_depth == 0 {
                    is_numbered = first_number.is_some();
                }
                list_depth += 1;
            }
            Event::End(TagEnd::List(_)) => list_depth -= 1,
            Event::Start(Tag::Item) if list_depth == 1 => {
                // A bullet that is indented too little to nest still belongs to the item above it.
                if !is_numbered
                    && let Some(above) = items.last_mut()
                    && above.is_numbered
                    && above.is_directly_before(range.start, body)
                {
                    above.range.end = range.end;
                    continue;
                }
                // Numbered lists before the heading are instructions. After the heading none may
                // be dropped, even if it is in a later section.
                let is_under_criteria_heading =
                    criteria_level.is_some() || (is_numbered && has_seen_criteria_heading);
                items.push(TopLevelItem {
                    range,
                    is_numbered,
                    is_under_criteria_heading,
                });
            }
            _ => {}
        }
    }
    items
}

fn is_criteria_heading(heading: &str) -> bool {
    let heading = heading.to_lowercase();
    CRITERIA_WORDS.iter().any(|word| heading.contains(word))
}
