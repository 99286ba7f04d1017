//! Putting the work tree in order after the engine died or paused.

use std::time::SystemTime;

use super::restore::Restored;
use super::watch::KeepUserChanges;
use super::{WorkEvent, Workspace};
use crate::machine::StepResult;
use crate::util::error::{Error, Result};
use crate::util::text;

/// What is known about when the engine died, which is what tells the step's changes from the user's.
#[derive(Clone, Copy)]
pub enum CrashTime {
    /// The guardian saw it die at this moment.
    DiedAt(SystemTime),
    /// Nobody saw it, as after a power cut. With `--reload` the user vouches for the set-up files.
    Nobody { setup_is_users: bool },
}

impl Workspace {
    pub fn recover(&mut self, witness: CrashTime) -> Result<()> {
        if !self.state.has_begun() {
            return self.begin();
        }
        if self.indexed.write_tree().is_err() {
            self.reset_index()?;
        }
        if self.state.is_landing && self.has_landed()? {
            self.finish_landing()?;
        }
        if !self.state.is_watching {
            return Ok(());
        }
        let spare = match witness {
            // The guardian looks as soon as the step is gone, so a commit until then is the step's.
            CrashTime::DiedAt(moment) => KeepUserChanges {
                setup_since: Some(moment - CLOCK_SLACK),
                git_state: false,
            },
            CrashTime::Nobody { setup_is_users } => KeepUserChanges {
                setup_since: setup_is_users.then_some(SystemTime::UNIX_EPOCH),
                git_state: true,
            },
        };
        let aftermath = self.finish_watch_keeping(spare)?;
        self.warn_of_unattributed(&aftermath)?;
        self.drop_newly_ignored()?;
        if !aftermath.tampered.is_empty() {
            let saved = aftermath
                .saved_as
                .map(|reference| format!("; they are saved in {reference}"))
                .unwrap_or_default();
            self.log.warn(format!(
                "the interrupted step's changes to {} were undone{saved}",
                text::list(&aftermath.tampered, 8)
            ))?;
        }
        let (was, now) = (self.state.baseline.head.clone(), self.snapshot()?.head);
        if matches!(witness, CrashTime::Nobody { .. }) && was != now {
            let hint = format!(
                "If the step made those commits, run `git reset --soft {}` so that they are checked. If you did, just resume.",
                was.commit.as_deref().unwrap_or_default()
            );
            return Err(Error::untyped(format!(
                "HEAD moved to {now} around the interrupted step, and nothing shows who moved it"
            ))
            .hint(hint));
        }
        Ok(())
    }

    /// Records the files, so that `refill` can bring them back after a step that was not watched.
    pub fn note_files(&mut self) -> Result<()> {
        let files = self.snapshot()?.raw;
        if files == self.state.files {
            Ok(())
        } else {
            self.record(WorkEvent::Settled { files })
        }
    }

    /// Notes how the files stand at a pause.
    pub fn record_pause(&mut self) -> Result<()> {
        if self.state.is_unsettled() || self.state.left.is_some() {
            return Ok(());
        }
        self.invalidate();
        let has_work = !self.work_as_it_stands()?.changes.is_empty();
        let files = self.snapshot()?.raw;
        self.record(WorkEvent::Left { files, has_work })
    }

    /// What the user changed since `leave` joins the work that was under way, or with none the base.
    pub fn absorb_user_edits(&mut self) -> Result<()> {
        let work = self.work()?;
        let Some((left, had_work)) = self.state.left.clone() else {
            return Ok(());
        };
        let files = self.snapshot()?.raw;
        if had_work {
            let was_work: Vec<String> = self
                .indexed
                .changes(self.base_tree(), &left)?
                .into_iter()
                .map(|change| change.path)
                .collect();
            let theirs = work
                .changes
                .into_iter()
                .map(|change| change.path)
                .filter(|path| !was_work.contains(path));
            self.rebase(|baseline| baseline.by_user.extend(theirs))?;
        } else if !work.changes.is_empty() {
            let names = text::list(work.changes.iter().map(|change| &change.path), 8);
            self.log.notice(format!(
                "your changes to {names} are kept, and stay out of the run's commits"
            ))?;
            self.save("yours")?;
            self.accept()?;
        }
        self.record(WorkEvent::Settled { files })
    }

    fn has_landed(&self) -> Result<bool> {
        self.state.landing.as_ref().map_or(Ok(false), |landing| {
            self.plain.is_ancestor(&landing.commit, "HEAD")
        })
    }

    /// The result of the named commit step, if its commit is on the branch.
    pub fn landed(&self, step: &str) -> Result<Option<StepResult>> {
        match &self.state.landing {
            Some(landing) if landing.name == step && self.has_landed()? => {
                Ok(Some(landing.result.clone()))
            }
            _ => Ok(None),
        }
    }

    /// Rolls the files back to before the named step, if that step was watched.
    pub fn discard(&mut self, step: &str) -> Result<Option<Restored>> {
        let Some((_, before)) = self
            .state
            .step_start
            .clone()
            .filter(|(name, _)| name == step)
        else {
            return Ok(None);
        };
        self.restore(&format!("{step}-discarded"), &before, &[])
            .map(Some)
    }

    /// Writes the files as last recorded into a work tree that had to be made again.
    pub fn refill(&mut self) -> Result<()> {
        if !self.state.has_begun() {
            return Ok(());
        }
        self.reset_index()?;
        crate::util::files::remove_if_present(&self.own_file("guard"))?;
        let raw = self.snapshot()?.raw;
        self.check_out(&self.indexed.changes(&raw, &self.state.files)?)
    }
}

/// File times come from a coarser clock than ours.
const CLOCK_SLACK: std::time::Duration = std::time::Duration::from_millis(10);
