//! `checklist.list`, `checklist.next` and `checklist.mark`.

use serde_json::json;

use super::Arguments;
use crate::journal::RunEvent;
use crate::language::definition::Outcome;
use crate::machine::StepResult;
use crate::steps::{Halt, OrHalt, StepContext};
use crate::tasks::checklist::{Checklist, Mark, Task};
use crate::util::error::Error;
use crate::util::files::TextFile;
use crate::util::text;

fn selected<'l>(
    list: &'l Checklist,
    arguments: &Arguments,
) -> crate::util::error::Result<Vec<&'l Task>> {
    let names = |key| arguments.texts(key).unwrap_or_default();
    list.selected(&names("sections"), &names("skip_sections"))
}

fn marked<'l>(tasks: &[&'l Task], mark: Mark) -> Vec<&'l Task> {
    tasks
        .iter()
        .copied()
        .filter(|task| task.mark == mark)
        .collect()
}

/// Only a file that is itself in the project can be guarded, and told from the work.
fn in_project(stage: &StepContext, path: &str) -> crate::util::error::Result<std::path::PathBuf> {
    let file = stage.root.join(path);
    match file.canonicalize() {
        Ok(real) if real != file || !real.starts_with(stage.root) => Err(Error::untyped(format!(
            "{path} is a link, or is not inside the project"
        ))
        .hint("Name the file itself, from the project's root.")),
        _ => Ok(file),
    }
}

/// A file that cannot be read, or a section that is not in it, is its `fail`.
pub fn list(stage: &mut StepContext, arguments: &Arguments) -> OrHalt<StepResult> {
    let path = arguments.text("path");
    let source = if path.is_empty() {
        Ok(arguments.text("text"))
    } else {
        in_project(stage, &path)
            .and_then(|file| TextFile::read(&file))
            .map(|document| document.text)
    };
    let read = source.and_then(|source| {
        let list = Checklist::parse(&source);
        let none = (list.tasks.is_empty() && !path.is_empty()).then(|| {
            "it holds no task; write them as `- [ ] What to do | verify: COMMAND`".to_owned()
        });
        Ok((
            json!(marked(&selected(&list, arguments)?, Mark::Open)),
            list.warnings
                .iter()
                .cloned()
                .chain(none)
                .collect::<Vec<_>>(),
        ))
    });
    let (tasks, warnings) = match read {
        Ok(read) => read,
        Err(problem) => return Ok(StepResult::fail(problem.full_text())),
    };
    for warning in warnings.iter().take(20) {
        stage.notice(format!(
            "{}: {warning}",
            if path.is_empty() { "the text" } else { &path }
        ))?;
    }
    Ok(StepResult::new(
        Outcome::Ok,
        text::count(tasks.as_array().map_or(0, Vec::len), "open task"),
    )
    .with_data(json!({"tasks": tasks})))
}

pub fn next(stage: &mut StepContext, arguments: &Arguments) -> OrHalt<StepResult> {
    let document = TextFile::read(&stage.root.join(arguments.text("path"))).map_err(Halt::Error)?;
    let list = Checklist::parse(&document.text);
    let all = selected(&list, arguments).map_err(Halt::Error)?;
    let (open, of, blocked) = (
        marked(&all, Mark::Open),
        all.len(),
        marked(&all, Mark::Blocked).len(),
    );
    stage.host.record(RunEvent::Counted {
        done: of - open.len(),
        of,
    })?;
    let has_check = |task: &&Task| {
        arguments.flag("done_checks") && task.mark == Mark::Done && !task.check.is_empty()
    };
    let done_checks = super::distinct(
        list.tasks
            .iter()
            .filter(has_check)
            .map(|task| task.check.clone())
            .collect(),
    );
    let unchecked = open
        .iter()
        .find(|task| task.check.is_empty())
        .map_or("", |task| &task.title);
    let data = json!({"task": open.first().map_or(json!({}), |task| json!(task)), "left": open.len(), "blocked": blocked, "done_checks": done_checks, "unchecked": unchecked});
    Ok(StepResult::new(
        Outcome::Ok,
        open.first().map_or("no task is open", |task| &task.title),
    )
    .with_data(data))
}

pub fn mark(stage: &mut StepContext, arguments: &Arguments) -> OrHalt<StepResult> {
    let path = stage.root.join(arguments.text("path"));
    let mark = arguments
        .text("as")
        .parse()
        .map_err(|_| Halt::Error(Error::untyped("`as` must be open, done or blocked")))?;
    let mut document = TextFile::read(&path).map_err(Halt::Error)?;
    let Some(marked) = Checklist::parse(&document.text).marked(
        &arguments.text("id"),
        mark,
        &crate::util::secrets::mask(&arguments.text("reason")),
    ) else {
        return Ok(StepResult::fail(format!(
            "the task is no longer in {}",
            arguments.text("path")
        )));
    };
    document.text = marked;
    document.write(&path)?;
    stage.touched(&path);
    Ok(StepResult::ok())
}
