//! The checks of the gates, and of the commands in rubrics.

use std::path::Path;
use std::time::Duration;

use super::programs::find_program;
use super::setup_check::{SetupCheck, SetupStatus};
use crate::cli::gate_commands::{CommandRunner, GatePlace, WatchMode, find_watch_mode};
use crate::config::{CONFIG_FILE, Config};
use crate::gates::rubric::RubricSet;
use crate::process::{self, ProcessEnd};
use crate::util::duration::HumanDuration;
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::{shell_syntax, text};

/// How much of the end of a failed gate's output is shown.
const GATE_OUTPUT_BYTES: usize = 600;
const WATCH_MODE_HINT: &str = "Use a command that runs the tests once.";

pub(super) struct GateChecker<'a> {
    pub root: &'a Path,
    /// The top of the work tree that holds `root`.
    pub top: &'a Path,
    pub runner: &'a CommandRunner,
    /// Whether the config's gates are run. Otherwise their programs are only looked for.
    pub runs_gates: bool,
}

impl GateChecker<'_> {
    pub fn check(&self, config: &Config, rubrics: &RubricSet) -> Vec<SetupCheck> {
        let mut checks = Vec::new();
        if config.gates.is_empty() {
            let message = "there are none, so only a judge checks the work";
            let hint = format!("Add your test command to \"gates\" in {CONFIG_FILE}.");
            let error = Error::new(ErrorKind::Config, message).hint(hint);
            checks.push(SetupCheck::new("gates", SetupStatus::Warning, Err(error)));
        }
        for gate in &config.gates {
            let mistakes = self.mistakes_in("gate", &gate.run);
            if mistakes.iter().all(|it| it.status != SetupStatus::Problem) {
                let result = self.check_gate(&gate.run, config.timeouts.step.0);
                checks.push(SetupCheck::new("gate", SetupStatus::Problem, result));
            }
            checks.extend(mistakes);
        }
        for rubric in rubrics.names().flat_map(|name| rubrics.get(name)) {
            let gates = rubric.gates.iter().flatten();
            let of_criteria = rubric.criteria.iter().flat_map(|it| &it.commands);
            for command in gates.chain(of_criteria) {
                checks.extend(self.mistakes_in(&format!("rubric {}", rubric.name), command));
            }
        }
        checks
    }

    /// Returns what is wrong with a command, as far as that shows without running it.
    fn mistakes_in(&self, name: &str, command: &str) -> Vec<SetupCheck> {
        let mut mistakes = Vec::new();
        if let Some(warning) = shell_syntax::pipe_that_hides_exit(command) {
            let error = Error::new(ErrorKind::Config, warning);
            mistakes.push(SetupCheck::new(name, SetupStatus::Warning, Err(error)));
        }
        if let Some(watch_mode) = self.watch_mode(command) {
            let status = if watch_mode.is_certain {
                SetupStatus::Problem
            } else {
                SetupStatus::Warning
            };
            let error = watch_mode_error(command, watch_mode);
            mistakes.push(SetupCheck::new(name, status, Err(error)));
        }
        mistakes
    }

    fn watch_mode(&self, command: &str) -> Option<WatchMode> {
        let watch_mode = find_watch_mode(command, self.root)?;
        // A gate inherits `CI`, which is enough to make some runners exit.
        let is_ci = std::env::var("CI").is_ok_and(|value| matches!(&*value, "true" | "1"));
        if is_ci {
            find_watch_mode(&format!("export CI=true; {command}"), self.root)?;
        }
        Some(watch_mode)
    }

    fn check_gate(&self, gate: &str, timeout: Duration) -> Result<String> {
        let shown = find_program(gate, process::check_argv, self.root, self.runner)?;
        if !self.runs_gates {
            return Ok(format!("{shown} (not run; --gates runs it)"));
        }
        let place = GatePlace {
            root: self.root.to_owned(),
            top: self.top.to_owned(),
            original_top: None,
            is_isolated: false,
            variables: Vec::new(),
        };
        let run = self.runner.run_gate(gate, &place, timeout);
        let run = run.map_err(|error| error.in_context(&shown))?;
        if let Some(prompt) = run.observation.watch_prompt {
            let message = format!("{shown} is in watch mode, and never exits: {prompt}");
            return Err(Error::new(ErrorKind::Config, message).hint(WATCH_MODE_HINT));
        }
        let message = match run.process.end {
            ProcessEnd::Exited(0) => return Ok(format!("{shown} passes")),
            ProcessEnd::TimedOut(limit) | ProcessEnd::Idle(limit) => {
                format!("{shown} did not end within {}", HumanDuration(limit))
            }
            _ => format!("{shown} fails"),
        };
        let output = text::head_and_tail(&run.process.output, 0, GATE_OUTPUT_BYTES);
        Err(Error::new(ErrorKind::Command, message).hint(output))
    }
}

fn watch_mode_error(command: &str, watch_mode: WatchMode) -> Error {
    let shown = text::subject_line(command);
    let runner = watch_mode.runner;
    let message = if watch_mode.is_certain {
        format!("`{shown}` never exits, because `{runner}` runs in watch mode")
    } else {
        format!("`{shown}` may never exit, because some versions of `{runner}` run in watch mode")
    };
    let hint = match watch_mode.exiting_command {
        Some(exiting) => format!("Use `{exiting}`."),
        None => WATCH_MODE_HINT.to_owned(),
    };
    Error::new(ErrorKind::Config, message).hint(hint)
}
