//! The `backlog.report` action.

use super::write_back::{self, WriteBackVariables, configured_command};
use crate::actions::fields::{FieldType, FromArgument};
use crate::actions::prelude::*;
use crate::git::Git;
use crate::language::definition::ValueType;
use crate::util::error::Result;
use crate::util::json::Json;

action_arguments! {
    struct BacklogReport {
        id: String,
        event: String,
        writeback: String,
        r#ref: Option<String>,
        verdict: Option<String>,
        commit: Option<String>,
        /// The default is the current branch. Empty text reports no branch.
        branch: Option<PossiblyEmptyText>,
        base: Option<String>,
        pr_url: Option<String>,
        note: Option<String>,
        title: Option<String>,
        account: Option<String>,
        was_blocked: Option<bool>,
    }
}

/// An optional argument for which empty text does not mean the same as leaving it out.
struct PossiblyEmptyText(String);

impl FieldType for PossiblyEmptyText {
    const VALUE_TYPE: ValueType = ValueType::String;
}

impl FromArgument for Option<PossiblyEmptyText> {
    fn from_argument(_: &str, value: &Json) -> Result<Self> {
        Ok(value.as_str().map(|text| PossiblyEmptyText(text.into())))
    }
}

impl ActionDefinition for BacklogReport {
    type Data = ();

    const SIGNATURE: ActionSignature = ActionSignature {
        can_fail: true,
        can_skip: true,
        starts_processes: true,
        ..signature::<Self>("backlog.report", "Calls the config's `backlog.report`.")
    };

    fn perform(self, context: &mut StepContext) -> OrFail<ActionResult<Self::Data>> {
        let Some(command) = configured_command(&context.config.backlog.report) else {
            return Ok(ActionResult::skipped());
        };
        let branch = match self.branch {
            Some(PossiblyEmptyText(branch)) => Some(branch),
            None => current_branch(context),
        };
        let variables = WriteBackVariables {
            item_id: self.id,
            item_ref: self.r#ref,
            event: Some(self.event),
            writeback: Some(self.writeback),
            verdict: self.verdict,
            commit: self.commit,
            branch,
            base: self.base,
            pr_url: self.pr_url,
            note: self.note,
            title: self.title,
            account: self.account,
            was_blocked: self.was_blocked == Some(true),
            ..WriteBackVariables::default()
        };
        write_back::run(context, command, variables)?;
        Ok(ActionResult::ok())
    }
}

register_action!(BacklogReport);

fn current_branch(context: &StepContext) -> Option<String> {
    Git::at(context.root).head().ok()?.branch
}
