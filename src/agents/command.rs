//! Calling a `cmd:` agent: any shell command that reads a prompt on stdin and prints a reply.

use std::ffi::{OsStr, OsString};
use std::ops::RangeInclusive;

use super::command_result::ResultFile;
use super::reply::{AgentFault, AgentReply, last_printed_line};
use super::request::AgentRequest;
use crate::process::{self, BoundedBuffer, LaunchSpec, Launcher, ProcessEnd, ProcessResult};
use crate::util::error::Result;
use crate::util::text;

/// The shell's exit codes for "cannot execute" and "not found".
pub(super) const CANNOT_RUN_EXIT_CODES: RangeInclusive<i32> = 126..=127;

pub(super) fn call(
    launcher: &dyn Launcher,
    script: &str,
    arguments: &[String],
    request: &AgentRequest,
    mut launch: LaunchSpec,
) -> Result<(ProcessResult, AgentReply)> {
    let script = fill_placeholders(script, request, &mut launch);
    if let Some(schema) = request.schema {
        launch.push_env("LOOPCRAFT_SCHEMA", request.write_schema(schema)?);
    }
    let result_file = ResultFile::offer(&mut launch)?;
    launch.argv = shell_argv_with(&script, arguments);

    let mut stdout = BoundedBuffer::default();
    let process = launcher.run(&launch, Some(&mut stdout))?;
    let text = stdout.text();
    let mut reply = AgentReply {
        error_if_unchanged: exit_fault(&process, &text),
        text,
        ..AgentReply::default()
    };
    result_file.add_to(&mut reply, &process);
    Ok((process, reply))
}

/// Returns the command line that runs `script` with `arguments` added at its end.
pub(super) fn shell_argv_with(script: &str, arguments: &[String]) -> Vec<OsString> {
    let mut argv = match arguments {
        [] => process::shell_argv(script),
        _ => process::shell_argv(&format!("{} \"$@\"", script.trim_end())),
    };
    // The first word after the script is the shell's `$0`.
    argv.push("sh".into());
    argv.extend(arguments.iter().map(OsString::from));
    argv
}

/// Replaces `{prompt_file}` and `{prompt}` in the script by variables, and sets those in `launch`.
/// The values go through the environment so that the shell never reads them as code.
fn fill_placeholders(script: &str, request: &AgentRequest, launch: &mut LaunchSpec) -> String {
    let mut script = script.to_owned();
    let mut fill = |placeholder: &str, variable: &str, value: &OsStr| {
        if script.contains(placeholder) {
            let expansion = text::shell_variable(variable);
            script = script
                .replace(&format!("'{placeholder}'"), &expansion)
                .replace(placeholder, &expansion);
            launch.push_env(variable, value);
        }
    };
    let file = request.prompt_file();
    fill("{prompt_file}", "LOOPCRAFT_PROMPT_FILE", file.as_ref());
    fill("{prompt}", "LOOPCRAFT_PROMPT", request.prompt.as_ref());
    script
}

/// Returns the fault that a non-zero exit code stands for.
fn exit_fault(process: &ProcessResult, reply: &str) -> Option<AgentFault> {
    let code = match process.end {
        ProcessEnd::Exited(code) if code != 0 => code,
        _ => return None,
    };
    let last_line =
        last_printed_line(process, reply).unwrap_or_else(|| "it printed nothing".into());
    let message = format!("the agent exited {code}: {last_line}");
    if CANNOT_RUN_EXIT_CODES.contains(&code) {
        let fix = "Check the `cmd:` command and PATH.".into();
        Some(AgentFault::Setup { message, fix })
    } else {
        Some(AgentFault::Transient(message))
    }
}
