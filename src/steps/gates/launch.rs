//! Runs one gate under observation.

use std::fs::{File, FileTimes};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::site::GateSite;
use super::turns::{Concurrency, GateTurn};
use crate::config::Gate;
use crate::gates::descriptions::quoted;
use crate::gates::results::{GateObserver, JunitReports, Observation, ObserverSetup, TestResults};
use crate::gates::{GateOutcome, GateStatus, chain, other_checkout};
use crate::git;
use crate::machine::StepResult;
use crate::process::{self, LineReader};
use crate::steps::command::{SLOT_VARIABLE, command_result};
use crate::steps::context::StepContext;
use crate::steps::halt::{Halt, OrHalt};
use crate::util::error::{Error, ErrorKind, IoContext, Result};
use crate::util::{files, text};

const BASE_VARIABLE: &str = "LOOPCRAFT_BASE";
const CHANGED_VARIABLE: &str = "LOOPCRAFT_CHANGED";

/// How a gate is run.
#[derive(Clone, Copy, PartialEq)]
pub enum GateMode {
    /// The gate does just what it does for the user.
    Plain,
    /// Failing tests do not stop the gate, so that it shows whether anything else is wrong.
    PastFailingTests,
    /// Each part of an `&&` chain runs, whatever became of the parts before it.
    EveryPart,
}

/// One run of a gate.
pub struct GateRun {
    pub outcome: GateOutcome,
    /// How the command ended, with its output.
    pub result: StepResult,
    /// Why the report of a gate that exited 0 could not be read. Such a gate has failed.
    pub report_error: Option<Error>,
    /// Whether the gate of another item ran at the same time.
    pub was_beside_others: bool,
}

/// One process of a gate.
struct ObservedCommand {
    result: StepResult,
    results: Option<TestResults>,
    /// The reports of the parts that were not counted as failed. A later part may overwrite them.
    excused: TestResults,
    follows_changes: bool,
}

impl ObservedCommand {
    fn has_exited_0(&self) -> bool {
        self.result.exit == Some(0)
    }
}

fn has_failures(results: Option<&TestResults>) -> bool {
    results.is_some_and(|results| results.failures().next().is_some())
}

impl GateSite {
    /// Runs a gate here, once. It pauses the run if the gate waits for changes, or reads another
    /// checkout.
    pub fn run(&self, context: &StepContext, gate: &Gate, mode: GateMode) -> OrHalt<GateRun> {
        self.run_as(context, gate, mode, Concurrency::BesideOthers)
    }

    /// Is like [`Self::run`], but a run that `has_failed` beside other gates does not count. They
    /// may have taken its port or its database, so it is run again alone.
    pub fn run_until_it_counts(
        &self,
        context: &StepContext,
        gate: &Gate,
        mode: GateMode,
        has_failed: impl Fn(&GateOutcome) -> bool,
    ) -> OrHalt<GateRun> {
        let run = self.run(context, gate, mode)?;
        if !run.was_beside_others || !has_failed(&run.outcome) {
            return Ok(run);
        }
        let command = quoted(&gate.run);
        context.notice(format!(
            "{command} failed beside other gates, so it is run again alone"
        ))?;
        let alone = self.run_as(context, gate, mode, Concurrency::Alone)?;
        if !has_failed(&alone.outcome) {
            context.warn(format!(
                "{command} failed beside other gates and passed alone; if they share a port or a \
                 database, choose it by ${SLOT_VARIABLE}"
            ))?;
        }
        Ok(alone)
    }

    /// Is like [`Self::run`], and says whether other gates may run meanwhile.
    pub fn run_as(
        &self,
        context: &StepContext,
        gate: &Gate,
        mode: GateMode,
        concurrency: Concurrency,
    ) -> OrHalt<GateRun> {
        let turn = GateTurn::wait(context, concurrency)?;
        let reports = self.expect_reports(gate)?;
        // A runner that only writes a report cannot be told to exit 0, so the chain is taken apart.
        let is_taken_apart = mode == GateMode::EveryPart
            || (mode == GateMode::PastFailingTests && reports.is_some());
        let mut ran = if is_taken_apart {
            self.run_parts(context, gate, mode)?
        } else {
            self.run_command(context, &gate.run, mode)?
        };

        let mut report_error = None;
        if let Some(reports) = reports {
            // The report replaces what was observed, which is dropped first to save memory.
            ran.results = None;
            match reports.read() {
                Ok(mut results) => {
                    results.extend(std::mem::take(&mut ran.excused));
                    ran.results = Some(results);
                }
                Err(error) if ran.has_exited_0() => {
                    ran.result = StepResult {
                        is_inconclusive: true,
                        output: ran.result.output,
                        ..StepResult::fail(format!("{} exited 0, but {error}", quoted(&gate.run)))
                    };
                    report_error = Some(error);
                }
                Err(_) => {}
            }
        }
        let status = if !ran.has_exited_0() {
            GateStatus::Failed
        } else if mode == GateMode::PastFailingTests && has_failures(ran.results.as_ref()) {
            ran.result = StepResult {
                exit: Some(1),
                output: ran.result.output,
                ..StepResult::fail(format!("{} has failing tests", quoted(&gate.run)))
            };
            GateStatus::OnlyTestsFailed
        } else {
            GateStatus::Passed
        };
        Ok(GateRun {
            outcome: GateOutcome {
                status,
                results: ran.results,
                follows_changes: ran.follows_changes,
                is_remembered: false,
            },
            result: ran.result,
            report_error,
            was_beside_others: turn.is_some_and(|turn| turn.was_shared()),
        })
    }

    /// Fails if the gate can be seen, without running it, to read another checkout.
    pub fn ensure_reads_this_checkout(&self, context: &StepContext, gate: &Gate) -> Result<()> {
        let folder = helper_folder(context);
        let setup = self.observer_setup(&gate.run, &folder, GateMode::Plain);
        let mut variables = context.launch_spec(Vec::new()).env;
        other_checkout::redirect_or_refuse(&gate.run, setup, &mut variables)
    }

    fn expect_reports(&self, gate: &Gate) -> Result<Option<JunitReports>> {
        if gate.reports.is_empty() {
            return Ok(None);
        }
        JunitReports::before_run(&self.root, &gate.reports).map(Some)
    }

    /// Runs the parts of a chain one by one. The result is that of the first part that fails, where
    /// `PastFailingTests` does not count a part that has just reported failing tests.
    fn run_parts(
        &self,
        context: &StepContext,
        gate: &Gate,
        mode: GateMode,
    ) -> OrHalt<ObservedCommand> {
        let mut whole = ObservedCommand {
            result: StepResult {
                exit: Some(0),
                ..StepResult::ok()
            },
            results: None,
            excused: TestResults::default(),
            follows_changes: false,
        };

        for command in chain::separate_commands(&gate.run) {
            let reports = self.expect_reports(gate)?;
            let part = self.run_command(context, &command, mode)?;
            // A known runner has exited 0 if it could, so any other exit code is something else's.
            let may_be_excused = mode == GateMode::PastFailingTests
                && !part.has_exited_0()
                && !part.result.is_inconclusive
                && part.results.is_none();
            let reported = reports
                .filter(|_| may_be_excused)
                .and_then(|reports| reports.read().ok());
            if has_failures(reported.as_ref()) {
                whole.result.output = part.result.output;
                whole.excused.extend(reported.unwrap_or_default());
            } else if whole.has_exited_0() && !part.has_exited_0() {
                whole.result = part.result;
            }
            whole.follows_changes |= part.follows_changes;
            if let Some(results) = part.results {
                whole.results.get_or_insert_default().extend(results);
            }
            if mode != GateMode::EveryPart && !whole.has_exited_0() {
                break;
            }
        }

        Ok(whole)
    }

    fn run_command(
        &self,
        context: &StepContext,
        command: &str,
        mode: GateMode,
    ) -> OrHalt<ObservedCommand> {
        let folder = helper_folder(context);
        files::remove_if_present(&folder)?;
        let changed_file = folder.join("changed");
        write_unread_list(&changed_file, &self.changed)?;

        let mut launch = context.launch_spec(process::check_argv(command));
        launch.folder = self.root.clone();
        launch.adjust_sandbox(|confinement| {
            confinement.move_to(&self.top);
            confinement.allow_writing(&folder);
        });
        launch.push_env(
            BASE_VARIABLE,
            self.base_commit.as_deref().unwrap_or_default(),
        );
        launch.push_env(CHANGED_VARIABLE, &changed_file);
        let setup = self.observer_setup(command, &folder, mode);
        other_checkout::redirect_or_refuse(command, setup, &mut launch.env)?;
        let mut observer = GateObserver::start(setup, &mut launch.env)?;
        let mut reader = LineReader::of_all_output(|line| observer.read_line(line));
        let finished = context.execute(&launch, Some(&mut reader))?;
        reader.finish();
        let observation = observer.finish().map_err(Halt::Error)?;
        let follows_changes = was_read(&changed_file)
            || command.contains(BASE_VARIABLE)
            || command.contains(CHANGED_VARIABLE);
        files::remove_if_present(&folder)?;

        refuse_unusable(command, &observation)?;
        Ok(ObservedCommand {
            result: command_result(command, finished)?,
            results: observation.results,
            excused: TestResults::default(),
            follows_changes,
        })
    }

    fn observer_setup<'a>(
        &'a self,
        command: &'a str,
        folder: &'a Path,
        mode: GateMode,
    ) -> ObserverSetup<'a> {
        ObserverSetup {
            command,
            root: &self.root,
            top: &self.top,
            other_tops: &self.other_tops,
            folder,
            keeps_going: mode == GateMode::PastFailingTests,
        }
    }
}

fn helper_folder(context: &StepContext) -> PathBuf {
    context.folder.file("gate")
}

/// Writes a path on each line, and dates the file's last reading back so that `was_read` can tell.
fn write_unread_list(file: &Path, paths: &[String]) -> Result<()> {
    let lines: String = paths.iter().map(|path| format!("{path}\n")).collect();
    files::write(file, git::to_os_path(&lines).as_os_str().as_encoded_bytes())?;
    let times = FileTimes::new().set_accessed(SystemTime::UNIX_EPOCH);
    File::open(file)
        .and_then(|opened| opened.set_times(times))
        .cannot("write", file)
}

fn was_read(file: &Path) -> bool {
    let accessed = file.metadata().and_then(|metadata| metadata.accessed());
    accessed.is_ok_and(|time| time != SystemTime::UNIX_EPOCH)
}

/// Fails if the gate can say nothing about this work, however often it is run.
fn refuse_unusable(command: &str, observation: &Observation) -> Result<()> {
    let command = quoted(command);
    if let Some(prompt) = &observation.watch_prompt {
        let prompt = text::truncate(&text::one_line(prompt), 100);
        let message = format!("{command} is in watch mode, so it would never exit: {prompt}");
        return Err(Error::new(ErrorKind::Command, message).hint(
            "Give the gate a form that exits, such as `CI=true npm test`, `jest --watchAll=false` \
             or `vitest run`, and resume with --reload.",
        ));
    }
    if !observation.foreign_files.is_empty() {
        let paths = observation
            .foreign_files
            .iter()
            .map(|file| file.to_string_lossy());
        let message = format!(
            "{command} reads another checkout, so it does not test this work: it loaded {}",
            text::list(paths, 3)
        );
        return Err(Error::new(ErrorKind::Command, message).hint(
            "An editable install or a link is the usual cause. Install the project from this \
             checkout (for a worktree, in `worktree.setup`), and resume with --reload.",
        ));
    }
    Ok(())
}
