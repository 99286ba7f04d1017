//! Where workflows are found: the project, the user's config folder, then the binary itself.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use include_dir::{Dir, include_dir};
use serde::Serialize;

use super::load::{Bundle, Sources};
use crate::config::WORKFLOWS_FOLDER;
use crate::language::template::{self, Templates};
use crate::util::error::{Error, Result};
use crate::util::json::Json;
use crate::util::{files, text};

static BUILTINS: Dir = include_dir!("$CARGO_MANIFEST_DIR/workflows");
pub(super) const BUILTIN_PREFIX: &str = "builtin:";
const EXTENSIONS: [&str; 3] = ["yaml", "yml", "kdl"];

/// Ends the name of the file that holds a workflow's test cases.
pub const TEST_SUFFIX: &str = ".test.yaml";

/// The key of a workflow's tests, whether or not it has any.
pub fn tests_of(key: &str) -> String {
    format!(
        "{}{TEST_SUFFIX}",
        key.rsplit_once('.').map_or(key, |(stem, _)| stem)
    )
}

/// Its path among the built-ins.
pub fn builtin_path(key: &str) -> Option<&str> {
    key.strip_prefix(BUILTIN_PREFIX)
}

pub fn builtin_file(path: &str) -> Option<&'static str> {
    BUILTINS.get_file(path)?.contents_utf8()
}

/// Renders what the engine itself has to say to an agent.
pub fn engine_prompt(name: &str, values: &Json) -> Result<String> {
    let path = format!("prompts/engine/{name}.md");
    let source = builtin_file(&path)
        .ok_or_else(|| Error::untyped(format!("this loopcraft has no {path}")))?;
    Templates::default().text(source, &template::scope_of(values))
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum WorkflowOrigin {
    Project,
    User,
    BuiltIn,
}

/// A file's key is its absolute path, or `builtin:PATH`.
pub struct Library {
    named: BTreeMap<String, (WorkflowOrigin, String)>,
    /// The project's and the user's.
    folders: Vec<PathBuf>,
}

impl Library {
    pub fn of(project: &Path) -> Self {
        let user =
            files::user_folder("XDG_CONFIG_HOME", ".config").map(|folder| folder.join("workflows"));
        let folders = [
            (
                WorkflowOrigin::Project,
                Some(project.join(WORKFLOWS_FOLDER)),
            ),
            (WorkflowOrigin::User, user),
        ];
        Self::in_folders(
            folders
                .into_iter()
                .filter_map(|(origin, folder)| Some((origin, folder?)))
                .collect(),
        )
    }

    pub fn built_in() -> Self {
        Self::in_folders(Vec::new())
    }

    fn in_folders(folders: Vec<(WorkflowOrigin, PathBuf)>) -> Self {
        let on_disk = folders.iter().flat_map(|(origin, folder)| {
            files::entries(folder)
                .into_iter()
                .map(|path| (*origin, path))
        });
        let built_in = BUILTINS
            .files()
            .map(|file| (WorkflowOrigin::BuiltIn, file.path().to_owned()));
        let mut named = BTreeMap::new();
        for (origin, path) in on_disk.chain(built_in) {
            let name = path
                .file_stem()
                .unwrap_or_default()
                .to_string_lossy()
                .into_owned();
            if is_workflow_file(&path) && !name.starts_with('.') && !name.ends_with(".test") {
                let prefix = if origin == WorkflowOrigin::BuiltIn {
                    BUILTIN_PREFIX
                } else {
                    ""
                };
                named
                    .entry(name)
                    .or_insert_with(|| (origin, format!("{prefix}{}", path.display())));
            }
        }
        Self {
            named,
            folders: folders.into_iter().map(|(_, folder)| folder).collect(),
        }
    }

    /// The workflow that a file of tests is beside.
    pub fn tested_by(&self, tests: &str) -> Result<String> {
        let stem = tests.strip_suffix(TEST_SUFFIX).unwrap_or(tests);
        EXTENSIONS
            .iter()
            .map(|extension| format!("{stem}.{extension}"))
            .find(|key| self.has(key))
            .ok_or_else(|| {
                Error::untyped(format!("there is no workflow beside {tests}")).hint(format!(
                    "The tests of NAME.yaml or NAME.kdl go in NAME{TEST_SUFFIX}."
                ))
            })
    }

    pub fn has(&self, key: &str) -> bool {
        builtin_path(key).map_or_else(
            || Path::new(key).is_file(),
            |path| builtin_file(path).is_some(),
        )
    }

    /// A workflow and the files that are its own: not those that it calls by name, nor theirs.
    pub fn own_files(bundle: &Bundle) -> Vec<&str> {
        let (mut own, mut next) = (vec![bundle.root.as_str()], 0);
        while let Some(key) = own.get(next) {
            for (_, linked) in bundle
                .links
                .get(*key)
                .into_iter()
                .flatten()
                .filter(|(reference, _)| !is_name(reference))
            {
                if !own.contains(&linked.as_str()) {
                    own.push(linked);
                }
            }
            next += 1;
        }
        own
    }

    /// Name, origin and key of each workflow, without those that an earlier place overrides.
    pub fn all(&self) -> impl Iterator<Item = (&str, WorkflowOrigin, &str)> {
        self.named
            .iter()
            .map(|(name, (origin, key))| (name.as_str(), *origin, key.as_str()))
    }

    /// The key for what a user typed: a path or a name.
    pub fn find(&self, wanted: &str) -> Result<String> {
        let path = Path::new(wanted);
        if wanted.contains('/') || is_workflow_file(path) {
            let absolute = path.canonicalize().map_err(|error| {
                Error::untyped(format!("cannot read {wanted}: {error}"))
                    .hint("Check the path; `loopcraft list` shows the workflows that have names.")
            })?;
            return Ok(absolute.display().to_string());
        }
        self.by_name(wanted)
    }

    pub fn by_name(&self, name: &str) -> Result<String> {
        let unknown = || {
            Error::untyped(format!("there is no workflow named `{name}`"))
                .hint(text::suggest(name, self.named.keys().map(String::as_str)))
        };
        self.named
            .get(name)
            .map(|(_, key)| key.clone())
            .ok_or_else(unknown)
    }
}

fn is_name(reference: &str) -> bool {
    !reference.contains(['/', '.'])
}

fn is_workflow_file(path: &Path) -> bool {
    path.extension().is_some_and(|extension| {
        EXTENSIONS
            .iter()
            .any(|known| extension.eq_ignore_ascii_case(known))
    })
}

impl Sources for Library {
    fn resolve(&self, from: &str, reference: &str) -> Result<String> {
        if is_name(reference) {
            return self.by_name(reference);
        }
        self.resolve_file(from, reference)
    }

    /// Beside the workflow, at the top of its library's folder, or else among the built-ins, so that a copy of one needs no copy of its prompts.
    fn resolve_file(&self, from: &str, path: &str) -> Result<String> {
        let relative = path.trim_start_matches("./");
        let folder = Path::new(from.trim_start_matches(BUILTIN_PREFIX))
            .parent()
            .map(PathBuf::from)
            .unwrap_or_default();
        let beside = folder.join(relative);
        let holds_it = |top: &&PathBuf| {
            folder.starts_with(top) || top.canonicalize().is_ok_and(|top| folder.starts_with(top))
        };
        let mut places = [beside.clone()].into_iter().chain(
            self.folders
                .iter()
                .filter(holds_it)
                .map(|top| top.join(relative)),
        );
        if !from.starts_with(BUILTIN_PREFIX)
            && let Some(found) = places.find_map(|place| place.canonicalize().ok())
        {
            return Ok(found.display().to_string());
        }
        let built_in = [beside.to_string_lossy().as_ref(), relative]
            .into_iter()
            .find(|path| builtin_file(path).is_some())
            .map(|path| format!("{BUILTIN_PREFIX}{path}"));
        built_in.ok_or_else(|| {
            let siblings: Vec<String> = files::entries(beside.parent().unwrap_or(&folder))
                .iter()
                .filter_map(|path| Some(path.strip_prefix(&folder).ok()?.display().to_string()))
                .collect();
            let hint = text::nearest(relative, siblings.iter().map(String::as_str)).map_or_else(
                || "paths start at the workflow's folder".into(),
                |near| format!("did you mean `{near}`?"),
            );
            Error::untyped(format!("there is no file `{path}`")).hint(hint)
        })
    }

    fn read(&self, key: &str) -> Result<String> {
        match key.strip_prefix(BUILTIN_PREFIX) {
            Some(path) => builtin_file(path)
                .map(str::to_owned)
                .ok_or_else(|| Error::untyped(format!("this loopcraft has no {key}"))),
            None => files::read_text(Path::new(key)),
        }
    }
}
