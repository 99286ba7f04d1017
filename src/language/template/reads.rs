//! Answers "what could this template read?", for its own code and for the files that it includes.

use std::collections::{BTreeMap, BTreeSet};

use super::analysis::TemplateAnalysis;
use super::render::Templates;
use super::tags::{TemplateSource, include_tags};

/// The variables and files that some templates or guards could read when they are rendered.
///
/// Get it from [`Templates::reads`], and ask it with [`TemplateReads::may_read`].
///
/// It fails closed: it may name something that is never read, but it never misses a read. Every
/// branch and every macro counts, whether or not it runs. A template that takes a whole object, as
/// in `config[key]` or `{% set c = config %}`, counts as reading everything under it.
#[derive(Debug, Default)]
pub struct TemplateReads<'a> {
    paths: BTreeSet<Vec<&'a str>>,
    /// The text of each file that could be included, by the name that it is included as.
    files: BTreeMap<&'a str, &'a str>,
    /// The entries of `let` that could be read, as they are written, by name.
    named_values: BTreeMap<&'a str, &'a str>,
}

impl<'a> TemplateReads<'a> {
    /// Returns whether the value at `path`, or any part of it, could be read.
    pub fn may_read(&self, path: &[&str]) -> bool {
        self.paths()
            .any(|read| read.starts_with(path) || path.starts_with(read))
    }

    /// Returns the path of each value that could be read, such as `["config", "gates"]`.
    pub fn paths(&self) -> impl Iterator<Item = &[&'a str]> {
        self.paths.iter().map(Vec::as_slice)
    }

    /// Returns the text of each file that could be included, directly or not, by its name.
    pub fn files(&self) -> &BTreeMap<&'a str, &'a str> {
        &self.files
    }

    /// Returns whether both read the same text: that of included files, and of entries of `let`.
    pub fn has_same_sources(&self, other: &TemplateReads) -> bool {
        self.files() == other.files() && self.named_values == other.named_values
    }

    fn add_paths(&mut self, source: TemplateSource<'a>) {
        for path in TemplateAnalysis::of(source).root_paths() {
            // A key with an escape in it could stand for any field, so the path ends before it.
            let plain_parts = path.iter().copied().take_while(|part| !part.contains('\\'));
            self.paths.insert(plain_parts.collect());
        }
    }
}

impl Templates {
    /// Returns all that any of `sources` could read.
    pub fn reads<'a>(
        &'a self,
        sources: impl IntoIterator<Item = TemplateSource<'a>>,
    ) -> TemplateReads<'a> {
        let mut reads = TemplateReads::default();
        let mut pending: Vec<TemplateSource> = sources.into_iter().collect();
        while let Some(source) = pending.pop() {
            reads.add_paths(source);
            for named in &self.named_values {
                if reads.may_read(&["vars", &named.name])
                    && reads
                        .named_values
                        .insert(&named.name, &named.written)
                        .is_none()
                {
                    pending.extend(
                        named
                            .templates
                            .iter()
                            .map(|text| TemplateSource::Template(text)),
                    );
                }
            }
            let TemplateSource::Template(template) = source else {
                continue;
            };
            for tag in include_tags(template) {
                for (name, text) in self.includable_files() {
                    let could_load = !tag.is_exact || tag.name == Some(name);
                    if could_load && reads.files.insert(name, text).is_none() {
                        pending.push(TemplateSource::Template(text));
                    }
                }
            }
        }
        reads
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Returns the paths that `source` reads, each joined by dots.
    fn paths_with_files(source: TemplateSource, files: &[(&str, &str)]) -> Vec<String> {
        let files = files
            .iter()
            .map(|(name, text)| (name.to_string(), text.to_string()));
        let templates = Templates::new(files.collect());
        assert!(templates.check_syntax(source).is_ok(), "{source:?}");
        let reads = templates.reads([source]);
        reads.paths().map(|path| path.join(".")).collect()
    }

    fn paths(template: &str) -> Vec<String> {
        paths_with_files(TemplateSource::Template(template), &[])
    }

    fn paths_including(template: &str) -> Vec<String> {
        let files = [
            ("gates", "{{ config.gates }}"),
            ("macros", "{% macro m() %}{{ vars.x }}{% endmacro %}"),
            ("nested", "{% include 'gates' %}{% include 'nested' %}"),
        ];
        paths_with_files(TemplateSource::Template(template), &files)
    }

    #[test]
    fn a_field_is_the_same_after_a_dot_and_in_brackets() {
        assert_eq!(paths("{{ config.gates[0] }}"), ["config.gates"]);
        assert_eq!(paths("{{ config['gates'][0] }}"), ["config.gates"]);
        assert_eq!(paths("{{- config [ \"gates\" ] -}}"), ["config.gates"]);
    }

    #[test]
    fn a_key_that_is_not_written_out_reads_the_whole_object() {
        assert_eq!(paths("{{ config[key] }}"), ["config"]);
        assert_eq!(paths("{{ config['ga' ~ 'tes'] }}"), ["config"]);
        assert_eq!(paths("{{ config['ga' 'tes'] }}"), ["config"]);
        assert_eq!(paths(r"{{ config['\u0067ates'] }}"), ["config"]);
    }

    #[test]
    fn an_object_that_is_passed_on_is_read_whole() {
        assert_eq!(paths("{% set c = config %}{{ c.gates }}"), ["config"]);
        assert_eq!(paths("{{ config | tojson }}"), ["config"]);
        assert_eq!(paths("{{ (config).gates }}"), ["config"]);
    }

    #[test]
    fn a_value_that_is_sliced_is_read() {
        assert_eq!(paths("{{ states.a.output[:9] }}"), ["states.a.output"]);
    }

    #[test]
    fn the_arguments_of_filters_and_tests_are_read() {
        let template = "{{ 1 | default(vars.a) is eq vars.b }}";
        assert_eq!(paths(template), ["vars.a", "vars.b"]);
    }

    #[test]
    fn a_local_with_the_name_of_a_root_hides_no_read() {
        let template = "{% set config = config.gates %}";
        assert_eq!(paths(template), ["config", "config.gates"]);
    }

    #[test]
    fn the_body_of_a_macro_is_read() {
        let template = "{% macro m() %}{{ config.gates }}{% endmacro %}";
        assert_eq!(paths(template), ["config.gates"]);
    }

    #[test]
    fn a_field_or_a_longer_name_is_not_a_root() {
        let template = "{{ inputs.env_vars }} {{ inputs.vars }}";
        assert_eq!(paths(template), ["inputs.env_vars", "inputs.vars"]);
    }

    #[test]
    fn words_outside_code_are_not_read() {
        assert!(paths("see config.gates").is_empty());
        assert!(paths("{## {{ config.gates }} ##}").is_empty());
        assert!(paths("{%- raw -%}{{ config.gates }}{%- endraw %}").is_empty());
        assert!(paths(r#"{{ 'config.gates' ~ "\" }} {{ vars.x" }}"#).is_empty());
    }

    #[test]
    fn code_after_a_raw_block_with_an_open_tag_is_read() {
        let template = "{% raw %}printf '{%s}'{% endraw %} {{ config.gates }}";
        assert_eq!(paths(template), ["config.gates"]);
    }

    #[test]
    fn code_after_a_comment_that_starts_like_its_end_is_read() {
        assert_eq!(paths("{###} {## ##}{{ vars.a }}"), ["vars.a"]);
        assert_eq!(paths("{###} {{ ' ##}{{ vars.a }}"), ["vars.a"]);
    }

    #[test]
    fn the_whole_of_a_guard_is_code() {
        let guard = TemplateSource::Guard("states['a'].outcome == 'vars'");
        assert_eq!(paths_with_files(guard, &[]), ["states.a.outcome"]);
    }

    #[test]
    fn included_files_are_followed_even_in_a_circle() {
        assert_eq!(paths_including("{% include 'nested' %}"), ["config.gates"]);
    }

    #[test]
    fn imported_and_extended_files_are_read() {
        assert_eq!(paths_including("{% import 'macros' as m %}"), ["vars.x"]);
        assert_eq!(paths_including("{% from 'macros' import m %}"), ["vars.x"]);
        assert_eq!(paths_including("{% extends 'gates' -%}"), ["config.gates"]);
    }

    #[test]
    fn an_include_that_chooses_its_file_reads_every_file() {
        let template = "{% include 'macros' if x else 'gates' %}";
        assert_eq!(paths_including(template), ["config.gates", "vars.x"]);
    }

    #[test]
    fn a_read_covers_what_is_above_and_below_it_but_not_beside_it() {
        let templates = Templates::default();
        let reads = templates.reads([TemplateSource::Guard("config.protect")]);
        assert!(reads.may_read(&["config"]));
        assert!(reads.may_read(&["config", "protect", "0"]));
        assert!(!reads.may_read(&["config", "pr"]));
    }
}
