//! Answers an agent's requests for permission, since no person is there to do so.

use std::collections::BTreeSet;

use agent_client_protocol_schema::v1::{
    PermissionOptionKind, RequestPermissionOutcome, RequestPermissionRequest,
    SelectedPermissionOutcome, ToolKind,
};

use crate::util::text;

/// What has been allowed during one call.
#[derive(Default)]
pub struct GrantedPermissions(BTreeSet<&'static str>);

impl GrantedPermissions {
    /// Allows the one action, unless it would change the agent's mode or is a judge's edit. It never
    /// chooses "always", which an agent may write into the user's settings.
    pub fn decide(
        &mut self,
        request: RequestPermissionRequest,
        is_judge: bool,
    ) -> RequestPermissionOutcome {
        let action = match request.tool_call.fields.kind.unwrap_or_default() {
            ToolKind::SwitchMode => None,
            ToolKind::Edit | ToolKind::Delete | ToolKind::Move => {
                (!is_judge).then_some("change files")
            }
            ToolKind::Read | ToolKind::Search => Some("read files"),
            ToolKind::Execute => Some("run commands"),
            ToolKind::Fetch => Some("use the network"),
            _ => Some("use other tools"),
        };
        // The ids and the order of the options differ between agents, but their kinds do not.
        let option = |kind| request.options.iter().find(|option| option.kind == kind);
        let chosen = match action.zip(option(PermissionOptionKind::AllowOnce)) {
            Some((action, allow)) => {
                self.0.insert(action);
                Some(allow)
            }
            None => option(PermissionOptionKind::RejectOnce),
        };
        match chosen {
            Some(option) => RequestPermissionOutcome::Selected(SelectedPermissionOutcome::new(
                option.option_id.clone(),
            )),
            None => RequestPermissionOutcome::Cancelled,
        }
    }

    /// Says what was allowed that the agent's own settings would have left to the user.
    pub fn warning(&self, agent: &str) -> Option<String> {
        let actions = Vec::from_iter(self.0.iter().copied());
        (!actions.is_empty()).then(|| {
            format!(
                "{agent} asked whether it may {}, and loopcraft said yes for you",
                text::series(&actions, "and")
            )
        })
    }
}
