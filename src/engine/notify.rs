//! The config's `notify` command, and others that run beside the steps. Their failure is harmless.

use std::path::Path;
use std::time::Duration;

use super::recorder::Recorder;
use super::runner::Runner;
use crate::journal::RunEvent;
use crate::language::template::ShellScript;
use crate::process::{self, LaunchSpec, Launcher, ProcessEnd, Supervisor};
use crate::util::error::Result;
use crate::util::{secrets, text};
use crate::workspace::WorkLog;

const PATIENCE: Duration = Duration::from_secs(10);

pub fn stopped(session: &Runner, event: &RunEvent) {
    match event {
        RunEvent::Ended {
            ending: Some(ending),
            reason,
        } => send(session, &ending.to_string(), reason),
        RunEvent::Paused { reason, .. } => send(session, "paused", reason),
        RunEvent::Waiting { question, .. } => send(session, "waiting", question),
        _ => {}
    }
}

pub fn item_blocked(session: &Runner, reason: &str) {
    send(session, "item-blocked", reason);
}

fn send(session: &Runner, event: &str, detail: &str) {
    let Some(command) = &session.pinned.config.notify else {
        return;
    };
    let start = &session.start;
    let detail = text::clip(
        &text::one_line(&text::printable(&secrets::mask(detail))),
        300,
    );
    let message = format!(
        "{} ({}) {event}{}{detail}",
        start.name,
        start.id,
        if detail.is_empty() { "" } else { ": " }
    );
    let values = [
        ("LOOPCRAFT_RUN", start.id.as_str()),
        ("LOOPCRAFT_EVENT", event),
        ("LOOPCRAFT_MESSAGE", &message),
    ];
    let script = ShellScript {
        text: command.clone(),
        values: values
            .map(|(name, value)| (name.into(), value.into()))
            .into(),
    };
    aside(
        session.supervisor,
        session.top,
        "notify",
        Ok(script),
        &start.checkout,
    );
}

/// Runs a command that is no step: briefly, to its end, and with only a notice if it fails.
pub fn aside(
    supervisor: &Supervisor,
    top: &Recorder,
    name: &str,
    script: Result<ShellScript>,
    folder: &Path,
) {
    let log = top.folder.file("notify.log");
    let ran = script.and_then(|ShellScript { text, values }| {
        let env = values
            .into_iter()
            .map(|(name, value)| (name, secrets::mask(&value).into()))
            .collect();
        let launch = LaunchSpec {
            argv: process::shell(&text),
            folder: folder.to_owned(),
            env,
            stdin: None,
            timeout: PATIENCE,
            idle: PATIENCE,
            log: log.clone(),
            is_shielded: true,
        };
        supervisor.run(&launch, None)
    });
    let detail = match ran {
        Ok(finished) if finished.end == ProcessEnd::Exited(0) => return,
        Ok(_) => format!("see {}", log.display()),
        Err(problem) => problem.message,
    };
    let _harmless = top.notice(format!("the `{name}` command failed; {detail}"));
}
