//! The `pull.reply` action.

use super::command::with_verb;
use crate::actions::adapter;
use crate::actions::prelude::*;
use crate::forges::mark_line;
use crate::util::text;

const MAX_TEXT_CHARS: usize = 4000;

action_arguments! {
    struct PullReply {
        id: String,
        /// Plain text. The adapter keeps it from being read as markup.
        text: String,
        /// The words by which `pull.get` knows the reply: `round N TOPIC` or `stopped N COMMIT`.
        mark: String,
        thread: Option<String>,
    }
}

impl ActionDefinition for PullReply {
    type Data = ();

    const SIGNATURE: ActionSignature = ActionSignature {
        can_fail: true,
        starts_processes: true,
        ..signature::<Self>("pull.reply", "Posts a comment on a pull request, once.")
    };

    fn perform(self, context: &mut StepContext) -> OrFail<ActionResult<Self::Data>> {
        let words = text::truncate(&text::printable(&self.text), MAX_TEXT_CHARS);
        let thread = text::printable(&self.thread.unwrap_or_default());
        let env = vec![
            ("LOOP_TEXT".into(), words.into()),
            ("LOOP_MARK".into(), mark_line(&self.mark).into()),
            ("LOOP_THREAD".into(), thread.into()),
        ];
        adapter::run_at_most_once(context, &with_verb(context, "reply")?, Some(&self.id), env)?;
        Ok(ActionResult::ok())
    }
}

register_action!(PullReply);
