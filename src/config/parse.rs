//! Text to a checked `Config`.

use super::{CONFIG_FILE, Config};
use crate::language::template::{Names, Templates};
use crate::util::error::{Error, Result};
use crate::util::json::{self, Json};
use crate::util::text;

impl Config {
    pub fn parse(source: &str) -> Result<Self> {
        if source.trim().is_empty() {
            return Err(Error::untyped(format!("{CONFIG_FILE} is empty"))
                .hint("Restore it, or delete it and run `loopcraft init`."));
        }
        let mut value = json::parse(source).map_err(|error| {
            Error::untyped(format!(
                "{CONFIG_FILE}:{}:{}: {error}",
                error.line(),
                error.column()
            ))
            .hint(
                "Fix the JSON there. It allows no comments and no comma before a closing bracket.",
            )
        })?;
        drop_inert_keys(&mut value, "");
        refuse_foreign(&value)?;
        let config: Self =
            serde_path_to_error::deserialize(value).map_err(|error| misfit(source, &error))?;
        config
            .validate()
            .map_err(|problem| problem.in_context(CONFIG_FILE))?;
        Ok(config)
    }

    fn validate(&self) -> Result<()> {
        for rule in &self.rubrics {
            rule.matcher()
                .map_err(|error| Error::untyped(format!("`rubrics`: {error}")))?;
        }
        for (key, globs) in [
            ("protect", &self.protect),
            ("tests.paths", &self.tests.paths),
        ] {
            crate::util::globs::Globs::new(globs)
                .map_err(|problem| problem.in_context(format!("`{key}`")))?;
        }
        if self.budget.cost.is_some_and(|cost| cost < 0.0) {
            return Err(
                Error::untyped("`budget.cost` is negative").hint("Give an amount in US dollars.")
            );
        }
        let names = Templates::default()
            .names_in_template(&self.commit.message, Names::All)
            .map_err(|error| Error::untyped(format!("`commit.message`: {}", error.message)))?;
        let known = ["subject", "task"];
        match names
            .iter()
            .find(|name| !known.contains(&name.split('.').next().unwrap_or_default()))
        {
            Some(name) => Err(Error::untyped(format!(
                "`commit.message` uses the unknown name `{name}`"
            ))
            .hint(text::suggest(name, known))),
            None => Ok(()),
        }
    }
}

/// Comment keys, nulls, and `select`, which old files may hold though nothing ever read it.
fn drop_inert_keys(value: &mut Json, parent: &str) {
    // There the keys are the user's own names for roles.
    let is_old_key = |key: &str| key == "select" && parent != "agents";
    match value {
        Json::Object(map) => {
            map.retain(|key, value| {
                !(key.starts_with(['_', '$', '/']) || is_old_key(key) || value.is_null())
            });
            map.iter_mut()
                .for_each(|(key, value)| drop_inert_keys(value, key));
        }
        Json::Array(items) => items.iter_mut().for_each(|item| drop_inert_keys(item, "")),
        _ => {}
    }
}

fn refuse_foreign(value: &Json) -> Result<()> {
    let defaults = serde_json::to_value(Config::default()).unwrap_or_default();
    let ours: Vec<&str> = defaults
        .as_object()
        .into_iter()
        .flatten()
        .map(|(key, _)| key.as_str())
        .collect();
    let found = match value.as_object() {
        None => "it is not a JSON object".to_owned(),
        Some(map) => {
            let strange: Vec<&String> = map
                .keys()
                .filter(|key| text::nearest(key, ours.iter().copied()).is_none())
                .collect();
            if strange.len() * 2 <= map.len() {
                return Ok(());
            }
            format!("loopcraft knows nothing of {}", text::list(strange, 5))
        }
    };
    Err(Error::untyped(format!(
        "{CONFIG_FILE} seems to belong to another tool: {found}"
    ))
    .hint("loopcraft leaves that file as it is. Move it elsewhere, then run `loopcraft init`."))
}

fn misfit(source: &str, error: &serde_path_to_error::Error<serde_json::Error>) -> Error {
    let (path, message) = (error.path().to_string(), error.inner().to_string());
    let mut offset = 0;
    for key in path.split(['.', '[']) {
        offset += source[offset..].find(&format!("\"{key}\"")).unwrap_or(0);
    }
    let place = format!(
        "{CONFIG_FILE}:{}",
        source[..offset].matches('\n').count() + 1
    );
    // serde quotes the name it met, then each name it knows.
    let mut quoted = message.split('`').skip(1).step_by(2);
    match quoted.next() {
        Some(name) if message.starts_with("unknown field") => {
            Error::untyped(format!("{place}: unknown key `{name}`"))
                .hint(text::suggest(name, quoted))
        }
        Some(name) if message.starts_with("unknown variant") => {
            Error::untyped(format!("{place}: `{path}` cannot be `{name}`"))
                .hint(text::suggest(name, quoted))
        }
        _ => {
            let plain = message
                .replace("a sequence", "a list, in [ ]")
                .replace("u32", "a whole number")
                .replace("u64", "a whole number")
                .replace("f64", "a number");
            Error::untyped(format!("{place}: `{path}`: {plain}"))
        }
    }
}
