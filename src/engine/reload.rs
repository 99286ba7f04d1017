//! Bringing a run's state in line with a definition, config or rubric that has changed under it.

use super::drive::ActiveRun;
use super::runner::{self, Runner};
use super::setup::pin::{ParsedPin, PinnedFiles};
use crate::actions;
use crate::language::check::CheckedWorkflow;
use crate::language::definition::{State, StateKind};
use crate::language::template;
use crate::machine::{self, MachineInput, RefreshedData};
use crate::steps::OrHalt;
use crate::util::error::Result;

impl Runner<'_> {
    /// It goes by the pin that the machine last took, so a reload that was cut short is finished by the next resume.
    pub fn catch_up_with_pin(&mut self, run: &ActiveRun) -> OrHalt<()> {
        let is_top = run.recorder.folder == self.top.folder;
        let is_asked = is_top && self.opening.is_reloading;
        let (taken, current) = run.recorder.read(|ledger| (ledger.taken_pin, ledger.pin));
        let Some(taken) = taken.filter(|taken| is_asked || *taken != current) else {
            return Ok(());
        };
        let (old, new) = (
            PinnedFiles::read(&self.top.folder, taken)?,
            PinnedFiles::read(&self.top.folder, current)?,
        );
        if !is_asked && old.has_same_files(&new) {
            return Ok(());
        }
        // An item keeps the inputs that it has, and gains those that are new.
        let mut inputs = run.inputs.clone();
        inputs.extend(
            run.recorder
                .read(|ledger| ledger.machine.inputs().filter(|_| !is_top).cloned())
                .unwrap_or_default(),
        );
        let (changed, has_other_setup) = changed_checks(&old, &new, self.pinned);
        let refreshed = if has_other_setup {
            self.reselect(run)?
        } else {
            Vec::new()
        };
        self.feed(
            run,
            MachineInput::Reload {
                workflow: run.source.to_owned(),
                inputs,
                changed,
                refreshed,
            },
        )
        .map(drop)
    }

    /// What `rubric.select` gave is a copy of the config and the rubrics, from which later checks take their commands.
    fn reselect(&mut self, run: &ActiveRun) -> Result<Vec<RefreshedData>> {
        let (pinned, Some(workspace)) = (self.pinned, &mut self.workspace) else {
            return Ok(Vec::new());
        };
        workspace.set_paths(&run.paths())?;
        let selections = run.recorder.read(|ledger| {
            machine::selections(
                &pinned.program,
                &run.context,
                &ledger.machine,
                &runner::now(),
            )
        })?;
        let has_work = !selections.is_empty() && !workspace.work()?.changes.is_empty();
        let refresh = |machine::Selection {
                           workflow,
                           state,
                           names,
                           mut chosen,
                       }| {
            // The files that it chose by have been committed since.
            chosen.retain(|name| !has_work && pinned.rubrics.names().any(|known| known == name));
            let names = if names.is_empty() { chosen } else { names };
            let data =
                actions::select_rubrics(workspace, &pinned.config, &pinned.rubrics, &names)??.data;
            Ok(RefreshedData {
                workflow,
                state,
                data,
            })
        };
        selections.into_iter().map(refresh).collect()
    }
}

/// The required states that would now check something else, as workflow and state; and whether gates, rubrics or tests are set otherwise.
fn changed_checks(
    old: &PinnedFiles,
    new: &PinnedFiles,
    now: &ParsedPin,
) -> (Vec<(String, String)>, bool) {
    let before = old.parse(None).ok();
    let settings = |pinned: &ParsedPin| serde_json::to_value(&pinned.config).unwrap_or_default();
    let (old_settings, new_settings) = (
        before.as_ref().map(settings).unwrap_or_default(),
        settings(now),
    );
    let has_other_setup = old.rubrics != new.rubrics
        || ["gates", "rubrics", "tests"]
            .iter()
            .any(|key| old_settings[key] != new_settings[key]);
    let changed_settings: Vec<String> = (new_settings.as_object().into_iter().flatten())
        .filter(|(key, value)| old_settings[key] != **value)
        .map(|(key, _)| format!("config.{key}"))
        .collect();

    let mut changed = Vec::new();
    for checked in now.program.workflows() {
        let earlier = before
            .as_ref()
            .and_then(|before| before.program.get(&checked.key));
        for state in checked
            .workflow
            .states
            .iter()
            .filter(|state| checked.is_required(&state.name.value))
        {
            let was = earlier.and_then(|earlier| {
                earlier
                    .workflow
                    .states
                    .get(earlier.position(&state.name.value)?)
            });
            let texts = texts_of(state, checked, new);
            let is_same = was.zip(earlier).is_some_and(|(was, earlier)| {
                (&was.kind, &was.env, &was.expect) == (&state.kind, &state.env, &state.expect)
                    && texts_of(was, earlier, old) == texts
            });
            let reads_changed = texts
                .iter()
                .any(|text| changed_settings.iter().any(|name| text.contains(name)));
            let rests_on_changed = match state.kind {
                StateKind::Run { .. } | StateKind::Ask { .. } => false,
                StateKind::Call { .. } => has_other_setup || old.bundle != new.bundle,
                _ => has_other_setup,
            };
            if !is_same || reads_changed || rests_on_changed {
                changed.push((checked.key.clone(), state.name.value.clone()));
            }
        }
    }
    (changed, has_other_setup)
}

/// A state's own templates, and every file that they include.
fn texts_of<'a>(state: &'a State, checked: &CheckedWorkflow, pin: &'a PinnedFiles) -> Vec<&'a str> {
    let mut texts: Vec<&str> = state
        .values()
        .into_iter()
        .flat_map(|node| node.texts())
        .map(|text| text.value)
        .collect();
    let mut next = 0;
    while let Some(text) = texts.get(next) {
        for name in template::included_files(text)
            .into_iter()
            .filter_map(|(name, _)| name)
        {
            let included = pin.bundle.linked_text(&checked.key, name);
            texts.extend(included.filter(|included| !texts.contains(included)));
        }
        next += 1;
    }
    texts
}
