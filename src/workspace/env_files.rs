//! Decides when a new file with a name such as `.env.test` is a fixture, and so is work.

use super::ignore_rules::{IgnoreRule, IgnoreRules};
use super::unseen::file_name;

const TEST_FOLDERS: [&str; 7] = [
    "test",
    "tests",
    "__tests__",
    "spec",
    "testdata",
    "fixtures",
    "__fixtures__",
];

pub(super) fn is_env_file(path: &str) -> bool {
    let name = file_name(path);
    name == ".env" || name.starts_with(".env.")
}

/// Why an env file is a fixture.
#[derive(Debug, PartialEq)]
pub(super) enum Fixture {
    /// A `!` rule asks for it. A general rule, such as `!src/**`, does not count.
    Requested,
    InTestFolder,
}

pub(super) fn as_fixture(path: &str, ignore_rules: &IgnoreRules) -> Option<Fixture> {
    if !is_env_file(path) {
        return None;
    }
    match ignore_rules.rule_for(path) {
        Some(IgnoreRule::Ignores) => None,
        Some(IgnoreRule::Includes(pattern)) if file_name(&pattern).starts_with(".env") => {
            Some(Fixture::Requested)
        }
        _ => is_named_like_a_fixture(path).then_some(Fixture::InTestFolder),
    }
}

/// By convention, `.env` itself and the `.local` files hold one machine's real settings.
fn is_named_like_a_fixture(path: &str) -> bool {
    let name = file_name(path);
    name != ".env"
        && !name.ends_with(".local")
        && path.split('/').any(|part| TEST_FOLDERS.contains(&part))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn real_settings_are_no_fixture_even_in_a_test_folder() {
        assert!(is_named_like_a_fixture("app/tests/data/.env.test"));
        for path in ["tests/.env", "tests/.env.test.local", ".env.test"] {
            assert!(!is_named_like_a_fixture(path), "{path}");
        }
    }
}
