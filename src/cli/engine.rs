//! What follows `run`, `resume` and `answer`: questions on a terminal, the summary, or going into the background.

use std::fs::OpenOptions;
use std::io::{Read, Seek, SeekFrom};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::time::Duration;

use super::{Exit, prompt};
use crate::error::{IoContext, Result};
use crate::journal::RunFolder;
use crate::runner::{self, Resume, Status, Stopped};
use crate::view::summary::Summary;
use crate::{process, view};

pub fn conclude(folder: &RunFolder, mut stopped: Stopped, as_json: bool) -> Result<Exit> {
    loop {
        stopped.unrecorded.iter().for_each(view::problem);
        let summary = Summary::read(folder)?;
        let can_ask = summary.status == Status::Waiting && process::has_terminal();
        match can_ask.then(|| prompt::choose(&summary.reason, &summary.choices)).flatten() {
            Some(answer) => {
                stopped = runner::resume(
                    folder,
                    Resume { answer: Some(answer), ..Resume::default() },
                    view::progress::observer(),
                )?
            }
            None => {
                report(&summary, as_json);
                let signal = stopped.signal.or(process::interruption().filter(|_| can_ask));
                return Ok(
                    signal.map_or(if summary.was_declined { Exit::Usage } else { summary.status.into() }, Exit::Signal)
                );
            }
        }
    }
}

pub fn report(summary: &Summary, as_json: bool) {
    if as_json {
        view::err(summary.render());
        view::out_json(summary);
    } else {
        view::out(summary.render());
    }
}

/// Hands the run to `loopcraft resume WORDS` in a session of its own, and waits until that has taken it up.
pub fn detach(folder: &RunFolder, words: &[String], as_json: bool) -> Result<Exit> {
    let log_path = folder.file("engine.log");
    let resumes = || {
        let journal = std::fs::File::open(folder.journal()).map(std::io::BufReader::new);
        journal.map_or(0, |journal| {
            std::io::BufRead::split(journal, b'\n')
                .map_while(std::result::Result::ok)
                .filter(|line| line.windows(17).any(|part| part == br#""event":"resumed""#))
                .count()
        })
    };
    let hand_over = || -> std::io::Result<Option<String>> {
        let mut log = OpenOptions::new().create(true).append(true).read(true).open(&log_path)?;
        let (logged, before) = (log.metadata()?.len(), resumes());
        let mut command = Command::new(std::env::current_exe()?);
        command.arg("resume").args(words).stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log.try_clone()?);
        // SAFETY: `setsid` is async-signal-safe and touches no memory.
        unsafe { command.pre_exec(|| Ok(rustix::process::setsid().map(drop)?)) };
        let mut child = command.spawn()?;
        while resumes() == before {
            if let Some(status) = child.try_wait()? {
                let mut said = String::new();
                log.seek(SeekFrom::Start(logged)).and_then(|_| log.read_to_string(&mut said))?;
                return Ok((status.code() == Some(2)).then_some(said));
            }
            std::thread::sleep(Duration::from_millis(10));
        }
        Ok(None)
    };
    if let Some(refusal) = hand_over().cannot("start", "the engine in the background")? {
        view::err(refusal.trim_end());
        return Ok(Exit::Usage);
    }
    report(&Summary::read(folder)?, as_json);
    Ok(Exit::Done)
}
