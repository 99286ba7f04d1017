//! Knows the files that test runners load by their name alone.

use std::sync::LazyLock;

use crate::util::globs::Globs;

const SETUP_PATTERNS: &str = "
    conftest.py sitecustomize.py usercustomize.py *.pth pytest.ini .pytest.ini pytest.toml
    .pytest.toml tox.ini noxfile.py .coveragerc
    jest.config.* jest.setup.* vitest.config.* vitest.workspace.* vitest.setup.* setupTests.*
    .mocharc* karma.conf.* ava.config.* playwright.config.* cypress.config.* .nycrc* .c8rc*
    .npmrc bunfig.toml
    **/.cargo/config **/.cargo/config.toml **/.config/nextest.toml
    .rspec phpunit.xml phpunit.xml.dist *.runsettings xunit.runner.json
    junit-platform.properties testng.xml **/.mvn/maven.config
";

/// Returns whether a test runner loads this file without being told to. Even a new file of this
/// kind can change the result of the old tests.
pub fn is_test_runner_setup(path: &str) -> bool {
    static GLOBS: LazyLock<Globs> = LazyLock::new(|| {
        Globs::new(SETUP_PATTERNS.split_whitespace()).expect("the patterns are valid")
    });
    GLOBS.matches(path)
}

/// Returns whether this is one of the set-up files in which people keep a registry's token.
pub(super) fn may_hold_token(path: &str) -> bool {
    matches!(path.rsplit('/').next(), Some(".npmrc" | "bunfig.toml"))
}
