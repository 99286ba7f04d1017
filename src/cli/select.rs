//! Which run a command means.

use crate::journal::RunFolder;
use crate::run::{Project, RunSnapshot, RunStatus};
use crate::util::error::{Error, Result};
use crate::util::text;

/// `wanted` is an id, a unique start of one, or a name. Of several, it is the latest that `fits`, or else just the latest.
pub fn select(
    project: &Project,
    wanted: Option<&str>,
    fits: impl Fn(&RunSnapshot, RunStatus) -> bool,
) -> Result<RunFolder> {
    let all = project.store.list();
    let mut runs: Vec<&RunFolder> = all
        .iter()
        .filter(|run| wanted.is_none_or(|wanted| run.name == wanted || *run.folder.id() == *wanted))
        .map(|run| &run.folder)
        .collect();
    if let (Some(wanted), []) = (wanted, runs.as_slice()) {
        runs = all
            .iter()
            .map(|run| &run.folder)
            .filter(|folder| !wanted.is_empty() && folder.id().starts_with(wanted))
            .collect();
        if runs.len() != 1 {
            let found = if runs.is_empty() {
                format!("there is no run `{wanted}`")
            } else {
                format!(
                    "`{wanted}` could be {}",
                    text::list(runs.iter().map(|folder| folder.id().to_string()), 5)
                )
            };
            return Err(Error::untyped(found).hint("`loopcraft runs` lists them."));
        }
    }
    // A damaged latest run is chosen, so that it is reported rather than passed over.
    let is_fitting = |(position, folder): &(usize, &&RunFolder)| {
        runs.len() == 1
            || RunSnapshot::with_status(folder)
                .map_or(*position == 0, |(ledger, status)| fits(&ledger, status))
    };
    let chosen = runs
        .iter()
        .enumerate()
        .find(is_fitting)
        .map(|(_, folder)| folder)
        .or(runs.first());
    chosen.map(|folder| (*folder).clone()).ok_or_else(|| {
        Error::untyped("there is no run here yet")
            .hint("Start one with `loopcraft run task \"…\"`.")
    })
}

/// Splits `[RUN] WORD`.
pub fn run_and_word(words: &[String]) -> Result<(Option<&str>, &str)> {
    match words {
        [word] => Ok((None, word)),
        [run, word] => Ok((Some(run), word)),
        _ => {
            Err(Error::untyped("there are too many words")
                .hint("Put text of several words in quotes."))
        }
    }
}
