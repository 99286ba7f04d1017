//! Finds filters that are given too many or too few arguments.
//!
//! MiniJinja does not publish the signatures of its filters, so each call is tried on samples.

use minijinja::{ErrorKind, Value};

use super::render::Templates;
use super::tags::TemplateSource;
use super::tokens::{string_contents, tokenize};
use crate::util::text::is_identifier;

/// The values that a filter is tried on. One of them suits any filter.
const SAMPLE_VALUES: [&str; 4] = ["''", "[]", "1", "{}"];
/// What stands in for an argument whose value only a run can tell.
const SAMPLE_ARGUMENTS: [&str; 2] = ["1", "'a'"];

/// A filter whose arguments cannot be right, whatever their values are.
#[derive(Debug, PartialEq)]
pub struct WrongArguments<'a> {
    pub filter: &'a str,
    /// MiniJinja's words for what is wrong.
    pub problem: String,
}

impl Templates {
    pub fn wrong_filter_arguments<'a>(
        &self,
        source: TemplateSource<'a>,
    ) -> Vec<WrongArguments<'a>> {
        let mut found = Vec::new();
        for code in source.code().into_iter().filter(|code| code.contains('|')) {
            let tokens = tokenize(code);
            for (index, pair) in tokens.windows(2).enumerate() {
                // The arguments that `format` needs depend on the text that it is applied to.
                if let ["|", filter] = *pair
                    && filter != "format"
                    && let Some(arguments) = arguments_of(&tokens[index + 2..])
                    && let Some(problem) = self.try_call(filter, &arguments)
                {
                    found.push(WrongArguments { filter, problem });
                }
            }
        }
        found
    }

    /// Returns what is wrong with the number or the names of the arguments, if no sample works.
    fn try_call(&self, filter: &str, arguments: &[&[&str]]) -> Option<String> {
        let mut problem = None;
        for sample in SAMPLE_ARGUMENTS {
            let written: Vec<String> = arguments
                .iter()
                .map(|tokens| with_sample(tokens, sample))
                .collect();
            for value in SAMPLE_VALUES {
                let call = format!("{value} | {filter}({})", written.join(", "));
                let expression = self.environment.compile_expression(&call).ok()?;
                let error = expression.eval(Value::UNDEFINED).err()?;
                if [ErrorKind::TooManyArguments, ErrorKind::MissingArgument].contains(&error.kind())
                {
                    problem = Some(
                        error
                            .detail()
                            .map_or(error.kind().to_string(), str::to_owned),
                    );
                }
            }
        }
        problem
    }
}

/// Splits the tokens after a filter's name into its arguments. Returns `None` if their number is
/// not known, as with `*list`.
fn arguments_of<'t, 'a>(after: &'t [&'a str]) -> Option<Vec<&'t [&'a str]>> {
    let mut arguments = Vec::new();
    if after.first() != Some(&"(") {
        return Some(arguments);
    }
    let mut depth = 0;
    let mut start = 1;
    for (index, token) in after.iter().enumerate() {
        match *token {
            "(" | "[" | "{" => depth += 1,
            ")" | "]" | "}" => depth -= 1,
            "*" if index == start => return None,
            _ => {}
        }
        if depth == 0 || (depth == 1 && *token == ",") {
            arguments.extend(Some(&after[start..index]).filter(|tokens| !tokens.is_empty()));
            start = index + 1;
        }
        if depth == 0 {
            return Some(arguments);
        }
    }
    None
}

/// Writes an argument, with `sample` for its value unless that is a string.
fn with_sample(tokens: &[&str], sample: &str) -> String {
    match tokens {
        [name, "=", value @ ..] if is_identifier(name) => {
            format!("{name}={}", with_sample(value, sample))
        }
        [only] if string_contents(only).is_some() => (*only).to_owned(),
        _ => sample.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn wrong_filters(guard: &str) -> Vec<&str> {
        let found = Templates::default().wrong_filter_arguments(TemplateSource::Guard(guard));
        found.into_iter().map(|wrong| wrong.filter).collect()
    }

    #[test]
    fn too_few_too_many_and_misnamed_arguments_are_found() {
        assert_eq!(wrong_filters("x | replace('a')"), ["replace"]);
        assert_eq!(wrong_filters("x | subject(50) | trim"), ["subject"]);
        assert_eq!(wrong_filters("x | length(y)"), ["length"]);
        assert_eq!(wrong_filters("x | sort(atribute='a')"), ["sort"]);
        assert_eq!(wrong_filters("x | selectattr"), ["selectattr"]);
    }

    #[test]
    fn right_arguments_are_accepted() {
        for guard in [
            "x | replace(a ~ ',', f(b, [1, 2])) | join(', ') | default([], true)",
            "x | map(attribute=name, default=0) | sort(reverse=true) | round(2) | indent(4)",
            "x | selectattr('a', 'eq', b) | batch(n) | groupby('a') | dictsort | items",
            "'%s' | format(a) | replace(*pair) | render(subject=a) | tojson(indent=2)",
        ] {
            assert_eq!(wrong_filters(guard), [""; 0], "{guard}");
        }
    }
}
