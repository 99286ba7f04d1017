//! The two settings that are needed before a run has a project: `inputs_from` and `defaults.dir`.

use std::sync::Arc;

use super::context::now;
use super::pin::config_text;
use crate::language::check::{CheckedWorkflow, Program};
use crate::language::definition::{self, NodeValue, Workflow};
use crate::language::parse_config;
use crate::machine::{RunContext, WorkflowSettings};
use crate::run::Project;
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::json::{self, Json, JsonMap};
use crate::util::{files, text};

/// Adds the inputs from the workflow's `inputs_from` file to those that were `given`. Returns the
/// project that the run belongs to, which `defaults.dir` may make another than `project`.
pub fn complete_inputs(
    project: Project,
    program: &Program,
    given: &mut JsonMap,
) -> Result<Project> {
    let root = program.root();
    if root.workflow.inputs_from.is_none() && root.workflow.defaults.dir.is_none() {
        return Ok(project);
    }
    let config = parse_config(&config_text(&project.root)?)?;
    let context = Arc::new(RunContext {
        config: serde_json::to_value(config).unwrap_or_default(),
        is_git: project.repo.is_some(),
        ..RunContext::default()
    });
    let now = now();
    if let Some(name) = settings_so_far(root, &context, given, &now).inputs_file()?
        && !name.is_empty()
        && let Some(source) = files::read_text_if_present(&project.root.join(&name))?
    {
        add_inputs(&root.workflow, &name, &source, given)?;
    }
    match settings_so_far(root, &context, given, &now).dir()? {
        Some(dir) if !dir.is_empty() && dir != "." => Project::at(&project.root.join(dir)),
        _ => Ok(project),
    }
}

/// Binds the inputs that can be bound. A required input may still come from the file, so one that
/// is missing is not an error yet.
fn settings_so_far<'a>(
    root: &'a Arc<CheckedWorkflow>,
    context: &Arc<RunContext>,
    given: &JsonMap,
    now: &str,
) -> WorkflowSettings<'a> {
    let mut known = JsonMap::new();
    for input in &root.workflow.inputs {
        let name = &input.name.value;
        let settings = WorkflowSettings::new(root, context, &known, now);
        if let Ok(value) = settings.bind_input(input, given.get(name)) {
            known.insert(name.clone(), value);
        }
    }
    WorkflowSettings::new(root, context, &known, now)
}

/// Adds each input in the file that was not given already.
fn add_inputs(workflow: &Workflow, file: &str, source: &str, given: &mut JsonMap) -> Result<()> {
    for (key, value) in parse_inputs(file, source)? {
        // Keys such as `_comment` and `$schema` are not inputs.
        if key.starts_with(['_', '$']) {
            continue;
        }
        let name = key.replace('-', "_");
        if workflow.input(&name).is_none() {
            let names = workflow
                .inputs
                .iter()
                .map(|input| input.name.value.as_str());
            let message = format!("{file}: unknown key `{key}`");
            return Err(Error::new(ErrorKind::Config, message).hint(text::suggest(&name, names)));
        }
        given.entry(name).or_insert(value);
    }
    Ok(())
}

fn parse_inputs(file: &str, source: &str) -> Result<JsonMap> {
    let invalid = |message: String| Error::new(ErrorKind::Config, message);
    match json::parse(source) {
        Ok(Json::Object(map)) => return Ok(map),
        Err(error) if file.ends_with(".json") && !source.is_empty() => {
            return Err(invalid(format!("{file}: {error}")).hint(
                "Fix the JSON there. It allows no comments and no comma before a closing bracket.",
            ));
        }
        _ => {}
    }
    match definition::parse_yaml(source) {
        Ok(node) if node.is_null() || matches!(node.value, NodeValue::Map(_)) => {
            Ok(node.to_json().as_object().cloned().unwrap_or_default())
        }
        Ok(_) => Err(invalid(format!("{file} must hold a map of inputs"))
            .hint("Write `name: value` pairs, or a JSON object.")),
        Err(diagnostic) => {
            let found = diagnostic.locate(file, source);
            let message = format!("{file}:{}:{}: {}", found.line, found.column, found.message);
            Err(invalid(message).hint(found.hint))
        }
    }
}
