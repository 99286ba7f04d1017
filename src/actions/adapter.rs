//! Runs an adapter's commands, and never repeats one that may already have had its effect.

use std::ffi::OsString;
use std::io::Read;

use serde::de::DeserializeOwned;

use crate::actions::result::{ActionFailure, OrFail};
use crate::language::definition::Outcome;
use crate::process::{self, LaunchSpec};
use crate::steps::command::command_result;
use crate::steps::{Halt, StepContext};
use crate::util::error::{IoContext, Result};
use crate::util::{files, limits, secrets, text};

/// The shell script that runs each command and records how far it came, in files whose names start
/// with `$0`. It ignores TERM, so that the command has the time until KILL to finish.
const WRAPPER_SCRIPT: &str = concat!(
    r#"trap '' TERM INT HUP; : >"$0.began"; "$@" >"$0.out"; "#,
    r#"code=$?; echo $code >"$0.exit"; exit $code"#,
);

/// Runs a command, with `operand` as its last argument, and returns what it printed.
pub fn run(
    context: &StepContext,
    command: &str,
    operand: Option<&str>,
    env: Vec<(String, OsString)>,
) -> OrFail<String> {
    let launch = launch_spec(context, command, operand, env);
    files::remove_if_present(&context.step_file("adapter.exit"))?;
    let result = context
        .execute(&launch, None)
        .and_then(|finished| command_result(command, finished));
    let result = match result {
        Err(Halt::Error(error)) => return Err(ActionFailure::fail_with(error)),
        other => other?,
    };
    // The output of a command that failed has to be masked too.
    let output = mask_and_read_output(context)?;
    if result.outcome != Outcome::Ok {
        let reason = text::paragraphs([result.reason.as_str(), &result.output]);
        return Err(ActionFailure::Fail(reason));
    }
    output.ok_or_else(too_much_output)
}

/// Runs a command that only looks, and reads the JSON that it prints.
pub fn read_json<T: DeserializeOwned>(
    context: &StepContext,
    command: &str,
    operand: Option<&str>,
) -> OrFail<T> {
    let output = run(context, command, operand, Vec::new())?;
    serde_json::from_str(&output).map_err(|error| {
        let excerpt = text::truncate(&text::one_line(&output), 200);
        ActionFailure::Fail(format!(
            "`{command}` did not print what was asked for ({error}): {excerpt}"
        ))
    })
}

/// Runs a command that has an effect, and returns what it printed.
///
/// A command that has already passed in this step is not run again. One that was interrupted runs
/// again only if it said that this is safe, by creating the file `$LOOP_REPEATABLE`.
pub fn run_at_most_once(
    context: &StepContext,
    command: &str,
    operand: Option<&str>,
    mut env: Vec<(String, OsString)>,
) -> OrFail<String> {
    let exit_code = std::fs::read_to_string(context.step_file("adapter.exit")).unwrap_or_default();
    if exit_code.trim() == "0" {
        return mask_and_read_output(context)?.ok_or_else(too_much_output);
    }
    if context.step_file("adapter.began").exists() {
        if !context.step_file("adapter.repeatable").exists() {
            return Err(ActionFailure::Fail(format!(
                "`{command}` was interrupted, and is not repeated because it may have taken effect"
            )));
        }
        env.push(("LOOP_REPEATED".into(), "1".into()));
    }
    run(context, command, operand, env)
}

fn launch_spec(
    context: &StepContext,
    command: &str,
    operand: Option<&str>,
    env: Vec<(String, OsString)>,
) -> LaunchSpec {
    let script = match operand {
        Some(_) => format!("{} \"$@\"", command.trim_end()),
        None => command.to_owned(),
    };
    let shell = if files::is_on_path("bash") {
        "bash"
    } else {
        "sh"
    };
    let mut argv = process::shell_argv(WRAPPER_SCRIPT);
    argv.push(context.step_file("adapter").into());
    argv.extend([shell, "-c", &script, shell].map(OsString::from));
    argv.extend(operand.map(OsString::from));

    let mut launch = context.launch_spec(argv);
    // The command runs in the user's checkout, where no item's work can have changed it.
    launch.folder = context.checkout.to_owned();
    // It needs the tracker's token, which the sandbox hides.
    launch.confinement = None;
    launch.env.extend(env);
    let repeatable_file = context.step_file("adapter.repeatable");
    launch
        .env
        .push(("LOOP_REPEATABLE".into(), repeatable_file.into()));
    if let Ok(program) = process::own_program() {
        launch.env.push(("LOOPCRAFT_BIN".into(), program.into()));
    }
    launch
}

/// Masks secrets in the file of the command's output. Returns its text unless it is too large.
fn mask_and_read_output(context: &StepContext) -> Result<Option<String>> {
    let file = context.step_file("adapter.out");
    let mut bytes = Vec::new();
    if let Ok(opened) = std::fs::File::open(&file) {
        opened
            .take(limits::BACKLOG_BYTES as u64 + 1)
            .read_to_end(&mut bytes)
            .cannot("read", &file)?;
    }
    let text = secrets::mask(&encoding_rs::UTF_8.decode(&bytes).0);
    files::write_atomic(&file, &text)?;
    Ok((bytes.len() <= limits::BACKLOG_BYTES).then_some(text))
}

fn too_much_output() -> ActionFailure {
    ActionFailure::Fail(format!(
        "it printed more than the limit of {} MiB",
        limits::BACKLOG_BYTES >> 20
    ))
}
