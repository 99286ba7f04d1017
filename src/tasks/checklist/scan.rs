//! Finding the tasks in Markdown.

use std::collections::HashMap;
use std::ops::Range;

use pulldown_cmark::{CodeBlockKind, Event, HeadingLevel, Options, Parser, Tag, TagEnd};

use super::{Checklist, Mark, Task};
use crate::util::text;

/// A task whose body has not ended: boxes in there are part of it.
enum Holder {
    Item(Range<usize>),
    Heading(HeadingLevel),
}

struct Scan<'a> {
    list: Checklist<'a>,
    open_headings: Vec<(HeadingLevel, String)>,
    holders: Vec<(usize, Holder)>,
    occurrences: HashMap<u32, usize>,
    /// An offset and its line, to count on from.
    counted: (usize, usize),
    /// A bullet with no box is an open task too, unless it is quoted.
    takes_bullets: bool,
    quotes: usize,
}

impl<'a> Checklist<'a> {
    pub fn parse(source: &'a str) -> Self {
        Self::scan(source, false)
    }

    pub fn parse_with_bullets(source: &'a str) -> Self {
        Self::scan(source, true)
    }

    fn scan(source: &'a str, takes_bullets: bool) -> Self {
        let list = Self {
            source,
            tasks: Vec::new(),
            warnings: Vec::new(),
            headings: Vec::new(),
        };
        let mut scan = Scan {
            list,
            open_headings: Vec::new(),
            holders: Vec::new(),
            occurrences: HashMap::new(),
            counted: (0, 1),
            takes_bullets,
            quotes: 0,
        };
        // A rule further down must not open front matter, so only the top is looked at for it.
        let start = crate::gates::rubric::split_front_matter(source)
            .filter(|(front, _)| !front.lines().any(is_box_line))
            .map_or(0, |(_, body)| source.len() - body.len());
        for (event, range) in Parser::new_ext(&source[start..], Options::empty()).into_offset_iter()
        {
            scan.event(event, range.start + start..range.end + start);
        }
        for (at, _) in source.match_indices("\u{a0}[ ]") {
            scan.warn(
                at,
                "there is a non-breaking space before this box, so it is not a task",
            );
        }
        scan.close_headings(HeadingLevel::H1, source.len());
        scan.list
    }
}

/// What is between the brackets that start `text`, after any bullet, and what follows them.
fn brackets(text: &str) -> Option<(&str, &str)> {
    text.trim_start_matches(|c: char| c.is_ascii_digit() || "#-*+.) \t".contains(c))
        .strip_prefix('[')?
        .split_once(']')
}

/// What is in a box that starts `text`, and the offset of that.
fn box_in(text: &str) -> Option<(&str, usize)> {
    let (marker, after) = brackets(text)?;
    (marker.chars().count() <= 1
        && !marker.contains(char::is_numeric)
        && after.starts_with([' ', '\t', '\u{a0}']))
    .then_some((marker, text.len() - after.len() - 1 - marker.len()))
}

fn is_mistyped_box(block: &str) -> bool {
    brackets(block).is_some_and(|(marker, title)| {
        marker.trim().is_empty() && !title.trim().is_empty() && !title.starts_with('(')
    })
}

fn is_box_line(line: &str) -> bool {
    line.trim_start()
        .starts_with(|c: char| c.is_ascii_digit() || "-*+".contains(c))
        && box_in(line).is_some()
}

fn without_comments(mut text: &str) -> &str {
    while let Some(start) = text
        .trim_end()
        .strip_suffix("-->")
        .and_then(|rest| rest.rfind("<!--"))
    {
        text = &text[..start];
    }
    text.trim()
}

/// A line's text, and the command after its `| verify:`.
fn split_check(line: &str) -> (&str, Option<&str>) {
    let line = without_comments(line);
    let clause = line.match_indices('|').find_map(|(bar, _)| {
        let (word, command) = line[bar + 1..].split_once(':')?;
        word.trim()
            .eq_ignore_ascii_case("verify")
            .then_some((line[..bar].trim(), command.trim()))
    });
    // Backticks round the whole command are Markdown, not a substitution.
    let unquote = |command| {
        str::strip_prefix(command, '`')
            .and_then(|rest| rest.strip_suffix('`'))
            .filter(|inner| !inner.contains('`'))
            .unwrap_or(command)
    };
    clause.map_or((line, None), |(text, command)| {
        (text, Some(unquote(command)))
    })
}

impl Scan<'_> {
    fn line_of(&mut self, offset: usize) -> usize {
        let (from, line) = if offset < self.counted.0 {
            (0, 1)
        } else {
            self.counted
        };
        self.counted = (
            offset,
            line + self.list.source[from..offset].matches('\n').count(),
        );
        self.counted.1
    }

    fn warn(&mut self, offset: usize, warning: &str) {
        let line = self.line_of(offset);
        self.list.warnings.push(format!("line {line}: {warning}"));
    }

    fn event(&mut self, event: Event, range: Range<usize>) {
        let block = &self.list.source[range.clone()];
        match event {
            Event::Start(Tag::Heading { level, .. })
                if self
                    .holders
                    .iter()
                    .all(|(_, holder)| matches!(holder, Holder::Heading(_))) =>
            {
                self.close_headings(level, range.start);
                let title = block
                    .lines()
                    .next()
                    .unwrap_or_default()
                    .trim()
                    .trim_matches('#')
                    .trim();
                let title = box_in(title)
                    .map_or(title, |(marker, at)| {
                        split_check(&title[at + marker.len() + 1..]).0
                    })
                    .to_owned();
                self.task(range, Holder::Heading(level));
                self.list.headings.push(title.clone());
                self.open_headings.push((level, title));
            }
            Event::Start(Tag::BlockQuote(_)) => self.quotes += 1,
            Event::End(TagEnd::BlockQuote(_)) => self.quotes -= 1,
            Event::Start(Tag::Item) => self.task(range.clone(), Holder::Item(range)),
            Event::End(TagEnd::Item) => self
                .holders
                .retain(|(_, holder)| !matches!(holder, Holder::Item(item) if *item == range)),
            Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(_))) => {
                let last = block
                    .lines()
                    .skip(1)
                    .last()
                    .unwrap_or_default()
                    .trim_start_matches([' ', '\t', '>'])
                    .trim_end();
                if last.len() < 3 || !last.chars().all(|c| block.trim_start().starts_with(c)) {
                    self.warn(
                        range.start,
                        "this code fence is never closed, so any task after it is hidden",
                    );
                }
            }
            Event::Start(
                Tag::CodeBlock(CodeBlockKind::Indented) | Tag::HtmlBlock | Tag::Paragraph,
            ) if self.holders.is_empty() => {
                let is_comment = block.trim_start().starts_with("<!--") && block.contains("-->");
                if !is_comment && block.lines().any(is_box_line) {
                    self.warn(range.start, "Markdown does not read the boxes here as a list, so they are not tasks; look at the indentation, and put a blank line before them");
                }
            }
            _ => {}
        }
    }

    fn close_headings(&mut self, level: HeadingLevel, end: usize) {
        self.open_headings.retain(|(open, _)| *open < level);
        while let Some((index, _)) = self
            .holders
            .pop_if(|(_, holder)| matches!(holder, Holder::Heading(open) if *open >= level))
        {
            let task = &mut self.list.tasks[index];
            task.body = self.list.source[task.marker..end]
                .lines()
                .skip(1)
                .collect::<Vec<_>>()
                .join("\n")
                .trim()
                .to_owned();
        }
    }

    fn task(&mut self, range: Range<usize>, holder: Holder) {
        let block = &self.list.source[range.clone()];
        let (marker, at, words) = match box_in(block.lines().next().unwrap_or_default()) {
            Some((marker, at)) => (marker, at, &block[at + marker.len() + 1..]),
            // A bullet with boxes under it is only their group.
            None if self.takes_bullets
                && self.quotes == 0
                && matches!(holder, Holder::Item(_))
                && !block.lines().any(is_box_line) =>
            {
                (
                    " ",
                    0,
                    block
                        .trim_start()
                        .split_once([' ', '\t'])
                        .map_or("", |(_, words)| words),
                )
            }
            None if is_mistyped_box(block) => {
                return self.warn(
                    range.start,
                    "this is not read as a task; write `[ ]`, a space and its title on one line",
                );
            }
            None => return,
        };
        let (offset, lines): (usize, Vec<&str>) = (range.start + at, words.lines().collect());
        if lines.is_empty() {
            return;
        }
        let starts_block = |line: &&str| {
            let (line, bullet) = (
                line.trim_start(),
                line.split_whitespace().next().unwrap_or("-"),
            );
            ["-", "*", "+"].contains(&bullet)
                || bullet.trim_end_matches(['.', ')']).parse::<u32>().is_ok()
                    && bullet.ends_with(['.', ')'])
                || ["```", "~~~", ">", "#", "<!--"]
                    .iter()
                    .any(|start| line.starts_with(start))
                || line.to_lowercase().starts_with("verify:")
        };
        // The title may wrap, up to and including the line with its check.
        let paragraph = 1 + lines
            .iter()
            .skip(1)
            .take_while(|line| !starts_block(line) && matches!(holder, Holder::Item(_)))
            .count();
        let mut head = lines[..paragraph]
            .iter()
            .position(|line| split_check(line).1.is_some())
            .map_or(paragraph, |last| last + 1);
        let title = text::one_line(
            &lines[..head]
                .iter()
                .map(|line| split_check(line).0)
                .collect::<Vec<_>>()
                .join(" "),
        );
        let mut check = split_check(lines[head - 1])
            .1
            .unwrap_or_default()
            .to_owned();
        let goes_on = |check: &str, next: &str| {
            !check.is_empty()
                && (["&&", "|", "\\"].iter().any(|end| check.ends_with(end))
                    || ["&&", "|"].iter().any(|start| next.starts_with(start)))
        };
        while let Some(next) = lines
            .get(head)
            .map(|line| without_comments(line))
            .filter(|next| goes_on(&check, next))
        {
            (check, head) = (
                format!("{} {next}", check.trim_end_matches('\\').trim_end()),
                head + 1,
            );
        }
        let mark = match marker {
            " " => Mark::Open,
            "x" | "X" => Mark::Done,
            "!" => Mark::Blocked,
            other => {
                return self.warn(
                    offset,
                    &format!(
                        "`[{other}]` is not `[ ]`, `[x]` or `[!]`, so this is not taken as a task"
                    ),
                );
            }
        };
        // A box inside a task is a step of it, unless it has a check of its own.
        if let Some((parent, _)) = self.holders.last().filter(|_| check.is_empty()) {
            if mark == Mark::Open && at > 0 && self.list.tasks[*parent].mark == Mark::Done {
                self.warn(
                    offset,
                    "this open box is part of a task that is done, so it is not taken",
                );
            }
            return;
        }
        if title.is_empty()
            || self
                .list
                .tasks
                .last()
                .is_some_and(|last| last.marker == offset)
        {
            return;
        }
        let own_body = lines[head..]
            .iter()
            .map(|line| line.trim_start())
            .take_while(|line| !is_box_line(line));
        if mark == Mark::Open
            && own_body
                .into_iter()
                .any(|line| split_check(line).1.is_some() || line.starts_with("- verify:"))
        {
            self.warn(offset, "a check counts only at the end of the task's own text, as `| verify: COMMAND`; the one further down is not run");
        }
        let sections: Vec<String> = self
            .open_headings
            .iter()
            .map(|(_, title)| title.clone())
            .collect();
        let identity = crc32fast::hash(format!("{sections:?}{title}|{check}").as_bytes());
        let occurrence = *self
            .occurrences
            .entry(identity)
            .and_modify(|count| *count += 1)
            .or_insert(1);
        let (line, body) = (
            self.line_of(offset),
            lines[head..].join("\n").trim_end().to_owned(),
        );
        self.holders.push((self.list.tasks.len(), holder));
        self.list.tasks.push(Task {
            id: format!("{identity:08x}-{occurrence}"),
            title,
            check,
            body,
            sections,
            line,
            mark,
            has_box: at > 0,
            marker: offset,
        });
    }
}
