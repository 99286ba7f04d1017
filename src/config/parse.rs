//! Reads the text of the config file into a valid `Config`.

use serde_path_to_error::{Path, Segment};

use super::model::Config;
use super::paths::CONFIG_FILE;
use crate::util::decode::{self, DecodeError, DecodeMismatch};
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::globs::Globs;
use crate::util::json::{self, Json};
use crate::util::text;

/// The reason why a JSON value is not a config. The error's message does not name a file.
enum ConfigMistake {
    /// The value seems to be the config of another tool.
    OtherTool(Error),
    /// The key or value at this path is unknown, or has the wrong type.
    Mismatch(Path, Error),
    /// A value has the right type, but cannot be used.
    Invalid(Error),
}

impl Config {
    /// Parses the text of the config file. An error names the file, and the line where it can.
    ///
    /// Use `language::parse_config`, which also checks the templates in it.
    pub fn parse_without_template_check(source: &str) -> Result<Self> {
        Self::decode(parse_json(source)?).map_err(|mistake| match mistake {
            ConfigMistake::OtherTool(error) => {
                error.in_context(format!("{CONFIG_FILE} seems to belong to another tool"))
            }
            ConfigMistake::Mismatch(path, error) => {
                error.in_context(format!("{CONFIG_FILE}:{}", line_number(source, &path)))
            }
            ConfigMistake::Invalid(error) => error.in_context(CONFIG_FILE),
        })
    }

    /// Reads a config that is written inside another file. An error names no file.
    pub fn from_json_without_template_check(value: Json) -> Result<Self> {
        Self::decode(value).map_err(|mistake| match mistake {
            ConfigMistake::OtherTool(error)
            | ConfigMistake::Mismatch(_, error)
            | ConfigMistake::Invalid(error) => error,
        })
    }

    fn decode(mut value: Json) -> Result<Self, ConfigMistake> {
        remove_ignored_keys(&mut value, None);
        refuse_other_tools_config(&value).map_err(ConfigMistake::OtherTool)?;
        let config: Self = decode::from_json(value).map_err(describe_mismatch)?;
        config
            .validate()
            .map_err(|error| ConfigMistake::Invalid(error.with_kind(ErrorKind::Config)))?;
        Ok(config)
    }

    fn validate(&self) -> Result<()> {
        for rule in &self.rubrics {
            rule.matcher()
                .map_err(|error| Error::new(ErrorKind::Config, format!("`rubrics`: {error}")))?;
        }
        for gate in &self.gates {
            Globs::new(gate.paths.iter().chain(&gate.reports))
                .map_err(|error| error.in_context("`gates`"))?;
            if self.gate(&gate.run) != *gate {
                let message = format!("`gates` has `{}` twice, with different options", gate.run);
                return Err(Error::new(ErrorKind::Config, message).hint("Join the two into one."));
            }
        }
        Globs::new(&self.protect).map_err(|error| error.in_context("`protect`"))?;
        Globs::new(&self.scratch).map_err(|error| error.in_context("`scratch`"))?;
        Globs::new(&self.tests.paths).map_err(|error| error.in_context("`tests.paths`"))?;
        let sandbox = &self.sandbox.options;
        let is_blank = |entry: &String| entry.trim_start_matches(['!', '$']).trim().is_empty();
        if sandbox.write.iter().chain(&sandbox.hide).any(is_blank) {
            let message = "`sandbox` has an entry that names nothing";
            return Err(Error::new(ErrorKind::Config, message).hint("Remove it."));
        }
        if self.budget.cost.is_some_and(|cost| cost < 0.0) {
            return Err(Error::new(ErrorKind::Config, "`budget.cost` is negative")
                .hint("Give an amount in US dollars."));
        }
        Ok(())
    }
}

fn parse_json(source: &str) -> Result<Json> {
    if source.trim().is_empty() {
        let message = format!("{CONFIG_FILE} is empty");
        let hint = "Restore it, or delete it and run `loopcraft init`.";
        return Err(Error::new(ErrorKind::Config, message).hint(hint));
    }
    json::parse(source).map_err(|error| {
        let message = format!("{CONFIG_FILE}:{}:{}: {error}", error.line(), error.column());
        let hint =
            "Fix the JSON there. It allows no comments and no comma before a closing bracket.";
        Error::new(ErrorKind::Config, message).hint(hint)
    })
}

/// Removes comment keys, nulls, and `select`, which old files may have though nothing ever read it.
fn remove_ignored_keys(value: &mut Json, parent_key: Option<&str>) {
    match value {
        Json::Object(map) => {
            map.retain(|key, value| {
                let is_comment = key.starts_with(['_', '$', '/']);
                // Under `agents`, the keys are the user's own names for roles.
                let is_obsolete = key == "select" && parent_key != Some("agents");
                !(is_comment || is_obsolete || value.is_null())
            });
            for (key, value) in map {
                remove_ignored_keys(value, Some(key));
            }
        }
        Json::Array(items) => {
            for item in items {
                remove_ignored_keys(item, None);
            }
        }
        _ => {}
    }
}

/// Fails if most top-level keys are not even similar to ours. Other tools use the same path.
fn refuse_other_tools_config(value: &Json) -> Result<()> {
    let refuse = |reason: String| {
        let hint =
            "loopcraft leaves that file as it is. Move it elsewhere, then run `loopcraft init`.";
        Err(Error::new(ErrorKind::Config, reason).hint(hint))
    };
    let Json::Object(map) = value else {
        return refuse("it is not a JSON object".into());
    };
    let defaults = serde_json::to_value(Config::default()).unwrap_or_default();
    let our_keys: Vec<&str> = defaults
        .as_object()
        .into_iter()
        .flatten()
        .map(|(key, _)| key.as_str())
        .collect();
    let foreign_keys: Vec<&String> = map
        .keys()
        .filter(|key| text::closest_match(key, our_keys.iter().copied()).is_none())
        .collect();
    if foreign_keys.len() * 2 > map.len() {
        let keys = text::list(foreign_keys, 5);
        return refuse(format!("loopcraft knows nothing of {keys}"));
    }
    Ok(())
}

fn describe_mismatch(DecodeError { path, mismatch }: DecodeError) -> ConfigMistake {
    let error = match mismatch {
        DecodeMismatch::UnknownKey { key, known } => {
            Error::new(ErrorKind::Config, format!("unknown key `{key}`"))
                .hint(text::suggest(&key, known.iter().copied()))
        }
        DecodeMismatch::UnknownValue { value, known } => {
            Error::new(ErrorKind::Config, format!("`{path}` cannot be `{value}`"))
                .hint(text::suggest(&value, known.iter().copied()))
        }
        DecodeMismatch::Other(message) => {
            Error::new(ErrorKind::Config, format!("`{path}`: {message}"))
        }
    };
    ConfigMistake::Mismatch(path, error)
}

/// Estimates the line of the value at `path`, by searching `source` for each key in turn.
fn line_number(source: &str, path: &Path) -> usize {
    let mut offset = 0;
    for segment in path {
        if let Segment::Map { key } | Segment::Enum { variant: key } = segment {
            offset += source[offset..].find(&format!("\"{key}\"")).unwrap_or(0);
        }
    }
    source[..offset].matches('\n').count() + 1
}
