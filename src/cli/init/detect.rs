//! Finding a project's gates from its build files.

use std::path::Path;

use crate::util::{files, json};

#[derive(Default)]
pub struct Proposal {
    pub gates: Vec<String>,
    /// What makes a fresh worktree usable.
    pub setup: Vec<String>,
    pub is_project: bool,
}

struct Folder<'a>(&'a Path);

impl Folder<'_> {
    fn has(&self, name: &str) -> bool {
        self.0.join(name).exists()
    }

    fn first<'n>(&self, names: &[&'n str]) -> Option<&'n str> {
        names.iter().copied().find(|name| self.has(name))
    }

    fn text(&self, name: &str) -> String {
        std::fs::read(self.0.join(name))
            .map(|bytes| encoding_rs::UTF_8.decode(&bytes).0.into_owned())
            .unwrap_or_default()
    }

    fn with_extension(&self, extensions: &[&str]) -> Vec<String> {
        let matches = |path: &std::path::PathBuf| {
            path.extension()
                .is_some_and(|found| extensions.iter().any(|extension| found == *extension))
        };
        files::entries(self.0)
            .into_iter()
            .filter(matches)
            .filter_map(|path| Some(path.file_name()?.to_str()?.to_owned()))
            .collect()
    }
}

/// An ecosystem's gates and its set-up command, if the folder is one of its projects.
type Found = Option<(Vec<String>, Option<&'static str>)>;

pub fn propose(root: &Path) -> Proposal {
    let folder = Folder(root);
    let found: Vec<_> = [cargo, node, python, go, java, dotnet]
        .iter()
        .filter_map(|detect| detect(&folder))
        .collect();
    let recipes = recipes(&folder);
    Proposal {
        is_project: !found.is_empty() || !recipes.is_empty(),
        setup: found
            .iter()
            .filter_map(|(_, setup)| setup.map(str::to_owned))
            .collect(),
        // A project's own test recipe knows best, and usually wraps the tools' commands.
        gates: if recipes.is_empty() {
            found.into_iter().flat_map(|(gates, _)| gates).collect()
        } else {
            recipes
        },
    }
}

fn recipes(folder: &Folder) -> Vec<String> {
    let of = |tool: &str, files: &[&str]| {
        let text = folder.text(folder.first(files)?);
        let defines = |target: &&str| {
            let heads = text
                .lines()
                .filter(|line| !line.starts_with([' ', '\t', '#', '.']))
                .filter_map(|line| line.split_once(':'))
                .filter(|(_, rest)| !rest.starts_with('='));
            heads.into_iter().any(|(head, _)| {
                head.trim_start_matches('@')
                    .split_whitespace()
                    .take(if tool == "just" { 1 } else { usize::MAX })
                    .any(|name| name == *target)
            })
        };
        let test = ["test", "check"].into_iter().find(defines)?;
        Some(
            ["lint"]
                .into_iter()
                .filter(defines)
                .chain([test])
                .map(|target| format!("{tool} {target}"))
                .collect(),
        )
    };
    of("just", &["justfile", "Justfile", ".justfile"])
        .or_else(|| of("make", &["GNUmakefile", "makefile", "Makefile"]))
        .unwrap_or_default()
}

fn cargo(folder: &Folder) -> Found {
    let gate = if folder.text("Cargo.toml").contains("[workspace]") {
        "cargo test --workspace"
    } else {
        "cargo test"
    };
    folder.has("Cargo.toml").then(|| {
        (
            vec![gate.into()],
            folder.has("Cargo.lock").then_some("cargo fetch"),
        )
    })
}

fn node(folder: &Folder) -> Found {
    let package = json::parse(&folder.text("package.json")).ok()?;
    let yarn = if folder.has(".yarnrc.yml") {
        "yarn install --immutable"
    } else {
        "yarn install --frozen-lockfile"
    };
    let locks = [
        ("pnpm-lock.yaml", "pnpm", "pnpm install --frozen-lockfile"),
        ("yarn.lock", "yarn", yarn),
        ("bun.lock", "bun", "bun install --frozen-lockfile"),
        ("package-lock.json", "npm", "npm ci"),
        ("npm-shrinkwrap.json", "npm", "npm ci"),
    ];
    let locked = locks.into_iter().find(|(lock, ..)| folder.has(lock));
    let declared = package["packageManager"].as_str().and_then(|named| {
        ["pnpm", "yarn"]
            .into_iter()
            .find(|manager| named.starts_with(manager))
    });
    let manager = locked
        .map(|(_, manager, _)| manager)
        .or(declared)
        .unwrap_or("npm");
    let is_real = |script: &&str| {
        package["scripts"][script]
            .as_str()
            .is_some_and(|body| !body.contains("no test specified"))
    };
    let gate = |script: &str| {
        if script == "test" && manager != "bun" {
            format!("{manager} test")
        } else {
            format!("{manager} run {script}")
        }
    };
    Some((
        ["lint", "typecheck", "type-check", "test"]
            .into_iter()
            .filter(is_real)
            .map(gate)
            .collect(),
        locked.map(|(.., setup)| setup),
    ))
}

fn python(folder: &Folder) -> Found {
    let manifests = [
        "pyproject.toml",
        "setup.py",
        "setup.cfg",
        "requirements.txt",
        "requirements-dev.txt",
        "pytest.ini",
        "tox.ini",
        "Pipfile",
    ];
    folder.first(&manifests)?;
    let said = manifests.map(|name| folder.text(name)).concat();
    let tools = [
        ("uv.lock", "uv run python", "uv sync --frozen"),
        ("poetry.lock", "poetry run python", "poetry install"),
        ("Pipfile.lock", "pipenv run python", "pipenv sync --dev"),
    ];
    let tool = tools.into_iter().find(|(lock, ..)| folder.has(lock));
    let python = tool.map_or("python3", |(_, python, _)| python);
    let tests = folder.first(&["tests", "test"]);
    let test_files = files::walk(&folder.0.join(tests.unwrap_or("tests")))
        .into_iter()
        .chain(
            folder
                .with_extension(&["py"])
                .into_iter()
                .map(|name| folder.0.join(name)),
        );
    let uses_unittest = test_files
        .filter(|file| file.extension().is_some_and(|extension| extension == "py"))
        .take(50)
        .any(|file| files::read_text(&file).is_ok_and(|text| text.contains("TestCase")));
    let test = match tests {
        _ if said.contains("pytest") || !uses_unittest => format!("{python} -m pytest"),
        Some(tests) if !folder.has(&format!("{tests}/__init__.py")) => {
            format!("{python} -m unittest discover -s {tests}")
        }
        _ => format!("{python} -m unittest"),
    };
    Some((vec![test], tool.map(|(.., setup)| setup)))
}

fn go(folder: &Folder) -> Found {
    folder.has("go.mod").then(|| {
        (
            vec!["go vet ./...".into(), "go test ./...".into()],
            folder.has("go.sum").then_some("go mod download"),
        )
    })
}

fn java(folder: &Folder) -> Found {
    let tool = |wrapper: &str, plain: &str| {
        if folder.has(wrapper) {
            format!("./{wrapper}")
        } else {
            plain.to_owned()
        }
    };
    let maven = folder
        .has("pom.xml")
        .then(|| format!("{} -B test", tool("mvnw", "mvn")));
    let gradle = || {
        folder
            .first(&[
                "build.gradle",
                "build.gradle.kts",
                "settings.gradle",
                "settings.gradle.kts",
            ])
            .map(|_| format!("{} test", tool("gradlew", "gradle")))
    };
    maven.or_else(gradle).map(|gate| (vec![gate], None))
}

fn dotnet(folder: &Folder) -> Found {
    let projects = [
        folder.with_extension(&["sln", "slnx"]),
        folder.with_extension(&["csproj", "fsproj"]),
    ]
    .concat();
    // With several to choose from, `dotnet` wants to be told.
    let target = if projects.len() > 1 {
        format!(" {}", shlex::try_quote(&projects[0]).ok()?)
    } else {
        String::new()
    };
    projects.first().map(|_| {
        (
            vec![format!("dotnet test{target}")],
            folder
                .has("packages.lock.json")
                .then_some("dotnet restore --locked-mode"),
        )
    })
}
