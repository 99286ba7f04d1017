//! The `pull.list` action.

use super::command::with_verb;
use crate::actions::adapter;
use crate::actions::prelude::*;
use crate::forges::Pull;
use crate::util::text;

action_arguments! {
    struct PullList {}
}

action_data! {
    struct PullListData {
        pulls: Vec<Pull>,
    }
}

impl ActionDefinition for PullList {
    type Data = PullListData;

    const SIGNATURE: ActionSignature = ActionSignature {
        can_fail: true,
        starts_processes: true,
        ..signature::<Self>(
            "pull.list",
            "Lists the open pull requests from loopcraft's branches.",
        )
    };

    fn perform(self, context: &mut StepContext) -> OrFail<ActionResult<Self::Data>> {
        let mut pulls: Vec<Pull> =
            adapter::read_json(context, &with_verb(context, "pulls")?, None)?;
        pulls.retain(|pull| pull.open && pull.is_ours());
        let result = ActionResult::ok().with_reason(text::count(pulls.len(), "pull request"));
        Ok(result.with_data(PullListData { pulls }))
    }
}

register_action!(PullList);
