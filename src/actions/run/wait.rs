//! The `wait` action.

use std::time::Duration;

use jiff::Timestamp;

use crate::actions::prelude::*;
use crate::journal::RunEvent;
use crate::language::definition::Outcome;
use crate::machine::StepResult;
use crate::process;
use crate::steps::OrHalt;
use crate::steps::watching::run_as_declared;
use crate::util::duration::HumanDuration;
use crate::util::error::{Error, ErrorKind};
use crate::util::text;

const DEFAULT_INTERVAL: HumanDuration = HumanDuration::seconds(60);
/// Every run has to end, so a wait for a command has a limit even if the workflow gives none.
const DEFAULT_LIMIT: HumanDuration = HumanDuration::seconds(24 * 3600);

action_arguments! {
    struct Wait {
        /// How long to wait. With `until`, it is the longest that the command is tried for.
        r#for: Option<HumanDuration>,
        /// The command that has to succeed.
        until: Option<String>,
        /// The time between two tries of the command.
        every: Option<HumanDuration>,
    }
}

impl ActionDefinition for Wait {
    type Data = ();

    const SIGNATURE: ActionSignature = ActionSignature {
        can_fail: true,
        starts_processes: true,
        command_arguments: &["until"],
        ..signature::<Self>(
            "wait",
            "Waits for a time, or until a command succeeds, without using the time budget.",
        )
    };

    fn perform(self, context: &mut StepContext) -> OrFail<ActionResult<Self::Data>> {
        if self.r#for.is_none() && self.until.is_none() {
            let error = Error::new(ErrorKind::Workflow, "`wait` needs `for` or `until`");
            return Err(Halt::Error(error).into());
        }
        let host = context.host;
        let limit = self.r#for.unwrap_or(DEFAULT_LIMIT);
        let began = host
            .wait_began(&context.step_name)
            .unwrap_or_else(Timestamp::now);
        let end = began.saturating_add(limit.0).unwrap_or(Timestamp::MAX);
        let reason = match &self.until {
            Some(command) => format!("waiting until `{}` succeeds", text::subject_line(command)),
            None => format!("waiting until {end:.0}"),
        };
        let step = Some(context.step_name.clone());
        host.record(RunEvent::WaitBegan { step, reason })?;
        let waited = match &self.until {
            Some(command) => poll(
                context,
                command,
                self.every.unwrap_or(DEFAULT_INTERVAL),
                end,
            ),
            None => sleep(context, time_until(end)).map(|()| StepResult::ok()),
        };
        host.record(RunEvent::WaitEnded)?;
        let mut result = waited?;
        if result.outcome != Outcome::Ok {
            result.reason = format!("after {limit}, {}", result.reason);
        }
        Ok(result.into())
    }
}

register_action!(Wait);

/// Runs the command until it succeeds, and for the last time at `end`.
fn poll(
    context: &mut StepContext,
    command: &str,
    interval: HumanDuration,
    end: Timestamp,
) -> OrHalt<StepResult> {
    loop {
        let result = run_as_declared(context, |context| context.run_shell(command))?;
        let left = time_until(end);
        if result.outcome == Outcome::Ok || left.is_zero() {
            return Ok(result);
        }
        sleep(context, interval.0.min(left))?;
    }
}

fn time_until(end: Timestamp) -> Duration {
    Timestamp::now()
        .duration_until(end)
        .try_into()
        .unwrap_or_default()
}

fn sleep(context: &StepContext, duration: Duration) -> OrHalt<()> {
    process::sleep_interruptibly(duration, || context.host.check_for_stop().is_err());
    context.host.check_for_stop()
}
