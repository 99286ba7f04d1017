//! What a run's inputs say before the run has a place: its `inputs_from` file, and its `defaults.dir`.

use std::sync::Arc;

use super::pin;
use crate::config::Config;
use crate::engine::runner;
use crate::language::check::Program;
use crate::language::definition::{self, NodeValue};
use crate::machine::{RunContext, WorkflowSettings};
use crate::run::Project;
use crate::util::error::{Error, Result};
use crate::util::json::{self, Json, JsonMap};
use crate::util::{files, text};

/// Adds the inputs from the workflow's file, and gives the project that the run belongs to.
pub fn complete(project: Project, program: &Program, given: &mut JsonMap) -> Result<Project> {
    let (root, now) = (program.root(), runner::now());
    if root.workflow.inputs_from.is_none() && root.workflow.defaults.dir.is_none() {
        return Ok(project);
    }
    let config = Config::parse(&pin::config_text(&project.root)?)?;
    let context = Arc::new(RunContext {
        config: serde_json::to_value(config).unwrap_or_default(),
        is_git: project.repo.is_some(),
        ..RunContext::default()
    });
    // A required input may be in the file, so one that is missing is no error yet.
    let setup = |given: &JsonMap| {
        let mut known = JsonMap::new();
        for input in &root.workflow.inputs {
            let value = WorkflowSettings::new(root, &context, &known, &now)
                .bind(input, given.get(&input.name.value));
            known.extend(value.map(|value| (input.name.value.clone(), value)));
        }
        WorkflowSettings::new(root, &context, &known, &now)
    };
    let name = setup(given).inputs_file()?.unwrap_or_default();
    let source = if name.is_empty() {
        None
    } else {
        files::read_text_if_present(&project.root.join(&name))?
    };
    for (key, value) in read_inputs(&name, &source.unwrap_or_default())?
        .into_iter()
        .filter(|(key, _)| !key.starts_with(['_', '$']))
    {
        let input = key.replace('-', "_");
        if root.workflow.input(&input).is_none() {
            let hint = text::suggest(
                &input,
                root.workflow
                    .inputs
                    .iter()
                    .map(|input| input.name.value.as_str()),
            );
            return Err(Error::untyped(format!("{name}: unknown key `{key}`")).hint(hint));
        }
        given.entry(input).or_insert(value);
    }
    match setup(given)
        .dir()?
        .filter(|dir| !["", "."].contains(&dir.as_str()))
    {
        Some(dir) => Project::at(&project.root.join(dir)),
        None => Ok(project),
    }
}

fn read_inputs(name: &str, source: &str) -> Result<JsonMap> {
    match json::parse(source) {
        Ok(Json::Object(map)) => return Ok(map),
        Err(error) if name.ends_with(".json") && !source.is_empty() => {
            return Err(Error::untyped(format!("{name}: {error}")).hint(
                "Fix the JSON there. It allows no comments and no comma before a closing bracket.",
            ));
        }
        _ => {}
    }
    match definition::parse_yaml(source) {
        Ok(node) if node.is_null() || matches!(node.value, NodeValue::Map(_)) => {
            Ok(node.to_json().as_object().cloned().unwrap_or_default())
        }
        Ok(_) => Err(Error::untyped(format!("{name} must hold a map of inputs"))
            .hint("Write `name: value` pairs, or a JSON object.")),
        Err(diagnostic) => {
            let finding = diagnostic.locate(name, source);
            Err(Error::untyped(format!(
                "{name}:{}:{}: {}",
                finding.line, finding.column, finding.message
            ))
            .hint(finding.hint))
        }
    }
}
