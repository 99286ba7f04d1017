//! The `pull.get` action.

use super::command::with_verb;
use crate::actions::adapter;
use crate::actions::prelude::*;
use crate::forges::{Check, CheckState, Conversation, PullDetails, Request};
use crate::util::text;

/// An agent is shown this many failed checks at most, each with this much of the end of its log.
const MAX_FAILED_CHECKS: usize = 5;
const MAX_LOG_BYTES: usize = 12_500;

action_arguments! {
    struct PullGet {
        id: String,
    }
}

action_data! {
    struct PullGetData {
        open: bool,
        /// The commit that the forge has for the branch.
        head: String,
        base: String,
        /// The number of checks on `head`.
        checks: usize,
        /// The names of those that have not finished.
        pending: Vec<String>,
        failed: Vec<Check>,
        /// The instructions that have no answer.
        requests: Vec<Request>,
        /// The topics that loopcraft has replied on.
        answered: Vec<String>,
        /// The number of loopcraft's latest round.
        round: u64,
        /// The number of rounds since it last asked for a person.
        rounds: u64,
        /// Whether it has asked for a person, and nobody has pushed since.
        stopped: bool,
    }
}

impl ActionDefinition for PullGet {
    type Data = PullGetData;

    const SIGNATURE: ActionSignature = ActionSignature {
        can_fail: true,
        starts_processes: true,
        ..signature::<Self>(
            "pull.get",
            "Gives a pull request's checks, and what its reviewers ask for.",
        )
    };

    fn perform(self, context: &mut StepContext) -> OrFail<ActionResult<Self::Data>> {
        let command = with_verb(context, "pull")?;
        let PullDetails {
            pull,
            checks,
            comments,
        } = adapter::read_json(context, &command, Some(&self.id))?;
        let conversation = Conversation::read(&comments, &context.config.pull_request.bots);
        let having = |state: CheckState| checks.iter().filter(move |check| check.state == state);
        let name_of = |check: &Check| text::subject_line(&text::printable(&check.name));
        let failed = having(CheckState::Failed)
            .take(MAX_FAILED_CHECKS)
            .map(|check| Check {
                name: name_of(check),
                state: check.state,
                log: text::head_and_tail(&text::printable(&check.log), 0, MAX_LOG_BYTES),
            });
        let (stopped_after, stopped_at) = conversation.stopped.unzip();
        Ok(ActionResult::ok().with_data(PullGetData {
            open: pull.open,
            stopped: stopped_at.as_ref() == Some(&pull.head),
            head: pull.head,
            base: pull.base,
            checks: checks.len(),
            pending: having(CheckState::Pending).map(name_of).collect(),
            failed: failed.collect(),
            requests: conversation.requests,
            answered: conversation.answered,
            round: conversation.round,
            rounds: conversation.round - stopped_after.unwrap_or(0),
        }))
    }
}

register_action!(PullGet);
