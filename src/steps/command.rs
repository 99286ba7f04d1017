//! `run` states, and the commands that other steps run.

use std::ffi::OsString;
use std::time::Duration;

use super::{Halt, OrHalt, StepContext};
use crate::machine::{CommandLine, JobKind, StepResult};
use crate::process::{self, BoundedBuffer, LaunchSpec, OutputReader, ProcessEnd, ProcessResult};
use crate::util::duration::HumanDuration;
use crate::util::error::Error;
use crate::util::{files, json, limits, text};

const EXIT_NOT_FOUND: i32 = 127;
/// What `timeout(1)` exits with.
const EXIT_TIMED_OUT: i32 = 124;

impl StepContext<'_> {
    pub fn launch(&self, argv: Vec<OsString>) -> LaunchSpec {
        let (job, defaults) = (self.job, self.config.timeouts);
        let timeout = job.limits.timeout.unwrap_or(defaults.step);
        // A command that was given its own time may spend it in silence.
        let is_patient = job.limits.timeout.is_some()
            && !matches!(job.kind, JobKind::Agent { .. } | JobKind::Judge { .. });
        let own = [
            ("LOOPCRAFT_RUN", self.run_id.to_string()),
            ("LOOPCRAFT_STATE", job.state.clone()),
            ("LOOPCRAFT_VISIT", job.visit.to_string()),
        ];
        LaunchSpec {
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
            idle: job.limits.idle.map_or(
                if is_patient {
                    timeout.0 + Duration::from_secs(1)
                } else {
                    defaults.idle.0
                },
                |idle| idle.0,
            ),
            log: self.file("log"),
            is_shielded: false,
        }
    }

    /// A signal, or the end of the run's time, is no fault of the step.
    pub fn halt_if_cut_short(&self, end: ProcessEnd) -> OrHalt<()> {
        match end {
            ProcessEnd::Interrupted(signal) => Err(Halt::Signal(signal)),
            ProcessEnd::TimedOut(_) if self.host.time_left().is_zero() => {
                self.host.check_for_stop()
            }
            _ => Ok(()),
        }
    }

    pub fn execute(
        &self,
        launch: &LaunchSpec,
        reader: Option<&mut dyn OutputReader>,
    ) -> OrHalt<ProcessResult> {
        let finished = self.supervisor.run(launch, reader).map_err(Halt::Error)?;
        self.halt_if_cut_short(finished.end)?;
        Ok(finished)
    }

    pub fn shell(&self, command: &str) -> OrHalt<StepResult> {
        judge_exit(
            command,
            self.execute(&self.launch(process::shell(command)), None)?,
        )
    }

    /// Runs commands in order until one fails, and gives that one with its result.
    pub fn first_failure<'c>(
        &self,
        commands: &'c [String],
    ) -> OrHalt<Option<(&'c str, StepResult)>> {
        for command in commands {
            let result = self.shell(command)?;
            if result.exit != Some(0) {
                return Ok(Some((command, result)));
            }
        }
        Ok(None)
    }
}

pub fn exit_code(end: ProcessEnd) -> i32 {
    if let ProcessEnd::Exited(code) = end {
        code
    } else {
        EXIT_TIMED_OUT
    }
}

/// Why a process was ended before it finished, if it was.
pub fn overran(end: ProcessEnd) -> Option<String> {
    match end {
        ProcessEnd::TimedOut(after) => {
            Some(format!("timed out after {}", HumanDuration::rounded(after)))
        }
        ProcessEnd::Idle(after) => Some(format!(
            "printed nothing for {}, and was stopped as idle",
            HumanDuration::rounded(after)
        )),
        ProcessEnd::Exited(_) | ProcessEnd::Interrupted(_) | ProcessEnd::Abandoned => None,
    }
}

pub fn judge_exit(
    command: &str,
    ProcessResult { end, output }: ProcessResult,
) -> OrHalt<StepResult> {
    let shown = || text::clip(&text::one_line(command), 120);
    let exit = exit_code(end);
    let result = match overran(end) {
        Some(why) => StepResult {
            is_void: true,
            ..StepResult::fail(format!("`{}` {why}", shown()))
        },
        None if exit == 0 => StepResult::ok(),
        None => StepResult::fail(format!("`{}` exited {exit}", shown())),
    };
    // A missing tool is not the work's fault. A missing `./script` may well be.
    let is_missing = |program: &&str| {
        let is_reported =
            |line: &str| line.contains(&format!(" {program}: ")) && line.ends_with("not found");
        !program.contains(['/', '=', '$'])
            && output.lines().any(is_reported)
            && !files::on_path(program)
    };
    if exit == EXIT_NOT_FOUND
        && let Some(program) = command
            .split(|c: char| c.is_whitespace() || ";&|()".contains(c))
            .find(is_missing)
    {
        return Err(Halt::Error(
            Error::untyped(format!("there is no program `{program}`"))
                .hint("Install it, or put it on PATH."),
        ));
    }
    Ok(StepResult {
        output,
        exit: Some(exit),
        ..result
    })
}

pub fn run(stage: &StepContext, command: &CommandLine, parse_json: bool) -> OrHalt<StepResult> {
    let (launch, shown) = match command {
        CommandLine::Argv(words) => (
            stage.launch(words.iter().map(Into::into).collect()),
            words.join(" "),
        ),
        CommandLine::Shell(script) => {
            let mut launch = stage.launch(process::shell(&script.text));
            launch.env.extend(
                script
                    .values
                    .iter()
                    .map(|(name, value)| (name.clone(), value.replace('\0', "").into())),
            );
            (launch, script.shown(60))
        }
    };
    if !parse_json {
        let mut result = judge_exit(&shown, stage.execute(&launch, None)?)?;
        if result.exit == Some(EXIT_NOT_FOUND)
            && matches!(command, CommandLine::Shell(script) if script.text.trim_start().starts_with("${LOOPCRAFT_V"))
        {
            result.reason += "; a value is one word, so write `{{ … | shell }}` if it is a command";
        }
        return Ok(result);
    }
    let mut stdout = BoundedBuffer::default();
    let result = judge_exit(&shown, stage.execute(&launch, Some(&mut stdout))?)?;
    let printed = stdout.text();
    let parsed = match json::parse(printed.trim_start_matches('\u{feff}')) {
        _ if !stdout.is_whole() => Err(format!(
            "it is larger than the limit of {} MiB",
            limits::PARSED_BYTES >> 20
        )),
        Ok(data) if json::depth(&data) > limits::NESTING => {
            Err(format!("it is nested more than {} deep", limits::NESTING))
        }
        other => other.map_err(|error| error.to_string()),
    };
    let output = text::paragraphs([excerpt(&printed).as_str(), &result.output]);
    match parsed {
        Err(why) if result.exit == Some(0) => Err(Halt::Error(
            Error::untyped(format!("`{}` did not print JSON: {why}", stage.job.state))
                .hint("Send anything else to stderr."),
        )),
        parsed => Ok(StepResult {
            output,
            data: parsed.unwrap_or_default(),
            ..result
        }),
    }
}

/// What the journal keeps of a long text.
pub fn excerpt(text: &str) -> String {
    text::printable(&text::head_and_tail(
        text.trim_end(),
        limits::OUTPUT_HEAD_BYTES,
        limits::OUTPUT_TAIL_BYTES,
    ))
}
