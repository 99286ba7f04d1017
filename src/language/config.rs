//! Reads the config, and checks the template in it. `config/` cannot, since it is below templates.

use super::template::{TemplateSource, Templates};
use crate::config::{CONFIG_FILE, Config};
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::json::Json;
use crate::util::text;

/// The variables that the template `commit.message` may read.
const MESSAGE_VARIABLES: [&str; 2] = ["subject", "task"];

/// Parses the text of the config file. An error names the file.
pub fn parse_config(source: &str) -> Result<Config> {
    let config = Config::parse_without_template_check(source)?;
    check_commit_message(&config).map_err(|error| error.in_context(CONFIG_FILE))?;
    Ok(config)
}

/// Reads a config that is written inside another file. An error names no file.
pub fn config_from_json(value: Json) -> Result<Config> {
    let config = Config::from_json_without_template_check(value)?;
    check_commit_message(&config)?;
    Ok(config)
}

fn check_commit_message(config: &Config) -> Result<()> {
    let invalid = |message: String| Error::new(ErrorKind::Config, message);
    let names = Templates::default()
        .undefined_names(TemplateSource::Template(&config.commit.message))
        .map_err(|error| invalid(format!("`commit.message`: {}", error.message)))?;
    for name in names {
        let variable = name.split('.').next().unwrap_or_default();
        if !MESSAGE_VARIABLES.contains(&variable) {
            return Err(
                invalid(format!("`commit.message` uses the unknown name `{name}`"))
                    .hint(text::suggest(&name, MESSAGE_VARIABLES)),
            );
        }
    }
    Ok(())
}
