//! Finding the run and the item that a command is about.

use crate::cli::select::{select_run, select_run_preferring};
use crate::run::items::{ItemTable, is_review};
use crate::run::{Project, RunSnapshot};
use crate::util::error::{Error, ErrorKind, Result};

/// Reads the items of the run that `name` refers to. Without a name, that is the latest run in
/// which an agent has worked. A review of a run stands for that run.
pub fn read_table(project: &Project, name: Option<&str>) -> Result<ItemTable> {
    let mut folder = select_run_preferring(project, name, |run, _| {
        !is_review(run) && (run.spend.agent_calls > 0 || run.has_had_session || run.is_active())
    })?;
    let run = RunSnapshot::read(&folder)?;
    let reviewed = run.start.inputs.get("run").and_then(|id| id.as_str());
    if let Some(reviewed) = reviewed.filter(|_| is_review(&run)) {
        folder = select_run(project, Some(reviewed))?;
    }
    ItemTable::read(&folder)
}

/// Splits words that start with an optional RUN, and returns that run's items with the other words.
///
/// The first word is an item if the default run has such an item, and no run has exactly that name.
pub fn split_run<'a>(project: &Project, words: &'a [String]) -> Result<(ItemTable, &'a [String])> {
    let Some((first, others)) = words.split_first() else {
        return Ok((read_table(project, None)?, words));
    };
    let mut runs = project.store.list().into_iter();
    let is_run =
        runs.any(|run| run.name.as_ref() == Some(first) || run.folder.id().as_str() == first);
    if !is_run {
        let table = read_table(project, None)?;
        // A number is never taken for the start of a run's id, since a slip could then move a branch.
        let is_number = first.parse::<u64>().is_ok();
        if is_number || table.find(first).is_ok() || select_run(project, Some(first)).is_err() {
            return Ok((table, words));
        }
    }
    Ok((read_table(project, Some(first))?, others))
}

/// Reads the words `ITEM [TEXT]`, and returns the item's number and the text. ITEM may be left out
/// if the run has only one.
pub fn item_and_text<'a>(
    table: &ItemTable,
    words: &'a [String],
) -> Result<(usize, Option<&'a str>)> {
    let is_text = |word: &str| {
        table.items.len() == 1 && table.find(word).is_err() && word.parse::<u64>().is_err()
    };
    let (name, text) = match words {
        [] => (None, None),
        [text] if is_text(text) => (None, Some(text)),
        [name] => (Some(name), None),
        [name, text] if !is_text(name) => (Some(name), Some(text)),
        _ => {
            return Err(Error::new(ErrorKind::Usage, "there are too many arguments")
                .hint("Name one item, and put text of several words in quotes."));
        }
    };
    let item = table.find_or_only(name.map(String::as_str))?;
    Ok((item.number, text.map(String::as_str)))
}
