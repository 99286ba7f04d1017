//! `judge` states: a fresh agent, the rubric and the diff.

use std::path::Path;

use serde_json::json;

use super::agent_call::{self, ASKS, Call};
use super::verdict::{self, Grade, Graded, Numbered, Verdict};
use super::watching::checked;
use super::{Halt, OrHalt, StepContext, frame};
use crate::gates::rubric::Rubric;
use crate::language::definition::Outcome;
use crate::machine::StepResult;
use crate::util::error::{Error, IoContext, Result};
use crate::util::json::Json;
use crate::util::secrets::StreamMask;
use crate::util::{limits, text};
use crate::workspace::WritePolicy;

pub fn perform(
    stage: &mut StepContext,
    prompt: &str,
    role: &str,
    names: &[String],
) -> OrHalt<StepResult> {
    let rubrics: Vec<&Rubric> = names
        .iter()
        .map(|name| stage.rubrics.get(name))
        .collect::<Result<_>>()
        .map_err(Halt::Error)?;
    let all = rubrics.iter().flat_map(|rubric| {
        rubric
            .criteria
            .iter()
            .map(|criterion| (rubric.name.as_str(), criterion))
    });
    let criteria: Vec<Numbered> = all
        .zip(1..)
        .map(|((rubric, criterion), id)| Numbered {
            id,
            rubric,
            criterion,
        })
        .collect();
    let judge = format!("{}#{}", stage.job.workflow, stage.job.state);

    let mut by_engine = Vec::new();
    if criteria
        .iter()
        .any(|numbered| !numbered.criterion.commands.is_empty())
    {
        let ran = checked(stage, |stage| {
            by_engine = run_criteria(stage, &criteria)?;
            Ok(StepResult::ok())
        })?;
        if ran.outcome != Outcome::Ok {
            return Ok(ran);
        }
        if by_engine.iter().any(|graded| graded.verdict == Grade::Fail) {
            let verdict = Verdict {
                criteria_met: false,
                reason: "a criterion's command failed".into(),
                criteria: by_engine,
            };
            return Ok(StepResult {
                work: ran.work,
                ..verdict.into_result(&criteria, judge)
            });
        }
    }

    let (work, diff_file) = (stage.workspace()?.work()?.tree, stage.file("diff"));
    stage.workspace()?.write_diff(&work, &diff_file)?;
    let is_asked = |numbered: &&Numbered| numbered.criterion.commands.is_empty();
    let shown = |rubric: &&Rubric| {
        let own = criteria
            .iter()
            .filter(|numbered| numbered.rubric == rubric.name);
        let own: Vec<Json> = own
            .map(|numbered| json!({"id": numbered.id, "text": numbered.criterion.text, "asked": is_asked(&numbered)}))
            .collect();
        json!({"name": rubric.name, "notes": rubric.notes, "criteria": own})
    };
    let asked: Vec<usize> = criteria
        .iter()
        .filter(is_asked)
        .map(|numbered| numbered.id)
        .collect();
    let schema = verdict::schema(!asked.is_empty());
    let mut values = json!({
        "prompt": prompt.trim(), "rubrics": rubrics.iter().map(shown).collect::<Vec<_>>(), "asked": asked,
        "diff": quotable_diff(&diff_file)?, "diff_file": diff_file.to_string_lossy(), "complaint": "",
    });
    for _ in 0..ASKS {
        let prompt = frame("judge", &values)?;
        let answered = agent_call::call(
            stage,
            &Call {
                role,
                prompt: &prompt,
                schema: Some(&schema),
                stance: WritePolicy::Readonly,
            },
        )?;
        let read = match answered.aftermath.changed.as_slice() {
            [] => agent_call::answer(&answered.reply, &prompt, &verdict::KEYS)
                .and_then(|answer| Verdict::read(answer, &criteria, &by_engine)),
            changed => Err(format!(
                "the judge changed {}, which was undone",
                text::list(changed, 8)
            )),
        };
        match read {
            // The user may have changed the work while an outage was waited out; the verdict is for what was shown.
            Ok(verdict) => {
                return Ok(StepResult {
                    work: Some(work),
                    ..verdict.into_result(&criteria, judge)
                });
            }
            Err(why) => {
                stage.notice(format!("the judge's reply is void: {why}"))?;
                values["complaint"] = why.into();
            }
        }
    }
    let message = format!(
        "the judge gave no verdict in {ASKS} tries: {}",
        values["complaint"].as_str().unwrap_or_default()
    );
    Err(Halt::Error(Error::untyped(message).hint(
        "`loopcraft logs` shows its replies; --judge names another judge.",
    )))
}

fn run_criteria(stage: &StepContext, criteria: &[Numbered]) -> OrHalt<Vec<Graded>> {
    let grade = |numbered: &Numbered| {
        let commands = &numbered.criterion.commands;
        let (verdict, evidence) = match stage.first_failure(commands)? {
            None => (Grade::Pass, format!("`{}` exited 0", commands.join("`, `"))),
            Some((_, failed)) => (
                Grade::Fail,
                text::paragraphs([failed.reason.as_str(), &failed.output]),
            ),
        };
        Ok(Graded {
            id: numbered.id,
            verdict,
            evidence,
        })
    };
    criteria
        .iter()
        .filter(|numbered| !numbered.criterion.commands.is_empty())
        .map(grade)
        .collect()
}

/// Masks the diff in place, and gives its text unless it is too large for a prompt.
pub fn quotable_diff(file: &Path) -> Result<Option<String>> {
    let mask = || -> std::io::Result<u64> {
        use std::io::{BufRead, Write};
        let mut reader = std::io::BufReader::new(std::fs::File::open(file)?);
        std::fs::remove_file(file)?;
        let (mut masked, mut mask) = (std::fs::File::create(file)?, StreamMask::default());
        while let length @ 1.. = reader.fill_buf()?.len() {
            masked.write_all(&mask.push(reader.buffer()))?;
            reader.consume(length);
        }
        masked.write_all(&mask.finish())?;
        Ok(masked.metadata()?.len())
    };
    if mask().cannot("write", file)? > limits::INLINE_DIFF_BYTES as u64 {
        return Ok(None);
    }
    Ok(Some(
        String::from_utf8_lossy(&std::fs::read(file).cannot("read", file)?)
            .replace('\0', "\u{fffd}"),
    ))
}
