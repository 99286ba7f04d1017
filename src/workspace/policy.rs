//! The rule of watching: which of a step's changes are kept, which are undone, and which fail it.

use serde::{Deserialize, Serialize};

use super::rules::{PathKind, PathRules};

/// What a watched step may change.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(rename = "Stance"))]
#[serde(rename_all = "snake_case")]
pub enum WritePolicy {
    /// The step is an agent, and what it changes is work.
    Edit,
    /// The step is a live session, which is an agent that may also write the hand-off.
    Session,
    /// The step is a live session that waits for the user, so a change may be the user's own.
    Shared,
    /// The step is a command with `protect`. Like any command of the workflow's own, it may write
    /// records.
    Command,
    /// The step is a check, which runs code that an agent wrote. It may rewrite the work, but its
    /// new files are not work.
    Check,
    /// Everything that the step changes is undone.
    Readonly,
}

/// What happens to one change that a step made.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum ChangeOutcome {
    Keep,
    Undo,
    /// The change is undone, and the step fails.
    UndoAndFail,
}

impl WritePolicy {
    /// Returns whether the step is an agent whose job is to change the files.
    pub(super) fn is_editing_agent(self) -> bool {
        matches!(self, Self::Edit | Self::Session | Self::Shared)
    }

    fn outcome(self, kind: PathKind) -> ChangeOutcome {
        use ChangeOutcome::{Keep, Undo, UndoAndFail};
        match (self, kind) {
            (Self::Readonly, _) => Undo,

            (_, PathKind::OutsideWorkTree) if self.is_editing_agent() => UndoAndFail,
            (_, PathKind::OutsideWorkTree) => Undo,

            (Self::Check, PathKind::Setup) => Undo,
            (_, PathKind::Setup | PathKind::Protected) => UndoAndFail,

            (Self::Command, _) => Keep,
            (Self::Session, PathKind::Handoff) => Keep,
            (Self::Shared | Self::Check, PathKind::Handoff | PathKind::Vault) => Keep,
            (_, PathKind::Handoff | PathKind::Vault | PathKind::Record) => Undo,

            (_, PathKind::Ordinary) => Keep,
        }
    }
}

/// The rule for one watched step.
pub(super) struct WatchRule {
    pub policy: WritePolicy,
    pub paths: PathRules,
    /// Whether items write to the vault meanwhile, so that a change there is not the step's.
    pub shares_vault: bool,
}

impl WatchRule {
    pub fn outcome(&self, path: &str) -> ChangeOutcome {
        if self.shares_vault && self.paths.is_vault(path) {
            return ChangeOutcome::Keep;
        }
        self.policy.outcome(self.paths.kind(path))
    }
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::ChangeOutcome::{Keep, Undo, UndoAndFail};
    use super::WritePolicy::{Check, Command, Edit, Readonly, Session, Shared};
    use super::*;
    use crate::config::CONFIG_FILE;
    use crate::machine::PathGlobs;

    const ORDINARY: &str = "src/main.rs";
    const PROTECTED: &str = "golden.txt";
    const RECORD: &str = "TODO.md";
    const NOTE: &str = ".loop/memory/notes/a.md";
    const PROTECTED_NOTE: &str = ".loop/memory/golden.txt";
    const HANDOFF: &str = ".loop/memory/STATE.md";
    const OUTSIDE: &str = "/home/workflow.yaml";

    fn rule(policy: WritePolicy) -> WatchRule {
        let globs = PathGlobs {
            protect: vec![PROTECTED.into()],
            records: vec![RECORD.into()],
            scratch: Vec::new(),
        };
        let top = Path::new("/top");
        WatchRule {
            policy,
            paths: PathRules::new(top, top, &globs, &[], &[]).unwrap(),
            shares_vault: false,
        }
    }

    #[track_caller]
    fn assert_outcome(policies: &[WritePolicy], paths: &[&str], expected: ChangeOutcome) {
        for policy in policies {
            for path in paths {
                assert_eq!(rule(*policy).outcome(path), expected, "{policy:?}, {path}");
            }
        }
    }

    #[test]
    fn an_ordinary_change_is_kept() {
        assert_outcome(&[Edit, Session, Shared, Command, Check], &[ORDINARY], Keep);
    }

    #[test]
    fn a_read_only_step_has_everything_undone_and_does_not_fail() {
        let paths = [
            ORDINARY,
            PROTECTED,
            CONFIG_FILE,
            RECORD,
            NOTE,
            HANDOFF,
            OUTSIDE,
        ];
        assert_outcome(&[Readonly], &paths, Undo);
    }

    #[test]
    fn changing_a_protected_file_fails_the_step() {
        let policies = [Edit, Session, Shared, Command, Check];
        assert_outcome(&policies, &[PROTECTED, PROTECTED_NOTE], UndoAndFail);
    }

    #[test]
    fn changing_the_set_up_fails_an_agent_or_a_command() {
        assert_outcome(
            &[Edit, Session, Shared, Command],
            &[CONFIG_FILE],
            UndoAndFail,
        );
    }

    #[test]
    fn a_checks_change_to_the_set_up_is_only_undone() {
        assert_outcome(&[Check], &[CONFIG_FILE], Undo);
    }

    #[test]
    fn changing_a_workflow_outside_the_work_tree_fails_only_an_agent() {
        assert_outcome(&[Edit, Session, Shared], &[OUTSIDE], UndoAndFail);
        assert_outcome(&[Command, Check], &[OUTSIDE], Undo);
    }

    #[test]
    fn only_a_command_may_write_records() {
        assert_outcome(&[Command], &[RECORD], Keep);
        assert_outcome(&[Edit, Session, Shared, Check], &[RECORD], Undo);
    }

    #[test]
    fn an_agent_may_not_write_to_the_vault() {
        assert_outcome(&[Edit], &[NOTE, HANDOFF], Undo);
    }

    #[test]
    fn a_session_may_write_the_handoff_but_no_note() {
        assert_outcome(&[Session], &[HANDOFF], Keep);
        assert_outcome(&[Session], &[NOTE], Undo);
    }

    #[test]
    fn the_user_a_command_and_a_check_may_write_to_the_vault() {
        assert_outcome(&[Shared, Command, Check], &[NOTE, HANDOFF], Keep);
    }

    #[test]
    fn while_items_share_the_vault_no_change_in_it_is_undone() {
        for policy in [Edit, Readonly] {
            let mut rule = rule(policy);
            rule.shares_vault = true;
            assert_eq!(rule.outcome(NOTE), Keep);
            assert_eq!(rule.outcome(PROTECTED_NOTE), Keep);
            assert_eq!(rule.outcome(RECORD), Undo);
        }
    }
}
