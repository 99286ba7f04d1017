//! Reads those of the user's Codex settings that loopcraft must not override in silence.

use std::path::{Path, PathBuf};

use toml::{Table, Value};

use crate::util::files;

pub(super) const CONFIG_FILE: &str = "config.toml";
const SYSTEM_CONFIG: &str = "/etc/codex/config.toml";

/// The layers of Codex's config. An earlier layer overrides a later one.
pub(super) struct CodexConfig(Vec<Table>);

impl CodexConfig {
    /// Reads the config of a Codex whose own folder is `home`, that runs in `project` with the
    /// user's `arguments`. A file that cannot be read is left to Codex to report.
    pub fn read(home: Option<PathBuf>, project: &Path, arguments: &[String]) -> Self {
        let read = |file: PathBuf| files::read_text(&file).ok()?.parse::<Table>().ok();
        let in_home = |name: &str| read(home.as_ref()?.join(name));
        let from_flags = flag_values(arguments, "-c", "--config").filter_map(parse_override);
        // A project in the user's home folder would otherwise take their config for its own.
        let of_project = project
            .ancestors()
            .filter(|folder| {
                folder.is_absolute() && Some(*folder) != std::env::home_dir().as_deref()
            })
            .filter_map(|folder| read(folder.join(".codex").join(CONFIG_FILE)));
        let mut layers: Vec<Table> = from_flags.collect();
        let profile_position = layers.len();
        layers.extend(
            of_project
                .chain(in_home(CONFIG_FILE))
                .chain(read(SYSTEM_CONFIG.into())),
        );

        let mut config = Self(layers);
        let chosen = flag_values(arguments, "-p", "--profile")
            .last()
            .or(config.text("profile"));
        if let Some(name) = chosen.map(str::to_owned) {
            let inline = config
                .get(&["profiles", &name])
                .and_then(Value::as_table)
                .cloned();
            let profile = in_home(&format!("{name}.{CONFIG_FILE}"))
                .into_iter()
                .chain(inline);
            config.0.splice(profile_position..profile_position, profile);
        }
        config
    }

    fn get(&self, path: &[&str]) -> Option<&Value> {
        let (first, rest) = path.split_first()?;
        self.0.iter().find_map(|layer| {
            rest.iter()
                .try_fold(layer.get(*first)?, |value, key| value.get(key))
        })
    }

    pub fn text(&self, key: &str) -> Option<&str> {
        self.get(&[key])?.as_str()
    }

    pub fn permission_profile(&self) -> Option<&str> {
        self.text("default_permissions")
    }

    pub fn forbids_network(&self) -> bool {
        self.get(&["sandbox_workspace_write", "network_access"]) == Some(&Value::Boolean(false))
    }

    /// Returns the name of the chosen provider and the variable of its key, unless it is OpenAI's.
    pub fn own_provider(&self) -> Option<(&str, Option<&str>)> {
        let name = self
            .text("model_provider")
            .filter(|name| *name != "openai")?;
        let setting = |key| self.get(&["model_providers", name, key]);
        let needs_login = setting("requires_openai_auth") == Some(&Value::Boolean(true));
        (!needs_login).then(|| (name, setting("env_key").and_then(Value::as_str)))
    }

    /// Returns the variables in which the user's own model providers look for their keys.
    pub fn provider_key_variables(&self) -> impl Iterator<Item = &str> {
        let providers = self.get(&["model_providers"]).and_then(Value::as_table);
        let providers = providers.into_iter().flat_map(Table::values);
        providers.filter_map(|provider| provider.get("env_key")?.as_str())
    }
}

/// Returns the values of a flag, whether each is joined to it by `=` or is the next argument.
fn flag_values<'a>(
    arguments: &'a [String],
    short: &'a str,
    long: &'a str,
) -> impl Iterator<Item = &'a str> {
    arguments
        .iter()
        .enumerate()
        .filter_map(move |(index, argument)| {
            let rest = argument
                .strip_prefix(long)
                .or_else(|| argument.strip_prefix(short))?;
            match rest {
                "" => arguments.get(index + 1).map(String::as_str),
                _ => Some(rest.trim_start_matches('=')),
            }
        })
}

/// Reads `KEY=VALUE`. As in Codex, a value that is not TOML is text.
fn parse_override(setting: &str) -> Option<Table> {
    let (key, value) = setting.split_once('=')?;
    let as_text = || format!("{key}={}", Value::from(value)).parse().ok();
    setting.parse().ok().or_else(as_text)
}
