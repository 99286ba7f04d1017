//! Adds up a journal's work events into what is known about the work tree.

use serde::{Deserialize, Serialize};

use super::events::{Baseline, PendingCommit, StepWatch, WorkEvent};
use crate::util::ids::{CommitId, TreeId};

/// What the journal says about the work tree. Start from the default, and `apply` each event.
///
/// It is serialized only in the checkpoint, which is a cache. Unknown fields are refused so that a
/// checkpoint of another shape is rebuilt from the journal, and is not misread.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct WorkspaceState {
    pub(super) baseline: Baseline,
    /// The watch that has started and has not finished.
    pub(super) open_watch: Option<StepWatch>,
    /// The latest commit that the run set out to land.
    pub(super) latest_commit: Option<Box<PendingCommit>>,
    /// Whether the baseline has yet to follow `latest_commit`.
    pub(super) is_landing: bool,
    step_start: Option<FilesBeforeStep>,
    /// The files as they were last recorded.
    pub(super) recorded_files: Option<TreeId>,
    /// How the run paused, until the user's edits since then have been dealt with.
    pub(super) pause: Option<FilesAtPause>,
    /// The commits that the run has landed, oldest first.
    pub commits: Vec<CommitId>,
}

/// The latest watched step, and the files before it was first watched.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct FilesBeforeStep {
    step: String,
    files: TreeId,
    /// The files at the start and at the end of each pause since then.
    pauses: Vec<[TreeId; 2]>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct FilesAtPause {
    pub files: TreeId,
    pub had_work: bool,
}

impl WorkspaceState {
    pub fn apply(&mut self, event: &WorkEvent) {
        match event {
            WorkEvent::Baseline(baseline) => self.set_baseline(baseline),
            WorkEvent::WatchStarted(watch) => self.start_watch(watch),
            WorkEvent::FilesRecorded { files } => {
                self.recorded_files = Some(files.clone());
                self.open_watch = None;
                if let (Some(pause), Some(start)) = (self.pause.take(), &mut self.step_start) {
                    start.pauses.push([pause.files, files.clone()]);
                }
            }
            WorkEvent::Paused { files, has_work } => {
                self.recorded_files = Some(files.clone());
                self.pause = Some(FilesAtPause {
                    files: files.clone(),
                    had_work: *has_work,
                });
            }
            WorkEvent::Landing(pending) => {
                self.latest_commit = Some(pending.clone());
                self.is_landing = true;
            }
        }
    }

    fn set_baseline(&mut self, baseline: &Baseline) {
        if baseline.tree != self.baseline.tree {
            self.recorded_files = baseline.tree.clone();
        }
        if self.is_landing
            && let Some(pending) = &self.latest_commit
            && baseline.commit() == Some(&pending.commit)
        {
            self.commits.push(pending.commit.clone());
        }
        self.baseline = baseline.clone();
        self.is_landing = false;
    }

    fn start_watch(&mut self, watch: &StepWatch) {
        if self.files_before(&watch.step).is_none() {
            self.step_start = Some(FilesBeforeStep {
                step: watch.step.clone(),
                files: watch.before.clone(),
                pauses: Vec::new(),
            });
        }
        self.recorded_files = Some(watch.before.clone());
        self.open_watch = Some(watch.clone());
    }

    /// Returns the files from before `step` was first watched, if it is the latest watched step.
    pub(super) fn files_before(&self, step: &str) -> Option<&TreeId> {
        let start = self.step_start.as_ref()?;
        (start.step == step).then_some(&start.files)
    }

    /// Returns the files at the start and at the end of each pause since the latest watched step began.
    pub(super) fn pauses_in_step(&self) -> &[[TreeId; 2]] {
        self.step_start.as_ref().map_or(&[], |start| &start.pauses)
    }

    /// Returns whether `path` is not work because a check left it behind, or it was ignored before.
    pub fn is_leftover(&self, path: &str) -> bool {
        self.baseline.leftovers.contains(path)
    }

    /// Returns the commit that the base builds on.
    pub fn base_commit(&self) -> Option<&CommitId> {
        self.baseline.commit()
    }

    /// Returns the trees that another work tree needs, besides the base commit, to go on from here.
    #[cfg(feature = "temporal")]
    pub fn needed_trees(&self) -> std::collections::BTreeSet<&TreeId> {
        let trees = [
            self.step_start.as_ref().map(|start| &start.files),
            self.pause.as_ref().map(|pause| &pause.files),
            self.baseline.tree.as_ref(),
            self.baseline.users_tree.as_ref(),
            self.recorded_files.as_ref(),
        ];
        let of_pauses = self.pauses_in_step().iter().flatten();
        trees.into_iter().flatten().chain(of_pauses).collect()
    }

    /// Returns whether the run has recorded its base.
    pub fn has_begun(&self) -> bool {
        self.baseline.tree.is_some()
    }

    /// Returns whether a watch or a commit is half done, so that a crash now would need repair.
    pub fn is_mid_operation(&self) -> bool {
        self.open_watch.is_some() || self.is_landing
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    /// The events are given as JSON, so that these tests also hold the journal's format in place.
    fn state_after(events: &[Value]) -> WorkspaceState {
        let mut state = WorkspaceState::default();
        for event in events {
            state.apply(&serde_json::from_value(event.clone()).unwrap());
        }
        state
    }

    fn baseline(commit: &str, tree: &str) -> Value {
        json!({"event": "baseline", "head": {"commit": commit, "branch": "main"}, "tree": tree})
    }

    fn watching(step: &str, before: &str) -> Value {
        json!({
            "event": "watching", "name": step, "stance": "edit", "before": before,
            "since": "2026-01-01T00:00:00Z", "paths": {},
        })
    }

    fn settled(files: &str) -> Value {
        json!({"event": "settled", "files": files})
    }

    fn paused(files: &str) -> Value {
        json!({"event": "left", "files": files, "has_work": true})
    }

    fn landing(commit: &str) -> Value {
        json!({
            "event": "landing", "name": "commit", "commit": commit, "tree": "t2",
            "result": {"outcome": "ok"},
        })
    }

    #[test]
    fn a_run_begins_with_its_first_baseline() {
        assert!(!state_after(&[]).has_begun());
        let state = state_after(&[baseline("c1", "t1")]);
        assert!(state.has_begun());
        assert_eq!(state.base_commit(), Some(&CommitId::new("c1")));
        assert_eq!(state.recorded_files.as_deref(), Some("t1"));
    }

    #[test]
    fn a_baseline_with_the_same_tree_keeps_the_recorded_files() {
        let state = state_after(&[baseline("c1", "t1"), settled("t2"), baseline("c1", "t1")]);
        assert_eq!(state.recorded_files.as_deref(), Some("t2"));
    }

    #[test]
    fn a_watch_is_open_until_the_files_are_recorded() {
        assert!(state_after(&[watching("a", "t1")]).is_mid_operation());
        assert!(!state_after(&[watching("a", "t1"), settled("t2")]).is_mid_operation());
    }

    #[test]
    fn a_step_that_is_watched_twice_keeps_its_first_files() {
        let state = state_after(&[watching("a", "t1"), settled("t2"), watching("a", "t2")]);
        assert_eq!(state.files_before("a"), Some(&TreeId::new("t1")));
    }

    #[test]
    fn only_the_latest_watched_step_can_be_rolled_back() {
        let state = state_after(&[watching("a", "t1"), settled("t2"), watching("b", "t2")]);
        assert_eq!(state.files_before("a"), None);
        assert_eq!(state.files_before("b"), Some(&TreeId::new("t2")));
    }

    #[test]
    fn a_pause_is_remembered_until_the_files_are_recorded() {
        assert!(state_after(&[paused("t1")]).pause.unwrap().had_work);
        assert_eq!(state_after(&[paused("t1"), settled("t2")]).pause, None);
    }

    #[test]
    fn a_commit_has_not_landed_before_the_baseline_follows_it() {
        let state = state_after(&[baseline("c1", "t1"), landing("c2")]);
        assert!(state.is_mid_operation());
        assert_eq!(state.commits, []);
    }

    #[test]
    fn a_landed_commit_is_counted_once() {
        let state = state_after(&[landing("c2"), baseline("c2", "t2"), baseline("c2", "t3")]);
        assert!(!state.is_mid_operation());
        assert_eq!(state.commits, [CommitId::new("c2")]);
    }

    #[test]
    fn a_commit_is_not_counted_if_the_branch_went_elsewhere() {
        let state = state_after(&[landing("c2"), baseline("c3", "t3")]);
        assert!(!state.is_mid_operation());
        assert_eq!(state.commits, []);
    }

    #[test]
    fn a_checkpoint_of_another_shape_is_refused() {
        let mut checkpoint = serde_json::to_value(WorkspaceState::default()).unwrap();
        assert!(serde_json::from_value::<WorkspaceState>(checkpoint.clone()).is_ok());
        checkpoint["is_watching"] = true.into();
        assert!(serde_json::from_value::<WorkspaceState>(checkpoint).is_err());
    }
}
