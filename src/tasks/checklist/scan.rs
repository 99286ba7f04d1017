//! Finding the tasks in a Markdown document, and warning of text that only looks like a task.

use std::collections::HashMap;
use std::ops::Range;

use pulldown_cmark::{CodeBlockKind, Event, HeadingLevel, Parser, Tag, TagEnd};

use super::syntax::{Checkbox, TaskLine, has_mistyped_checkbox, is_checkbox_item};
use super::task::{ChecklistTask, TaskStatus};
use super::task_text::TaskText;
use crate::util::markdown::split_front_matter;
use crate::util::text;

/// What a list item without a checkbox is taken for.
#[derive(Clone, Copy, PartialEq)]
pub enum PlainBullets {
    Text,
    /// It is an open task, unless it is in a block quote or has checkboxes under it.
    Tasks,
}

/// What a scan found, in the order of the document.
#[derive(Default)]
pub struct ScannedDocument {
    pub tasks: Vec<ChecklistTask>,
    pub warnings: Vec<String>,
    /// The title of every heading.
    pub headings: Vec<String>,
    /// The titles of the boxes whose mark is not known.
    pub other_boxes: Vec<String>,
}

pub fn scan(source: &str, plain_bullets: PlainBullets) -> ScannedDocument {
    let mut scanner = TaskScanner {
        source,
        plain_bullets,
        found: ScannedDocument::default(),
        enclosing_headings: Vec::new(),
        enclosing_tasks: Vec::new(),
        quote_depth: 0,
        is_under_legend_line: false,
        hash_counts: HashMap::new(),
        line_counter: LineCounter::default(),
    };
    let start = body_offset(source);
    for (event, range) in Parser::new(&source[start..]).into_offset_iter() {
        scanner.visit(event, start + range.start..start + range.end);
    }
    scanner.close_headings(HeadingLevel::H1, source.len());
    scanner.found
}

/// Returns the offset at which the front matter ends. The Markdown parser is not asked for this,
/// since it would also take a horizontal rule further down for the start of front matter.
fn body_offset(source: &str) -> usize {
    match split_front_matter(source) {
        Some(parts) if !parts.front_matter.lines().any(is_checkbox_item) => {
            source.len() - parts.body.len()
        }
        _ => 0,
    }
}

/// A Markdown block that may be a task.
#[derive(PartialEq)]
enum TaskBlock {
    /// A list item, with its range in the source.
    ListItem(Range<usize>),
    Heading(HeadingLevel),
}

/// A task whose body the scan has not left yet.
struct EnclosingTask {
    /// The task's index in [`ScannedDocument::tasks`].
    index: usize,
    block: TaskBlock,
}

/// A heading whose section the scan has not left yet.
struct EnclosingHeading {
    level: HeadingLevel,
    title: String,
}

/// A block that is written like a task. It may still turn out to be a step of another task.
struct TaskCandidate<'a> {
    status: TaskStatus,
    has_checkbox: bool,
    offset: usize,
    text: TaskText<'a>,
}

/// Turns offsets into line numbers. It counts on from the last offset, so that a scan from top to
/// bottom reads the source only once.
#[derive(Default)]
struct LineCounter {
    offset: usize,
    lines_before: usize,
}

impl LineCounter {
    fn line_at(&mut self, source: &str, offset: usize) -> usize {
        if offset < self.offset {
            *self = Self::default();
        }
        self.lines_before += source[self.offset..offset].matches('\n').count();
        self.offset = offset;
        self.lines_before + 1
    }
}

/// The state of one pass over the events of the Markdown parser.
struct TaskScanner<'a> {
    source: &'a str,
    plain_bullets: PlainBullets,
    found: ScannedDocument,
    /// The headings above the current position, with the outermost first.
    enclosing_headings: Vec<EnclosingHeading>,
    /// The tasks around the current position, with the outermost first.
    enclosing_tasks: Vec<EnclosingTask>,
    quote_depth: usize,
    /// Whether the present list follows a line such as `Legend:`.
    is_under_legend_line: bool,
    /// The number of tasks so far that have each hash in their id.
    hash_counts: HashMap<u32, usize>,
    line_counter: LineCounter,
}

impl<'a> TaskScanner<'a> {
    fn warn(&mut self, offset: usize, warning: &str) {
        let line = self.line_counter.line_at(self.source, offset);
        self.found.warnings.push(format!("line {line}: {warning}"));
    }

    fn visit(&mut self, event: Event, range: Range<usize>) {
        match &event {
            Event::Start(Tag::Paragraph)
                if self.enclosing_tasks.is_empty() && !self.is_under_legend_line =>
            {
                self.is_under_legend_line = is_legend(&self.source[range.clone()]);
            }
            Event::End(TagEnd::List(_)) | Event::Start(Tag::Heading { .. }) => {
                self.is_under_legend_line = false
            }
            // A legend's list ends at a blank line, although Markdown would join the next to it.
            Event::End(TagEnd::Item)
                if self.source[range.clone()]
                    .trim_end_matches([' ', '\r'])
                    .ends_with("\n\n") =>
            {
                self.is_under_legend_line = false;
            }
            _ => {}
        }
        match event {
            Event::Start(Tag::Heading { level, .. }) if !self.is_inside_list_task() => {
                self.visit_heading(level, range);
            }
            Event::Start(Tag::BlockQuote(_)) => self.quote_depth += 1,
            Event::End(TagEnd::BlockQuote(_)) => self.quote_depth -= 1,
            Event::Start(Tag::Item) => self.visit_block(TaskBlock::ListItem(range.clone()), range),
            Event::End(TagEnd::Item) => {
                let ended = TaskBlock::ListItem(range);
                self.enclosing_tasks.retain(|task| task.block != ended);
            }
            Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(_))) => {
                self.warn_of_unclosed_fence(range);
            }
            Event::Start(
                Tag::CodeBlock(CodeBlockKind::Indented) | Tag::HtmlBlock | Tag::Paragraph,
            ) if self.enclosing_tasks.is_empty() => self.warn_of_hidden_checkboxes(range),
            _ => {}
        }
    }

    fn is_inside_list_task(&self) -> bool {
        self.enclosing_tasks
            .iter()
            .any(|task| matches!(task.block, TaskBlock::ListItem(_)))
    }

    fn visit_heading(&mut self, level: HeadingLevel, range: Range<usize>) {
        self.close_headings(level, range.start);
        let title = heading_title(&self.source[range.clone()]).to_owned();
        self.visit_block(TaskBlock::Heading(level), range);
        self.found.headings.push(title.clone());
        self.enclosing_headings
            .push(EnclosingHeading { level, title });
    }

    /// Ends, at the offset `end`, the sections of this level and deeper. If the heading of such a
    /// section is a task, the section becomes its body.
    fn close_headings(&mut self, level: HeadingLevel, end: usize) {
        self.enclosing_headings
            .retain(|heading| heading.level < level);
        let ends_here = |task: &mut EnclosingTask| match task.block {
            TaskBlock::Heading(task_level) => task_level >= level,
            TaskBlock::ListItem(_) => false,
        };
        while let Some(ended) = self.enclosing_tasks.pop_if(ends_here) {
            let task = &mut self.found.tasks[ended.index];
            let lines: Vec<&str> = self.source[task.offset..end].lines().skip(1).collect();
            task.body = lines.join("\n").trim().to_owned();
        }
    }

    fn warn_of_unclosed_fence(&mut self, range: Range<usize>) {
        let block = &self.source[range.clone()];
        let last_line = block.lines().skip(1).last().unwrap_or_default();
        let fence = last_line.trim_start_matches([' ', '\t', '>']).trim_end();
        let is_closed =
            fence.len() >= 3 && fence.chars().all(|c| block.trim_start().starts_with(c));
        if !is_closed {
            let warning = "this code fence is never closed, so any task after it is hidden";
            self.warn(range.start, warning);
        }
    }

    fn warn_of_hidden_checkboxes(&mut self, range: Range<usize>) {
        let block = &self.source[range.clone()];
        let is_comment = block.trim_start().starts_with("<!--") && block.contains("-->");
        if !is_comment && block.lines().any(is_checkbox_item) {
            self.warn(
                range.start,
                "Markdown does not read the boxes here as a list, so they are not tasks; \
                 look at the indentation, and put a blank line before them",
            );
        }
    }

    /// Adds a list item or a heading to the tasks, if it is one.
    fn visit_block(&mut self, block: TaskBlock, range: Range<usize>) {
        let Some(candidate) = self.read_candidate(&block, range) else {
            return;
        };
        let is_open = candidate.status == TaskStatus::Open;

        // A checkbox inside a task is a step of that task, unless it has a check of its own.
        if let Some(parent) = self.enclosing_tasks.last()
            && candidate.text.check.is_none()
        {
            let is_parent_done = self.found.tasks[parent.index].status == TaskStatus::Done;
            if is_open && candidate.has_checkbox && is_parent_done {
                let warning = "this open box is part of a task that is done, so it is not taken";
                self.warn(candidate.offset, warning);
            }
            return;
        }

        // In `- - [ ] Title`, two list items start with the same checkbox.
        let last_task = self.found.tasks.last();
        let is_repeat = last_task.is_some_and(|last| last.offset == candidate.offset);
        let heading = self.enclosing_headings.last();
        let is_in_legend = heading.is_some_and(|heading| is_legend(&heading.title))
            || self.is_under_legend_line
            || candidate.text.title.starts_with("= ");
        if candidate.text.title.is_empty() || is_repeat || is_in_legend {
            return;
        }
        if is_open && candidate.text.has_check_in_body() {
            self.warn(
                candidate.offset,
                "a check counts only at the end of the task's own text, as `| verify: COMMAND`; \
                 the one further down is not run",
            );
        }
        self.add_task(candidate, block);
    }

    /// Reads a block as a task, and warns if its checkbox is not valid.
    fn read_candidate(
        &mut self,
        block: &TaskBlock,
        range: Range<usize>,
    ) -> Option<TaskCandidate<'a>> {
        let source = &self.source[range.clone()];
        let first_line = source.lines().next().unwrap_or_default();
        let Some(checkbox) = Checkbox::parse(first_line) else {
            return self.read_plain_bullet(block, range);
        };
        let offset = range.start + checkbox.symbol_offset;
        let after_checkbox = &source[checkbox.rest_offset..];
        let text = match block {
            TaskBlock::ListItem(_) => TaskText::from_list_item(after_checkbox)?,
            TaskBlock::Heading(_) => TaskText::from_heading(after_checkbox)?,
        };
        let Some(status) = TaskStatus::from_symbol(checkbox.symbol) else {
            let warning = format!(
                "`[{}]` is not `[ ]`, `[x]` or `[!]`, so this is not taken as a task",
                checkbox.symbol
            );
            self.warn(offset, &warning);
            self.found.other_boxes.push(text.title);
            return None;
        };
        Some(TaskCandidate {
            status,
            has_checkbox: true,
            offset,
            text,
        })
    }

    /// Reads a block that has no checkbox as an open task, where that is allowed.
    fn read_plain_bullet(
        &mut self,
        block: &TaskBlock,
        range: Range<usize>,
    ) -> Option<TaskCandidate<'a>> {
        let source = &self.source[range.clone()];
        // A bullet with checkboxes under it only groups them.
        let is_task = self.plain_bullets == PlainBullets::Tasks
            && self.quote_depth == 0
            && matches!(block, TaskBlock::ListItem(_))
            && !source.lines().any(is_checkbox_item);
        if !is_task {
            if has_mistyped_checkbox(source) {
                self.warn(
                    range.start,
                    "this is not read as a task; write `[ ]`, a space and its title on one line",
                );
            }
            return None;
        }
        let (_bullet, after_bullet) = source.trim_start().split_once([' ', '\t'])?;
        Some(TaskCandidate {
            status: TaskStatus::Open,
            has_checkbox: false,
            offset: range.start,
            text: TaskText::from_list_item(after_bullet)?,
        })
    }

    fn add_task(&mut self, candidate: TaskCandidate, block: TaskBlock) {
        let sections: Vec<String> = self
            .enclosing_headings
            .iter()
            .map(|heading| heading.title.clone())
            .collect();
        let list_number = match &block {
            TaskBlock::ListItem(range) => {
                let marker = self.source[range.clone()]
                    .trim_start()
                    .split(['.', ')'])
                    .next();
                marker.and_then(|digits| digits.parse().ok())
            }
            TaskBlock::Heading(_) => None,
        };
        let task = ChecklistTask {
            after: Vec::new(),
            awaited_box: None,
            list_number,
            id: self.next_id(&sections, &candidate.text),
            body: candidate.text.body(),
            title: candidate.text.title,
            check: candidate.text.check,
            sections,
            line: self.line_counter.line_at(self.source, candidate.offset),
            status: candidate.status,
            has_checkbox: candidate.has_checkbox,
            offset: candidate.offset,
        };
        let index = self.found.tasks.len();
        self.found.tasks.push(task);
        self.enclosing_tasks.push(EnclosingTask { index, block });
    }

    /// Makes a task's id. A paused run finds its task again by it, so its form must not change.
    fn next_id(&mut self, sections: &[String], text: &TaskText) -> String {
        let check = text.check.as_deref().unwrap_or_default();
        let hash = crc32fast::hash(format!("{sections:?}{}|{check}", text.title).as_bytes());
        let count = self.hash_counts.entry(hash).or_default();
        *count += 1;
        format!("{hash:08x}-{count}")
    }
}

/// Returns whether a heading is over an explanation of the document's marks.
fn is_legend(heading: &str) -> bool {
    let slug = text::slug(heading);
    let is_about_marks = ["status-", "task-", "task-status-", "checkbox-", ""]
        .iter()
        .any(|start| slug.strip_prefix(start) == Some("legend"));
    is_about_marks || slug == "status-key"
}

/// Returns the text of a heading. If it is a task, its checkbox and its check are left out.
fn heading_title(heading: &str) -> &str {
    let first_line = heading.lines().next().unwrap_or_default();
    let title = first_line.trim().trim_matches('#').trim();
    match Checkbox::parse(title) {
        Some(checkbox) => TaskLine::parse(checkbox.rest).text,
        None => title,
    }
}
