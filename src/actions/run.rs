//! Actions on the run itself: `sleep`, `pause`, `show` and `refuse`.

use super::Arguments;
use crate::duration::Period;
use crate::error::Problem;
use crate::journal::RunEvent;
use crate::machine::StepResult;
use crate::process;
use crate::steps::{Halt, Performed, Stage};

pub fn sleep(stage: &mut Stage, arguments: &Arguments) -> Performed<StepResult> {
    let Period(duration) = arguments.text("for").parse().map_err(Problem::new)?;
    if !process::nap(duration, || stage.host.may_go_on().is_err()) {
        stage.host.may_go_on()?;
    }
    stage.workspace.iter_mut().for_each(|workspace| workspace.invalidate());
    Ok(StepResult::ok())
}

pub fn pause(stage: &mut Stage, arguments: &Arguments) -> Performed<StepResult> {
    if stage.job.is_resumed {
        return Ok(StepResult::ok());
    }
    let reason = Some(arguments.text("reason")).filter(|reason| !reason.is_empty());
    Err(Halt::Pause(Problem::new(reason.unwrap_or_else(|| format!("the workflow pauses at `{}`", stage.job.state)))))
}

pub fn show(stage: &mut Stage, arguments: &Arguments) -> Performed<StepResult> {
    stage.host.record(RunEvent::Shown { text: arguments.text("text").trim_end().to_owned() })?;
    Ok(StepResult::ok())
}

pub fn refuse(_: &mut Stage, arguments: &Arguments) -> Performed<StepResult> {
    Err(Halt::Refuse(arguments.text("reason")))
}
