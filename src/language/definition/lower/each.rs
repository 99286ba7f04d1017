//! Reads `each`, and the keys of a `call` that go with it.

use super::fields::MapFields;
use super::reader::NodeReader;
use crate::language::definition::diagnostic::DiagnosticCode;
use crate::language::definition::model::{BUDGET_KEYS, EachOptions};
use crate::language::definition::span::Spanned;
use crate::language::definition::value_type::ValueType;

impl NodeReader {
    /// Takes `each` and the keys that depend on it. Returns `None` if there is no `each`.
    pub fn take_each_options(&mut self, fields: &mut MapFields) -> Option<Box<EachOptions>> {
        let items = fields.take("each");
        let stop_after = self.take_count(fields, "stop_after");
        let parallel = self.take_count(fields, "parallel");
        let from = self.take_typed(fields, "from", ValueType::String);
        let then = self.take_text(fields, "then");
        let queue = self.take_text(fields, "queue");
        let condition = self.take_text(fields, "while");
        let every = self.take_typed(fields, "every", ValueType::Duration);
        let tries = self.take_count(fields, "tries");
        let after = fields.take("after");
        let first = self.take_typed(fields, "first", ValueType::Bool);
        let keep = self.take_spanned_keyword(fields, "keep", ["false", "true"]);
        let budget = fields.take("budget");
        if items.is_none() {
            self.report_if_present(&after, "after", "each");
            self.report_if_present(&first, "first", "each");
            self.report_if_present(&stop_after, "stop_after", "each");
            self.report_if_present(&parallel, "parallel", "each");
            self.report_if_present(&then, "then", "each");
        }
        if parallel.is_none() {
            self.report_if_present(&from, "from", "parallel");
            self.report_if_present(&keep, "keep", "parallel");
            self.report_if_present(&queue, "queue", "parallel");
            self.report_if_present(&condition, "while", "parallel");
            self.report_if_present(&budget, "budget", "parallel");
        }
        if condition.is_none() {
            self.report_if_present(&every, "every", "while");
        }
        if then.is_none() {
            self.report_if_present(&tries, "tries", "then");
            self.report_if_present(&queue, "queue", "then");
        }
        Some(Box::new(EachOptions {
            items: items?,
            stop_after,
            parallel,
            from,
            then,
            queue,
            condition,
            every,
            tries,
            after,
            first,
            keeps_work: keep.is_some_and(|keep| keep.value == "true"),
            budget: self.read_settings(budget, "`budget`", &BUDGET_KEYS),
        }))
    }

    /// Reports `key`, if it has a value, because it means nothing without `missing_key`.
    fn report_if_present<T>(&mut self, value: &Option<Spanned<T>>, key: &str, missing_key: &str) {
        if let Some(value) = value {
            self.report(
                DiagnosticCode::MissingKey,
                value.span,
                format!("`{key}` needs `{missing_key}`"),
                format!("add `{missing_key}`, or remove `{key}`"),
            );
        }
    }
}
