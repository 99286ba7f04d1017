//! Once a session, asks for a hand-off if the session changed code and left STATE.md as it was.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{Payload, Response};
use crate::git::{self, Git, work_tree_of};
use crate::language::definition::engine_prompt;
use crate::memory::{STATE, Vault};
use crate::run::Project;
use crate::util::error::Result;
use crate::util::files;
use crate::util::ids::CommitId;

const SESSIONS: &str = ".loop/state/session";
/// The loopcraft plugin's older skills leave this while a task is ungraded.
const TASK_MARKER: &str = ".loop/state/current-task";
const KEPT_FOR: Duration = Duration::from_secs(30 * 24 * 3600);

type Fingerprint = Option<(u64, SystemTime)>;

/// How things stood when the session first started.
#[derive(Serialize, Deserialize)]
struct Start {
    head: Option<CommitId>,
    /// By path from the top of the work tree.
    dirty: BTreeMap<String, Fingerprint>,
    handoff: Option<u32>,
    marker: Fingerprint,
}

fn fingerprint(file: &Path) -> Fingerprint {
    file.symlink_metadata()
        .ok()
        .and_then(|found| Some((found.len(), found.modified().ok()?)))
}

fn handoff(vault: &Vault) -> Option<u32> {
    vault
        .text(STATE)
        .map(|text| crc32fast::hash(text.as_bytes()))
}

fn session_file(payload: &Payload, root: &Path, extension: &str) -> PathBuf {
    root.join(SESSIONS).join(format!(
        "{}.{extension}",
        payload
            .session()
            .map_or("unknown".into(), |session| session.to_string())
    ))
}

/// A resume or a compaction is the same session, so the first record stands.
pub fn remember_start(payload: &Payload, root: &Path, vault: &Vault) -> Result<()> {
    let is_old = |file: &PathBuf| {
        fingerprint(file)
            .is_some_and(|(_, modified)| modified.elapsed().is_ok_and(|age| age > KEPT_FOR))
    };
    files::entries(&root.join(SESSIONS))
        .iter()
        .filter(|file| is_old(file))
        .try_for_each(|file| files::remove_if_present(file))?;
    let file = session_file(payload, root, "json");
    if file.exists() {
        return Ok(());
    }
    let mut start = Start {
        head: None,
        dirty: BTreeMap::new(),
        handoff: handoff(vault),
        marker: fingerprint(&root.join(TASK_MARKER)),
    };
    if let Some(top) = work_tree_of(root) {
        let status = Git::at(root).status_here()?;
        start.dirty = [status.staged, status.modified, status.untracked]
            .concat()
            .into_iter()
            .map(|path| (path.clone(), fingerprint(&top.join(git::to_os(&path)))))
            .collect();
        start.head = status.head.commit;
    }
    files::write_atomic(&file, serde_json::to_vec(&start).unwrap_or_default())
}

fn is_code(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path).to_lowercase();
    let is_build_text = name == "cmakelists.txt"
        || path.contains("requirements")
        || name.starts_with("constraints");
    !(path.starts_with(".loop/")
        || path.starts_with("docs/")
        || name.ends_with(".md")
        || (name.ends_with(".txt") && !is_build_text))
}

pub fn check(payload: &Payload) -> Result<Response> {
    let Some((root, vault)) = payload
        .project()
        .filter(|_| payload.0["stop_hook_active"] != true)
    else {
        return Ok(Response::Nothing);
    };
    let warned = session_file(payload, &root, "warned");
    if warned.exists() {
        return Ok(Response::Nothing);
    }
    let start: Option<Start> = std::fs::read(session_file(payload, &root, "json"))
        .ok()
        .and_then(|bytes| serde_json::from_slice(&bytes).ok());
    let marker = fingerprint(&root.join(TASK_MARKER));
    let is_ungraded = marker.is_some() && start.as_ref().is_none_or(|start| start.marker != marker);
    if !is_ungraded
        && (!lacks_handoff(&root, &vault, start.as_ref())?
            || Project::at(&root)?.is_being_worked_in())
    {
        return Ok(Response::Nothing);
    }
    // Written first: a block that could not be remembered would repeat at every stop.
    files::write(&warned, "")?;
    engine_prompt(
        "hand-off",
        &json!({"marker": is_ungraded.then_some(TASK_MARKER)}),
    )
    .map(Response::Block)
}

fn lacks_handoff(root: &Path, vault: &Vault, start: Option<&Start>) -> Result<bool> {
    let is_handed_off =
        start.is_some_and(|start| handoff(vault).is_some_and(|now| Some(now) != start.handoff));
    let Some(top) = work_tree_of(root).filter(|_| !is_handed_off) else {
        return Ok(false);
    };
    let git = Git::at(root);
    let status = git.status_here()?;
    let Some(head) = status.head.commit else {
        return Ok(false);
    };
    let mut changed = [status.staged, status.modified].concat();
    match start {
        None if handoff(vault).is_some()
            && changed
                .iter()
                .any(|path| top.join(path) == vault.file(STATE)) =>
        {
            return Ok(false);
        }
        None => {}
        Some(start) => {
            changed.extend(status.untracked);
            // The commit that the session started on may be gone.
            let committed = start
                .head
                .as_ref()
                .and_then(|first| Git::at(top).changes(first, &head).ok())
                .unwrap_or_default();
            changed.extend(committed.into_iter().map(|change| change.path));
            changed.retain(|path| {
                start.dirty.get(path) != Some(&fingerprint(&top.join(git::to_os(path))))
            });
        }
    }
    Ok(changed.iter().any(|path| {
        top.join(path)
            .strip_prefix(root)
            .is_ok_and(|inside| is_code(&inside.to_string_lossy()))
    }))
}
