//! The names of the agent CLIs that loopcraft can run.

use std::fmt;

use crate::util::text;

/// Names one agent CLI. The name is both the word in a config and the program on PATH.
///
/// Each CLI's file in `agents/` registers its provider when the program starts, so this module can
/// check and list the names without importing that one.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Provider {
    name: &'static str,
    rank: u32,
}

inventory::collect!(Provider);

impl Provider {
    /// Declares a provider, in the description of its CLI. When no agent is configured, a run uses
    /// the installed CLI with the lowest `rank`.
    pub const fn new(name: &'static str, rank: u32) -> Self {
        Self { name, rank }
    }

    pub fn name(self) -> &'static str {
        self.name
    }

    /// Returns every provider, in order of preference.
    pub fn all() -> Vec<Self> {
        let mut providers: Vec<Self> = inventory::iter::<Self>().copied().collect();
        providers.sort_by_key(|provider| (provider.rank, provider.name));
        providers
    }

    /// Returns the first provider in order of preference, whether or not it is installed.
    pub fn preferred() -> Self {
        Self::all()[0]
    }

    pub fn named(name: &str) -> Option<Self> {
        let mut providers = inventory::iter::<Self>().copied();
        providers.find(|provider| provider.name == name)
    }

    /// Returns every provider's name, in order of preference.
    pub fn names() -> Vec<&'static str> {
        Self::all().into_iter().map(Self::name).collect()
    }

    /// Lists the names for a message, with `conjunction` before the last one: "a, b or c".
    pub fn list(conjunction: &str) -> String {
        text::series(&Self::names(), conjunction)
    }
}

impl fmt::Display for Provider {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.name.fmt(formatter)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::Provider;

    #[test]
    fn each_provider_has_its_own_name_and_rank() {
        let providers = Provider::all();
        let names: BTreeSet<_> = providers.iter().map(|provider| provider.name).collect();
        let ranks: BTreeSet<_> = providers.iter().map(|provider| provider.rank).collect();
        assert!(!providers.is_empty());
        assert_eq!(names.len(), providers.len());
        assert_eq!(ranks.len(), providers.len());
    }
}
