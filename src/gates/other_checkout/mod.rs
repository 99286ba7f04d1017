//! Keeps a gate from reading another checkout of the project in place of this work tree.
//!
//! A run in a worktree inherits an environment that was made for the user's checkout. What can be
//! pointed at this work tree is, and what cannot is refused. The imports of a running Python are
//! handled in `results/runners/python/`.

mod command;
mod links;
mod python_installs;

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::Path;

use super::results::ObserverSetup;
use super::tracked::OtherCheckouts;
use crate::util::error::{Error, ErrorKind, Result};

/// Points the variables that name another checkout's tracked files at the same place here, by
/// adding to `variables`. Fails if the gate would still read such files.
pub fn redirect_or_refuse(
    command: &str,
    setup: ObserverSetup,
    variables: &mut Vec<(String, OsString)>,
) -> Result<()> {
    if setup.other_tops.is_empty() {
        return Ok(());
    }
    let mut others = OtherCheckouts::new(setup.top, setup.other_tops);
    let inherited = std::env::vars_os();
    let inherited = inherited.filter_map(|(name, value)| Some((name.into_string().ok()?, value)));
    let environment: BTreeMap<String, OsString> = inherited.chain(variables.clone()).collect();

    let home = environment.get("HOME").map(Path::new);
    let named = command::named_paths(command, setup.root, home);
    for path in &named {
        if others.tracked_path(path)?.is_some() {
            return Err(names_other_checkout(command, path));
        }
    }
    links::refuse_links(setup.top, &mut others)?;
    python_installs::refuse_unredirected(command, setup, &named, &environment, &mut others)?;

    for (name, value) in environment {
        if !must_stay(&name)
            && let Some(value) = redirect(&value, setup.top, &mut others)?
        {
            variables.push((name, value));
        }
    }
    Ok(())
}

/// A home folder can be a checkout, and loopcraft's own variables name the checkout on purpose.
fn must_stay(name: &str) -> bool {
    let prefixes = ["XDG_", "GIT_", "LOOPCRAFT_"];
    name == "HOME" || prefixes.iter().any(|prefix| name.starts_with(prefix))
}

/// Takes `value` as a list of paths. Returns the new list, or `None` if no path has to change.
fn redirect(value: &OsStr, top: &Path, others: &mut OtherCheckouts) -> Result<Option<OsString>> {
    let mut entries = Vec::new();
    let mut has_changed = false;
    for entry in std::env::split_paths(value) {
        let tracked = others.tracked_path(&entry)?;
        has_changed |= tracked.is_some();
        entries.push(match tracked {
            // Collecting the components drops the final `/` that an empty path would leave.
            Some(path) => top.join(path).components().collect(),
            None => entry,
        });
    }
    let entries: Vec<&OsStr> = entries.iter().map(|entry| entry.as_os_str()).collect();
    Ok(has_changed.then(|| entries.join(OsStr::new(":"))))
}

fn names_other_checkout(command: &str, path: &Path) -> Error {
    let message = format!(
        "the gate `{command}` names {}, which is in another checkout, so it would not test this \
         run's work",
        path.display()
    );
    Error::new(ErrorKind::Config, message).hint(
        "Gates start in the project's root, so write that path from there. Then resume with \
         --reload.",
    )
}
