//! Running a backlog's commands, and never repeating one that may already have had its effect.

use std::ffi::OsString;
use std::io::Read;

use crate::language::definition::Outcome;
use crate::process;
use crate::steps::command::judge_exit;
use crate::steps::{Halt, OrHalt, StepContext};
use crate::util::error::IoContext;
use crate::util::{files, limits, secrets, text};

/// The command gets the moment between TERM and KILL to finish, and leaves word of how far it came.
const WITNESS: &str = r#"trap '' TERM INT HUP; : >"$0.began"; "$@" >"$0.out"; code=$?; echo $code >"$0.exit"; exit $code"#;

/// What it printed, or why it failed.
pub type Answer = Result<String, String>;

/// It runs in the user's checkout, where no item's work can have changed it.
pub fn ask(
    stage: &StepContext,
    command: &str,
    operand: Option<&str>,
    env: Vec<(String, OsString)>,
) -> OrHalt<Answer> {
    let script = if operand.is_some() {
        format!("{} \"$@\"", command.trim_end())
    } else {
        command.to_owned()
    };
    let shell = if files::on_path("bash") { "bash" } else { "sh" };
    let mut argv = process::shell(WITNESS);
    argv.push(stage.file("adapter").into());
    argv.extend(
        [shell, "-c", &script, shell]
            .into_iter()
            .chain(operand)
            .map(OsString::from),
    );
    let mut launch = stage.launch(argv);
    launch.folder = stage.checkout.to_owned();
    launch.env.extend(env);
    launch.env.push((
        "LOOP_REPEATABLE".into(),
        stage.file("adapter.repeatable").into(),
    ));
    launch
        .env
        .extend(process::own_program().map(|program| ("LOOPCRAFT_BIN".into(), program.into())));
    files::remove_if_present(&stage.file("adapter.exit"))?;
    let result = match stage
        .execute(&launch, None)
        .and_then(|finished| judge_exit(command, finished))
    {
        Err(Halt::Error(problem)) => return Ok(Err(problem.full_text())),
        other => other?,
    };
    let printed = printed(stage)?;
    Ok(if result.outcome == Outcome::Ok {
        printed
    } else {
        Err(text::paragraphs([result.reason.as_str(), &result.output]))
    })
}

/// For a command with an effect. One that was cut short runs again only if it has said that this is safe.
pub fn tell(
    stage: &StepContext,
    command: &str,
    mut env: Vec<(String, OsString)>,
) -> OrHalt<Answer> {
    let exit = std::fs::read_to_string(stage.file("adapter.exit")).unwrap_or_default();
    if exit.trim() == "0" {
        return printed(stage);
    }
    if stage.file("adapter.began").exists() {
        if !stage.file("adapter.repeatable").exists() {
            return Ok(Err(format!(
                "`{command}` was interrupted, and is not repeated because it may have taken effect"
            )));
        }
        env.push(("LOOP_REPEATED".into(), "1".into()));
    }
    ask(stage, command, None, env)
}

/// Also masks the file.
fn printed(stage: &StepContext) -> OrHalt<Answer> {
    let (file, mut bytes) = (stage.file("adapter.out"), Vec::new());
    if let Ok(opened) = std::fs::File::open(&file) {
        opened
            .take(limits::BACKLOG_BYTES as u64 + 1)
            .read_to_end(&mut bytes)
            .cannot("read", &file)?;
    }
    let text = secrets::mask(&encoding_rs::UTF_8.decode(&bytes).0);
    files::write_atomic(&file, &text)?;
    Ok(if bytes.len() > limits::BACKLOG_BYTES {
        Err(format!(
            "it printed more than the limit of {} MiB",
            limits::BACKLOG_BYTES >> 20
        ))
    } else {
        Ok(text)
    })
}
