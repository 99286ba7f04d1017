//! Finding the run that a command is about.

use crate::journal::RunFolder;
use crate::run::items::is_review;
use crate::run::{Project, RunSnapshot, RunStatus};
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::text;

/// Returns the latest run that `name` refers to, or the latest of all without a name.
///
/// `name` is a run's name, its id, or the start of exactly one id.
pub fn select_run(project: &Project, name: Option<&str>) -> Result<RunFolder> {
    // A decision about another run's items that was refused has nothing to show.
    select_run_preferring(project, name, |run, _| {
        !(run.was_declined && is_review(run))
    })
}

/// Is like [`select_run`], but takes the latest run that `is_preferred`, if there is one.
pub fn select_run_preferring(
    project: &Project,
    name: Option<&str>,
    is_preferred: impl Fn(&RunSnapshot, RunStatus) -> bool,
) -> Result<RunFolder> {
    let candidates = candidates(project, name)?;
    let Some(latest) = candidates.first() else {
        return Err(Error::new(ErrorKind::NotFound, "there is no run here yet")
            .hint("Start one with `loopcraft run task \"…\"`."));
    };
    if candidates.len() == 1 {
        return Ok(latest.clone());
    }
    let preferred = candidates.iter().find(|folder| {
        match RunSnapshot::with_status(folder) {
            Ok((run, status)) => is_preferred(&run, status),
            // A damaged latest run is chosen, so that the damage is reported and not passed over.
            Err(_) => *folder == latest,
        }
    });
    Ok(preferred.unwrap_or(latest).clone())
}

/// Returns the runs that `name` may refer to, newest first.
fn candidates(project: &Project, name: Option<&str>) -> Result<Vec<RunFolder>> {
    let runs = project.store.list();
    let Some(name) = name else {
        return Ok(runs.into_iter().map(|run| run.folder).collect());
    };
    let exact_matches: Vec<RunFolder> = runs
        .iter()
        .filter(|run| run.name.as_deref() == Some(name) || run.folder.id().as_str() == name)
        .map(|run| run.folder.clone())
        .collect();
    if !exact_matches.is_empty() {
        return Ok(exact_matches);
    }
    let prefix_matches: Vec<RunFolder> = runs
        .into_iter()
        .map(|run| run.folder)
        .filter(|folder| !name.is_empty() && folder.id().starts_with(name))
        .collect();
    let error = match prefix_matches.as_slice() {
        [_] => return Ok(prefix_matches),
        [] => Error::new(ErrorKind::NotFound, format!("there is no run `{name}`")),
        several => {
            let ids = text::list(several.iter().map(|folder| folder.id().to_string()), 5);
            Error::new(ErrorKind::Usage, format!("`{name}` could be {ids}"))
        }
    };
    Err(error.hint("`loopcraft runs` lists them."))
}

/// Splits the arguments `[RUN] TEXT` into the run's name and the text.
pub fn split_run_and_text(words: &[String]) -> Result<(Option<&str>, &str)> {
    match words {
        [text] => Ok((None, text)),
        [run, text] => Ok((Some(run), text)),
        _ => Err(Error::new(ErrorKind::Usage, "there are too many arguments")
            .hint("Put text of several words in quotes.")),
    }
}
