//! Decides which checks would do something else after a reload, and so have to pass again.

use std::collections::BTreeSet;

use super::pin::{ParsedPin, PinnedFiles};
use crate::config::Config;
use crate::language::check::{CheckedWorkflow, Program};
use crate::language::definition::{Node, State, StateKind};
use crate::language::template::{TemplateReads, TemplateSource};
use crate::machine::{self, StateRef};

/// The settings that judges and actions use without reading them in a template.
const SETUP_SETTINGS: [&str; 3] = ["gates", "rubrics", "tests"];

/// What a reload means for the evidence that a run has.
pub struct ChangedChecks {
    /// The required states whose passes are no longer evidence.
    pub states: Vec<StateRef>,
    /// Whether the gates, the rubrics or the settings for tests have changed.
    pub has_other_setup: bool,
}

/// Compares the files that a run went by with those that it goes by now.
///
/// It fails closed: a check that might do something else counts as changed. If the old files can no
/// longer be parsed, every check does.
pub fn changed_checks(
    old: &PinnedFiles,
    new: &PinnedFiles,
    parsed_new: &ParsedPin,
) -> ChangedChecks {
    let parsed_old = old.parse().ok();
    let old_config = parsed_old.as_ref().map(|parsed| &parsed.config);
    let changed_settings = changed_settings(old_config, &parsed_new.config);
    // Templates see only the commands of the gates, so their options are compared here.
    let has_other_gates = old_config.is_none_or(|old| old.gates != parsed_new.config.gates);
    let has_other_setup = old.rubrics != new.rubrics
        || has_other_gates
        || SETUP_SETTINGS
            .iter()
            .any(|key| changed_settings.contains(*key));
    let comparison = PinComparison {
        old: parsed_old.as_ref().map(|parsed| &parsed.program),
        new: &parsed_new.program,
        changed_settings,
        has_other_setup,
        has_other_rubric_names: !old.rubrics.keys().eq(new.rubrics.keys()),
        has_other_definition: old.bundle != new.bundle,
    };

    let mut states = Vec::new();
    for checked in parsed_new.program.workflows() {
        for state in &checked.workflow.states {
            // A member's pass rests on the state that holds it too, as on its `env`.
            let names = || state.and_members().map(|state| &state.name.value);
            if names().any(|name| checked.is_required(name))
                && comparison.has_check_changed(checked, state)
            {
                states.extend(names().map(|name| StateRef {
                    workflow: checked.key.clone(),
                    state: name.clone(),
                }));
            }
        }
    }
    ChangedChecks {
        states,
        has_other_setup,
    }
}

/// Returns the top-level keys of the config whose values differ, as templates see them.
fn changed_settings(old: Option<&Config>, new: &Config) -> BTreeSet<String> {
    let old = serde_json::to_value(old).unwrap_or_default();
    let new = serde_json::to_value(new).unwrap_or_default();
    let settings = new.as_object().into_iter().flatten();
    settings
        .filter(|(key, value)| old[key] != **value)
        .map(|(key, _)| key.clone())
        .collect()
}

/// The differences between two pins. Its methods take workflows and states of the new one.
struct PinComparison<'a> {
    /// The old program, or `None` if it can no longer be parsed.
    old: Option<&'a Program>,
    new: &'a Program,
    changed_settings: BTreeSet<String>,
    has_other_setup: bool,
    has_other_rubric_names: bool,
    /// Whether any workflow or included file differs.
    has_other_definition: bool,
}

impl<'a> PinComparison<'a> {
    fn has_check_changed(&self, checked: &'a CheckedWorkflow, state: &State) -> bool {
        let Some(old_state) = self.old_state(checked, state) else {
            return true;
        };
        let is_edited = old_state.kind != state.kind
            || old_state.env != state.env
            || old_state.expect != state.expect;
        let has_other_dependency = match state.kind {
            StateKind::Run { .. } | StateKind::Ask { .. } => false,
            StateKind::Call { .. } => {
                self.has_other_setup
                    || self.has_other_definition
                    || self.does_callee_read_changed_setting(checked, state)
            }
            _ => self.has_other_setup,
        };
        is_edited
            || has_other_dependency
            || self.have_templates_changed(
                checked,
                &old_state.template_values(),
                &state.template_values(),
            )
            || self.has_inherited_env_changed(checked)
    }

    fn old_workflow(&self, checked: &CheckedWorkflow) -> Option<&'a CheckedWorkflow> {
        Some(self.old?.get(&checked.key)?)
    }

    fn old_state(&self, checked: &CheckedWorkflow, state: &State) -> Option<&'a State> {
        let old = self.old_workflow(checked)?;
        old.workflow.states.get(old.position(&state.name.value)?)
    }

    /// Returns whether some values of a workflow could render differently than they used to. They
    /// could if their text has changed, or a file that they include, or something that they read.
    fn have_templates_changed(
        &self,
        checked: &CheckedWorkflow,
        old_values: &[&Node],
        new_values: &[&Node],
    ) -> bool {
        let reads = reads_of(checked, new_values);
        self.are_templates_edited(checked, old_values, new_values)
            || self.reads_changed_setting(&reads)
            || self.reads_refreshed_selection(checked, &reads)
            || self.reads_changed_default(checked, &reads)
    }

    /// Returns whether the text of some values has changed, or that of a file which they include.
    fn are_templates_edited(
        &self,
        checked: &CheckedWorkflow,
        old_values: &[&Node],
        new_values: &[&Node],
    ) -> bool {
        let Some(old) = self.old_workflow(checked) else {
            return true;
        };
        texts_of(old_values) != texts_of(new_values)
            || !reads_of(old, old_values).has_same_sources(&reads_of(checked, new_values))
    }

    fn reads_changed_setting(&self, reads: &TemplateReads) -> bool {
        let mut keys = self.changed_settings.iter();
        keys.any(|key| reads.may_read(&["config", key]))
            || (self.has_other_rubric_names && reads.may_read(&["run", "rubrics"]))
    }

    /// A reload with another setup replaces the data of each `rubric.select` state.
    fn reads_refreshed_selection(&self, checked: &CheckedWorkflow, reads: &TemplateReads) -> bool {
        let is_read_selection = |state: &State| {
            machine::selects_rubrics(state)
                && reads.may_read(&["states", &state.name.value, "data"])
        };
        self.has_other_setup && checked.workflow.states.iter().any(is_read_selection)
    }

    /// A reload evaluates the defaults of the run's own inputs again. A called workflow keeps the
    /// inputs that it has.
    fn reads_changed_default(&self, checked: &CheckedWorkflow, reads: &TemplateReads) -> bool {
        if checked.key != self.new.root().key {
            return false;
        }
        let reads_any = |reads: &TemplateReads, inputs: &[&str]| {
            inputs.iter().any(|name| reads.may_read(&["inputs", name]))
        };
        // A default can read only the inputs before it, so one pass finds all that have changed.
        let mut changed_inputs = Vec::new();
        for input in &checked.workflow.inputs {
            let name = input.name.value.as_str();
            let old_workflow = self.old_workflow(checked);
            let old_input = old_workflow.and_then(|old| old.workflow.input(name));
            let old_default = Vec::from_iter(old_input.and_then(|old| old.default.as_ref()));
            let default = Vec::from_iter(&input.default);
            let default_reads = reads_of(checked, &default);
            if old_default != default
                || self.are_templates_edited(checked, &old_default, &default)
                || self.reads_changed_setting(&default_reads)
                || reads_any(&default_reads, &changed_inputs)
            {
                changed_inputs.push(name);
            }
        }
        reads_any(reads, &changed_inputs)
    }

    /// Any template or guard of a called workflow may decide whether the call passes.
    fn does_callee_read_changed_setting(&self, caller: &'a CheckedWorkflow, call: &State) -> bool {
        self.workflows_under(caller, call)
            .into_iter()
            .any(|callee| {
                let values = texts_of(&callee.workflow.template_values());
                let guards = callee.workflow.guards();
                let sources = values
                    .into_iter()
                    .map(TemplateSource::Template)
                    .chain(guards.map(|guard| TemplateSource::Guard(&guard.value)));
                self.reads_changed_setting(&callee.templates.reads(sources))
            })
    }

    /// The steps of a workflow get the `env` of each call that leads to it.
    fn has_inherited_env_changed(&self, checked: &CheckedWorkflow) -> bool {
        self.new.workflows().any(|caller| {
            caller.workflow.states.iter().any(|call| {
                let callees = self.workflows_under(caller, call);
                callees.iter().any(|callee| callee.key == checked.key)
                    && self.has_env_changed(caller, call)
            })
        })
    }

    fn has_env_changed(&self, checked: &CheckedWorkflow, state: &State) -> bool {
        // The run cannot be inside a call that has only just been added.
        let Some(old_state) = self.old_state(checked, state) else {
            return false;
        };
        old_state.env != state.env
            || self.have_templates_changed(checked, &env_values(old_state), &env_values(state))
    }

    /// Returns the workflows that `state` calls, directly or through others.
    fn workflows_under(
        &self,
        caller: &'a CheckedWorkflow,
        state: &State,
    ) -> Vec<&'a CheckedWorkflow> {
        let mut found: Vec<&CheckedWorkflow> = Vec::new();
        let calls = state.kind.called_workflows().into_iter();
        let mut pending: Vec<_> = calls.map(|name| (caller, name)).collect();
        while let Some((caller, reference)) = pending.pop() {
            let callee = self.new.callee(caller, &reference.value).as_ref();
            if found.iter().all(|known| known.key != callee.key) {
                found.push(callee);
                pending.extend(
                    callee
                        .workflow
                        .called_workflows()
                        .map(|name| (callee, name)),
                );
            }
        }
        found
    }
}

fn env_values(state: &State) -> Vec<&Node> {
    state.env.iter().map(|(_, value)| value).collect()
}

/// Returns every string in `values`. Each of them is a template.
fn texts_of<'a>(values: &[&'a Node]) -> Vec<&'a str> {
    let texts = values.iter().flat_map(|node| node.texts());
    texts.map(|text| text.value).collect()
}

fn reads_of<'a>(checked: &'a CheckedWorkflow, values: &[&'a Node]) -> TemplateReads<'a> {
    let sources = texts_of(values).into_iter().map(TemplateSource::Template);
    checked.templates.reads(sources)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;
    use crate::language::definition::SourceBundle;

    const NOTHING: [&str; 0] = [];
    const OTHER_GATES: &str = r#"{"gates": ["false"]}"#;
    /// This changes a setting that is not a part of the setup.
    const OTHER_PR: &str = r#"{"pr": "false"}"#;

    /// Returns a workflow that requires the state `t`, which has these keys.
    fn requiring(check: &str) -> String {
        format!("requires: t\nstates:\n- {{name: t, {check}}}\n")
    }

    /// Pins a workflow with the default config. Every file can call or include each of `files`.
    fn pin(workflow: &str, files: &[(&str, &str)]) -> PinnedFiles {
        let mut bundle = SourceBundle {
            root: "w.yaml".into(),
            ..SourceBundle::default()
        };
        let links: BTreeMap<String, String> = files
            .iter()
            .map(|(name, _)| (name.to_string(), name.to_string()))
            .collect();
        for (name, text) in files.iter().chain([&("w.yaml", workflow)]) {
            bundle.files.insert(name.to_string(), text.to_string());
            bundle.links.insert(name.to_string(), links.clone());
        }
        PinnedFiles {
            bundle,
            config: "{}".into(),
            rubrics: BTreeMap::new(),
            overrides: Default::default(),
        }
    }

    fn compare(old: &PinnedFiles, new: &PinnedFiles) -> ChangedChecks {
        changed_checks(old, new, &new.parse().unwrap())
    }

    fn revoked(old: &PinnedFiles, new: &PinnedFiles) -> Vec<String> {
        let states = compare(old, new).states;
        states.into_iter().map(|changed| changed.state).collect()
    }

    fn with_config(old: &PinnedFiles, config: &str) -> PinnedFiles {
        PinnedFiles {
            config: config.into(),
            ..old.clone()
        }
    }

    fn revoked_by_config(old: &PinnedFiles, config: &str) -> Vec<String> {
        assert_eq!(revoked(old, old), NOTHING);
        revoked(old, &with_config(old, config))
    }

    fn check(keys: &str) -> PinnedFiles {
        pin(&requiring(keys), &[])
    }

    #[test]
    fn an_edited_check_is_revoked() {
        assert_eq!(revoked(&check("run: a"), &check("run: b")), ["t"]);
    }

    #[test]
    fn an_edit_of_another_state_revokes_nothing() {
        let with_state = |keys| format!("{}- {{name: u, {keys}}}", requiring("run: a"));
        let old = pin(&with_state("run: b"), &[]);
        let new = pin(&with_state("run: c"), &[]);
        assert_eq!(revoked(&old, &new), NOTHING);
    }

    #[test]
    fn a_setting_that_is_read_after_a_dot_revokes() {
        let old = check("run: '{{ config.gates[0] }}'");
        assert_eq!(revoked_by_config(&old, OTHER_GATES), ["t"]);
    }

    #[test]
    fn a_setting_that_is_read_in_brackets_revokes() {
        let old = check(r#"run: "{{ config['gates'][0] }}""#);
        assert_eq!(revoked_by_config(&old, OTHER_GATES), ["t"]);
    }

    #[test]
    fn any_setting_revokes_a_check_that_reads_the_whole_config() {
        let old = check("run: 'x {{ config | tojson }}'");
        assert_eq!(revoked_by_config(&old, OTHER_PR), ["t"]);
    }

    #[test]
    fn a_setting_that_is_only_named_in_plain_text_revokes_nothing() {
        let old = check("run: 'echo config.gates {{ config.pr }}'");
        assert_eq!(revoked_by_config(&old, OTHER_GATES), NOTHING);
    }

    #[test]
    fn a_setting_that_the_env_reads_revokes() {
        let old = check("run: a, env: {PR: '{{ config.pr }}'}");
        assert_eq!(revoked_by_config(&old, OTHER_PR), ["t"]);
    }

    #[test]
    fn a_setting_that_an_included_file_reads_revokes() {
        let workflow = requiring(r#"run: '{% include "a" %}'"#);
        let old = pin(&workflow, &[("a", "x {{ config['pr'] }}")]);
        assert_eq!(revoked_by_config(&old, OTHER_PR), ["t"]);
    }

    #[test]
    fn an_edit_of_an_included_file_revokes_even_if_another_has_the_same_text() {
        let workflow = requiring(r#"run: '{% include "a" %}{% include "b" %}{% include "c" %}'"#);
        let old = pin(&workflow, &[("a", "x"), ("b", "y"), ("c", "x")]);
        let new = pin(&workflow, &[("a", "x"), ("b", "y"), ("c", "y")]);
        assert_eq!(revoked(&old, &new), ["t"]);
    }

    #[test]
    fn other_gates_revoke_an_action_but_not_a_command() {
        let action = check("use: gates");
        assert_eq!(revoked_by_config(&action, OTHER_GATES), ["t"]);
        assert_eq!(revoked_by_config(&check("run: a"), OTHER_GATES), NOTHING);
    }

    #[test]
    fn only_gates_rubrics_and_tests_are_setup() {
        let old = check("run: a");
        let mut with_rubric = old.clone();
        with_rubric.rubrics.insert("all".into(), "1. Good".into());
        assert!(compare(&old, &with_rubric).has_other_setup);
        assert!(compare(&old, &with_config(&old, OTHER_GATES)).has_other_setup);
        assert!(!compare(&old, &with_config(&old, OTHER_PR)).has_other_setup);
    }

    #[test]
    fn a_new_rubric_revokes_a_check_that_reads_the_names_of_the_rubrics() {
        let old = check("run: 'x {{ run.rubrics }}'");
        let mut new = old.clone();
        new.rubrics.insert("all".into(), "1. Good".into());
        assert_eq!(revoked(&old, &new), ["t"]);
    }

    #[test]
    fn other_gates_revoke_a_command_that_takes_them_from_a_rubric_selection() {
        let workflow = "requires: t\nstates:\n- {name: r, use: rubric.select}\n\
                        - {name: t, run: '{{ states.r.data.gates[0] }}'}";
        assert_eq!(revoked_by_config(&pin(workflow, &[]), OTHER_GATES), ["t"]);
    }

    #[test]
    fn a_setting_that_reaches_a_check_through_the_defaults_of_inputs_revokes() {
        let inputs = "inputs: {a: {default: '{{ config.pr }}'}, b: {default: '{{ inputs.a }}'}}";
        let workflow = format!("{inputs}\n{}", requiring("run: '{{ inputs.b }}'"));
        assert_eq!(revoked_by_config(&pin(&workflow, &[]), OTHER_PR), ["t"]);
    }

    #[test]
    fn an_edited_default_revokes_only_if_the_check_reads_its_input() {
        let with_defaults = |a, b| {
            let inputs = format!("inputs: {{a: {{default: {a}}}, b: {{default: {b}}}}}");
            let states = requiring("run: '{{ inputs.a }}'");
            pin(&format!("{inputs}\n{states}"), &[])
        };
        let old = with_defaults("x", "x");
        assert_eq!(revoked(&old, &with_defaults("z", "x")), ["t"]);
        assert_eq!(revoked(&old, &with_defaults("x", "z")), NOTHING);
    }

    /// Pins a required call that leads, through another workflow, to a state with these keys.
    fn call_of(keys: &str) -> PinnedFiles {
        let inner = format!("states: [{{name: a, {keys}}}]");
        let middle = "requires: b\nstates: [{name: a, call: inner.yaml}, {name: b, run: b}]";
        let files = [("middle.yaml", middle), ("inner.yaml", &inner)];
        pin(&requiring("call: middle.yaml"), &files)
    }

    #[test]
    fn an_edit_of_a_callee_revokes_the_call() {
        assert_eq!(revoked(&call_of("run: a"), &call_of("run: b")), ["t"]);
    }

    #[test]
    fn a_setting_that_a_callee_reads_revokes_the_call() {
        let old = call_of("run: '{{ config.pr }}'");
        assert_eq!(revoked_by_config(&old, OTHER_PR), ["t"]);
    }

    #[test]
    fn a_setting_that_a_guard_of_a_callee_reads_revokes_the_call() {
        let old = call_of("run: a, if: config.pr is not none");
        assert_eq!(revoked_by_config(&old, OTHER_PR), ["t"]);
    }

    #[test]
    fn a_setting_that_no_callee_reads_leaves_the_call() {
        assert_eq!(revoked_by_config(&call_of("run: a"), OTHER_PR), NOTHING);
    }

    /// Pins a call that has this value in its `env`, of a workflow with a check.
    fn check_under_env(value: &str) -> PinnedFiles {
        let caller = format!("states: [{{name: a, call: inner.yaml, env: {{MODE: '{value}'}}}}]");
        pin(&caller, &[("inner.yaml", &requiring("run: a"))])
    }

    #[test]
    fn an_edit_of_the_env_of_a_caller_revokes_the_checks_under_it() {
        let old = check_under_env("lax");
        assert_eq!(revoked(&old, &check_under_env("strict")), ["t"]);
    }

    #[test]
    fn a_setting_that_the_env_of_a_caller_reads_revokes_the_checks_under_it() {
        let old = check_under_env("{{ config.pr }}");
        assert_eq!(revoked_by_config(&old, OTHER_PR), ["t"]);
    }

    #[test]
    fn every_check_is_revoked_if_the_old_files_cannot_be_parsed() {
        let new = check("run: a");
        assert_eq!(revoked(&with_config(&new, "not JSON"), &new), ["t"]);
    }
}
