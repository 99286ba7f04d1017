//! Tells whether a filter or a test exists, and which ones to suggest if it does not.

use minijinja::{ErrorKind, Value};

use super::render::Templates;

/// The filters to suggest in place of one that does not exist.
pub const COMMON_FILTERS: [&str; 46] = [
    "subject",
    "numbers",
    "oneline",
    "slug",
    "glob",
    "utc",
    "clock",
    "shell",
    "render",
    "item_id",
    "without_item_id",
    "default",
    "trim",
    "length",
    "join",
    "split",
    "lines",
    "upper",
    "lower",
    "title",
    "capitalize",
    "replace",
    "indent",
    "first",
    "last",
    "list",
    "map",
    "select",
    "reject",
    "selectattr",
    "rejectattr",
    "sort",
    "reverse",
    "unique",
    "items",
    "sum",
    "min",
    "max",
    "round",
    "abs",
    "int",
    "float",
    "string",
    "bool",
    "tojson",
    "wrap",
];

/// The tests to suggest in place of one that does not exist.
pub const COMMON_TESTS: [&str; 16] = [
    "defined",
    "undefined",
    "none",
    "true",
    "false",
    "string",
    "number",
    "sequence",
    "mapping",
    "odd",
    "even",
    "startingwith",
    "endingwith",
    "digits",
    "eq",
    "ne",
];

impl Templates {
    pub fn has_filter(&self, name: &str) -> bool {
        COMMON_FILTERS.contains(&name) || self.can_run_filter(name)
    }

    pub fn has_test(&self, name: &str) -> bool {
        COMMON_TESTS.contains(&name) || self.can_run_test(name)
    }

    fn can_run_filter(&self, name: &str) -> bool {
        self.error_of(&format!("[] | {name}")) != Some(ErrorKind::UnknownFilter)
    }

    fn can_run_test(&self, name: &str) -> bool {
        self.error_of(&format!("[] is {name}")) != Some(ErrorKind::UnknownTest)
    }

    /// Runs an expression to see how it fails. MiniJinja cannot list its filters and tests.
    fn error_of(&self, expression: &str) -> Option<ErrorKind> {
        let result = self
            .environment
            .compile_expression(expression)
            .and_then(|expression| expression.eval(Value::UNDEFINED));
        result.err().map(|error| error.kind())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_name_that_is_suggested_exists() {
        let templates = Templates::default();
        for name in COMMON_FILTERS {
            assert!(templates.can_run_filter(name), "{name}");
        }
        for name in COMMON_TESTS {
            assert!(templates.can_run_test(name), "{name}");
        }
    }

    #[test]
    fn a_name_that_is_not_suggested_is_looked_up() {
        let templates = Templates::default();
        assert!(templates.has_filter("batch"));
        assert!(!templates.has_filter("subjct"));
        assert!(!templates.has_test("nil"));
    }
}
