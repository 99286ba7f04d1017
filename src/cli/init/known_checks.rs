//! Says which calls are clearly checks, and which reach outside the project's folder.
//!
//! `init` runs what it proposes, so it has to decide this from the words alone.

use crate::cli::gate_commands::{Call, Task};

/// The test runners, by ecosystem. One runner is enough for an ecosystem.
const TEST_RUNNERS: [(&str, &str); 9] = [
    ("rust", "cargo test, cargo nextest run"),
    (
        "node",
        "jest, vitest, mocha, ava, tap, uvu, jasmine, karma start, ng test, react-scripts test, \
         craco test, bun test, deno test, node --test",
    ),
    (
        "python",
        "pytest, py.test, unittest, nose2, manage.py test, django test",
    ),
    ("go", "go test, gotestsum"),
    (
        "java",
        "mvn test, mvn verify, mvn clean test, mvn clean verify, mvnw test, mvnw verify, \
         mvnw clean test, mvnw clean verify, gradle test, gradle check, gradlew test, \
         gradlew check",
    ),
    ("dotnet", "dotnet test"),
    ("ruby", "rspec, rake test, rake spec"),
    ("php", "phpunit, pest"),
    (
        "other",
        "mix test, swift test, dart test, flutter test, zig build test, bats",
    ),
];
/// The linters. One that could also rewrite files is listed with the option that stops it.
const LINTERS: &str = "\
    cargo clippy, cargo check, cargo fmt --check, go vet, golangci-lint run, staticcheck, \
    ruff check, ruff format --check, black --check, isort --check, isort --check-only, flake8, \
    pylint, mypy, pyright, ty check, eslint, oxlint, stylelint, tsc --noEmit, vue-tsc --noEmit, \
    prettier --check, prettier -c, biome check, biome lint, biome ci, deno lint, shellcheck, \
    rubocop, phpstan";
/// The options with which a check rewrites files, checks nothing, installs something, or is meant
/// for another machine.
const UNSUITABLE_OPTIONS: &str = "\
    --fix --fix-only --write --apply -u -A --autocorrect --update --updateSnapshot \
    --snapshot-update --no-run --collect-only --exit-zero --version --help --install-types \
    --target --ignored --shard -fuzz -bench -update";
/// The options with which a test runner runs only a part of the tests.
const NARROWING_OPTIONS: &str = "\
    --doc --lib --bins --test --examples --benches -p --package -run -k";
/// A task with one of these words in its name runs tests.
const TEST_WORDS: [&str; 6] = ["test", "tests", "spec", "specs", "unit", "pytest"];
/// A task with one of these words in its name is a linter, even if its name is `test:types`.
const LINT_WORDS: &str = "lint vet clippy mypy ruff eslint typecheck types type typing fmt format";
/// These words in the name of a task do not limit it to a part of the project.
const GENERAL_WORDS: &str = "run all ci check checks cov coverage sh py js";
/// A check with one of these words in it does more than check, or needs more than the project.
const UNSUITABLE_WORDS: &str = "\
    deploy publish upload install setup release fix update watch bench benchmark e2e integration \
    functional acceptance smoke live staging prod production docker";
/// A task with one of these words in its name rewrites files, unless it also says `check`.
const REWRITING_WORDS: [&str; 2] = ["fmt", "format"];
const PUBLISHING_WORDS: [&str; 4] = ["publish", "deploy", "upload", "push"];
const PUBLISHING_PROGRAMS: &str = "\
    codecov coveralls goveralls semantic-release kubectl ssh scp aws gcloud az gh";
const INSTALLING_COMMANDS: &str = "\
    npm ci, npm i, pnpm i, pdm sync, pipenv sync, pip-sync, setup.py develop, venv, virtualenv, \
    uv venv, rustup, sudo, docker, docker-compose, podman";

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum CheckKind {
    Lint,
    Test,
}

/// What a call checks.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct KnownCheck {
    pub kind: CheckKind,
    /// The ecosystem of a test runner, or the name of a linter. It is `None` for a task of which
    /// only the name is known.
    pub topic: Option<&'static str>,
}

/// Returns the check that a call of a well-known tool makes.
pub(super) fn known_tool(call: &Call) -> Option<KnownCheck> {
    let is_call = |tool: &str| match tool.split_once(" -") {
        Some((command, option)) => call.is(command) && call.has_any(&[&format!("-{option}")]),
        None => call.is(tool),
    };
    let mut runners = TEST_RUNNERS.iter();
    if let Some((ecosystem, _)) = runners.find(|(_, tools)| tools.split(", ").any(is_call)) {
        return Some(KnownCheck {
            kind: CheckKind::Test,
            topic: Some(ecosystem),
        });
    }
    Some(KnownCheck {
        kind: CheckKind::Lint,
        topic: Some(LINTERS.split(", ").find(|tool| is_call(tool))?),
    })
}

/// Returns the check that the name of a task promises, if each of its names promises one.
pub(super) fn named_task(call: &Call) -> Option<KnownCheck> {
    let task = call.task.as_ref()?;
    let kinds: Option<Vec<CheckKind>> = names_of(task).into_iter().map(kind_of_name).collect();
    let kind = kinds?.into_iter().max()?;
    let is_node_test = kind == CheckKind::Test && matches!(task, Task::PackageScript(_));
    let topic = is_node_test.then_some("node");
    Some(KnownCheck { kind, topic })
}

fn names_of(task: &Task) -> Vec<&str> {
    match task {
        Task::PackageScript(name) => vec![name],
        Task::Recipes(names) => names.iter().map(String::as_str).collect(),
        Task::File(path) => path.rsplit('/').take(1).collect(),
    }
}

fn kind_of_name(name: &str) -> Option<CheckKind> {
    let name = name.to_lowercase();
    let words = words_of(&name);
    let says_check = words.contains(&"check") || words.contains(&"checks");
    if words.iter().any(|word| REWRITING_WORDS.contains(word)) && !says_check {
        None
    } else if words.iter().any(|word| is_listed(LINT_WORDS, word)) {
        Some(CheckKind::Lint)
    } else if words.iter().any(|word| TEST_WORDS.contains(word)) || name == "check" {
        Some(CheckKind::Test)
    } else {
        says_check.then_some(CheckKind::Lint)
    }
}

/// Returns whether the options and the names in a call leave no doubt that it only checks.
pub(super) fn is_suitable(call: &Call) -> bool {
    call.words.iter().all(|word| {
        if word.starts_with('-') {
            let option = word.split('=').next().unwrap_or_default();
            return !is_listed(UNSUITABLE_OPTIONS, option);
        }
        // rustup would install the toolchain that `+nightly` names.
        let lower = word.to_lowercase();
        let excludes = lower.starts_with("not ");
        let is_unsuitable = |part: &&str| is_listed(UNSUITABLE_WORDS, part);
        !word.starts_with('+') && (excludes || !words_of(&lower).iter().any(is_unsuitable))
    })
}

/// Returns the options with which a call runs only a part of the tests.
pub(super) fn narrowing_options(call: &Call) -> Vec<&String> {
    let words = call.words.iter();
    words
        .filter(|word| is_listed(NARROWING_OPTIONS, word))
        .collect()
}

/// Returns whether the name of a task limits it to a part of the checks, as `test-completion` does.
pub(super) fn is_partial_task(call: &Call) -> bool {
    let is_general = |word: &str| {
        TEST_WORDS.contains(&word) || is_listed(LINT_WORDS, word) || is_listed(GENERAL_WORDS, word)
    };
    let names = call.task.iter().flat_map(names_of);
    !names.flat_map(words_of).all(is_general)
}

/// Returns whether a call sends something to another machine.
pub(super) fn publishes(call: &Call) -> bool {
    is_listed(PUBLISHING_PROGRAMS, call.program()) || has_verb(call, &PUBLISHING_WORDS)
}

/// Returns whether a call may change what is installed on this machine, or start a container.
pub(super) fn installs(call: &Call) -> bool {
    let mut commands = INSTALLING_COMMANDS.split(", ");
    commands.any(|command| call.is(command)) || has_verb(call, &["install"])
}

/// Returns whether one of the first arguments of a call is a verb such as `push` in `git push`.
fn has_verb(call: &Call, verbs: &[&str]) -> bool {
    let is_text = matches!(call.program(), "echo" | "printf") || known_tool(call).is_some();
    let operands = call.operands();
    !is_text && operands.iter().take(3).any(|word| verbs.contains(word))
}

fn words_of(name: &str) -> Vec<&str> {
    name.split(|c: char| !c.is_alphanumeric()).collect()
}

fn is_listed(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}
