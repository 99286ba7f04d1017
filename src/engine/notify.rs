//! Commands that are not steps: the config's `notify`, and a workflow's `when`. If one fails, the
//! run goes on.

use std::path::Path;
use std::time::Duration;

use super::environment::Engine;
use crate::journal::RunEvent;
use crate::language::template::ShellScript;
use crate::process::{self, LaunchSpec, Launcher, ProcessEnd};
use crate::util::error::Result;
use crate::util::{secrets, text};
use crate::workspace::WorkLog;

const COMMAND_TIMEOUT: Duration = Duration::from_secs(10);
const LONGEST_DETAIL: usize = 300;

/// Tells the user that the engine has stopped with this `event`, if they need to know.
pub fn stopped(engine: &Engine, event: &RunEvent) {
    match event {
        RunEvent::Ended {
            ending: Some(ending),
            reason,
        } => send(engine, &ending.to_string(), reason),
        RunEvent::Paused { reason, .. } => send(engine, "paused", reason),
        RunEvent::Waiting { question, .. } => send(engine, "waiting", question),
        _ => {}
    }
}

pub fn item_blocked(engine: &Engine, reason: &str) {
    send(engine, "item-blocked", reason);
}

fn send(engine: &Engine, event: &str, detail: &str) {
    let Some(command) = &engine.pinned.config.notify else {
        return;
    };
    let start = &engine.start;
    let detail = text::one_line(&text::printable(&secrets::mask(detail)));
    let mut message = format!("{} ({}) {event}", start.name, start.id);
    if !detail.is_empty() {
        message += &format!(": {}", text::truncate(&detail, LONGEST_DETAIL));
    }
    let script = ShellScript {
        text: command.clone(),
        has_inserted_code: false,
        values: vec![
            ("LOOPCRAFT_RUN".into(), start.id.to_string()),
            ("LOOPCRAFT_EVENT".into(), event.to_owned()),
            ("LOOPCRAFT_MESSAGE".into(), message),
        ],
    };
    run_command(engine, "notify", Ok(script), &start.checkout);
}

/// Runs `script` briefly in `folder`, even if the engine has been interrupted. If the script could
/// not be rendered, or fails, that is only a notice.
pub fn run_command(engine: &Engine, name: &str, script: Result<ShellScript>, folder: &Path) {
    let log = engine.top.folder.file("notify.log");
    let result = script.and_then(|script| {
        let masked = |(name, value): (String, String)| (name, secrets::mask(&value).into());
        let launch = LaunchSpec {
            argv: process::shell_argv(&script.text),
            folder: folder.to_owned(),
            env: script.values.into_iter().map(masked).collect(),
            stdin: None,
            timeout: COMMAND_TIMEOUT,
            idle_timeout: COMMAND_TIMEOUT,
            log: log.clone(),
            ignores_signals: true,
            may_change_files: true,
            confinement: None,
        };
        engine.supervisor.run(&launch, None)
    });
    let detail = match result {
        Ok(result) if result.end == ProcessEnd::Exited(0) => return,
        Ok(_) => format!("see {}", log.display()),
        Err(error) => error.message,
    };
    // If the journal cannot be written, the next step finds that out.
    let _ = engine
        .top
        .notice(format!("the `{name}` command failed; {detail}"));
}
