//! `gates` and `tests.original`.

use serde_json::json;

use super::{Arguments, distinct};
use crate::language::definition::Outcome;
use crate::machine::StepResult;
use crate::steps::judge::quotable_diff;
use crate::steps::{OrHalt, StepContext, watching};
use crate::util::text;
use crate::workspace::WritePolicy;

pub fn gates(stage: &mut StepContext, arguments: &Arguments) -> OrHalt<StepResult> {
    let commands = distinct(
        arguments
            .texts("commands")
            .unwrap_or_else(|| stage.config.gates.clone()),
    );
    if commands.is_empty() {
        return Ok(StepResult::new(
            Outcome::Ok,
            "no gates are configured, so nothing was run",
        ));
    }
    let run = |stage: &mut StepContext| {
        let passed = || {
            (
                "",
                StepResult {
                    exit: Some(0),
                    ..StepResult::ok()
                },
            )
        };
        let (failed, result) = stage.first_failure(&commands)?.unwrap_or_else(passed);
        Ok(result.with_data(json!({"failed": failed})))
    };
    match stage.workspace {
        None => run(stage),
        Some(_) if arguments.flag("readonly") => watching::undone(stage, run),
        // Required or not, what gates leave behind is not work.
        Some(_) => watching::checked(stage, run),
    }
}

pub fn original_tests(stage: &mut StepContext, arguments: &Arguments) -> OrHalt<StepResult> {
    let gates = distinct(
        arguments
            .texts("gates")
            .unwrap_or_else(|| stage.config.gates.clone()),
    );
    let checks = distinct(arguments.texts("checks").unwrap_or_default());
    let (name, config) = (stage.name.clone(), stage.config);
    let since = Some(arguments.text("since")).filter(|tree| !tree.is_empty());
    let survey = stage.workspace()?.survey_tests(
        since.as_deref(),
        &config.tests.paths,
        &[gates.as_slice(), &checks].concat(),
    )?;

    let (mut failure, mut were_run) = (None, false);
    if survey.needs_rerun() && !(gates.is_empty() && checks.is_empty()) {
        // A check that fails on the work as it stands says nothing about the edits to the tests.
        let mut commands = gates;
        for check in checks {
            let (result, _) =
                watching::watched(stage, WritePolicy::Readonly, |stage| stage.shell(&check))?;
            commands.extend((result.outcome == Outcome::Ok).then_some(check));
        }
        stage.workspace()?.swap_in_original_tests(&name, &survey)?;
        let ran = stage.first_failure(&commands);
        stage.workspace()?.swap_back(&survey)?;
        (failure, were_run) = (ran?.map(|(_, result)| result), !commands.is_empty());
    }

    let mut findings: Vec<String> = survey
        .weakened
        .iter()
        .map(|(path, what)| format!("{path}: {what}"))
        .collect();
    let mut files: Vec<String> = survey
        .weakened
        .iter()
        .map(|(path, _)| path.clone())
        .collect();
    if let Some(failure) = &failure {
        let edited = (!survey.edited.is_empty())
            .then(|| format!("with {} as before the work", text::list(&survey.edited, 20)));
        let hidden = (!survey.hidden.is_empty()).then(|| {
            format!(
                "without {}, which the work keeps out of the commit",
                text::list(&survey.hidden, 20)
            )
        });
        findings.push(format!(
            "{}, {}",
            edited
                .into_iter()
                .chain(hidden)
                .collect::<Vec<_>>()
                .join(" and "),
            failure.reason
        ));
        files.extend(survey.edited.iter().chain(&survey.hidden).cloned());
    }
    if findings.is_empty() {
        let reason = match (survey.needs_rerun(), were_run) {
            (false, _) => "",
            (true, true) => "the original tests still pass",
            (true, false) => {
                let edited = text::list(survey.edited.iter().chain(&survey.hidden), 8);
                stage.warn(format!(
                    "{edited} changed, and with no gate the original tests could not be run"
                ))?;
                ""
            }
        };
        return Ok(StepResult::new(Outcome::Ok, reason));
    }
    files.sort();
    files.dedup();
    let diff_file = stage.file("diff");
    stage.workspace()?.diff_of(&files, &diff_file)?;
    let diff = quotable_diff(&diff_file)?
        .unwrap_or_else(|| format!("(too large to quote; read {})", diff_file.display()));
    let findings = text::head_and_tail(&findings.join("\n- "), 4000, 2000);
    let outcome = if arguments.flag("allow") {
        Outcome::Ok
    } else {
        Outcome::Fail
    };
    let mut result = StepResult::new(
        outcome,
        format!("the work changes the tests it is measured by:\n- {findings}"),
    )
    .with_data(json!({"files": files, "diff": diff}));
    result.output = failure.map(|failure| failure.output).unwrap_or_default();
    result.finding.tests_changed = files;
    Ok(result)
}
