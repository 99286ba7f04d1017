//! Asks a session for a hand-off, once, if it changed code and left the vault's STATE.md as it was.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::protocol::{HookPayload, HookResponse, SessionProject};
use crate::git::{self, Git, find_work_tree};
use crate::language::definition::engine_prompt;
use crate::memory::{STATE_FILE, Vault};
use crate::run::Project;
use crate::util::error::Result;
use crate::util::files;
use crate::util::ids::CommitId;

/// Each session has two files here: `ID.json` for its start, and `ID.warned` once it was reminded.
const SESSIONS_FOLDER: &str = ".loop/state/session";
const SESSION_FILE_LIFETIME: Duration = Duration::from_secs(30 * 24 * 3600);
/// The older skills of the loopcraft plugin keep this file while a task has not been graded.
const TASK_MARKER: &str = ".loop/state/current-task";

/// A file's size and the time of its last change. It is stored as a list of the two.
#[derive(PartialEq, Serialize, Deserialize)]
struct FileFingerprint(u64, SystemTime);

/// The state of the project when a session first started.
#[derive(Serialize, Deserialize)]
struct SessionBaseline {
    head: Option<CommitId>,
    /// The uncommitted files, by path from the top of the work tree. A deleted one has `None`.
    #[serde(rename = "dirty")]
    dirty_files: BTreeMap<String, Option<FileFingerprint>>,
    #[serde(rename = "handoff")]
    handoff_checksum: Option<u32>,
    #[serde(rename = "marker")]
    task_marker: Option<FileFingerprint>,
}

/// Saves the session's baseline. A resume or a compaction is the same session, so a baseline that
/// is already there stays.
pub fn record_session_start(payload: &HookPayload, project: &SessionProject) -> Result<()> {
    let root = &project.root;
    remove_old_session_files(root)?;
    let file = session_file(payload, root, "json");
    if file.exists() {
        return Ok(());
    }
    let mut baseline = SessionBaseline {
        head: None,
        dirty_files: BTreeMap::new(),
        handoff_checksum: handoff_checksum(&project.vault),
        task_marker: fingerprint(&root.join(TASK_MARKER)),
    };
    if let Some(top) = find_work_tree(root) {
        let status = Git::at(root).status_of_folder()?;
        for path in [status.staged, status.modified, status.untracked].concat() {
            let fingerprint = fingerprint(&top.join(git::to_os_path(&path)));
            baseline.dirty_files.insert(path, fingerprint);
        }
        baseline.head = status.head.commit;
    }
    files::write_atomic(&file, serde_json::to_vec(&baseline).unwrap_or_default())
}

/// Keeps the session from stopping if it owes a hand-off, or has left a task ungraded.
pub fn remind_if_needed(payload: &HookPayload) -> Result<HookResponse> {
    let Some(project) = payload.project() else {
        return Ok(HookResponse::default());
    };
    let root = &project.root;
    let reminded_file = session_file(payload, root, "warned");
    if payload.follows_blocked_stop() || reminded_file.exists() {
        return Ok(HookResponse::default());
    }
    let baseline = read_baseline(&session_file(payload, root, "json"));
    let has_ungraded_task = has_new_task_marker(root, baseline.as_ref());
    // While a run works in the project, the changes may be the run's and not this session's.
    let needs_reminder = has_ungraded_task
        || (owes_handoff(&project, baseline.as_ref())? && !Project::at(root)?.is_being_worked_in());
    if !needs_reminder {
        return Ok(HookResponse::default());
    }
    // This comes first, since a reminder that could not be recorded would repeat at every stop.
    files::write(&reminded_file, "")?;
    let marker = has_ungraded_task.then_some(TASK_MARKER);
    let prompt = engine_prompt("hand-off", &json!({ "marker": marker }))?;
    Ok(HookResponse::tell_model(prompt))
}

fn has_new_task_marker(root: &Path, baseline: Option<&SessionBaseline>) -> bool {
    let marker = fingerprint(&root.join(TASK_MARKER));
    marker.is_some() && baseline.is_none_or(|baseline| baseline.task_marker != marker)
}

/// Returns whether the session has changed code, and not the hand-off.
fn owes_handoff(project: &SessionProject, baseline: Option<&SessionBaseline>) -> Result<bool> {
    let SessionProject { root, vault } = project;
    if let Some(baseline) = baseline
        && let Some(checksum) = handoff_checksum(vault)
        && Some(checksum) != baseline.handoff_checksum
    {
        return Ok(false);
    }
    let Some(top) = find_work_tree(root) else {
        return Ok(false);
    };
    let status = Git::at(root).status_of_folder()?;
    let Some(head) = status.head.commit else {
        return Ok(false);
    };

    let mut changed = [status.staged, status.modified].concat();
    if let Some(baseline) = baseline {
        changed.extend(status.untracked);
        // The commit that the session started on may be gone.
        if let Some(first_head) = &baseline.head
            && let Ok(committed) = Git::at(top).diff_trees(first_head, &head)
        {
            changed.extend(committed.into_iter().map(|change| change.path));
        }
        changed.retain(|path| {
            baseline.dirty_files.get(path) != Some(&fingerprint(&top.join(git::to_os_path(path))))
        });
    } else {
        // With no baseline to compare with, any uncommitted change to the hand-off counts as one.
        let is_handoff = |path: &String| top.join(path) == vault.path_of(STATE_FILE);
        if handoff_checksum(vault).is_some() && changed.iter().any(is_handoff) {
            return Ok(false);
        }
    }
    Ok(changed.iter().any(|path| {
        top.join(path)
            .strip_prefix(root)
            .is_ok_and(|from_root| is_code(&from_root.to_string_lossy()))
    }))
}

/// Returns whether a path, given from the project's root, is neither documentation nor loopcraft's.
fn is_code(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path).to_lowercase();
    let is_build_file = name == "cmakelists.txt"
        || path.contains("requirements")
        || name.starts_with("constraints");
    let is_prose = name.ends_with(".md") || (name.ends_with(".txt") && !is_build_file);
    !(is_prose || path.starts_with(".loop/") || path.starts_with("docs/"))
}

fn fingerprint(file: &Path) -> Option<FileFingerprint> {
    let metadata = file.symlink_metadata().ok()?;
    Some(FileFingerprint(metadata.len(), metadata.modified().ok()?))
}

fn handoff_checksum(vault: &Vault) -> Option<u32> {
    Some(crc32fast::hash(vault.read_file(STATE_FILE)?.as_bytes()))
}

fn session_file(payload: &HookPayload, root: &Path, extension: &str) -> PathBuf {
    let session = payload.session();
    let name = format!("{}.{extension}", session.as_deref().unwrap_or("unknown"));
    root.join(SESSIONS_FOLDER).join(name)
}

fn read_baseline(file: &Path) -> Option<SessionBaseline> {
    serde_json::from_slice(&std::fs::read(file).ok()?).ok()
}

fn remove_old_session_files(root: &Path) -> Result<()> {
    for file in files::list_folder(&root.join(SESSIONS_FOLDER)) {
        if let Some(FileFingerprint(_, modified)) = fingerprint(&file)
            && let Ok(age) = modified.elapsed()
            && age > SESSION_FILE_LIFETIME
        {
            files::remove_if_present(&file)?;
        }
    }
    Ok(())
}
