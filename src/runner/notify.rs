//! The config's `notify` command. Nothing that it does can affect the run.

use std::time::Duration;

use super::session::Session;
use crate::evidence::WorkLog;
use crate::journal::RunEvent;
use crate::process::{self, End, Launch};
use crate::{secrets, text};

const PATIENCE: Duration = Duration::from_secs(10);

pub fn stopped(session: &Session, event: &RunEvent) {
    match event {
        RunEvent::Ended { ending: Some(ending), reason } => send(session, &ending.to_string(), reason),
        RunEvent::Paused { reason, .. } => send(session, "paused", reason),
        RunEvent::Waiting { question, .. } => send(session, "waiting", question),
        _ => {}
    }
}

pub fn item_blocked(session: &Session, reason: &str) {
    send(session, "item-blocked", reason);
}

fn send(session: &Session, event: &str, detail: &str) {
    let Some(command) = &session.pinned.config.notify else { return };
    let start = &session.start;
    let detail = text::clip(&text::one_line(&text::printable(&secrets::mask(detail))), 300);
    let message = format!("{} ({}) {event}{}{detail}", start.name, start.id, if detail.is_empty() { "" } else { ": " });
    let launch = Launch {
        argv: process::shell(command),
        folder: start.checkout.clone(),
        env: [("LOOPCRAFT_RUN", start.id.as_str()), ("LOOPCRAFT_EVENT", event), ("LOOPCRAFT_MESSAGE", &message)]
            .map(|(name, value)| (name.into(), value.into()))
            .into(),
        stdin: None,
        timeout: PATIENCE,
        idle: PATIENCE,
        log: session.top.folder.file("notify.log"),
        is_shielded: true,
    };
    if !session.supervisor.run(&launch, None).is_ok_and(|finished| finished.end == End::Exited(0)) {
        let _harmless = session.top.notice(format!("the `notify` command failed; see {}", launch.log.display()));
    }
}
