//! The variables that are added to a gate's environment, so that its test runners report.

use std::ffi::{OsStr, OsString};
use std::path::Path;

/// The variables that a step adds to the engine's own environment. The last one of a name counts.
pub struct GateEnvironment<'a>(pub &'a mut Vec<(String, OsString)>);

impl GateEnvironment<'_> {
    /// Returns the value that the gate would see. An empty one counts as absent.
    pub fn get(&self, name: &str) -> Option<OsString> {
        let added = self.0.iter().rfind(|(known, _)| known == name);
        let value = added.map(|(_, value)| value.clone());
        value
            .or_else(|| std::env::var_os(name))
            .filter(|value| !value.is_empty())
    }

    pub fn set(&mut self, name: &str, value: impl Into<OsString>) {
        self.0.push((name.to_owned(), value.into()));
    }

    /// Puts `folder` first in a list such as `PATH`.
    pub fn prepend_folder(&mut self, name: &str, folder: &Path) {
        self.prepend(name, folder.as_os_str(), ":");
    }

    /// Puts `options` before those that a variable such as `NODE_OPTIONS` has, so the user's win.
    pub fn prepend_options(&mut self, name: &str, options: impl AsRef<OsStr>) {
        self.prepend(name, options.as_ref(), " ");
    }

    fn prepend(&mut self, name: &str, first: &OsStr, separator: &str) {
        let mut value = first.to_owned();
        if let Some(rest) = self.get(name) {
            value.push(separator);
            value.push(rest);
        }
        self.set(name, value);
    }
}
