//! A type for each kind of id, so that one kind cannot be passed where another is meant.
//!
//! Each id is stored as a plain JSON string, and can be read as a `&str`.

use serde::{Deserialize, Serialize};

/// Declares an id type. The calling file must import serde's `Serialize` and `Deserialize`.
macro_rules! id_type {
    ($(#[$attribute:meta])* $name:ident) => {
        $(#[$attribute])*
        #[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[cfg_attr(test, derive(schemars::JsonSchema))]
        pub struct $name(String);

        impl $name {
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl std::ops::Deref for $name {
            type Target = str;

            fn deref(&self) -> &str {
                self.as_str()
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
                self.0.fmt(formatter)
            }
        }
    };
}
pub(crate) use id_type;

id_type! {
    /// The id of a git tree.
    TreeId
}

impl TreeId {
    pub fn new(id: impl Into<String>) -> Self {
        Self(id.into())
    }
}

id_type! {
    /// The id of a git commit.
    CommitId
}

impl CommitId {
    pub fn new(id: impl Into<String>) -> Self {
        Self(id.into())
    }

    /// Returns the start of the id, as it is shown to people.
    pub fn short(&self) -> &str {
        self.get(..10).unwrap_or(self)
    }
}

id_type! {
    /// The id of a run. A child run's id is its parent's id, the parent's step number and the
    /// child's name, joined by dashes: `k3m9x2ab-4-2`.
    RunId
}

impl RunId {
    pub fn new(id: impl Into<String>) -> Self {
        Self(id.into())
    }

    /// Makes the id of a new top-level run. It avoids characters that are easy to misread.
    pub fn random() -> Self {
        const CHARACTERS: &[u8] = b"abcdefghjkmnpqrstuvwxyz23456789";
        let character = || char::from(CHARACTERS[fastrand::usize(..CHARACTERS.len())]);
        Self(std::iter::repeat_with(character).take(8).collect())
    }

    /// Returns the id of the child run called `name` that this run starts in `step`.
    pub fn child(&self, step: u64, name: &str) -> Self {
        Self(format!("{self}-{step}-{name}"))
    }

    /// Returns the id of the run that the user started, which is this one unless it is a child.
    pub fn top(&self) -> Self {
        Self::new(self.split_once('-').map_or(self.as_str(), |(top, _)| top))
    }

    /// Returns what follows the top-level run's id, or `None` for a top-level run.
    pub fn below_top(&self) -> Option<&str> {
        self.split_once('-').map(|(_, rest)| rest)
    }
}

id_type! {
    /// Names an item that has its own engine, as seen from a run above it: `3` for item 3, `3.2`
    /// for its second attempt, and `3/1` for item 1 of item 3.
    ItemPath
}

impl ItemPath {
    pub fn new(name: impl Into<String>) -> Self {
        Self(name.into())
    }

    /// Returns the path of `inner`, an item of this item. With `None` it is this item's own path.
    pub fn join(&self, inner: Option<&Self>) -> Self {
        match inner {
            Some(inner) => Self(format!("{self}/{inner}")),
            None => self.clone(),
        }
    }
}

id_type! {
    /// The id of a live Claude Code or Codex session. It is safe to use as a file name.
    SessionId
}

impl SessionId {
    /// Keeps the characters that are safe in a file name. Returns `None` if no id is left.
    pub fn parse(text: &str) -> Option<Self> {
        let is_safe = |c: &char| c.is_ascii_alphanumeric() || "._-".contains(*c);
        let id: String = text.chars().filter(is_safe).take(128).collect();
        (!id.is_empty() && id != "null").then_some(Self(id))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_nested_child_run_knows_its_top_level_run() {
        let top = RunId::new("k3m9x2ab");
        let child = top.child(4, "2").child(1, "3.then");
        assert_eq!(child.as_str(), "k3m9x2ab-4-2-1-3.then");
        assert_eq!(child.top(), top);
        assert_eq!(child.below_top(), Some("4-2-1-3.then"));
        assert_eq!(top.below_top(), None);
    }

    #[test]
    fn a_session_id_cannot_name_another_folder() {
        assert_eq!(SessionId::parse("../a/b").as_deref(), Some("..ab"));
        assert_eq!(SessionId::parse("/"), None);
    }
}
