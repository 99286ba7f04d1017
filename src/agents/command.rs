//! `cmd:`, for any other agent: the prompt on stdin, the reply on stdout.

use super::{AgentFault, AgentReply, AgentRequest};
use crate::process::{self, BoundedBuffer, LaunchSpec, Launcher, ProcessEnd, ProcessResult};
use crate::util::error::Result;

const PLACEHOLDERS: [(&str, &str); 2] = [
    ("{prompt_file}", "LOOPCRAFT_PROMPT_FILE"),
    ("{prompt}", "LOOPCRAFT_PROMPT"),
];
/// The shell's codes for "cannot execute" and "not found".
const NO_SUCH_PROGRAM: std::ops::RangeInclusive<i32> = 126..=127;

pub fn call(
    supervisor: &dyn Launcher,
    script: &str,
    arguments: &[String],
    request: &AgentRequest,
    mut launch: LaunchSpec,
) -> Result<(ProcessResult, AgentReply)> {
    let mut script = script.to_owned();
    for ((placeholder, variable), value) in PLACEHOLDERS
        .into_iter()
        .zip([request.file("prompt.md").into(), request.prompt.into()])
    {
        if script.contains(placeholder) {
            // Through the environment, so that the text is never read as shell.
            let word = format!("${{{variable}+\"${variable}\"}}");
            script = script
                .replace(&format!("'{placeholder}'"), &word)
                .replace(placeholder, &word);
            launch.env.push((variable.into(), value));
        }
    }
    launch.env.extend(
        request
            .write_schema()?
            .map(|file| ("LOOPCRAFT_SCHEMA".into(), file.into())),
    );
    if !arguments.is_empty() {
        script = format!("{} \"$@\"", script.trim_end());
    }
    launch.argv = process::shell(&script)
        .into_iter()
        .chain(["sh".into()])
        .chain(arguments.iter().map(Into::into))
        .collect();

    let mut stdout = BoundedBuffer::default();
    let finished = supervisor.run(&launch, Some(&mut stdout))?;
    let text = stdout.text();
    let doubt = match finished.end {
        ProcessEnd::Exited(0) => None,
        ProcessEnd::Exited(code) => {
            let last_line =
                super::last_line(&finished, &text).unwrap_or_else(|| "it printed nothing".into());
            let message = format!("the agent exited {code}: {last_line}");
            Some(if NO_SUCH_PROGRAM.contains(&code) {
                AgentFault::Setup {
                    message,
                    fix: "Check the `cmd:` command and PATH.".into(),
                }
            } else {
                AgentFault::Transient(message)
            })
        }
        _ => None,
    };
    Ok((
        finished,
        AgentReply {
            text,
            error_if_unchanged: doubt,
            ..AgentReply::default()
        },
    ))
}
