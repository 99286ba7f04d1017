//! Actions on the run itself: `sleep`, `pause`, `show` and `refuse`.

use super::Arguments;
use crate::journal::RunEvent;
use crate::machine::StepResult;
use crate::process;
use crate::steps::{Halt, OrHalt, StepContext};
use crate::util::duration::HumanDuration;
use crate::util::error::Error;

pub fn sleep(stage: &mut StepContext, arguments: &Arguments) -> OrHalt<StepResult> {
    let HumanDuration(duration) = arguments.text("for").parse().map_err(Error::untyped)?;
    if !process::nap(duration, || stage.host.check_for_stop().is_err()) {
        stage.host.check_for_stop()?;
    }
    stage
        .workspace
        .iter_mut()
        .for_each(|workspace| workspace.invalidate());
    Ok(StepResult::ok())
}

pub fn pause(stage: &mut StepContext, arguments: &Arguments) -> OrHalt<StepResult> {
    if stage.job.is_resumed {
        return Ok(StepResult::ok());
    }
    let reason = Some(arguments.text("reason")).filter(|reason| !reason.is_empty());
    Err(Halt::Pause(Error::untyped(reason.unwrap_or_else(|| {
        format!("the workflow pauses at `{}`", stage.job.state)
    }))))
}

pub fn show(stage: &mut StepContext, arguments: &Arguments) -> OrHalt<StepResult> {
    stage.host.record(RunEvent::Shown {
        text: arguments.text("text").trim_end().to_owned(),
    })?;
    Ok(StepResult::ok())
}

pub fn refuse(_: &mut StepContext, arguments: &Arguments) -> OrHalt<StepResult> {
    Err(Halt::Refuse(arguments.text("reason")))
}
