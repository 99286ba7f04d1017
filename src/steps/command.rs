//! `run` states, and the commands that other steps run.

use std::ffi::OsString;
use std::time::Duration;

use super::{Halt, Performed, Stage};
use crate::duration::Period;
use crate::error::Problem;
use crate::machine::{Command, StepResult, Work};
use crate::process::{self, Bounded, End, Finished, Launch, Reader};
use crate::{files, json, limits, text};

const EXIT_NOT_FOUND: i32 = 127;
/// What `timeout(1)` exits with.
const EXIT_TIMED_OUT: i32 = 124;

impl Stage<'_> {
    pub fn launch(&self, argv: Vec<OsString>) -> Launch {
        let (job, defaults) = (self.job, self.config.timeouts);
        let timeout = job.limits.timeout.unwrap_or(defaults.step);
        // A command that was given its own time may spend it in silence.
        let is_patient = job.limits.timeout.is_some() && !matches!(job.work, Work::Agent { .. } | Work::Judge { .. });
        let own = [
            ("LOOPCRAFT_RUN", self.run_id.to_owned()),
            ("LOOPCRAFT_STATE", job.state.clone()),
            ("LOOPCRAFT_VISIT", job.visit.to_string()),
        ];
        Launch {
            argv,
            folder: self.root.to_owned(),
            env: own
                .into_iter()
                .map(|(name, value)| (name.to_owned(), value))
                .chain(job.env.iter().cloned())
                .map(|(name, value)| (name, value.into()))
                .collect(),
            stdin: None,
            timeout: timeout.0.min(self.host.time_left()),
            idle: job
                .limits
                .idle
                .map_or(if is_patient { timeout.0 + Duration::from_secs(1) } else { defaults.idle.0 }, |idle| idle.0),
            log: self.file("log"),
            is_shielded: false,
        }
    }

    /// A signal, or the end of the run's time, is no fault of the step.
    pub fn halt_if_cut_short(&self, end: End) -> Performed<()> {
        match end {
            End::Interrupted(signal) => Err(Halt::Signal(signal)),
            End::TimedOut(_) if self.host.time_left().is_zero() => self.host.may_go_on(),
            _ => Ok(()),
        }
    }

    pub fn execute(&self, launch: &Launch, reader: Option<&mut dyn Reader>) -> Performed<Finished> {
        let finished = self.supervisor.run(launch, reader).map_err(Halt::Error)?;
        self.halt_if_cut_short(finished.end)?;
        Ok(finished)
    }

    pub fn shell(&self, command: &str) -> Performed<StepResult> {
        judge_exit(command, self.execute(&self.launch(process::shell(command)), None)?)
    }

    /// Runs commands in order until one fails, and gives that one with its result.
    pub fn first_failure<'c>(&self, commands: &'c [String]) -> Performed<Option<(&'c str, StepResult)>> {
        for command in commands {
            let result = self.shell(command)?;
            if result.exit != Some(0) {
                return Ok(Some((command, result)));
            }
        }
        Ok(None)
    }
}

pub fn exit_code(end: End) -> i32 {
    if let End::Exited(code) = end { code } else { EXIT_TIMED_OUT }
}

/// Why a process was ended before it finished, if it was.
pub fn overran(end: End) -> Option<String> {
    match end {
        End::TimedOut(after) => Some(format!("timed out after {}", Period::rounded(after))),
        End::Idle(after) => Some(format!("printed nothing for {}, and was stopped as idle", Period::rounded(after))),
        End::Exited(_) | End::Interrupted(_) | End::Abandoned => None,
    }
}

pub fn judge_exit(command: &str, Finished { end, output }: Finished) -> Performed<StepResult> {
    let shown = || text::clip(&text::one_line(command), 120);
    let exit = exit_code(end);
    let result = match overran(end) {
        Some(why) => StepResult { is_void: true, ..StepResult::fail(format!("`{}` {why}", shown())) },
        None if exit == 0 => StepResult::ok(),
        None => StepResult::fail(format!("`{}` exited {exit}", shown())),
    };
    // A missing tool is not the work's fault. A missing `./script` may well be.
    let is_missing = |program: &&str| {
        let is_reported = |line: &str| line.contains(&format!(" {program}: ")) && line.ends_with("not found");
        !program.contains(['/', '=', '$']) && output.lines().any(is_reported) && !files::on_path(program)
    };
    if exit == EXIT_NOT_FOUND
        && let Some(program) = command.split(|c: char| c.is_whitespace() || ";&|()".contains(c)).find(is_missing)
    {
        return Err(Halt::Error(
            Problem::new(format!("there is no program `{program}`")).hint("Install it, or put it on PATH."),
        ));
    }
    Ok(StepResult { output, exit: Some(exit), ..result })
}

pub fn run(stage: &Stage, command: &Command, parse_json: bool) -> Performed<StepResult> {
    let (launch, shown) = match command {
        Command::Argv(words) => (stage.launch(words.iter().map(Into::into).collect()), words.join(" ")),
        Command::Shell(script) => {
            let mut launch = stage.launch(process::shell(&script.text));
            launch.env.extend(script.values.iter().map(|(name, value)| (name.clone(), value.replace('\0', "").into())));
            (launch, script.shown(60))
        }
    };
    if !parse_json {
        let mut result = judge_exit(&shown, stage.execute(&launch, None)?)?;
        if result.exit == Some(EXIT_NOT_FOUND)
            && matches!(command, Command::Shell(script) if script.text.trim_start().starts_with("${LOOPCRAFT_V"))
        {
            result.reason += "; a value is one word, so write `{{ … | shell }}` if it is a command";
        }
        return Ok(result);
    }
    let mut stdout = Bounded::default();
    let result = judge_exit(&shown, stage.execute(&launch, Some(&mut stdout))?)?;
    let printed = stdout.text();
    let parsed = match json::parse(printed.trim_start_matches('\u{feff}')) {
        _ if !stdout.is_whole() => Err(format!("it is larger than the limit of {} MiB", limits::PARSED_BYTES >> 20)),
        Ok(data) if json::depth(&data) > limits::NESTING => {
            Err(format!("it is nested more than {} deep", limits::NESTING))
        }
        other => other.map_err(|error| error.to_string()),
    };
    let output = text::paragraphs([excerpt(&printed).as_str(), &result.output]);
    match parsed {
        Err(why) if result.exit == Some(0) => Err(Halt::Error(
            Problem::new(format!("`{}` did not print JSON: {why}", stage.job.state))
                .hint("Send anything else to stderr."),
        )),
        parsed => Ok(StepResult { output, data: parsed.unwrap_or_default(), ..result }),
    }
}

/// What the journal keeps of a long text.
pub fn excerpt(text: &str) -> String {
    text::printable(&text::head_and_tail(text.trim_end(), limits::OUTPUT_HEAD_BYTES, limits::OUTPUT_TAIL_BYTES))
}
