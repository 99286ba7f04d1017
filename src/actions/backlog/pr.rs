//! The `backlog.pr` action.

use super::write_back::{self, WriteBackVariables, configured_command};
use crate::actions::prelude::*;
use crate::util::json;

action_arguments! {
    struct BacklogPr {
        id: String,
        /// The branch that holds the item's commits.
        branch: String,
        /// The branch to merge into.
        base: String,
        r#ref: Option<String>,
        verdict: Option<String>,
        title: Option<String>,
        account: Option<String>,
        /// The title of the draft, where `title` is the item's.
        pr_title: Option<String>,
        pr_body: Option<String>,
    }
}

action_data! {
    struct BacklogPrData {
        /// The last line that the command printed.
        #[serde(with = "json::empty_as_none")]
        url: Option<String>,
    }
}

impl ActionDefinition for BacklogPr {
    type Data = BacklogPrData;

    const SIGNATURE: ActionSignature = ActionSignature {
        can_fail: true,
        can_skip: true,
        starts_processes: true,
        ..signature::<Self>("backlog.pr", "Calls the config's `pr`.")
    };

    fn perform(self, context: &mut StepContext) -> OrFail<ActionResult<Self::Data>> {
        let Some(command) = configured_command(&context.config.pr) else {
            return Ok(ActionResult::skipped());
        };
        let variables = WriteBackVariables {
            item_id: self.id,
            item_ref: self.r#ref,
            verdict: self.verdict,
            title: self.title,
            account: self.account,
            pr_title: self.pr_title,
            pr_body: self.pr_body,
            branch: Some(self.branch),
            base: Some(self.base),
            ..WriteBackVariables::default()
        };
        let output = write_back::run(context, command, variables)?;
        let url = output.lines().map(str::trim).rfind(|line| !line.is_empty());
        let result = ActionResult::ok().with_reason(url.unwrap_or_default());
        Ok(result.with_data(BacklogPrData {
            url: url.map(str::to_owned),
        }))
    }
}

register_action!(BacklogPr);
