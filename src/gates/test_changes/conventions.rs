//! Where each ecosystem keeps its tests, and the files that steer its runners.

use std::sync::LazyLock;

use crate::util::globs::Globs;

const TESTS: &str = "
    test/ tests/ Tests/ testdata/ __tests__/ __mocks__/ __snapshots__/ /spec/ /e2e/ /cypress/ /t/ androidTest/ integrationTest/
    *.Tests/ *.Test/ *.UnitTests/ *.IntegrationTests/
    test_* test-*.sh test.* tests.* *_test.* *_tests.* *-test.* *.test.* *_spec.* *.spec.* *.bats *.feature *.snap
    *Test.java *Tests.java *IT.java *Test.kt *Test.scala *Spec.scala *Test.cs *Tests.cs *Tests.fs *Test.php *Tests.swift
    !**/.github/** !README*
";

const RUNNER_SETUP: &str = "
    conftest.py sitecustomize.py usercustomize.py *.pth pytest.ini .pytest.ini pytest.toml .pytest.toml tox.ini noxfile.py .coveragerc
    jest.config.* jest.setup.* vitest.config.* vitest.workspace.* vitest.setup.* setupTests.* .mocharc* karma.conf.* ava.config.*
    playwright.config.* cypress.config.* .nycrc* .c8rc* .npmrc bunfig.toml
    **/.cargo/config **/.cargo/config.toml **/.config/nextest.toml
    .rspec phpunit.xml phpunit.xml.dist *.runsettings xunit.runner.json junit-platform.properties testng.xml **/.mvn/maven.config
";

fn globs(patterns: &str) -> Globs {
    Globs::new(patterns.split_whitespace()).expect("the patterns are valid")
}

pub fn is_test(path: &str) -> bool {
    static GLOBS: LazyLock<Globs> = LazyLock::new(|| globs(TESTS));
    GLOBS.matches(path)
}

/// A runner picks such a file up by its name alone, so even a new one can change how old tests end.
pub fn is_runner_setup(path: &str) -> bool {
    static GLOBS: LazyLock<Globs> = LazyLock::new(|| globs(RUNNER_SETUP));
    GLOBS.matches(path)
}

/// Of the runners' set-up files, those in which people keep a registry's token.
pub fn may_hold_login(path: &str) -> bool {
    matches!(path.rsplit('/').next(), Some(".npmrc" | "bunfig.toml"))
}
