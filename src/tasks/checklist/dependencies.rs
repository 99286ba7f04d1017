//! Finds the tasks that a task says it depends on, as in "Depends on: T1, T3".

use std::sync::LazyLock;

use regex::Regex;

use super::syntax::Checkbox;
use super::task::{ChecklistTask, TaskStatus};
use crate::util::text;

/// A range such as `T1-T4` stands for this many tasks at most.
const MAX_RANGE: u32 = 200;

/// Matches the words that a list of prerequisites follows. Those that prose also uses need a colon.
static INTRODUCTION: LazyLock<Regex> = LazyLock::new(|| {
    let with_colon = "depends(?: on)?|dependenc(?:y|ies)|deps|blocked[ -]by|requires|\
                      prerequisites?|after|needs";
    let pattern = format!(
        r"(?i)(?:^|[^a-z])(?:(?P<colon>(?:{with_colon})[*_ ]*:)|depends on|blocked by|[(—–-] ?after\b:?)[*_ ]*"
    );
    Regex::new(&pattern).expect("the pattern is valid")
});

/// Matches a label at the start of a title or a reference: `T001`, `Task 3`, `2.1`, `#12`, `US-4`.
static LABEL: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?i)^[*_`\[ ]*(?:(?:tasks?|steps?|story|items?) +)?#?(?P<letters>[a-z]{0,8})[-_]?(?P<number>\d+(?:\.\d+)*[a-z]?)(?:[^a-z0-9]|$)";
    Regex::new(pattern).expect("the pattern is valid")
});

static SEPARATOR: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"[,;&+]| and ").expect("the pattern is valid"));

static RANGE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^(.*\d) *(?:-|–|\.\.| to | through ) *(\D*\d+)$").expect("the pattern is valid")
});

static REMARK: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\([^()]*\)").expect("the pattern is valid"));

/// The short name by which a document refers to a task. `T001` and `t-1` are the same label.
#[derive(PartialEq, Clone)]
struct TaskLabel {
    letters: String,
    number: String,
}

impl TaskLabel {
    fn at_start_of(text: &str) -> Option<Self> {
        let found = LABEL.captures(text)?;
        let letters = found["letters"].to_lowercase();
        Some(Self {
            letters: if letters == "task" {
                String::new()
            } else {
                letters
            },
            number: found["number"].trim_start_matches('0').to_lowercase(),
        })
    }
}

/// One prerequisite, as a task names it.
struct TaskReference {
    words: String,
    /// Whether it stands in a list that is plainly one of prerequisites.
    follows_colon: bool,
}

/// Fills in each task's `after`. Returns a warning for each prerequisite of an open task that is
/// not exactly one other task.
///
/// `other_boxes` has the titles of the boxes with another mark, such as `[~]`, which are not done.
pub fn resolve(tasks: &mut [ChecklistTask], other_boxes: &[String]) -> Vec<String> {
    let references: Vec<Vec<TaskReference>> = tasks.iter().map(references_of).collect();
    let labels: Vec<Vec<TaskLabel>> = tasks.iter().map(labels_of).collect();
    let mut warnings = Vec::new();
    for (place, references) in references.iter().enumerate() {
        for reference in references {
            let label = TaskLabel::at_start_of(&reference.words);
            let found = candidates(tasks, &labels, place, &reference.words);
            let is_meant = |title: &&String| {
                (label.is_some() && TaskLabel::at_start_of(title) == label)
                    || text::slug(title) == text::slug(&reference.words)
            };
            let other_box = other_boxes.iter().find(is_meant);
            let task = &mut tasks[place];
            match found[..] {
                [] if other_box.is_some() => task.awaited_box = other_box.cloned(),
                [other] if other == place || task.after.contains(&other) => {}
                [other] => task.after.push(other),
                _ if task.status != TaskStatus::Open => {}
                [] if label.is_none() && !reference.follows_colon => {}
                _ => warnings.push(format!(
                    "line {}: \"{}\" is {} task of this document, so nothing waits for it",
                    task.line,
                    text::truncate(&reference.words, 60),
                    if found.is_empty() {
                        "no"
                    } else {
                        "more than one"
                    },
                )),
            }
        }
    }
    wait_for_steps(tasks);
    warnings
}

/// Some tools do not indent the steps `1.1` and `1.2` under their task `1.`, so each is a task. The
/// first is then finished by the others, and waits for them.
fn wait_for_steps(tasks: &mut [ChecklistTask]) {
    let labels = Vec::from_iter(tasks.iter().map(|task| TaskLabel::at_start_of(&task.title)));
    for (place, label) in labels.iter().enumerate() {
        let Some(label) = label else { continue };
        let prefix = format!("{}.", label.number);
        let is_step = |other: &usize| {
            let step = labels[*other].as_ref();
            step.is_some_and(|step| {
                step.letters == label.letters && step.number.starts_with(&prefix)
            })
        };
        let steps = Vec::from_iter((place + 1..tasks.len()).take_while(is_step));
        if steps
            .iter()
            .all(|step| !tasks[*step].after.contains(&place))
        {
            tasks[place].after.extend(steps);
        }
    }
}

/// Returns the places of the tasks that the task at `place` may mean by `words`.
fn candidates(
    tasks: &[ChecklistTask],
    labels: &[Vec<TaskLabel>],
    place: usize,
    words: &str,
) -> Vec<usize> {
    let matching = |is_match: &dyn Fn(usize) -> bool| -> Vec<usize> {
        (0..tasks.len()).filter(|other| is_match(*other)).collect()
    };
    let label = TaskLabel::at_start_of(words);
    let slug = text::slug(words);
    let title_slug = |other: usize| text::slug(&tasks[other].title);
    let mut found = matching(&|other| label.as_ref().is_some_and(|it| labels[other].contains(it)));
    if found.is_empty() && !slug.is_empty() {
        found = matching(&|other| title_slug(other) == slug);
    }
    if found.is_empty() && label.is_none() && slug.contains('-') {
        found = matching(&|other| other != place && title_slug(other).contains(&slug));
    }
    // Numbers often start again under each heading.
    let is_in_same_section = |other: &usize| tasks[*other].sections == tasks[place].sections;
    if found.iter().any(is_in_same_section) {
        found.retain(is_in_same_section);
    }
    found
}

/// Returns the task's label, or else its number in its list, and the labels of its steps.
fn labels_of(task: &ChecklistTask) -> Vec<TaskLabel> {
    let own = TaskLabel::at_start_of(&task.title);
    let own = own.or_else(|| TaskLabel::at_start_of(&task.list_number?.to_string()));
    let steps = task.body.lines().filter_map(Checkbox::parse);
    let steps = steps.filter_map(|step| TaskLabel::at_start_of(step.rest));
    own.into_iter().chain(steps).collect()
}

fn references_of(task: &ChecklistTask) -> Vec<TaskReference> {
    let mut references = Vec::new();
    for line in std::iter::once(task.title.as_str()).chain(task.body.lines()) {
        let Some(found) = INTRODUCTION.captures(line) else {
            continue;
        };
        let list = REMARK.replace_all(&line[found.get_match().end()..], "");
        let list = list.split([')', '|']).next().unwrap_or_default();
        for part in SEPARATOR.split(list) {
            let words = part.trim_matches(|c: char| "*_`\"'[]. \t".contains(c));
            let is_nothing = ["", "-", "—", "none", "nothing", "n/a"];
            if is_nothing.contains(&words.to_lowercase().as_str()) {
                continue;
            }
            let names = expand_range(words).unwrap_or_else(|| vec![words.to_owned()]);
            references.extend(names.into_iter().map(|words| TaskReference {
                words,
                follows_colon: found.name("colon").is_some(),
            }));
        }
    }
    references
}

fn expand_range(words: &str) -> Option<Vec<String>> {
    let ends = RANGE.captures(words)?;
    let first = TaskLabel::at_start_of(&ends[1])?;
    let last = TaskLabel::at_start_of(&ends[2])?;
    let numbers = first.number.parse::<u32>().ok()?..=last.number.parse().ok()?;
    let is_range = !numbers.is_empty() && numbers.end() - numbers.start() < MAX_RANGE;
    is_range.then(|| Vec::from_iter(numbers.map(|number| format!("{}{number}", first.letters))))
}

#[cfg(test)]
mod tests {
    use crate::tasks::checklist::Checklist;

    /// Returns the places that the last task waits for, and the number of warnings.
    fn last_after(source: &str) -> (Vec<usize>, usize) {
        let list = Checklist::parse(source);
        (
            list.tasks.last().unwrap().after.clone(),
            list.warnings.len(),
        )
    }

    #[test]
    fn prerequisites_are_found_however_they_are_written() {
        let earlier =
            "- [ ] T001 [P] Make the schema\n- [x] **T002**: Load it\n- [ ] T003 Index it\n";
        for (last, expected) in [
            ("Search\n  - Depends on: T1", vec![0]),
            ("Search (depends on T001, T003)", vec![0, 2]),
            (
                "Search\n  - **Blocked by:** T002 (the loader) and T003.",
                vec![1, 2],
            ),
            ("Search\n  - _Dependencies: T001-T003_", vec![0, 1, 2]),
            ("Search (after T003) and sort", vec![2]),
            ("Search (After: T003)", vec![2]),
            ("Search -- after T003", vec![2]),
            ("Search\n  - Requires: \"Make the schema\"", vec![0]),
            ("Search\n  - Depends on: none", vec![]),
            ("Search\n  - _Requirements: 1.1, 2.3_", vec![]),
            ("Show a list whose order depends on the locale", vec![]),
        ] {
            let source = format!("{earlier}- [ ] {last}\n");
            assert_eq!(last_after(&source), (expected, 0), "{last}");
        }
    }

    #[test]
    fn a_number_means_the_task_in_the_same_section() {
        let source = "# A\n1. [ ] One\n# B\n1. [ ] Two\n2. [ ] Three\n   - After: step 1\n";
        assert_eq!(last_after(source), (vec![1], 0));
    }

    #[test]
    fn a_step_stands_for_its_task() {
        let source = "- [ ] 1. Store\n  - [ ] 1.1 Table\n- [ ] 2. Page\n  - Depends: 1.1\n";
        assert_eq!(last_after(source), (vec![0], 0));
    }

    #[test]
    fn a_task_waits_for_steps_that_are_not_indented() {
        let list =
            Checklist::parse("- [ ] 1. Store\n- [ ] 1.1 Table\n- [ ] 1.2 Index\n- [ ] 2. Page\n");
        assert_eq!(list.tasks[0].after, [1, 2]);
    }

    #[test]
    fn a_box_with_another_mark_is_waited_for() {
        let list = Checklist::parse("- [~] T1 Store\n- [ ] T2 Page (depends on T1)\n");
        assert_eq!(list.tasks[0].awaited_box.as_deref(), Some("T1 Store"));
    }

    #[test]
    fn a_prerequisite_that_is_no_task_is_warned_of() {
        assert_eq!(
            last_after("- [ ] T1 a\n  - Depends on: T9, Redis\n"),
            (vec![], 2)
        );
    }
}
