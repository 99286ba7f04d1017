//! Performs `run` states, and runs commands for the other kinds of step.

use std::collections::HashSet;
use std::ffi::OsString;
use std::time::Duration;

use super::context::StepContext;
use super::halt::{Halt, OrHalt};
use crate::machine::{CommandLine, JobKind, StepResult};
use crate::process::{self, BoundedBuffer, LaunchSpec, OutputReader, ProcessEnd, ProcessResult};
use crate::util::duration::HumanDuration;
use crate::util::error::{Error, ErrorKind};
use crate::util::json::{self, Json};
use crate::util::{files, limits, text};

/// Holds a number that differs between items that run at once, to choose a port or a database by.
pub const SLOT_VARIABLE: &str = "LOOPCRAFT_SLOT";
/// The exit code of a shell that could not find a program.
const EXIT_NOT_FOUND: i32 = 127;
/// The exit code that `timeout(1)` uses.
const EXIT_TIMED_OUT: i32 = 124;

impl StepContext<'_> {
    /// Describes a process that runs in the project's root, with the step's variables, time-outs
    /// and log.
    pub fn launch_spec(&self, argv: Vec<OsString>) -> LaunchSpec {
        let job = self.job;
        let mut env: Vec<(String, OsString)> = vec![
            ("LOOPCRAFT_RUN".into(), self.run_id.as_str().into()),
            ("LOOPCRAFT_STATE".into(), job.state.as_str().into()),
            ("LOOPCRAFT_VISIT".into(), job.visit.to_string().into()),
            (
                SLOT_VARIABLE.into(),
                self.host.run_context().slot.to_string().into(),
            ),
        ];
        for (name, value) in &job.env {
            env.push((name.clone(), value.into()));
        }
        let HumanDuration(timeout) = job.timeouts.timeout.unwrap_or(self.config.timeouts.step);
        LaunchSpec {
            argv,
            folder: self.root.to_owned(),
            env,
            stdin: None,
            timeout: timeout.min(self.host.time_left()),
            idle_timeout: self.idle_timeout(),
            log: self.step_file("log"),
            ignores_signals: false,
            may_change_files: true,
            confinement: self.confinement.cloned(),
        }
    }

    /// Returns how long a process may print nothing.
    fn idle_timeout(&self) -> Duration {
        let limits = self.job.timeouts;
        let is_agent = matches!(self.job.kind, JobKind::Agent(_) | JobKind::Judge(_));
        if let Some(HumanDuration(idle)) = limits.idle {
            return idle;
        }
        // A command that was given its own time-out may be silent for all of it.
        if !is_agent && let Some(HumanDuration(timeout)) = limits.timeout {
            return timeout + Duration::from_secs(1);
        }
        self.config.timeouts.idle.0
    }

    /// Halts if a process was ended by a signal to the engine, or by the end of the run's time.
    /// Neither is the step's fault.
    pub(super) fn halt_if_interrupted(&self, end: ProcessEnd) -> OrHalt<()> {
        match end {
            ProcessEnd::Interrupted(signal) => Err(Halt::Signal(signal)),
            ProcessEnd::TimedOut(_) if self.host.time_left().is_zero() => {
                self.host.check_for_stop()
            }
            _ => Ok(()),
        }
    }

    /// Runs a process to its end. `reader` receives its stdout.
    pub fn execute(
        &self,
        launch: &LaunchSpec,
        reader: Option<&mut dyn OutputReader>,
    ) -> OrHalt<ProcessResult> {
        let finished = self.launcher.run(launch, reader).map_err(Halt::Error)?;
        self.halt_if_interrupted(finished.end)?;
        if let Some(confinement) = &launch.confinement
            && finished.end != ProcessEnd::Exited(0)
            && let Some(refusal) = confinement.describe_refusal(&finished.output)
        {
            self.warn(refusal)?;
        }
        Ok(finished)
    }

    /// Runs a command of the user's, under bash if there is one. It is `ok` if it exits 0.
    pub fn run_shell(&self, command: &str) -> OrHalt<StepResult> {
        let launch = self.launch_spec(process::check_argv(command));
        command_result(command, self.execute(&launch, None)?)
    }

    /// Runs shell commands in order until one fails, and returns that one's result.
    pub fn first_failure(&self, commands: &[String]) -> OrHalt<Option<StepResult>> {
        for command in commands {
            let result = self.run_shell(command)?;
            if result.exit != Some(0) {
                return Ok(Some(result));
            }
        }
        Ok(None)
    }
}

/// Performs a `run` state. With `parse_json`, what the command prints becomes the step's data.
pub fn run(context: &StepContext, command: &CommandLine, parse_json: bool) -> OrHalt<StepResult> {
    let launch = launch_spec_for(context, command);
    let display_text = match command {
        CommandLine::Argv { words, .. } => words.join(" "),
        CommandLine::Shell(script) => script.display_text(60),
    };
    if parse_json {
        return run_for_json(context, &launch, &display_text);
    }
    let mut result = command_result(&display_text, context.execute(&launch, None)?)?;
    if result.exit == Some(EXIT_NOT_FOUND) && starts_with_template_value(command) {
        result.reason += "; a value is one word, so write `{{ … | shell }}` if it is a command";
    }
    Ok(result)
}

fn launch_spec_for(context: &StepContext, command: &CommandLine) -> LaunchSpec {
    match command {
        CommandLine::Argv { words, .. } => {
            context.launch_spec(words.iter().map(Into::into).collect())
        }
        CommandLine::Shell(script) => {
            let mut launch = context.launch_spec(process::shell_argv(&script.text));
            for (name, value) in &script.values {
                // An environment variable cannot hold a NUL.
                let value = value.replace('\0', "");
                launch.env.push((name.clone(), value.into()));
            }
            launch
        }
    }
}

/// Returns whether a script's first word is a template's value, which reaches it as a variable.
fn starts_with_template_value(command: &CommandLine) -> bool {
    match command {
        CommandLine::Shell(script) => script.text.trim_start().starts_with("${LOOPCRAFT_V"),
        CommandLine::Argv { .. } => false,
    }
}

/// Runs a command whose stdout is JSON. A command that fails need not print any.
fn run_for_json(context: &StepContext, launch: &LaunchSpec, command: &str) -> OrHalt<StepResult> {
    let mut stdout = BoundedBuffer::default();
    let mut result = command_result(command, context.execute(launch, Some(&mut stdout))?)?;
    let printed = stdout.text();
    let parsed = if stdout.is_complete() {
        parse_output(&printed)
    } else {
        let limit = limits::PARSED_BYTES >> 20;
        Err(format!("it is larger than the limit of {limit} MiB"))
    };
    match parsed {
        Ok(data) => result.data = data,
        Err(reason) if result.exit == Some(0) => {
            let message = format!("`{}` did not print JSON: {reason}", context.job.state);
            let error =
                Error::new(ErrorKind::Command, message).hint("Send anything else to stderr.");
            return Err(Halt::Error(error));
        }
        Err(_) => {}
    }
    result.output = text::paragraphs([excerpt(&printed).as_str(), &result.output]);
    Ok(result)
}

fn parse_output(printed: &str) -> Result<Json, String> {
    let without_byte_order_mark = printed.trim_start_matches('\u{feff}');
    let data = json::parse(without_byte_order_mark).map_err(|error| error.to_string())?;
    if json::depth(&data) > limits::NESTING_DEPTH {
        return Err(format!(
            "it is nested more than {} deep",
            limits::NESTING_DEPTH
        ));
    }
    Ok(data)
}

/// Turns the end of a command into a step's result. A missing program is an `error`, not a `fail`.
pub fn command_result(command: &str, finished: ProcessResult) -> OrHalt<StepResult> {
    let exit = exit_code(finished.end);
    if exit == EXIT_NOT_FOUND
        && let Some(program) = missing_program(command, &finished.output)
    {
        let message = format!("there is no program `{program}`");
        let error =
            Error::new(ErrorKind::MissingProgram, message).hint("Install it, or put it on PATH.");
        return Err(Halt::Error(error));
    }
    let short_command = || text::truncate(&text::one_line(command), 120);
    let result = match timeout_reason(finished.end) {
        Some(reason) => StepResult {
            is_inconclusive: true,
            ..StepResult::fail(format!("`{}` {reason}", short_command()))
        },
        None if exit == 0 => StepResult::ok(),
        None => StepResult::fail(format!("`{}` exited {exit}", short_command())),
    };
    Ok(StepResult {
        output: finished.output,
        exit: Some(exit),
        ..result
    })
}

/// Returns the word of `command` that the shell reported as not found, if it is not on PATH.
///
/// Paths are left out: a missing tool is not the work's fault, but a missing `./script` may be.
fn missing_program<'a>(command: &'a str, output: &str) -> Option<&'a str> {
    let is_reported = |word: &str| {
        output
            .lines()
            .any(|line| line.contains(&format!(" {word}: ")) && line.ends_with("not found"))
    };
    command
        .split(|c: char| c.is_whitespace() || ";&|()".contains(c))
        .find(|word| {
            !word.contains(['/', '=', '$']) && is_reported(word) && !files::is_on_path(word)
        })
}

/// Returns the exit code to report. A process that did not exit by itself counts as timed out.
pub(super) fn exit_code(end: ProcessEnd) -> i32 {
    match end {
        ProcessEnd::Exited(code) => code,
        _ => EXIT_TIMED_OUT,
    }
}

/// Says which time-out ended a process, if one did. The text follows the name of the process.
pub(super) fn timeout_reason(end: ProcessEnd) -> Option<String> {
    match end {
        ProcessEnd::TimedOut(after) => {
            Some(format!("timed out after {}", HumanDuration::rounded(after)))
        }
        ProcessEnd::Idle(after) => Some(format!(
            "printed nothing for {}, and was stopped as idle",
            HumanDuration::rounded(after)
        )),
        ProcessEnd::Exited(_) | ProcessEnd::Interrupted(_) | ProcessEnd::EndedByReader => None,
    }
}

/// Drops blank and repeated commands, and keeps the order of the rest.
pub fn distinct_commands(mut commands: Vec<String>) -> Vec<String> {
    let mut seen = HashSet::new();
    commands.retain(|command| !command.trim().is_empty() && seen.insert(command.clone()));
    commands
}

/// Returns what the journal keeps of a long text: its start and its end.
pub(super) fn excerpt(text: &str) -> String {
    text::printable(&text::head_and_tail(
        text.trim_end(),
        limits::OUTPUT_HEAD_BYTES,
        limits::OUTPUT_TAIL_BYTES,
    ))
}
