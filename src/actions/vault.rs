//! The `vault.*` actions.

use serde_json::json;

use super::Arguments;
use crate::journal::RunEvent;
use crate::language::definition::Outcome;
use crate::machine::StepResult;
use crate::memory::{Lesson, Vault, VaultEdit};
use crate::steps::{Halt, OrHalt, StepContext};
use crate::util::error::Error;
use crate::util::{secrets, text};

const DEFAULT_HITS: usize = 5;
/// A note that scores less than this share of the best only has a word in common with the query.
const RELEVANT_SHARE: f64 = 0.3;

pub fn search(stage: &mut StepContext, arguments: &Arguments) -> OrHalt<StepResult> {
    let Some(vault) = Vault::of(stage.vault_home) else {
        return Ok(StepResult::new(Outcome::Skipped, "there is no vault"));
    };
    let most = arguments.count("limit").unwrap_or(DEFAULT_HITS);
    let mut hits = vault.search(&arguments.text("query"), most);
    let best = hits.first().map_or(0.0, |hit| hit.score);
    hits.retain(|hit| hit.score >= best * RELEVANT_SHARE);
    let slugs: Vec<&str> = hits.iter().map(|hit| hit.slug.as_str()).collect();
    let notes: Vec<_> = hits.iter().map(|hit| json!({"slug": hit.slug, "title": hit.title, "path": hit.path, "verified": hit.verified, "body": text::head_and_tail(&hit.body, 2000, 2000)})).collect();
    let reason = if slugs.is_empty() {
        "no note is relevant".into()
    } else {
        text::list(&slugs, 5)
    };
    Ok(StepResult::new(Outcome::Ok, reason).with_data(json!({"notes": notes, "slugs": slugs})))
}

fn write(stage: &mut StepContext, edit: VaultEdit) -> OrHalt<String> {
    let written = Vault::require(stage.vault_home).and_then(|vault| vault.lock()?.apply(&edit));
    stage
        .workspace
        .iter_mut()
        .for_each(|workspace| workspace.invalidate());
    let slug = written.map_err(Halt::Error)?;
    stage.host.record(RunEvent::Learned {
        edit,
        slug: slug.clone(),
    })?;
    Ok(slug)
}

fn word<T: std::str::FromStr>(arguments: &Arguments, name: &str, choices: &str) -> OrHalt<T> {
    arguments
        .text(name)
        .parse()
        .map_err(|_| Halt::Error(Error::untyped(format!("`{name}` must be {choices}"))))
}

/// What is written to the vault is committed and shared.
fn clean(arguments: &Arguments, name: &str) -> String {
    text::printable(&secrets::mask(&arguments.text(name)))
}

pub fn ledger(stage: &mut StepContext, arguments: &Arguments) -> OrHalt<StepResult> {
    let at = word(arguments, "stage", "fail, investigate, verify or distilled")?;
    write(
        stage,
        VaultEdit::Ledger {
            symptom: clean(arguments, "symptom"),
            stage: at,
            note: arguments.text("note"),
        },
    )?;
    Ok(StepResult::ok())
}

pub fn state(stage: &mut StepContext, arguments: &Arguments) -> OrHalt<StepResult> {
    let section = word(
        arguments,
        "section",
        "working, next, questions or decisions",
    )?;
    write(
        stage,
        VaultEdit::State {
            section,
            key: arguments.text("key"),
            text: clean(arguments, "text"),
        },
    )?;
    Ok(StepResult::ok())
}

pub fn note(stage: &mut StepContext, arguments: &Arguments) -> OrHalt<StepResult> {
    let list = |name| arguments.texts(name).unwrap_or_default();
    let lesson = Lesson {
        title: clean(arguments, "title"),
        category: arguments.text("category"),
        tags: list("tags"),
        symptom: clean(arguments, "symptom"),
        body: clean(arguments, "body"),
        is_verified: arguments.flag("verified"),
        sources: list("sources"),
        into: arguments.text("into"),
        related: list("related"),
    };
    let slug = write(stage, VaultEdit::Note(lesson.clone()))?;
    Ok(StepResult::new(
        Outcome::Ok,
        format!(
            "[[{slug}]]{}",
            if lesson.is_verified {
                ""
            } else {
                ", as a hypothesis"
            }
        ),
    )
    .with_data(json!({"slug": slug})))
}
