//! Finds out whether `tests.strict` would work for a project, and would be quick.

use std::path::Path;
use std::time::{Duration, Instant};

use super::copy;
use super::trial::{self, TrialRun};
use super::verdict::{Verdict, failing_tests};
use crate::cli::gate_commands::{CommandRunner, GatePlace, GateRun};
use crate::process::ProcessEnd;
use crate::run::Project;
use crate::util::duration::HumanDuration;
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::text;

/// The checkout, its set-up and all the gates together must take less than this.
const TIME_LIMIT: Duration = Duration::from_secs(60);

/// Runs the set-up and the gates in a clean checkout of HEAD. Each gate comes with its run in the
/// copy of the user's checkout. The error says why `tests.strict` should stay off.
pub(super) fn try_clean_checkout(
    project: &Project,
    runner: &CommandRunner,
    setup: Option<&str>,
    gates: &[(&str, &TrialRun)],
) -> Result<()> {
    let repo = project.require_repo("it needs a clean checkout")?;
    repo.git().head()?.require_commit()?;
    let too_slow = || refusal(format!("it takes over {}", HumanDuration(TIME_LIMIT)));
    let started = Instant::now();
    let time_left = || TIME_LIMIT.saturating_sub(started.elapsed());

    let folder = runner.new_folder()?;
    let place = GatePlace {
        is_isolated: true,
        ..trial::place_in(project, folder.path())
    };
    copy::check_out_head(project, &place.top)?;
    if !place.root.is_dir() {
        return Err(refusal("the project is not committed yet".into()));
    }
    if let Some(setup) = setup {
        match runner.run_setup(setup, &place, time_left())?.end {
            ProcessEnd::Exited(0) => {}
            ProcessEnd::Exited(_) => return Err(refusal(format!("`{setup}` fails there"))),
            _ => return Err(too_slow()),
        }
    }
    for (command, earlier) in gates {
        let run = runner.run_gate(command, &place, time_left())?;
        if !run.observation.foreign_files.is_empty() {
            return Err(refusal(format!(
                "`{command}` reads your checkout from there"
            )));
        }
        match Verdict::of(&run) {
            Verdict::Passes => {}
            Verdict::Unfinished => return Err(too_slow()),
            Verdict::Red(_) if fails_as_before(&run, &place.top, earlier) => {}
            Verdict::Red(reason) | Verdict::CannotRun(reason) => {
                return Err(refusal(format!("`{command}` fails there: {reason}")));
            }
        }
    }
    Ok(())
}

fn refusal(reason: String) -> Error {
    Error::new(ErrorKind::Command, reason)
}

/// Compares the failing tests of two runs. Where no test is named, it compares all the output.
fn fails_as_before(run: &GateRun, top: &Path, earlier: &TrialRun) -> bool {
    let failing = failing_tests(run);
    let is_same_failure = if failing.is_empty() {
        comparable_output(run, top) == comparable_output(&earlier.run, &earlier.top)
    } else {
        failing == failing_tests(&earlier.run)
    };
    run.process.end == earlier.run.process.end && is_same_failure
}

/// Returns the output without the path of the checkout, and without times and other numbers.
fn comparable_output(run: &GateRun, top: &Path) -> String {
    let output = run.process.output.replace(&*top.to_string_lossy(), "");
    text::one_line(&output.replace(|c: char| c.is_ascii_digit(), ""))
}
