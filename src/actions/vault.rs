//! The `vault.*` actions.

use serde_json::json;

use super::Arguments;
use crate::definition::Outcome;
use crate::error::{Problem, Result};
use crate::machine::StepResult;
use crate::steps::{Halt, Performed, Stage};
use crate::vault::{Lesson, Locked, Vault};
use crate::{secrets, text};

const DEFAULT_HITS: usize = 5;
/// A note that scores less than this share of the best only has a word in common with the query.
const RELEVANT_SHARE: f64 = 0.3;

pub fn search(stage: &mut Stage, arguments: &Arguments) -> Performed<StepResult> {
    let Some(vault) = Vault::of(stage.vault_home) else {
        return Ok(StepResult::new(Outcome::Skipped, "there is no vault"));
    };
    let most = arguments.count("limit").unwrap_or(DEFAULT_HITS);
    let mut hits = vault.search(&arguments.text("query"), most);
    let best = hits.first().map_or(0.0, |hit| hit.score);
    hits.retain(|hit| hit.score >= best * RELEVANT_SHARE);
    let slugs: Vec<&str> = hits.iter().map(|hit| hit.slug.as_str()).collect();
    let notes: Vec<_> = hits.iter().map(|hit| json!({"slug": hit.slug, "title": hit.title, "path": hit.path, "verified": hit.verified, "body": text::head_and_tail(&hit.body, 2000, 2000)})).collect();
    let reason = if slugs.is_empty() { "no note is relevant".into() } else { text::list(&slugs, 5) };
    Ok(StepResult::new(Outcome::Ok, reason).with_data(json!({"notes": notes, "slugs": slugs})))
}

fn write<T>(stage: &mut Stage, change: impl FnOnce(&Locked) -> Result<T>) -> Performed<T> {
    let written = Vault::require(stage.vault_home).and_then(|vault| change(&vault.lock()?));
    stage.workspace.iter_mut().for_each(|workspace| workspace.invalidate());
    written.map_err(Halt::Error)
}

/// What is written to the vault is committed and shared.
fn clean(arguments: &Arguments, name: &str) -> String {
    text::printable(&secrets::mask(&arguments.text(name)))
}

pub fn ledger(stage: &mut Stage, arguments: &Arguments) -> Performed<StepResult> {
    write(stage, |vault| {
        let at = arguments
            .text("stage")
            .parse()
            .map_err(|_| Problem::new("`stage` must be fail, investigate, verify or distilled"))?;
        vault.set_stage(&clean(arguments, "symptom"), at, &arguments.text("note"))
    })?;
    Ok(StepResult::ok())
}

pub fn state(stage: &mut Stage, arguments: &Arguments) -> Performed<StepResult> {
    write(stage, |vault| {
        let section = arguments
            .text("section")
            .parse()
            .map_err(|_| Problem::new("`section` must be working, next, questions or decisions"))?;
        vault.hand_off(section, &arguments.text("key"), &clean(arguments, "text"))
    })?;
    Ok(StepResult::ok())
}

pub fn note(stage: &mut Stage, arguments: &Arguments) -> Performed<StepResult> {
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
    let slug = write(stage, |vault| vault.learn(&lesson))?;
    Ok(StepResult::new(Outcome::Ok, format!("[[{slug}]]{}", if lesson.is_verified { "" } else { ", as a hypothesis" }))
        .with_data(json!({"slug": slug})))
}
