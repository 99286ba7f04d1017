//! Guesses why a template or a guard does not parse, and says how to fix it.

use crate::language::template::TemplateSource;

pub(super) fn syntax_hint(source: TemplateSource) -> &'static str {
    let code = source.code();
    let has_c_operator = |code: &&str| code.contains("&&") || code.contains("||");
    if code.iter().any(has_c_operator) {
        return "write `and`, `or` and `not`";
    }
    match source {
        TemplateSource::Guard(guard) => guard_hint(guard),
        TemplateSource::Template(_) => template_hint(&code),
    }
}

fn guard_hint(guard: &str) -> &'static str {
    if guard.contains("{{") {
        "a guard is an expression already: leave out the `{{` and `}}`"
    } else if guard.contains('!') && !guard.contains("!=") {
        "write `not`"
    } else if guard.contains(" = ") || guard.contains("===") {
        "compare with `==`"
    } else {
        "a guard is one expression, such as `states.test.exit == 2 and not inputs.quick`"
    }
}

fn template_hint(tags: &[&str]) -> &'static str {
    let is_closed = |tag: &&str| tag.ends_with("}}") || tag.ends_with("%}");
    let count = |keyword: &str| {
        tags.iter()
            .map(|tag| tag.trim_start_matches(['{', '%', '-', ' ']))
            .filter(|body| body.starts_with(keyword))
            .count()
    };
    if !tags.iter().all(is_closed) {
        "close it with `}}` or `%}`; \
         for a literal `{{`, wrap it in `{% raw %}` and `{% endraw %}`"
    } else if count("if") > count("endif") || count("for") > count("endfor") {
        "close the block with `{% endif %}` or `{% endfor %}`"
    } else {
        "for a literal `{{`, wrap it in `{% raw %}` and `{% endraw %}`"
    }
}
